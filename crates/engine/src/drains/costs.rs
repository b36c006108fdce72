//! What a step costs each workload.

use std::collections::{BTreeMap, HashMap};

use planwatch_cluster::{Facts, Key, PodId, PodInfo};
use planwatch_drain::{Effect, Impact};

use crate::report::preview::{Degraded, Loss, Lost, NodeStep, Outage, Role};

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

pub(crate) fn add(step: &mut NodeStep, facts: &Facts, effect: &Effect) {
    let pod = &facts.pods[effect.pod];
    let (workload, replicas, role) = (pod.workload_key().to_string(), effect.replicas, role(pod));
    let lost = |workload, what| Lost { workload, pod: pod.key().to_string(), what };
    match effect.impact {
        Impact::Down => step.down.push(Outage { workload, replicas, role }),
        Impact::MayBeDown => step.may_be_down.push(Outage { workload, replicas, role }),
        Impact::Degraded(down) => {
            step.degraded.push(Degraded { workload, ready: replicas.saturating_sub(down), replicas, role });
        }
        Impact::Deleted => step.lost.push(lost(workload, Loss::Pod)),
        Impact::ImageGone => step.lost.push(lost(workload, Loss::Image)),
        Impact::JobInterrupted => step.lost.push(lost(workload, Loss::JobRun)),
        Impact::EmptyDirWiped => step.lost.push(lost(workload, Loss::EmptyDir)),
    }
}

/// The worst that happens if these nodes reboot without a drain, `slots` at a time. No pod moves, and no budget applies.
pub(crate) fn of_reboots(facts: &Facts, nodes: &[usize], slots: usize) -> Vec<Effect> {
    let turns: HashMap<usize, usize> = nodes.iter().enumerate().map(|(turn, node)| (*node, turn)).collect();
    let mut workloads: BTreeMap<(Key, &str), Vec<PodId>> = BTreeMap::new();
    for (id, pod) in facts.pods.iter() {
        if pod.is_live() && pod.is_ready() && !(pod.is_daemon() || pod.is_mirror() || pod.is_owned_by("Job")) {
            workloads.entry((pod.workload_key(), pod.workload().0)).or_default().push(id);
        }
    }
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
        let impact = if down == pods.len() { Impact::MayBeDown } else { Impact::Degraded(down) };
        Some(Effect { node, pod: pods[0], replicas: pods.len(), impact })
    };
    workloads.into_values().filter_map(effect).collect()
}
