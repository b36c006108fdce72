//! Asks planwatch about one layout at a time.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use anyhow::Result;
use planwatch_e2e::{Cluster, api::PLAN, json::Json};
use serde_json::{Value, json};

use crate::support::report;

/// The hash of every Plan.
pub const HASH: &str = "new";

/// The nodes whose drains a command said would stall, or might.
#[derive(Debug)]
pub struct Forecast {
    pub proven: BTreeSet<String>,
    pub warned: BTreeSet<String>,
}

impl Forecast {
    pub fn of(findings: &[Value]) -> Self {
        let named = |severity: &str| {
            let findings = findings.iter().filter(|finding| finding["severity"] == severity);
            findings.flat_map(|finding| finding["nodes"].items()).map(|node| node.text().to_owned()).collect()
        };
        Self { proven: named("error"), warned: named("warning") }
    }
}

pub struct Judge<'a> {
    pub cluster: &'a Cluster,
    /// Another Plan that drains could move pods meanwhile, so beside one planwatch would prove less.
    one_plan: Mutex<()>,
}

impl<'a> Judge<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, one_plan: Mutex::new(()) }
    }

    /// Runs `ask` while this Plan exists as SUC would have resolved it, and gives the Plan as `ask` left it.
    pub fn with_plan<T>(
        &self,
        plan: &Value,
        applying: Option<&str>,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<(Value, T)> {
        let (_alone, api) = (self.one_plan.lock().unwrap_or_else(PoisonError::into_inner), &self.cluster.api);
        api.create(PLAN, plan)?;
        let version = plan["spec"]["version"].text().replace('+', "-");
        let status = json!({"latestHash": HASH, "latestVersion": version, "applying": applying.map(|node| [node])});
        api.patch(PLAN, &format!("{}/status", plan.name()), &json!({"status": status}))?;
        let (answer, left) = (ask(), api.get(PLAN, plan.name())?);
        api.delete(PLAN, plan.name())?;
        Ok((left, answer?))
    }

    pub fn can_drain(&self, nodes: &[Value]) -> Result<Vec<Value>> {
        let _alone = self.one_plan.lock().unwrap_or_else(PoisonError::into_inner);
        self.blockers(&["can-drain", "--force"].into_iter().chain(nodes.iter().map(Json::name)).collect::<Vec<_>>())
    }

    /// The steps of the Plan's preview.
    pub fn steps(&self) -> Result<Vec<Value>> {
        Ok(report(self.cluster, &["preview"])?.1["plans"][0]["preview"]["steps"].items().to_vec())
    }

    /// The `DrainBlocked` findings of a command.
    pub fn blockers(&self, command: &[&str]) -> Result<Vec<Value>> {
        let report = report(self.cluster, command)?.1;
        let findings = report["findings"].items().iter().chain(report["plans"][0]["findings"].items());
        Ok(findings.filter(|finding| finding["reason"] == "DrainBlocked").cloned().collect())
    }
}
