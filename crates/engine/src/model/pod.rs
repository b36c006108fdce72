//! Pods: what decides where they go, and how far they got. No env, command or argument is read.

use std::collections::BTreeMap;

use super::{Claim, Condition, Labels, Meta, Node, Requirement, Scalar, Selector, Toleration, api_structs, condition};

api_structs! {
    /// A field of which only the presence matters.
    pub struct Present {}

    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodTemplate {
        pub metadata: Meta,
        pub spec: PodSpec,
    }

    pub struct PodSpec {
        pub node_name: String,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: Vec<Toleration>,
        pub init_containers: Vec<Container>,
        pub containers: Vec<Container>,
        pub overhead: BTreeMap<String, Scalar>,
        pub resources: Option<Present>,
        pub host_network: bool,
        pub restart_policy: String,
        pub priority: Option<i64>,
        pub priority_class_name: String,
        pub preemption_policy: String,
        pub service_account_name: String,
        pub scheduler_name: String,
        pub runtime_class_name: String,
        pub volumes: Vec<Volume>,
        pub topology_spread_constraints: Vec<Spread>,
        pub resource_claims: Vec<Present>,
        pub scheduling_gates: Vec<Present>,
    }

    pub struct Container {
        pub name: String,
        pub image: String,
        pub restart_policy: String,
        pub resources: Resources,
        pub ports: Vec<Port>,
    }

    pub struct Resources {
        pub requests: BTreeMap<String, Scalar>,
        pub limits: BTreeMap<String, Scalar>,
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
        pub when_unsatisfiable: String,
        pub topology_key: String,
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

    pub struct NodeTerms {
        pub node_selector_terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodTerm>,
    }

    pub struct PodTerm {
        pub label_selector: Option<Selector>,
        pub namespaces: Vec<String>,
        pub namespace_selector: Option<Selector>,
        pub topology_key: String,
        pub match_label_keys: Vec<String>,
        pub mismatch_label_keys: Vec<String>,
    }

    pub struct PodStatus {
        pub phase: String,
        pub reason: String,
        pub message: String,
        pub conditions: Vec<Condition>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub container_statuses: Vec<ContainerStatus>,
    }

    pub struct ContainerStatus {
        pub name: String,
        pub state: ContainerState,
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
        pub finished_at: Option<jiff::Timestamp>,
    }
}

impl PodSpec {
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    /// The terms of its required affinity to other pods.
    pub(crate) fn attracting(&self) -> &[PodTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.required)
    }

    /// The terms of its required anti-affinity.
    pub(crate) fn repelling(&self) -> &[PodTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.required)
    }

    pub(crate) fn hard_spread(&self) -> impl Iterator<Item = &Spread> {
        self.topology_spread_constraints.iter().filter(|spread| spread.is_hard())
    }

    /// Whether placing another pod can open a node to it.
    pub(crate) fn follows_others(&self) -> bool {
        !self.attracting().is_empty() || self.hard_spread().next().is_some()
    }

    /// Whether it can keep another pod off a node, by more than taking a pod slot.
    pub(crate) fn competes(&self) -> bool {
        let takes = |own: &Container| {
            own.resources != Resources::default()
                || own.ports.iter().any(|port| self.host_network || port.host_port > 0)
        };
        !self.repelling().is_empty() || self.all_containers().any(takes)
    }

    pub(crate) fn node_terms(&self) -> Option<&NodeTerms> {
        self.affinity.as_ref()?.node_affinity.required.as_ref()
    }

    /// The parts of `nodeSelector` and of required node affinity that the node fails.
    pub fn unmet_node_terms(&self, node: &Node) -> Vec<String> {
        let labels = &node.metadata.labels;
        let plain = self.node_selector.iter().filter(|(key, value)| labels.get(*key) != Some(value));
        let mut unmet: Vec<String> = plain.map(|(key, value)| format!("`{key}={value}`")).collect();
        unmet.extend(self.node_terms().and_then(|terms| terms.unmet(node)));
        unmet
    }
}

impl NodeTerms {
    /// How the node fails each term, unless it meets one: they are alternatives.
    pub(crate) fn unmet(&self, node: &Node) -> Option<String> {
        let failures = self.node_selector_terms.iter().map(|term| {
            if *term == NodeTerm::default() {
                return Some("an empty term".to_owned());
            }
            let by_label = term.match_expressions.iter().find(|part| !part.matches(&node.metadata.labels));
            let by_name = term.match_fields.iter().find(|part| !part.accepts(Some(node.name())));
            by_label.or(by_name).map(|part| format!("`{part}`"))
        });
        failures.collect::<Option<Vec<String>>>().map(|all| all.join(" or "))
    }

    /// The labels, each with one value, that every node that meets it has.
    pub(crate) fn demands(&self) -> impl Iterator<Item = (&str, &str)> {
        let only = self.node_selector_terms.iter().filter(|_| self.node_selector_terms.len() == 1);
        let single = only
            .flat_map(|term| &term.match_expressions)
            .filter(|part| part.operator == "In" && part.values.len() == 1);
        single.map(|part| (&*part.key, &*part.values[0]))
    }
}

impl PodTemplate {
    /// The pod that it would make. It has no name, which tells it from one that exists.
    pub(crate) fn pod(&self, namespace: &str) -> Pod {
        let metadata = Meta { namespace: namespace.into(), labels: self.metadata.labels.clone(), ..Meta::default() };
        Pod { metadata, spec: self.spec.clone(), ..Pod::default() }
    }
}

impl Spread {
    pub(crate) fn is_hard(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }
}

impl PodTerm {
    /// The namespace to which it is confined, if that is its pod's own.
    pub(crate) fn only_namespace<'a>(&self, own: &'a str) -> Option<&'a str> {
        (self.namespaces.is_empty() && self.namespace_selector.is_none()).then_some(own)
    }
}

impl PodStatus {
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    /// One without the condition counts as ready while it runs, as a pod written by hand has none.
    pub(crate) fn is_ready(&self) -> bool {
        condition(&self.conditions, "Ready").map_or(self.phase == "Running", Condition::is_true)
    }

    /// The scheduler's refusal, if it has refused the pod.
    pub(crate) fn refusal(&self) -> Option<&Condition> {
        condition(&self.conditions, "PodScheduled").filter(|scheduled| scheduled.is_false())
    }
}

impl ContainerStatus {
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

    /// Drops what a container printed as it ended, which may hold anything, and volumes that bind it to nothing.
    pub(crate) fn prune(&mut self) {
        self.spec.topology_spread_constraints.retain(Spread::is_hard);
        self.spec.volumes.retain(|volume| *volume != Volume::default());
        self.status.conditions.retain(|condition| matches!(&*condition.kind, "Ready" | "PodScheduled"));
        for status in self.status.init_container_statuses.iter_mut().chain(&mut self.status.container_statuses) {
            status.state.terminated.iter_mut().for_each(|ended| ended.message = String::new());
        }
    }
}
