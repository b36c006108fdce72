//! Every patch that `check` offers for generated faulty Plans, pasted into a shell.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster, Suc,
    api::{PLAN, POD},
    json::Json,
    objects::{CONTROL_PLANE, HOSTNAME, closed_window, plan, server, server_plan, worker},
    suc::PLAN_LABEL,
};
use serde_json::{Value, json};

use crate::support::{check, check_both_ways, seed};

const POOLS: [&str; 2] = ["gpu", "storage"];

/// The finding that a fault must raise, and the fields of a healthy Plan's spec that it replaces.
type Fault = (&'static str, Value);

#[test]
fn every_offered_patch_runs_in_a_shell_removes_its_finding_and_gives_a_job_that_is_admitted() -> Result<()> {
    let seed = seed()?;
    let mut rng = Rng::with_seed(seed);
    let cluster = Cluster::start()?;
    let _suc = Suc::start(&cluster)?;
    cluster.add_nodes([server("server-1"), worker("worker-1")])?;
    cluster.add_nodes(POOLS.into_iter().flat_map(|pool| random_pool(&mut rng, pool)))?;
    cluster.kubectl(r#"run unmanaged --image example.com/app --overrides '{"spec":{"nodeName":"worker-1"}}'"#)?;

    let rounds = try_every_patch(&cluster, random_faults(&mut rng), seed)?;
    assert!(rounds >= 2 * POOLS.len(), "seed {seed}: each pool must get a toleration and a selector");
    try_every_patch(&cluster, add_odd_nodes(&cluster)?, seed).map(drop)
}

/// A Plan's fixes are alternatives, so each round tries the next one on a fresh copy. Gives the number of rounds.
fn try_every_patch(cluster: &Cluster, mut faults: Vec<Fault>, seed: u64) -> Result<usize> {
    let batch = faults.len();
    let mut round = 0;
    while !faults.is_empty() {
        let name = |index| format!("fault-{batch}-{round}-{index}");
        for (index, (_, spec)) in faults.iter().enumerate() {
            cluster.api.create(PLAN, &faulty_plan(&name(index), spec))?;
        }
        let report = check(cluster)?.1;
        let (mut tried, mut unfinished) = (Vec::new(), Vec::new());
        for (index, (reason, spec)) in faults.into_iter().enumerate() {
            let findings = &report["plans"].find("name", &name(index))["findings"];
            let offers = patches(findings);
            let offered = offers.iter().any(|(finding, _)| finding["reason"] == reason);
            assert!(offered, "seed {seed}: no patch for {reason} in {spec}: {findings:#}");
            let (finding, command) = offers[round];
            cluster.shell(command)?;
            tried.push((name(index), finding, findings, format!("seed {seed}: {spec} after {command}")));
            unfinished.extend((offers.len() > round + 1).then_some((reason, spec)));
        }
        for (name, ..) in &tried {
            cluster.wait_until(PLAN, name, "is valid to SUC", |plan| plan.is("Validated"))?;
        }
        let report = check_both_ways(cluster)?.1;
        for (name, finding, before, story) in &tried {
            let after = &report["plans"].find("name", name)["findings"];
            assert!(after.is_array(), "{story}: the Plan is not judged");
            assert!(!after.items().iter().any(|other| is_same(finding, other)), "{story}: {after:#}");
            assert!(errors(after).is_subset(&errors(before)), "{story}: {after:#}");
            cluster.api.patch(PLAN, name, &json!({"spec": {"window": null}}))?;
        }
        for (name, .., story) in &tried {
            cluster.wait_for(&format!("SUC's Job has a pod ({story})"), || {
                ensure!(!cluster.api.select(POD, &format!("{PLAN_LABEL}={name}"))?.is_empty(), "it has none");
                Ok(())
            })?;
            cluster.api.delete(PLAN, name)?;
        }
        (faults, round) = (unfinished, round + 1);
    }
    Ok(round)
}

/// Each patch's finding and command.
fn patches(findings: &Value) -> Vec<(&Value, &str)> {
    let fixes =
        findings.items().iter().flat_map(|finding| finding["fixes"].items().iter().map(move |fix| (finding, fix)));
    fixes.filter(|(_, fix)| fix["patch"].is_object()).map(|(finding, fix)| (finding, fix["command"].text())).collect()
}

fn is_same(finding: &Value, other: &Value) -> bool {
    let nodes = finding["nodes"].items();
    finding["reason"] == other["reason"]
        && (nodes.is_empty() || other["nodes"].items().iter().any(|node| nodes.contains(node)))
}

fn errors(findings: &Value) -> BTreeSet<&str> {
    let errors = findings.items().iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| finding["reason"].text()).collect()
}

fn faulty_plan(name: &str, fault: &Value) -> Value {
    let mut plan = plan(name, &json!({}));
    plan["spec"]["upgrade"]["image"] = json!("example.com/os-upgrade");
    plan["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    plan["spec"]["window"] = closed_window();
    for (field, value) in fault.as_object().into_iter().flatten() {
        plan["spec"][field] = value.clone();
    }
    plan
}

/// Nodes with a taint that evicts, and at times a second that does not.
fn random_pool(rng: &mut Rng, pool: &str) -> Vec<Value> {
    let value = if rng.bool() { String::new() } else { format!("tier-{}", rng.u8(..)) };
    let mut taints = vec![json!({"key": format!("example.com/{pool}"), "value": value, "effect": "NoExecute"})];
    taints.extend(rng.bool().then(|| json!({"key": "dedicated", "value": pool, "effect": "NoSchedule"})));
    let node = |index| {
        let mut node = worker(&format!("{pool}-{index}"));
        node["metadata"]["labels"]["pool"] = json!(pool);
        node["spec"]["taints"] = json!(taints);
        node
    };
    (0..rng.u8(1..4)).map(node).collect()
}

fn random_faults(rng: &mut Rng) -> Vec<Fault> {
    const MASTER: &str = "node-role.kubernetes.io/master";
    let key = format!("example.com/{}", POOLS[rng.usize(..POOLS.len())]);
    let seconds = rng.u32(30..600);
    let tolerating = |first: Value| json!({"tolerations": [first, {"operator": "Exists"}]});
    let selecting = |key, operator| json!({"nodeSelector": {"matchExpressions": [{"key": key, "operator": operator}]}});
    let installing = |image, version| json!({"upgrade": {"image": image}, "version": version, "nodeSelector": {"matchLabels": {HOSTNAME: "worker-1"}}});
    let mut near_miss = selecting(CONTROL_PLANE, "DoesNotExist");
    near_miss["tolerations"] = json!([{"key": key, "operator": "Exists", "effect": "NoSchedule"}]);
    vec![
        ("UntoleratedTaint", json!({"tolerations": null})),
        ("UntoleratedTaint", near_miss),
        ("InvalidPlan", tolerating(json!({"key": key, "operator": "exists"}))),
        ("InvalidPlan", tolerating(json!({"key": key, "operator": "Exists", "value": "true"}))),
        ("InvalidPlan", tolerating(json!({"key": key, "effect": "noschedule"}))),
        ("InvalidPlan", tolerating(json!({"key": key, "effect": "NoSchedule", "tolerationSeconds": seconds}))),
        ("InvalidPlan", json!({"drain": {"force": true, "deleteLocalData": true, "deleteEmptydirData": rng.bool()}})),
        ("LegacyRoleLabel", selecting(MASTER, "Exists")),
        ("LegacyRoleLabel", selecting(MASTER, "DoesNotExist")),
        ("LegacyRoleLabel", json!({"nodeSelector": {"matchLabels": {MASTER: "true"}}})),
        ("ZeroConcurrency", json!({"concurrency": rng.bool().then_some(0)})),
        ("NoNodesSelected", json!({"nodeSelector": null})),
        ("ServiceAccountMissing", json!({"serviceAccountName": "absent"})),
        ("PriorityClassMissing", json!({"priorityClassName": "absent"})),
        (
            "DeadlineTooShort",
            json!({"jobActiveDeadlineSecs": seconds, "drain": {"force": true, "timeout": format!("{}m", rng.u8(10..60))}}),
        ),
        (
            "EvictedMidUpgrade",
            tolerating(json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds})),
        ),
        ("DrainBlocked", json!({"drain": {}})),
        ("PlatformMismatch", installing("rancher/rke2-upgrade", "v1.34.3+k3s1")),
        ("VersionDowngrade", installing("rancher/k3s-upgrade", "v1.32.9+k3s1")),
    ]
}

/// Nodes that would add findings to every other Plan, and the faults that need them. Each fault has a site of its own.
fn add_odd_nodes(cluster: &Cluster) -> Result<Vec<Fault>> {
    let (mut full, mut renamed, mut windows) = (worker("full-1"), worker("renamed-1"), worker("windows-1"));
    full["status"]["allocatable"]["pods"] = json!("1");
    renamed["metadata"]["labels"][HOSTNAME] = json!("localhost");
    windows["metadata"]["labels"]["kubernetes.io/os"] = json!("windows");
    let odd = [("full", full), ("renamed", renamed), ("mixed", windows), ("central", server("server-2"))];
    for (site, node) in odd {
        cluster.add_nodes([node, worker(&format!("{site}-0"))].map(|mut node| {
            node["metadata"]["labels"]["site"] = json!(site);
            node
        }))?;
    }
    cluster.kubectl(r#"run occupant --image example.com/app --overrides '{"spec":{"nodeName":"full-1"}}'"#)?;
    let mut servers = server_plan();
    servers["spec"]["window"] = closed_window();
    cluster.api.create(PLAN, &servers)?;

    let at = |site| json!({"nodeSelector": {"matchLabels": {"site": site}}});
    let waiting = |mut spec: Value, awaited| {
        spec["upgrade"] = json!({"image": "rancher/k3s-upgrade"});
        spec["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", awaited]});
        spec
    };
    Ok(vec![
        ("NodeFull", at("full")),
        ("HostnameMismatch", at("renamed")),
        ("PlatformMismatch", waiting(at("mixed"), servers.name())),
        ("UnintendedReach", waiting(at("central"), servers.name())),
        ("PrepareBlocked", waiting(json!({"nodeSelector": {"matchLabels": {HOSTNAME: "worker-1"}}}), "misspelt")),
    ])
}
