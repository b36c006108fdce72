use serde_json::json;

use crate::facts::Unknown;
use crate::model::{Condition, MOST_LABEL_BYTES, Plan, Toleration};
use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason};

fn invalid(field: impl Into<String>, detail: String) -> Finding {
    Finding::new(Reason::InvalidPlan, detail).at(field).halting()
}

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let mut findings = [tolerations(rollout), selectors(plan), missing_fields(plan)].concat();
    if plan.name().len() > MOST_LABEL_BYTES {
        let detail = format!(
            "SUC puts the Plan's name in a label, which holds {MOST_LABEL_BYTES} characters. No Job will be made."
        );
        findings.push(invalid("metadata.name", detail));
    }
    if let Some(drain) = &plan.spec.drain
        && drain.delete_local_data.is_some()
        && drain.delete_emptydir_data.is_some()
    {
        let fix = Fix::spec("Remove spec.drain.deleteLocalData", [], json!({ "drain": { "deleteLocalData": null } }));
        let detail = "spec.drain sets both deleteLocalData and deleteEmptydirData, which SUC refuses.";
        findings.push(invalid("spec.drain.deleteLocalData", detail.into()).fix([fix]));
    }
    // In a trial the status is the unpatched Plan's.
    if let Some(refusal) = plan.condition("Validated").filter(|validated| validated.is_false())
        && findings.is_empty()
        && !rollout.trial
    {
        // A Secret that is applied a moment after its Plan passes through this state.
        findings
            .push(Finding { urgent: false, ..invalid("spec", format!("SUC refuses the Plan: {}.", refusal.message)) });
    }
    findings
}

fn tolerations(rollout: &Rollout) -> Vec<Finding> {
    let all = &rollout.plan.spec.tolerations;
    if all.iter().any(Toleration::compares) {
        let why = "the operators Gt and Lt need a feature gate, whose state planwatch cannot read";
        rollout.unknowns.add(Unknown::of_plan("InvalidPlan", why));
    }
    let too_old = || {
        let newest = rollout.facts.nodes.iter().filter_map(|node| node.kubelet.as_ref()).max();
        newest.is_some_and(|release| release.number() < (1, 35, 0))
    };
    let faults = all.iter().enumerate().filter_map(|(index, toleration)| {
        let unsupported = || (toleration.compares() && too_old()).then_some("Gt and Lt need Kubernetes 1.35");
        let fault = toleration.fault().or_else(unsupported)?;
        let detail = format!("The Job API refuses the toleration {toleration}: {fault}. No Job will be made.");
        let mended: Vec<Toleration> = all.iter().map(mend).collect();
        let line = format!("- {}", mended[index]);
        let fix = Fix::spec("In spec.tolerations, write it as", [line], json!({ "tolerations": mended }));
        let whole = mended.iter().all(|toleration| toleration.fault().is_none());
        Some(invalid(format!("spec.tolerations.{index}"), detail).fix(whole.then_some(fix)))
    });
    faults.collect()
}

/// The valid toleration nearest to this one. It never widens a key into a wildcard.
fn mend(toleration: &Toleration) -> Toleration {
    let respell = |word: &String, known: &[&str]| {
        known
            .iter()
            .find(|known| known.eq_ignore_ascii_case(word))
            .map_or_else(|| word.clone(), |known| (*known).into())
    };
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

fn selectors(plan: &Plan) -> Vec<Finding> {
    let pods = plan.spec.drain.as_ref().and_then(|drain| drain.pod_selector.as_ref());
    let selectors = [("spec.nodeSelector", plan.spec.node_selector.as_ref()), ("spec.drain.podSelector", pods)];
    let faults = selectors.into_iter().filter_map(|(field, selector)| {
        Some(invalid(field, format!("SUC cannot use {field}: {}.", selector?.fault()?)))
    });
    faults.collect()
}

fn missing_fields(plan: &Plan) -> Vec<Finding> {
    let spec = &plan.spec;
    let mut fields = vec![
        ("spec.upgrade.image".to_owned(), spec.upgrade.image.is_empty()),
        ("spec.prepare.image".to_owned(), spec.prepare.as_ref().is_some_and(|prepare| prepare.image.is_empty())),
    ];
    // Older CRDs let a Secret go without a path, and SUC then picks one.
    let accepted = plan.condition("Validated").is_some_and(Condition::is_true);
    for (index, secret) in spec.secrets.iter().enumerate() {
        fields.push((format!("spec.secrets.{index}.name"), secret.name.is_empty()));
        fields.push((format!("spec.secrets.{index}.path"), secret.path.is_empty() && !accepted));
    }
    let missing = fields.into_iter().filter(|(_, missing)| *missing);
    let mut findings: Vec<Finding> =
        missing.map(|(field, _)| invalid(&field, format!("{field} is missing."))).collect();
    if spec.version.is_empty() && spec.channel.is_empty() {
        findings.push(invalid("spec.version", "The Plan has neither spec.version nor spec.channel.".into()));
    }
    findings
}
