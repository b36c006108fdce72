//! A snapshot that watches keep current, and that knows when it is not.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use kube::runtime::watcher::Event;
use planwatch_engine::model::{Meta, Plan, PlanStatus};
use planwatch_engine::{Coverage, Key, Kind, Object, Objects, Read};
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::wire::{Wire, watch};
use crate::api::{Cluster, Error, Query};
use crate::backoff::Backoff;
use crate::decode::{decode, key_of_listed};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);
const PROBE_EVERY: Duration = Duration::from_secs(3);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// One watch: a kind, and the namespace to which it is confined.
type Source = (Kind, Option<String>);

fn source(query: &Query) -> Source {
    (query.kind, query.namespace.clone())
}

#[derive(Default)]
pub struct Cached {
    pub snapshot: Objects,
    /// The metadata and status of the Plans whose spec does not decode, which still get a report.
    pub broken_plans: BTreeMap<Key, Plan>,
    /// The last change to each node's taints or labels since the first list, in words.
    pub node_changes: BTreeMap<String, String>,
    /// Something that survives pruning has changed. Whoever evaluates clears it.
    pub dirty: bool,
    /// Why the snapshot may be behind the cluster: for a kind's watch, or for the connection as a whole.
    stale: BTreeMap<Option<Source>, String>,
    watches: BTreeMap<Source, AbortHandle>,
}

#[derive(Default)]
pub struct Cache {
    state: Mutex<Cached>,
    /// Fires when `dirty`, `stale` or a Plan changes.
    pub changed: Notify,
    reconnect: Notify,
}

impl Cached {
    /// Why nothing may be concluded from the snapshot just now, if that is so.
    pub fn stale(&self) -> Option<&str> {
        self.stale.values().next().map(String::as_str)
    }

    pub fn plan(&self, key: &Key) -> Option<&Plan> {
        self.snapshot.plans.get(key).map(|plan| &**plan).or_else(|| self.broken_plans.get(key))
    }

    fn apply(&mut self, query: &Query, wire: &Wire, decoded: Result<Object, (Key, String)>) -> bool {
        match decoded {
            Ok(object) if !(query.keep)(&object) => self.remove(query.kind, &object.metadata().key()),
            Ok(object) => {
                if let Object::Node(node) = &object {
                    let change = match self.snapshot.nodes.get(&node.metadata.key()) {
                        Some(before) => node.change_since(before),
                        None => self.snapshot.is_complete(Kind::Node).then(|| "joined the cluster".into()),
                    };
                    self.node_changes.extend(change.map(|change| (node.name().to_owned(), change)));
                }
                // planwatch's own write comes back through the watch, and needs no evaluation.
                let echo = matches!(&object, Object::Plan(new) if self.snapshot.plans.get(&new.metadata.key()).is_some_and(|old| old.is_judged_like(new)));
                self.snapshot.insert(object) && !echo
            }
            Err((key, why)) => {
                if query.kind == Kind::Plan {
                    self.broken_plans.insert(key.clone(), without_spec(wire.json()));
                }
                self.snapshot.insert_undecodable(query.kind, key, &why) || query.kind == Kind::Plan
            }
        }
    }

    fn mark_listing(&mut self, source: Source) {
        let why = format!("listing {}", source.0.plural());
        self.stale.insert(Some(source), why);
    }

    fn remove(&mut self, kind: Kind, key: &Key) -> bool {
        match kind {
            Kind::Node => drop(self.node_changes.remove(&key.name)),
            Kind::Plan => drop(self.broken_plans.remove(key)),
            _ => {}
        }
        self.snapshot.remove(kind, key)
    }

    /// Ends a list: what it did not hold is gone, even if the watch missed the delete.
    fn settle(&mut self, source: Source, listed: &HashSet<Key>, coverage: Coverage) -> bool {
        let (kind, mut gone) = (source.0, self.snapshot.keys(source.0));
        gone.retain(|key| {
            !listed.contains(key) && source.1.as_ref().is_none_or(|namespace| *namespace == key.namespace)
        });
        for key in &gone {
            self.remove(kind, key);
        }
        self.stale.remove(&Some(source));
        self.snapshot.coverage.insert(kind, coverage.clone()) != Some(coverage) || !gone.is_empty()
    }
}

/// A Plan's metadata and status, which decode even when its spec does not.
pub fn without_spec(json: &str) -> Plan {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Outline {
        metadata: Meta,
        status: PlanStatus,
    }
    let Outline { metadata, status } = serde_json::from_str(json).unwrap_or_default();
    let mut plan = Plan { metadata, status, ..Plan::default() };
    plan.redact();
    plan
}

impl Cache {
    /// Starts the watches, which run until the runtime stops.
    pub fn start(cluster: &Cluster, namespace: Option<&str>) -> Arc<Self> {
        let cache = Arc::new(Self::default());
        let mut state = cache.lock();
        (state.snapshot.namespace, state.snapshot.upgrades_only) = (namespace.map(String::from), true);
        for kind in Kind::ALL.iter().filter(|kind| kind.read() == Read::Always) {
            cache.add_watch(&mut state, cluster, Query::upgrades(*kind, namespace));
        }
        drop(state);
        tokio::spawn(Arc::clone(&cache).probe(cluster.with_timeout(PROBE_TIMEOUT)));
        cache
    }

    fn add_watch(self: &Arc<Self>, state: &mut Cached, cluster: &Cluster, query: Query) {
        let source = source(&query);
        state.mark_listing(source.clone());
        state.watches.insert(source, tokio::spawn(Arc::clone(self).follow(cluster.clone(), query)).abort_handle());
    }

    /// Starts and stops the watches of the kinds that are read only where there are Plans.
    fn follow_plans(self: &Arc<Self>, state: &mut Cached, cluster: &Cluster) {
        let kinds = Kind::ALL.iter().filter(|kind| kind.read() == Read::BesidePlans);
        let plans = state.snapshot.keys(Kind::Plan);
        let mut wanted: BTreeSet<Source> =
            kinds.flat_map(|kind| plans.iter().map(|plan| (*kind, Some(plan.namespace.clone())))).collect();
        let is_over =
            |source: &Source, _: &mut AbortHandle| source.0.read() == Read::BesidePlans && !wanted.remove(source);
        for (source, watch) in state.watches.extract_if(.., is_over).collect::<Vec<_>>() {
            watch.abort();
            state.settle(source, &HashSet::new(), Coverage::Complete);
        }
        for (kind, namespace) in wanted {
            self.add_watch(state, cluster, Query::upgrades(kind, namespace.as_deref()));
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Cached> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a change, which returns whether it modified the snapshot. Wakes the reader if anything is new.
    fn update(&self, change: impl FnOnce(&mut Cached) -> bool) {
        let mut state = self.lock();
        let was_stale = state.stale.len();
        let touched = change(&mut state);
        state.dirty |= touched;
        if touched || state.stale.len() != was_stale {
            self.changed.notify_one();
        }
    }

    /// Drops `work` when the watches start over: a request on a silent connection might hang long after the outage.
    pub async fn unless_silent<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = self.reconnect.notified() => None,
        }
    }

    /// For when there is reason to think that a watch lags. The snapshot is stale until every kind is listed again.
    pub fn relist(&self) {
        let sources: Vec<Source> = self.lock().watches.keys().cloned().collect();
        for source in sources {
            self.mark_listing(source);
        }
        self.reconnect.notify_waiters();
    }

    fn mark_listing(&self, source: Source) {
        self.update(|state| {
            state.mark_listing(source);
            false
        });
    }

    fn mark_stale(&self, source: Option<Source>, why: &str) {
        self.update(|state| {
            if state.stale.insert(source, why.into()).as_deref() != Some(why) {
                tracing::warn!("{}", planwatch_engine::text::plain(why));
            }
            false
        });
    }

    /// After any error the watch starts over with a list: only a list proves that it has caught up.
    fn follow(self: Arc<Self>, cluster: Cluster, query: Query) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (mut backoff, mut refused) = (Backoff::new(FIRST_RETRY, LAST_RETRY), false);
            loop {
                let error = self.unless_silent(self.watch_until_error(&cluster, &query, refused)).await;
                refused = error.as_ref().is_some_and(|error| error.code() == Some(403));
                match &error {
                    // 410 is how the API server asks for a new list, as it does after any change to a CRD.
                    Some(error) if error.code() != Some(410) => self.record(&query, error),
                    _ => self.mark_listing(source(&query)),
                }
                // A CRD that is not there yet, or a list that was asked for, is no reason to be slow.
                let patient = error.is_some_and(|error| error.code() != Some(404));
                _ = tokio::time::timeout(if patient { LAST_RETRY } else { PROBE_EVERY }, backoff.wait()).await;
            }
        })
    }

    async fn watch_until_error(self: &Arc<Self>, cluster: &Cluster, query: &Query, refused: bool) -> Error {
        // With permission to list but not to watch, each list would look like a recovery.
        if refused && let Err(error) = cluster.try_watch(&query.collection()).await {
            return error;
        }
        let mut events = watch(cluster, &query.collection(), query.labels.clone(), query.fields.clone());
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Err(error) => return error,
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(wire)) => {
                    let decoded = decode(query.kind, wire.json());
                    listed.insert(key_of_listed(&decoded));
                    self.update(|state| state.apply(query, &wire, decoded));
                }
                Ok(Event::InitDone) => {
                    let listed = std::mem::take(&mut listed);
                    self.update(|state| state.settle(source(query), &listed, Coverage::Complete));
                }
                Ok(Event::Apply(wire)) => {
                    self.update(|state| state.apply(query, &wire, decode(query.kind, wire.json())));
                    if query.kind == Kind::Plan {
                        self.changed.notify_one();
                    }
                }
                Ok(Event::Delete(wire)) => self.update(|state| {
                    if query.kind == Kind::Job {
                        state.snapshot.forget_events_of(&wire.key());
                    }
                    state.remove(query.kind, &wire.key())
                }),
            }
            if query.kind == Kind::Plan {
                self.follow_plans(&mut self.lock(), cluster);
            }
        }
        Error::Garbled("the watch ended".into())
    }

    fn record(&self, query: &Query, error: &Error) {
        let kind = query.kind;
        let Some(missing) = query.why_unavailable(error, "list and watch") else {
            return self.mark_stale(Some(source(query)), &format!("cannot watch {}: {error}", kind.plural()));
        };
        if kind == Kind::Plan {
            let absent = error.code() == Some(404);
            self.mark_stale(
                Some(source(query)),
                if absent {
                    "waiting for the Plan CRD (plans.upgrade.cattle.io), which SUC installs"
                } else {
                    &missing
                },
            );
            if absent {
                self.update(|state| state.snapshot.keys(kind).iter().filter(|key| state.remove(kind, key)).count() > 0);
            }
            return;
        }
        // An API server that is starting refuses everyone until it has read the roles. Only a second refusal counts.
        let refused = format!("cannot watch {}: {missing}", kind.plural());
        let repeated = {
            let state = self.lock();
            state.stale.get(&Some(source(query))) == Some(&refused)
                || matches!(state.snapshot.coverage.get(&kind), Some(Coverage::Unreadable(_)))
        };
        if repeated {
            self.update(|state| state.settle(source(query), &HashSet::new(), Coverage::Unreadable(missing)));
        } else {
            self.mark_stale(Some(source(query)), &refused);
        }
    }

    /// A watch on a connection that has gone silent looks like a quiet cluster. A regular request shows which it is.
    async fn probe(self: Arc<Self>, cluster: Cluster) {
        let mut was_silent = false;
        loop {
            let answer = cluster.get_text("/version").await;
            let silent = matches!(answer, Err(Error::Timeout { .. }));
            // Once more when the silence ends, for the requests that began during its last seconds.
            if std::mem::replace(&mut was_silent, silent) || silent {
                self.relist();
            }
            match answer {
                Err(error) if error.code() != Some(403) => self.mark_stale(None, &error.to_string()),
                _ => self.update(|state| {
                    state.stale.remove(&None);
                    false
                }),
            }
            tokio::time::sleep(PROBE_EVERY).await;
        }
    }
}
