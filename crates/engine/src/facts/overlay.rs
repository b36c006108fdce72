//! Lays an object from a file over the cluster's, leaving what `kubectl apply` would leave.

use crate::model::{Meta, Plan, PlanSpec, PlanStatus, label};
use crate::{Object, Snapshot};

impl Snapshot {
    pub fn overlay(&mut self, mut object: Object) {
        let key = object.metadata().key();
        match &mut object {
            Object::Plan(new) => {
                if let Some(old) = self.plans.get(&key).cloned() {
                    self.edit_plan(&old, new);
                }
            }
            Object::Node(new) => {
                if let Some(old) = self.nodes.get(&key) {
                    inherit(&old.metadata, &mut new.metadata);
                    new.status.clone_from(&old.status);
                }
            }
            Object::Deployment(new) => {
                if let Some(old) = self.deployments.get(&key) {
                    inherit(&old.metadata, &mut new.metadata);
                    new.status.clone_from(&old.status);
                }
            }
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
        new.status.clone_from(&old.status);
        if new.spec == old.spec {
            return;
        }
        let hashed = |plan: &Plan| {
            (
                plan.spec.version.clone(),
                plan.spec.channel.clone(),
                plan.spec.service_account_name.clone(),
                plan.spec.secrets.clone(),
            )
        };
        if hashed(new) == hashed(old) {
            new.status.conditions.retain(|condition| {
                condition.kind == "LatestResolved" || (condition.kind == "Validated" && condition.is_true())
            });
        } else {
            // A new rollout, of a Plan that SUC has yet to see.
            (new.status, new.metadata.creation_timestamp) = (PlanStatus::default(), None);
            new.metadata.uid.clear();
            self.events.retain(|_, event| !old.metadata.is(&event.involved_object.name, &event.involved_object.uid));
        }
        // Any other edit replaces the Plan's Jobs, so how the present ones fare says nothing about it.
        let PlanSpec { concurrency, node_selector, window, .. } = old.spec.clone();
        if (PlanSpec { concurrency, node_selector, window, ..new.spec.clone() }) == old.spec {
            return;
        }
        let is_own = |meta: &Meta| meta.namespace == old.namespace() && meta.label(label::PLAN) == Some(old.name());
        self.jobs.retain(|_, job| !is_own(&job.metadata));
        self.pods.retain(|_, pod| !is_own(&pod.metadata));
    }
}

/// Keeps what the API server and other writers put in an object's metadata.
fn inherit(old: &Meta, new: &mut Meta) {
    let mut labels = old.labels.clone();
    labels.append(&mut new.labels);
    *new = Meta { labels, ..old.clone() };
}
