//! The objects that an evaluation sees, and how complete they are.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::JobReport;
use crate::model::{Budget, Event, Job, Meta, Named, Node, Plan, Pod, PriorityClass, Workload};

/// An object's place among those of its kind. The namespace is empty for a cluster-scoped one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { f.write_str(&self.name) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}

/// What is known of a kind as a whole. A kind without one came from files, where a missing object proves nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Coverage {
    /// Every object that matters was listed.
    Complete,
    /// The list failed, for this reason.
    Unreadable(String),
}

/// One page of a list from the API server.
#[derive(Deserialize)]
pub struct Page<T> {
    pub metadata: PageMeta,
    pub items: Vec<T>,
}

#[derive(Deserialize)]
pub struct PageMeta {
    #[serde(rename = "continue")]
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, each: impl FnMut(T) -> U) -> Page<U> {
        Page { metadata: self.metadata, items: self.items.into_iter().map(each).collect() }
    }
}

macro_rules! kinds {
    ($($kind:ident($model:ty) in $field:ident: $api_version:literal, $plural:literal, namespaced: $namespaced:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind { $($kind),* }

        /// A pruned object of any kind that planwatch reads.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { $($kind(Box<$model>)),* }

        #[derive(Clone, Debug, Default)]
        pub struct Snapshot {
            $(pub $field: BTreeMap<Key, Box<$model>>,)*
            /// Objects that did not decode, with the reason. Each is reported and hides no other.
            pub undecodable: BTreeMap<(Kind, Key), String>,
            pub coverage: BTreeMap<Kind, Coverage>,
            /// The only namespace whose Plans were read, if it was not all.
            pub namespace: Option<String>,
            /// What an earlier evaluation said of each Plan's Jobs: a cause outlives its evidence this way.
            pub remembered: BTreeMap<Key, Vec<JobReport>>,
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
            /// Adds or replaces an object, and says whether that changed anything.
            pub fn insert(&mut self, object: Object) -> bool {
                let key = object.metadata().key();
                let mended = !self.undecodable.is_empty() && self.undecodable.remove(&(object.kind(), key.clone())).is_some();
                match object {
                    $(Object::$kind(object) => {
                        if self.$field.get(&key) == Some(&object) {
                            return mended;
                        }
                        self.$field.insert(key, object);
                    })*
                }
                true
            }

            /// Removes an object, and says whether it was there.
            pub fn remove(&mut self, kind: Kind, key: &Key) -> bool {
                let broken = !self.undecodable.is_empty() && self.undecodable.remove(&(kind, key.clone())).is_some();
                broken | match kind { $(Kind::$kind => self.$field.remove(key).is_some()),* }
            }

            /// The keys of every object of a kind, decoded or not.
            pub fn keys(&self, kind: Kind) -> Vec<Key> {
                let mut keys: Vec<Key> = match kind { $(Kind::$kind => self.$field.keys().cloned().collect()),* };
                keys.extend(self.undecodable.keys().filter(|(of, _)| *of == kind).map(|(_, key)| key.clone()));
                keys
            }

            /// An object as JSON, without `apiVersion` and `kind`.
            pub fn to_json(&self, kind: Kind, key: &Key) -> Option<serde_json::Value> {
                match kind { $(Kind::$kind => serde_json::to_value(self.$field.get(key)?).ok()),* }
            }
        }
    };
}

kinds! {
    Plan(Plan) in plans: "upgrade.cattle.io/v1", "plans", namespaced: true;
    Node(Node) in nodes: "v1", "nodes", namespaced: false;
    Job(Job) in jobs: "batch/v1", "jobs", namespaced: true;
    Pod(Pod) in pods: "v1", "pods", namespaced: true;
    Event(Event) in events: "v1", "events", namespaced: true;
    Namespace(Named) in namespaces: "v1", "namespaces", namespaced: false;
    ServiceAccount(Named) in service_accounts: "v1", "serviceaccounts", namespaced: true;
    PriorityClass(PriorityClass) in priority_classes: "scheduling.k8s.io/v1", "priorityclasses", namespaced: false;
    PodDisruptionBudget(Budget) in budgets: "policy/v1", "poddisruptionbudgets", namespaced: true;
    Deployment(Workload) in deployments: "apps/v1", "deployments", namespaced: true;
    DaemonSet(Workload) in daemon_sets: "apps/v1", "daemonsets", namespaced: true;
    StatefulSet(Workload) in stateful_sets: "apps/v1", "statefulsets", namespaced: true;
}

impl Kind {
    /// The API group, empty for the core one.
    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }
}

impl Object {
    fn pruned(mut self) -> Self {
        match &mut self {
            Self::Node(node) => node.prune(),
            Self::Plan(plan) => plan.prune(),
            Self::Pod(pod) => pod.prune(),
            Self::ServiceAccount(account) => {
                let Meta { name, namespace, .. } = std::mem::take(&mut account.metadata);
                account.metadata = Meta { name, namespace, ..Meta::default() };
            }
            _ => {}
        }
        self
    }
}

impl Snapshot {
    pub fn is_complete(&self, kind: Kind) -> bool {
        self.coverage.get(&kind) == Some(&Coverage::Complete)
    }

    /// Whether a namespace's objects of this kind were all listed.
    pub fn is_complete_in(&self, kind: Kind, namespace: &str) -> bool {
        self.is_complete(kind)
            && !namespace.is_empty()
            && self.namespace.as_deref().is_none_or(|only| only == namespace)
    }

    /// The class that a pod with this `priorityClassName` gets. An empty name means the cluster's default.
    pub(crate) fn priority_class(&self, name: &str) -> Option<&PriorityClass> {
        let class = match name {
            "" => self.priority_classes.values().find(|class| class.global_default),
            name => self.priority_classes.get(&Key::new("", name)),
        };
        class.map(|class| &**class)
    }

    /// Records that an object is there but does not decode, and says whether that is news.
    pub fn insert_undecodable(&mut self, kind: Kind, key: Key, why: String) -> bool {
        let entry = (kind, key);
        if self.undecodable.get(&entry) == Some(&why) {
            return false;
        }
        self.remove(kind, &entry.1);
        self.undecodable.insert(entry, why);
        true
    }
}
