use planwatch_cluster::Unknown;
use serde_json::json;

use crate::causes::cause::Receiver::JobApi;
use crate::causes::problem::Problem;
use crate::model::Toleration;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::meant;
use crate::validation::subject::Subject;
use crate::wording::not_checked;

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let all = &subject.plan.spec.tolerations;
    if all.iter().any(Toleration::compares) {
        rollout.unknowns.add(Unknown::of_plan("InvalidPlan", not_checked::COMPARING_TOLERATION));
    }
    let is_refused =
        |toleration: &Toleration| toleration.fault().is_some() || (toleration.compares() && subject.is_older_than(35));
    let faults = all.iter().enumerate().filter(|(_, toleration)| is_refused(toleration)).map(|(index, toleration)| {
        let problem = Problem::InvalidToleration(toleration.clone().into());
        let fixed: Vec<Toleration> = all.iter().map(correct).collect();
        let line = format!("- {}", fixed[index]);
        let fix = Fix::spec(Purpose::RewriteToleration, [line], json!({ "tolerations": fixed }));
        let whole = !fixed.iter().any(is_refused);
        Fault::new(JobApi, format!("spec.tolerations.{index}"), problem).patched(whole.then_some(fix))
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
