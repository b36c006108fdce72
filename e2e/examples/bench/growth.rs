//! What ten times the Plans, Jobs or distinct taints cost. Ten times the nodes is measured by `scale`, which has them.

use std::io::Write;

use anyhow::{Result, ensure};
use planwatch_e2e::api::{NODE, POD};
use planwatch_e2e::objects;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::fleet;
use crate::footprint::Footprint;
use crate::measure::{Goals, command, costs_by_turns};

const NODES: usize = 500;

/// One YAML file of Plans, each with a tainted node of its own, and so with a finding to point at its line.
fn plans_in_one_file(plans: usize) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    for name in (0..plans).map(|index| format!("pool-{index}")) {
        let labels = json!({"kubernetes.io/hostname": name});
        let mut plan = objects::plan(&name, &json!({}));
        plan["spec"]["nodeSelector"] = json!({"matchLabels": labels});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}});
        writeln!(file, "---\n{plan:#}\n---\n{node:#}")?;
    }
    Ok(file)
}

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start()?;
    let (few, many) = (plans_in_one_file(60)?, plans_in_one_file(600)?);
    let check = |file: &NamedTempFile| {
        command(&cluster.kubeconfig(), &["check", "--offline", "-f", &file.path().to_string_lossy()])
    };
    let (small, large) = costs_by_turns(check(&few)?, check(&many)?, 1)?;
    let (small, large) = (small.seconds, large.seconds);
    let ratio = large / small;
    let figure = format!("time {ratio:.1} times, {large:.3} s against {small:.3}");
    goals.judge(ratio <= 12.0, "check offline, ten times the Plans in one file", &figure, "at most 12 times");
    let api = &cluster.api;
    let add_jobs = |jobs: std::ops::Range<usize>| {
        fleet::in_parallel(jobs.clone(), |index| fleet::add_job(api, index % 20, index).map(drop))?;
        cluster.wait_for("the scheduler has seen every pod", || {
            ensure!(api.list(POD)?.iter().filter(|pod| pod["status"]["conditions"].is_array()).count() == jobs.end);
            Ok(())
        })
    };
    fleet::add_nodes(api, 0..NODES)?;
    fleet::add_plans(api, 0..20)?;
    add_jobs(0..50)?;
    let few_jobs = Footprint::of(&cluster, fleet::BLOCKED, 1)?;
    add_jobs(50..500)?;
    let few_plans = Footprint::of(&cluster, fleet::BLOCKED, 1)?;
    few_plans.judge_against(&few_jobs, "500 Jobs against 50", goals)?;
    fleet::add_plans(api, 20..200)?;
    Footprint::of(&cluster, fleet::BLOCKED, 1)?.judge_against(&few_plans, "200 Plans against 20", goals)?;
    drop(cluster);
    distinct_taints(goals)
}

/// Each node is a pool of its own, with a finding and two fixes to prove.
fn distinct_taints(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start()?;
    fleet::add_plans(&cluster.api, 1..2)?;
    let grow = |nodes| {
        fleet::in_parallel(nodes, |index| {
            let mut node = fleet::node(index);
            node["spec"]["taints"] = json!([{"key": "tenant", "value": index.to_string(), "effect": "NoSchedule"}]);
            cluster.api.create(NODE, &node).map(drop)
        })?;
        Footprint::of(&cluster, fleet::BLOCKED, 1)
    };
    let few = grow(0..500)?;
    grow(500..5000)?.judge_against(&few, "5,000 distinct taints against 500", goals)
}
