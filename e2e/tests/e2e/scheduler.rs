//! planwatch's verdicts against the real scheduler's, on generated Plans and Nodes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster,
    api::{PLAN, POD},
    json::Json,
    objects::{plan, worker},
    suc::{ConditionList, NODE_LABEL, PLAN_LABEL, Settings, install_crd, selects, upgrade_job},
};
use serde_json::{Value, json};

use crate::support::{check_both_ways, pick, seed};

const NODES: usize = 24;
const PLANS: usize = 24;
const KEYS: [&str; 4] =
    ["workload", "example.com/gpu", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
const VALUES: [&str; 3] = ["", "a", "b"];
const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

/// Whether the pod can be bound, by Plan and node.
type Verdicts = BTreeMap<(String, String), Option<bool>>;

#[test]
fn every_verdict_on_generated_plans_and_nodes_is_the_real_schedulers() -> Result<()> {
    let seed = seed()?;
    let mut rng = Rng::with_seed(seed);
    let nodes: Vec<_> = (0..NODES).map(|index| random_node(&mut rng, index)).collect();
    let plans: Vec<_> = (0..PLANS).map(|index| random_plan(&mut rng, index)).collect();
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes(nodes.clone())?;
    for plan in &plans {
        cluster.api.create(PLAN, plan)?;
    }

    let mut predicted = Verdicts::new();
    for plan in check_both_ways(&cluster)?.1["plans"].items() {
        for node in plan["nodes"].items() {
            predicted.insert((plan["name"].text().into(), node["name"].text().into()), node["schedulable"].as_bool());
        }
    }
    let observed = submit(&cluster, &plans, &nodes)?;
    check_both_ways(&cluster)?;

    for verdict in [true, false] {
        let count = observed.values().filter(|seen| **seen == Some(verdict)).count();
        assert!(count >= 20, "seed {seed} gives only {count} pods whose verdict is {verdict}");
    }
    assert!(predicted.keys().eq(observed.keys()), "seed {seed}: other nodes are selected\n{predicted:?}\n{observed:?}");
    for ((plan, node), seen) in &observed {
        let spec = |objects: &[Value], name: &str| {
            objects.iter().find(|object| object.name() == name).map(|object| object["spec"].to_string())
        };
        let expected = predicted[&(plan.clone(), node.clone())];
        assert_eq!(expected, *seen, "seed {seed}: {plan} {:?} on {node} {:?}", spec(&plans, plan), spec(&nodes, node));
    }
    Ok(())
}

/// Submits each Plan's upgrade pod for each node it selects. A pod that is refused is not bound.
fn submit(cluster: &Cluster, plans: &[Value], nodes: &[Value]) -> Result<Verdicts> {
    let mut verdicts = Verdicts::new();
    for plan in plans {
        for node in nodes.iter().filter(|node| selects(plan, node)) {
            let mut pod = upgrade_job(plan, node, Settings::default())["spec"]["template"].take();
            pod["metadata"]["name"] = json!(format!("{}-on-{}", plan.name(), node.name()));
            if let Err(error) = cluster.api.create(POD, &pod) {
                ensure!(format!("{error:#}").contains("spec.tolerations"), error);
                verdicts.insert((plan.name().into(), node.name().into()), Some(false));
            }
        }
    }
    let pods = cluster.wait_for("the scheduler has judged every pod", || {
        let pods = cluster.api.list(POD)?;
        let judged = |pod: &Value| pod.is("PodScheduled") || pod.condition("PodScheduled")["reason"] == "Unschedulable";
        ensure!(pods.iter().all(judged), "some are waiting");
        Ok(pods)
    })?;
    for pod in pods {
        let label = |key| pod.label(key).unwrap_or_default().to_owned();
        verdicts.insert((label(PLAN_LABEL), label(NODE_LABEL)), Some(pod["spec"]["nodeName"].is_string()));
    }
    Ok(verdicts)
}

fn random_node(rng: &mut Rng, index: usize) -> Value {
    let mut node = worker(&format!("node-{index}"));
    if rng.u8(..4) > 0 {
        node["metadata"]["labels"]["pool"] = json!(pick(rng, &VALUES));
    }
    // A node may hold one taint for each key and effect.
    let taints: BTreeMap<_, _> =
        (0..rng.u8(..4)).map(|_| ((pick(rng, &KEYS), pick(rng, &EFFECTS)), pick(rng, &VALUES))).collect();
    let taints: Value =
        taints.iter().map(|((key, effect), value)| json!({"key": key, "effect": effect, "value": value})).collect();
    node["spec"] = json!({"taints": taints, "unschedulable": rng.u8(..5) == 0});
    node
}

fn random_plan(rng: &mut Rng, index: usize) -> Value {
    let selector = match pick(rng, &["In", "NotIn", "Exists", "DoesNotExist", "matchLabels", "all", "all"]) {
        "all" => json!({}),
        "matchLabels" => json!({"matchLabels": {"pool": pick(rng, &VALUES)}}),
        operator @ ("In" | "NotIn") => {
            json!({"matchExpressions": [{"key": "pool", "operator": operator, "values": [pick(rng, &VALUES)]}]})
        }
        operator => json!({"matchExpressions": [{"key": "pool", "operator": operator}]}),
    };
    let mut plan = plan(&format!("plan-{index}"), &selector);
    plan["spec"]["tolerations"] = (0..rng.u8(..6)).map(|_| random_toleration(rng)).collect();
    plan
}

fn random_toleration(rng: &mut Rng) -> Value {
    let (key, value) = (pick(rng, &KEYS), pick(rng, &VALUES));
    let mut toleration = match rng.u8(..40) {
        0 => json!({"key": key, "operator": "exists"}),
        1 => json!({"key": key, "operator": "Exists", "value": value}),
        2 => json!({"key": key, "operator": "Exists", "tolerationSeconds": 60}),
        3 => json!({"value": value}),
        4..8 => json!({"operator": "Exists"}),
        8..20 => json!({"key": key, "operator": "Exists"}),
        20..30 => json!({"key": key, "operator": "Equal", "value": value}),
        _ => json!({"key": key, "value": value}),
    };
    if rng.bool() {
        toleration["effect"] = json!(pick(rng, &EFFECTS));
    }
    toleration
}
