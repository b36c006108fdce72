//! Every known pod under a number, so that a placement can move pods without copying them.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ops::{Deref, Index, Range};
use std::sync::Arc;

use arcstr::ArcStr;
use compact_str::CompactString;
use foldhash::HashMap;

use crate::key::Key;
use crate::layer::Layer;
use crate::model::{Pod, PodTerm, Selector};
use crate::pods::info::{Interner, PodInfo, Shape};
use crate::pods::selectors::SelectorIndex;

pub type PodId = u32;
/// The number of a set of replicas. Whatever holds of one's [`Shape`] is worked out once for them all.
pub type ShapeId = usize;

enum Source<'a> {
    Stored(&'a PodInfo),
    Whole(Box<(PodInfo, &'a Pod)>),
}

pub struct PodView<'a> {
    source: Source<'a>,
    node: u32,
    shape_id: u32,
}

const NO_NODE: u32 = u32::MAX;

impl Deref for PodView<'_> {
    type Target = PodInfo;

    fn deref(&self) -> &PodInfo {
        match &self.source {
            Source::Stored(info) => info,
            Source::Whole(both) => &both.0,
        }
    }
}

impl<'a> PodView<'a> {
    /// The index of its node, if it is bound to a known one.
    pub fn node(&self) -> Option<usize> {
        (self.node != NO_NODE).then_some(self.node as usize)
    }

    pub fn shape_id(&self) -> ShapeId {
        self.shape_id as usize
    }

    /// All that was read of it, which is kept of SUC's pods and of those in plain files.
    pub fn whole(&self) -> Option<&'a Pod> {
        if let Source::Whole(both) = &self.source { Some(both.1) } else { None }
    }

    pub fn pod(&self) -> Cow<'a, Pod> {
        self.whole().map_or_else(|| Cow::Owned(self.to_pod()), Cow::Borrowed)
    }
}

type ByValue = HashMap<CompactString, Vec<ShapeId>>;

pub struct Pods<'a> {
    /// By namespace and name.
    all: Vec<PodView<'a>>,
    /// The same by shape. The shapes too are in the order of their namespaces.
    by_shape: Vec<PodId>,
    /// Where each shape's pods begin in that, and where the last one's end.
    starts: Vec<usize>,
    by_namespace: HashMap<ArcStr, Range<ShapeId>>,
    /// By a label's key, then its value. A key is indexed when a selector first demands it.
    by_label: RefCell<HashMap<String, ByValue>>,
    repelling: OnceCell<SelectorIndex<(ShapeId, usize)>>,
    /// Whether any has resources of its own, apart from its containers'.
    pub has_pod_level_resources: bool,
    pub lowest_priority: i64,
}

impl<'a> Index<PodId> for Pods<'a> {
    type Output = PodView<'a>;

    fn index(&self, id: PodId) -> &PodView<'a> {
        &self.all[id as usize]
    }
}

impl<'a> Pods<'a> {
    pub(crate) fn new(layers: &[&'a Layer], deleted: &[&Key], nodes: &HashMap<&str, usize>) -> Self {
        let count = layers.iter().map(|layer| layer.pods.len() + layer.other_pods.pods().len()).sum();
        let (mut interner, mut all) = (Interner::default().keeping_images(true), Vec::with_capacity(count));
        for layer in layers {
            let whole =
                layer.pods.values().map(|pod| Source::Whole(Box::new((interner.info((**pod).clone()), &**pod))));
            let sources = whole.chain(layer.other_pods.pods().iter().map(Source::Stored));
            all.extend(sources.map(|source| PodView { source, node: NO_NODE, shape_id: 0 }));
        }
        // The order must not depend on which layer a pod came in. Of two copies, the first layer's stays.
        all.sort_by(|a, b| a.place().cmp(&b.place()));
        all.dedup_by(|a, b| a.place() == b.place());
        let deleted: foldhash::HashSet<(&str, &str)> =
            deleted.iter().map(|key| (&*key.namespace, &*key.name)).collect();
        all.retain(|view| deleted.is_empty() || !deleted.contains(&view.place()));
        let (mut shapes, mut count) = (HashMap::default(), 0);
        for view in &mut all {
            view.node = nodes.get(&*view.node_name).and_then(|index| (*index).try_into().ok()).unwrap_or(NO_NODE);
            view.shape_id = *shapes.entry(Arc::as_ptr(&view.shape)).or_insert(count);
            count = count.max(view.shape_id + 1);
        }
        let mut by_shape: Vec<PodId> = (0..).take(all.len()).collect();
        let shape_of = |id: &PodId| all[*id as usize].shape_id;
        by_shape.sort_unstable_by_key(|id| (shape_of(id), *id));
        let starts: Vec<usize> = (0..=count).map(|shape| by_shape.partition_point(|id| shape_of(id) < shape)).collect();
        let samples = || starts[..starts.len() - 1].iter().map(|start| &all[by_shape[*start] as usize]);
        let mut by_namespace: HashMap<_, Range<ShapeId>> = HashMap::default();
        for (shape, pod) in samples().enumerate() {
            by_namespace.entry(pod.namespace.clone()).or_insert(shape..shape).end = shape + 1;
        }
        Self {
            has_pod_level_resources: samples().any(|pod| pod.spec.resources.is_some()),
            lowest_priority: samples().map(|pod| pod.spec.priority.unwrap_or(0)).min().unwrap_or(0),
            all,
            by_shape,
            starts,
            by_namespace,
            by_label: RefCell::default(),
            repelling: OnceCell::new(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (PodId, &PodView<'a>)> {
        (0..).zip(&self.all)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn replicas(&self, shape: ShapeId) -> &[PodId] {
        &self.by_shape[self.starts[shape]..self.starts[shape + 1]]
    }

    pub fn shape(&self, shape: ShapeId) -> &Shape {
        &self[self.by_shape[self.starts[shape]]]
    }

    /// One pod of each shape, in the order of the shapes' numbers.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = &PodView<'a>> {
        self.starts[..self.starts.len() - 1].iter().map(|start| &self[self.by_shape[*start]])
    }

    /// The pods that are `wanted`, by workload.
    pub fn workloads(&self, wanted: impl Fn(&Shape) -> bool) -> Vec<Vec<PodId>> {
        let (mut places, mut workloads) = (HashMap::default(), Vec::<Vec<PodId>>::new());
        for pod in self.samples().filter(|pod| wanted(pod)) {
            let place = *places.entry((&pod.namespace, pod.workload())).or_insert(workloads.len());
            workloads.resize_with(workloads.len().max(place + 1), Vec::new);
            workloads[place].extend(self.replicas(pod.shape_id()));
        }
        workloads
    }

    /// The median time that these pods took to become ready, among those that show it.
    pub fn seconds_to_start(&self, pods: &[PodId]) -> Option<u32> {
        let mut times: Vec<u32> = pods.iter().filter_map(|id| self[*id].times.seconds_to_start()).collect();
        times.sort_unstable();
        times.get(times.len() / 2).copied()
    }

    pub fn find(&self, namespace: &str, name: &str) -> Option<PodId> {
        self.all.binary_search_by(|view| view.place().cmp(&(namespace, name))).ok()?.try_into().ok()
    }

    /// The pods that a selector matches, in one namespace or in all.
    pub fn matching(&self, namespace: Option<&str>, selector: &Selector) -> Vec<PodId> {
        let shapes = self.shapes_matching(namespace, selector);
        let mut pods: Vec<PodId> = shapes.into_iter().flat_map(|shape| self.replicas(shape)).copied().collect();
        pods.sort_unstable();
        pods
    }

    pub fn shapes_matching(&self, namespace: Option<&str>, selector: &Selector) -> Vec<ShapeId> {
        let range =
            namespace.map_or(0..self.samples().len(), |own| self.by_namespace.get(own).cloned().unwrap_or_default());
        let matches = |shape: &ShapeId| self.shape(*shape).matches(selector);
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
        let mut by_value = ByValue::default();
        for (shape, value) in self.samples().filter_map(|pod| Some((pod.shape_id(), pod.label(key)?))) {
            by_value.entry(value.into()).or_default().push(shape);
        }
        by_value
    }

    /// The required anti-affinity terms that may mean this pod, each with the shape that has it.
    pub fn repelling(&self, pod: &Shape) -> impl Iterator<Item = (ShapeId, &PodTerm)> + use<'_, 'a> {
        let index = self.repelling.get_or_init(|| {
            let terms =
                self.samples().flat_map(|pod| pod.spec.repelling().iter().zip(0..).map(move |term| (pod, term)));
            let filed = terms.filter_map(|(own, (term, at))| {
                Some((
                    term.only_namespace(&own.namespace).unwrap_or(""),
                    term.label_selector.as_ref()?,
                    (own.shape_id(), at),
                ))
            });
            filed.collect()
        });
        let mut terms = index.candidates("", pod);
        if !pod.namespace.is_empty() {
            terms.extend(index.candidates(&pod.namespace, pod));
        }
        terms.into_iter().map(|(shape, at)| (shape, &self.shape(shape).spec.repelling()[at]))
    }
}
