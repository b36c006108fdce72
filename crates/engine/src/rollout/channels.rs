//! Gives a channel's Plan the version that a probe found, so that every rule about versions and images applies to it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use planwatch_cluster::{Need, Probe, Probed, Unknown};
use planwatch_suc::{Progress, Selection};

use crate::context::Context;
use crate::model::Plan;
use crate::objects::basis::Basis;
use crate::objects::table::Objects;
use crate::options::Options;
use crate::report::not_checked::NotChecked;
use crate::wording::not_checked;

pub(crate) struct Resolved<'a> {
    /// A copy only if a channel has a version that SUC has not.
    pub objects: Cow<'a, Objects>,
    pub needs: BTreeSet<Need>,
    pub not_checked: Vec<NotChecked>,
}

pub(crate) fn resolve<'a>(basis: Basis<'a>, options: &Options) -> Resolved<'a> {
    let objects = basis.objects;
    let mut resolved = Resolved { objects: Cow::Borrowed(objects), needs: BTreeSet::new(), not_checked: Vec::new() };
    if !basis.mode.probing || !objects.plans.values().any(|plan| follows_a_channel(plan)) {
        return resolved;
    }
    let facts = Context::new(basis, options);
    for plan in facts.plans().filter(|plan| follows_a_channel(plan) && has_work(&facts, plan)) {
        let (key, latest) = (plan.metadata.key(), &plan.status.latest_version);
        let url = plan.channel_url().ok_or_else(|| Unknown::of_plan("The channel", not_checked::REDACTED_URL));
        match url.and_then(|url| facts.probe(Probe::Channel { url, latest: latest.clone() })) {
            Ok(Probed::Version(version)) if version != latest && !is_passed_over(&facts, plan) => {
                resolved.objects.to_mut().plans.insert(key, Box::new(at_version(plan, version)));
            }
            Ok(_) => {}
            Err(unknown) => resolved.not_checked.push(facts.not_checked(&unknown, Some(&key.to_string()))),
        }
    }
    resolved.needs = facts.needs();
    resolved
}

fn follows_a_channel(plan: &Plan) -> bool {
    plan.spec.version.is_empty() && !plan.spec.channel.is_empty() && !plan.is_unrendered("spec.channel")
}

fn has_work(facts: &Context, plan: &Plan) -> bool {
    let selected = Selection::new(plan, &facts.nodes).selected;
    facts.nodes.is_empty() || selected.iter().any(|(_, progress)| *progress != Progress::Upgraded)
}

/// An empty status beside a running SUC is the only sign that an old SUC cannot reach the channel, so it stays empty.
fn is_passed_over(facts: &Context, plan: &Plan) -> bool {
    let is_running =
        || facts.upgrade_controllers(plan.namespace()).iter().flatten().any(|suc| suc.status.ready_replicas > 0);
    let is_blank = plan.status.latest_version.is_empty() && plan.condition("Validated").is_none();
    !plan.unapplied && is_blank && plan.metadata.creation_timestamp.is_some() && is_running()
}

/// SUC's conditions stay: that planwatch reaches the channel does not mean that SUC does.
fn at_version(plan: &Plan, version: &str) -> Plan {
    let mut plan = plan.clone();
    if !plan.status.latest_version.is_empty() {
        // A new rollout, which SUC starts at its next poll.
        plan.unapplied = true;
        plan.status.latest_hash.clear();
        plan.status.conditions.retain(|condition| condition.kind != "Complete");
    }
    plan.status.latest_version = version.into();
    plan
}
