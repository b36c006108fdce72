//! One cluster full of pods, with a Plan that drains every node, grown from 500 nodes to 5,000.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::api::{JOB, NODE, PLAN, POD, REPORT};
use planwatch_e2e::json::{Json, now};
use planwatch_e2e::suc::hash_label;
use planwatch_e2e::{Cluster, planwatch};
use serde_json::{Value, json};

use crate::apps::{Apps, MANAGER};
use crate::fleet::{self, CANARY};
use crate::footprint::{Footprint, snapshot};
use crate::measure::{self, Goals, Race, Spread, command, fetch, memory, seconds};

const NODES: u16 = 5000;
const WORKLOAD: &[&str] = &["deployment/web-0000", "-n", "team-0000"];

pub fn run(goals: &mut Goals) -> Result<()> {
    let (mut cluster, nodes) = (fleet::start()?, usize::from(NODES));
    cluster.stop_components();
    let (cluster, api) = (&cluster, &cluster.api);
    let apps = Apps::new(cluster)?;
    fleet::add_plans(api, 0..1)?;
    api.patch(PLAN, CANARY, &json!({"spec": {"drain": {"force": true}}}))?;
    let grow = |nodes: Range<usize>| fleet::add_nodes(api, nodes.clone()).and_then(|()| apps.fill(cluster, nodes));

    grow(0..500)?;
    let pod = api.within("team-0000").get(POD, "web-0001-7c9f8d6b5-0000")?;
    println!("A pod weighs {} bytes.", pod.to_string().len());
    let small = Footprint::of(cluster, WORKLOAD, 0)?;
    grow(500..1000)?;
    for format in ["yaml", "json"] {
        let (saved, mebibytes) = snapshot(cluster, format)?;
        goals.judge_size(&format!("snapshot of 30,000 pods as {format}, memory"), mebibytes, 150.0);
        goals.judge_size(&format!("snapshot of 30,000 pods as {format}, file"), measure::size(saved.path())?, 25.0);
    }

    grow(1000..nodes)?;
    ensure!(drains_rehearsed(cluster)? == nodes);
    let large = Footprint::of(cluster, WORKLOAD, 0)?;
    large.judge_against(&small, "150,000 pods against 15,000", goals)?;
    goals.judge_size("check of 150,000 pods", large.check(), 300.0);
    speed(cluster, goals)?;

    start_drains(cluster, nodes / 10)?;
    goals.judge_size("controller, rehearsing with 500 nodes draining", rehearsing_controller(cluster)?, 128.0);
    apps.tighten(cluster, nodes)?;
    let (seconds, mebibytes) = measure::run(&mut command(&cluster.kubeconfig(), &["check"])?, 1)?;
    goals.judge_size(&format!("check with 250 budgets that stall the drains, in {seconds:.1} s"), mebibytes, 300.0);
    finished(cluster, goals)
}

fn drains_rehearsed(cluster: &Cluster) -> Result<usize> {
    let report: Value = serde_json::from_str(&planwatch(&cluster.kubeconfig(), &["preview", "-o", "json"])?.stdout)?;
    let steps = report["plans"][0]["preview"]["steps"].items();
    Ok(steps.iter().filter(|step| step["evicts"].as_u64() > Some(0)).count())
}

fn speed(cluster: &Cluster, goals: &mut Goals) -> Result<()> {
    let lists = || fetch(cluster, "/api/v1/nodes").and_then(|()| fetch(cluster, "/api/v1/pods"));
    let Race { baseline, own, ratio } = Race::of(5, lists, &mut command(&cluster.kubeconfig(), &["check"])?, 0)?;
    let figure = format!("{ratio} times, {own:.1} s against {baseline:.1}");
    goals.judge(ratio.median() <= 1.5, "check, against fetching the nodes and pods", &figure, "at most 1.5 times");

    // kubectl would wait for good for Longhorn's budget, so it is spared that pod.
    let flags = format!("--dry-run=server --ignore-daemonsets --force --pod-selector=!{MANAGER}");
    let drain = |node| seconds(|| cluster.kubectl(&format!("drain {} {flags}", fleet::node_name(node))).map(drop));
    let each = Spread::of([100, 2100, 4100].into_iter().map(drain).collect::<Result<Vec<_>>>()?);
    let ratio = each.median() * f64::from(NODES) / own.median();
    let figure = format!("{ratio:.0} times faster; one node takes kubectl {each} s");
    goals.judge(
        ratio >= 100.0,
        "check, against kubectl drain --dry-run=server on every node",
        &figure,
        "100 times faster",
    );
    Ok(())
}

/// Leaves every tenth node cordoned, with a Job whose drain is running.
fn start_drains(cluster: &Cluster, count: usize) -> Result<()> {
    let (api, name) = (&cluster.api, |at: usize| fleet::node_name(at * 10 + 3));
    api.patch(PLAN, CANARY, &json!({"spec": {"concurrency": count}}))?;
    fleet::in_parallel(0..count, |at| {
        let mut job = fleet::job(0, at * 10 + 3);
        job["spec"]["template"]["spec"]["initContainers"] = json!([{"name": "drain", "image": "rancher/kubectl"}]);
        let job = api.create(JOB, &job)?;
        let mut pod = job["spec"]["template"].clone();
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (job.name().into(), name(at).into());
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": job.name(),
            "uid": job["metadata"]["uid"], "controller": true}]);
        api.create(POD, &pod)?;
        let step = json!({"name": "drain", "image": "rancher/kubectl", "imageID": "", "ready": false, "restartCount": 0,
                          "state": {"running": {"startedAt": now()}}});
        api.patch(POD, &format!("{}/status", job.name()), &json!({"status": {"initContainerStatuses": [step]}}))?;
        api.patch(NODE, &name(at), &json!({"spec": {"unschedulable": true}})).map(drop)
    })?;
    let applying: Vec<String> = (0..count).map(name).collect();
    api.patch(PLAN, &format!("{CANARY}/status"), &json!({"status": {"applying": applying}})).map(drop)
}

/// How often the API server has been asked for a page of the cluster's pods.
fn pages_of_pods(cluster: &Cluster) -> Result<u64> {
    let metrics = cluster.api.send("GET", "/metrics", &Value::Null)?;
    let marks = ["apiserver_request_total{", r#"resource="pods""#, r#"scope="cluster""#, r#"verb="LIST""#];
    let lines = metrics.text().lines().filter(|line| marks.iter().all(|mark| line.contains(mark)));
    lines.map(|line| Ok(line.rsplit(' ').next().context("no value")?.parse::<u64>()?)).sum()
}

/// Its peak memory once it has listed the pods a second time, since it then holds two lists for a moment.
fn rehearsing_controller(cluster: &Cluster) -> Result<f64> {
    let before = pages_of_pods(cluster)?;
    let controller = fleet::settled_controller(cluster)?;
    let (first, synced) = (pages_of_pods(cluster)? - before, || controller.counter("planwatch_evaluations_total"));
    ensure!(first > 300, "it has read only {first} pages of pods");
    let has_listed_again =
        || pages_of_pods(cluster).and_then(|pages| (pages > before + first * 3 / 2).then_some(()).context("no"));
    fleet::wait_long(cluster, "it lists again", has_listed_again)?;
    let evaluated = synced()?;
    cluster.api.patch(NODE, &fleet::node_name(0), &json!({"metadata": {"labels": {"sentinel": "passed"}}}))?;
    fleet::wait_long(cluster, "it has evaluated", || (synced()? > evaluated).then_some(()).context("not yet"))?;
    memory(controller.pid(), "VmHWM")
}

fn finished(cluster: &Cluster, goals: &mut Goals) -> Result<()> {
    let api = &cluster.api;
    let done = json!({"metadata": {"labels": {hash_label(CANARY): fleet::hash()}}, "spec": {"unschedulable": null}});
    fleet::in_parallel(0..NODES.into(), |index| api.patch(NODE, &fleet::node_name(index), &done).map(drop))?;
    api.patch(PLAN, &format!("{CANARY}/status"), &json!({"status": {"applying": null}}))?;
    api.delete(JOB, "")?;
    api.delete_with(POD, "", &json!({"gracePeriodSeconds": 0}))?;
    let before = pages_of_pods(cluster)?;
    let controller = fleet::settled_controller(cluster)?;
    ensure!(api.get(REPORT, CANARY)?["status"]["nodes"]["upgraded"] == NODES);
    goals.judge_size("controller with no node left", memory(controller.pid(), "VmHWM")?, 40.0);
    let pages = pages_of_pods(cluster)? - before;
    goals.judge(pages <= 1, "its lists of pods", &pages.to_string(), "only the one of SUC's own, by their label");
    Ok(())
}
