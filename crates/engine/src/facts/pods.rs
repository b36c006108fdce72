//! Every known pod under a number, so that a placement can move pods without copying them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Index;

use super::SelectorIndex;
use crate::Key;
use crate::model::{Labels, Pod, PodTerm, Selector};

pub(crate) type PodId = usize;

pub(crate) struct PodView<'a> {
    pub pod: &'a Pod,
    /// The index of its node, if it is bound to a known one.
    pub node: Option<usize>,
}

impl PodView<'_> {
    pub fn key(&self) -> Key {
        self.pod.metadata.key()
    }
}

type ByValue = HashMap<String, Vec<PodId>>;

pub(crate) struct Pods<'a> {
    all: Vec<PodView<'a>>,
    /// By a label's key, then its value. A key is indexed when a selector first demands it.
    by_label: RefCell<HashMap<String, ByValue>>,
    repelling: OnceCell<SelectorIndex<(PodId, usize)>>,
}

impl<'a> Index<PodId> for Pods<'a> {
    type Output = PodView<'a>;

    fn index(&self, id: PodId) -> &PodView<'a> {
        &self.all[id]
    }
}

impl<'a> Pods<'a> {
    pub(super) fn new(pods: impl Iterator<Item = &'a Pod>, nodes: &HashMap<&str, usize>) -> Self {
        let mut all: Vec<_> = pods.map(|pod| PodView { pod, node: nodes.get(&*pod.spec.node_name).copied() }).collect();
        // The order must not depend on which layer a pod came in.
        all.sort_by_key(|view| (&view.pod.metadata.namespace, &view.pod.metadata.name));
        Self { all, by_label: RefCell::default(), repelling: OnceCell::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (PodId, &PodView<'a>)> {
        self.all.iter().enumerate()
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn find(&self, namespace: &str, name: &str) -> Option<PodId> {
        let place = |view: &PodView<'a>| (&*view.pod.metadata.namespace, &*view.pod.metadata.name);
        self.all.binary_search_by(|view| place(view).cmp(&(namespace, name))).ok()
    }

    /// The pods that a selector matches, in one namespace or in all.
    pub fn matching(&self, namespace: Option<&str>, selector: &Selector) -> Vec<PodId> {
        let before = |view: &PodView, inclusive: bool| {
            namespace.map_or(inclusive, |own| {
                &*view.pod.metadata.namespace < own || (inclusive && view.pod.metadata.namespace == own)
            })
        };
        let range =
            self.all.partition_point(|view| before(view, false))..self.all.partition_point(|view| before(view, true));
        let matches = |id: &PodId| selector.matches(&self.all[*id].pod.metadata.labels);
        let mut index = self.by_label.borrow_mut();
        for (key, _) in selector.demands() {
            if !index.contains_key(key) {
                index.insert(key.into(), self.by_value_of(key));
            }
        }
        let lists = selector.demands().map(|(key, value)| {
            let ids = index[key].get(value).map_or(&[][..], Vec::as_slice);
            &ids[ids.partition_point(|id| *id < range.start)..ids.partition_point(|id| *id < range.end)]
        });
        match lists.min_by_key(|ids| ids.len()) {
            Some(ids) => ids.iter().copied().filter(matches).collect(),
            None => range.filter(matches).collect(),
        }
    }

    fn by_value_of(&self, key: &str) -> ByValue {
        let mut by_value = ByValue::new();
        for (id, value) in self.iter().filter_map(|(id, view)| Some((id, view.pod.metadata.label(key)?))) {
            by_value.entry(value.into()).or_default().push(id);
        }
        by_value
    }

    /// The required anti-affinity terms that may mean a pod with these labels, each with the pod that has it.
    pub fn repelling(&self, labels: &Labels) -> impl Iterator<Item = (PodId, &'a PodTerm)> {
        let index = self.repelling.get_or_init(|| {
            let terms = self
                .iter()
                .flat_map(|(id, view)| view.pod.spec.repelling().iter().zip(0..).map(move |term| (id, term)));
            terms.filter_map(|(id, (term, at))| Some(("", term.label_selector.as_ref()?, (id, at)))).collect()
        });
        index.candidates("", labels).into_iter().map(|(id, at)| (id, &self.all[id].pod.spec.repelling()[at]))
    }
}
