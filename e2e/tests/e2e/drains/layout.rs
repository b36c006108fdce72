//! A small cluster drawn at random. Its name is its namespace, and the label and taint that set its nodes apart.

use fastrand::Rng;
use planwatch_e2e::{
    api::{BUDGET, CLAIM, DEPLOYMENT, Kind, NODE, POD, STATEFUL_SET, VOLUME},
    json::Json,
    objects::{HOSTNAME, bound_claim, plan, volume, worker},
};
use serde_json::{Value, json};

use crate::support::{REQUIRED, pick};

pub const OWNER: &str = "example.com/cluster";

pub struct Layout {
    pub name: String,
    /// In the order in which they are created.
    pub objects: Vec<(Kind, Value)>,
    pub plan: Value,
    /// Its workloads have fewer replicas and fewer budgets, so that outages are common and stalls are rare.
    is_fragile: bool,
}

impl Layout {
    pub fn draw(rng: &mut Rng, name: String, is_fragile: bool) -> Self {
        let mut plan = plan(&name, &json!({"matchLabels": {OWNER: name, "upgrade": "true"}}));
        plan["spec"]["drain"] = json!({"force": true});
        let mut layout = Self { name, objects: Vec::new(), plan, is_fragile };
        let nodes: Vec<Value> = (0..rng.usize(2..5)).map(|index| layout.node(rng, index)).collect();
        layout.objects.extend(nodes.iter().map(|node| (NODE, node.clone())));
        for index in 0..rng.usize(2..4) {
            layout.add_app(rng, index, &nodes);
        }
        layout
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |(own, _)| *own == kind).map(|(_, object)| object)
    }

    /// A topology key that no other layout's nodes have, so that none of them counts in a spread.
    fn key(&self, topology: &str) -> String {
        format!("{}.example.com/{topology}", self.name)
    }

    fn node(&self, rng: &mut Rng, index: usize) -> Value {
        let mut node = worker(&format!("{}-{index}", self.name));
        let is_upgraded = index < 2 || rng.u8(..4) > 0;
        let labels = &mut node["metadata"]["labels"];
        labels[OWNER] = json!(self.name);
        labels["upgrade"] = json!(is_upgraded.to_string());
        labels["disk"] = json!(if index == 0 || rng.bool() { "fast" } else { "slow" });
        labels[self.key("host")] = json!(index.to_string());
        labels[self.key("zone")] = json!(pick(rng, &["a", "b"]));
        node["spec"]["taints"] = json!([{"key": OWNER, "value": self.name, "effect": "NoSchedule"}]);
        node["status"]["allocatable"]["cpu"] = json!(pick(rng, &["2", "3", "4", "4"]));
        node
    }

    fn add_app(&mut self, rng: &mut Rng, index: usize, nodes: &[Value]) {
        let name = format!("app{index}");
        // Two apps may share a budget.
        let group = if index > 0 && rng.u8(..8) == 0 { "app0" } else { &name };
        let mut template = json!({"metadata": {"labels": {"app": name, "group": group}}, "spec": self.pod(rng)});
        let mut replicas = rng.usize(2..6) - usize::from(self.is_fragile);
        for _ in 0..pick(rng, &["", "1", "1", "1", "12"]).len() {
            if self.constrain(rng, &mut template["spec"], index) {
                replicas = replicas.min(nodes.len());
            }
        }
        if group == name && rng.u8(..6) > if self.is_fragile { 4 } else { 0 } {
            self.objects.push((BUDGET, budget(rng, &name, replicas)));
        }
        if rng.u8(..12) == 0 {
            let mut bare = template.clone();
            bare["metadata"] = json!({"name": format!("{name}-bare"), "labels": {"group": group}});
            self.objects.push((POD, bare));
        }
        let mut spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
        let kind = if rng.u8(..5) < 2 { STATEFUL_SET } else { DEPLOYMENT };
        if kind == STATEFUL_SET {
            spec["podManagementPolicy"] = json!(pick(rng, &["OrderedReady", "Parallel"]));
            if rng.u8(..3) > 0 {
                spec["volumeClaimTemplates"] = json!([bound_claim("data", "")]);
                self.add_volumes(rng, &name, replicas, nodes);
            }
        }
        self.objects.push((kind, json!({"metadata": {"name": name}, "spec": spec})));
    }

    fn pod(&self, rng: &mut Rng) -> Value {
        let requests = json!({"cpu": pick(rng, &["0", "250m", "500m", "500m", "1", "1"]),
                              "memory": pick(rng, &["0", "512Mi", "1Gi", "2Gi"])});
        json!({
            "containers": [{"name": "main", "image": "example.com/app", "resources": {"requests": requests}}],
            "nodeSelector": {OWNER: self.name},
            "tolerations": [{"key": OWNER, "value": self.name}],
        })
    }

    /// Adds a rule about where the pod goes, and says whether that leaves room for one replica on a node at most.
    fn constrain(&self, rng: &mut Rng, spec: &mut Value, index: usize) -> bool {
        let key = self.key(pick(rng, &["host", "host", "zone"]));
        let selector = |app: usize| json!({"matchLabels": {"app": format!("app{app}")}});
        let term = |app: usize| json!([{"topologyKey": key, "labelSelector": selector(app)}]);
        let other = rng.usize(..index.max(1));
        let choice = rng.u8(..10);
        match choice {
            0 | 1 => spec["affinity"]["podAntiAffinity"][REQUIRED] = term(index),
            2 => spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 8000 + index}]),
            3 if index > 0 => spec["affinity"]["podAntiAffinity"][REQUIRED] = term(other),
            4 | 5 => spec["affinity"]["podAffinity"][REQUIRED] = term(other),
            3 | 6 => {
                let fast = json!({"matchExpressions": [{"key": "disk", "operator": "In", "values": ["fast"]}]});
                spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": [fast]});
            }
            _ => {
                spec["topologySpreadConstraints"] = json!([{
                    "topologyKey": key, "labelSelector": selector(index), "whenUnsatisfiable": "DoNotSchedule",
                    "maxSkew": rng.u8(..5) / 4 + 1, "minDomains": (rng.u8(..6) == 0).then_some(2),
                    "nodeTaintsPolicy": pick(rng, &["Ignore", "Ignore", "Honor"]),
                    "nodeAffinityPolicy": pick(rng, &["Honor", "Honor", "Ignore"]),
                }]);
            }
        }
        choice < 3
    }

    /// A volume for each replica, on one node or in one zone.
    fn add_volumes(&mut self, rng: &mut Rng, app: &str, replicas: usize, nodes: &[Value]) {
        let key = if rng.u8(..3) > 0 { HOSTNAME.into() } else { self.key("zone") };
        for (ordinal, node) in nodes.iter().cycle().skip(rng.usize(..nodes.len())).take(replicas).enumerate() {
            let mut disk = volume(&format!("{}-{app}-{ordinal}", self.name), &key, node.label(&key));
            disk["metadata"]["labels"][OWNER] = json!(self.name);
            let claim = bound_claim(&format!("data-{app}-{ordinal}"), disk.name());
            self.objects.extend([(VOLUME, disk), (CLAIM, claim)]);
        }
    }
}

fn budget(rng: &mut Rng, group: &str, replicas: usize) -> Value {
    let mut spec = match rng.u8(..20) {
        0..7 => json!({"maxUnavailable": 1}),
        7..10 => json!({"maxUnavailable": 2}),
        10..12 => json!({"maxUnavailable": pick(rng, &["25%", "34%", "50%"])}),
        12..14 => json!({"minAvailable": pick(rng, &["30%", "50%", "67%"])}),
        14..17 => json!({"minAvailable": replicas - 1}),
        _ => json!({"minAvailable": rng.usize(1..=replicas)}),
    };
    spec["selector"] = json!({"matchLabels": {"group": group}});
    json!({"metadata": {"name": group}, "spec": spec})
}
