//! Where a drain sticks, whether that is proven, and what goes down meanwhile.

use planwatch_engine::drain::{Bar, Obstacle, Shortfall};
use planwatch_engine::{Cause, Finding, Options, Preview, Reason, Severity, StepOutcome};
use serde_json::json;

use crate::cluster::{Cluster, yaml};

/// Two nodes of two CPUs, of which only worker-1 is drained. It has two pods whose budget spares one, each with `spec`.
fn pair(spec: &str) -> Cluster {
    let node = json!({ "status": { "allocatable": { "cpu": "2", "pods": "110" } } });
    let pod = json!({ "spec": yaml(spec) });
    Cluster::fixture(Reason::DrainBlocked)
        .with("{live: true, Plan/agents: {status: {latestHash: h, latestVersion: v1.34.1-k3s1}}}")
        .with("Node/worker-2: {metadata: {labels: {plan.upgrade.cattle.io/agents: disabled}}}")
        .patch(json!({ "Node/worker-1": node, "Node/worker-2": node, "AppPod/db-0": pod, "AppPod/db-1": pod }))
}

const HUNGRY: &str = "{containers: [{resources: {requests: {cpu: 1}}}]}";
const FULL: &str = "AppPod/other: {metadata: {labels: {app: other}, ownerReferences: null}, spec: {nodeName: worker-2, containers: [{resources: {requests: {cpu: 2}}}]}}";

fn stall(cluster: &Cluster) -> Option<Finding> {
    cluster.plan("agents").findings.into_iter().find(|found| found.reason == Reason::DrainBlocked)
}

fn bar(found: &Finding) -> Option<Bar> {
    match &found.cause {
        Cause::DrainBlocked { obstacle: Obstacle::Budget(_, Shortfall::Unschedulable(bar)), .. } => Some(bar.clone()),
        _ => None,
    }
}

fn preview(cluster: &Cluster) -> Preview {
    cluster.report_with(&Options { preview: true, ..Options::default() }).plans.remove(0).preview.unwrap()
}

#[test]
fn a_budget_that_allows_one_eviction_stalls_only_if_the_replacement_has_nowhere_to_go() {
    assert_eq!(stall(&pair(HUNGRY)), None);
    let spread = "{topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}";
    let affinity = "{affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}}";
    for (cluster, why) in [
        (pair(HUNGRY).with(FULL), Bar::Room("cpu".into())),
        (pair("{nodeSelector: {kubernetes.io/hostname: worker-1}}"), Bar::Selector),
        (pair("{}").with("Node/worker-2: {spec: {unschedulable: true}}"), Bar::Unavailable),
        (pair(spread), Bar::Spread),
        (pair(affinity), Bar::Affinity),
    ] {
        let found = stall(&cluster).unwrap_or_else(|| panic!("no stall where {why:?}"));
        assert!(found.is_error() && bar(&found) == Some(why), "{found:#?}");
        assert_eq!(cluster.plan("agents").forecast.unwrap().stalls_on.unwrap(), ["worker-1"]);
    }
}

#[test]
fn a_large_cluster_is_searched_for_its_one_node_with_room() {
    let small = json!({ "metadata": { "labels": { "plan.upgrade.cattle.io/agents": "disabled" } },
                        "status": { "allocatable": { "cpu": "500m", "pods": "110" } } });
    let nodes = (100..400).map(|index| (format!("Node/worker-{index}"), small.clone())).collect();
    let full = pair(HUNGRY).with(FULL).patch(serde_json::Value::Object(nodes));
    assert!(stall(&full).unwrap().is_error());
    assert_eq!(stall(&full.with("Node/worker-399: {status: {allocatable: {cpu: '2'}}}")), None);
}

#[test]
fn the_safe_fixes_come_first_and_the_widened_budget_ends_the_stall() {
    let cluster = pair(HUNGRY).with(FULL);
    let fixes = stall(&cluster).unwrap().fixes;
    assert_eq!(fixes.iter().map(|fix| fix.loses_data).collect::<Vec<_>>(), [false, false, true]);
    assert!(fixes[0].command.is_none() && fixes[0].patch.is_none(), "advice comes first");
    let patch = fixes[1].command.as_ref().unwrap().split('\'').nth(1).unwrap();
    assert_eq!(stall(&cluster.patch(json!({ "PodDisruptionBudget/db": yaml(patch) }))), None);

    let lone = Cluster::fixture(Reason::DrainBlocked)
        .with("{Server/server-1: {}, StatefulSet/db: {metadata: {namespace: shop, uid: db}, spec: {replicas: 1}}}")
        .finding(Reason::DrainBlocked);
    assert_eq!(lone.fixes[0].command.as_deref(), Some("kubectl -n shop scale statefulset/db --replicas=2"));
}

#[test]
fn a_local_volume_holds_its_pod_and_nothing_is_offered_that_goes_round_its_budget() {
    let cluster = pair("{volumes: [{persistentVolumeClaim: {claimName: data}}]}")
        .with("PersistentVolumeClaim/data: {metadata: {namespace: shop}, spec: {volumeName: disk}}")
        .with("PersistentVolume/disk: {}");
    assert_eq!(stall(&cluster), None, "a volume that every node reaches");
    let term = "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}";
    let local =
        format!("PersistentVolume/disk: {{spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}}}}}");
    let found = stall(&cluster.with(&local)).unwrap();
    assert!(found.is_error() && bar(&found) == Some(Bar::Volume), "{found:#?}");
    assert!(found.fixes.iter().all(|fix| fix.patch.is_none()), "{found:#?}");
}

#[test]
fn a_stall_stays_proven_once_the_drain_has_met_it() {
    let met = pair("{nodeSelector: {kubernetes.io/hostname: worker-1}}")
        .with("{Plan/agents: {status: {applying: [worker-1]}}, Node/worker-1: {spec: {unschedulable: true}}}")
        .with("{Job/apply: {}, AppPod/db-1: {spec: {nodeName: null}, status: {phase: Pending}}}");
    let found = stall(&met).unwrap();
    assert!(found.is_error() && bar(&found) == Some(Bar::Selector), "{found:#?}");
    assert_eq!(stall(&met.with("AppPod/db-0: null")), None, "with the node empty, the pod waits only for the uncordon");
}

#[test]
fn a_stall_that_may_pass_is_a_warning_until_a_drain_has_waited_for_that_in_vain() {
    let autoscaled = pair(HUNGRY).with(FULL).with("Node/worker-2: {metadata: {labels: {karpenter.sh/nodepool: main}}}");
    let ailing = pair("{}")
        .with("AppPod/db-1: {spec: {nodeName: worker-2}, status: {conditions: [{type: Ready, status: 'False'}]}}");
    for cluster in [autoscaled, ailing] {
        assert_eq!(stall(&cluster).unwrap().severity, Severity::Warning);
        assert_eq!(preview(&cluster).steps[0].outcome, StepOutcome::MayStall);
        let draining = cluster
            .with("Job/apply: {metadata: {creationTimestamp: '2026-01-01T11:50:00Z', labels: {plan.upgrade.cattle.io/agents: h}}}")
            .with("Pod/apply-x: {status: {initContainerStatuses: [{name: drain, state: {running: {}}}]}}");
        assert_eq!(stall(&draining).unwrap().severity, Severity::Error);
    }
}

#[test]
fn a_pod_without_a_controller_counts_as_healthy_though_it_adds_to_no_scale() {
    let cluster =
        pair(HUNGRY).with(FULL).with("PodDisruptionBudget/db: {spec: {minAvailable: null, maxUnavailable: 1}}");
    assert!(stall(&cluster).unwrap().is_error());
    assert_eq!(
        stall(&cluster.with("AppPod/bare: {metadata: {ownerReferences: null}, spec: {nodeName: worker-2}}")),
        None
    );
}

#[test]
fn an_ordered_stateful_set_replaces_no_pod_while_an_earlier_one_has_nowhere_to_go() {
    let with = |policy: &str| {
        pair("{}")
            .with("{AppPod/db-0: {spec: {nodeSelector: {kubernetes.io/hostname: worker-1}}}, AppPod/db-2: {}}")
            .with(&format!(
                "StatefulSet/db: {{metadata: {{namespace: shop}}, spec: {{podManagementPolicy: {policy}}}}}"
            ))
    };
    assert_eq!(stall(&with("Parallel")), None);
    let found = stall(&with("OrderedReady")).unwrap();
    assert!(!found.is_error() && bar(&found) == Some(Bar::Selector), "{found:#?}");
}

#[test]
fn the_pods_that_a_stateful_set_has_yet_to_make_may_end_a_stall() {
    let with = |replicas: u8| {
        pair("{}")
            .with("AppPod/db-1: {spec: {nodeName: null}, status: {phase: Pending}}")
            .with("PodDisruptionBudget/db: {spec: {minAvailable: 2}}")
            .with(&format!(
                "StatefulSet/db: {{metadata: {{namespace: shop, uid: db}}, spec: {{replicas: {replicas}}}}}"
            ))
    };
    assert_eq!([2, 3].map(|replicas| stall(&with(replicas)).unwrap().severity), [Severity::Error, Severity::Warning]);
}

#[test]
fn a_pod_that_is_starting_in_a_rolling_update_is_no_stall() {
    let starting = "{type: Ready, status: 'False', lastTransitionTime: '2026-01-01T11:59:30Z'}";
    let cluster = pair("{}")
        .with(&format!("AppPod/db-1: {{spec: {{nodeName: worker-2}}, status: {{conditions: [{starting}]}}}}"));
    assert_eq!(stall(&cluster), None);
}

#[test]
fn each_option_of_the_drain_decides_what_kubectl_refuses() {
    let base = Cluster::healthy().with("{Plan/agents: {spec: {drain: {}}}, AppPod/db-0: {}}");
    let owner = |kind: &str| {
        format!("AppPod/db-0: {{metadata: {{ownerReferences: [{{kind: {kind}, name: db, controller: true}}]}}}}")
    };
    let guarded = "PodDisruptionBudget/db: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 100%}}";
    for (pods, refusing, passing) in [
        ("AppPod/db-0: {metadata: {ownerReferences: null}}", "{}", "{force: true}"),
        (&owner("DaemonSet"), "{ignoreDaemonSets: false}", "{}"),
        ("AppPod/db-0: {spec: {volumes: [{emptyDir: {}}]}}", "{deleteEmptydirData: false}", "{}"),
        (guarded, "{}", "{disableEviction: true}"),
        (guarded, "{}", "{podSelector: {matchLabels: {app: web}}}"),
    ] {
        let with =
            |options: &str| base.clone().with(pods).with(&format!("Plan/agents: {{spec: {{drain: {options}}}}}"));
        assert!(stall(&with(refusing)).is_some_and(|found| found.is_error()), "{pods} with {refusing}");
        assert_eq!(stall(&with(passing)), None, "{pods} with {passing}");
    }
}

#[test]
fn the_preview_tells_what_each_drain_evicts_and_takes_down() {
    let cluster = pair(HUNGRY).with(FULL).with("PodDisruptionBudget/db: {spec: {minAvailable: 0}}");
    let step = preview(&cluster).steps.remove(0);
    assert_eq!(
        (step.outcome, step.evicts, &step.pending[..]),
        (StepOutcome::Upgrades, Some(2), &["shop/db".to_owned()][..])
    );
    assert_eq!((&*step.down[0].workload, step.down[0].replicas), ("shop/db", 2));
}

#[test]
fn a_pod_that_can_never_be_evicted_stalls_only_its_own_node() {
    let cluster = Cluster::fixture(Reason::DrainBlocked).with("{live: true, Node/worker-2: {}}");
    let stalls = cluster.plan("agents").findings.into_iter().filter(|found| found.reason == Reason::DrainBlocked);
    assert_eq!(stalls.flat_map(|found| found.nodes).collect::<Vec<_>>(), ["worker-1"]);
}
