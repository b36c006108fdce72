use planwatch_cluster::{Clock, text};
use planwatch_suc::Selected;

use crate::aftermath::nodes::went_down_in_upgrade;
use crate::causes::cause::{Aside, Cause};
use crate::fixes::pause::pause;
use crate::model::Condition;
use crate::report::catalogue::Reason;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let facts = rollout.facts;
    let is_overdue = |node: &Selected| {
        let since = node.not_ready().and_then(|ready| ready.last_transition_time);
        match rollout.has_lasted(Reason::NodeDidNotReturn, Some(node.name()), since) {
            // A caller's grace runs from the moment that the node goes down.
            _ if facts.clock == Clock::Caller => true,
            Ok(has_lasted) => has_lasted,
            Err(_) => !facts.is_upgrading(node.name()),
        }
    };
    let down = rollout.nodes().filter(|node| node.is_tainted_or_down && went_down_in_upgrade(rollout, *node));
    let down: Vec<Selected> = down.filter(is_overdue).collect();
    let Some(first) = down.first() else { return Vec::new() };
    let condition = Aside(first.not_ready().map(Condition::quote).unwrap_or_default());
    let look = match rollout.plan.distribution() {
        Some(distribution) => {
            let units = text::shell(&format!("{}*", distribution.to_string().to_lowercase()));
            Purpose::ReadJournal { units }
        }
        None => Purpose::CheckConsole,
    };
    let finding = Finding::new(Cause::NodeDidNotReturn { condition }).on(down.iter().map(|node| node.name()));
    let stalls = down.iter().any(|node| !node.is_upgraded());
    vec![Finding { stalls, ..finding }.fix(pause(rollout)).fix([Fix::advice(look)])]
}
