//! What will and will not run on a node, or leave it.

use planwatch_cluster::NodeView;

use crate::context::Context;
use crate::explain::explanation::{Explanation, Fit};
use crate::explain::fit::daemon_fits;
use crate::explain::{eviction, plan};
use crate::report::finding::Finding;
use crate::report::verdict::Report;
use crate::wording::explain;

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
    let of_plans = report.plans.iter().flat_map(|plan| {
        plan.findings
            .iter()
            .map(|found| Finding { detail: explain::of_plan(&plan.key(), &found.detail), ..found.clone() })
    });
    let mut explanation = Explanation {
        summary: explain::node_summary(node),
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
