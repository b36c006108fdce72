use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Fix, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some(target) = rollout.target() else { return Vec::new() };
    let newer = || rollout.remaining().filter_map(|node| Some((node.view.kubelet.as_ref()?, node.view)));
    let newer = || newer().filter(|(kubelet, _)| kubelet.number() > target.number());
    let newest = newer().map(|(kubelet, _)| kubelet).max();
    by_pool(newer(), |kubelet, _| {
        let detail = format!(
            "The node runs {kubelet} and the Plan installs the older {target}, which the upgrade image refuses."
        );
        let fix = newest.map(|newest| Fix::set("To stay on the newest version in use", "version", newest.to_string()));
        Finding::new(Reason::VersionDowngrade, detail).fix(fix)
    })
}
