//! What is known of a cluster, and what is not.
//!
//! A rule asks for a fact and gets it, or an [`Unknown`] that says why not. Asking also records a [`Need`], so that
//! whoever evaluates can fetch it and evaluate again. The unknowns that are left then are `notChecked`.

pub(crate) mod access;
mod by_name;
mod coverage;
mod index;
pub(crate) mod kinds;
pub(crate) mod logs;
mod longhorn;
pub(crate) mod need;
mod node;
mod overlay;
pub(crate) mod pod_info;
pub(crate) mod pod_store;
mod pods;
mod policy;
pub(crate) mod probes;
pub(crate) mod snapshot;
mod time;
mod topology;
mod upgrades;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) use coverage::{Known, Unknown, Unknowns};
use foldhash::HashMap;
pub(crate) use index::SelectorIndex;
use jiff::Timestamp;
pub(crate) use node::NodeView;
pub(crate) use pod_info::{Demands, Shape};
pub(crate) use pods::{PodId, PodView, Pods, ShapeId};
pub(crate) use policy::{Clock, Policy};
use upgrades::UpgradeIndex;

use crate::model::{Budget, Named, Plan, PriorityClass};
use crate::rollout::Selection;
use crate::validation::Outages;
use crate::{Key, Kind, Need, Options, Snapshot};

/// Picks one kind's objects out of a snapshot.
pub(crate) type Field<T> = fn(&Snapshot) -> &BTreeMap<Key, Box<T>>;

/// The objects of one evaluation, indexed once so that no rule has to search.
pub(crate) struct Facts<'a> {
    /// What is always read, with any files laid over it; then what was fetched because a rule asked. The first wins.
    layers: [&'a Snapshot; 2],
    pub options: &'a Options,
    pub policy: Policy,
    pub now: Timestamp,
    /// Sorted by name.
    pub nodes: Vec<NodeView<'a>>,
    pub pods: Pods<'a>,
    by_name: HashMap<&'a str, usize>,
    topology: topology::Topology,
    upgrades: UpgradeIndex<'a>,
    pub budgets: Vec<&'a Budget>,
    /// By shape.
    budgets_over: OnceCell<Vec<Box<[usize]>>>,
    replicas: longhorn::Replicas<'a>,
    outages: OnceCell<Outages>,
    selections: OnceCell<HashMap<Key, Selection>>,
    /// The Plans that have an etcd member left to upgrade.
    pub restarters: OnceCell<Vec<Key>>,
    valid_until: Cell<Option<Timestamp>>,
    needs: RefCell<BTreeSet<Need>>,
    is_draft: Cell<bool>,
}

impl<'a> Facts<'a> {
    pub fn new(snapshot: &'a Snapshot, gathered: &'a Snapshot, options: &'a Options, now: Timestamp) -> Self {
        let layers = [snapshot, gathered];
        let by_name = snapshot.nodes.values().enumerate().map(|(index, node)| (node.name(), index)).collect();
        let pods = Pods::new(layers, &by_name);
        let mut budgets: Vec<&Budget> = layered(layers, |layer| &layer.budgets).collect();
        budgets.sort_by_key(|budget| (&budget.metadata.namespace, &budget.metadata.name));
        let mut facts = Self {
            layers,
            options,
            policy: Policy::of(options, snapshot),
            now,
            nodes: node::views(snapshot, &pods),
            upgrades: UpgradeIndex::new(snapshot, &pods),
            pods,
            by_name,
            topology: topology::Topology::default(),
            budgets,
            budgets_over: OnceCell::new(),
            replicas: longhorn::Replicas::new(layers),
            outages: OnceCell::new(),
            selections: OnceCell::new(),
            restarters: OnceCell::new(),
            valid_until: Cell::new(None),
            needs: RefCell::default(),
            is_draft: Cell::new(false),
        };
        facts.upgrades.at_work = facts.nodes_being_upgraded();
        facts
    }

    /// All that was asked for and is not always read, met or not.
    pub fn needs(&self) -> BTreeSet<Need> {
        self.needs.borrow().clone()
    }

    /// The known objects of a kind. Whether there are more is for [`Self::all`] to say.
    pub fn each<T: 'a>(&self, field: Field<T>) -> impl Iterator<Item = &'a T> + use<'a, T> {
        layered(self.layers, field)
    }

    pub fn get<T>(&self, field: Field<T>, key: &Key) -> Option<&'a T> {
        self.layers.iter().find_map(|layer| field(layer).get(key)).map(|object| &**object)
    }

    /// The objects that did not decode, each with the reason.
    pub fn undecodable(&self) -> impl Iterator<Item = (Kind, &'a Key, &'a str)> + use<'a> {
        self.layers.into_iter().flat_map(|layer| &layer.undecodable).map(|((kind, key), why)| (*kind, key, &**why))
    }

    /// Whether the API server has taken a Plan that does not decode.
    pub fn is_stored_plan(&self, key: &Key) -> bool {
        !self.layers[0].unstored_plans.contains(key)
    }

    /// The Plans that stop SUC for their whole namespace.
    pub fn outages(&self) -> &Outages {
        self.outages.get_or_init(|| Outages::new(self))
    }

    pub fn plans(&self) -> impl Iterator<Item = &'a Plan> + use<'a> {
        self.each(|layer| &layer.plans)
    }

    pub fn plans_in(&self, namespace: &str) -> impl Iterator<Item = &'a Plan> {
        let from = self.layers[0].plans.range(Key::new(namespace, "")..);
        from.take_while(move |(key, _)| key.namespace == namespace).map(|(_, plan)| &**plan)
    }

    pub fn plan(&self, key: &Key) -> Option<&'a Plan> {
        self.get(|layer| &layer.plans, key)
    }

    /// The nodes that SUC selects for the known Plan of this name.
    pub fn selection_of(&self, plan: &Plan) -> Option<&Selection> {
        let all = self.selections.get_or_init(|| {
            let plans: Vec<&Plan> = self.plans().collect();
            plans.iter().map(|plan| plan.metadata.key()).zip(Selection::of_each(&plans, &self.nodes)).collect()
        });
        all.get(&plan.metadata.key())
    }

    /// The Plans that go before one along `prepare`, the first one first.
    pub fn awaited_by(&self, plan: &Plan) -> Vec<&'a Plan> {
        let mut chain: Vec<&Plan> = Vec::new();
        let mut name = plan.waits_for();
        while let Some(next) = name.and_then(|name| self.plan(&Key::new(plan.namespace(), name))) {
            if chain.iter().copied().chain([plan]).any(|seen| seen.name() == next.name()) {
                break;
            }
            chain.insert(0, next);
            name = next.waits_for();
        }
        chain
    }

    /// The only namespace that could be read, if it was not all of them.
    pub fn only_namespace(&self) -> Option<&'a str> {
        self.layers[0].namespace.as_deref()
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

fn layered<'a, T: 'a>([first, second]: [&'a Snapshot; 2], field: Field<T>) -> impl Iterator<Item = &'a T> {
    let (first, second) = (field(first), field(second));
    let rest = second.iter().filter(move |(key, _)| !first.contains_key(key));
    first.iter().chain(rest).map(|(_, object)| &**object)
}
