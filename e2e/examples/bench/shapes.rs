//! Clusters as they usually are: many small workloads with long names, on nodes that may be nearly full.
//!
//! Each node has 30 pods. Each workload has a budget, and an anti-affinity that keeps its replicas on different nodes.

use std::fmt;

use planwatch_e2e::api::NAMESPACE;
use planwatch_e2e::objects::{self, HOSTNAME};
use serde_json::{Value, json};

use crate::apps::{self, ZONE};
use crate::fleet::node_name;

const PODS_PER_NODE: usize = 30;
const MILLICORES: usize = 16_000;
const WORKLOADS_PER_NAMESPACE: usize = 10;

#[derive(Clone, Copy)]
pub struct Shape {
    pub replicas: usize,
    /// How much of each node's CPU is requested.
    pub percent_full: usize,
    pub concurrency: usize,
    pub has_zone_spread: bool,
    /// The workloads are StatefulSets, and each pod has a volume in one zone.
    pub has_volumes: bool,
    /// For every ten nodes there is an empty one, with a taint that no workload tolerates.
    pub has_spare_pool: bool,
    /// For every ten nodes, one budget allows no disruption.
    pub has_stalls: bool,
}

/// What the other shapes vary. No node has room for one more pod.
pub const FULL: Shape = Shape {
    replicas: 10,
    percent_full: 97,
    concurrency: 1,
    has_zone_spread: false,
    has_volumes: false,
    has_spare_pool: false,
    has_stalls: false,
};

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}% full, workloads of {}", self.percent_full, self.replicas)?;
        let traits = [
            (self.has_zone_spread, "zone spread"),
            (self.has_volumes, "volumes"),
            (self.has_spare_pool, "an empty tainted pool"),
            (self.has_stalls, "budgets that stall"),
            (self.concurrency > 1, &format!("{} nodes at a time", self.concurrency)),
        ];
        traits.iter().filter(|(has, _)| *has).try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}

fn zone(node: usize) -> String {
    format!("zone-{}", node % 3)
}

pub fn node(index: usize) -> Value {
    let mut node = objects::worker(&node_name(index));
    node["metadata"]["labels"][ZONE] = zone(index).into();
    node["status"]["allocatable"] = json!({"cpu": format!("{MILLICORES}m"), "memory": "64Gi", "pods": "110"});
    node
}

impl Shape {
    /// Hands each object to `add`, with the plural of its kind.
    pub fn generate(self, nodes: usize, mut add: impl FnMut(&'static str, Value)) {
        (0..nodes).for_each(|index| add("nodes", node(index)));
        for mut spare in (nodes..nodes + nodes / 10).filter(|_| self.has_spare_pool).map(node) {
            spare["spec"]["taints"] = json!([{"key": "dedicated", "effect": "NoSchedule"}]);
            add("nodes", spare);
        }
        add("namespaces", json!({"metadata": {"name": NAMESPACE}}));
        for number in 0..nodes * PODS_PER_NODE / self.replicas {
            let namespace = format!("team-{:05}-production", number / WORKLOADS_PER_NAMESPACE);
            if number % WORKLOADS_PER_NAMESPACE == 0 {
                add("namespaces", json!({"metadata": {"name": namespace}}));
            }
            self.add_workload(&namespace, number, nodes, &mut add);
        }
    }

    fn add_workload(self, namespace: &str, number: usize, nodes: usize, add: &mut impl FnMut(&'static str, Value)) {
        let name = format!("{}-{number:06}", apps::LONG_NAME);
        let template = self.template(&name, number);
        let plural = if self.has_volumes { "statefulsets" } else { "deployments" };
        add(plural, apps::workload(namespace, &name, self.replicas, &template));

        let spare = usize::from(!(self.has_stalls && number.is_multiple_of(10 * PODS_PER_NODE / self.replicas)));
        let mut budget = apps::budget(namespace, &name, &json!({"app": name}), self.replicas, spare);
        budget["metadata"]["uid"] = format!("{number:036}").into();
        add("poddisruptionbudgets", budget);

        for replica in 0..self.replicas {
            let at = (number * self.replicas + replica) % nodes;
            let mut pod = if self.has_volumes {
                let (pod, volume) = (format!("{name}-{replica}"), format!("pvc-{number:030}-{replica:05}"));
                let mut claim = objects::bound_claim(&format!("data-{pod}"), &volume);
                claim["metadata"]["namespace"] = namespace.into();
                let mut volume = objects::volume(&volume, ZONE, Some(&zone(at)));
                volume["spec"]["claimRef"] = claim["metadata"].clone();
                (volume["spec"]["storageClassName"], volume["status"]) = ("zonal".into(), json!({"phase": "Bound"}));
                add("persistentvolumes", volume);
                add("persistentvolumeclaims", claim);
                apps::stateful_pod(namespace, &pod, &name, &template)
            } else {
                apps::replica(namespace, &name, &format!("{replica:05}"), &template)
            };
            pod["spec"]["nodeName"] = node_name(at).into();
            pod["metadata"]["uid"] = format!("{number:030}-{replica:05}").into();
            add("pods", pod);
        }
    }

    fn template(self, name: &str, number: usize) -> Value {
        let mut template = apps::template(name);
        let spec = &mut template["spec"];
        let (cpu, memory) = (MILLICORES * self.percent_full / 100 / PODS_PER_NODE, 64 + number % 16 * 32);
        spec["containers"][0]["resources"] =
            json!({"requests": {"cpu": format!("{cpu}m"), "memory": format!("{memory}Mi")}});
        spec["affinity"] = apps::apart(name, HOSTNAME);
        if self.has_zone_spread {
            spec["topologySpreadConstraints"] = apps::zone_spread(name);
        }
        // What the API server adds.
        let toleration = |state: &str| json!({"key": format!("node.kubernetes.io/{state}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
        spec["tolerations"] = ["not-ready", "unreachable"].map(toleration).into();
        (spec["restartPolicy"], spec["schedulerName"]) = ("Always".into(), "default-scheduler".into());
        template
    }
}
