//! Whether the evicted pods stop, and their replacements start, before the Job's deadline.

use std::collections::BTreeMap;

use planwatch_cluster::Key;
use planwatch_drain::{Progress, Round, slow_waves};

use crate::causes::cause::{Aside, Cause};
use crate::fixes::settings;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// What the fix leaves for the upgrade itself once the pods have stopped.
const UPGRADE_SECONDS: i64 = 600;

/// One finding for each workload whose preStop sleep outlasts the deadline, or whose budget has its pods go in turn for
/// longer than that. A long grace period alone is only a bound.
pub(crate) fn slow_to_stop(rollout: &Rollout, round: &Round) -> Vec<Finding> {
    let (facts, options) = (rollout.facts, &round.options);
    let Some(limit) = rollout.deadline().filter(|_| !rollout.plan.is_unrendered("spec.jobActiveDeadlineSecs")) else {
        return Vec::new();
    };
    let mut slow: BTreeMap<(Key, i64), Vec<&str>> = BTreeMap::new();
    let mut in_turn: BTreeMap<Key, (usize, i64, Vec<&str>)> = BTreeMap::new();
    for node in round.turns.iter().filter(|turn| turn.progress != Progress::Drained).map(|turn| &facts.nodes[turn.node])
    {
        for waves in slow_waves(facts, node, options, limit).into_iter().filter(|_| limit > 0) {
            let (pods, seconds, nodes) = in_turn.entry(facts.pods[waves.pod].workload_key()).or_default();
            (*seconds, *pods) = (*seconds, *pods).max((waves.seconds, waves.pods));
            nodes.push(node.name());
        }
        for pod in node.pods.iter().map(|id| &facts.pods[*id]) {
            let seconds = pod.spec.seconds_to_stop(options.grace_period.filter(|grace| *grace > 0));
            if seconds > 0 && seconds >= limit && pod.is_live() && options.removes(pod) {
                slow.entry((pod.workload_key(), seconds)).or_default().push(node.name());
            }
        }
    }
    let with_fixes = |finding: Finding, seconds: i64| {
        let enough = seconds.saturating_add(UPGRADE_SECONDS);
        let fix = Fix::set(Purpose::AllowForStop, "jobActiveDeadlineSecs", enough);
        finding.fix([fix]).fix(settings::deadline_max(rollout, enough))
    };
    let certain = slow.into_iter().filter_map(|((workload, seconds), nodes)| {
        let (deadline, most) = rollout.job_deadline()?;
        Some(with_fixes(
            Finding::new(Cause::StopOutlastsJob { workload, seconds, deadline }).severity(most).on(nodes),
            seconds,
        ))
    });
    // The next start may be faster than the last.
    let likely = in_turn.into_iter().filter_map(|(workload, (pods, seconds, nodes))| {
        let (deadline, most) = rollout.job_deadline()?;
        let cause = Cause::WavesOutlastJob { workload, pods: Aside(pods), seconds: Aside(seconds), deadline };
        Some(with_fixes(Finding::new(cause).severity(most.min(Severity::Warning)).on(nodes), seconds))
    });
    certain.chain(likely).collect()
}
