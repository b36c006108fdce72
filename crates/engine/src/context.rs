//! The facts of an evaluation, with the caller's options and the controller's memory.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use planwatch_cluster::{Edits, Facts, Key, Kind, Scope, Unknown};
use planwatch_suc::Upgrades;

use crate::model::{Plan, PlanReport};
use crate::objects::basis::{Answers, Basis};
use crate::objects::table::Objects;
use crate::options::Options;
use crate::policy::Policy;
use crate::report::job::JobReport;
use crate::report::not_checked::NotChecked;
use crate::report::past::RecordedRollout;

pub(crate) struct Context<'a> {
    upgrades: Upgrades<'a>,
    pub objects: &'a Objects,
    answers: &'a Answers,
    pub options: &'a Options,
    pub policy: Policy,
    /// By namespace and name: the Plans that SUC cannot decode, each with the field at fault.
    pub undecodable_by_suc: OnceCell<BTreeMap<String, BTreeMap<String, String>>>,
}

impl<'a> Deref for Context<'a> {
    type Target = Upgrades<'a>;

    fn deref(&self) -> &Upgrades<'a> {
        &self.upgrades
    }
}

impl<'a> Context<'a> {
    pub fn new(Basis { objects, answers, mode, now }: Basis<'a>, options: &'a Options) -> Self {
        let policy = Policy::of(options, objects);
        let facts = Facts::new([objects, &answers.listed], &answers.by_need, mode, policy.clock, now);
        let upgrades = Upgrades::new(facts, objects, &objects.plans);
        Self { upgrades, objects, answers, options, policy, undecodable_by_suc: OnceCell::new() }
    }

    /// A copy of the cluster with the edits applied.
    pub fn edited<'e>(&self, edits: &'e Edits) -> Context<'e>
    where
        'a: 'e,
    {
        let Self { objects, answers, options, policy, .. } = *self;
        let upgrades = Upgrades::new(self.with(edits), objects, &objects.plans);
        Context { upgrades, objects, answers, options, policy, undecodable_by_suc: OnceCell::new() }
    }

    /// Whether the API server has accepted a Plan that does not decode.
    pub fn is_stored_plan(&self, key: &Key) -> bool {
        !self.objects.unstored_plans.contains(key)
    }

    /// `asker` is the Plan that asked, as `NAMESPACE/NAME`, if one did.
    pub fn not_checked(&self, unknown: &Unknown, asker: Option<&str>) -> NotChecked {
        let plan = asker.filter(|_| unknown.of_plan || self.policy.gaps_by_plan).map(String::from);
        NotChecked { check: unknown.check.into(), why: unknown.why.clone(), plan }
    }

    /// What an earlier evaluation said of the Plan's Jobs.
    pub fn remembered(&self, plan: &Plan) -> &'a [JobReport] {
        let key = plan.metadata.key();
        let own = self.answers.remembered.get(&key);
        let own = own.map(|own| &own.jobs).filter(|jobs| !jobs.is_empty() || !self.policy.reports);
        own.or_else(|| Some(&self.report_of(plan)?.status.jobs)).map_or(&[], Vec::as_slice)
    }

    /// The last rollout of the Plan's present hash, from whoever has seen more of it: the caller or the controller.
    pub fn recorded_rollout(&self, plan: &Plan) -> Option<&'a RecordedRollout> {
        let own = self.answers.remembered.get(&plan.metadata.key()).and_then(|own| own.rollout.as_ref());
        let reported = self.last_report_of(plan).and_then(|report| report.status.rollouts.last());
        let both = own.into_iter().chain(reported).filter(|rollout| Some(&*rollout.hash) == plan.hash());
        both.min_by_key(|rollout| rollout.start)
    }

    /// The PlanReports that are known, those of deleted Plans included.
    pub fn reports(&self) -> impl Iterator<Item = &'a PlanReport> + use<'a> {
        let (own, listed) = (&self.objects.reports, &self.answers.listed.reports);
        own.iter().chain(listed.iter().filter(|(key, _)| !own.contains_key(key))).map(|(_, report)| &**report)
    }

    /// The controller's report on the Plan as it now is, if there is one. The controller itself has its own memory.
    pub fn report_of(&self, plan: &Plan) -> Option<&'a PlanReport> {
        let report = self.last_report_of(plan).filter(|_| !plan.unapplied)?;
        (report.plan_uid() == plan.metadata.uid && report.status.observed_generation == plan.metadata.generation)
            .then_some(report)
    }

    /// The same, though the Plan may have been edited, or deleted and created again, since.
    pub fn last_report_of(&self, plan: &Plan) -> Option<&'a PlanReport> {
        if !self.policy.reports || plan.metadata.uid.is_empty() {
            return None;
        }
        // A cluster need not run the controller, so it is no gap if this cannot be had.
        _ = self.all(Kind::PlanReport, Scope::Namespace(plan.namespace().into()));
        let mut sources = [self.objects, &self.answers.listed].into_iter();
        sources.find_map(|objects| objects.reports.get(&plan.metadata.key())).map(AsRef::as_ref)
    }
}
