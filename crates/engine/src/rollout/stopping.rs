//! Whether the evicted pods stop before the Job's deadline.

use std::collections::BTreeMap;

use planwatch_cluster::Key;
use planwatch_drain::{Progress, Round};

use crate::causes::cause::Cause;
use crate::fixes::settings;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// What the fix leaves for the upgrade itself once the pods have stopped.
const UPGRADE_SECONDS: i64 = 600;

/// One finding for each workload whose preStop sleep outlasts the deadline. A long grace period alone is only a bound.
pub(crate) fn slow_to_stop(rollout: &Rollout, round: &Round) -> Vec<Finding> {
    let (facts, options) = (rollout.facts, &round.options);
    let Some(limit) = rollout.deadline().filter(|_| !rollout.plan.is_unrendered("spec.jobActiveDeadlineSecs")) else {
        return Vec::new();
    };
    let mut slow: BTreeMap<(Key, i64), Vec<&str>> = BTreeMap::new();
    for node in round.turns.iter().filter(|turn| turn.progress != Progress::Drained).map(|turn| &facts.nodes[turn.node])
    {
        for pod in node.pods.iter().map(|id| &facts.pods[*id]) {
            let seconds = pod.spec.seconds_to_stop(options.grace_period.filter(|grace| *grace > 0));
            if seconds > 0 && seconds >= limit && pod.is_live() && options.removes(pod) {
                slow.entry((pod.workload_key(), seconds)).or_default().push(node.name());
            }
        }
    }
    let finding = |((workload, seconds), nodes): ((Key, i64), Vec<&str>)| {
        let ((deadline, most), enough) = (rollout.job_deadline()?, seconds.saturating_add(UPGRADE_SECONDS));
        let fix = Fix::set(Purpose::AllowForStop, "jobActiveDeadlineSecs", enough);
        let finding = Finding::new(Cause::StopOutlastsJob { workload, seconds, deadline }).severity(most).on(nodes);
        Some(finding.fix([fix]).fix(settings::deadline_max(rollout, enough)))
    };
    slow.into_iter().filter_map(finding).collect()
}
