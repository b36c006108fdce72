//! A file that lacks a label or annotation is an edit exactly when the real `kubectl apply` removes it.

use anyhow::Result;
use planwatch_e2e::{
    Cluster,
    api::{JOB, PLAN},
    json::Json,
    objects::{agent_plan, worker},
    suc::{ConditionList, Settings, install_crd, upgrade_job},
};
use serde_json::json;

use crate::support::*;

#[test]
fn a_removed_label_or_annotation_is_an_edit_and_one_that_others_added_is_not() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1")])?;
    let file = tempfile::NamedTempFile::new()?;
    let path = file.path().to_string_lossy();
    for (apply, field) in [("apply", "labels"), ("apply --server-side", "annotations")] {
        let mut plan = agent_plan();
        plan["metadata"][field] = json!({"team": "a", "kept": "b"});
        std::fs::write(&file, plan.to_string())?;
        cluster.kubectl(&format!("{apply} -f {path}"))?;
        cluster.kubectl(&format!("label plan/{AGENTS} by=hand"))?;
        cluster.kubectl(&format!("annotate plan/{AGENTS} by=hand"))?;
        let status = json!({"latestHash": "h", "latestVersion": "v1.34.3-k3s1", "applying": ["worker-1"]});
        cluster.kubectl(&format!(
            "patch plan/{AGENTS} --subresource status --type merge -p '{}'",
            json!({"status": status})
        ))?;
        let job = upgrade_job(&cluster.api.get(PLAN, AGENTS)?, &worker("worker-1"), Settings::default());
        cluster.api.create(JOB, &job)?;
        let jobs = || anyhow::Ok(same_offline(&cluster, &["check", "-f", &path])?.1["plans"][0]["jobs"].items().len());
        assert_eq!(jobs()?, 1, "{apply}: the same file keeps the Job");

        plan["metadata"][field] = json!({"kept": "b"});
        std::fs::write(&file, plan.to_string())?;
        assert_eq!(jobs()?, 0, "{apply}: SUC replaces the Job");
        cluster.kubectl(&format!("{apply} -f {path}"))?;
        let kept = &cluster.api.get(PLAN, AGENTS)?["metadata"][field];
        assert!(kept["team"].is_null() && kept["by"] == "hand", "{kept}");
        cluster.kubectl(&format!("delete plan/{AGENTS} job/{}", job.name()))?;
    }
    Ok(())
}
