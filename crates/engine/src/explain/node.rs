//! What will and will not run on a node, or leave it.

use planwatch_cluster::{NodeView, text};

use crate::context::Context;
use crate::explain::explanation::{Explanation, Fit};
use crate::explain::fit::daemon_fits;
use crate::explain::{eviction, plan};
use crate::report::finding::Finding;
use crate::report::verdict::Report;

pub(super) fn explain(facts: &Context, report: &Report, node: &NodeView) -> Explanation {
    let plans = report.plans.iter().filter_map(|verdict| {
        let key = verdict.key();
        Some(Fit {
            name: format!("plan {key}"),
            ..plan::fit(facts.plan(&key)?, verdict, &Vec::from_iter(&verdict.findings), node)
        })
    });
    let daemons = facts.each(|layer| &layer.daemon_sets).filter_map(|set| {
        Some(Fit {
            name: format!("daemonset {}", set.metadata.key()),
            ..daemon_fits(facts, &set.spec.template.spec, [node]).pop()?
        })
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
    eviction::add(
        &mut explanation,
        facts,
        facts.pods_on(node).map(|pod| &**pod).filter(|pod| eviction::has_a_fate(pod)),
    );
    explanation
}
