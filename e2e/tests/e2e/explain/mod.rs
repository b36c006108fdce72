//! `explain` against the real scheduler and DaemonSet controller, and for each kind that it takes.

mod volumes;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Suc,
    api::{DEPLOYMENT, Kind, NODE, PLAN, POD, STATEFUL_SET},
    json::Json,
    objects::{CONTROL_PLANE, HOSTNAME, agent_plan, monitor, server, worker},
    planwatch,
};
use serde_json::{Value, json};

use crate::support::{REQUIRED, TAINT, agent_jobs, pick, report, same_offline, seed};

const DAEMON_SET: Kind = Kind::namespaced("/apis/apps/v1", "daemonsets");
const KEYS: [&str; 4] =
    ["workload", CONTROL_PLANE, "node.kubernetes.io/not-ready", "node.kubernetes.io/network-unavailable"];
const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];
const WORDS: [&str; 3] = ["a", "b", "c"];

#[test]
fn every_fit_of_a_generated_workload_is_the_real_schedulers_or_the_daemon_set_controllers() -> Result<()> {
    let seed = seed()?;
    let rng = &mut Rng::with_seed(seed);
    let cluster = Cluster::start()?;
    cluster.add_nodes((0..10).map(|index| random_node(rng, index)))?;
    for index in 0..12 {
        let mut pod = random_pod(rng);
        pod["metadata"]["name"] = json!(format!("resident-{index}"));
        pod["spec"]["nodeName"] = json!(format!("node-{}", rng.u8(..10)));
        cluster.api.create(POD, &pod)?;
    }

    let mut seen = BTreeSet::new();
    for index in 0..60 {
        let (name, mut pod) = (format!("app-{index}"), random_pod(rng));
        if index % 2 == 0 {
            let keys = [&["zone"][..], &[HOSTNAME], &["zone", HOSTNAME]][rng.usize(..3)];
            pod["spec"]["topologySpreadConstraints"] = keys.iter().map(|key| random_spread(rng, key, &pod)).collect();
        }
        cluster.api.create(DEPLOYMENT, &workload(&name, &pod, Some(0)))?;
        let fits = report(&cluster, &["explain", "deploy", &name])?.1["nodes"].items().to_vec();
        assert_eq!(fits.len(), 10);
        assert!(fits.iter().all(|fit| fit["fits"].is_boolean()), "seed {seed}: {fits:?} for {pod}");
        seen.extend(fits.iter().flat_map(reasons).map(String::from));
        let (taken, refused): (Vec<_>, Vec<_>) = fits.into_iter().partition(|fit| fit["fits"] == true);
        seen.extend(taken.first().map(|_| "Fits".into()));
        // A pod that is bound changes what the next one meets, so those go one at a time.
        for batch in [&*refused].into_iter().chain(taken.chunks(1)) {
            probe(&cluster, &name, &pod, batch).with_context(|| format!("seed {seed}: {pod}"))?;
        }
    }
    let all = "Cordoned Fits HostPortInUse InsufficientResources NodeSelectorMismatch PodAffinity PodAntiAffinity TopologySpread UntoleratedTaint";
    assert_eq!(Vec::from_iter(seen).join(" "), all, "seed {seed} leaves a reason untried");

    let daemons: Vec<_> = (0..20).map(|index| (format!("daemon-{index}"), random_pod(rng))).collect();
    for (name, pod) in &daemons {
        cluster.api.create(DAEMON_SET, &workload(name, pod, None))?;
    }
    for (name, pod) in &daemons {
        let chosen = daemon_nodes(&cluster, name)?;
        for fit in report(&cluster, &["explain", "ds", name])?.1["nodes"].items() {
            assert_eq!(fit["fits"], chosen.contains(fit["name"].text()), "seed {seed}: {fit} for {pod}");
        }
    }
    for target in ["deploy/app-1", "deploy/app-2", "ds/daemon-1", "po/resident-1", "no/node-1"] {
        same_offline(&cluster, &["explain", target])?;
    }
    Ok(())
}

/// Offers the pod to each of these nodes alone, and fails unless the scheduler does as was said.
fn probe(cluster: &Cluster, workload: &str, pod: &Value, fits: &[Value]) -> Result<()> {
    let name = |fit: &Value| format!("{workload}-on-{}", fit["name"].text());
    for fit in fits {
        let mut pod = pod.clone();
        pod["metadata"]["name"] = json!(name(fit));
        // A node selector would change which nodes a spread counts.
        pod["spec"]["containers"][0]["resources"]["limits"][own_resource(fit["name"].text())] = json!("1");
        cluster.api.create(POD, &pod)?;
    }
    for fit in fits {
        // The scheduler may refuse a pod at first for the sake of one that has just been deleted.
        let judged = |pod: &Value| {
            pod.is("PodScheduled")
                || (fit["fits"] == false && pod.condition("PodScheduled")["reason"] == "Unschedulable")
        };
        let pod = cluster.wait_until(POD, &name(fit), &format!("bears out {fit}"), judged)?;
        ensure!(fit["fits"] == pod.is("PodScheduled"), "it was bound, against {fit}");
    }
    fits.iter().try_for_each(|fit| cluster.api.delete_with(POD, &name(fit), &json!({"gracePeriodSeconds": 0})))
}

/// A resource that only this node has.
fn own_resource(node: &str) -> String {
    format!("example.com/{node}")
}

/// The nodes for which the DaemonSet controller made a pod.
fn daemon_nodes(cluster: &Cluster, name: &str) -> Result<BTreeSet<String>> {
    cluster.wait_for(&format!("{name} has its pods"), || {
        let status = cluster.api.get(DAEMON_SET, name)?["status"].take();
        let pods = cluster.api.select(POD, &format!("owner={name}"))?;
        ensure!(status["observedGeneration"] == 1 && status["desiredNumberScheduled"] == pods.len(), "{status}");
        let term = |pod: &Value| pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0].clone();
        Ok(pods.iter().map(|pod| term(pod)["matchFields"][0]["values"][0].text().into()).collect())
    })
}

#[test]
fn a_plan_its_job_a_pending_replica_a_daemon_set_and_a_stopped_node_are_explained_live_and_offline() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let explain = |target: &str| same_offline(&cluster, &["explain", target]);
    let on = |said: &Value, node: &str| reasons(said["nodes"].find("name", node)).join(" ");
    cluster.add_nodes([server("server-1"), server("server-2"), monitor("monitor-1")])?;
    cluster.kubectl(&format!("taint node server-2 {CONTROL_PLANE}:NoSchedule"))?;

    cluster.api.create(PLAN, &agent_plan())?;
    let job = cluster.wait_for("the Job's pod is refused", || {
        let pods = cluster.api.list(POD)?;
        ensure!(pods.iter().any(|pod| pod.condition("PodScheduled")["reason"] == "Unschedulable"));
        agent_jobs(&cluster)?.pop().context("no Job")
    })?;
    let (code, plan) = explain("plan/agent-plan")?;
    assert_eq!((code, &*on(&plan, "monitor-1")), (1, TAINT), "{plan:#}");
    assert!(on(&plan, "server-1").starts_with("NodeSelectorMismatch"), "{plan:#}");
    let (code, job) = explain(&format!("job/{}", job.name()))?;
    assert_eq!((code, &*on(&job, "monitor-1"), job["jobs"][0]["cause"].text()), (1, TAINT, TAINT), "{job:#}");

    let containers = json!([{"name": "main", "image": "example.com/app"}]);
    let storage = json!({"spec": {"containers": containers, "tolerations": [{"operator": "Exists"}]}});
    cluster.api.create(DAEMON_SET, &workload("storage", &storage, None))?;
    let apart = json!([{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"owner": "db"}}}]);
    let db = json!({"spec": {"containers": containers, "nodeSelector": {CONTROL_PLANE: "true"},
                             "affinity": {"podAntiAffinity": {REQUIRED: apart}}}});
    cluster.api.create(STATEFUL_SET, &workload("db", &db, Some(2)))?;
    cluster.wait_until(POD, "db-1", "is refused", |pod| pod.condition("PodScheduled")["reason"] == "Unschedulable")?;
    for target in ["pod/db-1", "sts/db"] {
        let (code, said) = explain(target)?;
        assert_eq!((code, &*on(&said, "server-1"), &*on(&said, "server-2")), (1, "PodAntiAffinity", TAINT), "{said:#}");
        assert!(said["findings"].find("reason", "TaintDrift").is_object(), "{said:#}");
    }
    assert_eq!(explain("pod/db-0")?.0, 0);
    assert_eq!(daemon_nodes(&cluster, "storage")?.len(), 3);
    let storage = explain("ds/storage")?.1;
    assert_eq!(storage["findings"].find("reason", "UnintendedReach")["nodes"], json!(["server-2"]), "{storage:#}");
    assert_eq!(storage["nodes"].find("name", "server-1")["notes"].items().len(), 1, "it has no taint: {storage:#}");

    for (name, seconds) in [("hasty", 0), ("patient", 3600)] {
        let toleration = json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
        let spec = json!({"nodeName": "server-1", "containers": containers, "tolerations": [toleration]});
        cluster.api.create(POD, &json!({"metadata": {"name": name}, "spec": spec}))?;
    }
    kubelet.set("server-1", Behaviour::Dead);
    cluster.wait_until(NODE, "server-1", "is tainted", |node| node["spec"]["taints"].items().len() == 2)?;
    cluster.api.delete_with(POD, "db-0", &json!({"gracePeriodSeconds": 1}))?;
    cluster.wait_for("db-0 is late", || {
        let node = report(&cluster, &["explain", "node/server-1"])?.1;
        ensure!(node["pods"].find("name", "db-0")["eviction"] == "StuckTerminating", "{node:#}");
        Ok(())
    })?;
    let (code, node) = explain("node/server-1")?;
    let fates: Vec<_> = node["pods"].items().iter().map(|pod| pod["eviction"].text()).collect();
    assert_eq!((code, fates), (1, vec!["StuckTerminating", "Overdue", "Scheduled", "Never"]), "{node:#}");
    let table = planwatch(&cluster.kubeconfig(), &["explain", "no", "server-1"])?.stdout;
    let way_out = table.lines().find(|line| line.contains("kubectl taint")).context(table.clone())?;
    cluster.shell(way_out)?;
    assert!(cluster.api.get(NODE, "server-1")?["spec"]["taints"].to_string().contains("out-of-service"));
    Ok(())
}

fn reasons(fit: &Value) -> Vec<&str> {
    fit["reasons"].items().iter().map(|why| why["reason"].text()).collect()
}

fn workload(name: &str, pod: &Value, replicas: Option<u8>) -> Value {
    let mut template = pod.clone();
    template["metadata"]["labels"]["owner"] = json!(name);
    let spec = json!({"selector": {"matchLabels": {"owner": name}}, "template": template, "replicas": replicas});
    json!({"metadata": {"name": name}, "spec": spec})
}

fn random_node(rng: &mut Rng, index: usize) -> Value {
    let mut node = worker(&format!("node-{index}"));
    node["status"]["allocatable"][own_resource(&format!("node-{index}"))] = json!("1");
    node["metadata"]["labels"]["size"] = json!(index.to_string());
    if !index.is_multiple_of(4) {
        node["metadata"]["labels"]["zone"] = json!(pick(rng, &WORDS));
    }
    let taints: BTreeMap<_, _> =
        (0..index % 3).map(|_| ((pick(rng, &KEYS), pick(rng, &EFFECTS)), pick(rng, &WORDS))).collect();
    let taints: Value =
        taints.iter().map(|((key, effect), value)| json!({"key": key, "effect": effect, "value": value})).collect();
    node["spec"] = json!({"taints": taints, "unschedulable": index % 5 == 4});
    node
}

fn random_pod(rng: &mut Rng) -> Value {
    let mut ports = [80, 81, 82, 83];
    rng.shuffle(&mut ports);
    let mut containers = ports.map(|port| random_container(rng, port));
    for init in &mut containers[2..] {
        init["restartPolicy"] = json!(rng.bool().then_some("Always"));
    }
    let mut spec = json!({"containers": containers[..rng.usize(1..3)], "initContainers": containers[2..rng.usize(2..5)],
                          "hostNetwork": rng.u8(..4) == 0});
    spec["tolerations"] = (0..rng.u8(..4)).map(|_| random_toleration(rng)).collect();
    if rng.u8(..6) == 0 {
        spec["nodeSelector"] = json!({"zone": pick(rng, &WORDS)});
    }
    if rng.u8(..3) == 0 {
        let terms: Value = (0..rng.u8(1..3)).map(|_| random_node_term(rng)).collect();
        spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": terms});
    }
    for kind in ["podAffinity", "podAntiAffinity"] {
        if rng.u8(..5) == 0 {
            spec["affinity"][kind][REQUIRED] = (0..rng.u8(1..3)).map(|_| random_pod_term(rng)).collect();
        }
    }
    let labels = json!({"app": pick(rng, &["a", "b", "c", "d", "e"]), "tier": pick(rng, &WORDS)});
    json!({"metadata": {"labels": labels}, "spec": spec})
}

fn random_container(rng: &mut Rng, port: u16) -> Value {
    let mut container = json!({"name": format!("c{port}"), "image": "example.com/app"});
    if rng.bool() {
        container["resources"][pick(rng, &["requests", "limits"])] = json!({"cpu": pick(rng, &["0", "250m", "1", "1.5", "2"]), "memory": pick(rng, &["1e6", "1Gi", "2G", "4Gi"])});
    }
    if rng.u8(..3) == 0 {
        container["ports"] = json!([{"containerPort": port, "hostPort": rng.bool().then_some(port),
            "protocol": pick(rng, &["TCP", "TCP", "UDP"]), "hostIP": pick(rng, &["", "0.0.0.0", "192.0.2.1", "192.0.2.2"])}]);
    }
    container
}

fn random_toleration(rng: &mut Rng) -> Value {
    let mut toleration = match rng.u8(..6) {
        0 => json!({"operator": "Exists"}),
        1 | 2 => json!({"key": pick(rng, &KEYS), "value": pick(rng, &WORDS)}),
        _ => json!({"key": pick(rng, &KEYS), "operator": "Exists"}),
    };
    toleration["effect"] = json!(rng.bool().then(|| pick(rng, &EFFECTS)));
    toleration
}

fn random_node_term(rng: &mut Rng) -> Value {
    let part = match pick(rng, &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "name"]) {
        "name" => {
            let (operator, name) = (pick(rng, &["In", "NotIn"]), format!("node-{}", rng.u8(..10)));
            return json!({"matchFields": [{"key": "metadata.name", "operator": operator, "values": [name]}]});
        }
        operator @ ("In" | "NotIn") => json!({"key": "zone", "operator": operator, "values": [pick(rng, &WORDS)]}),
        operator @ ("Gt" | "Lt") => json!({"key": "size", "operator": operator, "values": [rng.u8(..11).to_string()]}),
        operator => json!({"key": "zone", "operator": operator}),
    };
    json!({"matchExpressions": [part]})
}

fn random_pod_term(rng: &mut Rng) -> Value {
    let mut term = json!({"topologyKey": pick(rng, &[HOSTNAME, "zone"]),
                          "labelSelector": {"matchLabels": {"app": pick(rng, &WORDS)}}});
    match rng.u8(..8) {
        0 => term["namespaces"] = json!(["default"]),
        1 => term["namespaceSelector"] = json!({}),
        2 => term["matchLabelKeys"] = json!(["tier"]),
        3 => term["mismatchLabelKeys"] = json!(["tier"]),
        _ => {}
    }
    term
}

fn random_spread(rng: &mut Rng, key: &str, pod: &Value) -> Value {
    let selector = match rng.u8(..6) {
        0 => json!({}),
        1 => json!({"matchLabels": {"tier": pick(rng, &WORDS)}}),
        2 | 3 => json!({"matchLabels": {"tier": pod.label("tier")}}),
        _ => json!({"matchExpressions": [{"key": "tier", "operator": "Exists"}]}),
    };
    let is_hard = rng.u8(..8) > 0;
    let mut policy = || rng.bool().then(|| pick(rng, &["Honor", "Ignore"]));
    json!({
        "topologyKey": key, "labelSelector": selector, "nodeAffinityPolicy": policy(), "nodeTaintsPolicy": policy(),
        "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
        "maxSkew": rng.u8(1..3), "minDomains": (is_hard && rng.u8(..3) == 0).then(|| rng.u8(2..6)),
        "matchLabelKeys": (rng.u8(..5) == 0).then_some(["app"]),
    })
}
