//! SUC itself stops moving.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    api::PLAN,
    json::Json,
    objects::{NEW_VERSION, closed_window},
};
use serde_json::json;

use super::Scene;
use crate::support::wait_until_marked;

pub fn a_change_that_a_frozen_suc_does_not_pick_up_is_a_stall(scene: &Scene) -> Result<()> {
    scene.create_plan(&json!({"version": "v1.34.2+k3s1", "window": closed_window()}))?;
    scene.wait_until_suc_says("Waiting")?;
    scene.wait_for_all_clear()?;

    scene.suc.set_frozen(true)?;
    scene.change_plan(&json!({"version": NEW_VERSION, "window": null}))?;
    scene.wait_for_diagnosis("RolloutStalled")?;
    scene.wait_for_root_cause("RolloutStalled")?;
    ensure!(!scene.is_cordoned()?, "SUC has moved");

    scene.suc.set_frozen(false)?;
    scene.wait_for_recovery()
}

pub fn a_delay_that_suc_cannot_decode_is_the_cause_on_every_plan(scene: &Scene) -> Result<()> {
    const CULPRIT: &str = "slow-os";
    scene.create_plan(&json!({"window": closed_window()}))?;
    scene.wait_until_suc_says("Waiting")?;
    scene.wait_for_all_clear()?;

    scene.nodes.registry.push("example/os-upgrade:v2", &scene.nodes.upgrader)?;
    let upgrade = json!({"image": "example/os-upgrade", "command": ["true"]});
    let os = json!({"version": "v2", "cordon": false, "upgrade": upgrade, "postCompleteDelay": "1d"});
    scene.create_named_plan(CULPRIT, &os)?;
    let own = scene.root_cause_of(CULPRIT, "InvalidPlan", &[])?;
    ensure!(own["field"] == "spec.postCompleteDelay", "{own:#}");
    let other = scene.root_cause("InvalidPlan", &[])?;
    ensure!(other["message"].text().contains(CULPRIT), "{other:#}");

    scene.change_plan(&json!({"window": null}))?;
    scene.wait_for_diagnosis("InvalidPlan")?;
    ensure!(scene.cluster.api.get(PLAN, CULPRIT)?["status"]["latestHash"].is_null(), "SUC has read the Plan");
    ensure!(!scene.is_cordoned()?, "SUC still serves the other Plan");

    scene.cluster.api.patch(PLAN, CULPRIT, &json!({"spec": {"postCompleteDelay": "2s"}}))?;
    wait_until_marked(scene.cluster, CULPRIT, scene.name)?;
    scene.wait_for_recovery()
}
