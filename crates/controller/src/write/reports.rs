//! Loads and stores PlanReports.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt};
use kube::api::{DeleteParams, ObjectMeta, Preconditions};
use kube::runtime::watcher::Event;
use planwatch_engine::stored::{Record, read, redact_strings};
use planwatch_engine::{Key, Kind};
use planwatch_source::{Backoff, Cache, Cluster, Collection, Error, Target, watch};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::record::stored::rewrite;

fn collection(namespace: Option<&str>) -> Collection {
    Collection::of_kind(Kind::PlanReport, namespace)
}

/// A PlanReport as the API server last showed it.
pub struct Stored {
    metadata: Value,
    /// With all that `record` leaves out. As text it takes a fraction of the memory.
    status: String,
    has_credentials: bool,
    pub record: Record,
}

impl Stored {
    fn from_json(mut report: Value) -> Self {
        let mut status = report["status"].take();
        let mut metadata = report["metadata"].take();
        if let Some(metadata) = metadata.as_object_mut() {
            metadata.remove("managedFields");
        }
        let has_credentials = redact_strings(&mut status);
        let mut record = read(&status);
        // Up to 0.2.0 a report named its Plan only as its owner.
        if record.plan_uid.is_empty() {
            let owner = metadata["ownerReferences"].as_array().into_iter().flatten().find(|owner| is_plan(owner));
            record.plan_uid = owner.and_then(|owner| owner["uid"].as_str()).unwrap_or_default().into();
        }
        Self { metadata, status: status.to_string(), has_credentials, record }
    }

    /// Whether it must be written even if its record has not changed.
    pub fn needs_migration(&self) -> bool {
        self.has_credentials || migrated(&self.metadata).is_some()
    }
}

fn is_plan(owner: &Value) -> bool {
    owner["kind"] == "Plan"
}

/// The metadata without credentials and without a Plan as its owner, if it has either. The garbage collector would
/// delete the report with that owner.
fn migrated(metadata: &Value) -> Option<Value> {
    let mut migrated = metadata.clone();
    redact_strings(&mut migrated);
    if let Some(owners) = migrated.get_mut("ownerReferences").and_then(Value::as_array_mut) {
        owners.retain(|owner| !is_plan(owner));
    }
    (migrated != *metadata).then_some(migrated)
}

/// A PlanReport to send. Its parts stay JSON, so that fields from a later version are kept.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanReport<M> {
    api_version: &'static str,
    kind: Kind,
    metadata: M,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
}

fn object<M>(metadata: M, status: Option<Value>) -> PlanReport<M> {
    PlanReport { api_version: Kind::PlanReport.api_version(), kind: Kind::PlanReport, metadata, status }
}

/// The report with this name, if there is one. It may be that of an earlier Plan.
pub async fn load(cluster: &Cluster, key: &Key) -> Result<Option<Stored>, Error> {
    match cluster.get(&collection(Some(&key.namespace)), &key.name).await {
        Ok(report) => Ok(Some(Stored::from_json(serde_json::from_str(&report)?))),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The reports of one namespace, or of all.
pub fn load_all(cluster: &Cluster, namespace: Option<&str>) -> impl Stream<Item = Result<(Key, Stored), Error>> {
    cluster.get_all(collection(namespace)).map_ok(|report| {
        let field = |name| report["metadata"][name].as_str().unwrap_or_default();
        (Key::new(field("namespace"), field("name")), Stored::from_json(report))
    })
}

/// What the reports of one namespace, or of all, have on record.
pub async fn records(cluster: &Cluster, namespace: Option<&str>) -> Result<BTreeMap<Key, Record>, Error> {
    load_all(cluster, namespace).map_ok(|(key, stored)| (key, stored.record)).try_collect().await
}

/// Stores the record under the resourceVersion of `stored`, so that two processes cannot undo each other's history.
pub async fn store(cluster: &Cluster, key: &Key, stored: Option<&Stored>, record: &Record) -> Result<Stored, Error> {
    let reports = collection(Some(&key.namespace));
    let (metadata, status) = if let Some(stored) = stored {
        (stored.metadata.clone(), serde_json::from_str(&stored.status)?)
    } else {
        let empty = object(ObjectMeta { name: Some(key.name.clone()), ..ObjectMeta::default() }, None);
        (cluster.create::<Value>(&reports, &empty).await?["metadata"].take(), Value::Null)
    };
    let report = object(metadata, Some(rewrite(&status, record)?));
    // The status goes first, so that the report names its Plan's UID before it loses the ownerReference.
    let mut written = cluster.replace(&reports, Target::Status(&key.name), &report).await?;
    if let Some(metadata) = migrated(&written["metadata"]) {
        written["metadata"] = metadata;
        written = cluster.replace(&reports, Target::Object(&key.name), &written).await?;
    }
    Ok(Stored { record: record.clone(), ..Stored::from_json(written) })
}

/// Deletes the report, unless it has changed since it was read.
pub async fn delete(cluster: &Cluster, key: &Key, stored: &Stored) -> Result<(), Error> {
    let field = |name: &str| stored.metadata[name].as_str().map(String::from);
    let preconditions = Preconditions { uid: field("uid"), resource_version: field("resourceVersion") };
    cluster
        .delete(&collection(Some(&key.namespace)), &key.name, &DeleteParams::default().preconditions(preconditions))
        .await
}

/// Sends the key of each deleted report, and `None` after each list: any of them may have gone while no watch ran.
pub async fn watch_deletions(
    cluster: Cluster,
    namespace: Option<String>,
    cache: Arc<Cache>,
    deleted: mpsc::Sender<Option<Key>>,
) {
    let mut retry = Backoff::new(Duration::from_secs(1), Duration::from_secs(5));
    loop {
        let mut events = watch(&cluster, &collection(namespace.as_deref()), None, None);
        while let Some(Ok(event)) = cache.unless_silent(events.next()).await.flatten() {
            let which = match event {
                Event::Delete(report) => Some(report.key()),
                Event::InitDone => None,
                _ => continue,
            };
            if deleted.send(which).await.is_err() {
                return;
            }
        }
        retry.wait().await;
    }
}
