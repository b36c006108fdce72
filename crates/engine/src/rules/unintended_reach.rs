use crate::fixes::leave_out::with_term;
use crate::model::Requirement;
use crate::model::label::{CONTROL_PLANE, ETCD, HOSTNAME, MASTER};
use crate::rollout::{Rollout, by_pool, usable_selector};
use crate::{Finding, Reason};

const ROLES: [&str; 3] = [CONTROL_PLANE, MASTER, ETCD];

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (Some(servers), Some(selector)) = (rollout.plan.waits_for(), usable_selector(rollout.plan)) else {
        return Vec::new();
    };
    let asks = |term: &Requirement| {
        (ROLES.contains(&&*term.key) && term.requires_label()) || (term.key == HOSTNAME && term.operator == "In")
    };
    if selector.terms().iter().any(asks) {
        return Vec::new();
    }
    let reached = rollout.nodes().filter(|node| node.server);
    let reached = reached.filter_map(|node| Some((ROLES.into_iter().find(|role| node.has_label(role))?, node.view)));
    by_pool(reached, |role, _| {
        let detail = format!("The Plan waits for {servers} as an agent Plan does, yet selects this node with {role}.");
        Finding::new(Reason::UnintendedReach, detail)
            .fix(with_term(rollout, Requirement::new(role, "DoesNotExist", [])))
    })
}
