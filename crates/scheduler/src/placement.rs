//! Where the pods are. A copy can lose and gain pods, which is how "what if" is asked.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use planwatch_cluster::{Amounts, Facts, NodeView, PodId};

use crate::census::{Census, Censuses, Question, Whereabouts};
use crate::node::is_cordoned;
use crate::vacancies::{Basics, CLOSED, Reach, Vacancies};

#[derive(Clone)]
pub struct Placement<'a> {
    pub facts: &'a Facts<'a>,
    /// By pod.
    places: Vec<Place>,
    nodes: Vec<Load>,
    censuses: RefCell<Censuses>,
    vacancies: RefCell<Vec<(Reach, Vacancies)>>,
}

/// The index of the node on which a pod takes room, or one of two numbers that no node has.
#[derive(Clone, Copy, PartialEq)]
struct Place(u32);

#[derive(Clone, Default)]
struct Load {
    pods: Vec<PodId>,
    cordoned: bool,
    /// Added up on first use, since most evaluations ask after few nodes.
    room: OnceCell<Box<Room>>,
}

#[derive(Clone)]
struct Room {
    free: Amounts,
    /// The node's whole CPU and memory.
    allocatable: [i128; 2],
}

impl Place {
    /// It is taken to run on a node that is not known.
    const ANYWHERE: Self = Self(u32::MAX - 1);
    const NOWHERE: Self = Self(u32::MAX);

    fn of(node: Option<usize>) -> Self {
        node.and_then(|index| index.try_into().ok()).map_or(Self::NOWHERE, Self)
    }

    fn node(self) -> Option<usize> {
        (self.0 < Self::ANYWHERE.0).then_some(self.0 as usize)
    }
}

impl<'a> Placement<'a> {
    /// The cluster as it is.
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let takes_room = |id: &PodId| !facts.pods[*id].is_finished();
        let load = |node: &NodeView| {
            let mut pods = node.pods.clone();
            pods.retain(takes_room);
            Load { pods, cordoned: is_cordoned(node), ..Load::default() }
        };
        let places = facts.pods.iter().map(|(id, view)| Place::of(view.node().filter(|_| takes_room(&id)))).collect();
        let (censuses, vacancies) = Default::default();
        Self { facts, places, nodes: facts.nodes.iter().map(load).collect(), censuses, vacancies }
    }

    /// Moves a pod to a node, or with `None` takes it off its own.
    pub fn put(&mut self, pod: PodId, node: Option<usize>) {
        self.shift(pod, Place::of(node));
    }

    /// Has the pod run without saying where. It takes no room, and no verdict that depends on its place is certain.
    pub fn put_anywhere(&mut self, pod: PodId) {
        self.shift(pod, Place::ANYWHERE);
    }

    /// Puts each pod on the node, or with `None` takes it off its own.
    pub fn put_all(&mut self, pods: &[PodId], node: Option<usize>) {
        for pod in pods {
            self.put(*pod, node);
        }
    }

    pub fn put_all_anywhere(&mut self, pods: &[PodId]) {
        for pod in pods {
            self.put_anywhere(*pod);
        }
    }

    fn load_mut(&mut self, node: usize) -> &mut Load {
        self.vacancies.get_mut().iter_mut().for_each(|(_, vacancies)| vacancies.note_change(node));
        &mut self.nodes[node]
    }

    fn shift(&mut self, pod: PodId, to: Place) {
        let requests = &self.facts.pods[pod].spec.requests;
        self.note(pod, false);
        let from = std::mem::replace(&mut self.places[pod as usize], to);
        self.note(pod, true);
        for (place, sign) in [(from, 1), (to, -1)] {
            let Some(index) = place.node() else { continue };
            let load = self.load_mut(index);
            if sign < 0 {
                load.pods.push(pod);
            } else {
                load.pods.retain(|pods| *pods != pod);
            }
            load.room.get_mut().into_iter().for_each(|room| room.free.add(requests, sign));
        }
    }

    fn whereabouts(&self, pod: PodId) -> Whereabouts<'a> {
        match self.node_of(pod) {
            Some(node) => Whereabouts::On(node, self.is_cordoned(node)),
            None if self.is_anywhere(pod) => Whereabouts::Anywhere,
            None => Whereabouts::Nowhere,
        }
    }

    fn note(&self, pod: PodId, is_there: bool) {
        self.censuses.borrow_mut().note(pod, self.facts.pods[pod].shape_id(), self.whereabouts(pod), is_there);
    }

    pub(super) fn census(&self, question: Question) -> Rc<Census> {
        let pods = |shape| self.facts.pods.replicas(shape).iter().map(|id| (*id, self.whereabouts(*id)));
        let size = question.shapes.iter().map(|shape| self.facts.pods.replicas(*shape).len()).sum();
        self.censuses.borrow_mut().get(question, size, pods)
    }

    pub fn is_anywhere(&self, pod: PodId) -> bool {
        self.places[pod as usize] == Place::ANYWHERE
    }

    pub fn cordon(&mut self, node: &NodeView, cordoned: bool) {
        // A spread constraint may count only the pods on nodes that are not cordoned.
        self.pods_on(node).iter().for_each(|pod| self.note(*pod, false));
        self.load_mut(node.index).cordoned = cordoned;
        self.pods_on(node).iter().for_each(|pod| self.note(*pod, true));
    }

    pub fn is_cordoned(&self, node: &NodeView) -> bool {
        self.nodes[node.index].cordoned
    }

    /// How empty the node is: the thousandths of its CPU and of its memory that are free, added up.
    pub fn spare(&self, node: &NodeView<'a>) -> i128 {
        let Room { free, allocatable } = self.room(node);
        [free.cpu, free.memory].iter().zip(allocatable).filter_map(|(free, all)| (free * 1000).checked_div(*all)).sum()
    }

    pub fn node_of(&self, pod: PodId) -> Option<&'a NodeView<'a>> {
        self.places[pod as usize].node().map(|index| &self.facts.nodes[index])
    }

    pub fn pods_on(&self, node: &NodeView) -> &[PodId] {
        &self.nodes[node.index].pods
    }

    /// What the node can give, less what its pods request.
    pub(super) fn free(&self, node: &NodeView<'a>) -> &Amounts {
        &self.room(node).free
    }

    /// What the node has free for a pod of this reach.
    pub(super) fn vacancy(&self, node: &NodeView<'a>, reach: Reach) -> Basics {
        if !reach.includes(node, self.is_cordoned(node)) {
            return CLOSED;
        } else if node.status.allocatable.is_empty() {
            return [i128::MAX; 3];
        }
        let (pods, mut free) = (&self.facts.pods, self.free(node).clone());
        if reach.preempts_below > pods.lowest_priority {
            let specs = self.pods_on(node).iter().map(|id| &pods[*id].spec);
            let victims = specs.filter(|spec| spec.priority.unwrap_or(0) < reach.preempts_below);
            victims.for_each(|spec| free.add(&spec.requests, 1));
        }
        free.basics().map(|amount| amount.max(0))
    }

    /// The first node, from this index on, whose vacancy is what is wanted or more.
    pub(super) fn first_vacant(&self, from: usize, reach: Reach, wanted: Basics) -> Option<usize> {
        let mut all = self.vacancies.borrow_mut();
        let at = all.iter().position(|(own, _)| *own == reach).unwrap_or_else(|| {
            all.push((reach, Vacancies::new(self.nodes.len())));
            all.len() - 1
        });
        all[at].1.first(from, wanted, |node| self.vacancy(&self.facts.nodes[node], reach))
    }

    fn room(&self, node: &NodeView<'a>) -> &Room {
        self.nodes[node.index].room.get_or_init(|| {
            let mut free = Amounts::of(&node.node.status.allocatable);
            let allocatable = [free.cpu, free.memory];
            self.pods_on(node).iter().for_each(|id| free.add(&self.facts.pods[*id].spec.requests, -1));
            Box::new(Room { free, allocatable })
        })
    }
}
