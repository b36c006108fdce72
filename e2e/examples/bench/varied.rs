//! 500 nodes with workloads of every kind on a real API server, and a Plan that drains them all.

use anyhow::{Result, ensure};
use planwatch_e2e::api::{PLAN, POD};
use planwatch_e2e::json::Json;
use planwatch_e2e::{Cluster, planwatch};
use serde_json::{Value, json};

use crate::apps::Apps;
use crate::fleet::{self, CANARY};
use crate::measure::{Goals, Race, command, fetch, memory};

const NODES: usize = 500;
/// The large ones among the lists that `preview` reads.
const LISTS: [&str; 7] = [
    "/api/v1/nodes",
    "/api/v1/pods",
    "/apis/apps/v1/deployments",
    "/apis/policy/v1/poddisruptionbudgets",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
    "/apis/longhorn.io/v1beta2/replicas",
];

pub fn run(goals: &mut Goals) -> Result<()> {
    let mut cluster = fleet::start()?;
    cluster.stop_components();
    let (cluster, api) = (&cluster, &cluster.api);
    let apps = Apps::new(cluster)?;
    fleet::add_plans(api, 0..1)?;
    api.patch(PLAN, CANARY, &json!({"spec": {"drain": {"force": true}}}))?;
    fleet::add_nodes(api, 0..NODES)?;
    apps.fill(cluster, 0..NODES)?;
    println!("A pod weighs {} bytes.", api.within("team-0000").list(POD)?[0].to_string().len());
    ensure!(drains_rehearsed(cluster)? == NODES);

    let lists = || LISTS.iter().try_for_each(|path| fetch(cluster, path));
    let Race { baseline, own, ratio } = Race::of(7, lists, &mut command(&cluster.kubeconfig(), &["preview"])?, 0)?;
    let figure = format!("{ratio} times, {own} s against {baseline}");
    goals.judge(ratio.median() <= 1.5, "preview, against fetching the same lists", &figure, "at most 1.5 times");
    let peak = memory(fleet::settled_controller(cluster)?.pid(), "VmHWM")?;
    goals.judge_size("controller, 500 varied nodes", peak, 64.0);
    Ok(())
}

fn drains_rehearsed(cluster: &Cluster) -> Result<usize> {
    let report: Value = serde_json::from_str(&planwatch(&cluster.kubeconfig(), &["preview", "-o", "json"])?.stdout)?;
    let steps = report["plans"][0]["preview"]["steps"].items();
    Ok(steps.iter().filter(|step| step["evicts"].as_u64() > Some(0)).count())
}
