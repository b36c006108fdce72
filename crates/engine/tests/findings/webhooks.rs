//! Webhooks that a drain locks out.

use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::Refused::{self, MaintenancePod, OwnReplacement};
use planwatch_engine::{Cause, Finding, Key, Kind, Options, Reason, Sequel, Severity, StepOutcome, evaluate};
use serde_json::json;

use crate::cluster::{Cluster, now, yaml};

const BUDGET: &str = "PodDisruptionBudget/db: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 1}}";

const WORKLOAD: &str = "StatefulSet/db: {metadata: {namespace: shop, uid: u}, spec: {replicas: 1, template: {metadata: {labels: {app: db}}}}}";
const NOT_SUC: &str = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [system-upgrade]}]}";

fn gate() -> Cluster {
    Cluster::fixture(Reason::WebhookDeadlock)
}

fn gate_with(fields: &str) -> Cluster {
    let id = "ValidatingWebhookConfiguration/gate";
    let mut configuration = gate().objects()[id].take();
    json_patch::merge(&mut configuration["webhooks"][0], &yaml(fields));
    gate().patch(json!({ id: configuration }))
}

/// The severity, the refused pod, and whether the webhook is down already.
fn deadlock(cluster: &Cluster) -> Option<(Severity, Refused, bool)> {
    cluster.report().all_findings().find_map(|found| {
        let Cause::WebhookDeadlock { workload, refused, is_down, .. } = &found.cause else { return None };
        assert_eq!(*workload, Key::new("shop", "db"));
        Some((found.severity, *refused, *is_down))
    })
}

#[test]
fn evicting_the_only_pod_of_a_webhook_is_a_deadlock_if_it_fails_closed_over_that_pod() {
    assert_eq!(deadlock(&gate()), Some((Error, OwnReplacement, false)));
    assert_eq!(deadlock(&gate_with("matchConditions: [{name: some}]")), Some((Warning, OwnReplacement, false)));
    assert_eq!(deadlock(&gate_with("failurePolicy: Ignore")), None);
    assert_eq!(deadlock(&gate_with("objectSelector: {matchLabels: {inject: sidecar}}")), None);
    assert_eq!(deadlock(&gate().with("AppPod/db-1: {spec: {nodeName: worker-2}}").with(BUDGET)), None);
}

#[test]
fn a_webhook_that_waits_for_the_uncordon_may_refuse_the_next_upgrade_pod() {
    let alone = Cluster::twin(Reason::WebhookDeadlock).with("Node/worker-2: null");
    assert_eq!(deadlock(&alone), Some((Warning, MaintenancePod, false)));
}

#[test]
fn a_webhook_without_a_pod_is_locked_out_unless_it_is_scaled_to_zero() {
    let down = gate().with("{live: true, AppPod/db-0: null}").with(WORKLOAD);
    assert_eq!(deadlock(&down), Some((Error, OwnReplacement, true)));
    assert_eq!(deadlock(&down.with("StatefulSet/db: {spec: {replicas: 0}}")), None);
}

#[test]
fn no_fix_for_a_budget_evicts_the_last_pod_of_a_webhook() {
    let changes = |cluster: Cluster| {
        let fixes = cluster.with(BUDGET).finding(Reason::DrainBlocked).fixes;
        fixes.iter().filter(|fix| fix.command.is_some() || fix.patch.is_some()).count()
    };
    assert_eq!(changes(gate()), 0);
    assert_eq!(changes(Cluster::twin(Reason::WebhookDeadlock)), 2);
}

fn commands(found: &Finding) -> Vec<&str> {
    found.fixes.iter().filter_map(|fix| fix.command.as_deref()).collect()
}

fn exempting(namespaces: &[&str]) -> String {
    let term = json!({ "key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": namespaces });
    let patch =
        json!({ "webhooks": [{ "name": "gate.example.com", "namespaceSelector": { "matchExpressions": [term] } }] });
    format!("kubectl patch validatingwebhookconfigurations/gate -p '{patch}'")
}

/// SUC has given the first slot to this node.
fn starting_with(cluster: Cluster, node: &str) -> Cluster {
    let uid = |name: &str| json!({ "metadata": { "uid": name } });
    let status = json!({ "latestHash": "h", "latestVersion": "v1.34.1-k3s1", "applying": [node] });
    cluster.patch(json!({
        "Plan/agents": { "metadata": { "uid": "p" }, "status": status },
        "Node/worker-1": uid("1"), "Node/worker-2": uid("2"),
    }))
}

/// The node that evicts the webhook, what the rollout then does, and the node at which the preview stalls.
fn course(cluster: &Cluster) -> (Option<String>, Sequel, Option<String>) {
    let Cause::WebhookDeadlock { evicted_by, sequel, .. } = cluster.finding(Reason::WebhookDeadlock).cause else {
        panic!()
    };
    let steps =
        cluster.report_with(&Options { preview: true, ..Options::default() }).plans.remove(0).preview.unwrap().steps;
    (evicted_by.0, sequel.0, steps.into_iter().find(|step| step.outcome == StepOutcome::Stalls).map(|step| step.node))
}

#[test]
fn the_rollout_stops_at_the_node_after_the_one_that_evicts_the_webhook() {
    let (first, second) = (|| Some("worker-1".to_owned()), || Some("worker-2".to_owned()));
    assert_eq!(course(&starting_with(gate(), "worker-1")), (first(), Sequel::Stops(second()), second()));
    assert_eq!(course(&starting_with(gate(), "worker-2")), (first(), Sequel::Stops(None), None));
    assert_eq!(course(&starting_with(gate_with(NOT_SUC), "worker-1")), (first(), Sequel::GoesOn, None));
}

#[test]
fn only_the_fixes_that_end_the_deadlock_on_a_copy_are_offered() {
    let offered = |cluster: Cluster| {
        let found = cluster.with("live: true").with(WORKLOAD).finding(Reason::WebhookDeadlock);
        assert_eq!(commands(&found).len(), found.fixes.len());
        commands(&found).into_iter().map(String::from).collect::<Vec<_>>()
    };
    let budget = "kubectl -n shop create poddisruptionbudget db --selector 'app=db' --min-available=1";
    let scale = format!("kubectl -n shop scale statefulset/db --replicas=2 && {budget}");
    assert_eq!(offered(gate()), [scale, exempting(&["shop"])]);
    assert_eq!(
        offered(gate().with("AppPod/db-1: {spec: {nodeName: worker-2}}")),
        [budget.into(), exempting(&["shop"])]
    );
    assert_eq!(offered(gate().with("Plan/agents: {spec: {drain: {disableEviction: true}}}")), [exempting(&["shop"])]);
    // With one node, the webhook also waits for the uncordon.
    assert_eq!(offered(gate().with("Node/worker-2: null")), [exempting(&["shop", "system-upgrade"])]);
}

/// The drain of worker-1 has evicted the webhook, and its Job has succeeded.
fn after_the_first_node(cluster: Cluster) -> Cluster {
    cluster.with(WORKLOAD).with(
        "
live: true
AppPod/db-0: null
StatefulSet/db: {status: {currentRevision: a, updateRevision: a}}
Plan/agents: {status: {latestHash: h, latestVersion: v1.34.1-k3s1}}
Node/worker-1: {metadata: {labels: {plan.upgrade.cattle.io/agents: h}}, status: {nodeInfo: {kubeletVersion: v1.34.1+k3s1}}}
Job/apply:
  metadata: {creationTimestamp: '2026-01-01T11:40:00Z', labels: {plan.upgrade.cattle.io/agents: h}}
  status: {succeeded: 1, conditions: [{type: Complete, status: 'True', lastTransitionTime: '2026-01-01T11:42:00Z'}]}",
    )
}

#[test]
fn the_refusal_of_the_next_upgrade_pod_leads_to_the_webhook_and_not_past_it() {
    let stopped = after_the_first_node(gate()).with(
        r#"
Plan/agents: {status: {applying: [worker-2]}}
Job/next: {metadata: {creationTimestamp: '2026-01-01T11:42:00Z', labels: {plan.upgrade.cattle.io/agents: h, upgrade.cattle.io/node: worker-2}}}
Event/refused:
  involvedObject: {name: next}
  reason: FailedCreate
  message: 'Error creating: Internal error occurred: failed calling webhook "gate.example.com": no endpoints available'"#,
    );
    assert_eq!(deadlock(&stopped), Some((Error, OwnReplacement, true)));
    assert_eq!(stopped.alarms()[..2], [Reason::WebhookDeadlock, Reason::PodRejected]);
    assert!(stopped.watched().iter().any(|found| found.reason == Reason::WebhookDeadlock));
    let open = r#"kubectl patch validatingwebhookconfigurations/gate -p '{"webhooks":[{"name":"gate.example.com","failurePolicy":"Ignore"}]}'"#;
    assert_eq!(commands(&stopped.finding(Reason::WebhookDeadlock)), [&exempting(&["shop"]), open]);
    assert!(matches!(&stopped.finding(Reason::PodRejected).fixes[..], [only] if only.caution.is_some()));

    let held = stopped.with("AppPod/web-0: {metadata: {labels: {app: web}}, spec: {nodeName: worker-2}}").with(BUDGET);
    assert_eq!(commands(&held.finding(Reason::DrainBlocked)), [""; 0], "an evicted pod would not come back");
}

#[test]
fn a_webhook_that_is_still_locked_out_is_reported_after_the_last_node() {
    let finished = after_the_first_node(gate_with(NOT_SUC)).with("Node/worker-2: null");
    assert_eq!(deadlock(&finished), Some((Error, OwnReplacement, true)));
    assert_eq!(deadlock(&finished.with("AppPod/db-0: {}")), None);
}

#[test]
fn a_job_that_needs_a_new_pod_while_the_webhook_waits_for_its_uncordon_is_deadlocked() {
    let waiting = starting_with(Cluster::twin(Reason::WebhookDeadlock), "worker-1").with(
        "
live: true
Node/worker-1: {spec: {unschedulable: true}}
AppPod/db-0: {spec: {nodeName: null, nodeSelector: {kubernetes.io/hostname: worker-1}}, status: {phase: Pending}}
Job/apply: {metadata: {labels: {plan.upgrade.cattle.io/agents: h}}}
Pod/apply-x: {}",
    );
    assert_eq!(deadlock(&waiting), None);
    let retrying = waiting.with("Pod/apply-x: {status: {phase: Failed}}");
    assert_eq!(deadlock(&retrying), Some((Error, MaintenancePod, true)));
    assert_eq!(deadlock(&retrying.with("AppPod/db-0: {spec: {nodeSelector: null}}")), None);
}

#[test]
fn a_fix_that_may_take_a_webhook_down_names_it_in_its_caution() {
    let owned = "PodDisruptionBudget/db: {metadata: {ownerReferences: [{kind: Policy, name: db}]}}";
    for cluster in [Cluster::twin(Reason::WebhookDeadlock).with(BUDGET), gate().with(BUDGET).with(owned)] {
        let fixes = cluster.finding(Reason::DrainBlocked).fixes;
        let names_it = |caution: &String| caution.contains("gate.example.com");
        assert!(!fixes.is_empty() && fixes.iter().all(|fix| fix.caution.iter().any(names_it)), "{fixes:#?}");
    }
}

#[test]
fn a_snapshot_without_webhooks_has_one_gap_for_both_kinds() {
    let mut old = gate().with("{live: true, ValidatingWebhookConfiguration/gate: null}").snapshot();
    old.coverage
        .retain(|kind, _| !matches!(kind, Kind::ValidatingWebhookConfiguration | Kind::MutatingWebhookConfiguration));
    let gaps = evaluate(&old, &Options::default(), now()).not_checked;
    assert_eq!(gaps.iter().filter(|gap| gap.check == "WebhookDeadlock").count(), 1);
}

#[test]
fn the_controller_reports_a_lockout_after_the_last_node_since_a_workload_has_not_come_back() {
    let finished = after_the_first_node(gate_with(NOT_SUC)).with(
        "
Node/worker-2: null
StatefulSet/db: null
Deployment/db:
  metadata: {namespace: shop, uid: u}
  spec: {template: {metadata: {labels: {app: db, upgrade.cattle.io/controller: null}}}}
  status:
    conditions:
    - {type: Progressing, status: 'True', reason: NewReplicaSetAvailable}
    - {type: Available, status: 'False', lastTransitionTime: '2026-01-01T11:40:10Z'}",
    );
    assert_eq!(finished.watched().first().map(|found| found.reason), Some(Reason::WebhookDeadlock));
}
