//! A ServiceAccount that may cordon, and may not evict.

use anyhow::{Result, ensure};
use planwatch_e2e::{api::POD, json::Json, nodes::IDLE_IMAGE, objects::closed_window};
use serde_json::json;

use super::Scene;
use crate::support::check;

pub fn an_account_that_may_not_drain_is_named_before_the_cordon(scene: &Scene) -> Result<()> {
    scene.cluster.kubectl("create serviceaccount limited")?;
    scene.cluster.kubectl("create clusterrole limited --verb get,list,patch --resource nodes,pods,daemonsets")?;
    scene
        .cluster
        .kubectl("create clusterrolebinding limited --clusterrole limited --serviceaccount system-upgrade:limited")?;
    let spec = json!({"nodeName": scene.name, "containers": [{"name": "shop", "image": IDLE_IMAGE}]});
    scene.cluster.api.within("default").create(POD, &json!({"metadata": {"name": "shop"}, "spec": spec}))?;
    scene
        .create_plan(&json!({"serviceAccountName": "limited", "drain": {"force": true}, "window": closed_window()}))?;
    scene.wait_until_suc_says("Waiting")?;
    let foreseen = scene.wait_for_root_cause("RightsMissing")?;
    ensure!(foreseen["message"].text().contains("pods/eviction"), "{foreseen:#}");
    ensure!(!scene.is_cordoned()?, "the node was cordoned outside the window");

    // The real kubectl bears it out.
    scene.change_plan(&json!({"window": null}))?;
    scene.wait_until_suc_says("JobFailed")?;
    let log = scene.cluster.kubectl(&format!("logs -l upgrade.cattle.io/plan={} -c drain", scene.name))?;
    ensure!(log.contains(r#"cannot create resource "pods/eviction""#), "{log}");
    scene.paste(&scene.wait_for_root_cause("RightsMissing")?, "auth reconcile")?;

    scene.cluster.wait_for("check offers a retry", || {
        let (_, report) = check(scene.cluster, &[])?;
        let root = &report["plans"][0]["findings"][0];
        ensure!(root["reason"] != "RightsMissing", "the right is still missing");
        scene.paste(root, "annotate")
    })?;
    scene.wait_for_recovery()
}
