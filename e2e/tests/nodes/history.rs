//! What `history` says of cordons and outages, against a stopwatch.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use planwatch_e2e::{
    Cluster, Controller, Suc,
    api::{DEPLOYMENT, NODE, PLAN, POD, STATEFUL_SET},
    json::Json,
    nodes::{IDLE_IMAGE, with_real_nodes},
    objects::{HOSTNAME, agent_plan},
    planwatch,
};
use serde_json::{Value, json};

use crate::support::*;

const WORKERS: [&str; 2] = ["worker-1", "worker-2"];
const APPS: [&str; 3] = ["slow", "pinned", "guarded"];
const SECONDS_TO_START: i64 = 12;
const TOLERANCE: i64 = 10;

/// When each node was cordoned and each workload was down, from and until.
type Spans = BTreeMap<String, Vec<(Timestamp, Timestamp)>>;

#[test]
fn history_is_within_ten_seconds_of_the_real_cordons_and_outages() -> Result<()> {
    with_real_nodes(|cluster, nodes| {
        let _suc = Suc::start(cluster)?;
        WORKERS.iter().try_for_each(|worker| nodes.add(worker, &json!({})))?;
        // The first try on this node fails, so it stays cordoned through a retry.
        nodes.set_hook(WORKERS[0], Some("rm /host/etc/upgrade-hook; sleep 5; exit 1"))?;
        start_apps(cluster)?;
        let _controller = Controller::start(cluster, &[])?;
        let mut plan = agent_plan();
        plan["spec"]["drain"] = json!({"force": true});

        let real = timing(cluster, || {
            cluster.api.create(PLAN, &plan)?;
            cluster.wait_until(PLAN, "agent-plan", "has upgraded a node", |plan| {
                let done = format!("plan.upgrade.cattle.io/agent-plan={}", plan["status"]["latestHash"].text());
                cluster.api.select(NODE, &done).is_ok_and(|done| !done.is_empty())
            })?;
            WORKERS.iter().try_for_each(|worker| wait_until_upgraded(cluster, "agent-plan", worker))?;
            wait_until_all_serve(cluster)
        })?;
        ensure!(real.keys().eq(["default/pinned", "default/slow", "worker-1", "worker-2"]), "{real:?}");

        let recorded = cluster.wait_for("history has the end of everything", || recorded(cluster))?;
        println!("real: {real:?}\nrecorded: {recorded:?}");
        ensure!(real.keys().eq(recorded.keys()));
        for (real, recorded) in real.values().zip(recorded.values()) {
            let is_near = |a: Timestamp, b: Timestamp| a.duration_since(b).as_secs().abs() < TOLERANCE;
            ensure!(real.len() == recorded.len());
            ensure!(real.iter().zip(recorded).all(|(real, own)| is_near(real.0, own.0) && is_near(real.1, own.1)));
        }

        // The next version's preview goes by these times.
        let next = json_of(cluster, "preview")?["plans"][0]["preview"].take();
        let down = next["steps"].items().iter().flat_map(|step| step["down"].items());
        let seconds: BTreeMap<&str, _> = down.map(|own| (own["workload"].text(), own["seconds"].as_i64())).collect();
        ensure!(seconds["default/slow"].is_some_and(|own| (own - SECONDS_TO_START).abs() < TOLERANCE), "{next:#}");
        ensure!(seconds["default/pinned"] > next["pace"]["nodeSeconds"].as_i64(), "{next:#}");
        println!("{}", planwatch(&cluster.kubeconfig(), &["history", "-o", "markdown"])?.stdout);
        Ok(())
    })
}

/// One replica that moves, one that waits for its node, and two under a budget.
fn start_apps(cluster: &Cluster) -> Result<()> {
    for (app, kind, replicas, selector) in [
        ("slow", DEPLOYMENT, 1, json!({})),
        ("pinned", STATEFUL_SET, 1, json!({HOSTNAME: WORKERS[0]})),
        ("guarded", DEPLOYMENT, 2, json!({})),
    ] {
        let delay = if app == "slow" { SECONDS_TO_START } else { 2 };
        let probe = json!({"exec": {"command": ["true"]}, "initialDelaySeconds": delay, "periodSeconds": 1});
        let container = json!({"name": app, "image": IDLE_IMAGE, "readinessProbe": probe});
        let pod = json!({"nodeSelector": selector, "terminationGracePeriodSeconds": 2, "containers": [container]});
        let template = json!({"metadata": {"labels": {"app": app}}, "spec": pod});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template});
        cluster.api.within("default").create(kind, &json!({"metadata": {"name": app}, "spec": spec}))?;
    }
    cluster.kubectl("create pdb guarded -n default --selector app=guarded --min-available 1")?;
    wait_until_all_serve(cluster)
}

fn wait_until_all_serve(cluster: &Cluster) -> Result<()> {
    cluster.wait_for("every pod is ready", || {
        let pods = cluster.api.within("default").list(POD)?;
        ensure!(pods.len() == 4 && pods.iter().all(|pod| pod.is("Ready")), "{}", cluster.kubectl("get pods -A")?);
        Ok(())
    })
}

/// The nodes that are cordoned and the workloads that are down.
fn out_of_service(cluster: &Cluster) -> Result<BTreeSet<String>> {
    let (nodes, pods) = (cluster.api.list(NODE)?, cluster.api.within("default").list(POD)?);
    let serves =
        |app: &str| pods.iter().any(|pod| pod.label("app") == Some(app) && pod.is("Ready") && !pod.is_deleting());
    let cordoned = nodes.iter().filter(|node| node["spec"]["unschedulable"] == true).map(|node| node.name().into());
    Ok(APPS.iter().filter(|app| !serves(app)).map(|app| format!("default/{app}")).chain(cordoned).collect())
}

/// Runs `rollout`, and looks at the cluster five times a second meanwhile.
fn timing(cluster: &Cluster, rollout: impl FnOnce() -> Result<()>) -> Result<Spans> {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let stopwatch = scope.spawn(move || {
            let (mut spans, mut before) = (Spans::new(), BTreeSet::new());
            while ended.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                let (out, now) = (out_of_service(cluster)?, Timestamp::now());
                for name in &out {
                    let own = spans.entry(name.clone()).or_default();
                    match own.last_mut().filter(|_| before.contains(name)) {
                        Some(span) => span.1 = now,
                        None => own.push((now, now)),
                    }
                }
                before = out;
            }
            Ok(spans)
        });
        let result = rollout();
        drop(running);
        result.and(stopwatch.join().ok().context("the stopwatch panicked")?)
    })
}

fn json_of(cluster: &Cluster, command: &str) -> Result<Value> {
    Ok(serde_json::from_str(&planwatch(&cluster.kubeconfig(), &[command, "-o", "json"])?.stdout)?)
}

/// An error while anything in the history has no end.
fn recorded(cluster: &Cluster) -> Result<Spans> {
    let rollout = json_of(cluster, "history")?["plans"][0]["rollouts"][0].take();
    ensure!(rollout["end"].is_string(), "{rollout:#}");
    let mut spans = Spans::new();
    for (list, name, start) in [("timeline", "node", "cordoned"), ("outages", "workload", "start")] {
        for own in rollout[list].items() {
            let time = |key: &str| own[key].text().parse::<Timestamp>().with_context(|| format!("{rollout:#}"));
            spans.entry(own[name].text().into()).or_default().push((time(start)?, time("end")?));
        }
    }
    Ok(spans)
}
