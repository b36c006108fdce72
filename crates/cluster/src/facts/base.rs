//! The objects of one evaluation, indexed once so that no rule has to search.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::key::Key;
use crate::kinds::Kind;
use crate::layer::{Field, Layer, layered};
use crate::model::{Budget, HeldVolume, Named, Node, PriorityClass};
use crate::needs::need::{Answer, Need};
use crate::needs::unknown::Known;
use crate::node::{NodeView, views};
use crate::pods::index::{PodView, Pods};
use crate::pods::info::Shape;
use crate::pods::selectors::SelectorIndex;
use crate::replicas::Replicas;

/// Who can tell how long a state has lasted.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// The caller, which lets each finding stand for its grace.
    Caller,
    /// The objects, by their own times: the cluster is live, or a snapshot says when it was taken.
    Objects,
    /// Nobody, as plain files have no age.
    Nobody,
}

/// What the caller does with the needs of an evaluation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// Whether probes are answered. If not, none is asked for.
    pub probing: bool,
    /// Whether a list that is asked for will be fetched, and the result of this evaluation thrown away.
    pub drafts: bool,
}

/// What an evaluation has asked for. The copies on which it tries fixes share it.
#[derive(Default)]
pub(super) struct Asked {
    pub needs: RefCell<BTreeSet<Need>>,
    pub valid_until: Cell<Option<Timestamp>>,
    pub is_draft: Cell<bool>,
}

/// For each value of one label, the indexes of the nodes that have it.
pub type Domains = BTreeMap<String, Rc<[usize]>>;

/// By node: a number for its value of one label, if it has the label.
pub type DomainIds = Rc<[Option<u32>]>;

/// Each part is worked out when it is first asked for. Every Plan and pod asks after the same few labels.
#[derive(Default)]
pub(super) struct Topology {
    pub all: OnceCell<Rc<[usize]>>,
    pub labelled: RefCell<HashMap<String, Rc<[usize]>>>,
    pub domains: RefCell<HashMap<String, Rc<Domains>>>,
    pub domain_ids: RefCell<HashMap<String, DomainIds>>,
    pub lacks_a_namespace: OnceCell<bool>,
    pub has_autoscaler: OnceCell<bool>,
}

pub struct Facts<'a> {
    /// What is always read, with any files applied over it.
    pub(super) base: &'a Layer,
    /// The edits of a trial, the base, and the lists that were fetched. The first wins.
    pub(super) layers: Vec<&'a Layer>,
    pub(super) answers: &'a BTreeMap<Need, Answer>,
    pub(super) mode: Mode,
    pub(super) asked: Rc<Asked>,
    pub clock: Clock,
    pub now: Timestamp,
    /// Sorted by name.
    pub nodes: Vec<NodeView<'a>>,
    pub pods: Pods<'a>,
    pub budgets: Vec<&'a Budget>,
    pub replicas: Replicas<'a>,
    by_name: HashMap<&'a str, usize>,
    pub(super) topology: Topology,
    /// By shape.
    budgets_over: OnceCell<Vec<Box<[usize]>>>,
}

impl<'a> Facts<'a> {
    pub fn new(
        layers: [&'a Layer; 2],
        answers: &'a BTreeMap<Need, Answer>,
        mode: Mode,
        clock: Clock,
        now: Timestamp,
    ) -> Self {
        Self { mode, clock, now, ..Self::index(layers[0], layers.into(), &[], answers) }
    }

    /// The same cluster with some objects replaced or added, and some pods deleted.
    pub(super) fn edited<'e>(&self, objects: &'e Layer, deleted: &[&Key]) -> Facts<'e>
    where
        'a: 'e,
    {
        let layers = [objects].into_iter().chain(self.layers.iter().copied()).collect();
        let copy = Facts::index(self.base, layers, deleted, self.answers);
        Facts { mode: self.mode, clock: self.clock, now: self.now, asked: Rc::clone(&self.asked), ..copy }
    }

    fn index(base: &'a Layer, layers: Vec<&'a Layer>, deleted: &[&Key], answers: &'a BTreeMap<Need, Answer>) -> Self {
        let nodes: Vec<&Node> =
            base.nodes.iter().map(|(key, node)| &**layers[0].nodes.get(key).unwrap_or(node)).collect();
        let by_name = nodes.iter().enumerate().map(|(index, node)| (node.name(), index)).collect();
        let pods = Pods::new(&layers, deleted, &by_name);
        let mut budgets: Vec<&Budget> =
            layered(layers.clone(), |layer| &layer.budgets).map(|(_, budget)| budget).collect();
        budgets.sort_by_key(|budget| (&budget.metadata.namespace, &budget.metadata.name));
        Self {
            base,
            answers,
            mode: Mode::default(),
            asked: Rc::default(),
            clock: Clock::Nobody,
            now: Timestamp::UNIX_EPOCH,
            nodes: views(&nodes, &pods),
            pods,
            budgets,
            replicas: Replicas::new(&layers),
            layers,
            by_name,
            topology: Topology::default(),
            budgets_over: OnceCell::new(),
        }
    }

    /// The volumes to which the pod's claims are bound, as far as they are known.
    pub fn volumes_of(&self, pod: &Shape) -> impl Iterator<Item = &'a HeldVolume> {
        pod.claims.iter().filter_map(|source| {
            let claim = self.get(|layer| &layer.claims, &Key::new(&pod.namespace, &source.claim_name))?;
            self.get(|layer| &layer.volumes, &Key::new("", &claim.spec.volume_name))
        })
    }

    /// All that was asked for and is not always read, met or not.
    pub fn needs(&self) -> BTreeSet<Need> {
        self.asked.needs.borrow().clone()
    }

    /// The known objects of a kind. Whether there are more is for [`Self::all`] to say.
    pub fn each<T: 'a>(&self, field: Field<T>) -> impl Iterator<Item = &'a T> + use<'a, T> {
        layered(self.layers.clone(), field).map(|(_, object)| object)
    }

    pub fn get<T>(&self, field: Field<T>, key: &Key) -> Option<&'a T> {
        self.layers.iter().find_map(|layer| field(layer).get(key)).map(|object| &**object)
    }

    /// The objects that did not decode, each with the reason.
    pub fn undecodable(&self) -> impl Iterator<Item = (Kind, &'a Key, &'a str)> + use<'a> {
        self.layers
            .clone()
            .into_iter()
            .flat_map(|layer| &layer.undecodable)
            .map(|((kind, key), why)| (*kind, key, &**why))
    }

    /// The only namespace that could be read, if it was not all of them.
    pub fn only_namespace(&self) -> Option<&'a str> {
        self.base.namespace.as_deref()
    }

    pub fn node(&self, name: &str) -> Option<&NodeView<'a>> {
        self.by_name.get(name).map(|index| &self.nodes[*index])
    }

    /// The known pods that are bound to a node, those that have ended included.
    pub fn pods_on(&self, node: &NodeView) -> impl Iterator<Item = &PodView<'a>> {
        node.pods.iter().map(|id| &self.pods[*id])
    }

    pub fn namespace(&self, name: &str) -> Known<&'a Named> {
        self.get(|layer| &layer.namespaces, &Key::new("", name)).ok_or_else(|| self.lacks(Kind::Namespace, name))
    }

    pub fn has_service_account(&self, namespace: &str, name: &str) -> Known<bool> {
        let has = |name: &str| self.get(|layer| &layer.service_accounts, &Key::new(namespace, name)).is_some();
        // Every namespace has `default`, so a dump that holds it holds the others.
        if !has("default") {
            self.listed(Kind::ServiceAccount, namespace)?;
        }
        Ok(has(name))
    }

    /// The class that a pod with this `priorityClassName` gets. An empty name means the cluster's default.
    pub fn priority_class(&self, name: &str) -> Known<Option<&'a PriorityClass>> {
        let named = |name: &str| self.get(|layer| &layer.priority_classes, &Key::new("", name));
        let found = match name {
            "" => return Ok(self.each(|layer| &layer.priority_classes).find(|class| class.global_default)),
            name => named(name),
        };
        // Every cluster has the built-in ones, so a dump that holds one holds the others.
        if found.or_else(|| named(PriorityClass::NODE_CRITICAL)).is_none() {
            self.listed(Kind::PriorityClass, "")?;
        }
        Ok(found)
    }

    /// The known budgets that select a pod, by their place in `budgets`.
    pub fn budgets_over(&self, pod: &PodView) -> &[usize] {
        let by_shape = self.budgets_over.get_or_init(|| {
            let selector = |at: usize| self.budgets[at].spec.selector.as_ref();
            let budgets = self.budgets.iter().enumerate();
            let index: SelectorIndex<usize> =
                budgets.filter_map(|(at, own)| Some((&*own.metadata.namespace, selector(at)?, at))).collect();
            let over = |pod: &PodView| {
                let budgets = index.candidates(&pod.namespace, pod).into_iter();
                budgets.filter(|at| selector(*at).is_some_and(|own| pod.matches(own))).collect()
            };
            self.pods.samples().map(over).collect()
        });
        &by_shape[pod.shape_id()]
    }
}
