//! A pod as the scheduler, a budget and a drain see it. Replicas differ in little but their name and their node, so they
//! share the rest.

use std::borrow::Borrow;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::Arc;

use arcstr::ArcStr;
use compact_str::CompactString;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;

use crate::key::Key;
use crate::model::{
    ClaimSource, Condition, Container, ContainerStatus, Meta, NodeTerms, Owner, PersistentVolume, Pod, PodSpec,
    PodStatus, Selector, Toleration, Volume, admitted, condition,
};
use crate::pods::amounts::{Amounts, requests};
use crate::pods::images::Images;
use crate::pods::times::PodTimes;

#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    /// Empty for the pod that a template would make.
    pub name: CompactString,
    /// Empty while it has no node.
    pub node_name: ArcStr,
    pub times: PodTimes,
    pub shape: Arc<Shape>,
}

/// What replicas have in common.
#[derive(Debug, PartialEq)]
pub struct Shape {
    pub namespace: ArcStr,
    labels: Box<[(ArcStr, ArcStr)]>,
    pub owner: Option<Controller>,
    pub spec: Arc<Demands>,
    pub claims: Box<[ClaimSource]>,
    /// `None` if they were not kept.
    pub images: Option<Arc<Images>>,
    /// Its phase, and the conditions that say whether it is ready or was refused.
    pub status: Arc<PodStatus>,
    /// When it is due to be gone, and its finalizers.
    pub deletion: Option<Box<(Timestamp, Vec<String>)>>,
    /// A value that decides where it goes is still a placeholder.
    pub is_unrendered: bool,
    is_finished: bool,
    is_ready: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Controller {
    pub kind: ArcStr,
    pub name: ArcStr,
    pub uid: ArcStr,
}

/// What a pod asks of a node. It has no node's name, claim or image, so that even different workloads share one.
#[derive(Debug, PartialEq)]
pub struct Demands {
    spec: PodSpec,
    pub requests: Amounts,
    /// Its tolerations as admission leaves them, where that adds any.
    admitted: Option<Vec<Toleration>>,
}

/// Makes the `PodInfo`s of one list. It can be dropped after that, and they go on sharing.
#[derive(Default)]
pub struct Interner {
    hasher: RandomState,
    texts: HashSet<ArcStr>,
    // By a hash of each. Two that have the same hash and differ are merely not shared.
    specs: HashMap<u64, Arc<Demands>>,
    statuses: HashMap<u64, Arc<PodStatus>>,
    shapes: HashMap<u64, Arc<Shape>>,
    tolerations: HashMap<u64, Arc<[Toleration]>>,
    containers: HashMap<u64, Arc<[Container]>>,
    node_terms: HashMap<u64, Arc<NodeTerms>>,
    /// `None` unless images are kept.
    images: Option<HashMap<u64, Arc<Images>>>,
    /// A list has replicas one after another.
    last_spec: Option<Arc<Demands>>,
}

fn shared<T: PartialEq + ?Sized>(
    known: &mut HashMap<u64, Arc<T>>,
    hash: u64,
    value: impl Borrow<T> + Into<Arc<T>>,
) -> Arc<T> {
    match known.get(&hash) {
        Some(same) if **same == *value.borrow() => Arc::clone(same),
        _ => Arc::clone(known.entry(hash).insert_entry(value.into()).get()),
    }
}

impl Interner {
    /// One that shares with the pods of an earlier list, so that the next costs little beside it.
    pub fn knowing(pods: &[PodInfo]) -> Self {
        let (mut own, mut seen) = (Self::default(), HashSet::default());
        for PodInfo { node_name, shape, .. } in pods {
            own.texts.insert(node_name.clone());
            if seen.insert(Arc::as_ptr(shape)) {
                let labels = shape.labels.iter().flat_map(|(key, value)| [key, value]);
                let owner = shape.owner.iter().flat_map(|owner| [&owner.kind, &owner.name, &owner.uid]);
                own.texts.extend(labels.chain(owner).chain([&shape.namespace]).cloned());
                own.specs.insert(own.hash_of_json(&shape.spec.spec), Arc::clone(&shape.spec));
                own.statuses.insert(own.hash_of_status(&shape.status), Arc::clone(&shape.status));
                own.shapes.insert(own.hash_of_shape(shape), Arc::clone(shape));
            }
        }
        own
    }

    #[must_use]
    pub fn keeping_images(self, keeps: bool) -> Self {
        Self { images: keeps.then(HashMap::default), ..self }
    }

    pub fn info(&mut self, mut pod: Pod) -> PodInfo {
        let node = std::mem::take(&mut pod.spec.node_name);
        // A DaemonSet ties each pod to its node by name, which would leave no two alike.
        rename_node(&mut pod.spec, &node, "");
        self.unchanged(pod, &node)
    }

    /// Has the volume share its node affinity with the others that have the same.
    pub fn share_affinity(&mut self, volume: &mut PersistentVolume) {
        if let Some(terms) = &mut volume.spec.node_affinity.required {
            let hash = self.hash_of_json(terms);
            *terms = shared(&mut self.node_terms, hash, NodeTerms::clone(terms));
        }
    }

    /// One more replica of `first`.
    pub fn alike(&mut self, first: &PodInfo, name: &str, node: &str, times: PodTimes) -> PodInfo {
        let shape = Arc::clone(&first.shape);
        PodInfo { name: name.into(), node_name: self.text(node), times, shape }
    }

    fn unchanged(&mut self, pod: Pod, node: &str) -> PodInfo {
        let (times, Pod { metadata, mut spec, status }) = (PodTimes::of(&pod), pod);
        // What the API server has stored is rendered, whatever it looks like.
        let is_unrendered = metadata.uid.is_empty() && node.is_empty() && is_unrendered(&spec);
        let claims = spec.volumes.iter_mut().filter_map(|volume| volume.persistent_volume_claim.take()).collect();
        let status = slim_status(status);
        let shape = Shape {
            namespace: self.text(&metadata.namespace),
            labels: metadata.labels.iter().map(|(key, value)| (self.text(key), self.text(value))).collect(),
            owner: metadata.controller().map(|Owner { kind, name, uid, .. }| Controller {
                kind: self.text(kind),
                name: self.text(name),
                uid: self.text(uid),
            }),
            images: self.images.as_mut().map(|known| {
                let images = Images::of(&spec);
                shared(known, self.hasher.hash_one(&images), images)
            }),
            spec: self.demands(&slim_spec(spec)),
            claims,
            deletion: metadata.deletion_timestamp.map(|due| Box::new((due, metadata.finalizers))),
            is_unrendered,
            is_finished: status.is_finished(),
            is_ready: status.is_ready(),
            status: {
                let hash = self.hash_of_status(&status);
                shared(&mut self.statuses, hash, status)
            },
        };
        let hash = self.hash_of_shape(&shape);
        PodInfo {
            name: metadata.name.as_str().into(),
            node_name: self.text(node),
            times,
            shape: shared(&mut self.shapes, hash, shape),
        }
    }

    fn hash_of_json(&self, value: &impl Serialize) -> u64 {
        self.hasher.hash_one(serde_json::to_vec(value).unwrap_or_default())
    }

    fn hash_of_status(&self, status: &PodStatus) -> u64 {
        let conditions: Vec<_> =
            status.conditions.iter().map(|condition| (&condition.status, condition.last_transition_time)).collect();
        self.hasher.hash_one((&status.phase, &status.reason, conditions))
    }

    fn hash_of_shape(&self, shape: &Shape) -> u64 {
        let parts =
            (Arc::as_ptr(&shape.spec), Arc::as_ptr(&shape.status), shape.claims.first().map(|own| &own.claim_name));
        self.hasher.hash_one((&shape.namespace, &shape.labels, &shape.owner, &shape.deletion, &shape.images, parts))
    }

    fn text(&mut self, text: &str) -> ArcStr {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let new = ArcStr::from(text);
            self.texts.insert(new.clone());
            new
        })
    }

    fn demands(&mut self, spec: &PodSpec) -> Arc<Demands> {
        if let Some(last) = self.last_spec.as_ref().filter(|last| last.spec == *spec) {
            return Arc::clone(last);
        }
        // A copy has no spare capacity in its lists, where a decoded one has room for four of each.
        let mut spec = spec.clone();
        let hashes = (self.hash_of_json(&spec.tolerations), self.hash_of_json(&spec.containers));
        spec.tolerations = shared(&mut self.tolerations, hashes.0, spec.tolerations);
        spec.containers = shared(&mut self.containers, hashes.1, spec.containers);
        let hash = self.hash_of_json(&spec);
        let admitted = Some(admitted(spec.tolerations.to_vec())).filter(|all| all.len() > spec.tolerations.len());
        let demands = shared(&mut self.specs, hash, Demands { requests: requests(&spec), admitted, spec });
        Arc::clone(self.last_spec.insert(demands))
    }
}

/// Whether a value that decides where the pod goes is still a placeholder or a template's directive.
pub fn is_unrendered(spec: &PodSpec) -> bool {
    let resources: Vec<_> = spec.all_containers().map(|container| &container.resources).collect();
    let PodSpec { node_name, node_selector, affinity, tolerations, priority_class_name, .. } = spec;
    let text = json!([node_name, node_selector, affinity, tolerations, priority_class_name, resources]).to_string();
    text.contains("${") || text.contains("{{")
}

/// Renames the node that a required node affinity asks for by name.
fn rename_node(spec: &mut PodSpec, from: &str, to: &str) {
    let terms = spec.affinity.iter_mut().flat_map(|affinity| &mut affinity.node_affinity.required);
    let fields = terms.flat_map(|term| &mut term.node_selector_terms).flat_map(|term| &mut term.match_fields);
    fields.flat_map(|field| &mut field.values).filter(|name| *name == from).for_each(|name| *name = to.into());
}

fn slim_spec(mut spec: PodSpec) -> PodSpec {
    let host_network = spec.host_network;
    let mut main = Arc::make_mut(&mut spec.containers).iter_mut().map(std::mem::take).collect();
    for containers in [&mut spec.init_containers, &mut main] {
        containers.retain_mut(|own| {
            // A limit without a request is the request too.
            let mut requests = std::mem::take(&mut own.resources.limits);
            requests.append(&mut own.resources.requests);
            (own.name, own.image, own.resources.requests) = (String::new(), String::new(), requests);
            own.image_pull_policy = String::new();
            own.ports.retain(|port| host_network || port.host_port > 0);
            *own != Container::default()
        });
    }
    spec.volumes.retain(|volume| *volume != Volume::default());
    spec.volumes.dedup();
    PodSpec {
        node_name: String::new(),
        service_account_name: String::new(),
        image_pull_secrets: Vec::new(),
        containers: main.into(),
        ..spec
    }
}

/// An unready pod keeps the reason why it fails, as the reason of its status.
fn slim_status(status: PodStatus) -> PodStatus {
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses);
    let trouble = containers.find_map(ContainerStatus::trouble).unwrap_or(&status.reason);
    let reason = if status.is_ready() || status.is_finished() { String::new() } else { trouble.into() };
    let PodStatus { phase, conditions, .. } = status;
    let slim = |own: Condition| match &*own.kind {
        "Ready" => {
            let last_transition_time = own.last_transition_time.filter(|_| !own.is_true());
            Some(Condition { kind: own.kind, status: own.status, last_transition_time, ..Condition::default() })
        }
        "PodScheduled" if own.is_false() => Some(Condition { last_transition_time: None, ..own }),
        _ => None,
    };
    PodStatus { phase, reason, conditions: conditions.into_iter().filter_map(slim).collect(), ..PodStatus::default() }
}

impl Deref for PodInfo {
    type Target = Shape;

    fn deref(&self) -> &Shape {
        &self.shape
    }
}

impl Deref for Demands {
    type Target = PodSpec;

    fn deref(&self) -> &PodSpec {
        &self.spec
    }
}

impl Demands {
    /// Its tolerations as admission leaves them.
    pub fn admitted(&self) -> &[Toleration] {
        self.admitted.as_deref().unwrap_or(&self.spec.tolerations)
    }
}

impl PodInfo {
    /// One that shares nothing, and so keeps the node that it is tied to.
    pub fn of(pod: &Pod) -> Self {
        Interner::default().unchanged(pod.clone(), &pod.spec.node_name)
    }

    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.times.created()
    }

    /// Its namespace and name, by which pods are sorted.
    pub fn place(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    pub fn is_bound(&self) -> bool {
        !self.node_name.is_empty()
    }

    /// The kind and name of what makes it: its Deployment rather than the ReplicaSet between them, or else itself.
    pub fn workload(&self) -> (&str, &str) {
        let Some(owner) = &self.owner else { return ("Pod", &self.name) };
        let hash = self.label("pod-template-hash").filter(|_| &*owner.kind == "ReplicaSet");
        let deployment = hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-'));
        deployment.map_or((&owner.kind, &owner.name), |name| ("Deployment", name))
    }

    pub fn workload_key(&self) -> Key {
        Key::new(&self.namespace, self.workload().1)
    }

    /// A pod that gives the same `PodInfo`.
    pub fn to_pod(&self) -> Pod {
        let owner = self.owner.iter().map(|Controller { kind, name, uid }| Owner {
            kind: kind.to_string(),
            name: name.to_string(),
            uid: uid.to_string(),
            controller: Some(true),
        });
        let metadata = Meta {
            name: self.name.to_string(),
            namespace: self.namespace.to_string(),
            labels: self.labels().map(|(key, value)| (key.into(), value.into())).collect(),
            owner_references: owner.collect(),
            deletion_timestamp: self.deletion.as_ref().map(|deletion| deletion.0),
            finalizers: self.deletion.iter().flat_map(|deletion| deletion.1.clone()).collect(),
            ..Meta::default()
        };
        let mut spec = PodSpec { node_name: self.node_name.to_string(), ..self.spec.spec.clone() };
        rename_node(&mut spec, "", &self.node_name);
        let volume = |claim: &ClaimSource| Volume { persistent_volume_claim: Some(claim.clone()), ..Volume::default() };
        spec.volumes.extend(self.claims.iter().map(volume));
        let mut pod = Pod { metadata, spec, status: (*self.status).clone() };
        self.times.restore(&mut pod);
        pod
    }
}

impl Shape {
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.accepts(|key| self.label(key))
    }

    pub fn is_owned_by(&self, kind: &str) -> bool {
        self.owner.as_ref().is_some_and(|owner| &*owner.kind == kind)
    }

    /// Whether something keeps a number of such pods running on whichever nodes fit.
    pub fn is_replica(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| !matches!(&*owner.kind, "Job" | "DaemonSet" | "Node"))
    }

    /// Whether it is the API's mirror of a kubelet's static pod.
    pub fn is_mirror(&self) -> bool {
        self.is_owned_by("Node")
    }

    /// Whether a drain leaves it alone as a DaemonSet's.
    pub fn is_daemon(&self) -> bool {
        self.is_owned_by("DaemonSet") && !self.is_finished
    }

    /// Why it is not ready, such as `CrashLoopBackOff`, if its containers say.
    pub fn trouble(&self) -> Option<&str> {
        Some(&*self.status.reason).filter(|reason| !reason.is_empty())
    }

    /// The best that its status says of why it is not ready.
    pub fn why_unready(&self) -> &str {
        let refusal = self.status.refusal().map(|refusal| &*refusal.message).filter(|message| !message.is_empty());
        self.trouble().or(refusal).unwrap_or(match &*self.status.phase {
            "Running" if self.is_ready => "it is still running",
            "Running" => "it runs, and does not become ready",
            _ => "its containers have not started",
        })
    }

    /// Whether it is restarted when it exits, so that it never completes.
    pub fn runs_for_ever(&self) -> bool {
        matches!(&*self.spec.restart_policy, "" | "Always")
    }

    /// Whether a host port or an anti-affinity keeps it off its siblings' nodes.
    pub fn is_kept_apart(&self) -> bool {
        let mut selectors = self.spec.repelling().iter().filter_map(|term| term.label_selector.as_ref());
        self.spec.all_containers().any(|own| !own.ports.is_empty()) || selectors.any(|own| self.matches(own))
    }

    pub fn has_empty_dir(&self) -> bool {
        self.spec.volumes.iter().any(|volume| volume.empty_dir.is_some())
    }

    pub fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Whether it has ended, and so takes no room on its node.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion.is_some()
    }

    /// When its deletion was asked for. A drain's `grace` replaces the pod's own.
    pub fn deleted_at(&self, grace: Option<i64>) -> Option<Timestamp> {
        let grace = SignedDuration::from_secs(grace.unwrap_or(self.spec.grace_seconds()));
        self.deletion.as_ref()?.0.checked_sub(grace).ok()
    }

    /// Whether it has ended, and no drain waits for its deletion.
    pub fn is_over(&self) -> bool {
        self.is_finished && !self.is_deleting()
    }

    pub fn is_live(&self) -> bool {
        !self.is_finished && !self.is_deleting()
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    pub fn unready_since(&self) -> Option<Timestamp> {
        condition(&self.status.conditions, "Ready")?.last_transition_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_list_shares_with_the_earlier_one() {
        let pod = |name: &str, app: &str| {
            let pod =
                serde_json::json!({"metadata": {"name": name, "labels": {"app": app}}, "spec": {"nodeName": "a"}});
            serde_json::from_value::<Pod>(pod).unwrap()
        };
        let earlier = [Interner::default().info(pod("web-1", "web"))];
        let mut later = Interner::knowing(&earlier);
        assert!(Arc::ptr_eq(&later.info(pod("web-2", "web")).shape, &earlier[0].shape));
        assert_eq!(later.info(pod("db-1", "db")).label("app"), Some("db"));
    }
}
