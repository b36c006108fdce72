//! Every version that objects have had, so that a state which lasted a moment is not missed.

use anyhow::{Result, ensure};
use planwatch_e2e::{Cluster, Options, api::NAMESPACE, json::Json};
use serde_json::Value;

pub const JOBS: (&str, &str) = ("batch/v1", "jobs");
pub const PLANS: (&str, &str) = ("upgrade.cattle.io/v1", "plans");
pub const REPORTS: (&str, &str) = ("planwatch.dev/v1alpha1", "planreports");

/// A cluster whose watches come straight from etcd, which forgets nothing when the API server restarts.
pub fn recording_cluster() -> Result<Cluster> {
    let api_server_flags = ["--watch-cache=false", "--etcd-compaction-interval=0"].map(String::from).into();
    Cluster::start_with(Options { api_server_flags, ..Options::default() })
}

/// All versions since the cluster began, oldest first.
pub fn versions(cluster: &Cluster, (group, plural): (&str, &str)) -> Result<Vec<Value>> {
    let path = format!("/apis/{group}/namespaces/{NAMESPACE}/{plural}");
    cluster.wait_for(&format!("the replay of {plural} reaches the present"), || {
        let present = cluster.api.send("GET", &path, &Value::Null)?;
        let watch = format!("{path}?watch=true&resourceVersion=1&timeoutSeconds=1");
        let changes: Vec<Value> = match cluster.api.send("GET", &watch, &Value::Null)? {
            Value::String(lines) => lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?,
            only => vec![only],
        };
        ensure!(changes.iter().all(|change| change["type"] != "ERROR"), "{:?}", changes.last());
        let versions: Vec<Value> = changes.into_iter().map(|mut change| change["object"].take()).collect();
        for object in present["items"].items() {
            let is_it = |version: &Value| version["metadata"] == object["metadata"];
            ensure!(versions.iter().any(is_it), "it lacks {}", object.name());
        }
        Ok(versions)
    })
}
