use crate::distribution::{Distribution, Release};
use crate::facts::Unknown;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Fix, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (exact, refuses) = (rollout.target(), Distribution::of_plan(rollout.plan) == Some(Distribution::K3s));
    let Some(minor) = rollout.target_minor() else { return Vec::new() };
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
        let effect = if refuses {
            ", which the upgrade image refuses"
        } else {
            ". RKE2's image compares no versions, so it downgrades the node, which Kubernetes does not support"
        };
        let detail =
            format!("The node runs {kubelet} and the Plan installs the older {}{effect}.", rollout.target_name());
        let fix = newest.map(|newest| Fix::set("To stay on the newest version in use", "version", newest.to_string()));
        Finding { stalls: refuses, ..Finding::new(Reason::VersionDowngrade, detail) }
            .at(rollout.version_field())
            .fix(fix)
    })
}
