//! How many etcd members a rollout can have out of service at once, against how many etcd can spare.

use std::collections::BTreeSet;

use super::timing::opening;
use super::window::Window;
use super::{Rollout, Selection};
use crate::distribution::Distribution;
use crate::facts::{Facts, NodeView};
use crate::model::{Plan, label};
use crate::{Finding, Progress, Reason, patched, text};

pub(crate) struct Risk<'a> {
    pub members: usize,
    /// Those that are down, and not because an upgrade is restarting them.
    pub down: Vec<&'a str>,
    /// How many the Plan restarts at once.
    pub own: usize,
    /// The Plans that restart others meanwhile.
    pub beside: Vec<&'a str>,
}

impl Risk<'_> {
    /// How many members may be out.
    pub fn spare(&self) -> usize {
        (self.members - 1) / 2
    }

    /// The rest of a sentence that begins with what restarts the members.
    pub fn words(&self) -> String {
        let own = if self.own == 1 { "an etcd member".into() } else { format!("{} etcd members at once", self.own) };
        let verb = if self.down.len() == 1 { "is" } else { "are" };
        let down = (!self.down.is_empty()).then(|| format!("{} {verb} down", text::some(&self.down, 3)));
        let beside = (!self.beside.is_empty()).then(|| format!("Plan {} restarts others", text::some(&self.beside, 3)));
        let meanwhile: Vec<String> = down.into_iter().chain(beside).collect();
        let meanwhile =
            if meanwhile.is_empty() { String::new() } else { format!(" while {}", meanwhile.join(" and ")) };
        format!(
            "can restart {own}{meanwhile}. etcd needs {} of its {} members, and without them the API server stops.",
            self.members - self.spare(),
            self.members
        )
    }
}

/// Whether its Job takes a node's etcd down. Of another image, a cordon or a drain shows that it does.
pub(crate) fn restarts_nodes(plan: &Plan) -> bool {
    Distribution::of_plan(plan).is_some() || plan.spec.cordon || plan.spec.drain.is_some()
}

fn is_down(facts: &Facts, node: &NodeView) -> bool {
    node.not_ready().is_some() && !facts.is_upgrading(node.name())
}

/// The sound members that the Plan has yet to restart, and how many of them it can have in hand.
fn restarts(facts: &Facts, plan: &Plan, mended: &[String]) -> (BTreeSet<usize>, usize) {
    let members = facts.labelled(label::ETCD);
    let mut left = Selection::new(plan, members.iter().map(|index| &facts.nodes[*index])).selected;
    let is_mended = |index: usize| mended.iter().any(|name| name == facts.nodes[index].name());
    left.retain(|(index, progress)| *progress != Progress::Upgraded || is_mended(*index));
    let (down, sound): (Vec<_>, Vec<_>) = left.into_iter().partition(|(index, _)| is_down(facts, &facts.nodes[*index]));
    let held = down.iter().filter(|(index, progress)| *progress == Progress::Applying && !is_mended(*index)).count();
    let slots = usize::try_from(plan.spec.concurrency).unwrap_or(0).saturating_sub(held).min(sound.len());
    (sound.into_iter().map(|(index, _)| index).collect(), slots)
}

/// The risk, if there is one. The nodes in `mended` hold no slot any more, and may be upgraded again.
pub(crate) fn risk<'a>(facts: &'a Facts<'a>, plan: &Plan, mended: &[String]) -> Option<Risk<'a>> {
    let members = facts.labelled(label::ETCD);
    // One or two members have no safe way.
    let (mut reached, own) = (members.len() > 2).then(|| restarts(facts, plan, mended)).filter(|(_, own)| *own > 0)?;
    let down = members.iter().map(|index| &facts.nodes[*index]).filter(|node| is_down(facts, node));
    let mut risk =
        Risk { members: members.len(), down: down.map(|node| node.name()).collect(), own, beside: Vec::new() };
    let mut at_once = own;
    let restarters = facts.restarters.get_or_init(|| {
        let busy = facts.plans().filter(|other| restarts_nodes(other) && restarts(facts, other, &[]).1 > 0);
        busy.map(|other| other.metadata.key()).collect()
    });
    for other in restarters.iter().filter_map(|key| facts.plan(key)).filter(|other| runs_beside(facts, plan, other)) {
        if risk.down.len() + at_once.min(reached.len()) > risk.spare() {
            break;
        }
        let (theirs, slots) = restarts(facts, other, &[]);
        reached.extend(theirs);
        at_once += slots;
        risk.beside.push(other.name());
    }
    (risk.down.len() + at_once.min(reached.len()) > risk.spare()).then_some(risk)
}

fn runs_beside(facts: &Facts, one: &Plan, other: &Plan) -> bool {
    let is_same = |a: &Plan, b: &Plan| (a.namespace(), a.name()) == (b.namespace(), b.name());
    let waits = |a: &Plan, b: &Plan| facts.awaited_by(a).iter().any(|awaited| is_same(awaited, b));
    let both_begun = || opening(facts, one).zip(opening(facts, other)).map(|(own, theirs)| own.max(theirs));
    let is_open = |plan: &Plan, moment| match Window::of(plan).filter(|_| plan.status.applying.is_empty()) {
        Some(window) => window.is_ok_and(|window| window.contains(moment)),
        None => moment <= facts.now,
    };
    !is_same(one, other)
        && !waits(one, other)
        && !waits(other, one)
        && both_begun().is_some_and(|moment| is_open(one, moment) && is_open(other, moment))
}

/// Has each fix that lets the rollout go on, or changes whom it restarts, say so if quorum is then at risk.
pub(crate) fn caution_fixes(rollout: &Rollout, findings: &mut [Finding]) {
    let (facts, plan) = (rollout.facts, rollout.plan);
    if facts.labelled(label::ETCD).len() < 3 || !restarts_nodes(plan) {
        return;
    }
    for finding in findings.iter_mut().filter(|finding| finding.reason != Reason::QuorumAtRisk) {
        let blocks = finding.blocks();
        let mended = if blocks { &finding.nodes[..] } else { &[] };
        for fix in finding.fixes.iter_mut().filter(|fix| fix.patch.is_some() || (blocks && fix.command.is_some())) {
            let after = fix.patch.as_ref().and_then(|patch| patched(plan, patch));
            if let Some(risk) = risk(facts, after.as_ref().unwrap_or(plan), mended) {
                let rest = fix.caution.take().map(|rest| format!(" {rest}")).unwrap_or_default();
                fix.caution = Some(format!("This puts quorum at risk: the rollout then {}{rest}", risk.words()));
            }
        }
    }
}
