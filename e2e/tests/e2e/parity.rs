//! SUC runs the same Jobs with planwatch as without it.

use std::collections::BTreeSet;

use anyhow::Result;
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Suc,
    api::{NODE, PLAN, REPORT, SERVICE_ACCOUNT},
    json::Json,
    objects::{HOSTNAME, monitor, plan, worker},
    suc::{PLAN_LABEL, Settings},
};
use serde_json::{Value, json};

use crate::{
    replay::{JOBS, recording_cluster, versions},
    support::*,
};

/// Each has a Plan and a node of its own, and the reason that planwatch must give.
const SCENARIOS: [(&str, &str); 5] = [
    ("taint", TAINT),
    ("stopped", "NodeUnavailable"),
    ("account", "ServiceAccountMissing"),
    ("crash", "ContainerFailed"),
    ("toleration", "InvalidPlan"),
];
/// The API server refuses the last one's Job.
const WITH_A_JOB: usize = 4;

#[test]
fn suc_runs_the_same_jobs_with_and_without_planwatch_through_failure_clean_up_and_repair() -> Result<()> {
    let cluster = recording_cluster()?;
    let kubelet = Kubelet::start(&cluster)?;
    let settings = Settings { deadline_seconds: 8, backoff_limit: 0, ..brief_ttl() };
    let _suc = Suc::start_with(&cluster, settings)?;

    let alone = Round { cluster: &cluster, kubelet: &kubelet, prefix: "alone" };
    alone.fail()?;
    alone.repair()?;
    let expected = alone.jobs_run()?;
    assert_eq!(expected, [1, 1, 1, 1, 0], "SUC retries nothing by itself");
    for name in alone.names() {
        cluster.api.delete(PLAN, &name)?;
        cluster.api.delete(NODE, &name)?;
    }

    let _controller = start_controller(&cluster)?;
    let watched = Round { prefix: "watched", ..alone };
    watched.fail()?;
    for (name, (_, reason)) in watched.names().iter().zip(SCENARIOS) {
        cluster.wait_until(REPORT, name, &format!("has recorded {reason}"), |report| {
            report["status"]["history"].find("reason", reason).is_object()
        })?;
    }
    check_both_ways(&cluster)?;
    watched.repair()?;
    // Now planwatch has news for each Plan, and writing it would be a retry.
    for name in &watched.names()[..WITH_A_JOB] {
        cluster.wait_until(REPORT, name, "has seen the repair", |report| {
            report["status"]["schedulable"] == "True" && report["status"]["diagnosis"] == "RetryNeeded"
        })?;
    }
    check_both_ways(&cluster)?;
    assert_eq!(watched.jobs_run()?, expected);

    // The count does see what a write to a Plan causes.
    let name = watched.name("taint");
    let write = json!({"metadata": {"annotations": {"example.com/touched": "true"}}});
    cluster.api.patch(PLAN, &name, &write)?;
    cluster.wait_until(PLAN, &name, "is complete", |plan| plan.is("Complete"))?;
    assert_eq!(watched.jobs_run()?, [2, 1, 1, 1, 0]);
    Ok(())
}

/// All the scenarios, side by side.
struct Round<'a> {
    cluster: &'a Cluster,
    kubelet: &'a Kubelet,
    prefix: &'a str,
}

impl Round<'_> {
    fn name(&self, scenario: &str) -> String {
        format!("{}-{scenario}", self.prefix)
    }

    fn names(&self) -> [String; 5] {
        SCENARIOS.map(|(scenario, _)| self.name(scenario))
    }

    fn fail(&self) -> Result<()> {
        let (cluster, names) = (self.cluster, self.names());
        let [taint, stopped, account, crash, toleration] = &names;
        self.kubelet.set(stopped, Behaviour::Dead);
        self.kubelet.set(crash, Behaviour::Fail);
        cluster.add_nodes([monitor(taint), worker(stopped), worker(account), worker(crash), worker(toleration)])?;
        cluster.wait_until(NODE, stopped, "is tainted", |node| node["spec"]["taints"].is_array())?;
        for name in &names {
            let mut plan = plan_for(name);
            if name == account {
                plan["spec"]["serviceAccountName"] = json!(account);
            } else if name == toleration {
                plan["spec"]["tolerations"] = json!([{"key": "workload", "operator": "Exists", "value": "any"}]);
            }
            cluster.api.create(PLAN, &plan)?;
        }
        Ok(())
    }

    /// Has every failed Job cleaned up, then removes every cause that lies outside the Plans.
    fn repair(&self) -> Result<()> {
        self.names()[..WITH_A_JOB].iter().try_for_each(|name| pass_ttl(self.cluster, name).map(drop))?;
        let [taint, stopped, account, crash, _] = &self.names();
        set_tainted(self.cluster, taint, false)?;
        self.kubelet.set(stopped, Behaviour::Succeed);
        self.kubelet.set(crash, Behaviour::Succeed);
        let binding = format!("create clusterrolebinding {account} --clusterrole cluster-admin");
        self.cluster.kubectl(&format!("{binding} --serviceaccount system-upgrade:{account}"))?;
        self.cluster.api.create(SERVICE_ACCOUNT, &json!({"metadata": {"name": account}}))?;
        self.cluster.wait_until(NODE, stopped, "is back", |node| node["spec"]["taints"].items().is_empty()).map(drop)
    }

    /// How many Jobs each scenario has run. SUC makes and deletes paused ones as it goes, which run nothing.
    fn jobs_run(&self) -> Result<[usize; 5]> {
        // By the time SUC has finished a later Plan, it has acted on every earlier write.
        let later = format!("later-{}", fastrand::u32(..));
        self.cluster.add_nodes([worker(&later)])?;
        self.cluster.api.create(PLAN, &plan_for(&later))?;
        self.cluster.wait_until(PLAN, &later, "is complete", |plan| plan.is("Complete"))?;

        let jobs = versions(self.cluster, JOBS)?;
        Ok(self.names().map(|name| {
            let ran = jobs.iter().filter(|job| job.label(PLAN_LABEL) == Some(&name) && job["spec"]["parallelism"] == 1);
            ran.map(|job| job["metadata"]["uid"].text()).collect::<BTreeSet<_>>().len()
        }))
    }
}

fn plan_for(node: &str) -> Value {
    plan(node, &json!({"matchLabels": {HOSTNAME: node}}))
}
