//! Keeps `SCHEDULABLE` and `DIAGNOSIS` in `kubectl get plans`. SUC rewrites its CRD each time it starts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition, CustomResourceDefinition,
};
use kube::runtime::watcher::Event;
use planwatch_source::{Backoff, Cache, Cluster, Collection, Error, Target, watch};
use serde::Serialize;
use serde_json::Value;

use crate::serve::Metrics;

pub const PLAN_CRD: &str = "plans.upgrade.cattle.io";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A GitOps tool that owns the CRD removes the columns as often as they are added. The backoff limits those writes.
const LAST_PAUSE: Duration = Duration::from_mins(30);
/// If the columns lasted this much longer than the backoff, a restart of SUC removed them, so the backoff is reset.
const STABLE_AFTER: Duration = Duration::from_mins(5);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(5);

pub fn crds() -> Collection {
    Collection::of::<CustomResourceDefinition>(None)
}

/// One operation of a JSON patch.
#[derive(Serialize)]
struct Operation {
    op: &'static str,
    path: String,
    value: Value,
}

fn ours() -> [Value; 2] {
    let column = |name: &str, path: &str, description: &str| {
        let column = CustomResourceColumnDefinition {
            name: name.into(),
            type_: "string".into(),
            json_path: path.into(),
            description: Some(description.into()),
            ..CustomResourceColumnDefinition::default()
        };
        serde_json::to_value(column).unwrap_or_default()
    };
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
fn patch(crd: &Value, wanted: bool) -> Option<[Operation; 2]> {
    let at = crd["spec"]["versions"].as_array()?.iter().position(|version| version["name"] == "v1")?;
    let before = crd["spec"]["versions"][at]["additionalPrinterColumns"].as_array().cloned().unwrap_or_default();
    let mut after = before.clone();
    after.retain(|column| ours().iter().all(|added| added["name"] != column["name"]));
    if wanted {
        let place = after.iter().position(|column| column["name"] == "Message").unwrap_or(after.len());
        after.splice(place..place, ours());
    }
    (after != before).then(|| {
        let version = crd["metadata"]["resourceVersion"].clone();
        [
            Operation { op: "replace", path: "/metadata/resourceVersion".into(), value: version },
            Operation { op: "add", path: format!("/spec/versions/{at}/additionalPrinterColumns"), value: after.into() },
        ]
    })
}

/// Adds or removes the columns, and says whether that took a write.
pub async fn set(cluster: &Cluster, wanted: bool) -> Result<bool, Error> {
    let crd = serde_json::from_str(&cluster.get(&crds(), PLAN_CRD).await?)?;
    let Some(patch) = patch(&crd, wanted) else { return Ok(false) };
    cluster.json_patch(&crds(), Target::Object(PLAN_CRD), &patch).await.map(|()| true)
}

/// Below 1.30 no admission policy can confine the permission to patch the CRD, so there the columns are opt-in.
async fn can_be_confined(cluster: &Cluster) -> bool {
    let mut retry = Backoff::new(FIRST_RETRY, LAST_RETRY);
    loop {
        if let Ok(version) = cluster.version().await {
            let minor = version.minor.trim_end_matches('+');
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
        let mut events = watch(&cluster, &crds(), None, Some(format!("metadata.name={PLAN_CRD}")));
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
