//! An upgrade step that fails, or succeeds and does nothing.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    api::{EVENT, JOB, NODE, PLAN, REPORT},
    json::Json,
    nodes::OLD_VERSION,
    planwatch,
    suc::PLAN_LABEL,
};
use serde_json::{Value, json};

use super::Scene;
use crate::support::*;

/// It is only ever in a file of the node and in the step's log, and so in no object.
const PLANTED: &str = "token-4f9c2e71-planted";

pub fn a_job_that_succeeds_and_changes_nothing_is_named_and_redone(scene: &Scene) -> Result<()> {
    scene.nodes.set_hook(scene.name, Some("exit 0"))?;
    scene.create_plan(&json!({}))?;
    wait_until_marked(scene.cluster, scene.name, scene.name)?;
    scene.wait_for_diagnosis("UpgradeNotApplied")?;
    let finding = scene.wait_for_root_cause("UpgradeNotApplied")?;
    ensure!(finding["message"].text().contains(OLD_VERSION), "{finding:#}");

    scene.nodes.set_hook(scene.name, None)?;
    scene.paste(&finding, "kubectl label")?;
    scene.wait_for_recovery()
}

pub fn a_failed_job_in_the_only_slot_is_retried_by_the_printed_command(scene: &Scene) -> Result<()> {
    let finding = fail_job(scene)?;
    let (_, report) = check(scene.cluster, &[])?;
    let forecast = &report["plans"][0]["forecast"];
    ensure!(forecast["stallsOn"].to_string().contains(scene.name), "{forecast:#}");

    scene.nodes.set_hook(scene.name, None)?;
    scene.paste(&finding, "annotate")?;
    scene.wait_for_recovery()
}

pub fn the_printed_command_also_retries_a_job_that_is_gone(scene: &Scene) -> Result<()> {
    fail_job(scene)?;
    let finding = scene.cluster.wait_for("check says RetryNeeded", || {
        // A slow SUC may answer the last write to the Plan only now, with another Job.
        for job in scene.cluster.api.select(JOB, &format!("{PLAN_LABEL}={}", scene.name))? {
            scene.cluster.api.patch(JOB, job.name(), &json!({"spec": {"ttlSecondsAfterFinished": 0}}))?;
        }
        let (code, report) = check(scene.cluster, &[])?;
        let finding = report["plans"][0]["findings"].find("reason", "RetryNeeded");
        ensure!(code == 1 && finding["severity"] == "error", "{report:#}");
        Ok(finding.clone())
    })?;

    scene.nodes.set_hook(scene.name, None)?;
    scene.paste(&finding, "annotate")?;
    scene.wait_for_recovery()
}

pub fn a_steps_log_reaches_the_terminal_and_nothing_that_is_published(scene: &Scene) -> Result<()> {
    let cluster = scene.cluster;
    fail_job(scene)?;
    let printed = |arguments: &[&str]| planwatch(&cluster.kubeconfig(), arguments).map(|outcome| outcome.stdout);

    // The controller has read the log too, so it had the chance to spread it.
    let report =
        cluster.wait_until(REPORT, scene.name, "holds the log", |report| report.to_string().contains(PLANTED))?;
    let terminal = printed(&["check", "--show-logs"])?;
    ensure!(terminal.contains(PLANTED), "the log is not in:\n{terminal}");
    cluster.wait_for("the failure is announced", || {
        let is_it = |event: &Value| event["regarding"]["name"] == scene.name && event["reason"] == "ContainerFailed";
        events(cluster)?.into_iter().find(is_it).context("there is no such Event")
    })?;
    // Each with something that it must hold, so that an empty one proves nothing.
    let published = [
        ("the Events", Value::from(cluster.api.within("").list(EVENT)?).to_string(), "ContainerFailed"),
        ("the Plan and its conditions", cluster.api.get(PLAN, scene.name)?.to_string(), "ContainerFailed"),
        ("the report's annotations", report["metadata"].to_string(), scene.name),
        ("the Jobs", Value::from(cluster.api.list(JOB)?).to_string(), scene.name),
        ("the Node", cluster.api.get(NODE, scene.name)?.to_string(), scene.name),
        ("the metrics", scene.controller.get("/metrics")?.1, "ContainerFailed"),
        ("the controller's log", scene.controller.log()?, scene.name),
        ("a snapshot", printed(&["snapshot"])?, scene.name),
        ("the output of a pipeline", printed(&["check"])?, "ContainerFailed"),
        ("the annotations", printed(&["check", "-o", "github"])?, "ContainerFailed"),
    ];
    for (place, text, expected) in published {
        ensure!(text.contains(expected), "{expected} is not in {place}:\n{text}");
        ensure!(!text.contains(PLANTED), "the log is in {place}:\n{text}");
    }
    Ok(())
}

/// Gives the finding once SUC and the controller have both written to the Plan, since a later write would be a retry.
fn fail_job(scene: &Scene) -> Result<Value> {
    scene.nodes.set_hook(scene.name, Some(&format!("echo 'cannot join with {PLANTED}' >&2; exit 1")))?;
    scene.create_plan(&json!({}))?;
    scene.wait_until_suc_says("JobFailed")?;
    scene.wait_for_diagnosis("ContainerFailed")?;
    scene.root_cause("ContainerFailed", &[])
}
