//! What each step costs, and whether the pods stop in time.

use planwatch_engine::{Cause, Loss, NodeStep, Options, Reason, Severity};
use serde_json::json;

use crate::cluster::{Cluster, yaml};
use crate::timing::timed;

fn step(cluster: &Cluster) -> NodeStep {
    let report = cluster.report_with(&Options { preview: true, ..Options::default() });
    let plan = report.plans.into_iter().find(|plan| plan.name == "agents").unwrap();
    plan.preview.unwrap().steps.into_iter().find(|step| step.node == "worker-1").unwrap()
}

#[test]
fn a_pod_without_a_controller_is_lost_and_not_down() {
    let step = step(&Cluster::fixture(Reason::PodLost));
    assert_eq!((&*step.lost[0].pod, step.lost[0].what), ("shop/debug", Loss::Pod));
    assert!(step.down.is_empty() && step.may_be_down.is_empty());
}

#[test]
fn without_a_drain_only_an_unknown_image_may_take_pods_down() {
    let k3s = || Cluster::healthy().with("AppPod/db-0: {}");
    let os = || k3s().with("Plan/agents: {spec: {upgrade: {image: example.com/os}}}");
    assert!(step(&k3s()).may_be_down.is_empty());
    assert_eq!(step(&os()).may_be_down[0].workload, "shop/db");
    let spread = step(&os().with("AppPod/db-1: {spec: {nodeName: elsewhere}}"));
    assert_eq!((spread.may_be_down.len(), spread.degraded[0].ready, spread.degraded[0].replicas), (0, 1, 2));
}

#[test]
fn a_pre_stop_sleep_is_a_finding_only_if_it_really_outlasts_the_deadline() {
    for (hook, grace, drain, expected) in [
        ("{sleep: {seconds: 1800}}", 3600, "{}", Some(1800)),
        ("{exec: {command: [/bin/sh, -c, 'sleep 20m && stop']}}", 3600, "{}", Some(1200)),
        ("{exec: {command: [sleep, '1800']}}", 1000, "{}", Some(1000)),
        ("{exec: {command: [sh, -c, 'busy && sleep 1800']}}", 3600, "{}", None),
        ("{sleep: {seconds: 1800}}", 3600, "{gracePeriod: 60}", None),
        ("{sleep: {seconds: 5}}", 604_800, "{}", None),
    ] {
        let spec =
            json!({"terminationGracePeriodSeconds": grace, "containers": [{"lifecycle": {"preStop": yaml(hook)}}]});
        let plan = json!({"spec": {"drain": yaml(drain), "jobActiveDeadlineSecs": 900}});
        let cluster = Cluster::healthy().patch(json!({"AppPod/db-0": {"spec": spec}, "Plan/agents": plan}));
        let found = cluster.plan("agents").findings.iter().find_map(|found| match found.cause {
            Cause::StopOutlastsJob { seconds, .. } => Some(seconds),
            _ => None,
        });
        assert_eq!(found, expected, "{hook} {grace} {drain}");
    }
}

#[test]
fn a_reboot_that_the_plan_spells_out_takes_pods_down_for_certain() {
    let os = "Plan/agents: {spec: {upgrade: {image: example.com/os, command: [sh, -c, 'dnf -y update && reboot']}}}";
    assert_eq!(step(&Cluster::healthy().with("AppPod/db-0: {}").with(os)).down[0].workload, "shop/db");
}

#[test]
fn an_outage_lasts_as_long_as_its_pods_took_to_start_and_has_no_number_without_that() {
    let seconds = |cluster: &Cluster, ready: &str| {
        let scheduled = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": "2025-12-01T10:00:00Z"});
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": ready});
        let pod = json!({"metadata": {"creationTimestamp": "2025-12-01T09:50:00Z"}, "status": {"conditions": [scheduled, ready]}});
        step(&cluster.clone().patch(json!({"AppPod/db-0": pod}))).down[0].length.seconds
    };
    let alone = Cluster::healthy().with("Plan/agents: {spec: {drain: {}}}");
    let beside_another = alone.clone().with("Server/other: {}");
    assert_eq!(seconds(&beside_another, "2025-12-01T10:00:45Z"), Some(45));
    assert_eq!(seconds(&beside_another, "2025-12-09T00:00:00Z"), None, "it has been ready before");

    // With nowhere to go, it also waits for its node.
    assert_eq!(seconds(&alone, "2025-12-01T10:00:45Z"), None);
    assert_eq!(seconds(&timed(alone, 200), "2025-12-01T10:00:45Z"), Some(245));
}

#[test]
fn replicas_that_must_start_one_after_another_can_outlast_the_deadline() {
    let found = |unavailable: u32| {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2025-12-01T10:08:00Z"});
        let pod = json!({"metadata": {"creationTimestamp": "2025-12-01T10:00:00Z"}, "status": {"conditions": [ready]}});
        let spec = json!({"selector": {"matchLabels": {"app": "db"}}, "minAvailable": 3 - unavailable});
        let budget = json!({"metadata": {"namespace": "shop"}, "spec": spec});
        let cluster = Cluster::healthy()
            .with("{Server/other: {}, Plan/agents: {spec: {drain: {}, jobActiveDeadlineSecs: 900}}}")
            .patch(
                json!({"AppPod/db-0": pod, "AppPod/db-1": pod, "AppPod/db-2": pod, "PodDisruptionBudget/db": budget}),
            );
        cluster.plan("agents").findings.iter().find_map(|found| match &found.cause {
            Cause::WavesOutlastJob { seconds, .. } => Some((found.severity, seconds.0, found.fixes[0].patch.clone()?)),
            _ => None,
        })
    };
    assert_eq!(found(1), Some((Severity::Warning, 960, json!({"spec": {"jobActiveDeadlineSecs": 1560}}))));
    assert_eq!(found(2), None);
}

#[test]
fn many_replicas_may_be_down_only_if_they_start_slowly() {
    let may_be_down = |ready: &str| {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": ready});
        let mut cluster = Cluster::healthy().with("{Server/other: {}, Plan/agents: {spec: {drain: {}}}}");
        for at in 1..=8 {
            let pod = json!({"metadata": {"creationTimestamp": "2025-12-01T10:00:00Z"},
                "spec": {"nodeName": format!("worker-{at}")}, "status": {"conditions": [ready]}});
            cluster = cluster.patch(json!({format!("Node/worker-{at}"): {}, format!("AppPod/db-{at}"): pod}));
        }
        let report = cluster.report_with(&Options { preview: true, ..Options::default() });
        report.plans[0].preview.iter().flat_map(|own| &own.steps).any(|step| !step.may_be_down.is_empty())
    };
    assert!(!may_be_down("2025-12-01T10:00:05Z") && may_be_down("2025-12-01T10:10:00Z"));
}

#[test]
fn an_outage_is_not_certain_while_another_replica_may_be_ready_by_then() {
    let unready = "conditions: [{type: Ready, status: 'False'}]";
    let elsewhere = |created: &str| {
        format!("{{metadata: {{creationTimestamp: '{created}'}}, spec: {{nodeName: other}}, status: {{{unready}}}}}")
    };
    let pending = || "{spec: {nodeName: null}, status: {phase: Pending}}".to_owned();
    for (sibling, is_first, is_certain) in [
        (pending(), true, true),
        (pending(), false, false),
        (elsewhere("2026-01-01T11:59:00Z"), true, false),
        (elsewhere("2026-01-01T09:00:00Z"), false, true),
    ] {
        let cluster = Cluster::healthy()
            .with("{live: true, Server/other: {}, Plan/agents: {spec: {drain: {}}}, AppPod/db-0: {}}")
            .with(if is_first { "{}" } else { "{Node/worker-2: {}, Plan/agents: {status: {applying: [worker-2]}}}" })
            .with(&format!("AppPod/db-1: {sibling}"));
        let NodeStep { down, may_be_down, .. } = step(&cluster);
        assert_eq!((down.len(), may_be_down.len()), (is_certain.into(), (!is_certain).into()), "{sibling} {is_first}");
    }
}

#[test]
fn a_shared_budget_may_let_every_replica_go_once_the_pending_pods_of_another_workload_start() {
    let may_be_down = |owner: &str| {
        let cluster = Cluster::healthy().with(&format!(
            "
live: true
Server/other: {{}}
Plan/agents: {{spec: {{drain: {{}}}}}}
AppPod/db-0: {{}}
AppPod/db-1: {{}}
AppPod/waiting: {{metadata: {{ownerReferences: [{owner}]}}, spec: {{nodeName: null}}, status: {{phase: Pending}}}}
PodDisruptionBudget/db: {{metadata: {{namespace: shop}}, spec: {{selector: {{matchLabels: {{app: db}}}}, minAvailable: 1}}}}"
        ));
        let NodeStep { down, may_be_down, .. } = step(&cluster);
        assert_eq!(down, []);
        !may_be_down.is_empty()
    };
    assert!(may_be_down("{kind: ReplicaSet, name: web, controller: true}"));
    assert!(!may_be_down("{kind: StatefulSet, name: db, controller: true}"));
}
