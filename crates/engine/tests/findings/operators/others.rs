use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::Operator::{self, Eck, KubeVirt, Strimzi, Zalando};
use planwatch_engine::drain::OperatorHold::{
    self, Evicted, MemberDown, NoReplicaToPromote, NotGreen, NotMigratable, NotRunning,
};

use super::*;

fn held(operator: Operator, why: OperatorHold) -> impl Fn(&Obstacle) -> bool {
    move |obstacle| *obstacle == Obstacle::Operator(Hold::Other(operator, Key::new("shop", "db"), why))
}

/// Two pods with these labels, under a budget that allows nothing.
fn pair(labels: &Value) -> Cluster {
    let spec = json!({ "minAvailable": 2, "selector": { "matchLabels": labels } });
    workers().patch(json!({
        "AppPod/db-0": { "metadata": { "labels": labels } },
        "AppPod/db-1": { "metadata": { "labels": labels }, "spec": { "nodeName": "worker-2" } },
        "PodDisruptionBudget/db": { "metadata": { "namespace": "shop" }, "spec": spec },
    }))
}

fn owned_by(kind: &str) -> Value {
    json!({ "PodDisruptionBudget/db": { "metadata": { "ownerReferences": [{ "kind": kind, "name": "db" }] } } })
}

fn eviction_webhook(name: &str, resources: &[&str]) -> Value {
    let rules = json!([{ "operations": ["CREATE"], "apiGroups": [""], "resources": resources }]);
    json!({ "ValidatingWebhookConfiguration/evictions": { "webhooks": [{ "name": name, "rules": rules }] } })
}

fn severities(cluster: &Cluster) -> Vec<Severity> {
    let mut severities: Vec<Severity> = stalls(cluster).iter().map(|found| found.severity).collect();
    severities.dedup();
    severities
}

#[test]
fn a_budget_of_an_unknown_operator_is_an_error_only_once_a_drain_has_waited() {
    let plain = pair(&json!({ "app": "db" }));
    assert!(severities(&plain).contains(&Error));
    let owned = plain.patch(owned_by("Queue"));
    assert_eq!(severities(&owned), [Warning]);
    assert!(commands(&stalls(&owned)[0]).iter().all(|command| !command.contains("poddisruptionbudget")));
    assert!(severities(&draining(owned, "worker-1")).contains(&Error));
}

#[test]
fn an_eviction_webhook_leaves_a_stall_in_doubt_unless_it_ignores_the_pod() {
    let under = |name, resources| severities(&pair(&json!({ "app": "db" })).patch(eviction_webhook(name, resources)));
    assert_eq!(under("mover.example.com", &["pods/eviction"]), [Warning]);
    assert!(under("policy.example.com", &["*", "pods/eviction"]).contains(&Error));
    assert!(under("strimzi-drain-cleaner.strimzi.io", &["pods/eviction"]).contains(&Error));
}

#[test]
fn the_drain_cleaner_moves_a_broker_unless_another_is_down() {
    let labels = json!({ "strimzi.io/kind": "Kafka", "strimzi.io/cluster": "db", "strimzi.io/name": "db-kafka" });
    let kafka = pair(&labels).patch(eviction_webhook("strimzi-drain-cleaner.strimzi.io", &["pods/eviction"]));
    assert_silent(&kafka);
    let ailing = kafka.patch(json!({ "AppPod/db-1": unready(LONG_AGO) }));
    assert_held(&ailing, Warning, &["worker-1"], held(Strimzi, MemberDown));
}

fn patroni() -> Cluster {
    pair(&json!({ "application": "spilo", "cluster-name": "db", "spilo-role": "master" }))
        .with("AppPod/db-1: {metadata: {labels: {spilo-role: replica}}}")
}

#[test]
fn zalandos_primary_needs_a_ready_replica() {
    assert_silent(&patroni());
    let ailing = patroni().patch(json!({ "AppPod/db-1": unready(LONG_AGO) }));
    assert_held(&ailing, Warning, &["worker-1"], held(Zalando, NoReplicaToPromote));
}

#[test]
fn an_operator_that_is_down_or_evicted_with_nowhere_to_go_releases_nothing() {
    let own = pod("operators", "worker-1", ("ReplicaSet", "operator"), json!({ "name": "postgres-operator" }));
    let cluster = patroni().patch(json!({ "AppPod/operator": own }));
    assert_silent(&cluster);
    let pinned = cluster.clone().with("AppPod/operator: {spec: {nodeSelector: {kubernetes.io/hostname: worker-1}}}");
    assert_held(&pinned, Warning, &["worker-1"], held(Zalando, Evicted));
    let down = cluster.patch(json!({ "AppPod/operator": unready(LONG_AGO) }));
    assert_held(&down, Warning, &["worker-1"], held(Zalando, NotRunning));
}

#[test]
fn ecks_closed_budget_is_no_finding_while_a_replaced_pod_recovers() {
    let yellow = pair(&json!({ "elasticsearch.k8s.elastic.co/cluster-name": "db" })).patch(owned_by("Elasticsearch"));
    assert_held(&yellow, Warning, &["worker-1", "worker-2"], held(Eck, NotGreen));
    assert_silent(&yellow.clone().with("PodDisruptionBudget/db: {spec: {minAvailable: 1}}"));
    let replaced = json!({ "AppPod/db-1": { "metadata": { "creationTimestamp": JUST_NOW } } });
    assert_silent(&draining(yellow, "worker-1").patch(replaced));
}

#[test]
fn a_virtual_machine_that_must_migrate_and_cannot_holds_its_node() {
    let machine = workers()
        .patch(json!({ "AppPod/launcher": pod("shop", "worker-1", ("VirtualMachineInstance", "db"), json!({})) }))
        .with("VirtualMachineInstance/db: {metadata: {namespace: shop}, spec: {evictionStrategy: LiveMigrate}}");
    assert_silent(&machine);
    let fixed =
        machine.with("VirtualMachineInstance/db: {status: {conditions: [{type: LiveMigratable, status: 'False'}]}}");
    assert_held(&fixed, Error, &["worker-1"], held(KubeVirt, NotMigratable));
    assert_silent(&fixed.with("VirtualMachineInstance/db: {spec: {evictionStrategy: LiveMigrateIfPossible}}"));
}
