//! The two conditions that planwatch keeps on a Plan.

use jiff::Timestamp;
use planwatch_engine::model::{Condition, Plan};
use planwatch_engine::stored::{Record, ReportedFinding};
use planwatch_engine::{Cause, Gaps, JobReport, JobState, NotChecked, Severity};
use serde::Serialize;

use super::finding::{blocks_upgrade_pod, summary};

/// Rancher, Fleet and Flux read meaning into other names, such as Ready, Stalled and Unschedulable.
const SCHEDULABLE: &str = "NodesSchedulable";
const HEALTHY: &str = "RolloutHealthy";

/// A condition as the Plan should have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Desired {
    #[serde(rename = "type")]
    kind: &'static str,
    pub status: &'static str,
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// A condition as it is written to the Plan.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimedCondition<'a> {
    #[serde(flatten)]
    condition: &'a Desired,
    last_transition_time: String,
    last_update_time: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    pub schedulable: Desired,
    pub healthy: Desired,
}

pub fn judge(plan: &Plan, findings: &[ReportedFinding], jobs: &[JobReport], gaps: &Gaps) -> Conditions {
    let verdict =
        |kind: &'static str, cause: Option<&ReportedFinding>, gap: Option<&NotChecked>, reason_if_true: &str| {
            let (status, reason, message) = match (cause, gap) {
                (Some(cause), _) => ("False", cause.reason.name(), summary(cause)),
                (None, Some(gap)) => ("Unknown", "NotChecked", format!("{} are not checked: {}.", gap.check, gap.why)),
                (None, None) => ("True", reason_if_true, String::new()),
            };
            Desired { kind, status, reason: reason.into(), message }
        };
    // A failure counts even when its cause is unknown, and so only a warning.
    let failed = |finding: &&ReportedFinding| {
        let mut failures = jobs.iter().filter(|job| job.state == JobState::Failed);
        finding.severity == Severity::Warning && failures.any(|job| job.cause == Some(finding.reason))
    };
    let error = findings.iter().find(|finding| finding.severity == Severity::Error);
    let is_paused = findings.iter().any(|found| found.fingerprint == Some(Cause::Paused.fingerprint()));
    // The conditions may be held in the middle of a rollout, and must not read `Healthy` if it then fails.
    let reason_if_true = match (plan.status.applying.is_empty(), is_paused) {
        (false, _) => "RollingOut",
        (true, true) => "Paused",
        (true, false) => "Healthy",
    };
    Conditions {
        schedulable: verdict(
            SCHEDULABLE,
            findings.iter().find(|found| blocks_upgrade_pod(found)),
            gaps.of_scheduling(),
            "AllNodesSchedulable",
        ),
        healthy: verdict(HEALTHY, error.or_else(|| findings.iter().find(failed)), gaps.of_rollout(), reason_if_true),
    }
}

pub fn is_ours(kind: &str) -> bool {
    kind == SCHEDULABLE || kind == HEALTHY
}

/// Notes why planwatch writes no conditions, if that is so, and whether earlier ones are still on the Plan.
pub fn note_reports_only(record: &mut Record, plan: &Plan, why: Option<&str>) {
    record.reports_only = why.unwrap_or_default().into();
    record.stale_conditions.clear();
    if let Some(why) = why.filter(|_| plan.status.conditions.iter().any(|condition| is_ours(&condition.kind))) {
        record.stale_conditions = format!(
            "The Plan's conditions {SCHEDULABLE} and {HEALTHY}, and the columns that show them, are stale: {why}. \
             The PlanReport is current. To remove them, run: planwatch cleanup"
        );
    }
}

impl Desired {
    fn is(&self, condition: &Condition) -> bool {
        (self.kind, self.status, &self.reason, &self.message)
            == (&condition.kind, &condition.status, &condition.reason, &condition.message)
    }

    pub fn with_times(&self, plan: &Plan, now: Timestamp) -> TimedCondition<'_> {
        let old = plan.condition(self.kind);
        let turned = old.filter(|old| old.status == self.status).and_then(|old| old.last_transition_time);
        let updated = old.filter(|old| self.is(old)).and_then(|old| old.last_update_time);
        let second = |time: Option<Timestamp>| format!("{:.0}", time.unwrap_or(now));
        TimedCondition { condition: self, last_transition_time: second(turned), last_update_time: second(updated) }
    }
}

impl Conditions {
    /// Whether the Plan has one of planwatch's conditions that says otherwise.
    pub fn are_contradicted_on(&self, plan: &Plan) -> bool {
        [&self.schedulable, &self.healthy]
            .iter()
            .any(|desired| plan.condition(desired.kind).is_some_and(|found| !desired.is(found)))
    }

    /// Whether the Plan has them, and after SUC's own: the Message column shows the first message that it finds.
    pub fn are_on(&self, plan: &Plan) -> bool {
        let mut ours = plan.status.conditions.iter().skip_while(|condition| !is_ours(&condition.kind));
        let is_sucs = |condition: &Condition| Plan::SUC_CONDITIONS.contains(&condition.kind.as_str());
        [&self.schedulable, &self.healthy]
            .iter()
            .all(|desired| plan.condition(desired.kind).is_some_and(|found| desired.is(found)))
            && !ours.any(is_sucs)
    }
}
