//! The packaged charts that new servers install again.

use std::cell::LazyCell;

use jiff::Timestamp;
use planwatch_cluster::PodView;
use planwatch_suc::{PlanState, Selected};

use crate::aftermath::found::Install;
use crate::aftermath::span::Span;
use crate::model::Selector;
use crate::rollout::base::Rollout;

const CHART: &str = "helmcharts.helm.cattle.io/chart";
const NAMESPACE: &str = "kube-system";

/// How the names of the charts that ship with k3s and RKE2 begin.
const PACKAGED: [&str; 4] = ["rke2-", "traefik", "rancher-vsphere-", "harvester-"];

/// Empty unless the Plan has taken the servers to one version. Until then, failures are normal.
pub(super) fn installs<'a>(rollout: &Rollout<'a>, span: Span, known: &[String]) -> Vec<Install<'a>> {
    let (facts, target) = (rollout.facts, rollout.plan.installs());
    let has_servers = rollout.nodes().any(|node| node.server && Selected::is_upgraded(node));
    let are_level = facts.nodes.iter().filter(|node| node.server).all(|node| node.kubelet == target);
    if rollout.plan.distribution().is_none() || target.is_none() || !has_servers || !are_level {
        return Vec::new();
    }
    let upgraded = rollout.nodes().filter(|node| node.server).filter_map(|node| rollout.job_on(node.name()));
    let level_since = upgraded.filter_map(crate::aftermath::span::finished).max().or(span.end);
    // The drain of an agent replaces the pod, long after the servers are done.
    let span_of = |plan| Span::of(facts, &PlanState::of(facts, plan)?);
    let spans = LazyCell::new(|| facts.plans().filter_map(span_of).collect::<Vec<_>>());
    let is_of_a_rollout = |made: Timestamp| made >= span.start && spans.iter().any(|span| span.reaches(made));
    let pods = facts.pods.matching(Some(NAMESPACE), &Selector::default()).into_iter().map(|id| &facts.pods[id]);
    let install = |pod: &'a PodView<'a>| {
        let chart = pod.label(CHART).filter(|chart| PACKAGED.iter().any(|start| chart.starts_with(start)))?;
        let made = pod.created().filter(|made| known.iter().any(|own| own == chart) || is_of_a_rollout(*made))?;
        Some(Install { chart, pod, since: level_since.map_or(made, |level| level.max(made)) })
    };
    pods.filter(|pod| pod.is_live() && pod.is_owned_by("Job") && pod.name.starts_with("helm-install-"))
        .filter_map(install)
        .collect()
}
