use planwatch_cluster::Unknown;
use serde_json::json;

use crate::causes::cause::Receiver::JobApi;
use crate::model::Toleration;
use crate::report::fix::Fix;
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::meant;
use crate::validation::subject::Subject;

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let all = &subject.plan.spec.tolerations;
    if all.iter().any(Toleration::compares) {
        let why = "the operators Gt and Lt need a feature gate, whose state planwatch cannot read";
        rollout.unknowns.add(Unknown::of_plan("InvalidPlan", why));
    }
    let fault_of = |toleration: &Toleration| {
        let unsupported =
            || (toleration.compares() && subject.is_older_than(35)).then_some("Gt and Lt need Kubernetes 1.35");
        toleration.fault().or_else(unsupported)
    };
    let faults = all.iter().enumerate().filter_map(|(index, toleration)| {
        let problem = format!("is {toleration}, but {}", fault_of(toleration)?);
        let fixed: Vec<Toleration> = all.iter().map(correct).collect();
        let line = format!("- {}", fixed[index]);
        let fix = Fix::spec("In spec.tolerations, write it as", [line], json!({ "tolerations": fixed }));
        let whole = fixed.iter().all(|toleration| fault_of(toleration).is_none());
        let advice = "Write the taint's key, value and effect as the node has them, with the operator Equal";
        Some(Fault::new(JobApi, format!("spec.tolerations.{index}"), problem, advice).patched(whole.then_some(fix)))
    });
    faults.collect()
}

/// The valid toleration nearest to this one. It never widens a key into a wildcard.
fn correct(toleration: &Toleration) -> Toleration {
    let respell = |word: &str, known: &[&str]| meant::respelled(word, known).unwrap_or(word).to_owned();
    let mut fixed = toleration.clone();
    fixed.operator = respell(&fixed.operator, &["Equal", "Exists"]);
    fixed.effect = respell(&fixed.effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    if fixed.operator == "Equals" || (fixed.operator == "Exists" && !fixed.value.is_empty()) {
        fixed.operator = "Equal".into();
    }
    if fixed.effect != "NoExecute" {
        fixed.toleration_seconds = None;
    }
    fixed
}
