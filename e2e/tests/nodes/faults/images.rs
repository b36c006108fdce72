//! An upgrade image that the node cannot pull.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    api::JOB,
    json::Json,
    nodes::REGISTRY_URL,
    objects::{NEW_VERSION, closed_window},
};
use planwatch_engine::{Cause, PullFailure, Step};
use serde_json::json;

use super::Scene;

pub fn a_missing_tag_is_named_before_the_cordon_and_after(scene: &Scene) -> Result<()> {
    let missing = Cause::NoSuchImage { step: Step::Upgrade, image: "rancher/k3s-upgrade:v1.34.8-k3s1".into() };
    cannot_be_pulled(scene, "v1.34.8+k3s1", &missing.to_string(), PullFailure::NoTag)
}

pub fn a_wrong_platform_is_named_before_the_cordon_and_after(scene: &Scene) -> Result<()> {
    let mut foreign = scene.nodes.upgrader.clone();
    foreign.architecture = "s390x";
    scene.nodes.registry.push("rancher/k3s-upgrade:v1.34.9-k3s1", &foreign)?;
    cannot_be_pulled(scene, "v1.34.9+k3s1", "linux/s390x", PullFailure::NoPlatform)
}

/// `before` and `after` are what the two findings must say of the cause.
fn cannot_be_pulled(scene: &Scene, version: &str, before: &str, after: PullFailure) -> Result<()> {
    scene.create_plan(&json!({"version": version, "window": closed_window()}))?;
    scene.wait_until_suc_says("Waiting")?;
    let flags = ["--probe", "--registry", &format!("docker.io={REGISTRY_URL}")];
    let probed =
        scene.cluster.wait_for("the registry answers in time", || scene.root_cause("ImageNotFound", &flags))?;
    ensure!(probed["message"].text().contains(before), "{probed:#}");
    ensure!(!scene.is_cordoned()?, "the node was cordoned outside the window");

    scene.change_plan(&json!({"window": null}))?;
    scene.cluster.wait_for("check says why the pull fails", || {
        let failed = scene.root_cause("ImagePullFailed", &[])?;
        ensure!(failed["message"].text().contains(&after.to_string()), "{failed:#}");
        ensure!(!failed["fixes"].to_string().contains(" logs "), "a container that never ran has no log: {failed:#}");
        Ok(())
    })?;
    ensure!(scene.is_cordoned()?, "the pull failed before the cordon");

    scene.change_plan(&json!({"version": NEW_VERSION}))?;
    // SUC leaves the old Job, unless that happens to change now.
    scene.cluster.wait_for("the old Job is out of the way", || {
        let old = format!("upgrade.cattle.io/version={}", version.replace('+', "-"));
        if scene.cluster.api.select(JOB, &old)?.is_empty() {
            return Ok(());
        }
        scene.paste(&scene.root_cause("StaleJob", &[])?, "delete jobs")
    })?;
    scene.wait_for_recovery()
}
