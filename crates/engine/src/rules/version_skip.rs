use crate::distribution::{Minor, Release};
use crate::facts::NodeView;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some(target) = rollout.target_minor() else { return Vec::new() };
    let skipping = |node: &NodeView| {
        node.kubelet.as_ref().map(Release::minor).filter(|own| own.next() < target && own.0 == target.0)
    };
    // A kubelet may lag behind the servers, and catch up in one step.
    let mut servers = rollout.facts.servers().peekable();
    let agents_may = servers.peek().is_some() && servers.all(|server| skipping(server).is_none());
    let behind = rollout.remaining().filter(|node| node.server || !agents_may);
    by_pool(behind.filter_map(|node| Some((skipping(&node)?, node.view))), |own: Minor, _| {
        let skipped: Vec<String> =
            (own.1 + 1..target.1).take(20).map(|minor| Minor(own.0, minor).to_string()).collect();
        let more = target.1 - own.1 - 1 - skipped.len() as u64;
        let skipped = skipped.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() };
        let detail =
            format!("The node runs {own} and the Plan installs {}, skipping {skipped}.", rollout.target_name());
        Finding { stalls: false, ..Finding::new(Reason::VersionSkip, detail) }.at(rollout.version_field())
    })
}
