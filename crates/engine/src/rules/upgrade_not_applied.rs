use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, Distribution, Release, split_image, text};
use planwatch_suc::Selected;

use crate::causes::cause::Cause;
use crate::fixes::retry::redo;
use crate::model::UpgradeJob;
use crate::report::catalogue::Reason;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

/// What a kubelet gets after the Plan's last move, when a short TTL has already removed its Job.
const RESTART: SignedDuration = SignedDuration::from_mins(1);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let Some(wanted) = plan.distribution().and(Release::parse(&plan.version())) else { return Vec::new() };
    let behind = || {
        rollout.nodes().filter(|node| !node.windows && node.kubelet.as_ref().is_some_and(|kubelet| *kubelet < wanted))
    };
    let finding = |cause: Cause| Finding { stalls: false, ..Finding::new(cause) };

    let (repository, tag) = split_image(&plan.spec.upgrade.image);
    if let Some(pinned) = tag.and_then(Release::parse).filter(|pinned| *pinned < wanted) {
        let cause = Cause::PinnedImage { pinned, wanted: wanted.clone() };
        let unpin = Fix::set(Purpose::UnpinImage, "upgrade.image", repository);
        let marked: Vec<&str> = behind().filter(|node| node.is_upgraded()).map(Selected::name).collect();
        let redo = (!marked.is_empty()).then(|| redo(plan, &marked));
        let finding = Finding { urgent: true, ..finding(cause) }.at("spec.upgrade.image").fix([unpin]).fix(redo);
        return Some(finding.on(behind().map(Selected::name)))
            .filter(|found| !found.nodes.is_empty())
            .into_iter()
            .collect();
    }
    // A trial asks what a patch brings about, and the marks are of the past.
    let marked = behind().filter(|node| node.is_upgraded() && !rollout.trial && has_had_time(rollout, node.name()));
    by_pool(marked.map(|node| (&node.view.status.node_info.kubelet_version, node.view)), |kubelet, pool| {
        let cause = Cause::KubeletStillOld { running: kubelet.clone(), wanted: wanted.clone() };
        let restart = Purpose::CheckService { node: pool[0].name().into() };
        let service = if plan.distribution() == Some(Distribution::K3s) { "k3s*" } else { "rke2-*" };
        finding(cause).fix([
            Fix::command(restart, format!("systemctl status {}", text::shell(service))),
            redo(plan, &pool.iter().map(|node| node.name()).collect::<Vec<_>>()),
        ])
    })
}

fn has_had_time(rollout: &Rollout, node: &str) -> bool {
    let job = rollout.jobs.iter().find(|job| job.node() == node);
    let since = job.and_then(|job| job.finish()?.last_transition_time).unwrap_or_else(|| {
        let moved = rollout.plan.condition("Complete").and_then(|complete| complete.last_update_time);
        let is_recent =
            |moved: &Timestamp| rollout.facts.clock == Clock::Objects && !rollout.facts.is_older(*moved, RESTART);
        moved.filter(is_recent).unwrap_or(Timestamp::UNIX_EPOCH)
    });
    rollout.ask(rollout.has_lasted(Reason::UpgradeNotApplied, Some(node), Some(since))) == Some(true)
}
