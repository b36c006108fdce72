//! The workloads whose pods a rollout evicted or whose node it upgraded, and that are not ready.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use planwatch_cluster::{Key, Kind, NodeView, PodView, Scope};
use planwatch_suc::Progress;

use crate::aftermath::found::Setback;
use crate::aftermath::nodes::has_reached_upgrade;
use crate::aftermath::span::{Span, finished};
use crate::model::{Workload, condition};
use crate::report::past::Aftermath;
use crate::rollout::base::Rollout;

impl Setback<'_> {
    pub fn name(&self) -> String {
        name(self.kind, &self.key)
    }

    /// Whether it has pods that fail, and each is on a node that the rollout has upgraded.
    pub fn is_only_on_upgraded_nodes(&self, rollout: &Rollout) -> bool {
        !self.pods.is_empty() && self.pods.iter().all(|(_, pod)| is_on_upgraded_node(rollout, pod))
    }
}

/// How a workload is named in the lists that a rollout remembers.
pub(super) fn name(kind: &str, key: &impl std::fmt::Display) -> String {
    format!("{kind} {key}")
}

/// The pods that should be ready and are not. A Job's pod is not meant to stay, and one without a controller is not
/// replaced.
fn unready<'a>(rollout: &Rollout<'a>) -> impl Iterator<Item = &'a PodView<'a>> + use<'a> {
    let pods = &rollout.facts.pods;
    let is_unready = |pod: &&PodView| pod.is_live() && !pod.is_ready() && pod.runs_for_ever() && pod.owner.is_some();
    pods.samples().filter(is_unready).flat_map(|pod| pods.replicas(pod.shape_id())).map(|id| &pods[*id])
}

fn onset(pod: &PodView) -> Option<Timestamp> {
    pod.unready_since().or(pod.created())
}

/// The workloads that have a pod which has been unready since before the rollout.
pub(super) fn broken_before(rollout: &Rollout, span: Span) -> BTreeSet<String> {
    let early = unready(rollout).filter(|pod| onset(pod).is_some_and(|onset| onset < span.start));
    early.map(|pod| name(pod.workload().0, &pod.workload_key())).collect()
}

/// Oldest first.
pub(super) fn setbacks<'a>(rollout: &Rollout<'a>, span: Span, memory: &Aftermath) -> Vec<Setback<'a>> {
    let facts = rollout.facts;
    let has_drained = rollout.plan.spec.drain.is_some()
        && rollout
            .nodes()
            .any(|node| node.is_upgraded() || (node.progress == Progress::Applying && node.spec.unschedulable));
    let out: Vec<&NodeView> = facts.nodes.iter().filter(|node| is_out(rollout, node)).collect();
    let mut groups: BTreeMap<(&str, Key), Vec<&PodView>> = BTreeMap::new();
    for pod in unready(rollout) {
        groups.entry((pod.workload().0, pod.workload_key())).or_default().push(pod);
    }
    if has_drained && rollout.ask(facts.all(Kind::Deployment, Scope::Cluster)).is_some() {
        let podless = facts
            .each(|layer| &layer.deployments)
            .filter(|own| own.status.replicas == 0 && own.spec.replicas != Some(0));
        groups.extend(
            podless
                .map(|own| (("Deployment", own.metadata.key()), Vec::new()))
                .filter(|(key, _)| !groups.contains_key(key))
                .collect::<Vec<_>>(),
        );
    }
    let judge = |((kind, key), pods): ((&'a str, Key), Vec<&'a PodView<'a>>)| {
        let named = name(kind, &key);
        let (is_podless, is_known) = (pods.is_empty(), memory.workloads_down.contains(&named));
        let is_replacement = |pod: &PodView| has_drained && pod.created().is_some_and(|made| made >= span.start);
        // A pod that was there before, and lost its readiness when its node was upgraded.
        let has_fallen = |pod: &PodView| {
            pod.created().is_some_and(|made| made < span.start)
                && is_on_upgraded_node(rollout, pod)
                && pod.unready_since().is_some_and(|since| is_after_its_upgrade(rollout, span, pod, since))
        };
        let is_touched = |pod: &&PodView| is_known || has_fallen(pod) || is_replacement(pod);
        let pods: Vec<&PodView> = pods.into_iter().filter(is_touched).collect();
        if memory.unready_before.contains(&named) || (pods.is_empty() && !is_podless) {
            return None;
        }
        let was_ready = match history(rollout, span, kind, &key, is_known) {
            History::Unrelated => return None,
            History::FellAt(since) if is_podless => {
                return Some(Setback { kind, key, pods: Vec::new(), since, was_ready: true });
            }
            History::FellAt(_) => true,
            _ if pods.iter().any(|pod| has_fallen(pod)) => true,
            History::Unchanged
                if is_known || pods.iter().any(|pod| pod.created().is_some_and(|made| span.holds(made))) =>
            {
                memory.is_watched_from_start
            }
            History::Unknown if is_known => true,
            History::Unchanged | History::Unknown => return None,
        };
        let mut pods: Vec<_> =
            pods.into_iter().filter_map(|pod| Some((on_its_own(rollout, span, &out, pod)?, pod))).collect();
        pods.sort_by_key(|(since, _)| *since);
        Some(Setback { kind, key, since: pods.first()?.0, pods, was_ready })
    };
    let mut setbacks: Vec<Setback> = groups.into_iter().filter_map(judge).collect();
    setbacks.sort_by_key(|setback| setback.since);
    setbacks
}

/// What a workload's own status says of its past.
enum History {
    /// Its template has changed, or it was down before the rollout, or went down long after.
    Unrelated,
    /// It was available until this moment of the rollout.
    FellAt(Timestamp),
    /// It runs the template that it had before.
    Unchanged,
    Unknown,
}

fn history(rollout: &Rollout, span: Span, kind: &str, key: &Key, is_known: bool) -> History {
    let facts = rollout.facts;
    let (kind, workload) = match kind {
        "Deployment" => (Kind::Deployment, facts.get(|layer| &layer.deployments, key)),
        "StatefulSet" => (Kind::StatefulSet, facts.get(|layer| &layer.stateful_sets, key)),
        _ => return History::Unknown,
    };
    rollout.ask(facts.all(kind, Scope::Cluster));
    let Some(workload @ Workload { metadata, status, .. }) = workload else { return History::Unknown };
    if workload.is_rolling() {
        return History::Unrelated;
    }
    match condition(&status.conditions, "Available")
        .filter(|own| own.is_false())
        .and_then(|own| own.last_transition_time)
    {
        Some(since) if span.reaches(since) || (is_known && since >= span.start) => History::FellAt(since),
        Some(_) => History::Unrelated,
        None if metadata.creation_timestamp.is_some_and(|made| made >= span.start) => History::Unknown,
        None => History::Unchanged,
    }
}

fn is_on_upgraded_node(rollout: &Rollout, pod: &PodView) -> bool {
    let node = rollout.selected(&pod.node_name).filter(|node| node.progress != Progress::Pending);
    node.is_some_and(|node| has_reached_upgrade(rollout, node, rollout.job_on(node.name())))
}

fn is_after_its_upgrade(rollout: &Rollout, span: Span, pod: &PodView, moment: Timestamp) -> bool {
    let began = rollout.job_on(&pod.node_name).and_then(|job| job.metadata.creation_timestamp);
    span.reaches(moment) && began.is_none_or(|began| began <= moment)
}

/// Whether an upgrade has the node out of service just now.
fn is_out(rollout: &Rollout, node: &NodeView) -> bool {
    (node.spec.unschedulable || node.not_ready().is_some()) && rollout.facts.holds_a_slot(node)
}

/// Since when the pod has been unready with no node to wait for. `None` while it may be waiting for one.
fn on_its_own(rollout: &Rollout, span: Span, out: &[&NodeView], pod: &PodView) -> Option<Timestamp> {
    let facts = rollout.facts;
    let Some(node) = facts.node(&pod.node_name) else {
        let returned = rollout.jobs.iter().filter_map(|job| finished(job)).max().or(span.end);
        return onset(pod).max(returned).filter(|_| out.iter().all(|node| !pod.spec.unmet_node_terms(node).is_empty()));
    };
    let job = rollout.job_on(node.name());
    let is_in_hand = job.is_some_and(|job| {
        job.finish().is_none()
            && rollout.selected(node.name()).is_some_and(|own| has_reached_upgrade(rollout, own, Some(job)))
    });
    onset(pod).max(job.and_then(finished)).filter(|_| node.not_ready().is_none() && !is_in_hand)
}
