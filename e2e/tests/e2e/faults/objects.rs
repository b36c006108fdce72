//! What planwatch watches comes, goes, lags and flaps.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    api::{CRD, JOB, NAMESPACES, NODE, PLAN, REPORT},
    json::Json,
    proxy::Fault,
    suc::{ConditionList, PLAN_CRD, install_crd},
};
use serde_json::{Value, json};

use super::{
    world::{MOST_EVENTS, World, waiting_plan},
    writes::race,
};
use crate::support::*;

#[test]
fn plans_crds_and_namespaces_that_come_and_go_a_lagging_watch_and_a_flapping_taint_end_in_the_same_answer() -> Result<()>
{
    let mut world = World::bare()?;
    world.restart()?;
    wait_for_missing_crd(&world)?;
    world.populate()?;

    lagging_jobs(&mut world)?;
    world.flip()?;
    world.check("a taint")?;
    terminating_namespace(&mut world)?;
    world.recreate_plan()?;
    world.check("a Plan that is made again")?;

    for _ in 0..MOST_EVENTS.div_ceil(3) * 2 {
        world.flip()?;
        world.wait_until_undisturbed("a flapping taint", world.controller()?)?;
    }
    world.check("a flapping taint")?;

    world.suc = None;
    world.cluster.api.delete(CRD, PLAN_CRD)?;
    world.cluster.wait_until(CRD, PLAN_CRD, "is gone", Value::is_null)?;
    wait_for_missing_crd(&world)?;
    world.stranded = false;
    world.start_suc()?;
    world.recreate_plan()?;
    world.check("the removal of the CRD")?;

    install_crd(&world.cluster, ConditionList::Atomic)?;
    world.flip()?;
    world.check("the CRD with an atomic list")?;
    race(&mut world)
}

fn wait_for_missing_crd(world: &World) -> Result<()> {
    world.wait_until_unready()?;
    world.cluster.wait_for("planwatch asks for the CRD and shows no Plan", || {
        let (why, metrics) = (world.controller()?.get("/readyz")?.1, world.controller()?.get("/metrics")?.1);
        ensure!(why.contains("waiting for the Plan CRD") && !metrics.contains("plan="), "{why}{metrics}");
        Ok(())
    })
}

/// The cache shows a running Job, which would allow a write, while the Job has failed and gone.
fn lagging_jobs(world: &mut World) -> Result<()> {
    let before = world.strand("late", || {
        world.proxy.inject(Fault::Delay, |call| call.watch && call.is("GET", "/jobs"));
        Ok(())
    })?;
    world.proxy.heal();
    let cluster = &world.cluster;
    let report =
        cluster.wait_until(REPORT, "late", "needs a retry", |it| it["status"]["diagnosis"] == "RetryNeeded")?;
    assert!(report["status"]["history"].find("reason", TAINT).is_object());
    assert_eq!(resource_version(&cluster.api.get(PLAN, "late")?), resource_version(&before));
    assert_eq!(cluster.api.list(JOB)?, [] as [Value; 0]);
    // The failure comes to light after the taint has gone, and is news then: its cause may be told a second time.
    let mut told = events(cluster)?;
    told.retain(|event| event["regarding"]["name"] == "late");
    assert!(told.iter().all(|event| event["reason"] != "DriftDetected"), "{told:?}");
    assert!((1..=2).contains(&told.iter().filter(|event| event["reason"] == TAINT).count()), "{told:?}");
    cluster.api.delete(PLAN, "late")?;
    cluster.api.delete(NODE, "late")?;
    world.check("a watch of Jobs that lags")
}

/// A finalizer keeps the Plan, and so its namespace, terminating.
fn terminating_namespace(world: &mut World) -> Result<()> {
    let api = world.cluster.api.within("leaving");
    api.create(NAMESPACES, &json!({"metadata": {"name": "leaving"}}))?;
    let mut plan = waiting_plan();
    plan["metadata"] = json!({"name": "doomed", "finalizers": ["example.com/keep"]});
    api.create(PLAN, &plan)?;
    world.cluster.wait_for("the doomed Plan has series", || {
        ensure!(world.controller()?.get("/metrics")?.1.contains("doomed"), "it has none");
        Ok(())
    })?;
    api.delete(NAMESPACES, "leaving")?;
    for _ in 0..2 {
        world.flip()?;
        world.check("a terminating namespace")?;
    }
    assert!(api.get(PLAN, "doomed")?.is_deleting());
    api.patch(PLAN, "doomed", &json!({"metadata": {"finalizers": null}})).map(drop)
}
