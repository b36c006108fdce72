//! Pods: what decides where they go, and how far they got. No env, command or argument is kept.

use std::sync::Arc;

use compact_str::CompactString;

use crate::api_structs;
use crate::model::environment::SettingSource;
use crate::model::map::SmallMap;
use crate::model::meta::{Condition, Labels, Meta, Present, Resources, Scalar, condition};
use crate::model::node::Node;
use crate::model::node_terms::NodeTerms;
use crate::model::selector::Selector;
use crate::model::stopping::{DEFAULT_GRACE_SECONDS, Lifecycle, unless_default};
use crate::model::taint::Toleration;
use crate::model::volume::Claim;

/// The restarts after which an unready container counts as crashing, even while it runs.
const CRASH_LOOP: i64 = 3;

api_structs! {

    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodTemplate {
        pub metadata: Meta,
        pub spec: PodSpec,
        /// Only on SUC's Deployment. It stands for `env` and `envFrom`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub setting_sources: Vec<SettingSource>,
    }

    pub struct PodSpec {
        pub node_name: String,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        /// Many workloads have the same tolerations, and the same requests in their containers.
        pub tolerations: Arc<[Toleration]>,
        pub init_containers: Vec<Container>,
        pub containers: Arc<[Container]>,
        pub overhead: SmallMap<Scalar>,
        pub resources: Option<Present>,
        pub host_network: bool,
        pub restart_policy: CompactString,
        pub priority: Option<i64>,
        pub priority_class_name: String,
        pub preemption_policy: CompactString,
        pub service_account_name: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub image_pull_secrets: Vec<Present>,
        pub scheduler_name: CompactString,
        pub runtime_class_name: String,
        pub volumes: Vec<Volume>,
        pub topology_spread_constraints: Vec<Spread>,
        pub resource_claims: Vec<Present>,
        pub scheduling_gates: Vec<Present>,
        #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
        pub termination_grace_period_seconds: Option<i64>,
    }

    pub struct Container {
        pub name: String,
        pub image: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        pub image_pull_policy: String,
        pub restart_policy: String,
        pub resources: Resources,
        pub ports: Vec<Port>,
        #[serde(skip_serializing_if = "Lifecycle::is_empty")]
        pub lifecycle: Lifecycle,
    }

    pub struct Port {
        pub container_port: i64,
        pub host_port: i64,
        #[serde(rename = "hostIP")]
        pub host_ip: String,
        pub protocol: String,
    }

    pub struct Volume {
        pub persistent_volume_claim: Option<ClaimSource>,
        pub ephemeral: Option<Present>,
        pub empty_dir: Option<Present>,
    }

    pub struct ClaimSource {
        pub claim_name: String,
        /// What its StatefulSet makes the claim from, if it is not there yet.
        #[serde(skip)]
        pub template: Option<Box<Claim>>,
    }

    pub struct Spread {
        pub when_unsatisfiable: CompactString,
        pub topology_key: CompactString,
        pub max_skew: i64,
        pub min_domains: Option<i64>,
        pub label_selector: Option<Selector>,
        pub match_label_keys: Vec<String>,
        pub node_affinity_policy: String,
        pub node_taints_policy: String,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeTerms>,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodTerm>,
    }

    pub struct PodTerm {
        pub label_selector: Option<Selector>,
        pub namespaces: Vec<String>,
        pub namespace_selector: Option<Selector>,
        pub topology_key: CompactString,
        pub match_label_keys: Vec<String>,
        pub mismatch_label_keys: Vec<String>,
    }

    pub struct PodStatus {
        pub phase: String,
        /// The state of an in-place resize, before Kubernetes 1.33.
        #[serde(skip_serializing)]
        pub resize: String,
        pub reason: String,
        pub message: String,
        pub conditions: Vec<Condition>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub container_statuses: Vec<ContainerStatus>,
    }

    pub struct ContainerStatus {
        pub name: String,
        pub state: ContainerState,
        /// What the kubelet has applied. Pruning folds it into the spec.
        #[serde(skip_serializing)]
        pub resources: Option<Resources>,
        pub restart_count: i64,
    }

    pub struct ContainerState {
        pub waiting: Option<StateDetail>,
        pub running: Option<Present>,
        pub terminated: Option<StateDetail>,
    }

    pub struct StateDetail {
        pub reason: String,
        pub message: String,
        pub exit_code: i64,
        pub started_at: Option<jiff::Timestamp>,
        pub finished_at: Option<jiff::Timestamp>,
    }
}

impl PodSpec {
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&*self.containers)
    }

    /// How long its preStop hooks sleep before the grace period ends them. A drain's `grace` replaces the pod's own.
    pub fn seconds_to_stop(&self, grace: Option<i64>) -> i64 {
        let sleep = self.all_containers().map(|own| own.lifecycle.pre_stop_seconds).max().unwrap_or(0);
        sleep.min(grace.unwrap_or(self.grace_seconds()))
    }

    pub fn grace_seconds(&self) -> i64 {
        self.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS)
    }

    /// The terms of its required affinity to other pods.
    pub fn attracting(&self) -> &[PodTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.required)
    }

    /// The terms of its required anti-affinity.
    pub fn repelling(&self) -> &[PodTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.required)
    }

    pub fn hard_spread(&self) -> impl Iterator<Item = &Spread> {
        self.topology_spread_constraints.iter().filter(|spread| spread.is_hard())
    }

    /// Whether placing another pod can open a node to it.
    pub fn follows_others(&self) -> bool {
        !self.attracting().is_empty() || self.hard_spread().next().is_some()
    }

    /// Whether it can keep another pod off a node, by more than taking a pod slot.
    pub fn competes(&self) -> bool {
        let takes = |own: &Container| {
            own.resources != Resources::default()
                || own.ports.iter().any(|port| self.host_network || port.host_port > 0)
        };
        !self.repelling().is_empty() || self.all_containers().any(takes)
    }

    pub fn node_terms(&self) -> Option<&NodeTerms> {
        self.affinity.as_ref()?.node_affinity.required.as_ref()
    }

    /// The parts of `nodeSelector` and of required node affinity that the node fails.
    pub fn unmet_node_terms(&self, node: &Node) -> Vec<String> {
        let labels = &node.metadata.labels;
        let plain = self.node_selector.iter().filter(|(key, value)| labels.get(key) != Some(value));
        let mut unmet: Vec<String> = plain.map(|(key, value)| format!("`{key}={value}`")).collect();
        unmet.extend(self.node_terms().and_then(|terms| terms.unmet(node)));
        unmet
    }
}

impl PodTemplate {
    /// The pod that it would make. It has no name, which tells it from one that exists.
    pub fn pod(&self, namespace: &str) -> Pod {
        let metadata = Meta { namespace: namespace.into(), labels: self.metadata.labels.clone(), ..Meta::default() };
        Pod { metadata, spec: self.spec.clone(), ..Pod::default() }
    }
}

impl Spread {
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }
}

impl PodTerm {
    /// The namespace to which it is confined, if that is its pod's own.
    pub fn only_namespace<'a>(&self, own: &'a str) -> Option<&'a str> {
        (self.namespaces.is_empty() && self.namespace_selector.is_none()).then_some(own)
    }
}

impl PodStatus {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    /// One without the condition counts as ready while it runs, as a pod written by hand has none.
    pub fn is_ready(&self) -> bool {
        condition(&self.conditions, "Ready").map_or(self.phase == "Running", Condition::is_true)
    }

    /// The scheduler's refusal, if it has refused the pod.
    pub fn refusal(&self) -> Option<&Condition> {
        condition(&self.conditions, "PodScheduled").filter(|scheduled| scheduled.is_false())
    }
}

impl ContainerStatus {
    /// Why it does not run. A failing container cycles through several states, which all give one answer here.
    pub fn trouble(&self) -> Option<&str> {
        match self.state.waiting.as_ref().map(|waiting| &*waiting.reason) {
            Some("ErrImagePull") => Some("ImagePullBackOff"),
            Some("" | "ContainerCreating" | "PodInitializing") => None,
            None => (self.restart_count >= CRASH_LOOP && !self.has_succeeded()).then_some("CrashLoopBackOff"),
            reason => reason,
        }
    }

    pub fn has_succeeded(&self) -> bool {
        self.state.terminated.as_ref().is_some_and(|ended| ended.exit_code == 0)
    }
}

impl Pod {
    /// Whether it has ended, and so takes no room on its node.
    pub fn is_finished(&self) -> bool {
        self.status.is_finished()
    }

    pub fn is_live(&self) -> bool {
        !self.is_finished() && !self.metadata.is_deleting()
    }

    pub fn is_bound(&self) -> bool {
        !self.spec.node_name.is_empty()
    }

    /// Whether a kubelet has run any of its containers.
    pub fn has_started(&self) -> bool {
        self.status.phase == "Running"
            || self.statuses().any(|status| status.state.running.is_some() || status.state.terminated.is_some())
    }

    /// The first container that has not succeeded.
    pub fn current_step(&self) -> Option<&ContainerStatus> {
        self.statuses().find(|status| !status.has_succeeded())
    }

    /// Its containers' states, in the order in which they run.
    pub fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    pub fn is_owned_by(&self, kind: &str) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == kind)
    }

    /// Whether it is the API's mirror of a kubelet's static pod.
    pub fn is_mirror(&self) -> bool {
        self.is_owned_by("Node")
    }

    /// During an in-place resize the scheduler reserves the larger of the old and the new request. If the resize is
    /// infeasible, it reserves the old one.
    fn apply_resize(&mut self) {
        let pending = condition(&self.status.conditions, "PodResizePending").map(|pending| &*pending.reason);
        let is_infeasible = pending.unwrap_or(&self.status.resize) == "Infeasible";
        for status in self.status.init_container_statuses.iter_mut().chain(&mut self.status.container_statuses) {
            let mut containers = self.spec.init_containers.iter_mut().chain(Arc::make_mut(&mut self.spec.containers));
            let container = containers.find(|container| container.name == status.name);
            let Some((applied, container)) = status.resources.take().zip(container) else { continue };
            for (resource, amount) in applied.requests {
                let wanted = container.resources.requests.get(&resource).and_then(Scalar::milli);
                if is_infeasible || amount.milli() > wanted {
                    container.resources.requests.insert(resource, amount);
                }
            }
        }
    }

    /// Drops what a container printed as it ended, which may hold anything, and volumes that bind it to nothing.
    pub fn prune(&mut self) {
        self.apply_resize();
        self.spec.topology_spread_constraints.retain(Spread::is_hard);
        self.spec.volumes.retain(|volume| *volume != Volume::default());
        self.status.conditions.retain(|condition| matches!(&*condition.kind, "Ready" | "PodScheduled"));
        for status in self.status.init_container_statuses.iter_mut().chain(&mut self.status.container_statuses) {
            status.state.terminated.iter_mut().for_each(|ended| ended.message = String::new());
        }
    }
}
