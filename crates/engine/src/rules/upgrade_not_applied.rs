use jiff::{SignedDuration, Timestamp};

use crate::distribution::{Distribution, Release, split_image};
use crate::facts::Clock;
use crate::fixes::retry::redo;
use crate::rollout::{Rollout, Selected, by_pool};
use crate::{Finding, Fix, Reason, text};

/// What a kubelet gets after the Plan's last move, when a short TTL has already removed its Job.
const RESTART: SignedDuration = SignedDuration::from_mins(1);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let Some(wanted) = Distribution::of_plan(plan).and(Release::parse(&plan.version())) else { return Vec::new() };
    let behind =
        || rollout.nodes().filter(|node| !node.windows && node.kubelet.as_ref().is_some_and(|own| *own < wanted));
    let finding = |detail: String| Finding { stalls: false, ..Finding::new(Reason::UpgradeNotApplied, detail) };

    let (repository, tag) = split_image(&plan.spec.upgrade.image);
    if let Some(pinned) = tag.and_then(Release::parse).filter(|pinned| *pinned < wanted) {
        let detail = format!(
            "The upgrade image is pinned to {pinned}, and SUC leaves a tag alone. Each Job succeeds, and no node gets {wanted}."
        );
        let unpin = Fix::set("To let spec.version choose the tag", "upgrade.image", repository);
        let marked: Vec<&str> = behind().filter(|node| node.is_upgraded()).map(Selected::name).collect();
        let redo = (!marked.is_empty()).then(|| redo(plan, &marked));
        let finding = Finding { urgent: true, ..finding(detail) }.at("spec.upgrade.image").fix([unpin]).fix(redo);
        return Some(finding.on(behind().map(Selected::name)))
            .filter(|found| !found.nodes.is_empty())
            .into_iter()
            .collect();
    }
    // A trial asks what a patch brings about, and the marks are of the past.
    let marked = behind().filter(|node| node.is_upgraded() && !rollout.trial && has_had_time(rollout, node.name()));
    by_pool(marked.map(|node| (&node.view.status.node_info.kubelet_version, node.view)), |kubelet, pool| {
        let detail =
            format!("SUC has marked the node done, but its kubelet is still on {kubelet} and not on {wanted}.");
        let restart = format!(
            "On {}, see whether the service restarted, and whether it runs the binary that the Job replaced",
            pool[0].name()
        );
        let service = if Distribution::of_plan(plan) == Some(Distribution::K3s) { "k3s*" } else { "rke2-*" };
        finding(detail).fix([
            Fix::command(&restart, format!("systemctl status {}", text::shell(service))),
            redo(plan, &pool.iter().map(|node| node.name()).collect::<Vec<_>>()),
        ])
    })
}

fn has_had_time(rollout: &Rollout, node: &str) -> bool {
    let job = rollout.jobs.iter().find(|job| job.node() == node);
    let since = job.and_then(|job| job.finish()?.last_transition_time).unwrap_or_else(|| {
        let moved = rollout.plan.condition("Complete").and_then(|complete| complete.last_update_time);
        let is_recent = |moved: &Timestamp| {
            rollout.facts.policy.clock == Clock::Objects && !rollout.facts.is_older(*moved, RESTART)
        };
        moved.filter(is_recent).unwrap_or(Timestamp::UNIX_EPOCH)
    });
    rollout.ask(rollout.has_lasted(Reason::UpgradeNotApplied, Some(node), Some(since))) == Some(true)
}
