//! What stops a rollout on real nodes. Faults share a cluster, and each gets a new node and a Plan of its own name.

mod images;
mod rights;
mod steps;
mod suc;

use std::{env, time::Instant};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Suc,
    api::{NODE, PLAN},
    json::Json,
    nodes::{Nodes, with_real_nodes},
    objects::{HOSTNAME, plan},
    suc::Settings,
};
use serde_json::{Value, json};

use crate::support::*;

type Fault = fn(&Scene) -> Result<()>;

const FAULTS: [(&str, Fault); 9] = [
    ("missing-tag", images::a_missing_tag_is_named_before_the_cordon_and_after),
    ("wrong-platform", images::a_wrong_platform_is_named_before_the_cordon_and_after),
    ("no-rights", rights::an_account_that_may_not_drain_is_named_before_the_cordon),
    ("not-applied", steps::a_job_that_succeeds_and_changes_nothing_is_named_and_redone),
    ("failed-job", steps::a_failed_job_in_the_only_slot_is_retried_by_the_printed_command),
    ("failed-job-gone", steps::the_printed_command_also_retries_a_job_that_is_gone),
    ("planted-line", steps::a_steps_log_reaches_the_terminal_and_nothing_that_is_published),
    ("frozen", suc::a_change_that_a_frozen_suc_does_not_pick_up_is_a_stall),
    // Last, since the real SUC may take a minute to list its Plans again.
    ("bad-delay", suc::a_delay_that_suc_cannot_decode_is_the_cause_on_every_plan),
];

#[test]
fn each_fault_is_named_and_each_printed_command_works() -> Result<()> {
    let only = env::var("FAULTS").unwrap_or_default();
    let chosen: Vec<_> = only.split(',').filter(|name| !name.is_empty()).collect();
    for name in &chosen {
        ensure!(FAULTS.iter().any(|(own, _)| own == name), "FAULTS names {name}, which is no fault");
    }
    with_real_nodes(|cluster, nodes| {
        // With no second try, a Job fails with its first pod.
        let suc = Suc::start_with(cluster, Settings { backoff_limit: 0, ..Settings::default() })?;
        let controller = Controller::start(cluster, &["--grace", "3s"])?;
        let mut failed = Vec::new();
        for (name, fault) in FAULTS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name)) {
            let start = Instant::now();
            nodes.add(name, &json!({}))?;
            match fault(&Scene { name, cluster, nodes, suc: &suc, controller: &controller }) {
                Ok(()) => println!("fault {name}: ok in {} s", start.elapsed().as_secs()),
                Err(error) => {
                    println!("fault {name}: FAILED: {error:#}");
                    failed.push(name);
                }
            }
            suc.set_frozen(false)?;
            cluster.kubectl("delete plans,jobs --all")?;
            nodes.remove(name)?;
        }
        ensure!(failed.is_empty(), "run them again with FAULTS={}", failed.join(","));
        Ok(())
    })
}

struct Scene<'a> {
    /// Of the fault, its node and its Plan.
    name: &'static str,
    cluster: &'a Cluster,
    nodes: &'a Nodes<'a>,
    suc: &'a Suc,
    controller: &'a Controller,
}

impl Scene<'_> {
    /// Creates the Plan that cordons and upgrades the node, with these fields of the spec changed.
    fn create_plan(&self, changes: &Value) -> Result<()> {
        self.create_named_plan(self.name, changes)
    }

    fn create_named_plan(&self, name: &str, changes: &Value) -> Result<()> {
        let mut plan = plan(name, &json!({"matchLabels": {HOSTNAME: self.name}}));
        for (field, value) in changes.as_object().into_iter().flatten() {
            plan["spec"][field] = value.clone();
        }
        self.cluster.api.create(PLAN, &plan).map(drop)
    }

    fn change_plan(&self, changes: &Value) -> Result<()> {
        self.cluster.api.patch(PLAN, self.name, &json!({"spec": changes})).map(drop)
    }

    fn wait_until_suc_says(&self, reason: &str) -> Result<()> {
        let says = |plan: &Value| plan.condition("Complete")["reason"] == reason;
        self.cluster.wait_until(PLAN, self.name, &format!("is {reason}"), says).map(drop)
    }

    /// Waits for the controller's condition on the Plan.
    fn wait_for_diagnosis(&self, reason: &str) -> Result<()> {
        let says = |plan: &Value| plan.condition("RolloutHealthy")["reason"] == reason;
        self.cluster.wait_until(PLAN, self.name, &format!("has the diagnosis {reason}"), says).map(drop)
    }

    /// The Plan's first finding in `check`, which must be an error of this reason.
    fn root_cause(&self, reason: &str, flags: &[&str]) -> Result<Value> {
        self.root_cause_of(self.name, reason, flags)
    }

    fn root_cause_of(&self, plan: &str, reason: &str, flags: &[&str]) -> Result<Value> {
        let (code, report) = check(self.cluster, flags)?;
        let root = &report["plans"].find("name", plan)["findings"][0];
        ensure!(
            code == 1 && root["reason"] == reason && root["severity"] == "error",
            "not {reason} first, with exit code {code}: {report:#}"
        );
        Ok(root.clone())
    }

    fn wait_for_root_cause(&self, reason: &str) -> Result<Value> {
        self.cluster.wait_for(&format!("check says {reason}"), || self.root_cause(reason, &[]))
    }

    /// Runs the command of the fix that holds `part`, as it is printed.
    fn paste(&self, finding: &Value, part: &str) -> Result<()> {
        let mut commands = finding["fixes"].items().iter().map(|fix| fix["command"].text());
        let command = commands.find(|command| command.contains(part));
        self.cluster.shell(command.with_context(|| format!("no fix runs {part}: {finding:#}"))?).map(drop)
    }

    fn is_cordoned(&self) -> Result<bool> {
        Ok(self.cluster.api.get(NODE, self.name)?["spec"]["unschedulable"] == true)
    }

    /// The node really runs the new version, and neither `check` nor the controller has anything left to say.
    fn wait_for_recovery(&self) -> Result<()> {
        wait_until_upgraded(self.cluster, self.name, self.name)?;
        self.wait_for_all_clear()
    }

    fn wait_for_all_clear(&self) -> Result<()> {
        self.wait_for_diagnosis("Healthy")?;
        self.cluster.wait_for("check exits with 0", || {
            let (code, report) = check(self.cluster, &[])?;
            ensure!(code == 0, "{report:#}");
            Ok(())
        })
    }
}
