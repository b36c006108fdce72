//! Webhooks that a drain locks out.

use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::Refused::{self, MaintenancePod, OwnReplacement};
use planwatch_engine::{Cause, Key, Reason, Severity};

use crate::cluster::{Cluster, yaml};

const BUDGET: &str = "PodDisruptionBudget/db: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 1}}";

fn gate() -> Cluster {
    Cluster::fixture(Reason::WebhookDeadlock)
}

fn gate_with(fields: &str) -> Cluster {
    let id = "ValidatingWebhookConfiguration/gate";
    let mut configuration = gate().objects()[id].take();
    json_patch::merge(&mut configuration["webhooks"][0], &yaml(fields));
    gate().patch(serde_json::json!({ id: configuration }))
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
    let down = gate().with("{live: true, AppPod/db-0: null}").with(
        "StatefulSet/db: {metadata: {namespace: shop, uid: u}, spec: {replicas: 1, template: {metadata: {labels: {app: db}}}}}",
    );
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
