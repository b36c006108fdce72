//! 5,000 nodes and 20 Plans that do not drain, on a real API server.

use std::time::Duration;

use anyhow::{Result, ensure};
use planwatch_e2e::api::{EVENT, NODE, PLAN, REPORT};
use planwatch_e2e::{Cluster, Controller};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::measure::{Goals, Race, command, fetch, memory};
use crate::{fleet, heartbeats, latency};

const NODES: usize = 5000;
/// etcd's default limit on a request.
const ETCD_LIMIT: usize = 1_572_864;

pub fn run(goals: &mut Goals) -> Result<()> {
    let (cluster, runtime) = (fleet::start()?, Runtime::new()?);
    let api = &cluster.api;
    fleet::add_plans(api, 0..20)?;
    fleet::add_nodes(api, 0..NODES)?;
    println!("A Node weighs {} bytes.", api.get(NODE, &fleet::node_name(5))?.to_string().len());
    check_speed(&cluster, goals)?;

    // The same pause after each answer, so that each sample starts from rest.
    let rest = || {
        std::thread::sleep(Duration::from_millis(700));
        Ok(())
    };
    let bare = runtime.block_on(latency::taint_to_condition(&cluster, true, rest))?;
    let controller = fleet::settled_controller(&cluster)?;
    goals.judge_size("controller, 5,000 nodes without a drain", memory(controller.pid(), "VmHWM")?, 40.0);
    let own = runtime.block_on(latency::taint_to_condition(&cluster, false, rest))?;
    let ratio = own.median() / bare.median();
    goals.judge(
        ratio <= 20.0,
        "taint to condition, against a bare watch",
        &format!("{ratio:.1} times, {own:.1} ms against {bare:.1}"),
        "at most 20 times",
    );
    heartbeats::run(&cluster, &controller, NODES, goals)?;
    mass_taint(&cluster, &controller, goals)
}

fn check_speed(cluster: &Cluster, goals: &mut Goals) -> Result<()> {
    let mut check = command(&cluster.kubeconfig(), &["check"])?;
    let Race { baseline, own, ratio } = Race::of(5, || fetch(cluster, "/api/v1/nodes"), &mut check, 1)?;
    let figure = format!("{ratio} times, {own} s against {baseline}");
    goals.judge(ratio.median() <= 1.5, "check, against fetching the node list", &figure, "at most 1.5 times");
    Ok(())
}

fn mass_taint(cluster: &Cluster, controller: &Controller, goals: &mut Goals) -> Result<()> {
    let (api, logged) = (&cluster.api, controller.log()?.len());
    let taint = json!({"spec": {"taints": [{"key": "maintenance", "effect": "NoSchedule"}]}});
    fleet::in_parallel(0..1000, |index| api.patch(NODE, &fleet::node_name(index * 5), &taint).map(drop))?;
    cluster
        .wait_until(REPORT, fleet::CANARY, "counts them all", |report| report["status"]["nodes"]["blocked"] == 1000)?;
    fleet::wait_for_quiet(cluster, controller)?;

    let log = controller.log()?.split_off(logged);
    let writes_to = |plan: usize| {
        log.lines()
            .filter(|line| line.contains("wrote the conditions") && line.contains(&format!("/plan-{plan} ")))
            .count()
    };
    let most = (0..20).map(writes_to).max().unwrap_or_default();
    ensure!(most > 0, "the log shows no write:\n{log}");
    let objects = [api.list(PLAN)?, api.list(REPORT)?, api.list(EVENT)?].concat();
    let largest = objects.iter().map(|object| object.to_string().len()).max().unwrap_or_default();
    let figure = format!("at most {most} writes to a Plan; the largest object has {largest} bytes");
    goals.judge(
        most <= 10 && largest < ETCD_LIMIT / 10,
        "1,000 nodes tainted at once",
        &figure,
        "at most 10 writes, and under a tenth of etcd's limit",
    );
    Ok(())
}
