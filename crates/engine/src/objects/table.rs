//! The objects of an evaluation, and what can be done with one of any kind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use planwatch_cluster::{Key, Kind, Layer, for_each_kind, redact};
use serde::{Deserialize, Deserializer};

use crate::model;
use crate::model::Meta;
use crate::objects::cluster_name::ClusterName;
use crate::objects::page::Page;

#[derive(Clone, Debug, Default)]
pub struct Objects {
    /// The kinds that Kubernetes and the operators define.
    pub layer: Layer,
    pub plans: BTreeMap<Key, Box<model::Plan>>,
    pub reports: BTreeMap<Key, Box<model::PlanReport>>,
    /// The Plans that come from a file and were never stored. It matters for those that do not decode.
    pub unstored_plans: BTreeSet<Key>,
    /// The ServiceAccounts that a role binding in the files names. An access review cannot know of that binding.
    pub bound_in_files: Vec<String>,
    /// The Plans of the files that were left out, because a Kustomization patches them.
    pub patched_plans: BTreeSet<Key>,
    /// Where they were read, unless from plain files.
    pub cluster: Option<ClusterName>,
}

impl Deref for Objects {
    type Target = Layer;

    fn deref(&self) -> &Layer {
        &self.layer
    }
}

impl DerefMut for Objects {
    fn deref_mut(&mut self) -> &mut Layer {
        &mut self.layer
    }
}

macro_rules! objects {
    ($($kind:ident($model:ident $(as $held:ident)?) in $field:ident { $($row:tt)* })*) => {
        /// A pruned object of any kind that planwatch reads.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { $($kind(Box<model::$model>)),* }

        impl Object {
            /// Decodes and prunes an object of this kind.
            pub fn decode<'de, D: Deserializer<'de>>(kind: Kind, from: D) -> Result<Self, D::Error> {
                Ok(match kind { $(Kind::$kind => Self::$kind(Box::deserialize(from)?)),* }.pruned())
            }

            /// Decodes and prunes a page of them. One that does not decode fails the page.
            pub fn decode_page<'de, D: Deserializer<'de>>(kind: Kind, from: D) -> Result<Page<Self>, D::Error> {
                Ok(match kind { $(Kind::$kind => Page::deserialize(from)?.map(Self::$kind)),* }.map(Self::pruned))
            }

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

        impl Objects {
            /// The key under which it has this very object.
            pub fn key_if_held(&self, object: &Object) -> Option<&Key> {
                let key = object.metadata().key();
                match object {
                    $(Object::$kind(object) => {
                        self.$field.get_key_value(&key).filter(|(_, held)| ***held == **object).map(|(key, _)| key)
                    })*
                }
            }

            /// Adds or replaces an object, and says whether that changed anything.
            pub fn insert(&mut self, object: Object) -> bool {
                let key = object.metadata().key();
                let fixed = !self.undecodable.is_empty() && self.undecodable.remove(&(object.kind(), key.clone())).is_some();
                _ = object.kind() == Kind::Pod && self.other_pods.remove(&key);
                match object {
                    $(Object::$kind(object) => {
                        if self.$field.get(&key).is_some_and(|held| **held == *object) {
                            return fixed;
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
            pub fn iter_keys(&self, kind: Kind) -> impl Iterator<Item = &Key> {
                let decoded: Box<dyn Iterator<Item = &Key>> = match kind { $(Kind::$kind => Box::new(self.$field.keys())),* };
                decoded.chain(self.undecodable.keys().filter(move |(of, _)| *of == kind).map(|(_, key)| key))
            }

            /// Moves the decoded objects of another set here, over any of the same name. Says whether it had one.
            pub fn append(&mut self, other: &mut Self) -> bool {
                let has_any = $(!other.$field.is_empty())||*;
                $(self.$field.append(&mut other.$field);)*
                has_any
            }

            /// Takes over the objects of another set that this one lacks.
            pub fn merge(&mut self, mut other: Self) {
                other.append(self);
                self.append(&mut other);
                self.undecodable.append(&mut other.undecodable);
                let mut pods = self.other_pods.pods().to_vec();
                pods.extend(other.other_pods.pods().iter().filter(|pod| !self.pods.contains_key(&pod.key())).cloned());
                self.other_pods.update(pods, |_, _| true);
            }

            /// An object as JSON, without `apiVersion` and `kind`.
            pub fn to_json(&self, kind: Kind, key: &Key) -> Option<serde_json::Value> {
                let mut json = match kind { $(Kind::$kind => serde_json::to_value(self.$field.get(key)?).ok()?),* };
                let identity = || serde_json::json!({ "name": key.name, "namespace": key.namespace, "labels": {} });
                json.as_object_mut()?.entry("metadata").or_insert_with(identity);
                Some(json)
            }
        }
    };
}

for_each_kind! { objects, Plan(Plan) in plans {} PlanReport(PlanReport) in reports {} }

impl Objects {
    /// A copy of [`Self::iter_keys`], for a caller that goes on to change the objects.
    pub fn keys(&self, kind: Kind) -> Vec<Key> {
        self.iter_keys(kind).cloned().collect()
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
