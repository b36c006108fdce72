//! Admission webhooks that a drain depends on.
//!
//! While a webhook that fails closed has no ready pod, the API server refuses every pod that it selects. If that includes
//! its own, it never comes back.

use std::collections::BTreeMap;

use planwatch_cluster::model::{Labels, Selector, Webhook, label};
use planwatch_cluster::{Facts, Key, Kind, NodeView, PodInfo, Scope, Unknowns};
use planwatch_scheduler::{Candidate, Placement};
use serde::Serialize;

use crate::operators::cordon::ends_with_maintenance;
use crate::outcome::{Effect, Impact, Rehearsal};

pub struct Deadlock {
    /// The kind and the name of the webhook's configuration.
    pub configuration: (Kind, String),
    pub webhook: String,
    /// The workload that serves it.
    pub workload: Key,
    pub refused: Refused,
    /// The node whose drain evicts its last ready pod. There is none if it is down already.
    pub node: Option<usize>,
    pub is_certain: bool,
    /// While it is down it also refuses the pods that do the maintenance, so no further node starts.
    pub stops_maintenance: bool,
}

/// The pods that do the maintenance, where pods do it.
pub struct MaintenancePods<'m> {
    pub namespace: &'m str,
    pub labels: Labels,
    /// The cordoned nodes that wait for such a pod to be created.
    pub awaited_on: Vec<usize>,
}

/// The pod that the webhook must admit while it is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Refused {
    OwnReplacement,
    /// A pod without which the node is not uncordoned, while the webhook's own pod waits for that node.
    MaintenancePod,
}

/// The known webhooks, each with the kind and the name of its configuration.
pub(crate) fn webhooks<'a>(facts: &Facts<'a>) -> impl Iterator<Item = (Kind, &'a str, &'a Webhook)> + use<'a> {
    let validating =
        facts.each(|layer| &layer.validating_webhooks).map(|own| (Kind::ValidatingWebhookConfiguration, own));
    let mutating = facts.each(|layer| &layer.mutating_webhooks).map(|own| (Kind::MutatingWebhookConfiguration, own));
    let all = validating.chain(mutating);
    all.flat_map(|(kind, own)| own.webhooks.iter().map(move |webhook| (kind, &*own.metadata.name, webhook)))
}

/// Asks for the cluster's webhooks. Where its pods are not known either, that is the gap to report.
pub(crate) fn ask_for_webhooks(facts: &Facts, unknowns: &Unknowns) {
    let kinds = [Kind::ValidatingWebhookConfiguration, Kind::MutatingWebhookConfiguration];
    let [validating, mutating] = kinds.map(|kind| facts.all(kind, Scope::Cluster));
    if facts.knows_every_pod() {
        // What lacks one kind usually lacks both, so one gap is enough.
        unknowns.ask(validating.and(mutating));
    }
}

/// Whether the webhook is certain to be called for such a pod. `None` if it is certain not to be.
fn selects(facts: &Facts, webhook: &Webhook, namespace: &str, matches: impl Fn(&Selector) -> bool) -> Option<bool> {
    let known = facts.namespace(namespace).ok().map(|own| &own.metadata);
    let value = |key: &str| if key == label::NAMESPACE { Some(namespace) } else { known?.label(key) };
    let is_known =
        known.is_some() || webhook.namespace_selector.terms().iter().all(|term| term.key == label::NAMESPACE);
    (webhook.namespace_selector.accepts(value) && matches(&webhook.object_selector))
        .then_some(is_known && webhook.match_conditions.is_empty())
}

/// The webhook that is asked when the pod is evicted, and that may have it moved.
pub(crate) fn eviction_webhook<'a>(facts: &Facts<'a>, pod: &PodInfo) -> Option<&'a Webhook> {
    // These two are called for every pod, and pass on all but their own.
    let acts_on_it = |webhook: &Webhook| match webhook.name.rsplit('.').nth(1) {
        Some("strimzi") => pod.label("strimzi.io/kind").is_some(),
        Some("kubevirt") => pod.is_owned_by(Kind::VirtualMachineInstance.name()),
        _ => true,
    };
    let matches = |selector: &Selector| pod.matches(selector) || selector.matches(&Labels::new());
    webhooks(facts).map(|(.., webhook)| webhook).find(|webhook| {
        webhook.handles_evictions() && acts_on_it(webhook) && selects(facts, webhook, &pod.namespace, matches).is_some()
    })
}

/// The workloads that serve a webhook that fails closed on the creation of pods, each with such a webhook's name.
pub fn fail_closed_webhooks(facts: &Facts) -> BTreeMap<Key, String> {
    let guards = webhooks(facts).map(|(.., webhook)| webhook).filter(|webhook| webhook.guards_pod_creation());
    let servers = guards.filter_map(|webhook| Server::of(facts, webhook, &Unknowns::default()));
    servers.flat_map(|own| own.pods.into_iter().map(|pod| (pod.workload_key(), own.webhook.name.clone()))).collect()
}

/// The deadlocks that exist, and those that the rehearsed drains lead into.
pub fn deadlocks(
    facts: &Facts,
    rehearsal: Option<&Rehearsal>,
    maintenance: Option<&MaintenancePods>,
    unknowns: &Unknowns,
) -> Vec<Deadlock> {
    ask_for_webhooks(facts, unknowns);
    let deadlock = |(kind, configuration, webhook): (Kind, &str, &Webhook)| {
        let server = Server::of(facts, webhook, unknowns)?;
        let stops = maintenance
            .and_then(|own| selects(facts, webhook, own.namespace, |selector| selector.matches(&own.labels)));
        let (workload, refused, node, is_certain) = if server.pods.is_empty() {
            let (workload, is_certain) = server.locked_out(unknowns)?;
            (workload, Refused::OwnReplacement, None, is_certain)
        } else if let Some(is_called) =
            stops.filter(|_| maintenance.is_some_and(|own| server.waits_for(&own.awaited_on)))
        {
            (server.pods[0].workload_key(), Refused::MaintenancePod, None, is_called)
        } else {
            let (effect, refused, is_certain) = server.evicted(rehearsal?, stops.is_some())?;
            (facts.pods[effect.pod].workload_key(), refused, Some(effect.node), is_certain)
        };
        let (configuration, webhook) = ((kind, configuration.into()), webhook.name.clone());
        Some(Deadlock {
            configuration,
            webhook,
            workload,
            refused,
            node,
            is_certain,
            stops_maintenance: stops.is_some(),
        })
    };
    webhooks(facts).filter(|(.., webhook)| webhook.guards_pod_creation()).filter_map(deadlock).collect()
}

/// The pods behind a webhook's Service.
pub(crate) struct Server<'s> {
    facts: &'s Facts<'s>,
    webhook: &'s Webhook,
    namespace: &'s str,
    pub selector: Selector,
    /// Those that have been admitted and have not ended.
    pub pods: Vec<&'s PodInfo>,
}

impl<'s> Server<'s> {
    pub fn of(facts: &'s Facts<'s>, webhook: &'s Webhook, unknowns: &Unknowns) -> Option<Self> {
        let name = webhook.client_config.service.as_ref()?;
        let namespace = &*name.namespace;
        let listed = facts.all(Kind::Service, Scope::Namespace(namespace.into()));
        let Some(service) = facts.get(|layer| &layer.services, &Key::new(namespace, &name.name)) else {
            unknowns.ask(listed);
            return None;
        };
        if service.spec.selector.is_empty() {
            return None;
        }
        let selector = Selector { match_labels: service.spec.selector.clone(), ..Selector::default() };
        let pods = facts.pods.matching(Some(namespace), &selector).into_iter().map(|id| &*facts.pods[id]);
        Some(Self { facts, webhook, namespace, pods: pods.filter(|pod| pod.is_live()).collect(), selector })
    }

    /// The workload that has no pod, and whose next one the webhook refuses.
    fn locked_out(&self, unknowns: &Unknowns) -> Option<(Key, bool)> {
        let (facts, scope) = (self.facts, || Scope::Namespace(self.namespace.into()));
        unknowns.ask(facts.all(Kind::Pod, scope()))?;
        unknowns.ask(facts.all(Kind::Deployment, scope()));
        unknowns.ask(facts.all(Kind::StatefulSet, scope()));
        let workloads = facts.each(|layer| &layer.deployments).chain(facts.each(|layer| &layer.stateful_sets));
        // One without a UID comes from a file, and has yet to be created.
        let mut workloads = workloads.filter(|own| {
            own.metadata.namespace == self.namespace && own.spec.replicas != Some(0) && !own.metadata.uid.is_empty()
        });
        let workload = workloads.find(|own| self.selector.matches(&own.spec.template.metadata.labels))?;
        let matches = |selector: &Selector| selector.matches(&workload.spec.template.metadata.labels);
        Some((workload.metadata.key(), selects(facts, self.webhook, self.namespace, matches)?))
    }

    /// Whether none of its pods has a node, and only the uncordon of one of these nodes would give them one.
    fn waits_for(&self, cordoned: &[usize]) -> bool {
        if cordoned.is_empty() || self.pods.iter().any(|pod| pod.is_bound()) || self.facts.has_autoscaler() {
            return false;
        }
        let placement = Placement::new(self.facts);
        self.pods.iter().all(|pod| {
            let candidate = Candidate::new(&placement, pod);
            let is_closed = |node: &NodeView| candidate.verdict(node).fits() == Some(false);
            self.facts.nodes.iter().all(is_closed)
                && cordoned.iter().any(|node| {
                    candidate.verdict(&self.facts.nodes[*node]).objections.iter().all(ends_with_maintenance)
                })
        })
    }

    /// The effect by which it loses its last ready pod, if it then refuses a pod that it needs.
    fn evicted<'r>(&self, rehearsal: &'r Rehearsal, stops_maintenance: bool) -> Option<(&'r Effect, Refused, bool)> {
        let facts = self.facts;
        let outage = |pod: &&PodInfo| {
            rehearsal.effects.iter().find(|effect| {
                let other = &facts.pods[effect.pod];
                matches!(effect.impact, Impact::Down | Impact::MayBeDown)
                    && other.namespace == pod.namespace
                    && other.workload() == pod.workload()
            })
        };
        let outages: Vec<&Effect> = self.pods.iter().filter(|pod| pod.is_ready()).map(outage).collect::<Option<_>>()?;
        let effect = *outages.first()?;
        let pod = &facts.pods[effect.pod];
        if let Some(is_called) = selects(facts, self.webhook, self.namespace, |selector| pod.matches(selector)) {
            // A second workload, or a pod that is starting, may answer meanwhile.
            let is_alone = self.pods.iter().all(|own| own.is_ready() && own.workload() == pod.workload());
            return Some((effect, Refused::OwnReplacement, is_called && is_alone && effect.impact == Impact::Down));
        }
        let mut pending = rehearsal.drains.iter().flat_map(|drain| &drain.unschedulable);
        let waits = pending.any(|id| facts.pods[*id].workload_key() == pod.workload_key());
        (stops_maintenance && waits && effect.impact == Impact::Down).then_some((
            effect,
            Refused::MaintenancePod,
            false,
        ))
    }
}
