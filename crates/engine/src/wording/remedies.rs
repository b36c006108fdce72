//! A drain's remedy as a fix, with what its trial showed as the caution.

use planwatch_cluster::{Facts, Key, text};
use planwatch_drain::{Advice, Bar, Cost, Flag, Impact, Limit, LonghornPolicy, Offer, Remedy};
use serde_json::{Value, json};

use crate::causes::cause::Aside;
use crate::model::{Plan, Setting};
use crate::report::fix::{Fix, Trial};
use crate::wording::drain::pod_and_trouble;
use crate::wording::operators::operator;

/// Who runs the drains, which decides how one of their options is changed.
#[derive(Clone, Copy)]
pub(crate) enum Caller<'a> {
    Plan(&'a Plan),
    Kubectl,
}

pub(crate) fn fix(facts: &Facts, Offer { remedy, costs }: &Offer, caller: Caller) -> Fix {
    let mut fix = change(facts, remedy, caller);
    let mut impacts: Vec<&[Cost]> =
        costs.chunk_by(|a, b| std::mem::discriminant(&a.impact) == std::mem::discriminant(&b.impact)).collect();
    // With one replica at a time, and no data, a drain is doing what it always does.
    impacts.retain(|costs| costs.iter().any(|cost| cost.impact != Impact::Degraded(1) || cost.has_volumes));
    for costs in impacts {
        fix.warn(Some(cost(costs)));
    }
    fix.loses_data |= costs.iter().any(|cost| matches!(cost.impact, Impact::Deleted | Impact::EmptyDirWiped));
    Fix { trial: Aside(Trial::Passed), ..fix }
}

/// `costs` have one kind of impact.
fn cost(costs: &[Cost]) -> String {
    let names = text::some(&costs.iter().map(|cost| &cost.of).collect::<Vec<_>>(), 10);
    let mut sentence = match costs[0].impact {
        Impact::Deleted => return format!("This deletes pod {names} for good: nothing creates it again."),
        Impact::ImageGone => return format!("The replacement of pod {names} cannot pull its image."),
        Impact::EmptyDirWiped => return format!("The emptyDir data of pod {names} is lost for good."),
        Impact::JobInterrupted => return format!("This interrupts the running Job pod {names}."),
        Impact::Down => format!("Every replica of {names} will be down."),
        Impact::MayBeDown => format!("Every replica of {names} may be down at once."),
        Impact::Degraded(_) => {
            let each = costs.iter().map(|Cost { impact, of, replicas, .. }| {
                let down = if let Impact::Degraded(down) = impact { *down } else { *replicas };
                format!("{down} of {replicas} replicas of {of}")
            });
            format!("{} will be down at a time.", text::some(&each.collect::<Vec<_>>(), 10))
        }
    };
    if costs.iter().any(|cost| cost.has_volumes) {
        sentence += " These pods hold data, and a database may lose quorum.";
    }
    sentence
}

fn kubectl(namespace: &str, words: &str) -> String {
    format!("kubectl -n {} {words}", text::shell(namespace))
}

fn on(verb: &str, resource: &str, object: &Key) -> String {
    kubectl(&object.namespace, &format!("{verb} {}", text::shell(&format!("{resource}/{}", object.name))))
}

fn patch(resource: &str, object: &Key, patch: &Value) -> String {
    format!("{} --type merge -p '{patch}'", on("patch", resource, object))
}

fn with_caution(fix: Fix, caution: &str) -> Fix {
    Fix { caution: Some(caution.into()), ..fix }
}

fn change(facts: &Facts, remedy: &Remedy, caller: Caller) -> Fix {
    let budget = |purpose: &str, key, spec: Value| {
        Fix::command(purpose, patch("poddisruptionbudget", key, &json!({ "spec": spec })))
    };
    let database = |purpose, key, spec: Value| {
        Fix::command(purpose, patch("clusters.postgresql.cnpg.io", key, &json!({ "spec": spec })))
    };
    match remedy {
        Remedy::Advice(what) => advice(facts, what),
        Remedy::Flag(which) => flag(*which, caller),
        Remedy::OneNodeAtATime => match caller {
            Caller::Plan(_) => Fix::set("To drain one node at a time", "concurrency", 1),
            Caller::Kubectl => Fix::advice("Drain one node at a time"),
        },
        Remedy::Scale { kind, workload, replicas } => {
            let command = format!("{} --replicas={replicas}", on("scale", &kind.name().to_lowercase(), workload));
            Fix::command("To let the budget allow an eviction, add a replica", command)
        }
        Remedy::EvictUnhealthyPods(key) => budget(
            "To let the drain evict the pods that are not ready",
            key,
            json!({ "unhealthyPodEvictionPolicy": "AlwaysAllow" }),
        ),
        Remedy::SetLimit(key, Limit::MinAvailable(least)) => {
            let purpose = format!("To lower its minAvailable to {least}, widen the budget");
            budget(&purpose, key, json!({ "minAvailable": least, "maxUnavailable": null }))
        }
        Remedy::SetLimit(key, Limit::MaxUnavailable(most)) => {
            let purpose = format!("To let {most} of its pods be down at a time, widen the budget");
            budget(&purpose, key, json!({ "minAvailable": null, "maxUnavailable": most }))
        }
        Remedy::DeleteFinishedPods(pods) => {
            let names: Vec<String> = pods.iter().map(|pod| text::shell(&format!("pod/{}", pod.name))).collect();
            let command = kubectl(&pods[0].namespace, &format!("delete {}", names.join(" ")));
            let caution =
                "Their logs are deleted too. The next such pod breaks the budget again, unless its labels change.";
            with_caution(Fix::command("Delete the finished pods that the budget selects", command), caution)
        }
        Remedy::LonghornPolicy { namespace, policy } => longhorn_policy(namespace, *policy),
        Remedy::LonghornReplicas(volumes) => {
            let replicas = json!({ "spec": { "numberOfReplicas": 2 } });
            let commands: Vec<String> =
                volumes.iter().map(|(volume, _)| patch("volumes.longhorn.io", volume, &replicas)).collect();
            let names = text::some(&volumes.iter().map(|(volume, _)| &volume.name).collect::<Vec<_>>(), 5);
            let fix = Fix::command(format!("To give {names} a second replica"), commands.join(" && "));
            with_caution(fix, "Longhorn builds it while the volume is attached.")
        }
        Remedy::PostgresSecondInstance(key) => database("To give it a second instance", key, json!({ "instances": 2 })),
        Remedy::PostgresWithoutBudgets(key) => {
            database("To drain it without its budgets", key, json!({ "enablePDB": false }))
        }
    }
}

fn longhorn_policy(namespace: &str, policy: LonghornPolicy) -> Fix {
    let command =
        patch("settings.longhorn.io", &Key::new(namespace, Setting::DRAIN_POLICY), &json!({ "value": policy.value() }));
    let purpose = match policy {
        LonghornPolicy::Evict | LonghornPolicy::EvictLastReplica => {
            return Fix::command("To have Longhorn move a volume's last healthy replica off a cordoned node", command);
        }
        LonghornPolicy::AllowStopped => "To drain a node whose last replicas are stopped",
        _ => "To drain the node whatever its replicas",
    };
    let caution = "The volume is down meanwhile, and its data is lost if the node does not come back.";
    Fix { loses_data: true, ..with_caution(Fix::command(purpose, command), caution) }
}

fn flag(flag: Flag, caller: Caller) -> Fix {
    let has_old_name =
        matches!(caller, Caller::Plan(plan) if plan.spec.drain.iter().any(|drain| drain.delete_local_data.is_some()));
    let (purpose, field, option) = match flag {
        Flag::Force => ("To delete such pods", "force", "force"),
        Flag::IgnoreDaemonSets => ("To leave such pods running", "ignoreDaemonSets", "ignore-daemonsets"),
        Flag::DeleteEmptyDirData => (
            "To discard that data",
            if has_old_name { "deleteLocalData" } else { "deleteEmptydirData" },
            "delete-emptydir-data",
        ),
        Flag::SkipWaitForDelete => {
            ("To stop waiting for such pods", "skipWaitForDeleteTimeout", "skip-wait-for-delete-timeout")
        }
        Flag::DisableEviction => ("To delete pods instead of evicting them", "disableEviction", "disable-eviction"),
    };
    let value = if flag == Flag::SkipWaitForDelete { json!(Flag::SKIP_WAIT_SECONDS) } else { json!(true) };
    let fix = match caller {
        Caller::Plan(_) => Fix::set(purpose, &format!("drain.{field}"), value),
        Caller::Kubectl => Fix::advice(format!("{purpose}, drain with --{option}={value}")),
    };
    if flag == Flag::DisableEviction {
        Fix { loses_data: true, ..with_caution(fix, "This bypasses all PodDisruptionBudgets.") }
    } else {
        fix
    }
}

fn advice(facts: &Facts, advice: &Advice) -> Fix {
    let labelled = |what: &str, label: &str, key: &Key| {
        kubectl(&key.namespace, &format!("get {what} -l {}", text::shell(&format!("{label}={}", key.name))))
    };
    match advice {
        Advice::RepairPods(pods) => {
            let ids = pods.iter().filter_map(|pod| facts.pods.find(&pod.namespace, &pod.name));
            let names = text::some(&ids.map(|id| pod_and_trouble(&facts.pods[id])).collect::<Vec<_>>(), 3);
            Fix::command(format!("Get pod {names} ready first. To see why it is not"), on("describe", "pod", &pods[0]))
        }
        Advice::MakeRoom(bar) => Fix::advice(room(bar)),
        Advice::InspectPod(pod) => Fix::command("To see what holds it", on("describe", "pod", pod)),
        Advice::SeparateBudgets(namespace) => Fix::command(
            "Narrow or delete all but one of them. To see them",
            kubectl(namespace, "get poddisruptionbudgets -o wide"),
        ),
        Advice::ChangeOwner { kind, owner } => {
            Fix::advice(format!("{kind} {owner} owns this budget and would overwrite an edit, so change it there"))
        }
        Advice::ChangeManager(name) => {
            Fix::advice(format!("{name} manages this budget and would overwrite an edit, so change it there"))
        }
        Advice::StartOperator(name) => {
            Fix::advice(format!("Get the {} operator running before the drain", operator(*name)))
        }
        Advice::MoveOperator(name) => Fix::advice(format!("Let the {} operator run on a second node", operator(*name))),
        Advice::RestartOperator(name) => {
            Fix::advice(format!("Restart the {} operator, so that it tries the switchover again", operator(*name)))
        }
        Advice::StartDrainCleaner => Fix::advice("Get the Drain Cleaner running, on a node that is not being drained"),
        Advice::SwitchOver => {
            Fix::advice("Run `patronictl switchover` in the primary's pod, to a replica on another node")
        }
        Advice::RepairMembers(cluster) => Fix::command(
            format!("Get {cluster} healthy before the drain. To see its pods"),
            kubectl(&cluster.namespace, "get pods -o wide"),
        ),
        Advice::AddElasticsearchNode(cluster) => Fix::advice(format!(
            "Add nodes to Elasticsearch {cluster}, or set its spec.podDisruptionBudget to {{}} and accept the outage"
        )),
        Advice::StopMachine(machine) => Fix::advice(format!(
            "Stop virtual machine {machine} before the drain, or set its evictionStrategy to None so that the drain shuts it down"
        )),
        Advice::StopCephClients => Fix::advice(
            "Stop the pods that use Ceph volumes first, or leave Ceph's pods out with the drain's pod selector",
        ),
        Advice::DetachVolume => {
            Fix::advice(format!("Detach it in Longhorn, or set {} to true", Setting::DETACH_WHEN_CORDONED))
        }
        Advice::ReadOperatorLog(name, namespace) => {
            let purpose = format!("{}'s own log says what it waits for. To see its objects' Events", operator(*name));
            Fix::command(purpose, kubectl(namespace, "get events"))
        }
        Advice::StopAttachedPod => {
            Fix::advice("Stop that pod before the drain, or let the drain's pod selector select it")
        }
        Advice::AddLonghornNode => Fix::advice("Add a node to Longhorn, with room for the replicas"),
        Advice::UncordonReplicaNode => Fix::advice("Uncordon a node that has another of its replicas"),
        Advice::RepairReplica(volume) => Fix::command(
            "Get a second replica healthy before the drain. To see them",
            labelled("replicas.longhorn.io", "longhornvolume", volume),
        ),
        Advice::RepairInstances(database) => Fix::command(
            "Get its instances ready before the drain. To see them",
            labelled("pods -o wide", "cnpg.io/cluster", database),
        ),
        Advice::SpreadInstances => Fix::advice("Give each instance a node of its own, and uncordon it"),
        Advice::RepairCeph(namespace) => Fix::command(
            "Get Ceph healthy before the drain. To see it",
            kubectl(namespace, "get cephclusters.ceph.rook.io"),
        ),
    }
}

fn room(bar: &Bar) -> &'static str {
    match bar {
        Bar::Volume => "Move the pods to volumes that a second node can use",
        Bar::Selector => "Let the pods run on a second node",
        Bar::Unavailable => "Bring back or uncordon another node that can take them",
        Bar::Room(_) => "Make room on another node, or add one",
        Bar::HostPort | Bar::AntiAffinity => "Add a node that can take one more of them",
        Bar::Affinity => "Run the pods that they need on a second node",
        Bar::Spread => "Set nodeTaintsPolicy: Honor in their topology spread, so that a cordoned node does not count",
    }
}
