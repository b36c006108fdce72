//! What will and will not run on a node, or leave it.

use super::fit::daemon_fits;
use super::{Explanation, Fit, eviction, plan};
use crate::model::Pod;
use crate::world::{NodeView, World};
use crate::{Finding, evaluate, text};

pub(super) fn explain(world: &World, node: &NodeView) -> Explanation {
    let snapshot = world.snapshot;
    let report = evaluate(snapshot, world.options, world.now);
    let plans = report.plans.iter().filter_map(|verdict| {
        let key = verdict.key();
        Some(Fit { name: format!("plan {key}"), ..plan::fit(snapshot.plans.get(&key)?, verdict, node) })
    });
    let daemons = snapshot.daemon_sets.iter().filter_map(|(key, set)| {
        Some(Fit { name: format!("daemonset {key}"), ..daemon_fits(&set.spec.template.spec, [node]).pop()? })
    });
    let state = node.not_ready().map_or("Ready".into(), |ready| match ready.last_transition_time {
        Some(since) => format!("{} since {since:.0}", ready.quote()),
        None => ready.quote(),
    });
    let taints = if node.spec.taints.is_empty() {
        "no taint".into()
    } else {
        format!("tainted {}", text::list(&node.spec.taints))
    };
    let of_plans = report.plans.iter().flat_map(|plan| {
        plan.findings
            .iter()
            .map(|found| Finding { detail: format!("Plan {}: {}", plan.key(), found.detail), ..found.clone() })
    });
    let mut explanation = Explanation {
        summary: format!("{state}{}; {taints}", if node.spec.unschedulable { ", cordoned" } else { "" }),
        workloads: plans.chain(daemons).collect(),
        findings: of_plans
            .chain(report.findings.iter().cloned())
            .filter(|finding| finding.names(node.name()))
            .collect(),
        ..Explanation::default()
    };
    let is_here = |pod: &&Pod| pod.spec.node_name == node.name() && eviction::has_a_fate(pod);
    eviction::add(&mut explanation, world, snapshot.pods.values().map(|pod| &**pod).filter(is_here));
    explanation
}
