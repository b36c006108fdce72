//! `prepare NAME` waits for three things: Plan NAME exists, its `status.applying` is empty, and every control-plane
//! node runs the waiting Plan's version. What depends on how Plan NAME fares is in [`crate::rollout::chains`].

use std::collections::HashSet;

use crate::distribution::Distribution;
use crate::model::{Job, Plan};
use crate::rollout::subject::{Selected, Subject};
use crate::{Finding, Fix, Key, Kind, Reason, Severity, Snapshot};

pub(crate) fn finding(subject: &Subject, detail: String) -> Finding {
    Finding::new(Reason::PrepareBlocked, detail).on(waiting(subject).map(Selected::name))
}

/// The nodes whose upgrade is still to get through `prepare`.
pub(crate) fn waiting<'a>(subject: &Subject<'a>) -> impl Iterator<Item = Selected<'a>> + use<'a> {
    let is_through = |job: &&&Job| {
        let pods = subject.world.pods_of(job);
        let mut steps = pods.iter().filter(|pod| pod.is_live()).flat_map(|pod| pod.statuses());
        job.succeeded() || steps.any(|step| step.name == "prepare" && step.has_succeeded())
    };
    let through: HashSet<&str> = subject.jobs.iter().filter(is_through).map(|job| job.node()).collect();
    subject.remaining().filter(move |node| !through.contains(node.name()))
}

fn awaited<'a>(snapshot: &'a Snapshot, plan: &Plan) -> Option<&'a Plan> {
    snapshot.plans.get(&Key::new(plan.namespace(), plan.waits_for()?)).map(|found| &**found)
}

/// Whether any pod of the Plan is still to wait. Without Nodes that cannot be ruled out.
fn will_wait(subject: &Subject) -> bool {
    waiting(subject).next().is_some() || subject.world.nodes.is_empty()
}

/// The faults that show without knowing how the awaited Plan fares.
pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (plan, snapshot) = (subject.plan, subject.world.snapshot);
    let Some(name) = plan.waits_for().filter(|_| will_wait(subject)) else { return Vec::new() };
    if awaited(snapshot, plan).is_none() {
        return missing(subject, name).into_iter().collect();
    }
    let mut path = vec![plan.name()];
    let mut current = plan;
    while let Some(next) = awaited(snapshot, current) {
        let seen = path.contains(&next.name());
        path.push(next.name());
        if next.name() == plan.name() {
            return vec![finding(subject, format!("The Plans wait for each other in prepare: {}.", path.join(" → ")))];
        } else if seen {
            break;
        }
        current = next;
    }
    Vec::new()
}

fn missing(subject: &Subject, name: &str) -> Option<Finding> {
    let (plan, snapshot) = (subject.plan, subject.world.snapshot);
    let key = Key::new(plan.namespace(), name);
    if snapshot.undecodable.contains_key(&(Kind::Plan, key.clone()))
        || snapshot.plans.keys().any(|other| other.name.contains("${"))
    {
        return None;
    }
    let mut peers = snapshot.plans.values().filter(|peer| {
        peer.namespace() == plan.namespace() && Distribution::of_plan(peer).is_some() && peer.waits_for().is_none()
    });
    let only = peers.next().filter(|_| peers.next().is_none());
    let fix = only.map(|peer| Fix::set("To wait for the server Plan", "prepare.args", ["prepare", peer.name()]));
    let certain = snapshot.is_complete_in(Kind::Plan, plan.namespace());
    let (state, severity) =
        if certain { ("does not exist", Severity::Error) } else { ("is not in the input", Severity::Warning) };
    Some(finding(subject, format!("prepare waits for Plan {key}, which {state}.")).severity(severity).fix(fix))
}
