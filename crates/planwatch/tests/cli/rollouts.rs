//! A made-up cluster between two rollouts: the record of the last one, and the objects that the next will meet.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::server::{Home, Server};

const NODE_SECONDS: i64 = 150;
const HANDOVER_SECONDS: i64 = 10;
const STALL_SECONDS: i64 = 1020;

pub struct Story {
    pub nodes: usize,
    /// Begins the names of the nodes and of one workload.
    pub prefix: String,
    /// A budget held the second node for long, and will again.
    pub stalls: bool,
}

/// A server that has this PlanReport's status for the Plan `agents`.
pub fn history_server(status: &Value) -> (Server, Home) {
    let list = json!({"metadata": {"resourceVersion": "1"}, "items": [report(status)]}).to_string();
    let plans = json!({"metadata": {"resourceVersion": "1"}, "items": [plan(1)]}).to_string();
    let server = Server::scripted(None, move |path| {
        let body = if path.contains("/planreports") { &list } else { &plans };
        path.contains("/plan").then(|| ("200 -", body.clone()))
    });
    let home = Home::new(&json!({"server": server.address}), &json!({}));
    (server, home)
}

fn report(status: &Value) -> Value {
    let metadata = json!({"name": "agents", "namespace": "system-upgrade"});
    json!({"apiVersion": "planwatch.dev/v1alpha1", "kind": "PlanReport", "metadata": metadata, "status": status})
}

fn plan(concurrency: usize) -> Value {
    let spec = json!({"concurrency": concurrency, "version": "v1.34.3+k3s1", "nodeSelector": {}, "drain": {"force": true},
        "serviceAccountName": "system-upgrade", "upgrade": {"image": "rancher/k3s-upgrade"}});
    json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "spec": spec,
        "metadata": {"name": "agents", "namespace": "system-upgrade", "uid": "plan"},
        "status": {"latestVersion": "v1.34.3-k3s1", "latestHash": "new"}})
}

fn at(second: i64) -> Timestamp {
    "2026-01-03T01:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(second)
}

impl Story {
    pub fn of(nodes: usize) -> Self {
        Self { nodes, prefix: String::new(), stalls: false }
    }

    pub fn node(&self, turn: usize) -> String {
        format!("{}worker-{}", self.prefix, turn + 1)
    }

    fn concurrency(&self) -> usize {
        self.nodes.div_ceil(50)
    }

    /// Each workload with its namespace, the places of its replicas' nodes, and its seconds to start.
    fn workloads(&self) -> Vec<(&str, String, Vec<usize>, i64)> {
        let mut workloads = vec![
            ("kube-system", "coredns".into(), vec![0], 12),
            ("shop", format!("{}api", self.prefix), vec![2, 2], 55),
            ("shop", "db".into(), vec![0, 1, 2], 40),
        ];
        workloads.extend((3..self.nodes).step_by(11).map(|at| ("team", format!("tool-{at}"), vec![at], 20)));
        workloads
    }

    /// The objects, for `--offline`.
    pub fn snapshot(&self) -> Value {
        let mut items = vec![plan(self.concurrency()), report(&self.record())];
        items.extend((0..self.nodes).map(|turn| {
            let name = self.node(turn);
            let metadata = json!({"name": name, "uid": turn.to_string(), "labels": {"kubernetes.io/hostname": name}});
            let status = json!({"nodeInfo": {"kubeletVersion": "v1.34.1+k3s1"}});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
        }));
        for (namespace, app, places, seconds) in self.workloads() {
            items.extend(places.iter().enumerate().map(|(replica, place)| {
                let owner = json!({"kind": "ReplicaSet", "name": app, "controller": true});
                let metadata = json!({"name": format!("{app}-{replica}"), "namespace": namespace, "labels": {"app": app},
                    "ownerReferences": [owner], "creationTimestamp": at(0)});
                let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": at(seconds)});
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": self.node(*place)},
                    "status": {"phase": "Running", "conditions": [ready]}})
            }));
        }
        let spec = json!({"selector": {"matchLabels": {"app": "db"}}, "maxUnavailable": i32::from(!self.stalls)});
        let metadata = json!({"name": "db", "namespace": "shop"});
        items.push(
            json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}),
        );
        json!({"apiVersion": "v1", "kind": "List", "items": items})
    }

    /// The status of its PlanReport.
    pub fn record(&self) -> Value {
        let stall = |turn: usize| if self.stalls && turn == 1 { STALL_SECONDS } else { 0 };
        let start = |turn: usize| {
            let round = i64::try_from(turn / self.concurrency()).unwrap();
            round * (NODE_SECONDS + HANDOVER_SECONDS) + (0..turn).map(stall).sum::<i64>()
        };
        let end = |turn: usize| start(turn) + NODE_SECONDS + stall(turn);
        let visit = |turn: usize| {
            json!({"node": self.node(turn), "start": at(start(turn)), "cordoned": at(start(turn) + 6), "drains": true,
                "drained": at(start(turn) + 66 + stall(turn)), "upgraded": at(end(turn)), "end": at(end(turn))})
        };
        let down =
            self.workloads().into_iter().filter(|(_, app, ..)| app != "db").map(|(namespace, app, places, seconds)| {
                let evicted = start(places[0]) + 7;
                json!({"workload": format!("{namespace}/{app}"), "kind": "Deployment", "node": self.node(places[0]),
                "start": at(evicted), "end": at(evicted + seconds)})
            });
        let slowest = json!({"node": self.node(1), "seconds": end(1) - start(1)});
        let rollout = json!({"version": "v1.34.1+k3s1", "from": ["v1.33.5+k3s1"], "start": at(0), "end": at(end(self.nodes - 1)),
            "nodes": [slowest], "nodeSeconds": NODE_SECONDS, "drainSeconds": 60, "handoverSeconds": HANDOVER_SECONDS,
            "meanNodeSeconds": NODE_SECONDS + stall(1) / i64::try_from(self.nodes).unwrap(),
            "timeline": (0..self.nodes).map(visit).collect::<Vec<_>>(), "outages": down.collect::<Vec<_>>()});
        let incident = json!({"reason": "DrainBlocked", "severity": "error", "nodes": [self.node(1)],
            "message": format!("PodDisruptionBudget shop/db allows no eviction from {}.", self.node(1)),
            "began": at(start(1) + 7), "firstSeen": at(start(1) + 307), "resolved": at(start(1) + 7 + STALL_SECONDS)});
        json!({"rollouts": [rollout], "history": Vec::from_iter(self.stalls.then_some(incident))})
    }
}
