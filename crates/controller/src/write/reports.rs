//! Loads and stores PlanReports.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::Event;
use planwatch_engine::Key;
use planwatch_engine::stored::{Record, read, redact_strings};
use planwatch_source::{Backoff, Cache, Cluster, Error, path, watch};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::record::stored::rewrite;

const API_VERSION: &str = "planwatch.dev/v1alpha1";

fn collection(namespace: Option<&str>) -> String {
    path(API_VERSION, namespace, "planreports")
}

fn url(key: &Key) -> String {
    format!("{}/{}", collection(Some(&key.namespace)), key.name)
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

fn object(metadata: Value) -> Value {
    let mut report = json!({ "apiVersion": API_VERSION, "kind": "PlanReport" });
    report["metadata"] = metadata;
    report
}

/// The report with this name, if there is one. It may be that of an earlier Plan.
pub async fn load(cluster: &Cluster, key: &Key) -> Result<Option<Stored>, Error> {
    match cluster.get(&url(key)).await {
        Ok(report) => Ok(Some(Stored::from_json(report))),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The reports of one namespace, or of all.
pub async fn load_all(cluster: &Cluster, namespace: Option<&str>) -> Result<BTreeMap<Key, Stored>, Error> {
    let mut list = cluster.get(&collection(namespace)).await?;
    let entry = |report: &mut Value| {
        let field = |name| report["metadata"][name].as_str().unwrap_or_default();
        (Key::new(field("namespace"), field("name")), Stored::from_json(report.take()))
    };
    Ok(list.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().map(entry).collect())
}

/// What the reports of one namespace, or of all, have on record.
pub async fn records(cluster: &Cluster, namespace: Option<&str>) -> Result<BTreeMap<Key, Record>, Error> {
    Ok(load_all(cluster, namespace).await?.into_iter().map(|(key, stored)| (key, stored.record)).collect())
}

/// Stores the record under the resourceVersion of `stored`, so that two processes cannot undo each other's history.
pub async fn store(cluster: &Cluster, key: &Key, stored: Option<&Stored>, record: &Record) -> Result<Stored, Error> {
    let (metadata, status) = if let Some(stored) = stored {
        (stored.metadata.clone(), serde_json::from_str(&stored.status)?)
    } else {
        let empty = object(json!({ "name": key.name }));
        (cluster.create(&collection(Some(&key.namespace)), &empty).await?["metadata"].take(), Value::Null)
    };
    let mut report = object(metadata);
    report["status"] = rewrite(&status, record)?;
    // The status goes first, so that the report names its Plan's UID before it loses the ownerReference.
    let mut written = cluster.replace(&format!("{}/status", url(key)), &report).await?;
    if let Some(metadata) = migrated(&written["metadata"]) {
        written["metadata"] = metadata;
        written = cluster.replace(&url(key), &written).await?;
    }
    Ok(Stored { record: record.clone(), ..Stored::from_json(written) })
}

/// Deletes the report, unless it has changed since it was read.
pub async fn delete(cluster: &Cluster, key: &Key, stored: &Stored) -> Result<(), Error> {
    let preconditions = json!({ "uid": stored.metadata["uid"], "resourceVersion": stored.metadata["resourceVersion"] });
    cluster.delete(&url(key), &json!({ "preconditions": preconditions })).await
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
