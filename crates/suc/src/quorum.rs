//! How many etcd members a rollout can have out of service at once, against how many etcd can spare.

use std::collections::BTreeSet;

use planwatch_cluster::NodeView;
use serde::Serialize;

use crate::model::{Plan, label};
use crate::opening::opening;
use crate::selection::{Progress, Selection};
use crate::upgrades::Upgrades;
use crate::window::Window;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Risk {
    pub members: usize,
    /// Those that are down, and not because an upgrade is restarting them.
    pub down: Vec<String>,
    /// How many the Plan restarts at once.
    pub own: usize,
    /// The Plans that restart others meanwhile.
    pub beside: Vec<String>,
}

impl Risk {
    /// How many members may be out.
    pub fn spare(&self) -> usize {
        (self.members - 1) / 2
    }
}

fn is_down(facts: &Upgrades, node: &NodeView) -> bool {
    (node.not_ready().is_some() || node.has_lost_its_vote()) && !facts.is_upgrading(node.name())
}

/// The sound members that the Plan has yet to restart, and how many of them it can have in hand.
fn restarts(facts: &Upgrades, plan: &Plan, fixed: &[String]) -> (BTreeSet<usize>, usize) {
    let members = facts.labelled(label::ETCD);
    let mut left = Selection::new(plan, members.iter().map(|index| &facts.nodes[*index])).selected;
    let is_fixed = |index: usize| fixed.iter().any(|name| name == facts.nodes[index].name());
    left.retain(|(index, progress)| *progress != Progress::Upgraded || is_fixed(*index));
    let (down, sound): (Vec<_>, Vec<_>) = left.into_iter().partition(|(index, _)| is_down(facts, &facts.nodes[*index]));
    let held = down.iter().filter(|(index, progress)| *progress == Progress::Applying && !is_fixed(*index)).count();
    let slots = usize::try_from(plan.spec.concurrency).unwrap_or(0).saturating_sub(held).min(sound.len());
    (sound.into_iter().map(|(index, _)| index).collect(), slots)
}

/// The risk, if there is one. The nodes in `fixed` hold no slot any more, and may be upgraded again.
pub fn risk(facts: &Upgrades, plan: &Plan, fixed: &[String]) -> Option<Risk> {
    let members = facts.labelled(label::ETCD);
    // One or two members have no safe way.
    let (mut reached, own) = (members.len() > 2).then(|| restarts(facts, plan, fixed)).filter(|(_, own)| *own > 0)?;
    let down = members.iter().map(|index| &facts.nodes[*index]).filter(|node| is_down(facts, node));
    let mut risk =
        Risk { members: members.len(), down: down.map(|node| node.name().into()).collect(), own, beside: Vec::new() };
    let mut at_once = own;
    let restarters = facts.restarters.get_or_init(|| {
        let busy = facts.plans().filter(|other| other.restarts_nodes() && restarts(facts, other, &[]).1 > 0);
        busy.map(|other| other.metadata.key()).collect()
    });
    for other in restarters.iter().filter_map(|key| facts.plan(key)).filter(|other| runs_beside(facts, plan, other)) {
        if risk.down.len() + at_once.min(reached.len()) > risk.spare() {
            break;
        }
        let (theirs, slots) = restarts(facts, other, &[]);
        reached.extend(theirs);
        at_once += slots;
        risk.beside.push(other.name().into());
    }
    (risk.down.len() + at_once.min(reached.len()) > risk.spare()).then_some(risk)
}

fn runs_beside(facts: &Upgrades, one: &Plan, other: &Plan) -> bool {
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
