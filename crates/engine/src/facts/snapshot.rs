//! The objects that an evaluation sees, and how complete they are.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Answer, Kind, Need, Snapshot, redact};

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
    #[serde(deserialize_with = "null_as_empty", bound = "T: Deserialize<'de>")]
    pub items: Vec<T>,
}

/// Go writes an empty list as `null`.
fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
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

    /// Drops the Events about a Job and its pods. Nothing leads to them once it is deleted, yet they last for an hour.
    pub fn forget_events_of(&mut self, job: &Key) {
        let Some(job) = self.jobs.get(job).map(|job| &job.metadata) else { return };
        let own: Vec<_> = self
            .events
            .extract_if(.., |key, event| {
                key.namespace == job.namespace && job.is(&event.involved_object.name, &event.involved_object.uid)
            })
            .collect();
        for pod in own.iter().filter_map(|(_, event)| event.created_pod()) {
            self.events.retain(|key, event| key.namespace != job.namespace || event.involved_object.name != pod);
        }
    }

    /// Takes in what was gathered beside it, as for a file that stands in for both.
    pub fn absorb(&mut self, mut gathered: Self) {
        for (need, answer) in std::mem::take(&mut gathered.answers) {
            let (Need::List(kind, _), answer) = (&need, &answer) else {
                self.answers.insert(need, answer);
                continue;
            };
            let coverage = self.coverage.entry(*kind).or_insert(Coverage::Complete);
            if let Answer::Unavailable(why) = answer {
                *coverage = Coverage::Unreadable(why.clone());
            }
        }
        self.upgrades_only = false;
        self.merge(gathered);
    }

    /// Records that an object is there but does not decode, and says whether that is news.
    pub fn insert_undecodable(&mut self, kind: Kind, key: Key, why: &str) -> bool {
        let (entry, why) = ((kind, key), redact::decode_error(why));
        if self.undecodable.get(&entry) == Some(&why) {
            return false;
        }
        self.remove(kind, &entry.1);
        self.undecodable.insert(entry, why);
        true
    }
}

/// Which cluster a snapshot or a report is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterName {
    /// The kubeconfig's context. A pod's ServiceAccount has none.
    pub context: Option<String>,
    /// The API server's URL.
    pub server: String,
}

impl ClusterName {
    pub fn name(&self) -> &str {
        self.context.as_deref().unwrap_or(&self.server)
    }
}

impl std::fmt::Display for ClusterName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.context.iter().try_for_each(|context| write!(f, "{context} at "))?;
        f.write_str(&self.server)
    }
}
