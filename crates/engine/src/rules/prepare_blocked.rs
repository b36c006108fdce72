//! `prepare NAME` waits for three things: Plan NAME exists, its `status.applying` is empty, and every control-plane
//! node runs the waiting Plan's version. What depends on how Plan NAME fares is in [`crate::rollout::chains`].

use planwatch_cluster::{Distribution, Key, Kind, split_image};
use planwatch_suc::waiting;

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::model::{Plan, label};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::rollout::prepare::finding;
use crate::rollout::prepare_deadline::outlasted;

fn awaited<'a>(facts: &Context<'a>, plan: &Plan) -> Option<&'a Plan> {
    facts.plan(&Key::new(plan.namespace(), plan.waits_for()?))
}

/// Whether any pod of the Plan is still to wait. Without Nodes that cannot be ruled out.
fn will_wait(rollout: &Rollout) -> bool {
    waiting(rollout).next().is_some() || rollout.facts.nodes.is_empty()
}

/// The faults that show without knowing how the awaited Plan fares.
pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    if plan.waits_for_nobody() && will_wait(rollout) {
        return vec![Finding { urgent: true, ..finding(rollout, Cause::AwaitsNoPlan) }.fix(wait_for_servers(rollout))];
    }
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
            return vec![finding(
                rollout,
                Cause::AwaitsInCycle { plans: path.into_iter().map(String::from).collect() },
            )];
        } else if seen {
            break;
        }
        current = next;
    }
    endless_wait(rollout).map(|cause| finding(rollout, cause)).or_else(|| outlasted(rollout)).into_iter().collect()
}

/// The step compares the versions of the control-plane nodes with its own, as text.
fn endless_wait(rollout: &Rollout) -> Option<Cause> {
    let (plan, facts, version) = (rollout.plan, rollout.facts, rollout.plan.version());
    let image = &plan.spec.prepare.as_ref()?.image;
    let distribution = Distribution::of_image(image)?;
    // RKE2 still gives its servers the older label too, and some of its images go by that one.
    let has_server = facts.servers().next().is_some()
        || (distribution == Distribution::Rke2 && !facts.labelled(label::MASTER).is_empty());
    if !facts.nodes.is_empty() && !has_server {
        return Some(Cause::AwaitsWithoutServers);
    }
    // Without a tag of its own the image is not even found.
    let is_misspelt = split_image(image).1.is_some()
        && !version.is_empty()
        && !plan.is_unrendered("spec.version")
        && !distribution.has_release(&version);
    is_misspelt.then_some(Cause::AwaitsMisspelledVersion { version, image: distribution })
}

fn wait_for_servers(rollout: &Rollout) -> Option<Fix> {
    let mut peers = rollout.facts.plans_in(rollout.plan.namespace()).filter(|peer| {
        peer.distribution().is_some() && peer.waits_for().is_none() && peer.name() != rollout.plan.name()
    });
    let only = peers.next().filter(|_| peers.next().is_none())?;
    Some(Fix::set(Purpose::WaitForServerPlan, "prepare.args", ["prepare", only.name()]))
}

fn missing(rollout: &Rollout, name: &str) -> Option<Finding> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let key = Key::new(plan.namespace(), name);
    if facts.undecodable().any(|(kind, broken, _)| kind == Kind::Plan && *broken == key)
        || facts.plans().any(|other| other.name().contains("${"))
    {
        return None;
    }
    let certain = facts.listed(Kind::Plan, plan.namespace()).is_ok();
    let severity = if certain { Severity::Error } else { Severity::Warning };
    Some(
        finding(rollout, Cause::AwaitsMissingPlan { plan: key, is_certain: certain })
            .severity(severity)
            .fix(wait_for_servers(rollout)),
    )
}
