//! What ten times the Plans or Jobs cost. Ten times the nodes is measured by `scale`, which has them.

use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};
use planwatch_e2e::api::POD;
use planwatch_e2e::{Cluster, objects};
use serde_json::json;

use crate::fleet;
use crate::measure::{Cost, Goals, command, cost, memory};

const NODES: usize = 500;

pub struct Footprint {
    live: Cost,
    offline: Cost,
    pub controller: f64,
}

impl Footprint {
    pub fn of(cluster: &Cluster) -> Result<Self> {
        let (kubeconfig, saved) = (cluster.kubeconfig(), tempfile::NamedTempFile::new()?);
        ensure!(command(&kubeconfig, &["snapshot"])?.stdout(File::create(&saved)?).status()?.success());
        Ok(Self {
            live: cost(command(&kubeconfig, &["check"])?)?,
            offline: cost(command(&kubeconfig, &["check", "--offline", "-f", &saved.path().to_string_lossy()])?)?,
            controller: memory(fleet::settled_controller(cluster)?.pid(), "VmHWM")?,
        })
    }

    pub fn judge_against(&self, smaller: &Self, what: &str, goals: &mut Goals) {
        for (mode, small, large) in [("live", &smaller.live, &self.live), ("offline", &smaller.offline, &self.offline)]
        {
            let (time, room) = (large.seconds.median() / small.seconds.median(), large.mebibytes / small.mebibytes);
            let figure = format!(
                "time {time:.1} times, {:.3} s against {:.3}; memory {room:.1} times, {:.0} MiB against {:.0}",
                large.seconds, small.seconds, large.mebibytes, small.mebibytes
            );
            goals.judge(time.max(room) <= 12.0, &format!("check {mode}, {what}"), &figure, "at most 12 times");
        }
        let ratio = self.controller / smaller.controller;
        let figure = format!("{ratio:.1} times, {:.1} MiB against {:.1}", self.controller, smaller.controller);
        goals.judge(ratio <= 12.0, &format!("controller's memory, {what}"), &figure, "at most 12 times");
    }
}

/// One YAML file of Plans, each with a tainted node of its own, and so with a finding to point at its line.
fn plans_in_one_file(cluster: &Cluster, plans: usize) -> Result<Cost> {
    let mut file = tempfile::NamedTempFile::new()?;
    for name in (0..plans).map(|index| format!("pool-{index}")) {
        let labels = json!({"kubernetes.io/hostname": name});
        let mut plan = objects::plan(&name, &json!({}));
        plan["spec"]["nodeSelector"] = json!({"matchLabels": labels});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}});
        writeln!(file, "---\n{plan:#}\n---\n{node:#}")?;
    }
    cost(command(&cluster.kubeconfig(), &["check", "--offline", "-f", &file.path().to_string_lossy()])?)
}

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start()?;
    let (small, large) = (plans_in_one_file(&cluster, 60)?.seconds, plans_in_one_file(&cluster, 600)?.seconds);
    let ratio = large.median() / small.median();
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
    let few_jobs = Footprint::of(&cluster)?;
    add_jobs(50..500)?;
    let few_plans = Footprint::of(&cluster)?;
    few_plans.judge_against(&few_jobs, "500 Jobs against 50", goals);
    fleet::add_plans(api, 20..200)?;
    Footprint::of(&cluster)?.judge_against(&few_plans, "200 Plans against 20", goals);
    Ok(())
}
