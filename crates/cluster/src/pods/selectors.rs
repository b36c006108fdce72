//! Finds the selectors that may match some labels without trying them all.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::model::Selector;
use crate::pods::info::Shape;

/// Each selector is filed under one label that it demands, so a lookup costs no more with a budget for each node.
pub struct SelectorIndex<T> {
    /// By the hash of a scope, a key and a value. A selector that demands no one value is under an empty key.
    filed: HashMap<u64, Vec<T>>,
    hasher: RandomState,
}

impl<'a, T> FromIterator<(&'a str, &'a Selector, T)> for SelectorIndex<T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a Selector, T)>>(entries: I) -> Self {
        let (mut filed, hasher) = (HashMap::<u64, Vec<T>>::default(), RandomState::default());
        for (scope, selector, entry) in entries {
            let places = selector.demands().map(|label| hasher.hash_one((scope, label)));
            let place = places.min_by_key(|place| filed.get(place).map_or(0, Vec::len));
            filed.entry(place.unwrap_or_else(|| hasher.hash_one((scope, ("", ""))))).or_default().push(entry);
        }
        Self { filed, hasher }
    }
}

impl<T: Copy + Ord> SelectorIndex<T> {
    /// The entries whose selectors are worth trying, in order.
    pub fn candidates(&self, scope: &str, pod: &Shape) -> Vec<T> {
        if self.filed.is_empty() {
            return Vec::new();
        }
        let pairs = pod.labels().chain([("", "")]);
        let filed = pairs.filter_map(|label| self.filed.get(&self.hasher.hash_one((scope, label))));
        let mut entries: Vec<T> = filed.flatten().copied().collect();
        entries.sort_unstable();
        entries
    }
}
