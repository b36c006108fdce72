//! The cluster under test: Nodes as heavy as real ones, three tainted pools, and Plans that select them all.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use planwatch_e2e::api::{Api, JOB, NAMESPACE, NODE, PLAN, REPORT};
use planwatch_e2e::json::{Json, hex_digest, now};
use planwatch_e2e::objects::{self, HOSTNAME};
use planwatch_e2e::suc::{ConditionList, install_crd};
use planwatch_e2e::{Cluster, Controller};
use serde_json::{Value, json};
use sha2::Sha224;

const WRITERS: usize = 12;
const POOLS: [&str; 3] = ["gpu", "storage", "monitoring"];
/// The Plan that tolerates every pool, and so is healthy until a test taints a node.
pub const CANARY: &str = "plan-0";

pub fn start() -> Result<Cluster> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    Ok(cluster)
}

/// A control plane that has only the canary Plan, to stand behind a mock.
pub fn start_for_mocks() -> Result<Cluster> {
    let mut cluster = start()?;
    cluster.stop_components();
    add_plans(&cluster.api, 0..1).map(|()| cluster)
}

pub fn in_parallel(range: Range<usize>, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let share = |first: usize| range.clone().skip(first).step_by(WRITERS);
        let writers: Vec<_> = (0..WRITERS)
            .map(share)
            .map(|mut own| {
                let work = &work;
                scope.spawn(move || own.try_for_each(work))
            })
            .collect();
        writers.into_iter().try_for_each(|writer| writer.join().map_err(|_| anyhow!("a writer panicked"))?)
    })
}

pub fn node_name(index: usize) -> String {
    format!("node-{index:05}.eu-north-1.compute.internal")
}

pub fn conditions() -> Value {
    let healthy = [("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False"), ("Ready", "True")];
    let condition = |(kind, status): (&str, &str)| {
        json!({"type": kind, "status": status, "reason": format!("KubeletHasNo{kind}"), "message": "kubelet is posting its status",
               "lastHeartbeatTime": now(), "lastTransitionTime": "2026-01-01T00:00:00Z"})
    };
    healthy.map(condition).into()
}

/// The first three are servers. Of the rest, one in twenty belongs to each tainted pool.
pub fn node(index: usize) -> Value {
    let name = node_name(index);
    let mut node = if index < 3 { objects::server(&name) } else { objects::worker(&name) };
    let zone = format!("zone-{}", index % 3);
    for (key, value) in [
        ("beta.kubernetes.io/arch", "amd64"),
        ("beta.kubernetes.io/instance-type", "k3s"),
        ("beta.kubernetes.io/os", "linux"),
        ("kubernetes.io/arch", "amd64"),
        ("node.kubernetes.io/instance-type", "k3s"),
        ("topology.kubernetes.io/region", "region-1"),
        ("topology.kubernetes.io/zone", &zone),
    ] {
        node["metadata"]["labels"][key] = value.into();
    }
    if let Some(pool) = (index % 20).checked_sub(17).map(|at| POOLS[at]) {
        node["metadata"]["labels"]["pool"] = pool.into();
        node["spec"]["taints"] = json!([{"key": "dedicated", "value": pool, "effect": "NoSchedule"}]);
    }
    let annotation = |at: usize| (format!("agent.example.com/setting-{at}"), format!("{index:080}").into());
    node["metadata"]["annotations"] = Value::Object((0..12).map(annotation).collect());
    let image = |at: usize| {
        let name = format!("registry.example.com/platform/service-{at}");
        json!({"names": [format!("{name}@sha256:{:064x}", at * 7919), format!("{name}:v1.{at}.0")], "sizeBytes": 50_000_000 + at})
    };
    node["status"]["images"] = (0..36).map(image).collect();
    node["status"]["conditions"] = conditions();
    for (resource, amount) in [("ephemeral-storage", "97G"), ("hugepages-1Gi", "0"), ("hugepages-2Mi", "0")] {
        node["status"]["allocatable"][resource] = amount.into();
    }
    node
}

pub fn add_nodes(api: &Api, range: Range<usize>) -> Result<()> {
    in_parallel(range, |index| api.create(NODE, &node(index)).map(drop))
}

/// SUC's hash of each Plan.
fn hash() -> String {
    hex_digest::<Sha224>(format!("v2{NAMESPACE}"))
}

/// Each has the status of a Plan that waits for its window, so that the forecast has SUC's order to compute.
pub fn add_plans(api: &Api, range: Range<usize>) -> Result<()> {
    in_parallel(range, |index| {
        let name = format!("plan-{index}");
        let mut plan = objects::plan(&name, &json!({}));
        plan["spec"]["upgrade"] = json!({"image": "example.com/os-upgrade"});
        (plan["spec"]["version"], plan["spec"]["window"]) = ("v2".into(), objects::closed_window());
        if name == CANARY {
            plan["spec"]["tolerations"] = json!([{"key": "dedicated", "operator": "Exists"}]);
        }
        api.create(PLAN, &plan)?;
        let conditions = ["Validated", "LatestResolved"].map(|kind| json!({"type": kind, "status": "True"}));
        let status = json!({"status": {"latestVersion": "v2", "latestHash": hash(), "conditions": conditions}});
        api.patch(PLAN, &format!("{name}/status"), &status).map(drop)
    })
}

/// A Job of a Plan for a node, whose pod the real Job controller and scheduler then make and place.
pub fn add_job(api: &Api, plan: usize, node: usize) -> Result<String> {
    Ok(api.create(JOB, &job(plan, node))?.name().into())
}

fn job(plan: usize, node: usize) -> Value {
    let name = format!("apply-plan-{plan}-on-node-{node}");
    let labels = json!({
        "upgrade.cattle.io/controller": "system-upgrade-controller", "upgrade.cattle.io/plan": format!("plan-{plan}"),
        "upgrade.cattle.io/node": node_name(node), format!("plan.upgrade.cattle.io/plan-{plan}"): hash(),
    });
    let pod = json!({"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "nodeSelector": {HOSTNAME: node_name(node)},
                     "containers": [{"name": "upgrade", "image": "example.com/os-upgrade:v2"}]});
    let spec = json!({"activeDeadlineSeconds": 3600, "template": {"metadata": {"labels": labels}, "spec": pod}});
    json!({"metadata": {"name": name, "labels": labels}, "spec": spec})
}

/// Starts the controller with no reports to inherit.
fn fresh_controller(cluster: &Cluster) -> Result<Controller> {
    cluster.api.delete(REPORT, "")?;
    let controller = Controller::spawn(cluster, &cluster.kubeconfig(), &[])?;
    cluster.wait_for("it listens", || controller.get("/healthz"))?;
    Ok(controller)
}

/// For what takes a list of a large cluster's pods, or the rest between two, and so outlasts one wait.
pub fn wait_long(cluster: &Cluster, what: &str, probe: impl Fn() -> Result<()>) -> Result<()> {
    (0..20).fold(cluster.wait_for(what, &probe), |last, _| last.or_else(|_| cluster.wait_for(what, &probe)))
}

/// Waits until it has written a report for every Plan, and no more.
fn settle(cluster: &Cluster, controller: &Controller) -> Result<()> {
    controller.wait_until_ready(cluster)?;
    let plans = cluster.api.list(PLAN)?.len();
    wait_long(cluster, "every Plan has a report", || {
        let reports = cluster.api.list(REPORT)?;
        ensure!(reports.iter().filter(|report| !report["status"]["diagnosis"].text().is_empty()).count() == plans);
        Ok(())
    })?;
    wait_for_quiet(cluster, controller)
}

pub fn settled_controller(cluster: &Cluster) -> Result<Controller> {
    let controller = fresh_controller(cluster)?;
    settle(cluster, &controller).map(|()| controller)
}

/// Waits until the controller has made no write for longer than any of its pauses before one.
pub fn wait_for_quiet(cluster: &Cluster, controller: &Controller) -> Result<()> {
    let mut last = (u64::MAX, std::time::Instant::now());
    cluster.wait_for("the controller is quiet", || {
        let writes = controller.counter("planwatch_writes_total")?;
        if writes != last.0 {
            last = (writes, std::time::Instant::now());
        }
        ensure!(last.1.elapsed().as_secs() >= 4, "{writes} writes");
        Ok(())
    })
}
