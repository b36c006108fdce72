//! Plays every node's kubelet, and the taints of the node lifecycle controller.

mod pod;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Cluster,
    api::{Api, NODE, POD},
    json::{Json, now},
    objects::ready_condition,
    ticker::Ticker,
};

const CORDONED: &str = "node.kubernetes.io/unschedulable";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// What a node does with its pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Behaviour {
    #[default]
    Succeed,
    /// The main container starts and keeps running.
    Hold,
    /// The drain starts and keeps running, as when an eviction is refused.
    HoldDrain,
    /// No container starts, and an Event says that a volume does not mount.
    FailMount,
    /// The next main container exits with 1, and later ones succeed.
    FailOnce,
    /// Every main container exits with 1.
    Fail,
    /// The node is unreachable: its pods neither advance nor finish terminating.
    Dead,
}

/// Moves each bound pod on by one step a pass, so that watchers see the states between.
pub struct Kubelet {
    behaviours: Arc<Mutex<HashMap<String, Behaviour>>>,
    _ticker: Ticker,
}

impl Kubelet {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let behaviours = Arc::<Mutex<HashMap<String, Behaviour>>>::default();
        let (api, shared) = (cluster.api.within(""), Arc::clone(&behaviours));
        let ticker = Ticker::start(cluster.api.clone(), cluster.sandbox().new_log("kubelet")?.1, move || {
            let mut behaviours = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let (nodes, pods) = (api.list(NODE)?, api.list(POD)?);
            let mut results = Vec::new();
            for node in &nodes {
                let switched = behaviours.get(node.name()).copied();
                results.push(sync_node(&api, node, switched));
                for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"] == node.name()) {
                    let mut default = Behaviour::default();
                    let behaviour = behaviours.get_mut(node.name()).unwrap_or(&mut default);
                    results.push(pod::advance(&api.within(pod["metadata"]["namespace"].text()), pod, behaviour));
                }
            }
            Ok(results)
        });
        Ok(Self { behaviours, _ticker: ticker })
    }

    /// Moves one bound pod on by a step, for a scenario that sets the pace itself.
    pub fn advance(api: &Api, pod: &Value) -> Result<()> {
        pod::advance(api, pod, &mut Behaviour::Succeed)
    }

    pub fn set(&self, node: &str, behaviour: Behaviour) {
        self.behaviours.lock().unwrap_or_else(PoisonError::into_inner).insert(node.into(), behaviour);
    }
}

/// A node's readiness is left as the scenario made it until its behaviour is switched.
fn sync_node(api: &Api, node: &Value, switched: Option<Behaviour>) -> Result<()> {
    let dead = switched.map(|behaviour| behaviour == Behaviour::Dead);
    let before = node["spec"]["taints"].items();
    let mut taints = before.to_vec();
    set_taint(&mut taints, CORDONED, "NoSchedule", node["spec"]["unschedulable"] == true);
    if let Some(dead) = dead {
        set_taint(&mut taints, UNREACHABLE, "NoSchedule", dead);
        set_taint(&mut taints, UNREACHABLE, "NoExecute", dead);
        if node.is("Ready") == dead {
            let status = json!({"status": {"conditions": [ready_condition(!dead)]}});
            return api.patch(NODE, &format!("{}/status", node.name()), &status).map(drop);
        }
    }
    if taints != before {
        let version = &node["metadata"]["resourceVersion"];
        api.patch(NODE, node.name(), &json!({"metadata": {"resourceVersion": version}, "spec": {"taints": taints}}))?;
    }
    Ok(())
}

fn set_taint(taints: &mut Vec<Value>, key: &str, effect: &str, wanted: bool) {
    let same = |taint: &Value| taint["key"] == key && taint["effect"] == effect;
    if !wanted {
        taints.retain(|taint| !same(taint));
    } else if !taints.iter().any(same) {
        taints.push(json!({"key": key, "effect": effect, "timeAdded": now()}));
    }
}
