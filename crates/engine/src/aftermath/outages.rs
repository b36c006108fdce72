//! The outages that the pods show: the times in which a workload had no ready pod because of a node's turn.
//!
//! An outage is worked out from the pods' own timestamps. So one that began and ended between two lists is still found,
//! and so is one that took the controller down with it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Key, Kind, PodView, Scope};

use crate::aftermath::found::Setback;
use crate::aftermath::span::{Span, finished};
use crate::aftermath::visits::visit;
use crate::aftermath::workloads::name;
use crate::model::condition;
use crate::report::past::{RecordedOutage, Visit};
use crate::rollout::base::Rollout;

/// A StatefulSet replaces a pod, and a kubelet reports one, a little after the step that ended it.
const LAG: SignedDuration = SignedDuration::from_secs(10);

/// A Job's part in its node's turn, and when that Job succeeded or failed.
type Turn = (Visit, Option<Timestamp>);

/// Each workload's latest outage. `broken` are the workloads that were not ready before the rollout.
pub(super) fn outages(rollout: &Rollout, span: Span, broken: &[String], setbacks: &[Setback]) -> Vec<RecordedOutage> {
    let facts = rollout.facts;
    let turns: Vec<Turn> = rollout.jobs.iter().filter_map(|job| Some((visit(rollout, job)?, finished(job)))).collect();
    let recorded = span.recorded.iter().flat_map(|own| &own.outages).filter(|own| own.end.is_none());
    let mut open: BTreeMap<String, &RecordedOutage> =
        recorded.map(|own| (name(&own.kind, &own.workload), own)).collect();
    let grace = rollout.plan.drain_options().and_then(|options| options.grace_period).filter(|grace| *grace > 0);
    let mut outages = Vec::new();
    for ids in facts.pods.workloads(|pod| pod.is_replica() && !pod.is_finished()) {
        let pods: Vec<&PodView> = ids.iter().map(|id| &facts.pods[*id]).collect();
        let first_ready = pods.iter().filter(|pod| pod.is_live() && pod.is_ready()).min_by_key(|pod| pod.times.ready());
        let end = first_ready.map(|pod| pod.times.ready().unwrap_or(span.start));
        if open.is_empty() && end.is_some_and(|end| end <= span.start) {
            continue;
        }
        let (kind, key) = (pods[0].workload().0, pods[0].workload_key());
        if let Some(known) = open.remove(&name(kind, &key)) {
            // A pod that was ready before the outage began ends nothing: the list of pods is older than the outage.
            let end = end.filter(|end| *end >= known.start || span.end.is_some());
            outages.push(RecordedOutage { end: end.map(|end| end.max(known.start)), ..known.clone() });
            continue;
        }
        // A pod that turned ready long after its start was ready before, and its last eviction says nothing.
        let is_plausible = first_ready.is_none_or(|pod| pod.times.seconds_to_start().is_some());
        let last_to_go =
            pods.iter().map(|pod| (went_down(pod, grace).min(Some(facts.now)), *pod)).max_by_key(|(moment, _)| *moment);
        let Some((Some(start), pod)) = last_to_go.filter(|_| is_plausible) else { continue };
        let causes: Vec<&Visit> =
            turns.iter().filter(|turn| explains(turn, pod, start)).map(|(visit, _)| visit).collect();
        if causes.first().is_some_and(|visit| !has_changed(rollout, kind, &key, visit.start))
            && end.is_none_or(|end| start < end)
            && !broken.contains(&name(kind, &key))
        {
            let node = if let [only] = causes[..] { Some(only.node.clone()) } else { None };
            outages.push(RecordedOutage { workload: key.to_string(), kind: kind.into(), node, start, end });
        }
    }

    let serves = |setback: &Setback| {
        let mut ready = facts.pods.samples().filter(|pod| pod.is_live() && pod.is_ready());
        ready
            .any(|pod| *pod.namespace == *setback.key.namespace && pod.workload() == (setback.kind, &*setback.key.name))
    };
    for Setback { kind, key, since, .. } in
        setbacks.iter().filter(|setback| setback.pods.is_empty() && !serves(setback))
    {
        let workload = key.to_string();
        open.remove(&name(kind, key));
        outages.push(RecordedOutage { workload, kind: (*kind).into(), node: None, start: *since, end: None });
    }
    // These have no pod any more, and should have none: they were deleted or scaled to zero.
    if span.end.is_some() {
        outages.extend(open.into_values().map(|known| RecordedOutage { end: Some(facts.now), ..known.clone() }));
    }
    outages
}

/// When the pod stopped serving, or when the one that it replaces did.
fn went_down(pod: &PodView, grace: Option<i64>) -> Option<Timestamp> {
    pod.deleted_at(grace).or_else(|| if is_replacement(pod) { pod.created() } else { pod.unready_since() })
}

/// Whether it is ready for the first time, or has not been ready yet.
fn is_replacement(pod: &PodView) -> bool {
    let started = pod.times.scheduled().or(pod.created());
    pod.unready_since().zip(started).is_none_or(|(since, started)| since.duration_since(started) <= LAG)
}

/// Whether the node's turn can have taken the pod down at this moment: by its drain, or by its upgrade.
fn explains((visit, finished): &Turn, pod: &PodView, moment: Timestamp) -> bool {
    let is_until = |end: Option<Timestamp>| end.is_none_or(|end| moment.duration_since(end) <= LAG);
    let is_draining = visit.drains && visit.cordoned.is_some_and(|cordoned| cordoned <= moment);
    if is_replacement(pod) && !pod.is_deleting() {
        is_draining && is_until(visit.drained.or(*finished))
    } else {
        pod.node_name == *visit.node && visit.start <= moment && is_until(*finished)
    }
}

/// Whether the workload was created or given a new template since then. Its new pods then replace none that was evicted.
fn has_changed(rollout: &Rollout, kind: &str, key: &Key, since: Timestamp) -> bool {
    let facts = rollout.facts;
    let (kind, workload) = match kind {
        "Deployment" => (Kind::Deployment, facts.get(|layer| &layer.deployments, key)),
        "StatefulSet" => (Kind::StatefulSet, facts.get(|layer| &layer.stateful_sets, key)),
        _ => return false,
    };
    rollout.ask(facts.all(kind, Scope::Cluster));
    workload.is_none_or(|own| {
        let rolled = condition(&own.status.conditions, "Progressing").and_then(|own| own.last_update_time);
        own.is_rolling() || own.metadata.creation_timestamp.max(rolled) > Some(since)
    })
}
