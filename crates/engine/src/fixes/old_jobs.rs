//! Removes the Jobs of a version that a Plan no longer has, and their cordons. SUC removes neither.

use std::collections::BTreeSet;

use planwatch_cluster::text;
use planwatch_suc::{Progress, Selected, Selection};

use crate::context::Context;
use crate::fixes::commands::namespace_flag;
use crate::model::{Job, Plan, UpgradeJob, label};
use crate::report::caution::Caution;
use crate::report::fix::Fix;
use crate::rollout::base::Rollout;

/// Deletes every Job of another version than the Plan's. Then uncordons those of `nodes` that get no new Job at once.
pub(crate) fn removal(facts: &Context, plan: &Plan, nodes: &[&str]) -> String {
    let selector = format!("{}={},{}!={}", label::PLAN, plan.name(), label::VERSION, plan.version());
    // With `foreground`, kubectl waits until the pods are gone, so none can cordon its node after the uncordon.
    let delete =
        format!("kubectl{} delete jobs --cascade=foreground -l {}", namespace_flag(plan), text::shell(&selector));
    let cordons = plan.cordons() || facts.unfinished_jobs_of(plan).any(Job::cordons);
    let is_left_alone = |name: &&&str| {
        facts.node(name).is_some_and(|node| {
            let progress = Selection::new(plan, [node]).selected.first().map(|(_, progress)| *progress);
            // Without the new hash, a node that has been upgraded before may already count as done.
            let may_be_done = plan.hash().is_none() && node.has_label(&plan.hash_label());
            progress != Some(Progress::Applying) || may_be_done
        })
    };
    let nodes: BTreeSet<&str> = nodes.iter().filter(|_| cordons).filter(is_left_alone).copied().collect();
    if nodes.is_empty() { delete } else { format!("{delete} && kubectl uncordon {}", text::nodes(nodes)) }
}

/// The caution for deleting these Jobs, if one is in its upgrade step.
pub(crate) fn interruption(facts: &Context, jobs: &[&Job]) -> Option<Caution> {
    let is_upgrading = |job: &&&Job| {
        let pods = facts.pods_of(job);
        let mut steps = pods.iter().filter(|pod| pod.is_live()).flat_map(|pod| &pod.status.container_statuses);
        steps.any(|step| step.state.running.is_some())
    };
    let nodes: Vec<String> = jobs.iter().filter(is_upgrading).map(|job| job.node().into()).collect();
    (!nodes.is_empty()).then_some(Caution::InterruptsUpgrade { nodes })
}

/// Adds the removal to a fix whose patch changes the version of a Plan that has Jobs or cordons under way.
pub(super) fn remove_after(rollout: &Rollout, mut patched: Plan, fix: Fix) -> Fix {
    let (facts, plan) = (rollout.facts, rollout.plan);
    if patched.version() == plan.version() || patched.version().is_empty() {
        return fix;
    }
    let jobs: Vec<&Job> = facts.unfinished_jobs_of(plan).filter(|job| job.is_stale(&patched)).collect();
    let in_progress = rollout.nodes().filter(|node| node.progress == Progress::Applying).map(Selected::name);
    let nodes: Vec<&str> = jobs.iter().map(|job| job.node()).chain(in_progress).collect();
    if nodes.is_empty() {
        return fix;
    }
    patched.status.latest_hash = patched.expected_hash().unwrap_or_default();
    patched.status.latest_version = patched.version();
    Fix { afterwards: Some(removal(facts, &patched, &nodes)), ..fix }.with_cautions(interruption(facts, &jobs))
}
