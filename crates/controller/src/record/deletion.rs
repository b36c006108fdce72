//! A record outlives its Plan, and continues when a Plan of the same name is created.

use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::stored::{Deletion, Omitted, Record};
use planwatch_engine::{JobReport, JobState, Step};

use super::history::whole_seconds;
use super::rollouts;

const MOST_DELETIONS: usize = 10;

/// Ends the open incidents and the open rollout, and drops all that described the Plan's present state.
pub fn note_deletion(record: &mut Record, at: Timestamp) {
    if record.is_of_deleted_plan() {
        return;
    }
    let at = whole_seconds(at);
    let is_in_progress = |job: &JobReport| job.state != JobState::Succeeded && job.step >= Some(Step::Cordon);
    let nodes_in_progress = record.remembered().jobs.into_iter().filter(is_in_progress).map(|job| job.node).collect();
    let Record { plan_uid, mut history, mut rollouts, mut deletions, omitted, .. } = std::mem::take(record);
    for incident in &mut history {
        incident.resolved.get_or_insert(at.max(incident.first_seen));
    }
    if let Some(open) = rollouts.last_mut().filter(|last| last.end.is_none()) {
        rollouts::end(open, at);
    }
    deletions.push(Deletion { uid: plan_uid.clone(), deleted: at, recreated: None, nodes_in_progress });
    let dropped = deletions.drain(..deletions.len().saturating_sub(MOST_DELETIONS)).count();
    *record = Record {
        plan_uid,
        schedulable: "Unknown".into(),
        diagnosis: "PlanDeleted".into(),
        message: "The Plan was deleted. This report is kept for 30 days, and continues if the Plan returns.".into(),
        history,
        rollouts,
        deletions,
        omitted: Omitted {
            history: omitted.history,
            deletions: omitted.deletions.saturating_add(dropped),
            ..Omitted::default()
        },
        ..Record::default()
    };
}

/// Assigns the record to this Plan. From an earlier Plan's record, only the history, rollouts and deletions are kept.
pub fn continue_with(record: &mut Record, plan: &Plan, now: Timestamp) {
    let created = plan.metadata.creation_timestamp.unwrap_or(now);
    let is_new_plan = record.is_of_earlier_plan(&plan.metadata.uid);
    if is_new_plan {
        note_deletion(record, created);
    }
    if let Some(open) = record.deletions.pop_if(|last| last.recreated.is_none()) {
        // The same UID means that the Plan was only missing for a while, and never deleted.
        if open.uid != plan.metadata.uid {
            record.deletions.push(Deletion { recreated: Some(created.max(open.deleted)), ..open });
        }
        (record.schedulable, record.diagnosis, record.message) = Default::default();
    }
    record.plan_uid.clone_from(&plan.metadata.uid);
}

#[cfg(test)]
mod tests {
    use planwatch_engine::stored::read;
    use serde_json::json;

    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    fn failing() -> Record {
        read(&json!({
            "planUid": "old", "observedGeneration": 1, "diagnosis": "NodeFull", "held": true,
            "findings": [{"reason": "NodeFull", "severity": "error", "message": "m"}],
            "history": [{"reason": "NodeFull", "message": "m", "firstSeen": "2026-01-01T00:00:00Z"}],
            "rollouts": [{"version": "v2", "start": "2026-01-01T00:00:00Z", "nodesLeft": 2}],
        }))
    }

    fn plan(uid: &str) -> Plan {
        let mut plan = Plan::default();
        (plan.metadata.uid, plan.metadata.creation_timestamp) = (uid.into(), Some(time("2026-01-03T00:00:00Z")));
        plan
    }

    #[test]
    fn a_report_expires_thirty_days_after_the_deletion_unless_the_plan_returns() {
        let (mut record, much_later) = (failing(), time("2030-01-01T00:00:00Z"));
        assert!(!record.has_expired(much_later));
        note_deletion(&mut record, time("2026-01-02T00:00:00Z"));
        note_deletion(&mut record, time("2026-01-20T00:00:00Z"));
        assert!(!record.has_expired(time("2026-01-31T23:59:59Z")));
        assert!(record.has_expired(time("2026-02-01T00:00:00Z")));
        continue_with(&mut record, &plan("new"), much_later);
        assert!(!record.has_expired(much_later));
    }

    #[test]
    fn a_plan_that_was_replaced_unseen_leaves_its_history_and_nothing_current() {
        let (mut record, created) = (failing(), time("2026-01-03T00:00:00Z"));
        continue_with(&mut record, &plan("new"), time("2026-01-04T00:00:00Z"));
        assert_eq!(
            record.deletions,
            [Deletion { uid: "old".into(), deleted: created, recreated: Some(created), nodes_in_progress: Vec::new() }]
        );
        assert_eq!((record.history[0].resolved, record.rollouts[0].end), (Some(created), Some(created)));
        let Record { history, rollouts, deletions, .. } = record.clone();
        assert_eq!(record, Record { plan_uid: "new".into(), history, rollouts, deletions, ..Record::default() });
    }

    #[test]
    fn the_same_plan_is_not_recorded_as_deleted() {
        let (mut record, now) = (failing(), time("2026-01-04T00:00:00Z"));
        continue_with(&mut record, &plan("old"), now);
        assert_eq!(record, failing());
        note_deletion(&mut record, now);
        continue_with(&mut record, &plan("old"), now);
        assert_eq!(record.deletions, []);
    }
}
