//! The changes that end a webhook's deadlock. Each is tried on a copy of the cluster, and offered only if it does.

use std::collections::BTreeSet;

use planwatch_cluster::model::{Budget, Labels, Requirement, Scalar, Selector, Webhook, label};
use planwatch_cluster::{Edits, Facts, Key, Kind, Unknowns};
use planwatch_scheduler::{Candidate, Placement};

use crate::budget::workload_of;
use crate::outcome::Rehearsal;
use crate::rehearse::rehearse;
use crate::request::Request;
use crate::webhooks::{Deadlock, MaintenancePods, Refused, Server, deadlocks, webhooks};

pub enum Cure {
    /// One pod stays ready through the drains.
    KeepOneReady {
        /// The workload's kind, if it needs a second replica.
        scale: Option<Kind>,
        /// The selector of a new budget with `minAvailable: 1`, if its pods have no budget.
        budget: Option<Labels>,
    },
    /// With the `namespaceSelector` that leaves these namespaces out.
    Exempt {
        namespaces: Vec<String>,
        selector: Selector,
    },
    FailOpen,
}

/// The cures for one of the `deadlocks` of the same arguments, the safest first.
pub fn cures(
    facts: &Facts,
    deadlock: &Deadlock,
    drains: Option<(&Request, &Rehearsal)>,
    maintenance: Option<&MaintenancePods>,
) -> Vec<Cure> {
    let (kind, name) = &deadlock.configuration;
    let found = webhooks(facts).find(|own| (own.0, own.1, &own.2.name) == (*kind, name, &deadlock.webhook));
    let Some((.., webhook)) = found.filter(|_| !facts.is_draft()) else { return Vec::new() };
    let trial = Trial { facts, deadlock, webhook, drains, maintenance };
    let fails_open = || trial.cures_with(&Webhook { failure_policy: "Ignore".into(), ..webhook.clone() });
    let open = (deadlock.node.is_none() && fails_open()).then_some(Cure::FailOpen);
    [trial.keep_one_ready(), trial.exempt(), open].into_iter().flatten().collect()
}

struct Trial<'t> {
    facts: &'t Facts<'t>,
    deadlock: &'t Deadlock,
    webhook: &'t Webhook,
    drains: Option<(&'t Request, &'t Rehearsal)>,
    maintenance: Option<&'t MaintenancePods<'t>>,
}

impl Trial<'_> {
    fn is_cured(&self, copy: &Facts, rehearsal: Option<&Rehearsal>) -> bool {
        let left = deadlocks(copy, rehearsal, self.maintenance, &Unknowns::default());
        !left.iter().any(|own| own.configuration == self.deadlock.configuration && own.webhook == self.deadlock.webhook)
    }

    /// Such a change moves no pod, so the rehearsal stands.
    fn cures_with(&self, changed: &Webhook) -> bool {
        let ((kind, name), mut edits) = (&self.deadlock.configuration, Edits::default());
        let key = Key::new("", name);
        let (stored, edited) = if *kind == Kind::MutatingWebhookConfiguration {
            (self.facts.get(|layer| &layer.mutating_webhooks, &key), &mut edits.objects.mutating_webhooks)
        } else {
            (self.facts.get(|layer| &layer.validating_webhooks, &key), &mut edits.objects.validating_webhooks)
        };
        let Some(mut configuration) = stored.cloned() else { return false };
        configuration
            .webhooks
            .iter_mut()
            .filter(|own| own.name == changed.name)
            .for_each(|own| own.clone_from(changed));
        edited.insert(key, configuration.into());
        self.is_cured(&self.facts.with(&edits), self.drains.map(|(_, rehearsal)| rehearsal))
    }

    /// Exempts the namespace of the refused pod and, if that is not enough, also that of the maintenance.
    fn exempt(&self) -> Option<Cure> {
        let own = (self.deadlock.refused == Refused::OwnReplacement).then_some(&*self.deadlock.workload.namespace);
        let all: Vec<&str> = own.into_iter().chain(self.maintenance.map(|pods| pods.namespace)).collect();
        (1..=all.len()).find_map(|count| {
            let mut changed = self.webhook.clone();
            let term = Requirement::new(label::NAMESPACE, "NotIn", all[..count].iter().copied());
            let namespaces = term.values.clone();
            changed.namespace_selector.match_expressions.push(term);
            self.cures_with(&changed).then_some(Cure::Exempt { namespaces, selector: changed.namespace_selector })
        })
    }

    /// It is no cure if the budget then holds a drain.
    fn keep_one_ready(&self) -> Option<Cure> {
        let (facts, (request, before)) = (self.facts, self.drains.filter(|_| self.deadlock.node.is_some())?);
        let (server, mut edits) = (Server::of(facts, self.webhook, &Unknowns::default())?, Edits::default());
        let first = server.pods.first()?;
        let replica = &facts.pods[facts.pods.find(&first.namespace, &first.name)?];
        let scale = if server.pods.len() == 1 {
            // An owner would scale it back, and two pods of a Deployment would share a claim.
            let (kind, workload) = workload_of(facts, replica, true)
                .filter(|(_, workload)| workload.metadata.owner().is_none() && !replica.has_claims())?;
            edits.add_replicas(facts, workload, replica, 2);
            start_added_pod(facts, &mut edits, replica.node()?)?;
            Some(kind)
        } else {
            None
        };
        let needs_budget = facts.budgets_over(replica).is_empty();
        if needs_budget {
            let (key, mut budget) = (self.deadlock.workload.clone(), Budget::default());
            // The name must be free.
            facts.get(|layer| &layer.budgets, &key).is_none().then_some(())?;
            (budget.metadata.namespace, budget.metadata.name) = (key.namespace.clone(), key.name.clone());
            (budget.spec.selector, budget.spec.min_available) =
                (Some(server.selector.clone()), Some(Scalar::Number(1.into())));
            edits.objects.budgets.insert(key, budget.into());
        }
        let copy = facts.with(&edits);
        let after = rehearse(&Placement::new(&copy), request, &Unknowns::default());
        let known: BTreeSet<_> = before.stalls.iter().map(|stall| &stall.obstacle).collect();
        (after.stalls.iter().all(|stall| known.contains(&stall.obstacle)) && self.is_cured(&copy, Some(&after)))
            .then(|| Cure::KeepOneReady { scale, budget: needs_budget.then_some(server.selector.match_labels) })
    }
}

/// Has the pod that the edits add run on another node than `beside`, if one can take it.
fn start_added_pod(facts: &Facts, edits: &mut Edits, beside: usize) -> Option<()> {
    let key = edits.objects.pods.keys().next()?.clone();
    let node = {
        let copy = facts.with(edits);
        let placement = Placement::new(&copy);
        let candidate = Candidate::of(&placement, copy.pods.find(&key.namespace, &key.name)?);
        let mut others = copy.nodes.iter().filter(|node| node.index != beside);
        others.find(|node| candidate.verdict(node).fits() == Some(true))?.name().to_owned()
    };
    let pod = edits.objects.pods.get_mut(&key)?;
    (pod.spec.node_name, pod.status.phase) = (node, "Running".into());
    Some(())
}
