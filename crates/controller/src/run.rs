//! The loop: a change that survives pruning triggers one evaluation, and the writers send what differs.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::{Key, Kind, Options, PlanVerdict, Report, evaluate, text};
use planwatch_source::{Cache, Cluster, Monitor, Update};
use tokio::sync::{Notify, mpsc, watch};

use crate::record::GracePeriod;
use crate::serve::{Metrics, Server};
use crate::settings::Settings;
use crate::write::confinement::{Confinement, reports_only_by_flag};
use crate::write::{Context, NodePublisher, Publisher, Retention, columns, reports};

const BUSY_TICK: Duration = Duration::from_millis(200);
const IDLE_TICK: Duration = Duration::from_secs(5);
/// How long the checks that need no list wait for those that do.
const PATIENCE: Duration = Duration::from_millis(500);
const READINESS_EVERY: Duration = Duration::from_millis(100);
/// Each request under way takes a connection, whose buffers stay in memory long after it.
const WRITES_AT_ONCE: usize = 4;

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {source}")]
pub struct Error {
    address: SocketAddr,
    source: std::io::Error,
}

/// Runs until the future is dropped, which is safe at any point: every write is whole, and the rest is in the reports.
pub async fn run(cluster: Cluster, settings: Settings) -> Result<(), Error> {
    let address = settings.listen;
    let metrics = Arc::new(Metrics::new());
    let server = Server::start(address, Arc::clone(&metrics)).await.map_err(|source| Error { address, source })?;
    tracing::info!(address = %server.address, "serving /healthz, /readyz and /metrics");
    let mut monitor = Monitor::start(&cluster, settings.namespace.as_deref(), settings.ignore.clone());
    if let Some(probes) = &settings.probes {
        monitor.probe(probes.clone());
    }
    if !settings.rehearse_every.is_zero() {
        monitor.look_ahead(settings.rehearse_every);
    }
    if let Some(bytes) = settings.memory_limit {
        monitor.limit_memory(bytes);
    }
    let cache = Arc::clone(&monitor.cache);
    let (deleted, mut deleted_reports) = mpsc::channel(16);
    tokio::spawn(publish_readiness(server, Arc::clone(&cache)));
    let columns = if settings.plan_status { settings.plan_columns } else { Some(false) };
    tokio::spawn(columns::keep(cluster.clone(), columns, Arc::clone(&cache), Arc::clone(&metrics)));
    tokio::spawn(reports::watch_deletions(cluster.clone(), settings.namespace.clone(), Arc::clone(&cache), deleted));

    let mut controller = Controller::default();
    let (sender, reports_only) = watch::channel(reports_only_by_flag(settings.plan_status));
    let confinement = Confinement {
        cluster: cluster.clone(),
        namespace: settings.namespace.clone(),
        cache: Arc::clone(&cache),
        reports_only: sender,
    };
    tokio::spawn(confinement.run());
    let retention = Retention {
        cluster: cluster.clone(),
        namespace: settings.namespace.clone(),
        cache: Arc::clone(&cache),
        metrics: Arc::clone(&metrics),
        wake: Arc::clone(&controller.plan_deleted),
    };
    tokio::spawn(retention.run());

    let cx = Context { cluster: &cluster, cache: &cache, settings: &settings, metrics: &metrics, reports_only };
    loop {
        let cost = controller.pass(&cx, &mut monitor).await;
        // Resting as long as the evaluation took lets a burst of changes gather, and leaves the watches their share.
        controller.reporting_early(&cx, tokio::time::sleep(cost)).await;
        let busy = controller.publishers.values().any(Publisher::is_busy) || controller.nodes.record.grace.is_ticking();
        tokio::select! {
            () = cache.changed.notified() => {}
            () = tokio::time::sleep(if busy { BUSY_TICK } else { IDLE_TICK }) => {}
            Some(which) = deleted_reports.recv() => controller.doubt_reports(which.as_ref()),
        }
    }
}

/// Copies the cache's state to the server, which must not wait for the cache's lock. It is a task of its own because a
/// pass can hang in a write for as long as the API server is silent.
async fn publish_readiness(server: Server, cache: Arc<Cache>) {
    loop {
        server.set_stale(cache.lock().stale());
        tokio::time::sleep(READINESS_EVERY).await;
    }
}

/// Runs a few writes at a time. None begins once the evaluation behind it may be out of date.
async fn in_turn(cx: &Context<'_>, writes: impl Iterator<Item = impl Future<Output = ()>>) {
    let writes = writes.take_while(|_| cx.cache.lock().stale().is_none());
    stream::iter(writes).for_each_concurrent(WRITES_AT_ONCE, |write| write).await;
}

/// Evaluates what the watches hold, and nothing that would have to be listed. Gives the Plans too.
fn evaluate_early(cx: &Context<'_>) -> Option<(Vec<Plan>, Report)> {
    let cached = Some(cx.cache.lock()).filter(|cached| cached.stale().is_none())?;
    let options = Options { ignore: cx.settings.ignore.clone(), watching: true, ..Options::default() };
    let report = evaluate(&cached.snapshot, &options, Timestamp::now());
    let plans = report.plans.iter().filter_map(|verdict| cached.plan(&verdict.key()));
    Some((plans.filter(|plan| !plan.metadata.is_deleting()).cloned().collect(), report))
}

#[derive(Default)]
struct Controller {
    publishers: BTreeMap<Key, Publisher>,
    nodes: NodePublisher,
    has_judged: bool,
    plan_deleted: Arc<Notify>,
}

impl Controller {
    /// Has one stored report read again, or all of them.
    fn doubt_reports(&mut self, which: Option<&Key>) {
        if which.is_none() {
            self.plan_deleted.notify_one();
        }
        for (key, publisher) in &mut self.publishers {
            publisher.loaded &= which.is_some_and(|which| which != key);
        }
    }

    /// Returns the time that it spent evaluating.
    async fn pass(&mut self, cx: &Context<'_>, monitor: &mut Monitor) -> Duration {
        let plans: Vec<Plan> = {
            let cached = cx.cache.lock();
            // A finalizer can keep a deleted Plan for good. Its series would go on alerting, with nothing to update them.
            let live = |key: &Key| cached.plan(key).filter(|plan| !plan.metadata.is_deleting());
            let lives =
                |key: &Key, publisher: &mut Publisher| live(key).is_some_and(|plan| plan.metadata.uid == publisher.uid);
            let before = self.publishers.len();
            self.publishers.retain(lives);
            if self.publishers.len() < before {
                self.plan_deleted.notify_one();
            }
            let keys = if cached.stale().is_none() { cached.snapshot.keys(Kind::Plan) } else { Vec::new() };
            keys.iter().filter_map(live).cloned().collect()
        };
        let mut adopted = false;
        for plan in &plans {
            adopted |=
                self.publishers.entry(plan.metadata.key()).or_insert_with(|| Publisher::new(plan)).load(cx, plan).await;
        }
        monitor.remember(
            self.publishers.iter().map(|(key, publisher)| (key.clone(), publisher.record.remembered())).collect(),
            adopted,
        );
        let (update, has_reported) = self.reporting_early(cx, monitor.update()).await;
        // An evaluation that began before the early report would take that back.
        let update = update.filter(|_| !(has_reported && cx.cache.lock().dirty));
        let Some(Update { plans: judged, evaluations, cost }) = update else {
            self.show(cx);
            return Duration::ZERO;
        };
        if !std::mem::replace(&mut self.has_judged, true) {
            let plans: Vec<Key> = monitor.report.plans.iter().map(PlanVerdict::key).collect();
            let faults = cx.settings.ignore.iter().filter_map(|ignore| ignore.fault(&plans));
            faults.for_each(|fault| tracing::warn!("{}", text::plain(&fault)));
        }
        (0..evaluations).for_each(|_| cx.metrics.evaluated(Timestamp::now()));
        self.publish(cx, &judged, &monitor.report, false).await;
        self.nodes.publish(cx, &monitor.report).await;
        self.show(cx);
        cx.metrics.synced(Timestamp::now());
        cost
    }

    /// Awaits the work. If that is slow, as the lists and the rehearsal of a large cluster are, it reports meanwhile the
    /// errors that need neither, and says whether there was one.
    async fn reporting_early<T>(&mut self, cx: &Context<'_>, work: impl Future<Output = T>) -> (T, bool) {
        let (mut work, mut pause, mut early) = (pin!(work), PATIENCE, None);
        let (mut has_reported, mut was_woken) = (false, false);
        let done = loop {
            if let Ok(done) = tokio::time::timeout(pause, &mut work).await {
                break done;
            }
            let (started, has_changed) = (Instant::now(), cx.cache.changed.notified().now_or_never().is_some());
            if has_changed || early.is_none() {
                early = evaluate_early(cx);
            }
            (pause, was_woken) = (started.elapsed().max(BUSY_TICK), was_woken || has_changed);
            if let Some((plans, report)) = &early
                && self.publish(cx, plans, report, true).await
            {
                has_reported = true;
                self.show(cx);
            }
        };
        // The loop still has to hear of those changes.
        if was_woken {
            cx.cache.changed.notify_one();
        }
        (done, has_reported)
    }

    /// Says whether any Plan's record took the report in.
    async fn publish(&mut self, cx: &Context<'_>, judged: &[Plan], report: &Report, is_early: bool) -> bool {
        let mut due = Vec::new();
        for publisher in self.publishers.values_mut() {
            if let Some(plan) = judged.iter().find(|plan| plan.metadata.uid == publisher.uid) {
                due.extend(publisher.advance(cx, plan, report, is_early).map(|verdicts| (publisher, plan, verdicts)));
            }
        }
        // Every Plan's conditions go before any report, so that the API server is not busy with those meanwhile.
        in_turn(cx, due.iter_mut().map(|(publisher, plan, verdicts)| publisher.write_conditions(cx, plan, verdicts)))
            .await;
        in_turn(cx, due.iter_mut().map(|(publisher, plan, _)| publisher.write_report_and_events(cx, plan))).await;
        !due.is_empty()
    }

    fn show(&self, cx: &Context<'_>) {
        let records = self.publishers.iter().map(|(key, publisher)| (key, &publisher.record));
        cx.metrics.show(records.filter(|(_, record)| !record.diagnosis.is_empty()), &self.nodes.record.findings);
    }
}
