//! What several scenarios do and wait for.

use anyhow::{Result, bail};
use planwatch_e2e::{
    Cluster,
    api::{EVENT, NODE, PLAN},
    json::Json,
    objects::NEW_VERSION,
    planwatch,
    suc::hash_label,
};
use serde_json::Value;

/// The exit code and the report of `planwatch check`.
pub fn check(cluster: &Cluster, flags: &[&str]) -> Result<(i32, Value)> {
    let outcome = planwatch(&cluster.kubeconfig(), &[&["check", "-o", "json"], flags].concat())?;
    match (outcome.code, serde_json::from_str(&outcome.stdout)) {
        (Some(code), Ok(report)) => Ok((code, report)),
        _ => bail!("check printed no report: {outcome:?}"),
    }
}

/// The Events that planwatch wrote, in any namespace.
pub fn events(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut events = cluster.api.within("").list(EVENT)?;
    events.retain(|event| event["reportingController"] == "planwatch.dev/planwatch");
    Ok(events)
}

/// Waits until SUC has marked the node as done with the Plan's present hash.
pub fn wait_until_marked(cluster: &Cluster, plan: &str, node: &str) -> Result<()> {
    cluster.wait_for(&format!("{plan} is done on {node}"), || {
        let (status, node) = (cluster.api.get(PLAN, plan)?["status"].take(), cluster.api.get(NODE, node)?);
        match node.label(&hash_label(plan)) {
            Some(hash) if status["latestHash"] == hash => Ok(()),
            _ => bail!("{status}\n{}", cluster.kubectl("get jobs,pods,nodes -o wide")?),
        }
    })
}

pub fn wait_until_upgraded(cluster: &Cluster, plan: &str, node: &str) -> Result<()> {
    wait_until_marked(cluster, plan, node)?;
    let serves = |node: &Value| {
        node["status"]["nodeInfo"]["kubeletVersion"] == NEW_VERSION
            && node.is("Ready")
            && node["spec"]["unschedulable"] != true
    };
    cluster.wait_until(NODE, node, "takes pods at the new version", serves).map(drop)
}
