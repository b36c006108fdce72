//! The controller on 20 nodes with 600 pods, through a whole rollout.

use anyhow::{Context, Result};
use planwatch_e2e::api::{BUDGET, DEPLOYMENT, PLAN, REPORT};
use planwatch_e2e::{Cluster, Controller, Kubelet, Suc, objects};
use serde_json::json;

use crate::measure::{Goals, memory};
use crate::{apps, fleet};

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc, api) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?, &cluster.api);
    fleet::add_nodes(api, 0..20)?;
    let team = api.within("default");
    for (at, name) in (0..60).map(|at| (at, format!("web-{at}"))) {
        team.create(DEPLOYMENT, &apps::workload("default", &name, 10, &apps::template(&name)))?;
        let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}});
        (at % 5 == 0).then(|| team.create(BUDGET, &json!({"metadata": {"name": name}, "spec": spec}))).transpose()?;
    }
    cluster.wait_for("every pod runs", || {
        team.list(DEPLOYMENT)?.iter().all(|own| own["status"]["readyReplicas"] == 10).then_some(()).context("not yet")
    })?;

    let controller = Controller::start(&cluster, &[])?;
    for mut plan in [objects::server_plan(), objects::agent_plan()] {
        (plan["spec"]["drain"], plan["spec"]["tolerations"]) =
            (json!({"force": true}), json!([{"key": "dedicated", "operator": "Exists"}]));
        api.create(PLAN, &plan)?;
    }
    for (plan, nodes) in [("server-plan", 3), ("agent-plan", 17)] {
        for done in 1..=nodes {
            cluster.wait_until(REPORT, plan, "has another node done", |own| {
                own["status"]["nodes"]["upgraded"].as_u64() >= Some(done)
            })?;
        }
    }
    goals.judge_size(
        "controller, through a rollout on 20 nodes with 600 pods",
        memory(controller.pid(), "VmHWM")?,
        20.0,
    );
    Ok(())
}
