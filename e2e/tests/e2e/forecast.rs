//! The forecast against what SUC then does, on generated clusters that share one control plane.

use anyhow::{Result, ensure};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster, Kubelet, Suc,
    api::{NODE, PLAN, POD},
    json::Json,
    objects::{closed_window, monitoring_taint, plan, worker},
    suc::{NODE_LABEL, hash_label, selects},
};
use serde_json::{Value, json};

use crate::support::{check_both_ways, seed};

const CLUSTERS: usize = 12;

#[test]
fn suc_upgrades_and_stalls_exactly_as_forecast_while_the_windows_were_closed() -> Result<()> {
    let seed = seed()?;
    let mut rng = Rng::with_seed(seed);
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let names: Vec<_> = (0..CLUSTERS).map(|index| format!("site-{index}")).collect();
    for (index, name) in names.iter().enumerate() {
        let concurrency = index % 3 + 1;
        // One slot to spare, none, or more blocked nodes than slots: each with every concurrency.
        let blocked = concurrency - 1 + index / 3;
        let size = blocked + rng.usize(2..5);
        cluster.add_nodes((0..size).map(|at| random_node(&mut rng, name, at, at < blocked)))?;
        let mut plan = plan(name, &json!({"matchLabels": {"site": name}}));
        plan["spec"]["concurrency"] = json!(concurrency);
        plan["spec"]["tolerations"] = json!([{"key": "tolerated", "operator": "Exists"}]);
        plan["spec"]["window"] = closed_window();
        cluster.api.create(PLAN, &plan)?;
    }
    for name in &names {
        cluster.wait_until(PLAN, name, "has a hash", |plan| plan["status"]["latestHash"].is_string())?;
    }
    let report = check_both_ways(&cluster)?.1;
    assert_eq!(cluster.api.list(POD)?, [] as [Value; 0], "the forecast must precede the rollout");

    for name in &names {
        cluster.api.patch(PLAN, name, &json!({"spec": {"window": null}}))?;
    }
    let mut cut_short = 0;
    for name in &names {
        let outcome = cluster.wait_for(&format!("{name} can go no further"), || outcome(&cluster, name))?;
        assert_eq!(report["plans"].find("name", name)["forecast"], outcome, "seed {seed}: {name}");
        cut_short += usize::from(outcome["neverReached"] != 0);
    }
    check_both_ways(&cluster)?;
    assert!(cut_short >= 3, "seed {seed}: only {cut_short} rollouts leave a node unreached");
    Ok(())
}

/// What became of the Plan's nodes. It fails while a slot can still be filled or freed, and never reads the forecast.
fn outcome(cluster: &Cluster, name: &str) -> Result<Value> {
    let plan = cluster.api.get(PLAN, name)?;
    let mut stalls_on = plan["status"]["applying"].items().to_vec();
    stalls_on.sort_by(|a, b| a.text().cmp(b.text()));
    for node in &stalls_on {
        let pods = cluster.api.select(POD, &format!("{NODE_LABEL}={}", node.text()))?;
        let refused = |pod: &Value| pod.condition("PodScheduled")["reason"] == "Unschedulable";
        ensure!(!pods.is_empty() && pods.iter().all(refused), "{node} may yet upgrade");
    }
    let mut nodes = cluster.api.select(NODE, &format!("site={name}"))?;
    nodes.retain(|node| selects(&plan, node));
    let upgraded = nodes.iter().filter(|node| node.label(&hash_label(name)).is_some()).count();
    let unreached = nodes.len() - upgraded - stalls_on.len();
    ensure!(unreached == 0 || plan["spec"]["concurrency"] == stalls_on.len(), "a slot is free: {}", plan["status"]);
    Ok(json!({"willUpgrade": upgraded, "stallsOn": stalls_on, "neverReached": unreached}))
}

fn random_node(rng: &mut Rng, site: &str, index: usize, blocked: bool) -> Value {
    let mut node = worker(&format!("{site}-node-{index}"));
    node["metadata"]["labels"]["site"] = json!(site);
    let taint = |key, effect| json!([{"key": key, "effect": effect}]);
    match (blocked, rng.u8(..6)) {
        (true, 0) => node["spec"]["taints"] = taint("node.kubernetes.io/disk-pressure", "NoSchedule"),
        (true, 1) => node["spec"]["taints"] = taint("example.com/gpu", "NoExecute"),
        (true, _) => node["spec"]["taints"] = json!([monitoring_taint()]),
        (false, 0) => node["spec"]["taints"] = taint("tolerated", "NoSchedule"),
        (false, 1) => node["spec"]["taints"] = taint("example.com/gpu", "PreferNoSchedule"),
        (false, 2) => node["spec"]["unschedulable"] = json!(true),
        (false, 3) => node["metadata"]["labels"][hash_label(site)] = json!("disabled"),
        (false, _) => {}
    }
    node
}
