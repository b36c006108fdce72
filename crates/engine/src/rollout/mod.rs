//! SUC's moves: which nodes it takes, in what order, and what each Plan waits for.

pub(crate) mod chains;
pub(crate) mod channels;
mod drain_step;
pub(crate) mod duration;
pub(crate) mod forecast;
pub(crate) mod hash;
pub(crate) mod image;
pub(crate) mod job;
pub(crate) mod lasting;
mod operators;
pub(crate) mod owed;
pub(crate) mod pod;
pub(crate) mod prepare;
pub(crate) mod prepare_deadline;
pub(crate) mod quorum;
pub(crate) mod rehearsal;
pub(crate) mod roles;
mod selection;
pub(crate) mod slots;
pub(crate) mod standing;
pub(crate) mod steps;
pub(crate) mod timing;
pub(crate) mod uptake;
pub(crate) mod version;
pub(crate) mod window;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use rehearsal::Rehearsal;
pub(crate) use selection::{Selected, Selection, usable_selector};

use crate::facts::{Facts, Known, NodeView, Unknowns};
use crate::model::{Job, Plan, Toleration};
use crate::scheduling::Placement;
use crate::{Finding, JobReport, Severity};

/// SUC's stock manifest gives a Job this many seconds.
const STOCK_DEADLINE: i64 = 900;

/// One Plan and the nodes that SUC selects for it: the input of every rule.
pub(crate) struct Rollout<'a> {
    pub facts: &'a Facts<'a>,
    pub placement: &'a Placement<'a>,
    pub plan: &'a Plan,
    pub selection: &'a Selection,
    /// Those of the pod that the Plan would make now.
    pub tolerations: Vec<Toleration>,
    pub jobs: Vec<&'a Job>,
    /// This evaluation only tests a patch, so rules need not work out fixes.
    pub trial: bool,
    /// The trial has only one pool's nodes, and so says nothing of the rollout as a whole.
    pub is_of_one_pool: bool,
    pub unknowns: Unknowns,
    jobs_by_node: HashMap<&'a str, &'a Job>,
    /// Played when a rule first asks for it.
    rehearsal: OnceCell<Rehearsal>,
}

impl<'a> Rollout<'a> {
    pub fn new(placement: &'a Placement<'a>, plan: &'a Plan, selection: &'a Selection) -> Self {
        let (facts, tolerations, unknowns) = (placement.facts, plan.pod_tolerations(), Unknowns::default());
        let (jobs, rehearsal) = (facts.jobs_of(plan), OnceCell::new());
        let jobs_by_node = jobs.iter().map(|job| (job.node(), *job)).collect();
        let (trial, is_of_one_pool) = (false, false);
        Self {
            facts,
            placement,
            plan,
            selection,
            tolerations,
            jobs,
            trial,
            is_of_one_pool,
            unknowns,
            jobs_by_node,
            rehearsal,
        }
    }

    /// The rollouts that go before it along `prepare`, the first one first.
    pub fn awaited(&self) -> Vec<Self> {
        let plans = self.facts.awaited_by(self.plan).into_iter();
        plans.filter_map(|plan| Some(Self::new(self.placement, plan, self.facts.selection_of(plan)?))).collect()
    }

    /// The same for a Plan with a patch on trial. Unless the patch `moves_pods`, its drains are not played again.
    pub fn trial(self, moves_pods: bool) -> Self {
        let rehearsal = if moves_pods { OnceCell::new() } else { Rehearsal::default().into() };
        Self { trial: true, is_of_one_pool: !moves_pods, rehearsal, ..self }
    }

    /// Takes an answer from the facts. If there is none, the Plan's `notChecked` will say why.
    pub fn ask<T>(&self, known: Known<T>) -> Option<T> {
        self.unknowns.ask(known)
    }

    /// The selected nodes, by name.
    pub fn nodes(&self) -> impl Iterator<Item = Selected<'a>> + use<'a> {
        let facts = self.facts;
        self.selection.selected.iter().map(|&(index, progress)| Selected { view: &facts.nodes[index], progress })
    }

    /// The selected nodes that are still to be upgraded.
    pub fn remaining(&self) -> impl Iterator<Item = Selected<'a>> + use<'a> {
        self.nodes().filter(|node| !node.is_upgraded())
    }

    /// Whether any node is still to be upgraded. Without Nodes that cannot be ruled out.
    pub fn has_work(&self) -> bool {
        self.remaining().next().is_some() || self.facts.nodes.is_empty()
    }

    pub fn selected(&self, name: &str) -> Option<Selected<'a>> {
        Some(self.node_at(self.selection.position(self.facts.node(name)?.index)?))
    }

    /// By its place among the selected nodes.
    pub fn node_at(&self, place: usize) -> Selected<'a> {
        let (index, progress) = self.selection.selected[place];
        Selected { view: &self.facts.nodes[index], progress }
    }

    /// What an earlier evaluation said of its Jobs.
    pub fn remembered(&self) -> &'a [JobReport] {
        self.facts.remembered(self.plan)
    }

    /// The seconds that its Jobs get, if there is a limit. SUC's own default can be read only from a Job.
    pub fn deadline(&self) -> Option<i64> {
        match self.plan.spec.job_active_deadline_secs {
            Some(0) => None,
            Some(seconds) if seconds > 0 => Some(seconds),
            _ => self.jobs.first().map_or(Some(STOCK_DEADLINE), |job| job.spec.active_deadline_seconds),
        }
    }

    /// If the deadline is only assumed: the words that say so, and the most that a finding may then be.
    pub fn doubt_of_deadline(&self) -> Option<(&'static str, Severity)> {
        let unless = ", unless SUC is set up with a longer deadline than its stock one";
        let is_assumed = self.plan.spec.job_active_deadline_secs.is_none() && self.jobs.is_empty();
        is_assumed.then_some((unless, self.facts.policy.assumption))
    }
}

/// Groups nodes by what is wrong with them, and makes one finding for each pool.
pub(crate) fn by_pool<'a, K: Ord>(
    faults: impl IntoIterator<Item = (K, &'a NodeView<'a>)>,
    mut finding: impl FnMut(K, &[&'a NodeView<'a>]) -> Finding,
) -> Vec<Finding> {
    let mut pools: BTreeMap<K, Vec<&NodeView>> = BTreeMap::new();
    for (fault, node) in faults {
        pools.entry(fault).or_default().push(node);
    }
    pools.into_iter().map(|(fault, nodes)| finding(fault, &nodes).on(nodes.iter().map(|node| node.name()))).collect()
}
