//! From a taint to the Plan's condition, for the controller and for the least that any controller could do.

use std::time::Instant;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use kube::api::{
    ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, WatchEvent, WatchParams,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use planwatch_e2e::Cluster;
use planwatch_e2e::api::NAMESPACE;
use planwatch_e2e::json::Json;
use serde_json::json;

use crate::fleet::{CANARY, node_name};
use crate::measure::Spread;

const ROUNDS: usize = 11;
const SCHEDULABLE: &str = "NodesSchedulable";

pub async fn connect(cluster: &Cluster) -> Result<Client> {
    let file = Kubeconfig::read_from(cluster.kubeconfig())?;
    let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(Client::try_from(config)?)
}

fn resource(group: &str, kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
}

async fn changes(
    api: &Api<DynamicObject>,
    params: &WatchParams,
) -> Result<futures::stream::BoxStream<'static, Result<DynamicObject>>> {
    let from = api.list(&ListParams::default().limit(1)).await?.metadata.resource_version.unwrap_or_default();
    let modified =
        |event| std::future::ready(Ok(if let WatchEvent::Modified(object) = event { Some(object) } else { None }));
    Ok(api.watch(params, &from).await?.try_filter_map(modified).err_into().boxed())
}

/// Watches Nodes, and answers each change with one patch of the Plan's status.
async fn bare_watch(
    nodes: Api<DynamicObject>,
    plans: Api<DynamicObject>,
) -> Result<tokio::task::JoinHandle<Result<()>>> {
    let mut changed = changes(&nodes, &WatchParams::default()).await?;
    Ok(tokio::spawn(async move {
        while let Some(node) = changed.try_next().await? {
            let status = if node.data["spec"]["taints"].is_null() { "True" } else { "False" };
            let patch = json!({"status": {"conditions": [{"type": SCHEDULABLE, "status": status}]}});
            plans.patch_status(CANARY, &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
        Ok(())
    }))
}

/// In milliseconds, from sending the taint to seeing the condition on a watch. `bare` supplies the one who answers.
pub async fn taint_to_condition(cluster: &Cluster, bare: bool, rest: impl Fn() -> Result<()>) -> Result<Spread> {
    let client = connect(cluster).await?;
    let nodes = Api::all_with(client.clone(), &resource("", "Node"));
    let plans = Api::namespaced_with(client, NAMESPACE, &resource("upgrade.cattle.io", "Plan"));
    let answerer = if bare { Some(bare_watch(nodes.clone(), plans.clone()).await?) } else { None };
    let mut seen = changes(&plans, &WatchParams::default().fields(&format!("metadata.name={CANARY}"))).await?;
    let mut samples = Vec::new();
    for _ in 0..ROUNDS {
        for (taints, status) in [(json!([{"key": "drift", "effect": "NoSchedule"}]), "False"), (json!(null), "True")] {
            let start = Instant::now();
            nodes
                .patch(&node_name(5), &PatchParams::default(), &Patch::Merge(json!({"spec": {"taints": taints}})))
                .await?;
            while seen.try_next().await?.context("the watch ended")?.data.condition(SCHEDULABLE)["status"] != status {}
            samples.extend((status == "False").then(|| start.elapsed().as_secs_f64() * 1000.0));
            rest()?;
        }
    }
    answerer.inspect(tokio::task::JoinHandle::abort);
    Ok(Spread::of(samples))
}
