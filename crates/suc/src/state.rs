//! One Plan, with the nodes that SUC selects for it and its Jobs.

use std::collections::HashMap;

use jiff::SignedDuration;

use crate::duration::go_duration;
use crate::model::{Job, Plan, Toleration, UpgradeJob};
use crate::selection::{Progress, Selected, Selection};
use crate::settings::Settings;
use crate::upgrades::Upgrades;

/// SUC's stock manifest gives a Job this many seconds.
pub const STOCK_DEADLINE: i64 = 900;

/// What a command gives SUC to move, or a kubelet to restart. It is the controller's default grace.
pub const GRACE: SignedDuration = SignedDuration::from_mins(5);

pub struct PlanState<'a> {
    pub facts: &'a Upgrades<'a>,
    pub plan: &'a Plan,
    pub selection: &'a Selection,
    /// Those of the pod that the Plan would create now.
    pub tolerations: Vec<Toleration>,
    /// The Jobs of the current rollout.
    pub jobs: Vec<&'a Job>,
    jobs_by_node: HashMap<&'a str, &'a Job>,
}

impl<'a> PlanState<'a> {
    pub fn new(facts: &'a Upgrades<'a>, plan: &'a Plan, selection: &'a Selection) -> Self {
        let jobs = facts.jobs_of(plan);
        let jobs_by_node = jobs.iter().map(|job| (job.node(), *job)).collect();
        Self { facts, plan, selection, tolerations: plan.pod_tolerations(), jobs, jobs_by_node }
    }

    /// The state of one of the cluster's own Plans.
    pub fn of(facts: &'a Upgrades<'a>, plan: &'a Plan) -> Option<Self> {
        Some(Self::new(facts, plan, facts.selection_of(plan)?))
    }

    /// The Plans that go before it along `prepare`, the first one first.
    pub fn earlier(&self) -> Vec<Self> {
        self.facts.awaited_by(self.plan).into_iter().filter_map(|plan| Self::of(self.facts, plan)).collect()
    }

    pub fn job_on(&self, node: &str) -> Option<&'a Job> {
        self.jobs_by_node.get(node).copied()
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

    /// The settings of the SUC that serves it.
    pub fn settings(&self) -> Option<Settings<'a>> {
        self.facts.settings(self.plan.namespace())
    }

    /// The seconds that its Jobs get, if there is a limit. A Job shows what SUC runs with, so it outranks the settings.
    pub fn deadline(&self) -> Option<i64> {
        let settings = self.settings();
        let wanted = match (self.plan.spec.job_active_deadline_secs, self.jobs.first()) {
            (Some(seconds), _) if seconds >= 0 => seconds,
            (_, Some(job)) => return job.spec.active_deadline_seconds,
            _ => settings.as_ref().and_then(Settings::deadline).unwrap_or(STOCK_DEADLINE),
        };
        let most = settings.and_then(|settings| settings.deadline_max());
        (wanted > 0).then_some(wanted).into_iter().chain(most).min()
    }

    pub fn delay(&self) -> SignedDuration {
        go_duration(&self.plan.spec.post_complete_delay).unwrap_or_default().max(SignedDuration::ZERO)
    }

    /// How many times SUC must fill its slots for this many nodes.
    pub fn rounds(&self, nodes: usize) -> i32 {
        let slots = usize::try_from(self.plan.spec.concurrency).unwrap_or(0).max(1);
        i32::try_from(nodes.div_ceil(slots)).unwrap_or(i32::MAX)
    }

    /// The same for the nodes whose Job has yet to succeed.
    pub fn rounds_left(&self) -> i32 {
        let is_through = |name| self.jobs_by_node.get(name).is_some_and(|job| job.succeeded());
        self.rounds(self.remaining().filter(|node| !is_through(node.name())).count())
    }

    pub fn at_least(&self) -> SignedDuration {
        self.delay().saturating_mul(self.rounds_left())
    }

    /// Whether SUC has a node in hand for this version.
    pub fn has_begun(&self) -> bool {
        let is_served = !self.jobs.is_empty() || (self.plan.hash().is_some() && !self.plan.unapplied);
        is_served && self.nodes().any(|node| node.progress == Progress::Applying)
    }
}
