//! SUC's settings, read under the shipped `ServiceAccount`.

use anyhow::Result;
use planwatch_e2e::{
    Cluster,
    api::{Kind, PLAN},
    install::install,
    json::Json,
    objects::{agent_plan, worker},
    planwatch,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

const DEPLOYMENT: Kind = Kind::namespaced("/apis/apps/v1", "deployments");

fn has_warning(report: &Value) -> bool {
    report["findings"]
        .items()
        .iter()
        .any(|found| found["reason"] == "DeadlineTooShort" && found["severity"] == "warning")
}

#[test]
fn the_deadline_is_read_from_sucs_config_map_and_nothing_else_is_kept() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1")])?;
    let data = "--from-literal=SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS=120 --from-literal=TOKEN=hunter2";
    cluster.kubectl(&format!("-n system-upgrade create configmap default-controller-env {data}"))?;
    let labels = json!({"upgrade.cattle.io/controller": "suc"});
    let suc = json!({
        "name": "suc", "image": "rancher/system-upgrade-controller:v0.20.1",
        "env": [{"name": "PASSWORD", "value": "hunter2"}],
        "envFrom": [{"configMapRef": {"name": "default-controller-env"}}],
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [suc]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    cluster.api.create(DEPLOYMENT, &json!({"metadata": {"name": "suc"}, "spec": spec}))?;
    let mut plan = agent_plan();
    plan["spec"]["drain"] = json!({"timeout": "5m"});
    cluster.api.create(PLAN, &plan)?;

    assert!(has_warning(&check_both_ways(&cluster)?.1["plans"][0]));
    let snapshot = planwatch(&cluster.kubeconfig(), &["snapshot"])?.stdout;
    assert!(snapshot.contains("SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS") && !snapshot.contains("hunter2"));

    let installed = install(&cluster)?;
    let controller = start_as_shipped(&cluster, &installed)?;
    wait_for_report(&cluster, "knows the deadline", has_warning)?;
    drop(controller);
    cluster.kubectl("delete clusterrolebinding planwatch-settings")?;
    let _controller = start_as_shipped(&cluster, &installed)?;
    wait_for_report(&cluster, "names the permission", |report| {
        report["notChecked"].to_string().contains("get configmaps/default-controller-env")
    })
    .map(drop)
}
