//! A rollback: this version meets the PlanReport of a later one.

use anyhow::Result;
use planwatch_e2e::{
    Cluster,
    api::{PLAN, REPORT},
    json::Json,
    objects::{agent_plan, monitor},
    suc::{ConditionList, install_crd},
};
use serde_json::json;

use crate::support::*;

const LATER: &str = "FromALaterVersion";

#[test]
fn a_later_versions_report_is_kept_whole_and_neither_it_nor_its_clock_stops_the_controller() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let controller = start_controller(&cluster)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    drop(controller);

    let (past, future) = ("2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z");
    let finding = json!({"reason": LATER, "severity": "critical", "message": "m", "fixes": [{"later": 1}]});
    let job = json!({"name": "j", "uid": "u", "node": "n", "state": "Paused", "step": "Verify", "cause": LATER});
    let incident = json!({
        "reason": LATER, "message": "m", "firstSeen": past, "later": {"a": [1]},
        "nodes": [], "omittedNodes": 0, "jobs": [], "omittedJobs": 0,
    });
    let clock = json!({"reason": LATER, "node": "n", "since": past, "raised": true, "urgent": false});
    let subject = json!({"kind": "LaterKind", "name": "v", "uid": "u"});
    let event = json!({"name": "e", "subject": subject, "warning": true, "reason": LATER, "note": "n", "time": past});
    let mut report = cluster.api.get(REPORT, AGENTS)?;
    let status = &mut report["status"];
    status["history"][0]["later"] = json!("kept");
    status["history"] = json!([incident, status["history"][0], {"reason": "damaged"}]);
    status["findings"] = json!([status["findings"][0], finding]);
    status["jobs"] = json!([job]);
    status["later"] = json!([{"version": "v2"}]);
    status["nodes"]["later"] = json!(7);
    status["memory"]["grace"] = json!([clock]);
    status["memory"]["lostJobs"] = json!("damaged");
    status["memory"]["news"]["outbox"] = json!([event]);
    status["memory"]["news"]["refilled"] = json!(future);
    // The CRD is this version's, as it is once a rollback has applied it: it must prune none of this.
    cluster.api.replace(REPORT, &format!("{AGENTS}/status"), &report)?;

    let _controller = start_controller(&cluster)?;
    set_tainted(&cluster, "monitor-1", false)?;
    wait_for_verdict(&cluster, AGENTS, "AllNodesSchedulable")?;
    wait_for_event(&cluster, "Plan", "FindingCleared")?;
    let status = wait_for_report(&cluster, "has closed the incident and sent its Events", |status| {
        status["history"][1]["resolved"].is_string() && status["memory"]["news"]["outbox"] == json!([event])
    })?;
    assert_eq!(status["diagnosis"], "Healthy");
    assert_eq!(status["history"].items().len(), 3);
    assert_eq!(status["history"][0], incident);
    assert_eq!(status["history"][1]["later"], "kept");
    assert_eq!(status["history"][2], json!({"reason": "damaged"}));
    assert_eq!(status["findings"].find("reason", LATER), &finding);
    assert!(status["findings"].find("reason", TAINT).is_null());
    assert_eq!(status["jobs"], json!([job]));
    assert_eq!(status["later"], json!([{"version": "v2"}]));
    assert_eq!(status["nodes"]["later"], 7);
    assert_eq!(status["memory"]["grace"].find("reason", LATER), &clock);
    Ok(())
}
