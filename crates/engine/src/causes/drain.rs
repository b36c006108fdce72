//! What keeps `kubectl drain` from emptying a node, and the ways out, the safe ones first.

use serde_json::json;

use crate::PodInfo;
use crate::facts::{Facts, NodeView};
use crate::model::{Budget, Scalar};
use crate::rollout::Rollout;
use crate::rollout::rehearsal::{Bar, Obstacle, Shortfall, Stall};
use crate::{Finding, Fix, Kind, Reason, Scope, Severity, text};

/// What stops the Plan's drain of this node, now that a Job has met it.
pub(crate) fn stuck(rollout: &Rollout, node: &NodeView) -> Option<Finding> {
    rollout.ask(rollout.facts.all(Kind::Pod, Scope::Node(node.name().into())));
    let mut stalls = rollout.rehearsal().stalls.iter().filter(|stall| stall.node == node.index);
    let stall = stalls.find(|stall| severity(rollout, stall) == Severity::Error)?;
    Some(Finding::new(Reason::DrainBlocked, detail(rollout, stall)))
}

/// A stall that rests on something that may pass is an error once a drain has waited for that in vain.
pub(crate) fn severity(rollout: &Rollout, stall: &Stall) -> Severity {
    if stall.proven || rollout.has_waited_in_drain(&rollout.facts.nodes[stall.node]) {
        Severity::Error
    } else {
        Severity::Warning
    }
}

/// It names no pod, since a rolling update renames those while the cause stays.
pub(crate) fn detail(rollout: &Rollout, stall: &Stall) -> String {
    let facts = rollout.facts;
    let why = match &stall.obstacle {
        Obstacle::Unmanaged => "a pod has no controller, and spec.drain.force is off".into(),
        Obstacle::DaemonSet => "a DaemonSet has a pod there, and spec.drain.ignoreDaemonSets is false".into(),
        Obstacle::LocalData => format!("a pod has an emptyDir, and spec.{} is false", local_data_field(rollout)),
        Obstacle::Terminating => "a pod is stuck Terminating".into(),
        Obstacle::SeveralBudgets(budgets) => {
            let names = text::list(budgets.iter().map(|at| facts.budgets[*at].metadata.key()));
            format!("a pod is under several PodDisruptionBudgets ({names})")
        }
        Obstacle::Operator { why, .. } => why.clone(),
        Obstacle::Budget { budget, why, .. } => {
            format!("PodDisruptionBudget {} {}", facts.budgets[*budget].metadata.key(), shortfall(why))
        }
    };
    let can = if severity(rollout, stall) == Severity::Error { "cannot" } else { "may not" };
    format!("The drain {can} finish: {why}.")
}

fn shortfall(why: &Shortfall) -> String {
    let bar = match why {
        Shortfall::NoSlack => return "allows no disruption, even with all of its pods ready".into(),
        Shortfall::Unready => return "allows no disruption while some of its pods are not ready".into(),
        Shortfall::NoScale => {
            return "allows no disruption, as it needs a count of replicas that its pods' owner does not give".into();
        }
        Shortfall::NotReplaced => {
            return "lets a pod go that nothing replaces, so it never lets the next one go".into();
        }
        Shortfall::Homeless(_, bar) => bar,
    };
    let because = match bar {
        Bar::Volume => "its volume is out of reach of the other nodes".into(),
        Bar::Selector => "it may run on no other node".into(),
        Bar::Unavailable => "the other nodes that could take it are cordoned or down".into(),
        Bar::Room(resource) if resource == "pods" => "no other node has a pod slot free".into(),
        Bar::Room(resource) => format!("no other node has the {resource} free that it requests"),
        Bar::HostPort => "its host port is taken on the other nodes".into(),
        Bar::Affinity => "no other node has the pods that its affinity asks for".into(),
        Bar::AntiAffinity => "anti-affinity keeps it off the other nodes".into(),
        Bar::Spread => "its topology spread, which still counts a cordoned node, keeps it off the others".into(),
    };
    format!("never recovers, so it never lets the next pod go. An evicted pod cannot come back: {because}")
}

pub(crate) fn evidence(facts: &Facts, stalls: &[&Stall]) -> String {
    let pods: Vec<String> =
        stalls.iter().flat_map(|stall| &stall.pods).map(|id| facts.pods[*id].key().to_string()).collect();
    let node = &facts.nodes[stalls[0].node];
    let verb = if facts.holds_a_slot(node) && node.spec.unschedulable { "waits" } else { "would wait" };
    let waits = format!("the drain {verb} for pod {}", text::some(&pods, 5));
    match &stalls[0].obstacle {
        Obstacle::Budget { why: Shortfall::Homeless(id, _), .. } => {
            format!("pod {} has nowhere to go, and {waits}", facts.pods[*id].key())
        }
        _ => waits,
    }
}

fn local_data_field(rollout: &Rollout) -> &'static str {
    let is_older = rollout.plan.spec.drain.as_ref().is_some_and(|drain| drain.delete_local_data.is_some());
    if is_older { "drain.deleteLocalData" } else { "drain.deleteEmptydirData" }
}

/// `stalls` have one cause.
pub(crate) fn fixes(rollout: &Rollout, stalls: &[&Stall]) -> Vec<Fix> {
    let (facts, pod) = (rollout.facts, &rollout.facts.pods[stalls[0].pods[0]]);
    let on_pod = |verb: &str| kubectl(pod, verb, "pod", &pod.key().name);
    // The option is the whole Plan's, so it would also go round a budget that protects data elsewhere.
    let bypass = (!rollout.rehearsal().guards_data).then(|| {
        let purpose = "To delete pods whatever their budgets allow, at the cost of an outage";
        Fix::set(purpose, "drain.disableEviction", true)
            .losing("That goes round every budget on every node of the Plan.")
    });
    match &stalls[0].obstacle {
        Obstacle::Unmanaged => vec![
            Fix::set("To delete such pods for good", "drain.force", true).losing("Nothing makes such a pod again."),
        ],
        Obstacle::DaemonSet => vec![Fix::set("To leave such pods running", "drain.ignoreDaemonSets", true)],
        Obstacle::LocalData => {
            vec![
                Fix::set("To discard that data", local_data_field(rollout), true)
                    .losing("What the emptyDir holds is gone for good."),
            ]
        }
        Obstacle::Terminating => vec![
            Fix::command("To see what holds it", on_pod("describe")),
            Fix::set("To stop waiting for such pods", "drain.skipWaitForDeleteTimeout", 60),
        ],
        Obstacle::SeveralBudgets(_) => {
            let list = format!("kubectl -n {} get poddisruptionbudgets -o wide", text::shell(&pod.namespace));
            [Fix::command("Narrow or delete all but one of them. To see them", list)]
                .into_iter()
                .chain(bypass)
                .collect()
        }
        Obstacle::Operator { fixes, .. } => fixes.clone(),
        Obstacle::Budget { budget, why, desired, .. } => {
            let needed = stalls.iter().filter_map(|stall| {
                if let Obstacle::Budget { needed, .. } = stall.obstacle { Some(needed) } else { None }
            });
            let budget = facts.budgets[*budget];
            let first = match why {
                Shortfall::NoSlack => one_more_replica(budget, pod, *desired),
                Shortfall::Unready => {
                    let list = format!("kubectl -n {} get pods -o wide", text::shell(&budget.metadata.namespace));
                    Some(Fix::command("Get its other pods ready before the drain. To see them", list))
                }
                Shortfall::Homeless(_, bar) => {
                    room(bar).map(|words| Fix { description: words.into(), ..Fix::default() })
                }
                Shortfall::NoScale | Shortfall::NotReplaced => None,
            };
            let wider = widen(budget, pod, why, needed.max().unwrap_or(1));
            first.into_iter().chain([wider]).chain(bypass).collect()
        }
    }
}

fn kubectl(pod: &PodInfo, verb: &str, kind: &str, name: &str) -> String {
    format!("kubectl -n {} {verb} {}", text::shell(&pod.namespace), text::shell(&format!("{kind}/{name}")))
}

/// It helps only where the budget asks for a number of pods that does not grow with the workload.
fn one_more_replica(budget: &Budget, pod: &PodInfo, desired: i64) -> Option<Fix> {
    let (kind, name) = pod.workload();
    let helps =
        matches!(budget.spec.min_available, Some(Scalar::Number(_))) && matches!(kind, "Deployment" | "StatefulSet");
    let command = format!("{} --replicas={}", kubectl(pod, "scale", &kind.to_lowercase(), name), desired + 1);
    // Two pods of one Deployment would share its claim.
    (helps && (kind == "StatefulSet" || !pod.has_claims()))
        .then(|| Fix::command("To give the budget a pod to spare, add a replica", command))
}

fn room(bar: &Bar) -> Option<&'static str> {
    Some(match bar {
        Bar::Volume => return None,
        Bar::Selector => "Let the pods run on a second node",
        Bar::Unavailable => "Bring back or uncordon another node that can take them",
        Bar::Room(_) => "Make room on another node, or add one",
        Bar::HostPort | Bar::AntiAffinity => "Add a node that can take one more of them",
        Bar::Affinity => "Run the pods that they need on a second node",
        Bar::Spread => "Set nodeTaintsPolicy: Honor in their topology spread, so that a cordoned node does not count",
    })
}

fn widen(budget: &Budget, pod: &PodInfo, why: &Shortfall, needed: i64) -> Fix {
    let (spec, effect) = match why {
        Shortfall::NoScale => (json!({ "minAvailable": 0, "maxUnavailable": null }), "its pods".into()),
        _ => (
            json!({ "minAvailable": null, "maxUnavailable": needed }),
            text::count(usize::try_from(needed).unwrap_or(1), "pod"),
        ),
    };
    let patch = kubectl(pod, "patch", "poddisruptionbudget", &budget.metadata.name);
    let fix = Fix::command(
        &format!("To let {effect} be down at a time, widen the budget"),
        format!("{patch} --type merge -p '{}'", json!({ "spec": spec })),
    );
    let caution = "These pods hold data: see that the application stands having that many down.";
    Fix { caution: pod.has_claims().then(|| caution.into()), ..fix }
}
