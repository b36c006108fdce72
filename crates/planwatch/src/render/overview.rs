//! One row for each of several clusters.

use planwatch_engine::{Report, Severity, Versions, text};
use serde::Serialize;

use super::{rollout, table};

#[derive(Serialize)]
pub struct Answer {
    pub context: String,
    /// Why the cluster could not be checked. The report is then empty.
    pub error: Option<String>,
    #[serde(flatten)]
    pub report: Report,
}

/// A cluster's context, versions, progress and root cause.
pub(super) fn overview(Answer { context, error, report }: &Answer) -> [String; 4] {
    if let Some(why) = error {
        return [context.clone(), "-".into(), "-".into(), format!("could not check: {why}")];
    }
    let sum = |count: fn(&planwatch_engine::PlanVerdict) -> usize| report.plans.iter().map(count).sum::<usize>();
    let (selected, upgraded) =
        (sum(|plan| plan.counts.selected), sum(|plan| plan.confirmed.unwrap_or(plan.counts.upgraded)));
    let busy = match sum(|plan| plan.counts.applying) {
        0 => String::new(),
        applying => format!(", {applying} in progress"),
    };
    let progress = match sum(|plan| plan.left_out.len()) {
        _ if report.plans.is_empty() => "no Plans".into(),
        0 => format!("{upgraded} of {selected} upgraded{busy}"),
        left_out => format!("{upgraded} of {selected} upgraded{busy}, {left_out} left out"),
    };
    [context.clone(), versions(report), progress, root_cause(report)]
}

/// Those of the Plans that upgrade Kubernetes, or else of all.
fn versions(report: &Report) -> String {
    let has_kubernetes = report.plans.iter().any(|plan| !plan.versions.current.is_empty());
    let mut steps: Vec<Versions> = Vec::new();
    for versions in report
        .plans
        .iter()
        .map(|plan| &plan.versions)
        .filter(|versions| !has_kubernetes || !versions.current.is_empty())
    {
        match steps.iter_mut().find(|step| step.target == versions.target) {
            Some(step) => {
                let others: Vec<String> =
                    versions.current.iter().filter(|one| !step.current.contains(one)).cloned().collect();
                step.current.extend(others);
            }
            None => steps.push(versions.clone()),
        }
    }
    let steps: Vec<String> = steps.iter().map(rollout::versions).filter(|step| !step.is_empty()).collect();
    if steps.is_empty() { "-".into() } else { text::some(&steps, 2) }
}

fn root_cause(report: &Report) -> String {
    let of_plans = report.plans.iter().flat_map(|plan| plan.findings.iter().map(move |found| (Some(plan), found)));
    let all = of_plans
        .chain(report.findings.iter().map(|found| (None, found)))
        .filter(|(_, found)| found.severity > Severity::Info);
    // A Plan that waits for another is blocked by that one's cause.
    let root =
        all.min_by_key(|(_, found)| (std::cmp::Reverse(found.severity), found.caused_by.is_some(), found.reason));
    let Some((plan, found)) = root else {
        let gap = report.plans.iter().find_map(|plan| plan.gaps.of_rollout());
        return gap.map_or("-".into(), |gap| format!("not checked: {gap}"));
    };
    let plan = plan.map(|plan| format!(" in {}", table::name(report, plan))).unwrap_or_default();
    let on = if found.nodes.is_empty() { "" } else { " on " };
    format!("{} {}{plan}{on}{}", found.severity, found.reason, text::some(&found.nodes, 2))
}
