//! What a step costs each workload.

use std::collections::{BTreeMap, HashMap};

use planwatch_cluster::{Facts, PodId, PodInfo, Shape};
use planwatch_drain::{Effect, Impact};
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

/// `waiting` is how many of the workload's pods cannot start until a node is back, and `node_seconds` how long that takes.
pub(crate) fn length(facts: &Facts, effect: &Effect, waiting: usize, node_seconds: Option<i64>) -> Length {
    let pod = &facts.pods[effect.pod];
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

pub(crate) fn add(step: &mut NodeStep, facts: &Facts, effect: &Effect, length: Length, is_webhook: bool) {
    let pod = &facts.pods[effect.pod];
    let (workload, replicas, role) =
        (pod.workload_key().to_string(), effect.replicas, role(pod).or(is_webhook.then_some(Role::Webhook)));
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
