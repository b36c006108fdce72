//! The controller and `check` on clusters of 60,000 and 150,000 pods.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::api::{NODE, REPORT};
use planwatch_e2e::json::Json;
use planwatch_e2e::{Cluster, Controller};
use serde_json::{Value, json};

use crate::fleet::{self, CANARY, node_name};
use crate::measure::{self, Goals, command, memory, seconds};
use crate::mock::Mock;
use crate::shapes::{self, FULL, Shape};

const NODES: usize = 2000;
const PAIRS: Shape = Shape { replicas: 2, percent_full: 30, has_zone_spread: true, ..FULL };
const DATABASES: Shape = Shape { replicas: 3, percent_full: 30, has_volumes: true, ..FULL };
const TENS: Shape = Shape { percent_full: 30, ..FULL };
/// In MiB: the limit of the shipped Deployment, and one that is too low for `PAIRS`.
const LIMIT: u16 = 384;
const LOW_LIMIT: u16 = 96;

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = &fleet::start_for_mocks()?;
    // The mock lists this node too, and a change to it comes through the real API server's watch.
    cluster.add_nodes([shapes::node(0)])?;
    nearly_full(cluster, goals)?;

    let pairs = Mock::start(cluster, PAIRS, NODES)?;
    let peak = measure::run(&mut command(&pairs.kubeconfig, &["check"])?, 0)?.mebibytes;
    goals.judge_size(&format!("check, {NODES} nodes, {PAIRS}"), peak, 250.0);
    low_limit(cluster, &pairs, goals)?;
    drop(pairs);

    for (shape, nodes, most) in [(PAIRS, NODES, 160.0), (DATABASES, NODES, 192.0), (TENS, 5000, 128.0)] {
        let peak = through_two_lists(cluster, &Mock::start(cluster, shape, nodes)?)?;
        goals.judge_size(&format!("controller, {nodes} nodes, {shape}"), peak, most);
    }
    Ok(())
}

/// Starts the controller, and waits for its first report.
fn start(cluster: &Cluster, mock: &Mock, limit: u16) -> Result<(Controller, Value)> {
    let flag = format!("--memory-limit={}", u64::from(limit) << 20);
    let controller = Controller::spawn(cluster, &mock.kubeconfig, &[&flag])?;
    fleet::wait_long(cluster, "it has reported", || {
        cluster.api.get(REPORT, CANARY)?["status"]["diagnosis"]
            .as_str()
            .filter(|own| !own.is_empty())
            .map(drop)
            .context("not yet")
    })?;
    Ok((controller, cluster.api.get(REPORT, CANARY)?))
}

fn is_short_of_memory(report: &Value) -> bool {
    report["status"]["notChecked"].items().iter().any(|entry| entry["why"].text().contains("memory limit"))
}

/// Changes a node, which has the controller rehearse again.
fn touch(cluster: &Cluster) -> Result<()> {
    let labels = json!({"touched": fastrand::u32(..).to_string()});
    cluster.api.patch(NODE, &node_name(0), &json!({"metadata": {"labels": labels}})).map(drop)
}

fn nearly_full(cluster: &Cluster, goals: &mut Goals) -> Result<()> {
    let (mock, started) = (Mock::start(cluster, FULL, NODES)?, Instant::now());
    let (controller, _) = start(cluster, &mock, LIMIT)?;
    let taken = started.elapsed().as_secs_f64();
    ensure!(mock.lists_of_pods() > 0, "the report came before the pods were listed");
    goals.judge(taken <= 30.0, &format!("first report, {NODES} nodes, {FULL}"), &format!("{taken:.1} s"), "30 s");

    fleet::wait_for_quiet(cluster, &controller)?;
    touch(cluster)?;
    std::thread::sleep(Duration::from_millis(100));
    let taint = |taints: Value| cluster.api.patch(NODE, &node_name(0), &json!({"spec": {"taints": taints}})).map(drop);
    let taken = seconds(|| {
        taint(json!([{"key": "drift", "effect": "NoSchedule"}]))?;
        let has_taint = |report: &Value| report["status"]["diagnosis"] == "UntoleratedTaint";
        cluster.wait_until(REPORT, CANARY, "reports the taint", has_taint).map(drop)
    })?;
    goals.judge(taken <= 2.0, "taint to report, during a rehearsal", &format!("{taken:.1} s"), "2 s");
    taint(Value::Null)
}

fn low_limit(cluster: &Cluster, mock: &Mock, goals: &mut Goals) -> Result<()> {
    let (controller, report) = start(cluster, mock, LOW_LIMIT)?;
    ensure!(is_short_of_memory(&report), "the report does not say that the pods do not fit");
    let peak = memory(controller.pid(), "VmHWM")?;
    goals.judge_size("controller, with a limit that is too low for those pods", peak, LOW_LIMIT.into());
    Ok(())
}

/// Its peak memory once it has listed the pods a second time, and has rehearsed again.
fn through_two_lists(cluster: &Cluster, mock: &Mock) -> Result<f64> {
    let (controller, _) = start(cluster, mock, LIMIT)?;
    fleet::wait_long(cluster, "it lists again", || (mock.lists_of_pods() > 1).then_some(()).context("not yet"))?;
    let evaluations = || controller.counter("planwatch_evaluations_total");
    let before = evaluations()?;
    touch(cluster)?;
    fleet::wait_long(cluster, "it has evaluated", || (evaluations()? > before).then_some(()).context("not yet"))?;
    fleet::wait_for_quiet(cluster, &controller)?;
    ensure!(!is_short_of_memory(&cluster.api.get(REPORT, CANARY)?), "the pods do not fit in {LIMIT} MiB");
    memory(controller.pid(), "VmHWM")
}
