//! Plays a Plan's drains on a copy of the placement: cordon, evict, place each replacement, uncordon.
//!
//! ```text
//! eviction ─► what kubectl makes of each pod ─┬─► play   one way that it can go: the steps, and stalls that may happen
//! budgets  ─► how many pods each can spare   ─┴─► proof  the best way that it can go: stalls that must happen
//! ```
//!
//! The scheduler's choice among the nodes that fit is not known, which is why there are two passes.

mod budgets;
mod eviction;
mod play;
mod proof;
mod stage;

pub(crate) use budgets::{Health, health};
use eviction::Drains;
use play::Luck;

use super::Rollout;
use super::forecast::order;
use crate::facts::{PodId, Unknown};
use crate::model::Plan;
use crate::scheduling::storage;
use crate::{Fix, Kind, Scope};

#[derive(Default)]
pub(crate) struct Rehearsal {
    /// One for each node that is left, in SUC's order.
    pub drains: Vec<NodeDrain>,
    pub stalls: Vec<Stall>,
    /// A budget on these nodes protects data, so nothing may go round the budgets.
    pub guards_data: bool,
}

pub(crate) struct NodeDrain {
    pub node: usize,
    pub evicted: usize,
    /// One pod of each workload that has no replica elsewhere, with the number that it has here.
    pub down: Vec<(PodId, usize)>,
    /// The pods whose replacements fit nowhere until the uncordon.
    pub homeless: Vec<PodId>,
}

#[derive(Clone)]
pub(crate) struct Stall {
    pub node: usize,
    pub obstacle: Obstacle,
    /// The pods that the drain waits for.
    pub pods: Vec<PodId>,
    /// No choice of the scheduler's avoids it, and it rests on nothing that may pass.
    pub proven: bool,
}

/// Budgets are given by their place in the facts.
#[derive(Clone, PartialEq)]
pub(crate) enum Obstacle {
    Unmanaged,
    DaemonSet,
    LocalData,
    Terminating,
    SeveralBudgets(Vec<usize>),
    /// The budget's operator does not release it.
    Operator {
        why: String,
        fixes: Vec<Fix>,
    },
    /// `desired` of its pods must stay healthy, and the drain would finish if `needed` might be unavailable.
    Budget {
        budget: usize,
        why: Shortfall,
        desired: i64,
        needed: i64,
    },
}

/// Why a budget never has a pod to spare.
#[derive(Clone, PartialEq)]
pub(crate) enum Shortfall {
    /// Not even with all of its pods healthy.
    NoSlack,
    Unready,
    /// The disruption controller cannot tell how many pods there should be.
    NoScale,
    NotReplaced,
    /// This pod's replacement fits nowhere.
    Homeless(PodId, Bar),
}

/// What keeps a replacement off the other nodes.
#[derive(Clone, PartialEq)]
pub(crate) enum Bar {
    Volume,
    /// It may run on no other node.
    Selector,
    /// The nodes on which it may run are cordoned or down.
    Unavailable,
    /// Too little of this resource is free.
    Room(String),
    HostPort,
    Affinity,
    AntiAffinity,
    Spread,
}

impl Rehearsal {
    pub(super) fn of(rollout: &Rollout) -> Self {
        let facts = rollout.facts;
        if rollout.plan.spec.drain.is_none() || !rollout.has_work() {
            return Self::default();
        }
        let knows_pods = rollout.ask(facts.all(Kind::Pod, Scope::Cluster)).is_some() || facts.is_from_files();
        rollout.ask(facts.all(Kind::PodDisruptionBudget, Scope::Cluster));
        if rollout.remaining().flat_map(|node| facts.pods_on(node.view)).any(|pod| pod.has_claims()) {
            rollout.ask(storage(facts));
        }

        let earlier = rollout.awaited();
        let chain: Vec<Drains> =
            earlier.iter().chain([rollout]).filter_map(|own| Drains::new(own, order(own))).collect();
        let Some(own) = chain.last() else { return Self::default() };

        if own.has_guarded_pods() && facts.budgets.iter().any(|budget| budget.is_from_format_1()) {
            let why =
                "the snapshot is in format 1, which holds no budget's limit and no topology spread: take it again";
            rollout.ask::<()>(Err(Unknown::new("DrainBlocked", why)));
        }

        let refusals = own.refusals();
        if facts.is_draft() {
            return Self::default();
        }
        let (drains, mut stalls) = play::play(&chain, Luck::Usual);
        if stalls.is_empty() && own.has_guarded_pods() {
            stalls = play::play(&chain, Luck::Bad).1;
        }
        if !stalls.is_empty() {
            let in_turn = knows_pods && chain.iter().all(Drains::goes_in_turn) && !has_company(rollout, &earlier);
            for proven in proof::prove(&chain, &stalls, in_turn) {
                stalls.retain(|stall| !stall.is_like(&proven));
                stalls.push(proven);
            }
        }
        stalls.extend(refusals);
        stalls.extend(own.overdue(&stalls));
        Self { drains, stalls, guards_data: own.guards_data() }
    }
}

impl Stall {
    fn is_like(&self, other: &Self) -> bool {
        let budget =
            |stall: &Self| if let Obstacle::Budget { budget, .. } = stall.obstacle { Some(budget) } else { None };
        (self.node, budget(self)) == (other.node, budget(other))
    }
}

/// Whether another Plan may be draining meanwhile, and so move the pods in ways that are not played.
fn has_company(rollout: &Rollout, earlier: &[Rollout]) -> bool {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_in_line = |other: &Plan| {
        let mut line = earlier.iter().map(|own| own.plan).chain([plan]);
        other.namespace() == plan.namespace()
            && (other.waits_for() == Some(plan.name()) || line.any(|own| own.name() == other.name()))
    };
    let has_work =
        |other| facts.selection_of(other).is_some_and(|nodes| Rollout::new(rollout.placement, other, nodes).has_work());
    facts.plans().any(|other| other.spec.drain.is_some() && !is_in_line(other) && has_work(other))
}
