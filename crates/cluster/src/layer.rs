//! The objects that an evaluation sees, and how complete they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::for_each_kind;
use crate::key::Key;
use crate::kinds::Kind;
use crate::model;
use crate::pods::store::PodStore;

/// What is known of a kind as a whole. A kind without one came from files, where a missing object proves nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Coverage {
    /// Every object that matters was listed.
    Complete,
    /// The list failed, for this reason.
    Unreadable(String),
}

/// What a layer holds of a model: all of it, unless its row names a smaller type.
macro_rules! held {
    ($model:ty $(,)?) => {
        $model
    };
    ($model:ty, $held:ty) => {
        $held
    };
}

macro_rules! layer {
    ($($kind:ident($model:ident $(as $held:ident)?) in $field:ident { $($row:tt)* })*) => {
        /// Objects from one source: the watches, a list, files, or the edits of a trial.
        #[derive(Clone, Debug, Default)]
        pub struct Layer {
            $(pub $field: BTreeMap<Key, Box<held!(model::$model, $(model::$held)?)>>,)*
            /// The pods that were listed on demand. None of them is in `pods`.
            pub other_pods: PodStore,
            /// Objects that did not decode, with the reason. Each is reported and hides no other.
            pub undecodable: BTreeMap<(Kind, Key), String>,
            pub coverage: BTreeMap<Kind, Coverage>,
            /// The only namespace that was read, if it was not all.
            pub namespace: Option<String>,
            /// `coverage` describes only the objects that are always read, and not other pods or workloads.
            pub upgrades_only: bool,
        }
    };
}
for_each_kind!(layer);

impl Layer {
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
}

/// Picks one kind's objects out of a layer.
pub type Field<T> = fn(&Layer) -> &BTreeMap<Key, Box<T>>;

/// The objects of one kind. Of two with one name, the earlier layer's wins.
pub(super) fn layered<'a, T: 'a>(layers: Vec<&'a Layer>, field: Field<T>) -> impl Iterator<Item = (&'a Key, &'a T)> {
    (0..layers.len()).flat_map(move |at| {
        let earlier = layers[..at].to_vec();
        let objects = field(layers[at]).iter().map(|(key, object)| (key, &**object));
        objects.filter(move |(key, _)| !earlier.iter().any(|layer| field(layer).contains_key(key)))
    })
}
