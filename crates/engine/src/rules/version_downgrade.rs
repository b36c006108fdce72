use crate::distribution::Release;
use crate::rollout::subject::{Subject, by_pool};
use crate::{Finding, Fix, Reason};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let Some(target) = Release::installed_by(subject.plan) else { return Vec::new() };
    let newer = || subject.remaining().filter_map(|node| Some((node.view.kubelet.as_ref()?, node.view)));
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
