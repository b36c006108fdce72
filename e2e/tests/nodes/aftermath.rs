//! Upgrades that SUC completes, or would, and that leave the cluster broken.

use std::fs;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Running, Suc,
    api::{DEPLOYMENT, JOB, NODE, PLAN},
    json::Json,
    nodes::{IDLE_IMAGE, OLD_VERSION, with_real_nodes},
    objects::agent_plan,
    suc::{NODE_LABEL, hash_label},
};
use serde_json::{Value, json};

use crate::support::*;

const AGENTS: &str = "agent-plan";
/// Kubernetes 1.34 has removed this gate.
const GATE: &str = "feature-gates=DevicePluginCDIDevices=true";

fn wait_for_finding(cluster: &Cluster, reason: &str) -> Result<Value> {
    cluster.wait_for(&format!("check says {reason}"), || {
        let (_, report) = check(cluster, &[])?;
        let parts = report["plans"].items().iter().chain([&report]);
        let found = parts.flat_map(|part| part["findings"].items()).find(|found| found["reason"] == reason);
        found.cloned().with_context(|| format!("{report:#}"))
    })
}

fn wait_for_diagnosis(cluster: &Cluster, reason: &str) -> Result<Value> {
    let says = |plan: &Value| plan.condition("RolloutHealthy")["reason"] == reason;
    cluster.wait_until(PLAN, AGENTS, &format!("has the diagnosis {reason}"), says)
}

#[test]
fn a_removed_gate_is_named_before_the_cordon_and_the_printed_pause_spares_the_next_node() -> Result<()> {
    with_real_nodes(|cluster, nodes| {
        let _suc = Suc::start(cluster)?;
        let (workers, mut sound_flags) = (["worker-1", "worker-2"], Vec::new());
        for worker in workers {
            nodes.add(worker, &json!({}))?;
            let path = nodes.file(worker, "etc/kubelet.flags");
            let flags = fs::read_to_string(&path)?;
            fs::write(&path, format!("{flags} --{GATE}"))?;
            sound_flags.push((path, flags));
            let arguments = json!(["agent", "--kubelet-arg", GATE]).to_string();
            cluster.api.patch(NODE, worker, &json!({"metadata": {"annotations": {"k3s.io/node-args": arguments}}}))?;
        }
        let file = tempfile::NamedTempFile::new()?.into_temp_path();
        let plan = agent_plan();
        fs::write(&file, plan.to_string())?;
        let (code, before) = check(cluster, &["-f", &file.to_string_lossy()])?;
        ensure!(code == 1 && before["plans"][0]["findings"][0]["reason"] == "ConfigurationRefused", "{before:#}");

        let _controller = Controller::start(cluster, &["--grace", "3s"])?;
        cluster.api.create(PLAN, &plan)?;
        let lost = wait_for_finding(cluster, "NodeDidNotReturn")?;
        let first = lost["nodes"][0].text();
        let pause = lost["fixes"][0]["command"].text();
        ensure!(pause.contains("concurrency") && !lost.to_string().contains("=disabled"), "{lost:#}");
        let jobs_of = |node: &str| cluster.api.select(JOB, &format!("{NODE_LABEL}={node}"));
        let job = jobs_of(first)?.pop().context("the node has no Job")?;
        cluster.shell(pause)?;

        // With the gate gone the first node returns, and SUC would go on to the next.
        for (worker, (path, flags)) in workers.into_iter().zip(sound_flags) {
            fs::write(path, flags)?;
            cluster.kubectl(&format!("annotate node {worker} k3s.io/node-args-"))?;
        }
        wait_until_upgraded(cluster, AGENTS, first)?;
        cluster.wait_until(PLAN, AGENTS, "is complete", |plan| plan.is("Complete"))?;
        ensure!(wait_for_diagnosis(cluster, "Paused")?.is("RolloutHealthy"));
        ensure!(
            jobs_of(first)?.iter().all(|own| own["metadata"]["uid"] == job["metadata"]["uid"]),
            "its Job was replaced"
        );
        let next = cluster.api.get(NODE, workers.into_iter().find(|own| *own != first).context("no other node")?)?;
        ensure!(jobs_of(next.name())?.is_empty() && next.label(&hash_label(AGENTS)).is_none(), "{next:#}");
        ensure!(next["status"]["nodeInfo"]["kubeletVersion"] == OLD_VERSION && next["spec"]["unschedulable"] != true);
        let (code, after) = check(cluster, &[])?;
        ensure!(code == 0, "{after:#}");
        Ok(())
    })
}

/// A Deployment that is ready while the script, which sees the node's version in `/version`, succeeds.
fn deploy(cluster: &Cluster, name: &str, script: &str) -> Result<()> {
    let probe = json!({"exec": {"command": ["/bin/sh", "-c", script]}, "periodSeconds": 1, "timeoutSeconds": 10});
    let mounts = json!([{"name": "version", "mountPath": "/version"}]);
    let container = json!({"name": "app", "image": IDLE_IMAGE, "readinessProbe": probe, "volumeMounts": mounts});
    let pod =
        json!({"containers": [container], "volumes": [{"name": "version", "hostPath": {"path": "/etc/version"}}]});
    let labels = json!({"app": name});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let metadata = json!({"name": name, "namespace": "default"});
    cluster.api.within("default").create(DEPLOYMENT, &json!({"metadata": metadata, "spec": spec})).map(drop)
}

#[test]
fn a_workload_that_runs_only_on_the_old_version_fails_the_wait_and_no_other_is_blamed() -> Result<()> {
    with_real_nodes(|cluster, nodes| {
        let _suc = Suc::start(cluster)?;
        nodes.add("worker-1", &json!({}))?;
        let scripts =
            [("broken", "false"), ("legacy", "grep -q v1.33 /version"), ("redeployed", "true"), ("sound", "true")];
        scripts.iter().try_for_each(|(name, script)| deploy(cluster, name, script))?;
        cluster.kubectl(
            "wait -n default --for condition=Available --timeout 2m deploy/legacy deploy/redeployed deploy/sound",
        )?;
        let _controller = Controller::start(cluster, &["--grace", "30s"])?;

        let mut plan = agent_plan();
        plan["spec"]["drain"] = json!({"force": true});
        cluster.api.create(PLAN, &plan)?;
        let wait = Running::planwatch(cluster, &["wait", "--grace", "30s"])?;
        cluster.wait_until(NODE, "worker-1", "is cordoned", |node| node["spec"]["unschedulable"] == true)?;
        cluster.kubectl("set image -n default deploy/redeployed app=library/missing:1")?;

        wait_until_upgraded(cluster, AGENTS, "worker-1")?;
        let (code, output) = wait.finish(cluster)?;
        ensure!(
            code == 1 && output.contains("error WorkloadRegressed") && output.contains("Deployment default/legacy"),
            "exit code {code}: {output}"
        );
        ensure!(
            ["broken", "redeployed"].iter().all(|name| !output.contains(&format!("Deployment default/{name}"))),
            "{output}"
        );
        wait_for_diagnosis(cluster, "WorkloadRegressed")?;
        let (code, report) = check(cluster, &[])?;
        let findings = report["plans"][0]["findings"].items();
        let blamed: Vec<_> = findings.iter().filter(|found| found["reason"] == "WorkloadRegressed").collect();
        ensure!(code == 1 && blamed.len() == 1 && blamed[0]["message"].text().contains("default/legacy"), "{report:#}");

        cluster.kubectl("delete -n default deploy/legacy")?;
        let (code, output) = Running::planwatch(cluster, &["wait"])?.finish(cluster)?;
        ensure!(code == 0, "{output}");
        wait_for_diagnosis(cluster, "Healthy").map(drop)
    })
}

#[test]
fn a_node_that_a_deleted_plan_left_cordoned_is_named_and_freed() -> Result<()> {
    with_real_nodes(|cluster, nodes| {
        let _suc = Suc::start(cluster)?;
        let _controller = Controller::start(cluster, &["--grace", "3s"])?;
        nodes.add("worker-1", &json!({}))?;
        nodes.set_hook("worker-1", Some("sleep 600"))?;
        cluster.api.create(PLAN, &agent_plan())?;
        cluster.wait_until(planwatch_e2e::api::REPORT, AGENTS, "shows the upgrade step", |report| {
            report["status"]["jobs"][0]["step"] == "Upgrade"
        })?;
        cluster.api.delete(PLAN, AGENTS)?;

        let left = wait_for_finding(cluster, "NodeLeftCordoned")?;
        cluster.wait_for("the node has a Warning", || {
            let is_it = |event: &Value| event["reason"] == "NodeLeftCordoned";
            events(cluster)?.into_iter().find(is_it).context("there is none")
        })?;
        cluster.shell(left["fixes"][0]["command"].text())?;
        ensure!(cluster.api.get(NODE, "worker-1")?["spec"]["unschedulable"] != true);
        Ok(())
    })
}
