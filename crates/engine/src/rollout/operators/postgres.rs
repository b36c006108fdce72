//! CloudNativePG keeps two budgets for a database: one that never lets the primary go, and from three instances one
//! that lets one replica go. When the primary's node is cordoned it promotes a replica elsewhere, and the old primary
//! leaves as a replica (`setPrimaryOnSchedulableNode` in its source).

use serde_json::json;

use super::{Cordon, Hold, kubectl, patch, selects};
use crate::PodInfo;
use crate::facts::Facts;
use crate::model::{Budget, Scalar};
use crate::{Fix, text};

const CLUSTER: &str = "cnpg.io/cluster";
/// Today's label, and the one before it.
const ROLES: [&str; 2] = ["cnpg.io/instanceRole", "role"];

/// Poolers, and the Jobs that set an instance up, have the database's label too.
pub(super) fn is_instance(pod: &PodInfo) -> bool {
    let has = |key| pod.label(key).is_some();
    has(CLUSTER) && !has("cnpg.io/poolerName") && !has("cnpg.io/jobRole") && !pod.is_owned_by("ReplicaSet")
}

fn is_for(budget: &Budget, role: &str) -> bool {
    ROLES.iter().any(|key| selects(budget, key, role))
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_instance(pod)
        && pod.label(CLUSTER).is_some_and(|name| selects(budget, CLUSTER, name))
        && (is_for(budget, "primary") || is_for(budget, "replica"))
}

struct Database<'d> {
    cordon: &'d Cordon<'d, 'd>,
    budget: &'d Budget,
    name: &'d str,
    instances: Vec<&'d PodInfo>,
}

pub(super) fn hold<'d>(cordon: &'d Cordon<'d, 'd>, budget: &'d Budget, pod: &'d PodInfo) -> Option<Hold> {
    let name = pod.label(CLUSTER)?;
    let mut instances = cordon.pods(&pod.namespace, CLUSTER, name);
    instances.retain(|pod| is_instance(pod));
    let database = Database { cordon, budget, name, instances };
    if is_for(budget, "primary") { database.switchover(pod) } else { database.eviction(pod) }
}

impl Database<'_> {
    fn switchover(&self, primary: &PodInfo) -> Option<Hold> {
        let cordon = self.cordon;
        let others: Vec<&PodInfo> = self.instances.iter().copied().filter(|pod| pod.name != primary.name).collect();
        if others.is_empty() {
            return self.alone();
        }
        let can_take_over = |pod: &&PodInfo| match cordon.facts.node(&pod.node_name) {
            Some(node) if !cordon.is_here(pod) => cordon.is_open(node),
            None if pod.is_bound() => true,
            _ => cordon.can_move(pod),
        };
        let (ailing, sound): (Vec<&PodInfo>, Vec<&PodInfo>) = others.iter().partition(|pod| cordon.is_ailing(pod));
        if sound.is_empty() {
            return Some(self.unready("has no second ready instance to take over from its primary"));
        }
        if !sound.iter().any(can_take_over) {
            return Some(
                self.crowded("has no second ready instance on a node that is not cordoned", ailing.is_empty()),
            );
        }
        cordon
            .note_unread("CloudNativePG's budgets", "whether the replica that must take over is streaming is not read");
        // The operator waits for an instance that runs and is not ready, but not for one that is Pending.
        (!ailing.is_empty() && ailing.iter().all(|pod| pod.status.phase == "Running"))
            .then(|| self.unready("has an instance that is not ready, and does not switch over until it is"))
    }

    fn alone(&self) -> Option<Hold> {
        let mut budgets = self.cordon.facts.budgets.iter();
        let has_replicas = budgets.any(|own| {
            own.metadata.namespace == self.budget.metadata.namespace
                && selects(own, CLUSTER, self.name)
                && is_for(own, "replica")
        });
        let why = "has no second instance to take over from its primary";
        if has_replicas {
            return (!self.cordon.is_under_way()).then(|| self.unready(why));
        }
        let second = Fix::command("To give it a second instance", self.patch(&json!({ "instances": 2 })));
        Some(self.held(why, vec![second, self.without_budgets()], true))
    }

    /// The replicas' budget, which the old primary comes under too. So it is instances that are counted, not roles.
    fn eviction(&self, pod: &PodInfo) -> Option<Hold> {
        let cordon = self.cordon;
        let least = self.budget.spec.min_available.as_ref().and_then(Scalar::milli)? / 1000;
        let instances = usize::try_from(least).ok()?.saturating_add(2);
        // An evicted instance has no pod for a moment.
        let missing = if cordon.is_under_way() { 0 } else { instances.saturating_sub(self.instances.len()) };
        let down = missing.saturating_add(self.instances.iter().filter(|pod| cordon.is_ailing(pod)).count());
        if down > usize::from(cordon.is_ailing(pod)) {
            return Some(self.unready("lets only one replica be down, and another is not ready"));
        }
        let is_tied = |pod: &&&PodInfo| {
            (cordon.is_here(pod) || !pod.is_bound()) && !cordon.is_ailing(pod) && !cordon.can_move(pod)
        };
        (self.instances.iter().filter(is_tied).count() > 1)
            .then(|| self.crowded("lets only one replica be down, and has two instances that can run only there", true))
    }

    fn unready(&self, why: &str) -> Hold {
        let selector = text::shell(&format!("{CLUSTER}={}", self.name));
        let list = format!("{} get pods -o wide -l {selector}", kubectl(self.budget));
        self.held(why, vec![Fix::command("Get its instances ready before the drain. To see them", list)], false)
    }

    fn crowded(&self, why: &str, is_lasting: bool) -> Hold {
        let fixes = vec![Fix::advice("Give each instance a node of its own, and uncordon it"), self.without_budgets()];
        self.held(why, fixes, is_lasting && !self.cordon.facts.has_autoscaler())
    }

    fn without_budgets(&self) -> Fix {
        let fix = Fix::command("To drain it all the same", self.patch(&json!({ "enablePDB": false })));
        Fix { caution: Some("The database is then down while its node is upgraded.".into()), ..fix }
    }

    fn patch(&self, spec: &serde_json::Value) -> String {
        patch(self.budget, "clusters.postgresql.cnpg.io", self.name, &json!({ "spec": spec }))
    }

    fn held(&self, why: &str, fixes: Vec<Fix>, proven: bool) -> Hold {
        let why = format!("the CloudNativePG database {}/{} {why}", self.budget.metadata.namespace, self.name);
        let facts = self.cordon.facts;
        Hold { why, fixes, proven: proven && (facts.knows_every_pod() || facts.is_from_files()) }
    }
}
