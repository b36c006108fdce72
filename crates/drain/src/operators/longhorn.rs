//! Longhorn gives each instance manager a budget that allows nothing. It deletes that once the node is cordoned, its
//! volumes are detached, and its replicas satisfy the drain policy (`canDeleteInstanceManagerPDB` in its source).

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use planwatch_cluster::model::{Budget, HeldReplica, ReplicaSpec, ReplicaStatus, Selector, Setting};
use planwatch_cluster::{Edits, Facts, Key, Kind, NodeView, PodInfo, Scope};
use planwatch_scheduler::storage;

use super::hold::LonghornPolicy::AllowStopped;
use super::hold::LonghornPolicy::AlwaysAllow;
use super::hold::LonghornPolicy::BlockLastReplica;
use super::hold::LonghornPolicy::Evict;
use super::hold::LonghornPolicy::EvictLastReplica;
use crate::operators::cordon::{Cordon, labelled};
use crate::operators::hold::{Hold, LonghornHold, LonghornPolicy, VolumeName};
use crate::remedy::{Advice, Remedy};

const COMPONENT: &str = "longhorn.io/component";
const INSTANCE_MANAGER: &str = "instance-manager";
/// Before Longhorn 1.5 a node had one of type `engine` and one of type `replica`.
const TYPE: &str = "longhorn.io/instance-manager-type";
/// How long Longhorn waits by default for a failed replica, before it builds another.
const REPLENISHMENT: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn is_instance_manager(pod: &PodInfo) -> bool {
    pod.label(COMPONENT) == Some(INSTANCE_MANAGER)
}

pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    // These two go once no volume is attached, which only the drain of Longhorn's one node is sure to bring about.
    let has_one_node = || {
        let managers = labelled(facts, &pod.namespace, COMPONENT, INSTANCE_MANAGER);
        managers.first().is_some_and(|first| managers.iter().all(|own| own.node_name == first.node_name))
    };
    let is_of_the_driver = || matches!(&*budget.metadata.name, "csi-attacher" | "csi-provisioner") && has_one_node();
    budget.selects(COMPONENT, INSTANCE_MANAGER) || is_of_the_driver()
}

/// The state of a volume's best replica on the other nodes, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    Healthy,
    /// A healthy one is on a node that is cordoned at the same time, so that each node waits for the other.
    Together,
    /// It has failed, is being rebuilt, or its node is down.
    Failing,
    /// A healthy one is on a node that someone has cordoned.
    Cordoned,
    None,
}

struct Volume<'v> {
    name: &'v str,
    here: &'v HeldReplica,
    others: Vec<&'v HeldReplica>,
}

impl Volume<'_> {
    fn is_strictly_local(&self) -> bool {
        self.others.is_empty() && !self.here.spec.hard_node_affinity.is_empty()
    }
}

struct Longhorn<'l> {
    cordon: &'l Cordon<'l, 'l>,
    facts: &'l Facts<'l>,
    namespace: &'l str,
}

pub(super) fn hold<'l>(cordon: &'l Cordon<'l, 'l>, budget: &'l Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    if !is_instance_manager(pod) {
        return None;
    }
    let (facts, namespace) = (cordon.facts, &budget.metadata.namespace);
    let knows = |kind: Kind| {
        let is_listed = cordon.unknowns.ask(facts.all(kind, Scope::Namespace(namespace.clone()))).is_some();
        (is_listed || facts.is_from_files()) && facts.undecodable().all(|(own, ..)| own != kind)
    };
    let (knows_replicas, knows_settings) = (knows(Kind::Replica), knows(Kind::Setting));
    let longhorn = Longhorn { cordon, facts, namespace };
    let by_policy = || {
        let (hold, proven) = longhorn.by_policy().filter(|_| knows_replicas && pod.label(TYPE) != Some("engine"))?;
        Some((hold, proven && knows_settings))
    };
    knows(Kind::Volume);
    longhorn
        .attached()
        .or_else(by_policy)
        .or_else(|| longhorn.attached_without_pod().filter(|_| pod.label(TYPE) != Some("replica")))
}

impl<'l> Longhorn<'l> {
    fn setting(&self, name: &str) -> Option<&'l str> {
        self.facts.get(|layer| &layer.longhorn_settings, &Key::new(self.namespace, name)).map(|own| &*own.value)
    }

    fn policy(&self) -> LonghornPolicy {
        let value = self.setting(Setting::DRAIN_POLICY);
        let default =
            if self.setting(Setting::ALLOW_LAST_REPLICA) == Some("true") { AlwaysAllow } else { BlockLastReplica };
        LonghornPolicy::ALL.into_iter().find(|policy| value == Some(policy.value())).unwrap_or(default)
    }

    /// The Longhorn volumes that these pods keep attached to their node. A shared one is attached to its server's.
    fn used_by(&self, pods: impl Iterator<Item = &'l PodInfo>) -> BTreeSet<&'l str> {
        let volumes = pods.filter(|pod| pod.is_live()).flat_map(|pod| self.facts.volumes_of(pod));
        let exclusive = volumes.filter(|volume| volume.spec.access_modes.iter().all(|mode| mode != "ReadWriteMany"));
        let names = exclusive.map(|volume| &*volume.metadata.name);
        names.filter(|name| self.facts.replicas.of(self.namespace, name).next().is_some()).collect()
    }

    fn held(&self, why: LonghornHold, volumes: Vec<VolumeName>) -> Option<Hold> {
        (!volumes.is_empty()).then(|| Hold::Longhorn {
            namespace: self.namespace.into(),
            why,
            policy: self.policy(),
            volumes,
        })
    }

    fn attached(&self) -> Option<(Hold, bool)> {
        let volumes = self.used_by(self.cordon.staying.iter().copied()).into_iter().map(|name| self.named(name));
        Some((self.held(LonghornHold::Attached, volumes.collect())?, true))
    }

    /// Longhorn also attaches a volume for a backup or a rebuild, which ends by itself.
    fn attached_without_pod(&self) -> Option<(Hold, bool)> {
        let facts = self.facts;
        let volumes = facts.each(|layer| &layer.longhorn_volumes).filter(|volume| {
            volume.metadata.namespace == self.namespace && volume.status.current_node_id == self.cordon.node.name()
        });
        let mut volumes: Vec<VolumeName> = volumes.map(|volume| self.named(&volume.metadata.name)).collect();
        let knows_users = || facts.is_from_files() || (facts.knows_every_pod() && storage(facts).is_ok());
        if volumes.is_empty() || self.setting(Setting::DETACH_WHEN_CORDONED) == Some("true") || !knows_users() {
            return None;
        }
        let is_used = |claim: &Key| {
            let shapes = facts.pods.shapes_matching(Some(&claim.namespace), &Selector::default());
            let mut shapes = shapes.into_iter().map(|shape| facts.pods.shape(shape));
            shapes.any(|pod| !pod.is_finished() && pod.claims.iter().any(|own| *own.claim_name == *claim.name))
        };
        volumes.retain(|volume| !volume.claim.as_ref().is_some_and(is_used));
        Some((self.held(LonghornHold::AttachedWithoutPod, volumes)?, false))
    }

    /// The volumes that have a replica on the node.
    fn volumes(&self) -> Vec<Volume<'l>> {
        let (facts, node) = (self.facts, self.cordon.node.name());
        let mut volumes: BTreeMap<&str, Volume> = BTreeMap::new();
        for here in facts.replicas.on(self.namespace, node) {
            let name = &*here.spec.volume_name;
            let others = facts.replicas.of(self.namespace, name).filter(|own| own.spec.node_id != node).collect();
            let volume = volumes.entry(name).or_insert(Volume { name, here, others });
            if here.is_healthy() {
                volume.here = here;
            }
        }
        volumes.into_values().collect()
    }

    fn by_policy(&self) -> Option<(Hold, bool)> {
        let (policy, mut volumes) = (self.policy(), self.volumes());
        let is_last = |volume: &Volume| !volume.here.is_empty() && self.cover(volume) != Cover::Healthy;
        // A volume whose one replica is tied to the node is tied there too, and so stops with its evicted pod.
        // So does one whose pod has nowhere to go.
        let pods = self.facts.pods_on(self.cordon.node).map(|pod| &**pod);
        let detached =
            self.used_by(pods.filter(|pod| policy == AllowStopped && pod.has_claims() && self.cordon.is_stranded(pod)));
        let stops =
            |volume: &Volume| volume.here.is_stopped() || volume.is_strictly_local() || detached.contains(volume.name);
        volumes.retain(|volume| match policy {
            AlwaysAllow => false,
            Evict => !self.can_evict(volume),
            EvictLastReplica => is_last(volume) && !self.can_evict(volume),
            AllowStopped => is_last(volume) && !stops(volume),
            BlockLastReplica => is_last(volume),
        });
        let worst = volumes.iter().map(|volume| self.cover(volume)).max()?;
        let (why, proven) = match (policy, worst) {
            // A volume's own spec can allow two replicas on a node, and is not read.
            (Evict, _) => (LonghornHold::NoNodeForReplica, false),
            (_, Cover::Together) => (LonghornHold::DrainedTogether, false),
            (EvictLastReplica, _) => (LonghornHold::NoNodeForReplica, worst == Cover::None),
            _ if volumes.iter().all(|volume| volume.here.has_failed()) => (LonghornHold::NoHealthyReplica, false),
            _ => {
                // The eviction of its own pod stops a replica for a moment, which may be enough.
                let used = self
                    .used_by(self.facts.pods_on(self.cordon.node).map(|pod| &**pod).filter(|_| policy == AllowStopped));
                let lasts = |volume: &Volume| self.cover(volume) >= Cover::Cordoned && !used.contains(volume.name);
                let why = if worst == Cover::Cordoned {
                    LonghornHold::OthersCordoned
                } else {
                    LonghornHold::LastHealthyReplica
                };
                (why, volumes.iter().any(lasts))
            }
        };
        let named = |volume: &Volume| VolumeName {
            has_other_replicas: !volume.others.is_empty(),
            free_node: self.free_node(volume).map(|node| node.name().into()),
            ..self.named(volume.name)
        };
        Some((self.held(why, volumes.iter().map(named).collect())?, proven))
    }

    fn cover(&self, volume: &Volume) -> Cover {
        let (cordon, facts) = (self.cordon, self.facts);
        let of = |replica: &&HeldReplica| {
            let Some(node) = facts.node(&replica.spec.node_id) else { return Cover::None };
            let mut managers = facts.pods_on(node).filter(|pod| is_instance_manager(pod));
            if replica.is_healthy() && self.is_drained_meanwhile(node) {
                Cover::Together
            } else if self.is_coming_back(replica, node) {
                Cover::Healthy
            } else if !replica.is_healthy() || node.not_ready().is_some() || managers.any(|pod| cordon.is_failing(pod))
            {
                Cover::Failing
            } else if node.spec.unschedulable {
                Cover::Cordoned
            } else {
                Cover::Healthy
            }
        };
        volume.others.iter().map(of).min().unwrap_or(Cover::None)
    }

    /// A node that has already lost its budget gets through its drain, and comes back.
    fn is_drained_meanwhile(&self, node: &NodeView) -> bool {
        self.cordon.together.is_some_and(|nodes| nodes.contains(&node.index))
            && self.facts.pods_on(node).any(|pod| is_instance_manager(pod) && !self.facts.budgets_over(pod).is_empty())
    }

    /// Whether the maintenance has taken the replica away, so that Longhorn must be given time to rebuild it.
    fn is_coming_back(&self, replica: &HeldReplica, node: &NodeView) -> bool {
        let is_rebuilding = replica.is_empty() && replica.spec.desire_state == "running";
        let is_back_soon = || is_rebuilding || self.is_recent(&replica.spec.failed_at);
        let is_in_maintenance = self.cordon.is_in_maintenance(node) && !replica.is_empty();
        is_in_maintenance || (self.cordon.is_under_way() && self.cordon.is_open(node) && is_back_soon())
    }

    fn is_recent(&self, time: &str) -> bool {
        time.parse().is_ok_and(|time| !self.facts.is_older(time, REPLENISHMENT))
    }

    /// A node that could take one more replica of the volume.
    fn free_node(&self, volume: &Volume) -> Option<&'l NodeView<'l>> {
        let (cordon, facts) = (self.cordon, self.facts);
        let may_share = self.setting(Setting::SOFT_ANTI_AFFINITY) == Some("true");
        let is_free = |node: &&NodeView| {
            let is_taken = volume.others.iter().any(|other| other.spec.node_id == node.name() && !other.has_failed());
            cordon.is_open(node)
                && (may_share || !is_taken)
                && (cordon.is_in_maintenance(node) || facts.pods_on(node).any(|pod| is_instance_manager(pod)))
        };
        facts.nodes.iter().filter(|_| !volume.is_strictly_local()).find(is_free)
    }

    /// Whether Longhorn has a node to which to move the replica, or is moving it.
    fn can_evict(&self, volume: &Volume) -> bool {
        let is_new = |own: &&HeldReplica| {
            (own.is_empty() && !own.spec.node_id.is_empty()) || self.is_recent(&own.spec.healthy_at)
        };
        let has_a_node = self.free_node(volume).is_some();
        if has_a_node {
            let why = "a node is assumed to have room for a replica: free space, tags and a volume's own anti-affinity are not read";
            self.cordon.note_unread("Longhorn's budgets", why);
        }
        has_a_node || (self.cordon.node.spec.unschedulable && volume.others.iter().any(is_new))
    }

    fn named(&self, name: &str) -> VolumeName {
        // The claim's name is not worth an entry under "Not checked" if the volumes cannot be read.
        _ = storage(self.facts);
        let claim =
            self.facts.get(|layer| &layer.volumes, &Key::new("", name)).and_then(|own| own.spec.claim_ref.as_ref());
        let claim = claim.map(|claim| Key::new(&claim.namespace, &claim.name));
        VolumeName { name: name.into(), claim, has_other_replicas: true, free_node: None }
    }
}

pub(super) fn remedies(
    namespace: &str,
    why: LonghornHold,
    policy: LonghornPolicy,
    volumes: &[VolumeName],
) -> Vec<Remedy> {
    let set = |policy| Remedy::LonghornPolicy { namespace: namespace.into(), policy };
    let mut remedies = match why {
        LonghornHold::Attached => return vec![Remedy::Advice(Advice::StopAttachedPod)],
        LonghornHold::AttachedWithoutPod => return vec![Remedy::Advice(Advice::DetachVolume)],
        LonghornHold::DrainedTogether => return vec![Remedy::OneNodeAtATime],
        _ if policy == Evict => return vec![Remedy::Advice(Advice::AddLonghornNode), set(EvictLastReplica)],
        LonghornHold::OthersCordoned => vec![Remedy::Advice(Advice::UncordonReplicaNode)],
        _ => Vec::new(),
    };
    let key = |volume: &VolumeName| Key::new(namespace, &volume.name);
    let (degraded, single): (Vec<_>, Vec<_>) = volumes.iter().partition(|volume| volume.has_other_replicas);
    let replicas: Option<Vec<(Key, String)>> =
        single.iter().map(|volume| Some((key(volume), volume.free_node.clone()?))).collect();
    remedies.extend(replicas.filter(|replicas| !replicas.is_empty()).map(Remedy::LonghornReplicas));
    remedies.extend(degraded.first().map(|volume| Remedy::Advice(Advice::RepairReplica(key(volume)))));
    remedies
        .extend([EvictLastReplica, AllowStopped, AlwaysAllow].into_iter().filter(|other| *other != policy).map(set));
    remedies
}

pub(super) fn set_policy(namespace: &str, policy: LonghornPolicy, edits: &mut Edits) {
    let setting = Setting { value: policy.value().into(), ..Setting::default() };
    edits.objects.longhorn_settings.insert(Key::new(namespace, Setting::DRAIN_POLICY), setting.into());
}

pub(super) fn add_replica(volume: &Key, node: &str, edits: &mut Edits) {
    let (volume_name, node_id) = (volume.name.as_str().into(), node.into());
    let spec = ReplicaSpec { volume_name, node_id, healthy_at: "built".into(), ..ReplicaSpec::default() };
    let replica = HeldReplica { spec, status: ReplicaStatus::default() };
    edits
        .objects
        .longhorn_replicas
        .insert(Key::new(&volume.namespace, &format!("{}-new", volume.name)), replica.into());
}
