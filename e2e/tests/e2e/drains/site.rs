//! A layout in the control plane: its kubelets, and the state in which nothing more will happen to it.

use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Drain, Kubelet,
    api::{Api, BUDGET, CLAIM, DEPLOYMENT, Kind, NAMESPACES, NODE, POD, STATEFUL_SET, VOLUME},
    json::Json,
};
use serde_json::{Value, json};

use super::{
    judge::HASH,
    layout::{Layout, OWNER},
};

const REPLICA_SET: Kind = Kind::namespaced("/apis/apps/v1", "replicasets");
/// Slower than the harness's own, since many layouts are polled at once.
const POLL: Duration = Duration::from_millis(800);
const PATIENCE: Duration = Duration::from_mins(5);

pub struct Site<'a> {
    cluster: &'a Cluster,
    layout: &'a Layout,
    api: Api,
    /// Where the pods were when the scheduler was last made to judge the pending ones afresh.
    retried_at: Option<Vec<String>>,
    /// The workloads that had a ready pod at the last look.
    serving: BTreeSet<String>,
    outages: BTreeSet<String>,
    /// By node.
    running: Vec<(String, Drain)>,
}

impl<'a> Site<'a> {
    pub fn build(cluster: &'a Cluster, layout: &'a Layout) -> Result<Self> {
        let api = Api::connect(&cluster.kubeconfig())?.within(&layout.name);
        api.create(NAMESPACES, &json!({"metadata": {"name": layout.name}}))?;
        layout.objects.iter().try_for_each(|(kind, object)| api.create(*kind, object).map(drop))?;
        let (serving, outages, running) = Default::default();
        Ok(Self { cluster, layout, api, retried_at: None, serving, outages, running })
    }

    /// Its objects as they are now, in a form that `--offline` reads.
    pub fn objects(&self) -> Result<Vec<Value>> {
        let own = format!("{OWNER}={}", self.layout.name);
        let global = [NODE, VOLUME].map(|kind| self.api.select_whole(kind, &own));
        let namespaced = [POD, BUDGET, CLAIM, DEPLOYMENT, STATEFUL_SET].map(|kind| self.api.select_whole(kind, ""));
        global.into_iter().chain(namespaced).collect()
    }

    pub fn settle(&mut self) -> Result<()> {
        self.poll(|site| Ok(site.at_rest()?.map(drop)))
    }

    /// The workloads that have a ready pod, as `NAMESPACE/NAME`.
    pub fn serving(&self) -> BTreeSet<String> {
        self.serving.clone()
    }

    /// The workloads that lost their last ready pod since the last call, as `NAMESPACE/NAME`.
    pub fn take_outages(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.outages)
    }

    /// Cordons and drains the node, and gives the pods for which the drain would wait for ever.
    pub fn drain(&mut self, node: &Value, flags: &[&str]) -> Result<Vec<String>> {
        self.start_drains(&[node], flags)?;
        let held = self.await_drains()?.pop().map(|(_, held)| held);
        self.running.clear();
        Ok(held.unwrap_or_default())
    }

    /// Drains `slots` nodes at a time as SUC does, until all are done or each slot has stalled. Gives those that are done.
    /// A pod that waited for an uncordon is not ready before the next drain begins.
    pub fn drain_side_by_side(&mut self, nodes: &[Value], slots: usize) -> Result<Vec<String>> {
        let (mut waiting, mut done) = (nodes.iter(), Vec::new());
        loop {
            self.start_drains(&waiting.by_ref().take(slots - self.running.len()).collect::<Vec<_>>(), &[])?;
            let mut finished = self.await_drains()?;
            finished.retain(|(_, held)| held.is_empty());
            self.running.retain(|(node, _)| finished.iter().all(|(name, _)| name != node));
            if finished.is_empty() {
                self.running.clear();
                return Ok(done);
            }
            for node in nodes.iter().filter(|node| finished.iter().any(|(name, _)| name == node.name())) {
                self.release(node)?;
                done.push(node.name().into());
            }
        }
    }

    fn start_drains(&mut self, nodes: &[&Value], flags: &[&str]) -> Result<()> {
        nodes.iter().try_for_each(|node| self.cordon(node, true))?;
        for node in nodes {
            self.running.push((node.name().into(), Drain::start(self.cluster, node.name(), flags)?));
        }
        Ok(())
    }

    /// Waits until each running drain has finished or stalled, and gives its node with the pods that it waits for.
    fn await_drains(&mut self) -> Result<Vec<(String, Vec<String>)>> {
        self.poll(|site| {
            let Some((pods, budgets)) = site.at_rest()? else { return Ok(None) };
            let mut ends = Vec::new();
            for (node, drain) in &mut site.running {
                let has_finished = drain.has_finished()?;
                let held: Vec<&Value> = pods.iter().filter(|pod| !has_finished && is_on(pod, node)).collect();
                for pod in &held {
                    let budget = budgets.iter().find(|budget| pod.label("group") == Some(budget.name()));
                    if budget.is_none_or(|own| own["status"]["disruptionsAllowed"] != 0)
                        || !drain.was_refused(pod.name())?
                    {
                        return Ok(None);
                    }
                }
                if held.is_empty() && !has_finished {
                    return Ok(None);
                }
                ends.push((node.clone(), held.iter().map(|pod| pod.name().into()).collect()));
            }
            Ok(Some(ends))
        })
    }

    /// Deletes the pods that held the drain, as an operator would in the end, and marks the node as upgraded.
    pub fn finish(&mut self, node: &Value, held: &[String]) -> Result<()> {
        if !held.is_empty() {
            held.iter().try_for_each(|pod| self.api.delete(POD, pod))?;
            self.settle()?;
        }
        self.release(node)?;
        self.settle()
    }

    fn release(&mut self, node: &Value) -> Result<()> {
        let upgraded = json!({format!("plan.upgrade.cattle.io/{}", self.layout.name): HASH});
        self.api.patch(NODE, node.name(), &json!({"metadata": {"labels": upgraded}}))?;
        self.cordon(node, false)
    }

    pub fn remove(self) -> Result<()> {
        let at_once = json!({"gracePeriodSeconds": 0});
        for kind in [NODE, VOLUME] {
            self.layout.all(kind).try_for_each(|object| self.api.delete(kind, object.name()))?;
        }
        let kinds = [BUDGET, DEPLOYMENT, REPLICA_SET, STATEFUL_SET, POD, CLAIM];
        // The garbage collector deletes the same objects, and can make a request fail.
        let remove = |kind| self.cluster.wait_for("the layout is gone", || self.api.delete_with(kind, "", &at_once));
        kinds.into_iter().try_for_each(remove)
    }

    /// Sets the taint too, as the node lifecycle controller would.
    fn cordon(&mut self, node: &Value, cordoned: bool) -> Result<()> {
        let mut taints = node["spec"]["taints"].items().to_vec();
        taints.extend(cordoned.then(|| json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})));
        self.retried_at = None;
        self.api.patch(NODE, node.name(), &json!({"spec": {"unschedulable": cordoned, "taints": taints}})).map(drop)
    }

    fn poll<T>(&mut self, mut probe: impl FnMut(&mut Self) -> Result<Option<T>>) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(found) = probe(self)? {
                return Ok(found);
            }
            ensure!(start.elapsed() < PATIENCE, "it never came to rest: {}", json!(self.objects()?));
            thread::sleep(POLL);
        }
    }

    /// Plays the kubelets for a step. Gives the pods and budgets if only an eviction could change them now.
    fn at_rest(&mut self) -> Result<Option<(Vec<Value>, Vec<Value>)>> {
        let pods = self.api.list(POD)?;
        self.note_outages(&pods);
        self.play_kubelets(&pods)?;
        let is_still = |pod: &Value| {
            !pod.is_deleting() && (pod.is("Ready") || pod.condition("PodScheduled")["reason"] == "Unschedulable")
        };
        if !pods.iter().all(is_still) {
            return Ok(None);
        }
        // A fix may have scaled one.
        let workloads = [self.api.list(DEPLOYMENT)?, self.api.list(STATEFUL_SET)?].concat();
        if !workloads.iter().all(|workload| has_its_pods(workload, &pods)) {
            return Ok(None);
        }
        let budgets = self.api.list(BUDGET)?;
        if !budgets.iter().all(|budget| is_current(budget, &pods)) {
            return Ok(None);
        }

        // A refusal may be older than the last change. A pod that is made anew gets one that is not.
        let places = pods.iter().filter(|pod| is_bound(pod)).map(|pod| pod["metadata"]["uid"].text().into()).collect();
        let pending: Vec<&Value> =
            pods.iter().filter(|pod| !is_bound(pod) && is_made_anew(pod, &pods, &workloads)).collect();
        if pending.is_empty() || self.retried_at.as_ref() == Some(&places) {
            return Ok(Some((pods, budgets)));
        }
        self.retried_at = Some(places);
        pending.iter().try_for_each(|pod| self.api.delete(POD, pod.name()))?;
        Ok(None)
    }

    /// A write that loses to another is made again in the next step.
    fn play_kubelets(&self, pods: &[Value]) -> Result<()> {
        let budgets = if pods.iter().any(Json::is_deleting) { self.api.list(BUDGET)? } else { Vec::new() };
        let may_start = self.has_tried_each_eviction(pods)?;
        for pod in pods.iter().filter(|pod| is_bound(pod) && (may_start || pod.is_deleting())) {
            // A budget that has not seen an evicted pod go would count its namesake as evicted for two minutes.
            let is_awaited = budgets.iter().any(|budget| budget["status"]["disruptedPods"].get(pod.name()).is_some());
            if !pod.is_deleting() {
                _ = Kubelet::advance(&self.api, pod);
            } else if !is_awaited {
                let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
                _ = self.api.delete_with(POD, pod.name(), &options);
            }
        }
        Ok(())
    }

    /// A real pod takes longer to start than kubectl takes to ask for a node's evictions.
    fn has_tried_each_eviction(&self, pods: &[Value]) -> Result<bool> {
        for (node, drain) in &self.running {
            for pod in pods.iter().filter(|pod| is_on(pod, node) && pod.is("Ready") && !pod.is_deleting()) {
                if !drain.was_refused(pod.name())? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// No outage is missed, since a pod turns ready only after a look that saw it unready.
    fn note_outages(&mut self, pods: &[Value]) {
        let apps = pods.iter().filter(|pod| pod.is("Ready") && !pod.is_deleting()).filter_map(|pod| pod.label("app"));
        let serving = apps.map(|app| format!("{}/{app}", self.layout.name)).collect();
        self.outages.extend(self.serving.difference(&serving).cloned());
        self.serving = serving;
    }
}

fn is_made_anew(pod: &Value, pods: &[Value], workloads: &[Value]) -> bool {
    let workload = workloads.iter().find(|workload| pod.label("app") == Some(workload.name()));
    workload.is_some_and(|workload| first_unready(workload, pods).is_none_or(|first| first == pod.name()))
}

fn is_on(pod: &Value, node: &str) -> bool {
    pod["spec"]["nodeName"] == node
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

/// The pod after which an ordered set makes no other.
fn first_unready(workload: &Value, pods: &[Value]) -> Option<String> {
    let mut names = (0..workload["spec"]["replicas"].as_u64()?).map(|ordinal| format!("{}-{ordinal}", workload.name()));
    let first = names.find(|name| !pods.iter().any(|pod| pod.name() == name && pod.is("Ready")));
    first.filter(|_| workload["spec"]["podManagementPolicy"] == "OrderedReady")
}

fn has_its_pods(workload: &Value, pods: &[Value]) -> bool {
    match first_unready(workload, pods) {
        Some(first) => pods.iter().any(|pod| pod.name() == first),
        None => {
            workload["spec"]["replicas"] == pods.iter().filter(|pod| pod.label("app") == Some(workload.name())).count()
        }
    }
}

fn is_current(budget: &Value, pods: &[Value]) -> bool {
    let ready = pods.iter().filter(|pod| pod.label("group") == Some(budget.name()) && pod.is("Ready")).count();
    let status = &budget["status"];
    status["observedGeneration"] == budget["metadata"]["generation"]
        && status["currentHealthy"] == ready
        && status["disruptedPods"].is_null()
}
