//! Indexes over a snapshot, built once for each evaluation so that no rule has to search.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};

use crate::distribution::{Distribution, Release};
use crate::model::{Budget, Event, Job, Meta, Node, Plan, Pod, label};
use crate::{Coverage, Kind, Options, Snapshot};

/// How long a Job without a deadline may keep its node down before the outage counts.
const LONGEST_REBOOT: SignedDuration = SignedDuration::from_mins(30);

/// How long an ordinary pod outlasts its node's outage before it is evicted.
const UNTIL_EVICTION: SignedDuration = SignedDuration::from_mins(5);

/// A node, with the answers that every Plan asks of it.
pub(crate) struct NodeView<'a> {
    node: &'a Node,
    pub index: usize,
    pub uid: &'a str,
    pub hostname: Option<&'a str>,
    pub kubelet: Option<Release>,
    pub distribution: Option<Distribution>,
    pub server: bool,
    pub windows: bool,
    /// It has a taint or is not Ready. Most nodes are neither, and rules pass over them without a look.
    pub marked: bool,
    /// Its hostname label is not its name.
    pub misnamed: bool,
    pub pod_slots: Option<i128>,
    /// Another node has the same hostname label.
    pub shares_hostname: bool,
    /// The unfinished pods that are bound to it, as far as they are known.
    pub pods: Vec<&'a Pod>,
    /// The k3s and RKE2 Plans that select it.
    pub kubernetes_plans: Vec<&'a Plan>,
}

impl NodeView<'_> {
    /// Whether it has today's control-plane label, which is what `prepare` goes by.
    pub fn is_control_plane(&self) -> bool {
        self.server && self.has_label(label::CONTROL_PLANE)
    }
}

impl Deref for NodeView<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

type Index<'a, T> = HashMap<(&'a str, &'a str), Vec<&'a T>>;

pub(crate) struct World<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub now: Timestamp,
    /// Sorted by name.
    pub nodes: Vec<NodeView<'a>>,
    by_name: HashMap<&'a str, usize>,
    by_label: RefCell<HashMap<String, Rc<[usize]>>>,
    upgrading: HashSet<&'a str>,
    jobs: Index<'a, Job>,
    pods: Index<'a, Pod>,
    events: Index<'a, Event>,
    budgets: Index<'a, Budget>,
}

fn index<'a, T: 'a>(
    objects: impl Iterator<Item = &'a Box<T>>,
    key: impl Fn(&'a T) -> Option<(&'a String, &'a str)>,
) -> Index<'a, T> {
    let mut index = Index::new();
    for object in objects {
        if let Some((namespace, name)) = key(object) {
            index.entry((namespace, name)).or_default().push(&**object);
        }
    }
    index
}

impl<'a> World<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &'a Options, now: Timestamp) -> Self {
        let mut world = Self {
            snapshot,
            options,
            now,
            nodes: node_views(snapshot),
            by_name: snapshot.nodes.values().enumerate().map(|(index, node)| (node.name(), index)).collect(),
            by_label: RefCell::default(),
            upgrading: HashSet::new(),
            jobs: index(snapshot.jobs.values(), |job| {
                Some((&job.metadata.namespace, job.metadata.label(label::PLAN)?))
            }),
            pods: index(snapshot.pods.values(), |pod| {
                let job =
                    pod.metadata.controller().filter(|owner| owner.kind == "Job").map(|owner| owner.name.as_str());
                Some((&pod.metadata.namespace, job.or_else(|| pod.metadata.label("job-name"))?))
            }),
            events: index(snapshot.events.values(), |event| {
                Some((&event.metadata.namespace, &event.involved_object.name))
            }),
            budgets: index(snapshot.budgets.values(), |budget| Some((&budget.metadata.namespace, ""))),
        };
        world.upgrading = snapshot.jobs.values().filter(|job| world.is_at_work(job)).map(|job| job.node()).collect();
        world
    }

    /// Whether the Job's pod is running on its node, where it may well be restarting the node.
    fn is_at_work(&self, job: &Job) -> bool {
        let down_since = self.node(job.node()).and_then(|node| node.not_ready()?.last_transition_time);
        let down_for = down_since.map(|since| self.now.duration_since(since));
        let endless = job.spec.active_deadline_seconds.is_none() && down_for.is_some_and(|time| time > LONGEST_REBOOT);
        let pods = self.pods_of(job);
        // Where pods may not be read, an unfinished Job gets the benefit of the doubt.
        let runs =
            (self.is_blind_to_pods() && !job.succeeded()) || pods.iter().any(|pod| pod.is_live() && pod.has_started());
        // An orderly shutdown ends the pod, and some upgrades restart the node after their Job. In the controller the
        // grace covers both.
        let ran = job.succeeded() || pods.iter().any(|pod| pod.is_finished() && pod.has_started());
        let restarts = ran && !self.options.watching && down_for.is_some_and(|time| time < UNTIL_EVICTION);
        job.failure().is_none() && !endless && (runs || restarts)
    }

    /// Whether even the upgrade pods may not be read.
    pub fn is_blind_to_pods(&self) -> bool {
        matches!(self.snapshot.coverage.get(&Kind::Pod), Some(Coverage::Unreadable(_))) && self.snapshot.pods.is_empty()
    }

    pub fn is_upgrading(&self, node: &str) -> bool {
        self.upgrading.contains(node)
    }

    pub fn node(&self, name: &str) -> Option<&NodeView<'a>> {
        self.by_name.get(name).map(|index| &self.nodes[*index])
    }

    /// The indexes of the nodes that have a label. Every Plan asks after the same few, so each is looked for once.
    pub fn labelled(&self, key: &str) -> Rc<[usize]> {
        let having = || self.nodes.iter().filter(|node| node.has_label(key)).map(|node| node.index).collect();
        Rc::clone(self.by_label.borrow_mut().entry(key.into()).or_insert_with(having))
    }

    /// The Jobs of the Plan's current rollout.
    pub fn jobs_of(&self, plan: &Plan) -> Vec<&'a Job> {
        lookup(&self.jobs, plan.namespace(), plan.name()).filter(|job| job.is_current(plan)).collect()
    }

    /// The Job's pods, oldest first.
    pub fn pods_of(&self, job: &Job) -> Vec<&'a Pod> {
        let own = |pod: &&Pod| pod.metadata.controller().is_none_or(|owner| job.metadata.is(&owner.name, &owner.uid));
        let mut pods: Vec<_> = lookup(&self.pods, &job.metadata.namespace, &job.metadata.name).filter(own).collect();
        pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
        pods
    }

    /// The Events about an object, oldest first.
    pub fn events_of(&self, object: &Meta) -> Vec<&'a Event> {
        let own = |event: &&Event| object.is(&event.involved_object.name, &event.involved_object.uid);
        let mut events: Vec<_> = lookup(&self.events, &object.namespace, &object.name).filter(own).collect();
        events.sort_by_key(|event| event.time());
        events
    }

    pub fn budgets_over(&self, pod: &Pod) -> Vec<&'a Budget> {
        let covers =
            |budget: &&Budget| budget.spec.selector.as_ref().is_some_and(|own| own.matches(&pod.metadata.labels));
        lookup(&self.budgets, &pod.metadata.namespace, "").filter(covers).collect()
    }
}

fn lookup<'a, T>(index: &Index<'a, T>, namespace: &str, name: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
    // Narrowing the keys' lifetime lets a short-lived name look them up.
    let index: &HashMap<(&str, &str), Vec<&'a T>> = index;
    index.get(&(namespace, name)).cloned().unwrap_or_default().into_iter()
}

fn node_views(snapshot: &Snapshot) -> Vec<NodeView<'_>> {
    let mut pods: HashMap<&str, Vec<&Pod>> = HashMap::new();
    for pod in snapshot.pods.values().filter(|pod| pod.is_bound() && !pod.is_finished()) {
        pods.entry(&pod.spec.node_name).or_default().push(pod);
    }
    let mut hostnames: HashMap<&str, usize> = HashMap::with_capacity(snapshot.nodes.len());
    let mut views = Vec::with_capacity(snapshot.nodes.len());
    for (index, node) in snapshot.nodes.values().enumerate() {
        let (hostname, kubelet) = (node.metadata.label(label::HOSTNAME), &node.status.node_info.kubelet_version);
        if let Some(hostname) = hostname {
            *hostnames.entry(hostname).or_default() += 1;
        }
        views.push(NodeView {
            node,
            index,
            uid: &node.metadata.uid,
            hostname,
            kubelet: Release::parse(kubelet),
            distribution: Distribution::of_version(kubelet),
            server: node.is_server(),
            windows: node.metadata.label(label::OS) == Some("windows"),
            marked: !node.spec.taints.is_empty() || node.not_ready().is_some(),
            misnamed: hostname.is_some_and(|hostname| hostname != node.name()),
            pod_slots: node.allocatable("pods").map(|milli| milli / 1000),
            shares_hostname: false,
            pods: pods.remove(node.name()).unwrap_or_default(),
            kubernetes_plans: Vec::new(),
        });
    }
    if hostnames.len() < views.len() {
        for view in &mut views {
            view.shares_hostname = view.hostname.is_some_and(|hostname| hostnames[hostname] > 1);
        }
    }
    views
}
