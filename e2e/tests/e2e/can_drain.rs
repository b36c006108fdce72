//! `planwatch can-drain`, in a cluster that has never seen SUC.

use anyhow::{Result, ensure};
use planwatch_e2e::{Cluster, Drain, Kubelet, Options, api::BUDGET, json::Json, objects::worker, planwatch};

use crate::support::*;

#[test]
fn without_a_plan_crd_it_names_the_budget_and_its_fix_lets_the_real_drain_finish() -> Result<()> {
    let cluster = Cluster::start_with(Options { report_crd: false, ..Options::default() })?;
    let _kubelet = Kubelet::start(&cluster)?;
    cluster.add_nodes([worker("worker-1")])?;
    add_guarded_pod(&cluster)?;
    cluster.add_nodes([worker("worker-2")])?;

    assert_eq!(report(&cluster, &["can-drain", "worker-2"])?.0, 0);
    for nothing in [&["can-drain", "worker-3"][..], &["can-drain", "-l", "pool=none"]] {
        let outcome = planwatch(&cluster.kubeconfig(), nothing)?;
        assert_eq!(outcome.code, Some(2), "{outcome:?}");
    }
    let (code, blocked) = report(&cluster, &["can-drain", "--all"])?;
    let finding = blocked["findings"].find("reason", "DrainBlocked");
    assert!(code == 1 && finding["nodes"][0] == "worker-1", "{blocked:#}");
    assert!(finding["message"].text().contains("system-upgrade/web"), "{blocked:#}");
    assert!(blocked["notChecked"].items().is_empty(), "{blocked:#}");

    cluster.shell(finding["fixes"][0]["command"].text())?;
    cluster.wait_until(BUDGET, "web", "has a pod to spare", |budget| budget["status"]["disruptionsAllowed"] == 1)?;
    let (code, fixed) = report(&cluster, &["can-drain", "worker-1"])?;
    assert_eq!(code, 0, "{fixed:#}");
    let mut drain = Drain::start(&cluster, "worker-1", &[])?;
    cluster.wait_for("the drain finishes", || {
        ensure!(drain.has_finished()?, "not yet");
        Ok(())
    })
}
