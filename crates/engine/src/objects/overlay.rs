//! Lays an object from a file over the cluster's, leaving what `kubectl apply` would leave.

use planwatch_suc::applied;
use std::collections::BTreeSet;

use planwatch_suc::hash;
use serde_json::{Value, json};

use crate::model::{Drain, Meta, Plan, PlanContainer, PlanSecret, PlanSpec, PlanStatus, Workload, label};
use crate::objects::table::{Object, Objects};

impl Objects {
    pub fn overlay(&mut self, mut object: Object) {
        let key = object.metadata().key();
        match &mut object {
            Object::Plan(new) => {
                if let Some(old) = self.plans.get(&key).cloned() {
                    self.edit_plan(&old, new);
                } else {
                    new.unapplied = true;
                }
            }
            Object::Node(new) => {
                if let Some(old) = self.nodes.get(&key) {
                    inherit(&old.metadata, &mut new.metadata);
                    if new.spec.taints.is_empty() && !new.spec.states_taints {
                        new.spec.taints.clone_from(&old.spec.taints);
                    }
                    new.spec.unschedulable |= old.spec.unschedulable && !new.spec.states_unschedulable;
                    new.status.clone_from(&old.status);
                    if new.metadata.node_args.is_absent() {
                        new.metadata.node_args.clone_from(&old.metadata.node_args);
                    }
                }
            }
            Object::Deployment(new) => edit_workload(self.deployments.get(&key).map(|old| &**old), new),
            Object::StatefulSet(new) => edit_workload(self.stateful_sets.get(&key).map(|old| &**old), new),
            Object::PodDisruptionBudget(new) => {
                if let Some(old) = self.budgets.get(&key).filter(|old| old.spec == new.spec) {
                    new.status.clone_from(&old.status);
                }
            }
            Object::Namespace(new) => {
                if let Some(old) = self.namespaces.get(&key) {
                    inherit(&old.metadata, &mut new.metadata);
                }
            }
            _ => {}
        }
        self.insert(object);
    }

    fn edit_plan(&mut self, old: &Plan, new: &mut Plan) {
        inherit(&old.metadata, &mut new.metadata);
        let removed = removed_keys(old, new);
        new.metadata.labels.retain(|key, _| removed.is_empty() || !removed.contains(&applied::label_digest(key)));
        (new.status, new.edited) = (old.status.clone(), old.edited);
        let spec = comparable(&new.spec, old);
        let same_rollout = is_same_rollout(old, new, &spec);
        let same_pods = removed.is_empty() && makes_same_pods(old, new, &spec);
        let is_unchanged = same_rollout
            && same_pods
            && old.channel_digest == new.channel_digest
            && marshalled(&spec) == marshalled(&comparable(&old.spec, old));
        new.unapplied = old.unapplied || !is_unchanged;
        if is_unchanged {
            return;
        }
        if same_rollout {
            new.status.conditions.retain(|condition| {
                condition.kind == "LatestResolved" || (condition.kind == "Validated" && condition.is_true())
            });
        } else {
            // The nodes in progress keep their slots, and a channel that stays keeps its version.
            let applying = old.status.applying.clone();
            (new.status, new.metadata.creation_timestamp) = (PlanStatus { applying, ..PlanStatus::default() }, None);
            if follows_same_channel(old, new) {
                new.status.latest_version.clone_from(&old.status.latest_version);
            }
            // A hash also shows that SUC runs, so a Plan that it has never served gets none.
            if let Some(hash) = new.expected_hash().filter(|_| !old.status.latest_hash.is_empty()) {
                (new.status.latest_version, new.status.latest_hash) = (new.version(), hash);
            }
            self.events.retain(|_, event| !old.metadata.is(&event.involved_object.name, &event.involved_object.uid));
        }
        if same_rollout && same_pods {
            return;
        }
        // SUC replaces the Plan's Jobs, so how the present ones fare says nothing about the edit.
        let is_own = |meta: &Meta| meta.namespace == old.namespace() && meta.label(label::PLAN) == Some(old.name());
        self.jobs.retain(|_, job| !is_own(&job.metadata));
        self.pods.retain(|_, pod| !is_own(&pod.metadata));
    }
}

fn edit_workload(old: Option<&Workload>, new: &mut Workload) {
    if let Some(old) = old {
        inherit(&old.metadata, &mut new.metadata);
        new.spec.replicas = new.spec.replicas.or(old.spec.replicas);
        (new.status, new.rescaled) = (old.status.clone(), new.spec.replicas != old.spec.replicas);
    }
}

fn follows_same_channel(old: &Plan, new: &Plan) -> bool {
    old.spec.version.is_empty()
        && new.spec.version.is_empty()
        && old.spec.channel == new.spec.channel
        && old.channel_digest == new.channel_digest
}

/// The digests of the keys of the labels and annotations that applying `new` removes from the Jobs' pods.
fn removed_keys(old: &Plan, new: &Plan) -> BTreeSet<String> {
    old.digests.as_ref().zip(new.digests.as_ref()).map(|(old, new)| &old.applied_keys - &new.keys).unwrap_or_default()
}

/// Whether SUC's hash stays. `spec` is the new Plan's, made [`comparable`].
fn is_same_rollout(old: &Plan, new: &Plan, spec: &PlanSpec) -> bool {
    if new.spec.version.is_empty() && !follows_same_channel(old, new) {
        return false;
    }
    let same_hash = new.expected_hash().zip(old.hash()).map(|(expected, current)| expected == current);
    let same_fields = match (&old.digests, &new.digests) {
        (Some(old), Some(new)) => old.hashed_fields == new.hashed_fields,
        // With no digest to compare, only the hash itself tells.
        (None, Some(new)) if !new.hashed_fields.is_empty() => same_hash != Some(false),
        _ => true,
    };
    let same_inputs = same_fields
        && new.version() == old.version()
        && spec.service_account_name == old.spec.service_account_name
        && hash::hashed_secrets(spec) == hash::hashed_secrets(&old.spec);
    same_inputs || same_hash == Some(true)
}

/// Whether the pod template of the Plan's Jobs stays, its hash and version aside. SUC replaces a Job whose does not.
fn makes_same_pods(old: &Plan, new: &Plan, spec: &PlanSpec) -> bool {
    let same_digests = old.digests.as_ref().zip(new.digests.as_ref()).is_none_or(|(old, new)| {
        // Applying a file leaves the annotations that others have added.
        old.containers == new.containers && new.pod_metadata.is_subset(&old.pod_metadata)
    });
    let mut copied = new.metadata.labels.iter().filter(|(key, _)| hash::is_copied(key));
    same_digests
        && copied.all(|(key, value)| old.metadata.label(key) == Some(value))
        && pod_fields(spec) == pod_fields(&comparable(&old.spec, old))
}

/// What of a spec reaches the pod template, with SUC's defaults filled in.
fn pod_fields(spec: &PlanSpec) -> Value {
    let drain = spec.drain.clone().map(|drain| Drain {
        ignore_daemon_sets: drain.ignore_daemon_sets.or(Some(true)),
        delete_emptydir_data: Some(drain.delete_emptydir_data != Some(false) && drain.delete_local_data != Some(false)),
        delete_local_data: None,
        ..drain
    });
    let mut fields = marshalled(&PlanSpec { cordon: spec.cordon && drain.is_none(), drain, ..spec.clone() });
    let others = [
        "channel",
        "concurrency",
        "jobActiveDeadlineSecs",
        "nodeSelector",
        "postCompleteDelay",
        "postCompleteLabels",
        "version",
        "window",
    ];
    for key in others {
        fields[key] = Value::Null;
    }
    fields
}

fn marshalled(spec: &PlanSpec) -> Value {
    let mut value = json!(spec);
    hash::as_marshalled(&mut value);
    value
}

/// The spec without the fields that `old` could not have kept, if it comes from a snapshot of the first release.
fn comparable(spec: &PlanSpec, old: &Plan) -> PlanSpec {
    let mut spec = spec.clone();
    if old.digests.is_none() {
        spec.post_complete_delay.clear();
        spec.post_complete_labels.clear();
        spec.drain.iter_mut().for_each(|drain| drain.grace_period = None);
        for secret in &mut spec.secrets {
            *secret = PlanSecret { ignore_updates: false, default_mode: None, ..secret.clone() };
        }
        for container in spec.prepare.iter_mut().chain([&mut spec.upgrade]) {
            let PlanContainer { image, args, .. } = std::mem::take(container);
            *container = PlanContainer { image, args, ..PlanContainer::default() };
        }
    }
    spec
}

/// Keeps what the API server and other writers put in an object's metadata.
fn inherit(old: &Meta, new: &mut Meta) {
    let mut labels = old.labels.clone();
    labels.append(&mut new.labels);
    *new = Meta { labels, ..old.clone() };
}
