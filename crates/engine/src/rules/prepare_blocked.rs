//! `prepare NAME` waits for three things: Plan NAME exists, its `status.applying` is empty, and every control-plane
//! node runs the waiting Plan's version. What depends on how Plan NAME fares is in [`crate::rollout::chains`].

use crate::distribution::Distribution;
use crate::facts::Facts;
use crate::model::Plan;
use crate::rollout::Rollout;
use crate::rollout::prepare::{finding, waiting};
use crate::{Finding, Fix, Key, Kind, Severity};

fn awaited<'a>(facts: &Facts<'a>, plan: &Plan) -> Option<&'a Plan> {
    facts.plan(&Key::new(plan.namespace(), plan.waits_for()?))
}

/// Whether any pod of the Plan is still to wait. Without Nodes that cannot be ruled out.
fn will_wait(rollout: &Rollout) -> bool {
    waiting(rollout).next().is_some() || rollout.facts.nodes.is_empty()
}

/// The faults that show without knowing how the awaited Plan fares.
pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let Some(name) = plan.waits_for().filter(|_| will_wait(rollout)) else { return Vec::new() };
    if awaited(facts, plan).is_none() {
        return missing(rollout, name).into_iter().collect();
    }
    let mut path = vec![plan.name()];
    let mut current = plan;
    while let Some(next) = awaited(facts, current) {
        let seen = path.contains(&next.name());
        path.push(next.name());
        if next.name() == plan.name() {
            return vec![finding(rollout, format!("The Plans wait for each other in prepare: {}.", path.join(" → ")))];
        } else if seen {
            break;
        }
        current = next;
    }
    Vec::new()
}

fn missing(rollout: &Rollout, name: &str) -> Option<Finding> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let key = Key::new(plan.namespace(), name);
    if facts.undecodable().any(|(kind, broken, _)| kind == Kind::Plan && *broken == key)
        || facts.plans().any(|other| other.name().contains("${"))
    {
        return None;
    }
    let mut peers = facts
        .plans_in(plan.namespace())
        .filter(|peer| Distribution::of_plan(peer).is_some() && peer.waits_for().is_none());
    let only = peers.next().filter(|_| peers.next().is_none());
    let fix = only.map(|peer| Fix::set("To wait for the server Plan", "prepare.args", ["prepare", peer.name()]));
    let certain = facts.listed(Kind::Plan, plan.namespace()).is_ok();
    let (state, severity) =
        if certain { ("does not exist", Severity::Error) } else { ("is not in the input", Severity::Warning) };
    Some(finding(rollout, format!("prepare waits for Plan {key}, which {state}.")).severity(severity).fix(fix))
}
