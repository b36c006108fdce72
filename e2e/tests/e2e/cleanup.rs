//! Uninstalling, under the shipped `ServiceAccount`.

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Kubelet, Suc,
    api::{CRD, NAMESPACE, PLAN},
    install::{has_policies, install},
    json::Json,
    objects::{agent_plan, monitor, monitoring_taint},
    planwatch,
    suc::PLAN_CRD,
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn cleanup_leaves_plans_and_their_crd_as_they_were_and_obeys_the_hold_rule() -> Result<()> {
    let cluster = Cluster::start()?;
    let _kubelet = Kubelet::start(&cluster)?;
    let _suc = Suc::start(&cluster)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    let mut idle = windowed_plan();
    idle["metadata"]["name"] = json!("idle");
    cluster.api.create(PLAN, &idle)?;
    let idle = cluster.wait_until(PLAN, "idle", "waits", |plan| plan.condition("Complete")["reason"] == "Waiting")?;
    let crd = cluster.api.get(CRD, PLAN_CRD)?;
    let installed = install(&cluster)?;
    let controller = start_as_shipped(&cluster, &installed)?;
    let kubeconfig = if has_policies(&cluster)? { installed.kubeconfig.clone() } else { cluster.kubeconfig() };
    let cleanup = |flags: &[&str]| planwatch(&kubeconfig, &[&["cleanup"], flags].concat());

    cluster.api.create(PLAN, &agent_plan())?;
    wait_for_verdict(&cluster, "idle", TAINT)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    let stuck = wait_for_event(&cluster, "Job", TAINT)?["regarding"]["name"].take();
    drop(controller);
    pass_deadline(&cluster, stuck.text())?;
    let held = pass_ttl(&cluster, AGENTS)?;
    check_both_ways(&cluster)?;
    let with_columns = cluster.api.get(CRD, PLAN_CRD)?;
    assert_eq!(with_columns["spec"] != crd["spec"], has_policies(&cluster)?);

    let outcome = cleanup(&["-n", NAMESPACE])?;
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    assert!(outcome.stdout.contains("Left Plan system-upgrade/agent-plan alone: monitor-1 has no Job"), "{outcome:?}");
    assert_eq!(cluster.api.get(PLAN, AGENTS)?, held);
    assert_eq!(cluster.api.get(CRD, PLAN_CRD)?, with_columns);
    assert_eq!(lasting(&cluster.api.get(PLAN, "idle")?), lasting(&idle));

    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"tolerations": [monitoring_taint()]}}))?;
    cluster.wait_until(PLAN, AGENTS, "is complete", |plan| plan.is("Complete"))?;
    let outcome = cleanup(&[])?;
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    let plan = cluster.api.get(PLAN, AGENTS)?;
    assert!(plan.is("Complete") && plan.condition(SCHEDULABLE).is_null() && plan.condition(HEALTHY).is_null());
    assert_eq!(cluster.api.get(CRD, PLAN_CRD)?["spec"], crd["spec"]);
    assert_eq!(cleanup(&[])?.stdout, "Nothing to remove.\n");
    Ok(())
}

/// The object without what every write changes.
fn lasting(object: &Value) -> Value {
    let mut object = object.clone();
    for field in ["resourceVersion", "managedFields"] {
        object["metadata"][field].take();
    }
    object
}
