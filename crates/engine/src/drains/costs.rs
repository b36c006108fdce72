//! What a step costs each workload.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use planwatch_cluster::{Facts, Key, PodId, PodInfo, Shape};
use planwatch_drain::{Effect, Impact, Rehearsal, fail_closed_webhooks};
use planwatch_suc::model::Reboot;

use crate::report::preview::{Degraded, Length, Loss, Lost, NodeStep, Outage, Role};

/// As their charts and manifests label them.
const INGRESS_CONTROLLERS: [&str; 9] = [
    "traefik",
    "ingress-nginx",
    "nginx-ingress",
    "haproxy-ingress",
    "kubernetes-ingress",
    "istio-ingressgateway",
    "contour",
    "kong",
    "emissary-ingress",
];

fn role(pod: &PodInfo) -> Option<Role> {
    let labels = ["k8s-app", "app.kubernetes.io/name", "app"].into_iter().filter_map(|key| pod.label(key));
    labels.map(|name| name.strip_prefix("rke2-").unwrap_or(name)).find_map(|name| match name {
        "kube-dns" | "coredns" if &*pod.namespace == "kube-system" => Some(Role::ClusterDns),
        _ => INGRESS_CONTROLLERS.contains(&name).then_some(Role::Ingress),
    })
}

/// The effects of a Plan's drains or reboots, ready to be added to its steps.
pub(crate) struct Costs<'c, 'a> {
    facts: &'c Facts<'a>,
    by_node: HashMap<usize, Vec<&'c Effect>>,
    /// By workload: the pods that fit nowhere until an uncordon.
    unschedulable: HashMap<Key, BTreeSet<PodId>>,
    webhooks: BTreeMap<Key, String>,
}

impl<'c, 'a> Costs<'c, 'a> {
    pub fn new(facts: &'c Facts<'a>, rehearsal: Option<&'c Rehearsal>, reboots: &'c [Effect]) -> Self {
        let (by_node, unschedulable) = Default::default();
        let mut costs = Self { facts, by_node, unschedulable, webhooks: fail_closed_webhooks(facts) };
        for effect in rehearsal.iter().flat_map(|own| &own.effects).chain(reboots) {
            costs.by_node.entry(effect.node).or_default().push(effect);
        }
        for id in rehearsal.iter().flat_map(|own| &own.drains).flat_map(|drain| &drain.unschedulable) {
            costs.unschedulable.entry(facts.pods[*id].workload_key()).or_default().insert(*id);
        }
        costs
    }

    /// `node_seconds` is how long the node's turn takes.
    pub fn add_to(&self, step: &mut NodeStep, node: usize, node_seconds: Option<i64>) {
        for effect in self.by_node.get(&node).into_iter().flatten() {
            let pod = &self.facts.pods[effect.pod];
            let key = pod.workload_key();
            let waiting = match self.unschedulable.get(&key) {
                _ if step.reboot.is_some() => effect.replicas,
                Some(pods) if step.pending.contains(&key.to_string()) => pods.len(),
                _ => 0,
            };
            let role = role(pod).or(self.webhooks.contains_key(&key).then_some(Role::Webhook));
            add(step, pod, effect, role, length(pod, effect, waiting, node_seconds));
        }
    }
}

/// `waiting` is how many of the workload's pods cannot start until a node is back.
fn length(pod: &PodInfo, effect: &Effect, waiting: usize, node_seconds: Option<i64>) -> Length {
    // An outage ends with the first replica that is ready, and a degradation with the last.
    let waits_for_node = waiting >= if matches!(effect.impact, Impact::Degraded(_)) { 1 } else { effect.replicas };
    let start = effect.seconds_to_start.map(i64::from);
    let seconds = if waits_for_node {
        node_seconds.map(|node| node.saturating_add(start.unwrap_or(0)))
    } else {
        // A StatefulSet makes the replacement only when the old pod has stopped.
        let stop = if pod.is_owned_by("StatefulSet") { pod.spec.seconds_to_stop(None) } else { 0 };
        start.map(|start| start.saturating_add(stop))
    };
    Length { seconds: seconds.map(|seconds| seconds.max(1)), waits_for_node }
}

fn add(step: &mut NodeStep, pod: &PodInfo, effect: &Effect, role: Option<Role>, length: Length) {
    let (workload, replicas) = (pod.workload_key().to_string(), effect.replicas);
    let lost = |workload, what| Lost { workload, pod: pod.key().to_string(), what };
    match effect.impact {
        Impact::Down => step.down.push(Outage { workload, replicas, role, length }),
        Impact::MayBeDown => step.may_be_down.push(Outage { workload, replicas, role, length }),
        Impact::Degraded(down) => {
            step.degraded.push(Degraded { workload, ready: replicas.saturating_sub(down), replicas, role, length });
        }
        Impact::Deleted => step.lost.push(lost(workload, Loss::Pod)),
        Impact::ImageGone => step.lost.push(lost(workload, Loss::Image)),
        Impact::JobInterrupted => step.lost.push(lost(workload, Loss::JobRun)),
        Impact::EmptyDirWiped => step.lost.push(lost(workload, Loss::EmptyDir)),
    }
}

/// The worst that happens if these nodes reboot without a drain, `slots` at a time. No pod moves, and no budget applies.
pub(crate) fn of_reboots(facts: &Facts, nodes: &[usize], slots: usize, reboot: Reboot) -> Vec<Effect> {
    let turns: HashMap<usize, usize> = nodes.iter().enumerate().map(|(turn, node)| (*node, turn)).collect();
    let is_serving = |pod: &Shape| pod.is_live() && pod.is_ready();
    let mut workloads = facts.pods.workloads(|pod| is_serving(pod) && pod.is_replica());
    // Each pod without a controller is a workload of its own.
    workloads
        .extend(facts.pods.iter().filter(|(_, pod)| is_serving(pod) && pod.owner.is_none()).map(|(id, _)| vec![id]));
    let effect = |pods: Vec<PodId>| {
        let mut by_turn: BTreeMap<usize, usize> = BTreeMap::new();
        for turn in pods.iter().filter_map(|id| turns.get(&facts.pods[*id].node()?)) {
            *by_turn.entry(*turn).or_default() += 1;
        }
        let mut fullest = Vec::from_iter(by_turn);
        fullest.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        fullest.truncate(slots);
        let down: usize = fullest.iter().map(|(_, count)| count).sum();
        let node = nodes[fullest.iter().map(|(turn, _)| *turn).max()?];
        let impact = match reboot {
            _ if down < pods.len() => Impact::Degraded(down),
            Reboot::Certain if fullest.len() == 1 || slots >= nodes.len() => Impact::Down,
            _ => Impact::MayBeDown,
        };
        Some(Effect::new(facts, &pods, impact, node))
    };
    workloads.into_iter().filter_map(effect).collect()
}
