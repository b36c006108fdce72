use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::Operator::{self, Eck, KubeVirt, Strimzi, Zalando};
use planwatch_engine::drain::OperatorHold::{
    self, Evicted, MemberDown, NoDrainCleaner, NoReplicaToPromote, NodeIgnored, NotGreen, NotMigratable, NotRunning,
    NothingMigrates, SingleMember,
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

fn kafka() -> Cluster {
    let labels = json!({ "strimzi.io/kind": "Kafka", "strimzi.io/cluster": "db", "strimzi.io/name": "db-kafka" });
    pair(&labels).patch(eviction_webhook("strimzi-drain-cleaner.strimzi.io", &["pods/eviction"]))
}

/// Adds a pod of an operator that has long been unready.
fn with_failing(cluster: Cluster, labels: Value) -> Cluster {
    let own = pod("operators", "worker-3", ("ReplicaSet", "operator"), labels);
    cluster.patch(json!({ "AppPod/operator": own })).patch(json!({ "AppPod/operator": unready(LONG_AGO) }))
}

#[test]
fn without_a_working_drain_cleaner_the_budget_decides() {
    let down = with_failing(kafka(), json!({ "app": "strimzi-drain-cleaner" }));
    assert_held(&down, Warning, &["worker-1", "worker-2"], held(Strimzi, NoDrainCleaner));
    assert_silent(&down.with("PodDisruptionBudget/db: {spec: {minAvailable: 1}}"));
}

#[test]
fn the_drain_cleaner_moves_a_broker_unless_another_is_down() {
    assert_silent(&kafka());
    let ailing = kafka().patch(json!({ "AppPod/db-1": unready(LONG_AGO) }));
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
    assert_silent(&ailing.with("PodDisruptionBudget/db: {spec: {minAvailable: 0}}"));
}

#[test]
fn zalandos_operator_moves_a_replica_off_a_cordoned_node_if_it_can_leave() {
    let cordoned = patroni().with("Node/worker-2: {spec: {unschedulable: true}}");
    assert_eq!(stalls(&cordoned), []);
    let pinned = cordoned.with("AppPod/db-1: {spec: {nodeSelector: {kubernetes.io/hostname: worker-2}}}");
    assert_held(&pinned, Warning, &["worker-1"], held(Zalando, NoReplicaToPromote));
}

#[test]
fn zalandos_operator_ignores_a_node_that_is_labelled_as_a_master() {
    let labelled = patroni().with("Node/worker-1: {metadata: {labels: {master: 'true'}}}");
    assert_held(&labelled, Warning, &["worker-1"], held(Zalando, NodeIgnored));
}

#[test]
fn a_switchover_that_zalandos_operator_has_given_up_is_reported_once_the_drain_is_overdue() {
    let late =
        draining(patroni(), "worker-1").with("Job/apply: {metadata: {creationTimestamp: '2026-01-01T11:00:00Z'}}");
    let overdue = Obstacle::Operator(Hold::Overdue(Zalando, Key::new("shop", "db")));
    assert_eq!(assert_held(&late, Error, &["worker-1"], |obstacle| *obstacle == overdue).fixes.len(), 2);
}

fn goes_down(cluster: &Cluster) -> bool {
    cluster.report().all_findings().any(|found| matches!(found.cause, Cause::AllReplicasDown { .. }))
}

#[test]
fn zalandos_operator_deletes_an_only_instance_so_the_database_goes_down() {
    let single = patroni().with("AppPod/db-1: null");
    assert_silent(&single);
    assert!(goes_down(&single) && !goes_down(&patroni()));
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
fn ecks_budget_for_one_role_waits_for_a_pod_of_any_role() {
    let (cluster, master) = ("elasticsearch.k8s.elastic.co/cluster-name", "elasticsearch.k8s.elastic.co/node-master");
    let single = pair(&json!({ cluster: "db" }))
        .patch(owned_by("Elasticsearch"))
        .patch(json!({ "AppPod/db-1": { "metadata": { "labels": { master: "true" } } } }));
    assert_held(&single, Warning, &["worker-1", "worker-2"], held(Eck, SingleMember));
    let spec = json!({ "minAvailable": null, "maxUnavailable": 0, "selector": { "matchLabels": { master: "true" } } });
    let by_role = single.patch(json!({ "PodDisruptionBudget/db": { "spec": spec } }));
    assert_held(&by_role, Warning, &["worker-2"], held(Eck, NotGreen));
    let replaced = json!({ "AppPod/db-0": { "metadata": { "creationTimestamp": JUST_NOW } } });
    assert_silent(&draining(by_role, "worker-2").patch(replaced));
}

fn machine() -> Cluster {
    workers()
        .patch(json!({ "AppPod/launcher": pod("shop", "worker-1", ("VirtualMachineInstance", "db"), json!({})) }))
        .with("VirtualMachineInstance/db: {metadata: {namespace: shop}, spec: {evictionStrategy: LiveMigrate}}")
}

#[test]
fn a_virtual_machine_that_migrates_stays_up_and_needs_its_controller() {
    assert!(!goes_down(&machine()));
    assert!(goes_down(&machine().with("VirtualMachineInstance/db: {spec: {evictionStrategy: None}}")));
    let down = with_failing(machine(), json!({ "kubevirt.io": "virt-controller" }));
    assert_held(&down, Warning, &["worker-1"], held(KubeVirt, NothingMigrates));
}

#[test]
fn a_virtual_machine_that_must_migrate_and_cannot_holds_its_node() {
    let machine = machine();
    assert_silent(&machine);
    let fixed =
        machine.with("VirtualMachineInstance/db: {status: {conditions: [{type: LiveMigratable, status: 'False'}]}}");
    assert_held(&fixed, Error, &["worker-1"], held(KubeVirt, NotMigratable));
    for (strategy, is_checked) in [("LiveMigrateIfPossible", true), ("None", true), ("External", false), ("", false)] {
        let other =
            fixed.clone().patch(json!({ "VirtualMachineInstance/db": { "spec": { "evictionStrategy": strategy } } }));
        assert_silent(&other);
        let check = planwatch_engine::Kind::VirtualMachineInstance.checks();
        assert_eq!(other.report().not_checked.iter().all(|gap| gap.check != check), is_checked, "{strategy}");
    }
}
