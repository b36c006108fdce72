//! A snapshot that watches keep current, and that knows when it is not.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::runtime::watcher::Event;
use planwatch_engine::model::{Meta, Plan, PlanStatus};
use planwatch_engine::{Coverage, Key, Kind, Object, Snapshot};
use serde::Deserialize;
use tokio::sync::Notify;

use super::wire::{Wire, watch};
use crate::api::{Cluster, Error, Query};
use crate::decode::decode;

const WATCHED: [Kind; 9] = [
    Kind::Plan,
    Kind::Node,
    Kind::Job,
    Kind::Pod,
    Kind::Event,
    Kind::Namespace,
    Kind::ServiceAccount,
    Kind::PriorityClass,
    Kind::Deployment,
];
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);
const PROBE_EVERY: Duration = Duration::from_secs(3);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Cached {
    pub snapshot: Snapshot,
    /// The metadata and status of the Plans whose spec does not decode, which still get a report.
    pub broken_plans: BTreeMap<Key, Plan>,
    /// The last change to each node's taints or labels since the first list, in words.
    pub node_changes: BTreeMap<String, String>,
    /// Something that survives pruning has changed. Whoever evaluates clears it.
    pub dirty: bool,
    /// Why the snapshot may be behind the cluster: for a kind's watch, or for the connection as a whole.
    stale: BTreeMap<Option<Kind>, String>,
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
                self.snapshot.insert_undecodable(query.kind, key, why) || query.kind == Kind::Plan
            }
        }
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
    fn settle(&mut self, kind: Kind, listed: &HashSet<Key>, coverage: Coverage) -> bool {
        let gone: Vec<Key> = self.snapshot.keys(kind).into_iter().filter(|key| !listed.contains(key)).collect();
        for key in &gone {
            self.remove(kind, key);
        }
        self.stale.remove(&Some(kind));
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
    Plan { metadata, status, ..Plan::default() }
}

impl Cache {
    /// Starts the watches, which run until the runtime stops.
    pub fn start(cluster: &Cluster, namespace: Option<&str>) -> Arc<Self> {
        let cache = Arc::new(Self::default());
        cache.lock().snapshot.namespace = namespace.map(String::from);
        for kind in WATCHED {
            let mut query = Query::upgrades(kind, namespace);
            if kind == Kind::Event {
                // The controller sees for itself what goes well, and Events of that are most of a cluster's.
                query = query.with_fields("type=Warning");
            }
            cache.mark_listing(kind);
            tokio::spawn(Arc::clone(&cache).follow(cluster.clone(), query));
        }
        tokio::spawn(Arc::clone(&cache).probe(cluster.with_timeout(PROBE_TIMEOUT)));
        cache
    }

    pub fn lock(&self) -> MutexGuard<'_, Cached> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a change that says whether it touched the snapshot, and wakes the reader if there is any news.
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
        for kind in WATCHED {
            self.mark_listing(kind);
        }
        self.reconnect.notify_waiters();
    }

    fn mark_listing(&self, kind: Kind) {
        self.update(|state| {
            state.stale.insert(Some(kind), format!("listing {}", kind.plural()));
            false
        });
    }

    fn mark_stale(&self, source: Option<Kind>, why: &str) {
        self.update(|state| {
            if state.stale.insert(source, why.into()).as_deref() != Some(why) {
                tracing::warn!("{}", planwatch_engine::text::plain(why));
            }
            false
        });
    }

    /// After any error the watch starts over with a list: only a list proves that it has caught up.
    async fn follow(self: Arc<Self>, cluster: Cluster, query: Query) {
        let (mut pause, mut refused) = (FIRST_RETRY, false);
        loop {
            let started = Instant::now();
            let error = self.unless_silent(self.watch_until_error(&cluster, &query, refused)).await;
            refused = error.as_ref().is_some_and(|error| error.code() == Some(403));
            match &error {
                Some(error) => self.record(&query, error),
                None => self.mark_listing(query.kind),
            }
            pause = if started.elapsed() > LAST_RETRY { FIRST_RETRY } else { (pause * 2).min(LAST_RETRY) };
            let patient = error.is_some_and(|error| error.code() != Some(404));
            tokio::time::sleep(if patient { pause } else { pause.min(PROBE_EVERY) }).await;
        }
    }

    async fn watch_until_error(&self, cluster: &Cluster, query: &Query, refused: bool) -> Error {
        // Where the right to list is granted without the right to watch, each list would look like a recovery.
        if refused && let Err(error) = cluster.get_text(&query.empty_watch()).await {
            return error;
        }
        let mut events = watch(cluster, &query.path(), query.labels.clone(), query.fields.clone());
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Err(error) => return error,
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(wire)) => {
                    let decoded = decode(query.kind, wire.json());
                    listed
                        .insert(decoded.as_ref().map_or_else(|(key, _)| key.clone(), |object| object.metadata().key()));
                    self.update(|state| state.apply(query, &wire, decoded));
                }
                Ok(Event::InitDone) => {
                    let listed = std::mem::take(&mut listed);
                    self.update(|state| state.settle(query.kind, &listed, Coverage::Complete));
                }
                Ok(Event::Apply(wire)) => {
                    self.update(|state| state.apply(query, &wire, decode(query.kind, wire.json())));
                    if query.kind == Kind::Plan {
                        self.changed.notify_one();
                    }
                }
                Ok(Event::Delete(wire)) => self.update(|state| state.remove(query.kind, &wire.key())),
            }
        }
        Error::Garbled("the watch ended".into())
    }

    fn record(&self, query: &Query, error: &Error) {
        let kind = query.kind;
        let Some(lack) = query.lack(error, "list and watch") else {
            return self.mark_stale(Some(kind), &format!("cannot watch {}: {error}", kind.plural()));
        };
        if kind == Kind::Plan {
            let absent = error.code() == Some(404);
            self.mark_stale(
                Some(kind),
                if absent { "waiting for the Plan CRD (plans.upgrade.cattle.io), which SUC installs" } else { &lack },
            );
            if absent {
                self.update(|state| state.snapshot.keys(kind).iter().filter(|key| state.remove(kind, key)).count() > 0);
            }
            return;
        }
        // An API server that is starting refuses everyone until it has read the roles. Only a second refusal counts.
        let refused = format!("cannot watch {}: {lack}", kind.plural());
        let repeated = {
            let state = self.lock();
            state.stale.get(&Some(kind)) == Some(&refused)
                || matches!(state.snapshot.coverage.get(&kind), Some(Coverage::Unreadable(_)))
        };
        if repeated {
            self.update(|state| state.settle(kind, &HashSet::new(), Coverage::Unreadable(lack)));
        } else {
            self.mark_stale(Some(kind), &refused);
        }
    }

    /// A watch on a connection that has gone silent looks like a quiet cluster. Asking something tells them apart.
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
