//! A report that is kept current: the gatherer's loop, run whenever a watch reports a change.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join;
use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::{
    Answers, Basis, Ignore, JobState, Key, Kind, Mode, Need, Objects, Options, Remembered, Report, Step, evaluate_with,
};

use super::look_ahead::LookAhead;
use super::{Gatherer, Policy, Probing};
use crate::api::{Cluster, Error, Query};
use crate::list;
use crate::probes::{DryRuns, Prober, Probes};
use crate::watch::Cache;

/// With more pods than this, an evaluation runs on another thread, so that the watches and the caller go on.
const MANY_PODS: usize = 2000;

pub struct Monitor {
    pub cache: Arc<Cache>,
    pub report: Report,
    gatherer: Gatherer,
    options: Options,
    look_ahead: Option<LookAhead>,
    /// `report` is that of the next versions, or is still being made.
    is_unfinished: bool,
}

/// What one update did.
#[derive(Default)]
pub struct Update {
    /// The Plans that the report is about, as they are now.
    pub plans: Vec<Plan>,
    pub evaluations: usize,
    /// The time that those took.
    pub cost: Duration,
}

impl Monitor {
    /// Starts the watches, which run until the runtime stops.
    pub fn start(cluster: &Cluster, namespace: Option<&str>, ignore: Vec<Ignore>) -> Self {
        Self {
            cache: Cache::start(cluster, namespace),
            report: Report::default(),
            gatherer: Gatherer::new(Some(cluster), Policy::Watching),
            options: Options { ignore, watching: true, ..Options::default() },
            look_ahead: None,
            is_unfinished: false,
        }
    }

    /// Also rehearses the next version of each finished Plan that drains: when it finishes, and then at this interval.
    pub fn look_ahead(&mut self, every: Duration) {
        self.look_ahead = Some(LookAhead::new(every));
    }

    /// Gives up on a list that would take the process past this many bytes. The report then says so.
    pub fn limit_memory(&mut self, bytes: usize) {
        self.gatherer.memory_limit = Some(bytes);
    }

    /// Starts the watches for a command that waits for a rollout's end. Where the controller would wait for the cluster, for
    /// SUC's CRD or for permission to watch Plans and Nodes, this fails.
    pub async fn follow(cluster: &Cluster, namespace: Option<&str>, ignore: Vec<Ignore>) -> Result<Self, Error> {
        let mut monitor = Self::start(cluster, namespace, ignore);
        monitor.options.following = true;
        let may_follow = async |kind: Kind| {
            let query = Query::upgrades(kind, namespace);
            match try_join(list::probe(cluster, &query), cluster.try_watch(&query.collection())).await {
                Err(error) if kind == Kind::Plan && error.code() == Some(404) => Err(Error::NoPlanCrd),
                outcome => outcome,
            }
        };
        try_join(may_follow(Kind::Plan), may_follow(Kind::Node)).await?;
        Ok(monitor)
    }

    /// Whether a finding is about to gain the last lines of a log, which is read in the background.
    pub fn awaits_a_log(&self) -> bool {
        let answers = &self.gatherer.gathered.by_need;
        self.report.needs.iter().any(|need| matches!(need, Need::Log(_)) && !answers.contains_key(need))
    }

    /// Has registries and channels asked in the background. Each answer wakes `cache.changed`.
    pub fn probe(&mut self, probes: Probes) {
        // Permission to create that pod would give root on every node.
        let prober = Prober::new(probes, DryRuns::Never("only `planwatch check --probe` makes dry runs"));
        self.gatherer.start_probing(Probing::new(prober, Some(Arc::clone(&self.cache))));
    }

    /// Tells later evaluations what earlier ones said of each Plan. `is_news` has the next update evaluate.
    pub fn remember(&mut self, plans: BTreeMap<Key, Remembered>, is_news: bool) {
        Arc::make_mut(&mut self.gatherer.gathered).remembered = plans;
        self.gatherer.changed |= is_news;
    }

    /// Has the next update read every list again, however fresh it is.
    pub fn expire_lists(&mut self) {
        self.gatherer.are_lists_due = true;
    }

    /// Brings the report up to date. Gives nothing while the watches may be behind the cluster.
    pub async fn update(&mut self) -> Option<Update> {
        let mut update = Update::default();
        // An update that was interrupted may have left no report, or that of the next versions.
        self.gatherer.changed |= std::mem::take(&mut self.is_unfinished);
        let mut jobs = self.report.plans.iter().flat_map(|plan| &plan.jobs);
        self.gatherer.is_hurried = jobs.any(|job| job.state == JobState::Running && job.step > Some(Step::Prepare));
        self.settle(false, &mut update).await?;
        if self.look_ahead.as_ref().is_some_and(|ahead| ahead.is_due(&self.report, &self.cache.lock().snapshot)) {
            // The second pass releases the pods again.
            for next_version in [true, false] {
                (self.gatherer.changed, self.is_unfinished) = (true, true);
                self.settle(next_version, &mut update).await?;
            }
        }
        self.is_unfinished = false;
        Some(update)
    }

    async fn settle(&mut self, next_version: bool, update: &mut Update) -> Option<()> {
        let Self { cache, report, gatherer, options, look_ahead, is_unfinished, .. } = self;
        let (options, mut is_current) = (&Options { next_version, ..options.clone() }, false);
        let evaluate = async |answers: Arc<Answers>, mode, changed: bool| {
            let started = Instant::now();
            let is_due = {
                let mut cached = cache.lock();
                cached.dirty |= changed || report.valid_until.is_some_and(|until| until < Timestamp::now());
                is_current = cached.stale().is_none();
                is_current && std::mem::take(&mut cached.dirty)
            };
            let mut copy = None;
            if is_due {
                // The old report goes first, so that two are never held at once.
                *report = Report::default();
                if answers.listed.other_pods.pods().len() > MANY_PODS {
                    let objects = Arc::new(cache.lock().snapshot.clone());
                    (*is_unfinished, copy) = (true, Some(Arc::clone(&objects)));
                    *report = evaluate_aside(objects, answers, mode, options.clone()).await;
                } else {
                    *report = evaluate_now(&cache.lock().snapshot, &answers, mode, options);
                }
                (update.evaluations, update.cost) = (update.evaluations + 1, update.cost + started.elapsed());
            }
            let cached = cache.lock();
            let objects = copy.as_deref().unwrap_or(&cached.snapshot);
            match look_ahead.as_mut().filter(|_| is_due) {
                Some(ahead) if next_version => ahead.keep(report, objects),
                Some(ahead) => ahead.add_to(report, objects),
                None => {}
            }
            // A Plan that was edited during the evaluation is given as it was judged.
            let plans = report.plans.iter().filter_map(|verdict| {
                let (judged, latest) = (objects.plans.get(&verdict.key()), cached.plan(&verdict.key())?);
                Some(
                    judged
                        .filter(|judged| copy.is_some() && !judged.is_judged_like(latest))
                        .map_or(latest, |judged| judged),
                )
            });
            update.plans = plans.filter(|plan| !plan.metadata.is_deleting()).cloned().collect();
            report.needs.clone()
        };
        if cache.lock().stale().is_some() {
            return None;
        }
        gatherer.settle_async(evaluate).await.ok()?;
        is_current.then_some(())
    }
}

fn evaluate_now(objects: &Objects, answers: &Answers, mode: Mode, options: &Options) -> Report {
    evaluate_with(Basis { objects, answers, mode, now: Timestamp::now() }, options)
}

async fn evaluate_aside(objects: Arc<Objects>, answers: Arc<Answers>, mode: Mode, options: Options) -> Report {
    let evaluation = tokio::task::spawn_blocking(move || evaluate_now(&objects, &answers, mode, &options));
    evaluation.await.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}
