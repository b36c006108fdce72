//! An upgrade in which nothing is wrong, though nodes go down and pods are ended.

use std::{
    fs,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Suc,
    api::{DEPLOYMENT, NAMESPACE, NODE, PLAN, POD, REPORT},
    install::install,
    json::{Json, now},
    nodes::{IDLE_IMAGE, Nodes, with_real_nodes},
    objects::{CONTROL_PLANE, HOSTNAME, agent_plan, plan, server_plan},
    suc::NODE_LABEL,
};
use serde_json::{Value, json};

use crate::support::*;

const WORKERS: [&str; 2] = ["worker-1", "worker-2"];
/// The step installs the version and waits for the power to go. The Job's next pod finds nothing left to do.
const REBOOT: &str = r#"echo "$target" > /host/etc/version; mv /host/etc/upgrade-hook /host/etc/reboot; sleep 600"#;

#[test]
fn an_upgrade_with_drains_and_reboots_raises_no_alarm_at_any_moment() -> Result<()> {
    with_real_nodes(|cluster, nodes| {
        let _suc = Suc::start(cluster)?;
        WORKERS.iter().try_for_each(|worker| nodes.add(worker, &json!({})))?;
        // Before the server joins, so that planwatch starts on a node that will be drained.
        nodes.publish_planwatch()?;
        install(cluster)?;
        let first = ready_pod(cluster, "planwatch")?;
        nodes.add("server-1", &json!({CONTROL_PLANE: "true"}))?;
        start_shop(cluster)?;
        let suc_pod = start_pod_of_suc(cluster)?;

        let alarms = checking_every_second(cluster, || {
            upgrade_kubernetes(cluster, nodes)?;
            wait_until_restarted(cluster, &suc_pod)?;
            let second = ready_pod(cluster, "planwatch")?;
            ensure!(first.name() != second.name(), "planwatch was not drained");
            reboot_under(cluster, nodes, &second)?;
            for name in ["server-plan", "agent-plan", "os-plan"] {
                cluster.wait_until(PLAN, name, "is complete and healthy", |plan| {
                    plan.is("Complete") && plan.is("RolloutHealthy")
                })?;
            }
            Ok(())
        })?;

        assert!(alarms.is_empty(), "check failed {} times:\n{}", alarms.len(), alarms.join("\n"));
        let warnings: Vec<_> = events(cluster)?.into_iter().filter(|event| event["type"] != "Normal").collect();
        assert!(warnings.is_empty(), "{warnings:#?}");
        for report in cluster.api.list(REPORT)? {
            assert!(report["status"]["history"].items().is_empty(), "{report:#}");
        }
        Ok(())
    })
}

/// The server reboots while the agents wait in `prepare`. Then each of them is drained, and restarts its kubelet.
fn upgrade_kubernetes(cluster: &Cluster, nodes: &Nodes) -> Result<()> {
    let mut agents = agent_plan();
    agents["spec"]["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", "server-plan"]});
    agents["spec"]["drain"] = json!({"force": true});
    nodes.set_hook("server-1", Some(REBOOT))?;
    cluster.api.create(PLAN, &server_plan())?;
    cluster.api.create(PLAN, &agents)?;

    reboot_when_asked(cluster, nodes, "server-1")?;
    wait_until_upgraded(cluster, "server-plan", "server-1")?;
    // Either worker may be the first, and each gets a wait of its own.
    cluster.wait_until(PLAN, "agent-plan", "has upgraded a node", |plan| {
        let done = format!("plan.upgrade.cattle.io/agent-plan={}", plan["status"]["latestHash"].text());
        cluster.api.select(NODE, &done).is_ok_and(|done| !done.is_empty())
    })?;
    WORKERS.iter().try_for_each(|worker| wait_until_upgraded(cluster, "agent-plan", worker))
}

/// A Plan for the operating system reboots the node with no drain, so that planwatch goes down with it.
fn reboot_under(cluster: &Cluster, nodes: &Nodes, pod: &Value) -> Result<()> {
    let node = pod["spec"]["nodeName"].text();
    nodes.registry.push("example/os-upgrade:v2", &nodes.upgrader)?;
    let mut os = plan("os-plan", &json!({"matchLabels": {HOSTNAME: node}}));
    os["spec"]["version"] = json!("v2");
    let script = "[ -e /host/etc/patched ] || { touch /host/etc/patched /host/etc/reboot; sleep 600; }";
    os["spec"]["upgrade"] = json!({"image": "example/os-upgrade", "command": ["sh", "-c", script]});
    cluster.api.create(PLAN, &os)?;

    reboot_when_asked(cluster, nodes, node)?;
    wait_until_marked(cluster, "os-plan", node)?;
    wait_until_restarted(cluster, pod)
}

fn wait_until_restarted(cluster: &Cluster, pod: &Value) -> Result<()> {
    cluster.wait_for(&format!("{} is back", pod.name()), || {
        let pod = cluster.api.within(pod["metadata"]["namespace"].text()).get(POD, pod.name())?;
        let restarts = pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
        ensure!(pod.is("Ready") && restarts > Some(0), "{:#}", pod["status"]);
        Ok(())
    })
}

/// SUC is a process beside the cluster. An idle pod takes its place on the server, and goes down with it.
fn start_pod_of_suc(cluster: &Cluster) -> Result<Value> {
    let labels = json!({"upgrade.cattle.io/controller": "system-upgrade-controller"});
    let pod = json!({"nodeSelector": {CONTROL_PLANE: "true"}, "containers": [{"name": "suc", "image": IDLE_IMAGE}]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    cluster.api.create(DEPLOYMENT, &json!({"metadata": {"name": "suc"}, "spec": spec}))?;
    cluster.wait_until(DEPLOYMENT, "suc", "is available", |deployment| deployment.is("Available"))?;
    ready_pod(cluster, NAMESPACE)
}

fn reboot_when_asked(cluster: &Cluster, nodes: &Nodes, node: &str) -> Result<()> {
    cluster.wait_for(&format!("{node} asks for a reboot"), || Ok(fs::remove_file(nodes.file(node, "etc/reboot"))?))?;
    // The step asks within its first moment, when the kubelet may still be starting its container.
    cluster.wait_for(&format!("the kubelet of {node} reports the step"), || {
        let pods = cluster.api.select(POD, &format!("{NODE_LABEL}={node}"))?;
        pods.iter().find(|pod| pod["status"]["phase"] == "Running").map(drop).context("no upgrade pod is running")
    })?;
    nodes.reboot(node)
}

/// Two replicas under a budget that makes a drain wait for the replacement.
fn start_shop(cluster: &Cluster) -> Result<()> {
    let (metadata, labels) = (json!({"name": "shop", "namespace": "default"}), json!({"app": "shop"}));
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "shop", "image": IDLE_IMAGE}]}});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": pod});
    let api = cluster.api.within("default");
    api.create(DEPLOYMENT, &json!({"metadata": metadata, "spec": spec}))?;
    cluster.kubectl("create pdb shop -n default --selector app=shop --min-available 1")?;
    cluster.wait_for("the shop is up", || {
        let status = api.get(DEPLOYMENT, "shop")?["status"].take();
        ensure!(status["readyReplicas"] == 2, "{status}");
        Ok(())
    })
}

fn ready_pod(cluster: &Cluster, namespace: &str) -> Result<Value> {
    cluster.wait_for(&format!("a pod is ready in {namespace}"), || {
        let pods = cluster.api.within(namespace).list(POD)?;
        let ready = pods.iter().find(|pod| pod.is("Ready") && !pod.is_deleting());
        ready.cloned().with_context(|| format!("{:#}", pods.iter().map(|pod| pod["status"].clone()).collect::<Value>()))
    })
}

/// Runs `rollout`, and gives what `check` found whenever it did not exit with 0 meanwhile.
fn checking_every_second(cluster: &Cluster, rollout: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let checker = scope.spawn(move || {
            let (mut alarms, mut runs) = (Vec::new(), 0);
            loop {
                let next = Instant::now() + Duration::from_secs(1);
                let (code, report) = check(cluster, &[])?;
                runs += 1;
                if code != 0 {
                    let findings =
                        report["plans"].items().iter().chain([&report]).flat_map(|part| part["findings"].items());
                    let said: Vec<_> = findings
                        .map(|one| format!("{} {}: {}", one["severity"], one["reason"], one["message"]))
                        .collect();
                    alarms.push(format!("{} exit code {code}: {}", now(), said.join("; ")));
                }
                if ended.recv_timeout(next.saturating_duration_since(Instant::now())) != Err(RecvTimeoutError::Timeout)
                {
                    println!("check ran {runs} times");
                    return Ok(alarms);
                }
            }
        });
        let result = rollout();
        drop(running);
        let alarms = checker.join().ok().context("the checks panicked")?;
        result.and(alarms)
    })
}
