//! The pods that are listed on demand, of which a cluster may have a great many.

use std::sync::Arc;

use foldhash::HashMap;

use crate::key::Key;
use crate::pods::info::PodInfo;

/// Sorted by namespace and name. A copy costs nothing until it is changed.
#[derive(Clone, Debug, Default)]
pub struct PodStore(Arc<Vec<PodInfo>>);

impl PodStore {
    pub fn pods(&self) -> &[PodInfo] {
        &self.0
    }

    fn position(&self, place: (&str, &str)) -> Option<usize> {
        self.0.binary_search_by(|pod| pod.place().cmp(&place)).ok()
    }

    /// Where this very pod stands in [`Self::pods`].
    pub fn position_of(&self, pod: &PodInfo) -> Option<usize> {
        self.position(pod.place()).filter(|at| self.0[*at] == *pod)
    }

    pub fn remove(&mut self, key: &Key) -> bool {
        self.position((&key.namespace, &key.name)).map(|at| Arc::make_mut(&mut self.0).remove(at)).is_some()
    }

    /// Adds or replaces the `new` pods, and drops those that are gone, which are asked after with their positions. Says
    /// whether there was either. The rest stay where they are, so that the store is never held twice.
    pub fn update(&mut self, mut new: Vec<PodInfo>, is_gone: impl Fn(usize, &PodInfo) -> bool) -> bool {
        new.sort_by(|a, b| a.place().cmp(&b.place()));
        new.dedup_by(|a, b| a.place() == b.place());
        let mut gone: Vec<bool> = self.0.iter().enumerate().map(|(at, pod)| is_gone(at, pod)).collect();
        new.iter().filter_map(|pod| self.position(pod.place())).for_each(|at| gone[at] = true);
        if new.is_empty() && !gone.contains(&true) {
            return false;
        }
        let (pods, mut gone) = (Arc::make_mut(&mut self.0), gone.into_iter());
        pods.retain(|_| gone.next() == Some(false));
        if pods.len() < new.len() {
            std::mem::swap(pods, &mut new);
        }
        pods.reserve_exact(new.len());
        pods.append(&mut new);
        pods.sort_unstable_by(|a, b| a.place().cmp(&b.place()));
        pods.shrink_to_fit();
        true
    }

    /// The pods in sets that differ only in their names, nodes and ages.
    pub fn replicas(&self) -> Vec<Vec<&PodInfo>> {
        let (mut sets, mut places) = (Vec::<Vec<&PodInfo>>::new(), HashMap::default());
        for pod in self.pods() {
            let place = *places.entry(Arc::as_ptr(&pod.shape)).or_insert(sets.len());
            sets.resize_with(sets.len().max(place + 1), Vec::new);
            sets[place].push(pod);
        }
        sets
    }
}
