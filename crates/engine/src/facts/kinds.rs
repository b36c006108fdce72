//! The table of the kinds that planwatch reads, and the types that follow from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::model::{
    Budget, Claim, Condition, Event, HeldReplica, Job, Meta, Named, Node, PersistentVolume, Plan, PlanReport, Pod,
    PriorityClass, Replica, Setting, StorageClass, Workload, label,
};
use crate::{Answer, ClusterName, Coverage, JobReport, Key, Need, Page, PodStore, redact};

/// When the objects of a kind that bear on upgrades are read. Any others are read when a rule asks for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// The controller watches them, and a command lists them first.
    Always,
    /// The same, in the namespaces that have Plans.
    BesidePlans,
    OnDemand,
}

/// What a snapshot holds of a model: all of it, unless its row names a smaller type.
macro_rules! held {
    ($model:ty $(,)?) => {
        $model
    };
    ($model:ty, $held:ty) => {
        $held
    };
}

macro_rules! kinds {
    ($($kind:ident($model:ty $(as $held:ty)?) in $field:ident: $api_version:literal, $plural:literal, namespaced: $namespaced:literal,
        read: $read:ident, checks: $checks:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind { $($kind),* }

        /// A pruned object of any kind that planwatch reads.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { $($kind(Box<$model>)),* }

        #[derive(Clone, Debug, Default)]
        pub struct Snapshot {
            $(pub $field: BTreeMap<Key, Box<held!($model, $($held)?)>>,)*
            /// Other people's pods, as they are listed from a cluster. None of them is in `pods`.
            pub other_pods: PodStore,
            /// Objects that did not decode, with the reason. Each is reported and hides no other.
            pub undecodable: BTreeMap<(Kind, Key), String>,
            /// The Plans that come from a file and were never stored, by which to tell among `undecodable`.
            pub unstored_plans: std::collections::BTreeSet<Key>,
            pub coverage: BTreeMap<Kind, Coverage>,
            /// Where it was read, unless from plain files.
            pub cluster: Option<ClusterName>,
            /// The only namespace whose Plans were read, if it was not all.
            pub namespace: Option<String>,
            /// What an earlier evaluation said of each Plan's Jobs: a cause outlives its evidence this way.
            pub remembered: BTreeMap<Key, Vec<JobReport>>,
            /// `coverage` speaks only of the objects that bear on upgrades, and not of other people's pods or workloads.
            pub upgrades_only: bool,
            /// The ServiceAccounts that a role binding in the files names. An access review cannot know of that one.
            pub bound_in_files: Vec<String>,
            /// What came of the needs of earlier evaluations.
            pub answers: BTreeMap<Need, Answer>,
            /// Whether probes are answered. If not, none is asked for.
            pub probing: bool,
            /// Whether a list that is asked for will be fetched, and the result of this evaluation thrown away.
            pub takes_drafts: bool,
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind)),* }
            }

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$kind => $api_version),* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$kind => $plural),* }
            }

            pub fn is_namespaced(self) -> bool {
                match self { $(Self::$kind => $namespaced),* }
            }

            pub fn read(self) -> Read {
                match self { $(Self::$kind => Read::$read),* }
            }

            /// The checks that lapse without it.
            pub fn checks(self) -> &'static str {
                match self { $(Self::$kind => $checks),* }
            }

            /// Decodes and prunes an object of this kind.
            pub fn decode<'de, D: Deserializer<'de>>(self, from: D) -> Result<Object, D::Error> {
                Ok(match self { $(Self::$kind => Object::$kind(Box::deserialize(from)?)),* }.pruned())
            }

            /// Decodes and prunes a page of them. One that does not decode fails the page.
            pub fn decode_page<'de, D: Deserializer<'de>>(self, from: D) -> Result<Page<Object>, D::Error> {
                Ok(match self { $(Self::$kind => Page::deserialize(from)?.map(Object::$kind)),* }.map(Object::pruned))
            }
        }

        impl Object {
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind),* }
            }

            pub fn metadata(&self) -> &Meta {
                match self { $(Self::$kind(object) => &object.metadata),* }
            }

            pub fn metadata_mut(&mut self) -> &mut Meta {
                match self { $(Self::$kind(object) => &mut object.metadata),* }
            }
        }

        impl Snapshot {
            /// Whether it has this very object.
            pub fn holds(&self, object: &Object) -> bool {
                let key = object.metadata().key();
                match object { $(Object::$kind(object) => self.$field.get(&key).is_some_and(|held| **held == **object)),* }
            }

            /// Adds or replaces an object, and says whether that changed anything.
            pub fn insert(&mut self, object: Object) -> bool {
                let key = object.metadata().key();
                let mended = !self.undecodable.is_empty() && self.undecodable.remove(&(object.kind(), key.clone())).is_some();
                _ = object.kind() == Kind::Pod && self.other_pods.remove(&key);
                match object {
                    $(Object::$kind(object) => {
                        if self.$field.get(&key).is_some_and(|held| **held == *object) {
                            return mended;
                        }
                        self.$field.insert(key, object.into());
                    })*
                }
                true
            }

            /// Removes an object, and says whether it was there.
            pub fn remove(&mut self, kind: Kind, key: &Key) -> bool {
                let broken = !self.undecodable.is_empty() && self.undecodable.remove(&(kind, key.clone())).is_some();
                let stored = kind == Kind::Pod && self.other_pods.remove(key);
                broken | stored | match kind { $(Kind::$kind => self.$field.remove(key).is_some()),* }
            }

            /// The keys of every object of a kind, decoded or not, but for `other_pods`.
            pub fn keys(&self, kind: Kind) -> Vec<Key> {
                let mut keys: Vec<Key> = match kind { $(Kind::$kind => self.$field.keys().cloned().collect()),* };
                keys.extend(self.undecodable.keys().filter(|(of, _)| *of == kind).map(|(_, key)| key.clone()));
                keys
            }

            /// Takes over the objects of another snapshot that this one lacks.
            pub fn merge(&mut self, mut other: Self) {
                $(other.$field.append(&mut self.$field);
                self.$field = other.$field;)*
                self.undecodable.append(&mut other.undecodable);
                let mut pods = self.other_pods.pods().to_vec();
                pods.extend(other.other_pods.pods().iter().filter(|pod| !self.pods.contains_key(&pod.key())).cloned());
                self.other_pods.update(pods, |_, _| true);
            }

            /// An object as JSON, without `apiVersion` and `kind`.
            pub fn to_json(&self, kind: Kind, key: &Key) -> Option<serde_json::Value> {
                let mut json = match kind { $(Kind::$kind => serde_json::to_value(self.$field.get(key)?).ok()?),* };
                let identity = || serde_json::json!({ "name": key.name, "namespace": key.namespace });
                json.as_object_mut()?.entry("metadata").or_insert_with(identity);
                Some(json)
            }
        }
    };
}

kinds! {
    Plan(Plan) in plans: "upgrade.cattle.io/v1", "plans", namespaced: true,
        read: Always, checks: "Plans";
    Node(Node) in nodes: "v1", "nodes", namespaced: false,
        read: Always, checks: "Nodes";
    Job(Job) in jobs: "batch/v1", "jobs", namespaced: true,
        read: Always, checks: "Jobs";
    Pod(Pod) in pods: "v1", "pods", namespaced: true,
        read: Always, checks: "Pods (NodeFull, DrainBlocked, the causes of Jobs)";
    Event(Event) in events: "v1", "events", namespaced: true,
        read: BesidePlans, checks: "Events (PodRejected, PlanNotResolved)";
    Namespace(Named) in namespaces: "v1", "namespaces", namespaced: false,
        read: Always, checks: "PodSecurityViolation";
    ServiceAccount(Named) in service_accounts: "v1", "serviceaccounts", namespaced: true,
        read: Always, checks: "ServiceAccountMissing";
    PriorityClass(PriorityClass) in priority_classes: "scheduling.k8s.io/v1", "priorityclasses", namespaced: false,
        read: Always, checks: "PriorityClassMissing";
    PodDisruptionBudget(Budget) in budgets: "policy/v1", "poddisruptionbudgets", namespaced: true,
        read: OnDemand, checks: "DrainBlocked";
    Deployment(Workload) in deployments: "apps/v1", "deployments", namespaced: true,
        read: Always, checks: "ControllerUnavailable";
    DaemonSet(Workload) in daemon_sets: "apps/v1", "daemonsets", namespaced: true,
        read: OnDemand, checks: "Workloads";
    StatefulSet(Workload) in stateful_sets: "apps/v1", "statefulsets", namespaced: true,
        read: OnDemand, checks: "Workloads";
    PersistentVolumeClaim(Claim) in claims: "v1", "persistentvolumeclaims", namespaced: true,
        read: OnDemand, checks: "Volumes";
    PersistentVolume(PersistentVolume) in volumes: "v1", "persistentvolumes", namespaced: false,
        read: OnDemand, checks: "Volumes";
    StorageClass(StorageClass) in storage_classes: "storage.k8s.io/v1", "storageclasses", namespaced: false,
        read: OnDemand, checks: "Volumes";
    PlanReport(PlanReport) in reports: "planwatch.dev/v1alpha1", "planreports", namespaced: true,
        read: OnDemand, checks: "PlanReports";
    Replica(Replica as HeldReplica) in longhorn_replicas: "longhorn.io/v1beta2", "replicas", namespaced: true,
        read: OnDemand, checks: "Longhorn's budgets";
    Setting(Setting) in longhorn_settings: "longhorn.io/v1beta2", "settings", namespaced: true,
        read: OnDemand, checks: "Longhorn's budgets";
}

impl Kind {
    /// The label that marks SUC's own objects of this kind.
    pub fn upgrade_label(self) -> Option<&'static str> {
        match self {
            Self::Job => Some(label::PLAN),
            Self::Pod => Some(label::CONTROLLER),
            _ => None,
        }
    }

    /// Whether a cluster has it only if someone installed its CRD.
    pub fn is_custom(self) -> bool {
        self.group().contains('.') && !self.group().ends_with(".k8s.io")
    }

    /// The API group, empty for the core one.
    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }
}

impl Object {
    /// Whether it is among what is read without being asked for.
    pub fn bears_on_upgrades(&self) -> bool {
        match self {
            Self::Event(event) => event.is_evidence(),
            Self::Deployment(deployment) => deployment.is_upgrade_controller(),
            other => {
                let (kind, labels) = (other.kind(), &other.metadata().labels);
                kind.read() != Read::OnDemand && kind.upgrade_label().is_none_or(|key| labels.contains_key(key))
            }
        }
    }

    fn pruned(mut self) -> Self {
        match &mut self {
            Self::Node(node) => node.prune(),
            Self::Plan(plan) => plan.prune(),
            Self::PlanReport(report) => report.prune(),
            Self::Pod(pod) => pod.prune(),
            Self::PersistentVolumeClaim(claim) => claim.prune(),
            Self::PersistentVolume(volume) => volume.prune(),
            Self::Replica(replica) => replica.metadata = replica.metadata.identity(),
            Self::Setting(setting) => setting.prune(),
            Self::ServiceAccount(account) => account.metadata = account.metadata.identity(),
            _ => {}
        }
        self.redact_messages();
        self
    }

    /// Other components quote URLs, with their credentials, in their messages. A Plan redacts itself as it is decoded.
    fn redact_messages(&mut self) {
        match self {
            Self::Event(event) => redact::in_place(&mut event.message),
            Self::Job(job) => job.status.conditions.iter_mut().for_each(Condition::redact),
            Self::Node(node) => node.status.conditions.iter_mut().for_each(Condition::redact),
            Self::Pod(pod) => {
                let status = &mut pod.status;
                redact::in_place(&mut status.message);
                status.conditions.iter_mut().for_each(Condition::redact);
                let containers = status.init_container_statuses.iter_mut().chain(&mut status.container_statuses);
                for waiting in containers.filter_map(|container| container.state.waiting.as_mut()) {
                    redact::in_place(&mut waiting.message);
                }
            }
            _ => {}
        }
    }
}
