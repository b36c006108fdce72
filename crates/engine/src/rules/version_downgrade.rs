use planwatch_cluster::{Distribution, Release, Unknown};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (exact, refuses) = (rollout.target(), rollout.plan.distribution() == Some(Distribution::K3s));
    let Some(target) = rollout.known_target() else { return Vec::new() };
    let minor = target.minor;
    let kubelets = || rollout.remaining().filter_map(|node| Some((node.view.kubelet.as_ref()?, node.view)));
    // Each month has a release of every minor version, so only a step between two can go back in time.
    if refuses && kubelets().any(|(kubelet, _)| kubelet.minor() < minor) {
        let why =
            "k3s refuses a build from an earlier month than the one that runs, and a version does not say its month";
        rollout.unknowns.add(Unknown::new("VersionDowngrade", why));
    }
    let is_newer =
        |kubelet: &Release| exact.as_ref().map_or(kubelet.minor() > minor, |exact| kubelet.number() > exact.number());
    let newer = || kubelets().filter(|(kubelet, _)| is_newer(kubelet));
    let newest = newer().map(|(kubelet, _)| kubelet).max();
    by_pool(newer(), |kubelet, _| {
        let cause = Cause::Downgrade { running: kubelet.clone(), target: target.clone(), is_refused: refuses };
        let fix = newest.map(|newest| Fix::set("To stay on the newest version in use", "version", newest.to_string()));
        Finding { stalls: refuses, ..Finding::new(cause) }.at(rollout.version_field()).fix(fix)
    })
}
