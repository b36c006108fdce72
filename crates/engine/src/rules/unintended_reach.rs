use planwatch_suc::usable_selector;

use crate::causes::cause::Cause;
use crate::fixes::leave_out::with_term;
use crate::model::Requirement;
use crate::model::label::CONTROL_PLANE;
use crate::model::label::ETCD;
use crate::model::label::HOSTNAME;
use crate::model::label::MASTER;
use crate::report::finding::Finding;
use crate::rollout::base::{Rollout, by_pool};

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
        Finding::new(Cause::AgentPlanOnServer { awaited: servers.into(), role: role.into() })
            .fix(with_term(rollout, Requirement::new(role, "DoesNotExist", [])))
    })
}
