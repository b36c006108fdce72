//! A channel's credentials reach nothing that the controller writes.

use std::net::TcpListener;

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Controller, Suc,
    api::{PLAN, REPORT},
    json::Json,
    objects::{agent_plan, worker},
    planwatch,
};
use serde_json::json;

use crate::support::*;

const SECRET: &str = "hunter2";
const REASON: &str = "PlanNotResolved";

#[test]
fn a_channels_password_and_token_are_in_no_report_event_condition_metric_or_log() -> Result<()> {
    let cluster = Cluster::start()?;
    let suc = Suc::start(&cluster)?;
    // The channel hangs up on every request.
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let mirror = format!("--registry=*={address}");
    let controller = Controller::start(&cluster, &["--grace=0s", "--probe", &mirror])?;
    cluster.add_nodes([worker("worker-1")])?;
    let (mut plan, channel) = (agent_plan(), format!("http://me:{SECRET}@{address}/stable?token={SECRET}"));
    plan["spec"]["version"].take();
    plan["spec"]["channel"] = json!(channel);
    plan["spec"]["upgrade"]["envs"] = json!([{"name": "TOKEN", "value": SECRET}]);
    let plan = cluster.api.create(PLAN, &plan)?;
    if !suc.is_real() {
        let regarding = json!({"kind": "Plan", "name": AGENTS, "namespace": plan["metadata"]["namespace"],
                               "uid": plan["metadata"]["uid"]});
        let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "failed"}, "type": "Warning",
            "involvedObject": regarding, "reason": "ResolveFailed", "message": format!("Get \"{channel}\": EOF")});
        cluster.apply(&event.to_string())?;
    }

    wait_for_report(&cluster, "quotes SUC's Event, and has the probe's failure", |report| {
        report["findings"].find("reason", REASON)["evidence"].text().contains("/stable?REDACTED")
            && report["notChecked"].to_string().contains("the request failed")
    })?;
    wait_for_event(&cluster, "Plan", REASON)?;
    let plan = cluster.wait_until(PLAN, AGENTS, "says why", |plan| plan.condition(HEALTHY)["reason"] == REASON)?;
    let mut written = vec![
        json!([plan.condition(HEALTHY), plan.condition(SCHEDULABLE), cluster.api.list(REPORT)?, events(&cluster)?])
            .to_string(),
        controller.get("/metrics")?.1,
        controller.log()?,
    ];
    for command in
        ["check -o wide", "check --probe -o json", "history -o json", "snapshot", "wait --grace=0s --timeout=60s"]
    {
        let probes = command.contains("--probe").then_some(&*mirror);
        let outcome = planwatch(&cluster.kubeconfig(), &command.split(' ').chain(probes).collect::<Vec<_>>())?;
        assert!(outcome.code != Some(2) && format!("{outcome:?}").contains("REDACTED"), "{command}: {outcome:?}");
        written.extend([outcome.stdout, outcome.stderr]);
    }
    for text in written {
        assert!(!text.contains(SECRET), "{text}");
    }
    Ok(())
}
