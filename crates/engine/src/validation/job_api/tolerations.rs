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
        let mended: Vec<Toleration> = all.iter().map(mend).collect();
        let line = format!("- {}", mended[index]);
        let fix = Fix::spec("In spec.tolerations, write it as", [line], json!({ "tolerations": mended }));
        let whole = mended.iter().all(|toleration| fault_of(toleration).is_none());
        let advice = "Write the taint's key, value and effect as the node has them, with the operator Equal";
        Some(Fault::new(JobApi, format!("spec.tolerations.{index}"), problem, advice).patched(whole.then_some(fix)))
    });
    faults.collect()
}

/// The valid toleration nearest to this one. It never widens a key into a wildcard.
fn mend(toleration: &Toleration) -> Toleration {
    let respell = |word: &str, known: &[&str]| meant::respelled(word, known).unwrap_or(word).to_owned();
    let mut mended = toleration.clone();
    mended.operator = respell(&mended.operator, &["Equal", "Exists"]);
    mended.effect = respell(&mended.effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    if mended.operator == "Equals" || (mended.operator == "Exists" && !mended.value.is_empty()) {
        mended.operator = "Equal".into();
    }
    if mended.effect != "NoExecute" {
        mended.toleration_seconds = None;
    }
    mended
}
