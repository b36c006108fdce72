//! What makes SUC retry a stranded Plan by itself. `SUC_BIN` holds the real one to the same.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    api::{JOB, PLAN},
    json::Json,
    objects::{HOSTNAME, worker},
    suc::PLAN_LABEL,
};
use serde_json::json;

use super::world::{STRANDED, World, os_plan};
use crate::support::*;

#[test]
fn suc_retries_a_stranded_plan_when_it_restarts_and_not_when_it_only_lists_again() -> Result<()> {
    let mut world = World::bare()?;
    world.start()?;
    world.start_suc()?;
    let stranded = world.strand(STRANDED, || Ok(()))?;
    let jobs = |world: &World, plan: &str| world.cluster.api.select(JOB, &format!("{PLAN_LABEL}={plan}"));
    let wait_for_job = |world: &World, plan: &str| {
        world.cluster.wait_for(&format!("{plan} has a running Job"), || {
            ensure!(jobs(world, plan)?.iter().any(|job| job["spec"]["parallelism"] == 1), "it has none");
            Ok(())
        })
    };

    world.cluster.restart_api_server(|| Ok(()))?;
    // Once SUC serves a Plan that came after the restart, it has listed the older one too.
    world.cluster.add_nodes([worker("later")])?;
    world.cluster.api.create(PLAN, &os_plan("later", &json!({HOSTNAME: "later"})))?;
    wait_for_job(&world, "later")?;
    assert_eq!(resource_version(&world.cluster.api.get(PLAN, STRANDED)?), resource_version(&stranded));
    assert_eq!(jobs(&world, STRANDED)?.iter().map(Json::name).collect::<Vec<_>>(), [""; 0]);

    world.start_suc()?;
    wait_for_job(&world, STRANDED)
}
