use planwatch_cluster::Unknown;
use planwatch_releases::{knows_settings_of, refused};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};
use crate::rollout::risks::not_in_data;
use crate::wording::not_checked;

const CHECK: &str = "ConfigurationRefused";

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (Some(distribution), Some(target)) = (rollout.plan.distribution(), rollout.target_minor()) else {
        return Vec::new();
    };
    let (mut faults, mut malformed) = (Vec::new(), Vec::new());
    for node in rollout.remaining().map(|node| node.view) {
        let Some(running) = node.kubelet.as_ref().filter(|running| running.minor() < target) else { continue };
        if !knows_settings_of(target) {
            rollout.unknowns.add(not_in_data(CHECK, &target, distribution));
        }
        let args = &node.metadata.node_args;
        if args.is_absent() {
            rollout.unknowns.add(Unknown::new(CHECK, not_checked::NO_NODE_ARGS));
        } else if args.arguments().is_none() {
            malformed.push(node.name());
        }
        // The node runs, so an argument that its own version refuses does not reach the program.
        let in_use = args.arguments().into_iter().flatten().filter(|own| refused(own, running.minor()).is_none());
        faults.extend(in_use.filter_map(|own| refused(own, target)).map(|setting| (setting, node)));
    }
    if !malformed.is_empty() {
        rollout.unknowns.add(Unknown::new(CHECK, not_checked::malformed_node_args(&malformed)));
    }
    by_pool(faults, |setting, _| {
        let fix = Fix::advice(Purpose::CorrectSetting(setting.clone(), distribution));
        Finding::new(Cause::SettingRefused { setting, target }).at(rollout.version_field()).fix([fix])
    })
}
