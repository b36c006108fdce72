//! SUC's own objects: its Deployment, its Jobs, their pods, and the Events about them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Deref;

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, Facts, Key, Kind, Known, Layer, NodeView, Unknown};

use crate::by_name::{Index, index, lookup};
use crate::model::{Event, Job, Meta, Plan, Pod, Taint, UpgradeJob, Workload, WorkloadStatus, label};
use crate::own_objects::is_upgrade_controller;
use crate::selection::Selection;
use crate::settings::Settings;

/// How long a Job without a deadline may keep its node down before the outage counts.
const LONGEST_REBOOT: SignedDuration = SignedDuration::from_mins(30);

/// How long an ordinary pod outlasts its node's outage before it is evicted.
const UNTIL_EVICTION: SignedDuration = SignedDuration::from_mins(5);

/// While a fault lasts SUC's Event is renewed about this often, which is all that its rate limit lets through.
const RENEWAL: SignedDuration = SignedDuration::from_mins(5);

/// A cluster's facts, with its Plans and SUC's objects.
pub struct Upgrades<'a> {
    facts: Facts<'a>,
    plans: &'a BTreeMap<Key, Box<Plan>>,
    selections: HashMap<Key, Selection>,
    /// By node: the k3s and RKE2 Plans that select it.
    kubernetes_plans: Vec<Vec<&'a Plan>>,
    /// The hostnames that hold a slot of any Plan.
    applying: HashSet<&'a str>,
    /// The Plans that have an etcd member left to upgrade.
    pub(super) restarters: OnceCell<Vec<Key>>,
    jobs: Index<'a, Job>,
    pods: Index<'a, Pod>,
    events: Index<'a, Event>,
    controllers: Index<'a, Workload>,
    /// SUC's Deployments by namespace, those that are only in files included.
    deployments: HashMap<&'a str, Vec<&'a Workload>>,
    /// The namespaces in which a Plan has a status of SUC's.
    served: HashSet<&'a str>,
    /// The nodes on which an upgrade pod is at work.
    at_work: HashSet<&'a str>,
}

impl<'a> Deref for Upgrades<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        &self.facts
    }
}

impl<'a> Upgrades<'a> {
    /// `layer` holds the objects that are always read.
    pub fn new(facts: Facts<'a>, layer: &'a Layer, plans: &'a BTreeMap<Key, Box<Plan>>) -> Self {
        let all: Vec<&Plan> = plans.values().map(AsRef::as_ref).collect();
        let (selections, mut kubernetes_plans) =
            (Selection::of_each(&all, &facts.nodes), vec![Vec::new(); facts.nodes.len()]);
        for (plan, selection) in all.iter().zip(&selections).filter(|(plan, _)| plan.distribution().is_some()) {
            for (node, _) in &selection.selected {
                kubernetes_plans[*node].push(*plan);
            }
        }
        // A Deployment without a status is a manifest, and says nothing of what runs.
        let is_stored = |found: &Workload| {
            !found.metadata.uid.is_empty()
                || found.status != WorkloadStatus::default()
                || found.spec.replicas == Some(0)
        };
        let is_seen = |plan: &Plan| {
            plan.condition("Validated").is_some() || !(plan.unapplied || plan.status.latest_hash.is_empty())
        };
        let mut deployments: HashMap<&str, Vec<&Workload>> = HashMap::new();
        for found in layer.deployments.values().filter(|found| is_upgrade_controller(found)) {
            deployments.entry(&found.metadata.namespace).or_default().push(found);
        }
        let mut upgrades = Self {
            deployments,
            plans,
            selections: plans.keys().cloned().zip(selections).collect(),
            kubernetes_plans,
            applying: all.iter().flat_map(|plan| &plan.status.applying).map(String::as_str).collect(),
            restarters: OnceCell::new(),
            jobs: index(layer.jobs.values().map(AsRef::as_ref), |job| {
                Some((&job.metadata.namespace, job.metadata.label(label::PLAN)?))
            }),
            pods: index(facts.pods.iter().filter_map(|(_, view)| view.whole()), |pod| {
                let job = pod.metadata.controller().filter(|owner| owner.kind == "Job").map(|owner| &*owner.name);
                Some((&pod.metadata.namespace, job.or_else(|| pod.metadata.label("job-name"))?))
            }),
            events: index(layer.events.values().map(AsRef::as_ref), |event| {
                Some((&event.metadata.namespace, &event.involved_object.name))
            }),
            controllers: index(layer.deployments.values().map(AsRef::as_ref), |found| {
                (is_upgrade_controller(found) && is_stored(found)).then_some((&found.metadata.namespace, ""))
            }),
            served: plans.values().filter(|plan| is_seen(plan)).map(|plan| plan.namespace()).collect(),
            at_work: HashSet::new(),
            facts,
        };
        upgrades.at_work = upgrades.nodes_being_upgraded();
        upgrades
    }

    /// The settings of the SUC that serves a namespace, if it has exactly one Deployment there.
    pub fn settings(&self, namespace: &str) -> Option<Settings<'_>> {
        let mut all = self.deployments.get(namespace)?.iter();
        Settings::of(&self.facts, all.next().filter(|_| all.len() == 0)?)
    }

    pub fn plans(&self) -> impl Iterator<Item = &'a Plan> + use<'a> {
        self.plans.values().map(AsRef::as_ref)
    }

    pub fn plans_in(&self, namespace: &str) -> impl Iterator<Item = &'a Plan> {
        let from = self.plans.range(Key::new(namespace, "")..);
        from.take_while(move |(key, _)| key.namespace == namespace).map(|(_, plan)| &**plan)
    }

    pub fn plan(&self, key: &Key) -> Option<&'a Plan> {
        self.plans.get(key).map(AsRef::as_ref)
    }

    /// The nodes that SUC selects for the known Plan of this name.
    pub fn selection_of(&self, plan: &Plan) -> Option<&Selection> {
        self.selections.get(&plan.metadata.key())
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

    pub fn kubernetes_plans(&self, node: &NodeView) -> &[&'a Plan] {
        &self.kubernetes_plans[node.index]
    }

    /// Whether any Plan is upgrading the node.
    pub fn holds_a_slot(&self, node: &NodeView) -> bool {
        node.hostname.is_some_and(|hostname| self.applying.contains(hostname))
    }

    fn nodes_being_upgraded(&self) -> HashSet<&'a str> {
        self.jobs.values().flatten().filter(|job| self.is_at_work(job)).map(|job| job.node()).collect()
    }

    /// Whether the Job's pod is running on its node, where it may well be restarting the node.
    fn is_at_work(&self, job: &Job) -> bool {
        let down_since = self.node(job.node()).and_then(|node| node.not_ready()?.last_transition_time);
        let is_down_for = |age| down_since.map(|since| self.is_older(since, age));
        let endless = job.spec.active_deadline_seconds.is_none() && is_down_for(LONGEST_REBOOT) == Some(true);
        let mut pods = self.pods_of(job);
        // A cordon or a drain restarts nothing, so a node that goes down in one has failed.
        let is_draining = |pod: &Pod| pod.current_step().is_some_and(|step| matches!(&*step.name, "cordon" | "drain"));
        if self.node(job.node()).is_some_and(|node| node.not_ready().is_some()) {
            pods.retain(|pod| !is_draining(pod));
        }
        // Where pods may not be read, an unfinished Job gets the benefit of the doubt.
        let runs =
            (self.is_blind_to_pods() && !job.succeeded()) || pods.iter().any(|pod| pod.is_live() && pod.has_started());
        // An orderly shutdown ends the pod, and some upgrades restart the node after their Job. A caller's grace
        // covers both.
        let ran = job.succeeded() || pods.iter().any(|pod| pod.is_finished() && pod.has_started());
        let restarts = ran && self.clock != Clock::Caller && is_down_for(UNTIL_EVICTION) == Some(false);
        // The taints of an outage outlast it by moments.
        let is_back = |node: &NodeView| node.not_ready().is_none() && node.spec.taints.iter().any(Taint::is_outage);
        let returns = ran && self.clock != Clock::Caller && self.node(job.node()).is_some_and(is_back);
        job.failure().is_none() && !endless && (runs || restarts || returns)
    }

    /// The nodes whose Job has started its upgrade step and is unfinished, or has succeeded within this time.
    pub fn nodes_touched_within(&self, age: SignedDuration) -> impl Iterator<Item = &'a str> {
        let has_reached_it = |pod: &&Pod| {
            let mut statuses = pod.status.container_statuses.iter();
            statuses.any(|status| status.state.running.is_some() || status.state.terminated.is_some())
        };
        let is_touching = move |job: &&&Job| match job.finish() {
            _ if job.failure().is_some() => false,
            Some(finish) => finish.last_transition_time.is_some_and(|time| !self.is_older(time, age)),
            None => self.pods_of(job).iter().any(has_reached_it),
        };
        self.jobs.values().flatten().filter(is_touching).map(|job| job.node())
    }

    /// Whether even the upgrade pods may not be read.
    pub fn is_blind_to_pods(&self) -> bool {
        self.readable(Kind::Pod).is_err() && self.pods.is_empty()
    }

    pub fn is_upgrading(&self, node: &str) -> bool {
        self.at_work.contains(node)
    }

    /// SUC's Deployments in a namespace. It is never empty: SUC may run where planwatch cannot see it.
    pub fn upgrade_controllers(&self, namespace: &str) -> Known<Vec<&'a Workload>> {
        self.readable(Kind::Deployment)?;
        let found: Vec<&Workload> = lookup(&self.controllers, namespace, "").collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let place = if namespace.is_empty() { "the Plan's namespace".into() } else { format!("namespace {namespace}") };
        Err(Unknown::of_kind(Kind::Deployment, format!("no Deployment of SUC with a status was found in {place}")))
    }

    /// Whether SUC has ever served the namespace, though perhaps from where planwatch cannot see it.
    pub fn is_served(&self, namespace: &str) -> bool {
        self.served.contains(namespace)
    }

    /// The known Jobs of the Plan's current rollout.
    pub fn jobs_of(&self, plan: &Plan) -> Vec<&'a Job> {
        lookup(&self.jobs, plan.namespace(), plan.name()).filter(|job| job.is_current(plan)).collect()
    }

    /// The Plan's Jobs that can still run, whichever rollout they belong to.
    pub fn unfinished_jobs_of(&self, plan: &Plan) -> impl Iterator<Item = &'a Job> + use<'a> {
        let jobs = lookup(&self.jobs, plan.namespace(), plan.name());
        jobs.filter(|job| !job.succeeded() && job.failure().is_none() && !job.metadata.is_deleting())
    }

    /// The Job's pods, oldest first.
    pub fn pods_of(&self, job: &Job) -> Vec<&'a Pod> {
        let own = |pod: &&Pod| pod.metadata.controller().is_none_or(|owner| job.metadata.is(&owner.name, &owner.uid));
        let mut pods: Vec<_> = lookup(&self.pods, &job.metadata.namespace, &job.metadata.name).filter(own).collect();
        pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
        pods
    }

    /// Whether SUC still meets a failure whose end would leave no trace. The Event of one failure stays for an hour: far
    /// longer than any grace. So only one that has been renewed, and lately, counts, where the time is known.
    pub fn goes_on(&self, failure: &Event) -> bool {
        let is_renewed = |(first, last): (Timestamp, Timestamp)| {
            last.duration_since(first) >= RENEWAL && !self.is_older(last, RENEWAL * 2)
        };
        self.clock == Clock::Nobody || failure.first_timestamp.zip(failure.time()).is_some_and(is_renewed)
    }

    /// The Events about an object, oldest first.
    pub fn events_of(&self, object: &Meta) -> Vec<&'a Event> {
        let own = |event: &&Event| object.is(&event.involved_object.name, &event.involved_object.uid);
        let mut events: Vec<_> = lookup(&self.events, &object.namespace, &object.name).filter(own).collect();
        events.sort_by_key(|event| event.time());
        events
    }
}
