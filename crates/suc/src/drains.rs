//! A Plan's drains, as a request for a rehearsal.

use std::collections::BTreeSet;

use planwatch_drain::Progress as DrainProgress;
use planwatch_drain::{Request, Round, Turn};

use crate::model::Plan;
use crate::order::{Order, order};
use crate::selection::{Progress, Selected};
use crate::state::PlanState;
use crate::upgrades::Upgrades;

impl PlanState<'_> {
    /// The drains of the nodes that are left. `None` if there are none.
    pub fn drains(&self) -> Option<Request> {
        let round = self.round(order(self)).filter(|_| self.has_work())?;
        Some(self.request(round, self.earlier().iter().filter_map(|state| state.round(order(state))).collect()))
    }

    /// The drains of the next version's rollout, whose order is not known yet.
    pub fn next_drains(&self) -> Option<Request> {
        let turns = self.nodes().map(|node| Turn { node: node.index, progress: DrainProgress::Waiting }).collect();
        let round = self.round(Order { nodes: Vec::new(), is_known: false })?;
        Some(self.request(Round { turns, ..round }, Vec::new()))
    }

    fn round(&self, Order { nodes, is_known }: Order) -> Option<Round> {
        let progress = |node: &Selected| match node.progress {
            _ if self.is_past_drain(node) => DrainProgress::Drained,
            _ if self.is_overdue_in_drain(node) => DrainProgress::Overdue,
            Progress::Applying => DrainProgress::Started,
            _ => DrainProgress::Waiting,
        };
        Some(Round {
            options: self.plan.drain_options()?,
            turns: nodes.iter().map(|node| Turn { node: node.index, progress: progress(node) }).collect(),
            in_order: is_known,
            concurrency: usize::try_from(self.plan.spec.concurrency).unwrap_or(0),
            keep_cordoned: false,
            turn_seconds: None,
        })
    }

    fn request(&self, round: Round, earlier: Vec<Round>) -> Request {
        Request {
            earlier,
            round,
            in_maintenance: self.facts.nodes_in_maintenance(),
            has_other_drains: self.has_other_drains(),
        }
    }

    /// Whether a Plan that is not in its `prepare` chain may be draining at the same time.
    fn has_other_drains(&self) -> bool {
        let (facts, plan, earlier) = (self.facts, self.plan, self.facts.awaited_by(self.plan));
        let is_in_chain = |other: &Plan| {
            let mut chain = earlier.iter().copied().chain([plan]);
            other.namespace() == plan.namespace()
                && (other.waits_for() == Some(plan.name()) || chain.any(|link| link.name() == other.name()))
        };
        let has_work = |other| facts.selection_of(other).is_some_and(|nodes| Self::new(facts, other, nodes).has_work());
        facts.plans().any(|other| other.spec.drain.is_some() && !is_in_chain(other) && has_work(other))
    }
}

impl Upgrades<'_> {
    /// The nodes that hold a slot of any Plan.
    pub fn nodes_in_maintenance(&self) -> BTreeSet<usize> {
        self.nodes.iter().filter(|node| self.holds_a_slot(node)).map(|node| node.index).collect()
    }
}
