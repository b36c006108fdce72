//! Keeps `SCHEDULABLE` and `DIAGNOSIS` in `kubectl get plans`. SUC rewrites its CRD each time it starts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::runtime::watcher::Event;
use planwatch_source::{Backoff, Cache, Cluster, Error, watch};
use serde_json::{Value, json};

use crate::serve::Metrics;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PLAN_CRD: &str = "plans.upgrade.cattle.io";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A GitOps tool that owns the CRD removes the columns as often as they are added. The backoff limits those writes.
const LAST_PAUSE: Duration = Duration::from_mins(30);
/// If the columns lasted this much longer than the backoff, a restart of SUC removed them, so the backoff is reset.
const PEACE: Duration = Duration::from_mins(5);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(5);

pub fn crd_url() -> String {
    format!("{CRDS}/{PLAN_CRD}")
}

fn ours() -> [Value; 2] {
    let column = |name: &str, path: &str, description: &str| json!({ "name": name, "type": "string", "jsonPath": path, "description": description });
    [
        column(
            "Schedulable",
            ".status.conditions[?(@.type=='NodesSchedulable')].status",
            "Whether every selected node can take the upgrade pod",
        ),
        column(
            "Diagnosis",
            ".status.conditions[?(@.type=='RolloutHealthy')].reason",
            "The root cause of a blocked rollout",
        ),
    ]
}

/// The patch that gives the CRD planwatch's columns, or takes them away. `None` if it needs none.
fn patch(crd: &Value, wanted: bool) -> Option<Value> {
    let at = crd["spec"]["versions"].as_array()?.iter().position(|version| version["name"] == "v1")?;
    let before = crd["spec"]["versions"][at]["additionalPrinterColumns"].as_array().cloned().unwrap_or_default();
    let mut after = before.clone();
    after.retain(|column| ours().iter().all(|added| added["name"] != column["name"]));
    if wanted {
        let place = after.iter().position(|column| column["name"] == "Message").unwrap_or(after.len());
        after.splice(place..place, ours());
    }
    (after != before).then(|| {
        json!([
            { "op": "replace", "path": "/metadata/resourceVersion", "value": crd["metadata"]["resourceVersion"] },
            { "op": "add", "path": format!("/spec/versions/{at}/additionalPrinterColumns"), "value": after },
        ])
    })
}

/// Adds or removes the columns, and says whether that took a write.
pub async fn set(cluster: &Cluster, wanted: bool) -> Result<bool, Error> {
    let url = crd_url();
    let Some(patch) = patch(&cluster.get(&url).await?, wanted) else { return Ok(false) };
    cluster.patch(&url, &patch).await.map(|_| true)
}

/// Below 1.30 no admission policy can confine the permission to patch the CRD, so there the columns are opt-in.
async fn can_be_confined(cluster: &Cluster) -> bool {
    let mut retry = Backoff::new(FIRST_RETRY, LAST_RETRY);
    loop {
        if let Ok(version) = cluster.get("/version").await {
            let minor = version["minor"].as_str().unwrap_or_default().trim_end_matches('+');
            return minor.parse::<u32>().is_ok_and(|minor| minor >= 30);
        }
        retry.wait().await;
    }
}

pub async fn keep(cluster: Cluster, asked: Option<bool>, cache: Arc<Cache>, metrics: Arc<Metrics>) {
    if asked == Some(false) {
        return;
    }
    if asked.is_none() && !can_be_confined(&cluster).await {
        return tracing::info!(
            "leaving the Plan CRD's columns alone below Kubernetes 1.30; --plan-columns=true adds them"
        );
    }
    let (mut restore_backoff, mut restored) = (Backoff::new(FIRST_PAUSE, LAST_PAUSE), Instant::now());
    let mut retry = Backoff::new(FIRST_RETRY, LAST_RETRY);
    let mut last_error = String::new();
    loop {
        let mut events = watch(&cluster, CRDS, None, Some(format!("metadata.name={PLAN_CRD}")));
        let failure = loop {
            let crd = match cache.unless_silent(events.next()).await.flatten() {
                Some(Ok(Event::InitApply(crd) | Event::Apply(crd))) => crd,
                Some(Ok(_)) => continue,
                Some(Err(error)) => break error.to_string(),
                None => break "the watch ended".into(),
            };
            if serde_json::from_str(crd.json()).is_ok_and(|crd| patch(&crd, true).is_none()) {
                continue;
            }
            if restored.elapsed() > restore_backoff.pause() + STABLE_AFTER {
                restore_backoff.reset();
            }
            tokio::time::sleep(restore_backoff.pause()).await;
            match set(&cluster, true).await {
                Ok(false) => {}
                Ok(true) => {
                    metrics.wrote("columns");
                    tracing::info!("added the columns to the Plan CRD");
                    restore_backoff.lengthen();
                    restored = Instant::now();
                }
                // The write that won the race brings the next event.
                Err(error) if error.code() == Some(409) => {}
                Err(error) => break error.to_string(),
            }
        };
        if failure != last_error {
            tracing::warn!("cannot keep the columns on the Plan CRD, and will try again: {failure}");
            last_error = failure;
        }
        retry.wait().await;
    }
}
