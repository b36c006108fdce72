use serde_json::json;

use crate::causes::node::{lasting_taints, untolerated};
use crate::facts::NodeView;
use crate::fixes::leave_out::leave_out;
use crate::model::{Taint, Toleration};
use crate::rollout::roles::unlabelled_servers;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Fix};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let servers = unlabelled_servers(rollout);
    let faults = rollout.nodes().filter(|node| node.is_tainted_or_down).filter_map(|node| {
        let taints = lasting_taints(node.view, &rollout.tolerations);
        let key: Vec<_> = taints.iter().map(|taint| (&taint.key, &taint.value, &taint.effect)).collect();
        (!key.is_empty()).then_some((key, node.view))
    });
    by_pool(faults, |_, pool| {
        let taints = lasting_taints(pool[0], &rollout.tolerations);
        let fixes = tolerate(rollout, &taints, &servers).into_iter().chain(leave_out(rollout, pool));
        untolerated("The Plan", &taints, &rollout.plan.spec.tolerations).fix(fixes)
    })
}

fn tolerate(rollout: &Rollout, taints: &[&Taint], unlabelled_servers: &[&NodeView]) -> Option<Fix> {
    let added: Vec<Toleration> = taints.iter().map(|taint| taint.narrowest_toleration()).collect();
    // The taint is all that keeps this Plan off a server that it selects by mistake.
    let mut mistaken = unlabelled_servers.iter().filter(|server| rollout.selected(server.name()).is_some());
    if mistaken.any(|server| server.spec.taints.iter().any(|taint| added.iter().any(|new| new.tolerates(taint)))) {
        return None;
    }
    let lines = added.iter().map(|toleration| format!("- {toleration}"));
    let all: Vec<&Toleration> = rollout.plan.spec.tolerations.iter().chain(&added).collect();
    Some(Fix::spec("To upgrade them with this Plan, add to spec.tolerations", lines, json!({ "tolerations": all })))
}
