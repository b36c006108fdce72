//! The input of every rule.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use planwatch_cluster::{Known, NodeView, Release, Unknown, Unknowns};
use planwatch_drain::Stall;
use planwatch_scheduler::Placement;
use planwatch_suc::{PlanState, Selected, Selection, Settings, drain_start};

use crate::aftermath::found::Survey;
use crate::aftermath::span::Span;
use crate::causes::cause::{Aside, Deadline, Target};
use crate::context::Context;
use crate::drains::played::Drains;
use crate::model::{Job, Plan};
use crate::report::catalogue::{Reason, Severity, Trait};
use crate::report::finding::Finding;
use crate::report::job::JobReport;
use crate::report::past::RecordedRollout;
use crate::report::preview::Pace;
use crate::wording::not_checked;

pub(crate) struct Rollout<'a> {
    state: PlanState<'a>,
    pub facts: &'a Context<'a>,
    pub placement: &'a Placement<'a>,
    /// This evaluation only tests a fix, so rules need not work out fixes.
    pub trial: bool,
    /// The trial has only one pool's nodes, and so says nothing of the rollout as a whole.
    pub is_of_one_pool: bool,
    pub unknowns: Unknowns,
    /// Played when a rule first asks for it.
    drains: OnceCell<Option<Drains>>,
    span: OnceCell<Option<Span<'a>>>,
    /// Made when a rule first asks for it.
    pub survey: OnceCell<Survey<'a>>,
}

impl<'a> Deref for Rollout<'a> {
    type Target = PlanState<'a>;

    fn deref(&self) -> &PlanState<'a> {
        &self.state
    }
}

impl<'a> Rollout<'a> {
    pub fn new(facts: &'a Context<'a>, placement: &'a Placement<'a>, plan: &'a Plan, selection: &'a Selection) -> Self {
        let (state, unknowns) = (PlanState::new(facts, plan, selection), Unknowns::default());
        let (drains, span, survey) = Default::default();
        Self { state, facts, placement, trial: false, is_of_one_pool: false, unknowns, drains, span, survey }
    }

    /// The rollouts that go before it along `prepare`, the first one first.
    pub fn awaited(&self) -> Vec<Self> {
        self.earlier().iter().map(|state| Self::new(self.facts, self.placement, state.plan, state.selection)).collect()
    }

    /// The same for a fix on trial. Unless the fix `moves_pods`, the drains are not rehearsed again.
    pub fn trial(self, moves_pods: bool) -> Self {
        let drains = if moves_pods { OnceCell::new() } else { OnceCell::from(None) };
        Self { trial: true, is_of_one_pool: !moves_pods, drains, ..self }
    }

    /// Whether its drains are those of its next version, because this one is finished.
    pub fn is_looking_ahead(&self) -> bool {
        self.facts.options.next_version && !self.has_work()
    }

    /// The rehearsal of its drains, if it has any.
    pub fn rehearsed(&self) -> Option<&Drains> {
        let probes = !(self.trial || (self.is_looking_ahead() && self.facts.options.watching));
        let probed = |drains: Drains| if probes { drains.probed(self.placement, &self.unknowns) } else { drains };
        let rehearse = || {
            let mut request = if self.is_looking_ahead() { self.next_drains() } else { self.drains() }?;
            let turn = self.pace().map(|pace| pace.node_seconds.saturating_add(pace.handover_seconds));
            request.round.turn_seconds = turn.and_then(|seconds| seconds.try_into().ok());
            Some(probed(Drains::new(self.placement, request, &self.unknowns)))
        };
        self.drains.get_or_init(rehearse).as_ref()
    }

    /// How fast the nodes went in the last rollout that was timed.
    pub fn pace(&self) -> Option<Pace> {
        let past = self.recorded().iter().rfind(|past| past.node_seconds >= Some(0))?;
        let (node_seconds, handover) = (past.node_seconds?, past.handover_seconds.unwrap_or(0).max(0));
        Some(Pace {
            node_seconds,
            mean_node_seconds: past.mean_node_seconds.filter(|mean| *mean >= 0).unwrap_or(node_seconds),
            drain_seconds: past.drain_seconds.map(|seconds| seconds.clamp(0, node_seconds)),
            handover_seconds: handover.saturating_add(self.delay().as_secs()),
        })
    }

    /// Its rollouts in the PlanReport, oldest first.
    pub fn recorded(&self) -> &'a [RecordedRollout] {
        self.facts.last_report_of(self.plan).map_or(&[], |report| &report.status.rollouts)
    }

    /// When it ran, if it has begun.
    pub fn span(&self) -> Option<Span<'a>> {
        *self.span.get_or_init(|| Span::of(self.facts, self))
    }

    /// Takes an answer from the facts. If there is none, the Plan's `notChecked` will say why.
    pub fn ask<T>(&self, known: Known<T>) -> Option<T> {
        self.unknowns.ask(known)
    }

    /// What an earlier evaluation said of its Jobs.
    pub fn remembered(&self) -> &'a [JobReport] {
        self.facts.remembered(self.plan)
    }

    /// Its Jobs' deadline, and the most that a finding which depends on it may be.
    pub fn job_deadline(&self) -> Option<(Deadline, Severity)> {
        let settings = self.settings();
        if let Some(gap) = settings.as_ref().and_then(Settings::gap) {
            self.unknowns.add(gap);
        }
        let is_set = settings.is_some_and(|settings| settings.deadline().is_some());
        let is_assumed = !is_set && self.plan.spec.job_active_deadline_secs.is_none() && self.jobs.is_empty();
        let deadline = Deadline { seconds: self.deadline()?, is_assumed: Aside(is_assumed) };
        Some((deadline, if is_assumed { self.facts.policy.assumption } else { Severity::Error }))
    }

    /// As much of its version as is known.
    pub fn known_target(&self) -> Option<Target> {
        Some(Target { minor: self.target_minor()?, exact: self.plan.installs() })
    }

    pub fn target(&self) -> Option<Release> {
        self.plan.distribution()?;
        self.ask(self.plan.installs().ok_or_else(|| Unknown::of_plan("Versions", not_checked::UNKNOWN_VERSION)))
    }

    /// Whether a finding on this node has come too late for this version: a taint bars no pod that is there already.
    pub fn has_escaped(&self, finding: &Finding, node: Selected) -> bool {
        let is_there = |job| self.facts.pods_of(job).pop().is_some_and(|pod| pod.is_bound() && pod.is_live());
        let has_landed = |job: &'a Job| job.succeeded() || (job.failure().is_none() && is_there(job));
        finding.reason.has(Trait::OnlyBarsNewPods)
            && (node.is_upgraded() || self.job_on(node.name()).is_some_and(has_landed))
    }

    /// Whether a node that the finding names is one of the Plan's, and has not escaped it.
    pub fn is_held_by(&self, finding: &Finding, name: &str) -> bool {
        self.selected(name).is_some_and(|node| !self.has_escaped(finding, node))
    }

    /// A stall that may be temporary becomes certain once a drain has waited for it in vain.
    pub fn is_certain(&self, stall: &Stall) -> bool {
        stall.proven || (!self.is_looking_ahead() && self.has_waited_in_drain(&self.facts.nodes[stall.node]))
    }

    /// Whether the node's drain has gone on for the grace, or until its Job failed.
    pub fn has_waited_in_drain(&self, node: &NodeView) -> bool {
        let Some(job) = self.job_on(node.name()) else { return false };
        let has_begun =
            self.drain_step(job).is_some_and(|step| step.state.running.is_some() || step.state.terminated.is_some());
        let has_lasted = || self.has_lasted(Reason::DrainBlocked, None, drain_start(job, node));
        if job.failure().is_some() {
            has_begun || node.spec.unschedulable
        } else {
            has_begun && has_lasted() != Ok(false)
        }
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
