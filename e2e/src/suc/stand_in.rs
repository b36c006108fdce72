//! What SUC does to Plans, Jobs and Nodes, as far as planwatch can observe it.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Sha224, Sha256};

use super::{
    CONTROLLER_LABEL, NAME, NODE_LABEL, PLAN_LABEL, Settings, VERSION_LABEL, hash_label,
    job::delay,
    selection::{hostname, is_applying, slots},
    upgrade_job, window,
};
use crate::{
    api::{Api, JOB, NODE, PLAN},
    json::{Json, hex_digest, now},
};

const TEMPLATE_DIGEST: &str = "e2e.planwatch.dev/template";

pub(super) struct StandIn {
    api: Api,
    settings: Settings,
    /// By Plan UID, the resourceVersion whose Jobs were applied. This is why a write is a retry.
    applied: HashMap<String, Value>,
    /// By Job UID, the resourceVersion that was last handled.
    handled: HashMap<String, Value>,
}

impl StandIn {
    pub fn new(api: Api, settings: Settings) -> Self {
        Self { api, settings, applied: HashMap::new(), handled: HashMap::new() }
    }

    pub fn pass(&mut self) -> Result<Vec<Result<()>>> {
        let nodes = self.api.list(NODE)?;
        let plans = self.api.list(PLAN)?;
        // SUC decodes its Plans as one list, so a single bad value hides them all from it.
        let mut results = match plans.iter().find_map(|plan| delay(plan).err()) {
            Some(error) => vec![Err(error)],
            None => plans.iter().map(|plan| self.sync_plan(plan, &nodes)).collect(),
        };
        let jobs = self.api.select(JOB, &format!("{CONTROLLER_LABEL}={NAME}"))?;
        results.extend(jobs.iter().map(|job| self.sync_job(job)));
        Ok(results)
    }

    fn sync_plan(&mut self, stored: &Value, nodes: &[Value]) -> Result<()> {
        let mut plan = stored.clone();
        resolve(&mut plan);
        if plan == *stored {
            let jobs = self.schedule(&mut plan, nodes)?;
            let (uid, version) = (plan["metadata"]["uid"].text(), &plan["metadata"]["resourceVersion"]);
            if self.applied.get(uid) != Some(version) {
                // A refused Job leaves the status as it was, so `applying` stays empty.
                jobs.into_iter().try_for_each(|job| self.apply(job))?;
                self.applied.insert(uid.into(), version.clone());
            }
        }
        save(&self.api, stored, plan).map(drop)
    }

    /// Fills the Plan's slots, and returns their Jobs as of the `applying` that was stored.
    fn schedule(&self, plan: &mut Value, nodes: &[Value]) -> Result<Vec<Value>> {
        if !plan.is("LatestResolved") {
            set_condition(plan, "Complete", "False", "NotReady", "plan is not valid and resolved");
            return Ok(Vec::new());
        }
        let slots = slots(plan, nodes);
        let jobs = slots.iter().map(|node| upgrade_job(plan, node, self.settings)).collect();
        let hostnames: Value = slots.iter().map(|node| hostname(node)).collect();
        if slots.is_empty() {
            plan["status"].as_object_mut().map(|status| status.remove("applying"));
            set_condition(plan, "Complete", "True", "Complete", "");
        } else if plan["status"]["applying"].items().is_empty()
            && !window::is_open(&plan["spec"]["window"], Timestamp::now())?
        {
            set_condition(plan, "Complete", "False", "Waiting", "current time is not within configured window");
            return Ok(Vec::new());
        } else if plan["status"]["applying"] != hostnames {
            plan["status"]["applying"] = hostnames;
            set_condition(plan, "Complete", "False", "SyncJob", "");
        }
        Ok(jobs)
    }

    /// A Job's template cannot change, so a Job with another template is replaced.
    fn apply(&self, mut job: Value) -> Result<()> {
        let digest = hex_digest::<Sha256>(job["spec"]["template"].to_string());
        job["metadata"]["annotations"] = json!({TEMPLATE_DIGEST: digest});
        let existing = self.api.get(JOB, job.name())?;
        if existing["metadata"]["annotations"][TEMPLATE_DIGEST] == digest {
            job["spec"].as_object_mut().map(|spec| spec.remove("template"));
            self.api.patch(JOB, job.name(), &json!({"spec": job["spec"]}))?;
        } else {
            self.api.delete(JOB, job.name())?;
            self.api.create(JOB, &job)?;
        }
        Ok(())
    }

    /// Deleting a finished Job after its TTL is left to the controller manager.
    fn sync_job(&mut self, job: &Value) -> Result<()> {
        let label = |key| job.label(key).unwrap_or_default();
        let (stored, node) = (self.api.get(PLAN, label(PLAN_LABEL))?, self.api.get(NODE, label(NODE_LABEL))?);
        let version = &job["metadata"]["resourceVersion"];
        let has_changed =
            self.handled.insert(job["metadata"]["uid"].text().into(), version.clone()).as_ref() != Some(version);
        let is_stale = stored["status"]["latestVersion"] != label(VERSION_LABEL);
        if is_stale && !stored.is_null() && !has_changed && !job.is("Complete") && !job.is("Failed") {
            // SUC looks at an unfinished Job only when the Job changes.
            Ok(())
        } else if node.is_null() || is_stale {
            self.api.delete(JOB, job.name())
        } else if job.is("Failed") {
            self.report_failure(&stored, job, &node)
        } else if job.is("Complete") {
            self.mark_upgraded(&stored, job, &node)
        } else if is_applying(&stored, node.name()) {
            Ok(())
        } else {
            self.api.delete(JOB, job.name())
        }
    }

    /// SUC answers this write of its own within milliseconds, and finds the Job still there. The stand-in's next pass
    /// is much later and would retry a Job that was cleaned up meanwhile, so the answer counts as given.
    fn report_failure(&mut self, stored: &Value, job: &Value, node: &Value) -> Result<()> {
        let (failure, mut plan) = (job.condition("Failed"), stored.clone());
        let message = format!(
            "Job {}/{} failed on Node {}: {}: {}",
            job["metadata"]["namespace"].text(),
            job.name(),
            node.name(),
            failure["reason"].text(),
            failure["message"].text()
        );
        set_condition(&mut plan, "Complete", "False", "JobFailed", &message);
        let applied = self.applied.get_mut(stored["metadata"]["uid"].text());
        if let Some(applied) = applied.filter(|applied| **applied == stored["metadata"]["resourceVersion"]) {
            *applied = save(&self.api, stored, plan)?["metadata"]["resourceVersion"].take();
        }
        Ok(())
    }

    fn mark_upgraded(&self, plan: &Value, job: &Value, node: &Value) -> Result<()> {
        let key = hash_label(plan.name());
        if node.label(&key) == job.label(&key) {
            return Ok(());
        }
        let finished: Timestamp = job.condition("Complete")["lastTransitionTime"].text().parse()?;
        let mut patch = json!({});
        if Timestamp::now().duration_since(finished) >= delay(plan)? {
            patch["metadata"] = json!({"labels": {&key: job.label(&key)}});
        }
        // The uncordon does not wait for the delay.
        if plan["spec"]["cordon"] == true || plan["spec"]["drain"].is_object() {
            patch["spec"] = json!({"unschedulable": null});
        }
        self.api.patch(NODE, node.name(), &patch).map(drop)
    }
}

/// Gives the Plan as it is now stored.
fn save(api: &Api, stored: &Value, plan: Value) -> Result<Value> {
    if plan == *stored { Ok(plan) } else { api.replace(PLAN, &format!("{}/status", plan.name()), &plan) }
}

/// Sets the version and the hash. A channel is never asked, so it stays unresolved.
fn resolve(plan: &mut Value) {
    if plan.condition("Complete").is_null() {
        set_condition(plan, "Complete", "Unknown", "", "");
    }
    set_condition(plan, "Validated", "True", "PlanIsValid", "");
    let version = plan["spec"]["version"].text().replace('+', "-");
    if !version.is_empty() {
        if plan["status"]["latestVersion"] != version {
            set_condition(plan, "Complete", "False", "Resolved", "");
        }
        set_condition(plan, "LatestResolved", "True", "Version", "");
        let hash = hex_digest::<Sha224>([&version, plan["spec"]["serviceAccountName"].text()].concat());
        plan["status"]["latestHash"] = json!(hash);
        plan["status"]["latestVersion"] = json!(version);
    } else if plan["spec"]["channel"].text().is_empty() {
        set_condition(plan, "LatestResolved", "False", "Error", "cannot resolve plan: missing channel and version");
    } else if !plan.is("LatestResolved") {
        set_condition(plan, "LatestResolved", "Unknown", "", "");
    }
}

/// Changes one condition in place, or appends it. Those of other writers keep their order.
fn set_condition(plan: &mut Value, kind: &str, status: &str, reason: &str, message: &str) {
    let fields = [("type", kind), ("status", status), ("reason", reason), ("message", message)];
    if fields.iter().all(|(field, value)| plan.condition(kind)[field].text() == *value) {
        return;
    }
    let mut condition: Value = fields.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    condition["lastUpdateTime"] = json!(now());
    let mut conditions = plan["status"]["conditions"].items().to_vec();
    match conditions.iter_mut().find(|old| old["type"] == kind) {
        Some(old) => *old = condition,
        None => conditions.push(condition),
    }
    plan["status"]["conditions"] = conditions.into();
}
