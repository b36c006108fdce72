//! An offered patch removes its finding and adds no error to its Plan, under a whole new evaluation.

use fastrand::Rng;
use planwatch_engine::{Finding, Reason, Severity};
use serde_json::{Value, json};

use crate::cluster::{Cluster, yaml};

/// Tries every patch on offer, and returns the reason that each one cured.
fn try_patches(cluster: &Cluster, case: &str) -> Vec<Reason> {
    let mut cured = Vec::new();
    for before in cluster.report().plans {
        // A pause keeps harm from spreading, and undoes none.
        for finding in before.findings.iter().filter(|found| !found.reason.has(planwatch_engine::Trait::Harm)) {
            for patch in finding.fixes.iter().filter_map(|fix| fix.patch.as_ref()) {
                let remains = |now: &Finding| {
                    let here = now.nodes.iter().any(|node| finding.names(node)) || now.cause == finding.cause;
                    now.reason == finding.reason && now.severity > Severity::Info && here
                };
                let is_known = |now: &Finding| {
                    let old = || before.findings.iter().filter(|old| old.reason == now.reason && old.is_error());
                    old().next().is_some() && now.nodes.iter().all(|node| old().any(|old| old.names(node)))
                };
                let after = cluster.clone().patch_plan(&before.name, patch).plan(&before.name);
                if let Some(bad) = after.findings.iter().find(|now| remains(now) || (now.is_error() && !is_known(now)))
                {
                    let (plan, objects) = (&before.name, cluster.objects());
                    panic!("{case}: {patch} on {plan} for {:?} leaves {:?} in {objects}", finding.message, bad.message);
                }
                cured.push(finding.reason);
            }
        }
    }
    cured
}

const CURABLE: [Reason; 16] = [
    Reason::InvalidPlan,
    Reason::LegacyRoleLabel,
    Reason::NoNodesSelected,
    Reason::ZeroConcurrency,
    Reason::PlatformMismatch,
    Reason::VersionDowngrade,
    Reason::ServiceAccountMissing,
    Reason::PriorityClassMissing,
    Reason::HostnameMismatch,
    Reason::UntoleratedTaint,
    Reason::NodeFull,
    Reason::DrainBlocked,
    Reason::UnintendedReach,
    Reason::OverlappingPlans,
    Reason::EvictedMidUpgrade,
    Reason::DeadlineTooShort,
];

#[test]
fn every_patch_on_a_fixture_cures_its_finding() {
    for &reason in Reason::ALL {
        let cured = try_patches(&Cluster::fixture(reason), reason.name());
        assert!(cured.contains(&reason) || !CURABLE.contains(&reason), "{reason} has lost its patch");
    }
}

const NODE_FAULTS: &str = "
- spec: {taints: [{key: gpu, value: a100, effect: NoSchedule}]}
- {metadata: {labels: {pool: gpu}}, spec: {taints: [{key: gpu, effect: NoExecute}]}}
- spec: {taints: [{key: gpu, effect: NoExecute}, {key: db, value: 'true', effect: NoSchedule}]}
- spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}
- metadata: {labels: {pool: gpu}}
- metadata: {labels: {kubernetes.io/os: windows}}
- metadata: {labels: {kubernetes.io/hostname: localhost}}
- metadata: {labels: {node-role.kubernetes.io/etcd: 'true'}}
- metadata: {labels: {plan.upgrade.cattle.io/agents: abc, plan.upgrade.cattle.io/servers: abc}}
- status: {allocatable: {pods: '1'}}
- status: {nodeInfo: {kubeletVersion: v1.33.5+k3s1}}
- status: {nodeInfo: {kubeletVersion: v1.34.3+k3s1}}
";

const PLAN_FAULTS: &str = "
- spec: {concurrency: 0}
- spec: {nodeSelector: null}
- spec: {nodeSelector: {matchExpressions: []}}
- spec: {nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/master, operator: DoesNotExist}]}}
- spec: {nodeSelector: {matchExpressions: [], matchLabels: {node-role.kubernetes.io/master: 'true'}}}
- spec: {tolerations: [{key: gpu, operator: Exists, value: a100}]}
- spec: {tolerations: [{key: gpu, operator: exists, effect: noschedule}]}
- spec: {tolerations: [{key: gpu, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]}
- spec: {version: v1.33.1+k3s1}
- spec: {upgrade: {image: rancher/rke2-upgrade}}
- spec: {serviceAccountName: gone}
- spec: {priorityClassName: gone}
- spec: {drain: {timeout: 20m, deleteLocalData: true, deleteEmptydirData: true}}
- spec: {drain: {}}
- spec: {prepare: {image: rancher/k3s-upgrade, args: [prepare, gone]}}
- status: {latestVersion: v1.34.1-k3s1, latestHash: abc}
";

fn random_cluster(rng: &mut Rng, node_faults: &[Value], plan_faults: &[Value]) -> Cluster {
    let mut cluster = Cluster::healthy().patch(json!({
        "ServerPlan/servers": {},
        "ServiceAccount/default": {},
        "ServiceAccount/system-upgrade": {},
        "PriorityClass/system-node-critical": { "value": 2_000_001_000 },
        "AppPod/bare": { "metadata": { "ownerReferences": [] } },
    }));
    if rng.bool() {
        let prepare = json!({ "image": "rancher/k3s-upgrade", "args": ["prepare", "servers"] });
        cluster = cluster.patch_plan("agents", &json!({ "spec": { "prepare": prepare } }));
    }
    let servers = (1..=rng.u8(1..=3)).map(|n| (format!("Server/server-{n}"), node_faults));
    let workers = (1..=rng.u8(1..=5)).map(|n| (format!("Node/worker-{n}"), node_faults));
    let plans = ["Plan/agents", "ServerPlan/servers"].map(|id| (id.to_owned(), plan_faults));
    for (id, faults) in servers.chain(workers).chain(plans) {
        cluster = cluster.patch(json!({ &id: {} }));
        for _ in 0..rng.u8(0..=2) {
            cluster = cluster.patch(json!({ &id: rng.choice(faults) }));
        }
    }
    cluster
}

#[test]
fn every_patch_on_a_random_cluster_cures_its_finding_and_adds_no_error() {
    let [nodes, plans] = [NODE_FAULTS, PLAN_FAULTS].map(|faults| yaml(faults).as_array().unwrap().clone());
    let cured: Vec<Reason> = (0..300)
        .flat_map(|seed| {
            try_patches(&random_cluster(&mut Rng::with_seed(seed), &nodes, &plans), &format!("seed {seed}"))
        })
        .collect();
    for reason in CURABLE.iter().chain(&[Reason::PrepareBlocked]) {
        assert!(cured.contains(reason), "no random cluster had a patch for {reason}");
    }
}
