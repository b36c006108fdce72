//! The pods that are none of SUC's business, of which a cluster may have a great many.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Key, PodInfo};

/// Sorted by namespace and name. A copy costs nothing until it is changed.
#[derive(Clone, Debug, Default)]
pub struct PodStore(Arc<Vec<PodInfo>>);

impl PodStore {
    pub fn pods(&self) -> &[PodInfo] {
        &self.0
    }

    fn position(&self, key: &Key) -> Option<usize> {
        self.0.binary_search_by(|pod| pod.place().cmp(&(&key.namespace, &key.name))).ok()
    }

    pub(crate) fn remove(&mut self, key: &Key) -> bool {
        self.position(key).map(|at| Arc::make_mut(&mut self.0).remove(at)).is_some()
    }

    /// Puts a list in the place of the pods that it `covers`, and says whether that changed anything.
    pub fn replace(&mut self, mut listed: Vec<PodInfo>, covers: impl Fn(&PodInfo) -> bool) -> bool {
        listed.extend(self.0.iter().filter(|pod| !covers(pod)).cloned());
        listed.sort_by(|a, b| a.place().cmp(&b.place()));
        listed.dedup_by(|a, b| a.place() == b.place());
        listed.shrink_to_fit();
        let changed = listed != *self.0;
        if changed {
            self.0 = Arc::new(listed);
        }
        changed
    }

    /// The pods in sets that differ only in their names, nodes and ages.
    pub fn replicas(&self) -> Vec<Vec<&PodInfo>> {
        let (mut sets, mut places) = (Vec::<Vec<&PodInfo>>::new(), HashMap::new());
        for pod in self.pods() {
            let place = *places.entry(Arc::as_ptr(&pod.shape)).or_insert(sets.len());
            sets.resize_with(sets.len().max(place + 1), Vec::new);
            sets[place].push(pod);
        }
        sets
    }
}
