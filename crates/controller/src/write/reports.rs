//! Loads and stores PlanReports.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::Event;
use planwatch_engine::model::Plan;
use planwatch_engine::{Key, Kind};
use planwatch_source::{Backoff, Cache, Cluster, Error, path, watch};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::record::Record;
use crate::record::stored::{read, rewrite};

const API_VERSION: &str = "planwatch.dev/v1alpha1";

fn collection(namespace: Option<&str>) -> String {
    path(API_VERSION, namespace, "planreports")
}

fn url(plan: &Plan) -> String {
    format!("{}/{}", collection(Some(plan.namespace())), plan.name())
}

/// A PlanReport as the API server last showed it.
pub struct Stored {
    metadata: Value,
    /// With all that `record` leaves out. As text it takes a fraction of the memory.
    status: String,
    pub record: Record,
}

impl Stored {
    fn from_json(mut report: Value) -> Self {
        let status = report["status"].take();
        let mut metadata = report["metadata"].take();
        if let Some(metadata) = metadata.as_object_mut() {
            metadata.remove("managedFields");
        }
        Self { metadata, record: read(&status), status: status.to_string() }
    }

    fn belongs_to(&self, plan: &Plan) -> bool {
        self.metadata["ownerReferences"][0]["uid"] == plan.metadata.uid.as_str()
    }
}

fn object(plan: &Plan, mut metadata: Value) -> Value {
    let owner = json!({ "apiVersion": Kind::Plan.api_version(), "kind": "Plan", "name": plan.name(), "uid": plan.metadata.uid, "controller": true });
    metadata["name"] = plan.name().into();
    metadata["ownerReferences"] = json!([owner]);
    json!({ "apiVersion": API_VERSION, "kind": "PlanReport", "metadata": metadata })
}

/// The Plan's report, if it has one. That of an earlier Plan with its name comes back empty.
pub async fn load(cluster: &Cluster, plan: &Plan) -> Result<Option<Stored>, Error> {
    match cluster.get(&url(plan)).await {
        Ok(report) => {
            let stored = Stored::from_json(report);
            Ok(Some(if stored.belongs_to(plan) { stored } else { Stored { record: Record::default(), ..stored } }))
        }
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}

/// What the reports of one namespace, or of all, have on record.
pub async fn records(cluster: &Cluster, namespace: Option<&str>) -> Result<BTreeMap<Key, Record>, Error> {
    let list = cluster.get(&collection(namespace)).await?;
    let entry = |report: &Value| {
        let field = |name| report["metadata"][name].as_str().unwrap_or_default();
        (Key::new(field("namespace"), field("name")), read(&report["status"]))
    };
    Ok(list["items"].as_array().into_iter().flatten().map(entry).collect())
}

/// Stores the record under the resourceVersion of `stored`, so that two processes cannot undo each other's history.
pub async fn store(cluster: &Cluster, plan: &Plan, stored: &mut Option<Stored>, record: &Record) -> Result<(), Error> {
    let mut status = Value::Null;
    let metadata = match stored {
        Some(own) if own.belongs_to(plan) => {
            status = serde_json::from_str(&own.status)?;
            own.metadata.clone()
        }
        Some(inherited) => {
            // The status goes first: were the process to die in between, the earlier Plan's history must not pass for this one's.
            let mut emptied = object(plan, inherited.metadata.clone());
            emptied["status"] = json!({});
            let mut emptied = cluster.replace(&format!("{}/status", url(plan)), &emptied).await?;
            cluster.replace(&url(plan), &object(plan, emptied["metadata"].take())).await?["metadata"].take()
        }
        None => cluster.create(&collection(Some(plan.namespace())), &object(plan, json!({}))).await?["metadata"].take(),
    };
    let mut report = object(plan, metadata);
    report["status"] = rewrite(&status, record)?;
    let written = cluster.replace(&format!("{}/status", url(plan)), &report).await?;
    *stored = Some(Stored { record: record.clone(), ..Stored::from_json(written) });
    Ok(())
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
