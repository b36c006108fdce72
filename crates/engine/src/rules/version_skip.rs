use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some(target) = rollout.target() else { return Vec::new() };
    let (major, minor, _) = target.number();
    let behind = rollout.remaining().filter_map(|node| {
        let (own_major, own_minor, _) = node.kubelet.as_ref()?.number();
        (own_major == major && minor.saturating_sub(own_minor) > 1).then_some((own_minor, node.view))
    });
    by_pool(behind, |own, _| {
        let detail =
            format!("The node runs v{major}.{own} and the Plan installs {target}, skipping v{major}.{}.", own + 1);
        Finding::new(Reason::VersionSkip, detail)
    })
}
