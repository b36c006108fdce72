//! The findings for webhooks that a drain locks out.

use planwatch_cluster::Facts;
use planwatch_drain::{Advice, Deadlock, Impact, MaintenancePods, Offer, Progress, Refused, Remedy, Round, Stall};
use planwatch_drain::{cures, fail_closed_webhooks};

use crate::causes::cause::{Aside, Cause, Sequel};
use crate::drains::played::Drains;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::wording::webhooks::{fails_closed, fix, restore_first};

/// It is on the node at which the rollout stops if that is known, and otherwise on the one whose drain evicts the webhook.
pub(crate) fn deadlocked(facts: &Facts, deadlock: &Deadlock, round: Option<&Round>, has_pods: bool) -> Finding {
    let evicted_by = deadlock.node.map(|node| facts.nodes[node].name().to_owned());
    let next = || Some(facts.nodes[next_to_start(round?, deadlock.node?)?].name().to_owned());
    let sequel = match deadlock.refused {
        _ if !has_pods => Sequel::Unknown,
        _ if !deadlock.stops_maintenance => Sequel::GoesOn,
        Refused::OwnReplacement => Sequel::Stops(next()),
        Refused::MaintenancePod => Sequel::Stops(evicted_by.clone()),
    };
    let node = if let Sequel::Stops(Some(node)) = &sequel { Some(node.clone()) } else { evicted_by.clone() };
    let is_last = evicted_by.is_some() && sequel == Sequel::Stops(None) && round.is_some_and(|round| round.in_order);
    let stalls = sequel != Sequel::GoesOn && !is_last;
    let cause = Cause::WebhookDeadlock {
        webhook: deadlock.webhook.clone(),
        workload: deadlock.workload.clone(),
        refused: deadlock.refused,
        is_down: deadlock.node.is_none(),
        evicted_by: Aside(evicted_by),
        sequel: Aside(sequel),
    };
    Finding { stalls, ..Finding::new(cause) }
        .severity(if deadlock.is_certain { Severity::Error } else { Severity::Warning })
        .on(node.as_deref())
}

/// The first node that gets its slot after this one's drain has begun.
fn next_to_start(round: &Round, node: usize) -> Option<usize> {
    let at = round.turns.iter().position(|turn| turn.node == node).filter(|_| round.in_order)?;
    let mut later = round.turns.iter().skip(round.slots().max(at + 1));
    later.find(|turn| turn.progress == Progress::Waiting).map(|turn| turn.node)
}

/// Adds the fixes that end the deadlock on a copy of the cluster.
pub(crate) fn with_cures(
    finding: Finding,
    facts: &Facts,
    deadlock: &Deadlock,
    drains: Option<&Drains>,
    maintenance: Option<&MaintenancePods>,
) -> Finding {
    let drains = drains.map(|drains| (&drains.request, &drains.rehearsal));
    finding.fix(cures(facts, deadlock, drains, maintenance).iter().map(|cure| fix(deadlock, cure)))
}

/// The caution for a stall's remedy that may leave a webhook without a pod.
pub(crate) fn caution(facts: &Facts, stall: &Stall, Offer { remedy, costs }: &Offer) -> Option<String> {
    let down = costs.iter().filter(|cost| matches!(cost.impact, Impact::Down | Impact::MayBeDown));
    let mut workloads: Vec<_> = down.map(|cost| cost.of.clone()).collect();
    // The advice to change a budget through its owner has had no trial.
    if matches!(remedy, Remedy::Advice(Advice::ChangeOwner { .. } | Advice::ChangeManager(_))) {
        workloads.extend(stall.pods.iter().map(|id| facts.pods[*id].workload_key()));
    }
    let served = (!workloads.is_empty()).then(|| fail_closed_webhooks(facts))?;
    workloads.iter().find_map(|workload| Some(fails_closed(served.get(workload)?, workload)))
}

/// An upgrade pod that a locked-out webhook refuses must not be exempted, or the next drain evicts more pods for good.
pub(crate) fn redirect_refusals(findings: &mut [Finding]) {
    let locked_out = findings.iter().filter_map(|found| match &found.cause {
        Cause::WebhookDeadlock { webhook, refused: Refused::OwnReplacement, is_down: true, .. } => {
            Some(webhook.clone())
        }
        _ => None,
    });
    for webhook in locked_out.collect::<Vec<_>>() {
        let quoted = format!("failed calling webhook \"{webhook}\"");
        for found in &mut *findings {
            if matches!(&found.cause, Cause::Refused { refusal, .. } if refusal.error.iter().any(|own| own.contains(&quoted)))
            {
                found.fixes = vec![restore_first(&webhook)];
            }
        }
    }
}
