//! A write is the process' last, or meets another writer's.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Controller,
    api::{CRD, PLAN},
    json::Json,
    proxy::{Fault, Proxy},
    suc::PLAN_CRD,
};
use serde_json::json;

use super::world::World;
use crate::support::*;

const CONDITIONS: &str = "/plans/agent-plan/status";

#[test]
fn a_kill_after_any_write_a_racing_writer_and_a_second_process_lose_and_double_nothing() -> Result<()> {
    let mut world = World::bare()?;
    world.restart()?;
    world.populate()?;

    for (method, path) in [("PATCH", CONDITIONS), ("PUT", "/planreports/agent-plan/status"), ("POST", "/events")] {
        kill_after(&mut world, method, path, World::flip)?;
    }
    kill_after(&mut world, "PATCH", PLAN_CRD, |world| {
        let mut versions = world.cluster.api.get(CRD, PLAN_CRD)?["spec"]["versions"].take();
        if let Some(columns) = versions[0]["additionalPrinterColumns"].as_array_mut() {
            columns.retain(|column| column["name"] != "Diagnosis");
        }
        world.cluster.api.patch(CRD, PLAN_CRD, &json!({"spec": {"versions": versions}})).map(drop)
    })?;
    kill_after(&mut world, "POST", "/planreports", World::start_over)?;
    unreadable_report(&mut world)?;
    race(&mut world)?;
    stubborn_writer(&mut world)?;
    two_processes(&mut world)
}

fn kill_after(
    world: &mut World,
    method: &'static str,
    path: &'static str,
    cause: impl FnOnce(&mut World) -> Result<()>,
) -> Result<()> {
    world.proxy.inject(Fault::LoseAnswer, move |call| call.is(method, path));
    cause(world)?;
    world.wait_for_hits(1)?;
    world.restart()?;
    world.check(&format!("a kill after {method} {path}"))
}

/// A new process that cannot read its report yet writes nothing from an empty record.
fn unreadable_report(world: &mut World) -> Result<()> {
    world.controller = None;
    let before = world.cluster.api.get(PLAN, AGENTS)?;
    world.flip()?;
    world.proxy.inject(Fault::Refuse(500), |call| call.is("GET", "/planreports/agent-plan"));
    world.start()?;
    // With its backoff, the fifth try comes after SUC's head start.
    world.wait_for_hits(5)?;
    assert_eq!(world.cluster.api.get(PLAN, AGENTS)?, before);
    world.proxy.heal();
    world.check("a report that cannot be read at first")
}

/// Another writer adds a condition between planwatch's read and its write.
pub fn race(world: &mut World) -> Result<()> {
    let conflicts = |world: &World| {
        world.proxy.answered().iter().filter(|(call, code)| call.is("PATCH", CONDITIONS) && *code == 409).count()
    };
    let before = conflicts(world);
    world.proxy.inject(Fault::Delay, |call| call.is("PATCH", CONDITIONS));
    world.flip()?;
    world.wait_for_hits(1)?;
    let mut conditions = world.cluster.api.get(PLAN, AGENTS)?["status"]["conditions"].items().to_vec();
    conditions.push(json!({"type": "Audited", "status": "True"}));
    world.cluster.api.patch(PLAN, "agent-plan/status", &json!({"status": {"conditions": conditions}}))?;
    world.proxy.heal();
    world.check("a racing writer")?;
    assert!(conflicts(world) > before);
    assert!(world.cluster.api.get(PLAN, AGENTS)?.is("Audited"));
    Ok(())
}

fn two_processes(world: &mut World) -> Result<()> {
    let proxy = Proxy::start(&world.cluster)?;
    let kubeconfig = world.cluster.kubeconfig_with("second", &proxy.url, &world.token)?;
    let second = Controller::spawn(&world.cluster, &kubeconfig, &["--grace", "3s"])?;
    world.wait_until_undisturbed("a second process", &second)?;
    for _ in 0..4 {
        world.flip()?;
        world.wait_until_undisturbed("a second process", &second)?;
        world.check("two processes")?;
    }

    // Now they disagree, and the one that is behind must neither undo the other's conditions nor announce anything.
    proxy.inject(Fault::Delay, |call| call.watch && call.is("GET", "/nodes"));
    let writes = || proxy.answered().iter().filter(|(call, code)| call.is("PATCH", CONDITIONS) && *code == 200).count();
    let before = writes();
    world.flip()?;
    world.wait_until_undisturbed("a second process that lags", &second)?;
    assert_eq!(writes(), before);
    world.check("two processes that disagree")
}

fn stubborn_writer(world: &mut World) -> Result<()> {
    world.cluster.wait_for("planwatch backs off", || {
        let plan = world.cluster.api.get(PLAN, AGENTS)?;
        let theirs = plan["status"]["conditions"].items().iter().filter(|condition| condition["type"] != HEALTHY);
        let patch = json!({"status": {"conditions": theirs.collect::<Vec<_>>()}});
        world.cluster.api.patch(PLAN, "agent-plan/status", &patch)?;
        ensure!(world.controller()?.log()?.contains("keeps undoing"), "it has not logged so");
        Ok(())
    })?;
    world.check("a writer that keeps removing a condition")
}
