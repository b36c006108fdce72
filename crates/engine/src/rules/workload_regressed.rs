use planwatch_cluster::{Unknown, text};
use planwatch_suc::Progress;

use crate::aftermath::found::Setback;
use crate::causes::cause::{Aside, Cause};
use crate::fixes::pause::pause;
use crate::report::catalogue::{Reason, Severity};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::wording::{evidence, not_checked};

const MOST_WORKLOADS: usize = 20;
/// How many of a workload's pods get a clock. Timing the workload would add up pods that start one after another.
const MOST_TIMED: usize = 3;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let is_overdue = |setback: &&Setback| {
        rollout.ask(rollout.cause_has_lasted(&cause(rollout, setback), setback.since)) == Some(true)
    };
    let overdue: Vec<&Setback> = rollout.survey().setbacks.iter().filter(is_overdue).collect();
    if overdue.len() > MOST_WORKLOADS {
        let why = not_checked::many_workloads(MOST_WORKLOADS);
        rollout.unknowns.add(Unknown::of_plan(Reason::WorkloadRegressed.name(), why));
    }
    overdue.into_iter().take(MOST_WORKLOADS).map(|setback| finding(rollout, setback)).collect()
}

fn cause(rollout: &Rollout, setback: &Setback) -> Cause {
    let has_nodes_left = rollout.nodes().any(|node| node.progress == Progress::Pending);
    Cause::WorkloadRegressed {
        kind: setback.kind.into(),
        workload: setback.key.clone(),
        was_ready: Aside(setback.was_ready),
        only_on_upgraded_nodes: Aside(has_nodes_left && setback.is_only_on_upgraded_nodes(rollout)),
    }
}

fn finding(rollout: &Rollout, setback: &Setback) -> Finding {
    let Setback { kind, key, pods, .. } = setback;
    let first = pods.first().map(|(_, pod)| *pod);
    let (verb, object) = match first {
        Some(pod) if pod.is_bound() => ("kubectl describe", format!("pod/{}", pod.name)),
        Some(pod) => ("planwatch explain", format!("pod/{}", pod.name)),
        None => ("kubectl describe", format!("{}/{}", kind.to_lowercase(), key.name)),
    };
    let look =
        Fix::command(Purpose::SeeWhy, format!("{verb} -n {} {}", text::shell(&key.namespace), text::shell(&object)));
    let timed = pods.iter().take(MOST_TIMED).map(|(_, pod)| pod.key().to_string());
    let timed_on = timed.chain(pods.is_empty().then(|| setback.name())).collect();
    let severity = if setback.was_ready { Severity::Error } else { Severity::Warning };
    Finding { severity, timed_on, stalls: false, ..Finding::new(cause(rollout, setback)) }
        .on(pods.iter().filter(|(_, pod)| pod.is_bound()).map(|(_, pod)| &*pod.node_name))
        .quoting(&evidence::unready(first.map(|pod| &**pod)))
        .fix(pause(rollout))
        .fix([look])
}
