//! Where a pod's claims let it go: to its bound volumes, or to where a claim that waits for it can get one.

use planwatch_cluster::model::{ClaimSpec, HeldVolume, Node, NodeTerms, Scalar, StorageClass, TopologyLabel};
use planwatch_cluster::{Facts, Key, Kind, Known, PodInfo, Scope, Unknown};

use crate::objection::Objection;

/// Each label that puts a volume in a zone or region, with the one that replaced it.
const ZONES: [(&str, &str); 4] = [
    ("topology.kubernetes.io/zone", ""),
    ("topology.kubernetes.io/region", ""),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];

enum Binding<'a> {
    Bound(&'a HeldVolume),
    /// It waits for its first pod. These are the volumes that it could take, smallest first.
    Waiting(&'a StorageClass, Vec<&'a HeldVolume>),
    /// No node will do, for this reason.
    Nowhere(&'static str),
}

#[derive(Default)]
pub(super) struct Volumes<'a> {
    claims: Vec<(&'a str, Binding<'a>)>,
    pub doubt: Option<&'static str>,
}

/// Whether the claims and volumes are all known. Asking is what gets them read.
pub fn storage(facts: &Facts) -> Known<()> {
    facts.all(Kind::PersistentVolumeClaim, Scope::Cluster).and(facts.all(Kind::PersistentVolume, Scope::Cluster))
}

/// What is not known of the room for a pod's volumes.
pub fn volume_limits(facts: &Facts, pod: &PodInfo) -> Option<Unknown> {
    Volumes::new(facts, pod).limits()
}

impl<'a> Volumes<'a> {
    pub fn new(facts: &Facts<'a>, pod: &'a PodInfo) -> Self {
        let mut volumes = Self::default();
        for source in &pod.claims {
            let is_listed = storage(facts).is_ok();
            let stored = facts.get(|layer| &layer.claims, &Key::new(&pod.namespace, &source.claim_name));
            let template = source.template.as_ref().filter(|_| is_listed).map(|template| &template.spec);
            let binding = match stored.map(|claim| &claim.spec).or(template) {
                Some(spec) => bind(facts, pod, &source.claim_name, spec, stored.is_some()),
                // A pod that was placed had its claim, so the list is merely older than the pod.
                None if is_listed && !source.claim_name.is_empty() && !pod.is_bound() => {
                    Some(Binding::Nowhere("does not exist"))
                }
                None => None,
            };
            match binding {
                Some(binding) => volumes.claims.push((&source.claim_name, binding)),
                None => volumes.doubt = Some("its volumes"),
            }
        }
        volumes
    }

    /// What is not known if one of them is a CSI volume, or will be: the pod may not fit where everything else does.
    pub fn limits(&self) -> Option<Unknown> {
        let is_csi = |(_, binding): &(&str, Binding)| match binding {
            Binding::Bound(volume) => volume.spec.csi.is_some(),
            Binding::Waiting(class, _) => !class.provisioner.contains('/'),
            Binding::Nowhere(_) => false,
        };
        let why = "a node's limit on attached volumes and a CSI driver's free capacity are not read";
        self.claims.iter().any(is_csi).then(|| Unknown::new("Room for CSI volumes", why))
    }

    /// The node affinities of its bound volumes.
    pub fn terms(&self) -> impl Iterator<Item = &'a NodeTerms> {
        self.claims.iter().filter_map(|(_, binding)| match binding {
            Binding::Bound(volume) => volume.spec.node_affinity.required.as_deref(),
            _ => None,
        })
    }

    pub fn objections(&self, node: &Node) -> Vec<Objection<'a>> {
        let mut taken: Vec<&str> = Vec::new();
        let objections = self.claims.iter().filter_map(|(claim, binding)| match binding {
            Binding::Bound(volume) => (!reaches(volume, node) || !is_in_zone(volume, node))
                .then_some(Objection::Volume { claim, volume: &volume.metadata.name }),
            Binding::Waiting(class, volumes) => {
                let free =
                    volumes.iter().find(|volume| reaches(volume, node) && !taken.contains(&&*volume.metadata.name));
                taken.extend(free.map(|free| &*free.metadata.name));
                let why = "has no free volume on the node, and its class cannot make one there";
                (free.is_none() && !provisions(class, node)).then_some(Objection::Claim { claim, why })
            }
            Binding::Nowhere(why) => Some(Objection::Claim { claim, why }),
        });
        objections.collect()
    }
}

/// `None` if that cannot be determined.
fn bind<'a>(facts: &Facts<'a>, pod: &PodInfo, name: &str, spec: &ClaimSpec, is_stored: bool) -> Option<Binding<'a>> {
    // Whether another pod holds such a claim is not modelled.
    if spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") && !pod.is_bound() {
        return None;
    }
    if !spec.volume_name.is_empty() {
        return facts.get(|layer| &layer.volumes, &Key::new("", &spec.volume_name)).map(Binding::Bound);
    }
    facts.all(Kind::StorageClass, Scope::Cluster).ok()?;
    let wanted = spec.storage_class_name.as_deref();
    let class = facts.get(|layer| &layer.storage_classes, &Key::new("", wanted.unwrap_or_default()));
    let waiting = class.filter(|class| class.volume_binding_mode == "WaitForFirstConsumer");
    if waiting.is_none() && is_stored {
        return Some(Binding::Nowhere("is not bound to a volume yet"));
    }
    // A claim that names no class gets the default one, which may be any.
    let may_have = |class: &str| wanted.is_none_or(|wanted| wanted == class);
    let size = |volume: &HeldVolume| volume.spec.capacity.storage.as_ref().and_then(Scalar::milli);
    let is_own = |volume: &HeldVolume| {
        let bound = volume.spec.claim_ref.as_ref();
        bound.map(|to| (&*to.namespace, &*to.name) == (&*pod.namespace, name))
    };
    let is_block = |mode: Option<&str>| mode == Some("Block");
    let suits = |volume: &&HeldVolume| {
        may_have(&volume.spec.storage_class_name)
            && is_own(volume).unwrap_or(matches!(&*volume.status.phase, "" | "Available"))
            && size(volume) >= spec.resources.as_ref().and_then(|wanted| wanted.requests.get("storage")?.milli())
            && is_block(volume.spec.volume_mode.as_deref()) == is_block(spec.volume_mode.as_deref())
            && spec.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
            && spec.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels))
    };
    let mut volumes: Vec<&HeldVolume> = facts.each(|layer| &layer.volumes).filter(suits).collect();
    let Some(class) = waiting else {
        // The claim is still to be made, and is then bound at once if it can be.
        let mut classes = facts.each(|layer| &layer.storage_classes);
        let can_be_made = classes.any(|class| may_have(&class.metadata.name) && has_provisioner(class));
        let why = "would find no free volume, and no StorageClass that makes one";
        return (volumes.is_empty() && !can_be_made).then_some(Binding::Nowhere(why));
    };
    volumes.sort_by_key(|volume| size(volume));
    let reserved = volumes.iter().copied().find(|volume| is_own(volume) == Some(true));
    Some(Binding::Waiting(class, reserved.map_or(volumes, |volume| vec![volume])))
}

fn reaches(volume: &HeldVolume, node: &Node) -> bool {
    volume.spec.node_affinity.required.as_ref().is_none_or(|terms| terms.unmet(node).is_none())
}

/// A node without any zone label is in every zone.
fn is_in_zone(volume: &HeldVolume, node: &Node) -> bool {
    let agrees = |(key, newer): &(&str, &str)| {
        let own = || node.metadata.label(key).or_else(|| node.metadata.label(newer));
        volume.metadata.labels.get(key).is_none_or(|zones| zones.split("__").any(|zone| Some(zone) == own()))
    };
    ZONES.iter().all(agrees) || ZONES.iter().all(|(key, _)| !node.has_label(key))
}

fn has_provisioner(class: &StorageClass) -> bool {
    !matches!(&*class.provisioner, "" | "kubernetes.io/no-provisioner")
}

fn provisions(class: &StorageClass, node: &Node) -> bool {
    let mut topologies = class.allowed_topologies.iter().map(|topology| &topology.match_label_expressions);
    let holds = |label: &TopologyLabel| label.values.iter().any(|value| node.metadata.label(&label.key) == Some(value));
    has_provisioner(class) && (class.allowed_topologies.is_empty() || topologies.any(|labels| labels.iter().all(holds)))
}
