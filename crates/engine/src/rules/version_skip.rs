use crate::distribution::Release;
use crate::rollout::subject::{Subject, by_pool};
use crate::{Finding, Reason};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let Some(target) = Release::installed_by(subject.plan) else { return Vec::new() };
    let (major, minor, _) = target.number();
    let behind = subject.remaining().filter_map(|node| {
        let (own_major, own_minor, _) = node.kubelet.as_ref()?.number();
        (own_major == major && minor.saturating_sub(own_minor) > 1).then_some((own_minor, node.view))
    });
    by_pool(behind, |own, _| {
        let detail =
            format!("The node runs v{major}.{own} and the Plan installs {target}, skipping v{major}.{}.", own + 1);
        Finding::new(Reason::VersionSkip, detail)
    })
}
