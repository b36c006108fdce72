//! Longhorn gives each instance manager a budget that allows nothing. It deletes that once the node is cordoned, its
//! volumes are detached, and its replicas satisfy the drain policy (`canDeleteInstanceManagerPDB` in its source).

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use serde_json::json;

use super::{Cordon, Hold, kubectl, patch, selects};
use crate::PodInfo;
use crate::facts::{Facts, NodeView, PodView};
use crate::model::{Budget, HeldReplica, Setting};
use crate::scheduling::storage;
use crate::{Fix, Key, Kind, Scope, text};

const COMPONENT: &str = "longhorn.io/component";
const INSTANCE_MANAGER: &str = "instance-manager";
/// Before Longhorn 1.5 a node had one of type `engine` and one of type `replica`.
const TYPE: &str = "longhorn.io/instance-manager-type";

const BLOCK: &str = "block-if-contains-last-replica";
const ALLOW_STOPPED: &str = "allow-if-replica-is-stopped";
const ALLOW: &str = "always-allow";
const EVICT: &str = "block-for-eviction";
const EVICT_LAST: &str = "block-for-eviction-if-contains-last-replica";

/// How long Longhorn waits by default for a failed replica, before it builds another.
const REPLENISHMENT: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn is_instance_manager(pod: &PodInfo) -> bool {
    pod.label(COMPONENT) == Some(INSTANCE_MANAGER)
}

pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    // These two go once no volume is attached, which only the drain of a cluster's one node is sure to bring about.
    let is_of_the_driver = || {
        let is_beside = |own: &PodView| is_instance_manager(own) && own.namespace == pod.namespace;
        matches!(&*budget.metadata.name, "csi-attacher" | "csi-provisioner")
            && matches!(&facts.nodes[..], [only] if facts.pods_on(only).any(is_beside))
    };
    selects(budget, COMPONENT, INSTANCE_MANAGER) || is_of_the_driver()
}

/// What a volume's replicas on the other nodes are good for, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    Healthy,
    /// A healthy one is on a node that is cordoned at the same time, so that each node waits for the other.
    Together,
    /// It has failed, is being rebuilt, or its node is down.
    Ailing,
    /// A healthy one is on a node that someone has cordoned.
    Cordoned,
    None,
}

struct Volume<'v> {
    name: &'v str,
    here: &'v HeldReplica,
    others: Vec<&'v HeldReplica>,
}

struct Longhorn<'l> {
    cordon: &'l Cordon<'l, 'l>,
    budget: &'l Budget,
}

pub(super) fn hold<'l>(cordon: &'l Cordon<'l, 'l>, budget: &'l Budget, pod: &PodInfo) -> Option<Hold> {
    if !is_instance_manager(pod) {
        return None;
    }
    let (facts, namespace) = (cordon.facts, &budget.metadata.namespace);
    let knows = |kind: Kind| {
        let is_listed = cordon.rollout.ask(facts.all(kind, Scope::Namespace(namespace.clone()))).is_some();
        (is_listed || facts.is_from_files()) && facts.undecodable().all(|(own, ..)| own != kind)
    };
    let (knows_replicas, knows_settings) = (knows(Kind::Replica), knows(Kind::Setting));
    let longhorn = Longhorn { cordon, budget };
    let by_policy = || {
        let hold = longhorn.by_policy().filter(|_| knows_replicas && pod.label(TYPE) != Some("engine"))?;
        Some(Hold { proven: hold.proven && knows_settings, ..hold })
    };
    longhorn.attached().or_else(by_policy)
}

impl<'l> Longhorn<'l> {
    fn setting(&self, name: &str) -> Option<&'l str> {
        let key = Key::new(&self.budget.metadata.namespace, name);
        self.cordon.facts.get(|layer| &layer.longhorn_settings, &key).map(|own| &*own.value)
    }

    fn policy(&self) -> &'static str {
        let value = self.setting(Setting::DRAIN_POLICY);
        let default = if self.setting(Setting::ALLOW_LAST_REPLICA) == Some("true") { ALLOW } else { BLOCK };
        [BLOCK, ALLOW_STOPPED, ALLOW, EVICT, EVICT_LAST].into_iter().find(|own| value == Some(own)).unwrap_or(default)
    }

    /// The Longhorn volumes that these pods keep attached to their node. A shared one is attached to its server's.
    fn used_by(&self, pods: impl Iterator<Item = &'l PodInfo>) -> BTreeSet<&'l str> {
        let facts = self.cordon.facts;
        let claims = pods.filter(|pod| pod.is_live()).flat_map(|pod| {
            pod.claims
                .iter()
                .filter_map(|own| facts.get(|layer| &layer.claims, &Key::new(&pod.namespace, &own.claim_name)))
        });
        let volumes =
            claims.filter_map(|claim| facts.get(|layer| &layer.volumes, &Key::new("", &claim.spec.volume_name)));
        let exclusive = volumes.filter(|own| own.spec.access_modes.iter().all(|mode| mode != "ReadWriteMany"));
        let names = exclusive.map(|own| &*own.metadata.name);
        names.filter(|name| facts.replicas_of(&self.budget.metadata.namespace, name).next().is_some()).collect()
    }

    fn attached(&self) -> Option<Hold> {
        let volumes = self.used_by(self.cordon.staying.iter().copied());
        let why = format!("a pod that the drain leaves there keeps {} attached", self.named(volumes.iter().copied())?);
        let fix = Fix::advice("Stop that pod before the drain, or let spec.drain.podSelector select it");
        Some(Hold { why, fixes: vec![fix], proven: true })
    }

    /// The volumes that have a replica on the node.
    fn volumes(&self) -> Vec<Volume<'l>> {
        let (facts, namespace, node) = (self.cordon.facts, &self.budget.metadata.namespace, self.cordon.node.name());
        let mut volumes: BTreeMap<&str, Volume> = BTreeMap::new();
        for here in facts.replicas_on(namespace, node) {
            let name = &*here.spec.volume_name;
            let others = facts.replicas_of(namespace, name).filter(|own| own.spec.node_id != node).collect();
            let volume = volumes.entry(name).or_insert(Volume { name, here, others });
            if here.is_healthy() {
                volume.here = here;
            }
        }
        volumes.into_values().collect()
    }

    fn by_policy(&self) -> Option<Hold> {
        let (policy, mut volumes) = (self.policy(), self.volumes());
        let is_last = |volume: &Volume| !volume.here.is_empty() && self.cover(volume) != Cover::Healthy;
        // A volume whose one replica is tied to the node is tied there too, and so stops with its evicted pod.
        let stops = |volume: &Volume| volume.here.is_stopped() || volume.is_strictly_local();
        volumes.retain(|volume| match policy {
            ALLOW => false,
            EVICT => !self.can_evict(volume),
            EVICT_LAST => is_last(volume) && !self.can_evict(volume),
            ALLOW_STOPPED => is_last(volume) && !stops(volume),
            _ => is_last(volume),
        });
        let names = self.named(volumes.iter().map(|volume| volume.name))?;
        let worst = volumes.iter().map(|volume| self.cover(volume)).max()?;
        let (what, proven) = match (policy, worst) {
            // A volume's own spec can allow two replicas on a node, and is not read.
            (EVICT, _) => (format!("no other node can take its replica of {names}"), false),
            (_, Cover::Together) => {
                (format!("every healthy replica of {names} is on a node that is drained at the same time"), false)
            }
            (EVICT_LAST, _) => {
                (format!("no other node can take the last healthy replica of {names}"), worst == Cover::None)
            }
            _ if volumes.iter().all(|volume| volume.here.has_failed()) => {
                (format!("no other node has a healthy replica of {names}"), false)
            }
            _ => {
                // The eviction of its own pod stops a replica for a moment, which may be enough.
                let used = self.used_by(
                    self.cordon.facts.pods_on(self.cordon.node).map(|pod| &**pod).filter(|_| policy == ALLOW_STOPPED),
                );
                let lasts = |volume: &Volume| self.cover(volume) >= Cover::Cordoned && !used.contains(volume.name);
                (format!("the node has the last healthy replica of {names}"), volumes.iter().any(lasts))
            }
        };
        let why = format!("{what}, and the {} is {policy}", Setting::DRAIN_POLICY);
        Some(Hold { why, fixes: self.fixes(policy, &volumes, worst), proven })
    }

    fn cover(&self, volume: &Volume) -> Cover {
        let (cordon, facts) = (self.cordon, self.cordon.facts);
        let of = |replica: &&HeldReplica| {
            let Some(node) = facts.node(&replica.spec.node_id) else { return Cover::None };
            let mut managers = facts.pods_on(node).filter(|pod| is_instance_manager(pod));
            if replica.is_healthy() && self.is_drained_meanwhile(node) {
                Cover::Together
            } else if self.is_on_its_way(replica, node) {
                Cover::Healthy
            } else if !replica.is_healthy() || node.not_ready().is_some() || managers.any(|pod| cordon.is_ailing(pod)) {
                Cover::Ailing
            } else if node.spec.unschedulable {
                Cover::Cordoned
            } else {
                Cover::Healthy
            }
        };
        volume.others.iter().map(of).min().unwrap_or(Cover::None)
    }

    /// One that has lost its budget already gets through its drain, and comes back.
    fn is_drained_meanwhile(&self, node: &NodeView) -> bool {
        let facts = self.cordon.facts;
        self.cordon.together.is_some_and(|nodes| nodes.contains(&node.index))
            && facts.pods_on(node).any(|pod| is_instance_manager(pod) && !facts.budgets_over(pod).is_empty())
    }

    /// Whether it is the rollout that has taken the replica away, and Longhorn is to be given the time to rebuild it.
    fn is_on_its_way(&self, replica: &HeldReplica, node: &NodeView) -> bool {
        let is_rebuilding = replica.is_empty() && replica.spec.desire_state == "running";
        let is_back_soon = || is_rebuilding || self.is_recent(&replica.spec.failed_at);
        let is_upgrading = self.cordon.facts.holds_a_slot(node) && !replica.is_empty();
        is_upgrading || (self.cordon.is_under_way() && self.cordon.is_open(node) && is_back_soon())
    }

    fn is_recent(&self, time: &str) -> bool {
        time.parse().is_ok_and(|time| !self.cordon.facts.is_older(time, REPLENISHMENT))
    }

    /// Whether Longhorn has a node to which to move the replica, or is moving it.
    fn can_evict(&self, volume: &Volume) -> bool {
        let (cordon, facts) = (self.cordon, self.cordon.facts);
        let is_new = |own: &&HeldReplica| {
            (own.is_empty() && !own.spec.node_id.is_empty()) || self.is_recent(&own.spec.healthy_at)
        };
        let may_share = self.setting(Setting::SOFT_ANTI_AFFINITY) == Some("true");
        let is_free = |node: &NodeView| {
            let is_taken = volume.others.iter().any(|own| own.spec.node_id == node.name() && !own.has_failed());
            cordon.is_open(node)
                && (may_share || !is_taken)
                && (facts.holds_a_slot(node) || facts.pods_on(node).any(|pod| is_instance_manager(pod)))
        };
        let is_moving = cordon.node.spec.unschedulable && volume.others.iter().any(is_new);
        let has_a_node = !volume.is_strictly_local() && facts.nodes.iter().any(is_free);
        if has_a_node && matches!(self.policy(), EVICT | EVICT_LAST) {
            let why = "a node is assumed to have room for a replica: free space, tags and a volume's own anti-affinity are not read";
            cordon.note_unread("Longhorn's budgets", why);
        }
        is_moving || has_a_node
    }

    fn fixes(&self, policy: &str, volumes: &[Volume], worst: Cover) -> Vec<Fix> {
        let set = |purpose: &str, value: &str| {
            let command = patch(self.budget, "settings.longhorn.io", Setting::DRAIN_POLICY, &json!({ "value": value }));
            Fix::command(purpose, command)
        };
        if policy == EVICT {
            let fix = set("To move only a volume's last healthy replica", EVICT_LAST);
            return vec![Fix::advice("Add a node to Longhorn, with room for the replicas"), fix];
        }
        let can_move = volumes.iter().all(|volume| self.can_evict(volume));
        let mut fixes = Vec::new();
        match worst {
            Cover::Together => return vec![Fix::set("To drain one node at a time", "concurrency", 1)],
            Cover::Cordoned => fixes.push(Fix::advice("Uncordon a node that has another of its replicas")),
            _ => {}
        }
        let (lone, ailing): (Vec<&Volume>, Vec<&Volume>) = volumes.iter().partition(|volume| volume.others.is_empty());
        for volume in lone.iter().filter(|volume| self.can_evict(volume)) {
            let command =
                patch(self.budget, "volumes.longhorn.io", volume.name, &json!({ "spec": { "numberOfReplicas": 2 } }));
            let caution = Some("Longhorn builds it while the volume is attached.".into());
            fixes.push(Fix { caution, ..Fix::command(&format!("To give {} a second replica", volume.name), command) });
        }
        if let Some(volume) = ailing.first() {
            let selector = text::shell(&format!("longhornvolume={}", volume.name));
            let list = format!("{} get replicas.longhorn.io -l {selector}", kubectl(self.budget));
            fixes.push(Fix::command("Get a second replica healthy before the drain. To see them", list));
        }
        fixes.extend(can_move.then(|| set("To have Longhorn move such replicas off a cordoned node", EVICT_LAST)));
        let risk = "The volume is down meanwhile, and its data is lost if the node does not come back.";
        fixes.push(set("To drain it all the same", ALLOW).losing(risk));
        fixes
    }

    /// The volumes in words, each with its claim where that is known. `None` if there are none.
    fn named(&self, volumes: impl Iterator<Item = &'l str>) -> Option<String> {
        let facts = self.cordon.facts;
        let with_claim = |name: &str| {
            // A name is not worth a gap, so nothing is recorded if the volumes cannot be read.
            _ = storage(facts);
            let volume = facts.get(|layer| &layer.volumes, &Key::new("", name));
            let claim = volume.and_then(|own| own.spec.claim_ref.as_ref());
            claim.map_or_else(|| name.into(), |claim| format!("{name} (claim {}/{})", claim.namespace, claim.name))
        };
        let names: Vec<String> = volumes.map(with_claim).collect();
        let noun = if names.len() == 1 { "volume" } else { "volumes" };
        (!names.is_empty()).then(|| format!("Longhorn's {noun} {}", text::some(&names, 5)))
    }
}

impl Volume<'_> {
    fn is_strictly_local(&self) -> bool {
        self.others.is_empty() && !self.here.spec.hard_node_affinity.is_empty()
    }
}
