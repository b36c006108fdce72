//! The cluster that the faults strike, and what must hold after each.
//!
//! The agent Plan waits for its window, and its verdict follows a taint that is flipped during each fault. The stranded
//! Plan has lost its failed Job and has outdated conditions, so any write to it would start a Job.

use std::{collections::BTreeMap, fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Suc,
    api::{CRD, JOB, PLAN, REPORT},
    install::install,
    json::Json,
    objects::{HOSTNAME, closed_window, monitor, plan, worker},
    proxy::Proxy,
    suc::PLAN_CRD,
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::*;

pub const STRANDED: &str = "stranded";
pub const FLIPPED: &str = "worker-1";
pub const MOST_EVENTS: usize = 25;
const SUCS: [&str; 3] = ["Validated", "LatestResolved", "Complete"];

pub struct World {
    pub controller: Option<Controller>,
    pub suc: Option<Suc>,
    pub proxy: Proxy,
    pub cluster: Cluster,
    /// The shipped ServiceAccount's token, and the file from which the controller reads it.
    pub token: String,
    pub token_file: NamedTempFile,
    kubeconfig: PathBuf,
    pub tainted: bool,
    /// What planwatch showed before any fault, without the taint and with it.
    undisturbed: [Value; 2],
    /// The reasons of the Events that the agent Plan has earned.
    earned: Vec<&'static str>,
    first_seen: Value,
    /// Whether the stranded Plan exists.
    pub stranded: bool,
    started: Instant,
}

/// A Plan that no rule about k3s takes an interest in.
pub fn os_plan(name: &str, labels: &Value) -> Value {
    let mut plan = plan(name, &json!({"matchLabels": labels}));
    plan["spec"]["upgrade"]["image"] = json!("example.com/os-upgrade");
    plan
}

pub fn agent(name: &str) -> Value {
    let mut node = worker(name);
    node["metadata"]["labels"]["pool"] = json!("agents");
    node
}

pub fn waiting_plan() -> Value {
    let mut plan = os_plan(AGENTS, &json!({"pool": "agents"}));
    plan["spec"]["window"] = closed_window();
    plan
}

impl World {
    /// planwatch is installed, but neither it nor SUC runs.
    pub fn bare() -> Result<Self> {
        let (started, cluster) = (Instant::now(), Cluster::start()?);
        let (token, token_file, proxy) = (install(&cluster)?.token, NamedTempFile::new()?, Proxy::start(&cluster)?);
        fs::write(&token_file, &token)?;
        let kubeconfig = cluster.kubeconfig_with("proxied", &proxy.url, "")?;
        let mut config: Value = serde_json::from_slice(&fs::read(&kubeconfig)?)?;
        config["users"][0]["user"] = json!({"tokenFile": token_file.path()});
        fs::write(&kubeconfig, config.to_string())?;
        Ok(Self {
            controller: None,
            suc: None,
            proxy,
            cluster,
            token,
            token_file,
            kubeconfig,
            tainted: false,
            undisturbed: Default::default(),
            earned: Vec::new(),
            first_seen: Value::Null,
            stranded: true,
            started,
        })
    }

    pub fn start_suc(&mut self) -> Result<()> {
        self.suc = None;
        self.suc = Some(Suc::start_with(&self.cluster, brief_ttl())?);
        Ok(())
    }

    /// Kills the controller if it runs, ends the fault, and starts another.
    pub fn restart(&mut self) -> Result<()> {
        self.controller = None;
        self.proxy.heal();
        self.start()
    }

    pub fn start(&mut self) -> Result<()> {
        self.controller = Some(Controller::spawn(&self.cluster, &self.kubeconfig, &["--grace", "3s"])?);
        Ok(())
    }

    pub fn controller(&self) -> Result<&Controller> {
        self.controller.as_ref().context("the controller is not running")
    }

    /// Starts SUC, makes both Plans, and records the run without a fault. Leaves the node untainted.
    pub fn populate(&mut self) -> Result<()> {
        self.start_suc()?;
        self.cluster.add_nodes([agent(FLIPPED)])?;
        self.cluster.api.create(PLAN, &waiting_plan())?;
        self.strand(STRANDED, || Ok(()))?;
        self.cluster.wait_until(REPORT, STRANDED, "needs a retry and nothing else", |report| {
            let status = &report["status"];
            status["diagnosis"] == "RetryNeeded" && status["history"].find("reason", TAINT)["resolved"].is_string()
        })?;
        wait_for_verdict(&self.cluster, AGENTS, "AllNodesSchedulable")?;
        for (reason, schedulable) in [(TAINT, "False"), ("AllNodesSchedulable", "True")] {
            self.flip()?;
            wait_for_verdict(&self.cluster, AGENTS, reason)?;
            let report = wait_for_report(&self.cluster, "agrees", |report| report["schedulable"] == schedulable)?;
            self.first_seen = report["history"][0]["firstSeen"].clone();
            self.undisturbed[usize::from(self.tainted)] = self.cluster.wait_for("the metrics agree", || {
                let view = self.view(self.controller()?)?;
                let mut series = view["metrics"].items().iter().map(Json::text);
                ensure!(series.any(|line| line.contains(AGENTS) && line.contains(TAINT)) == self.tainted, "{view:#}");
                Ok(view)
            })?;
        }
        check_both_ways(&self.cluster)?;
        self.check("no fault")
    }

    /// Lets a new Plan's Job fail of a taint and be cleaned up, then removes the taint. Returns the Plan, which is held.
    pub fn strand(&self, name: &str, once_stuck: impl FnOnce() -> Result<()>) -> Result<Value> {
        let cluster = &self.cluster;
        cluster.add_nodes([monitor(name)])?;
        cluster.api.create(PLAN, &os_plan(name, &json!({HOSTNAME: name})))?;
        wait_for_verdict(cluster, name, TAINT)?;
        let report = cluster.wait_until(REPORT, name, "has a Job", |report| report["status"]["jobs"][0].is_object())?;
        once_stuck()?;
        pass_deadline(cluster, report["status"]["jobs"][0]["name"].text())?;
        let plan = pass_ttl(cluster, name)?;
        set_tainted(cluster, name, false)?;
        cluster.wait_until(REPORT, name, "is schedulable and held", |report| {
            report["status"]["schedulable"] == "True" && report["status"]["held"] == true
        })?;
        Ok(plan)
    }

    pub fn flip(&mut self) -> Result<()> {
        self.tainted = !self.tainted;
        self.earned.extend(if self.tainted { &[TAINT, "DriftDetected"][..] } else { &["FindingCleared"] });
        set_tainted(&self.cluster, FLIPPED, self.tainted)
    }

    /// Makes the agent Plan anew, with the node tainted. It continues the incident, and gets Events of its own.
    pub fn recreate_plan(&mut self) -> Result<()> {
        ensure!(self.tainted, "a Plan that was never blocked has no history to compare");
        self.cluster.api.delete(PLAN, AGENTS)?;
        self.cluster.wait_for("the Plan is made again", || self.cluster.api.create(PLAN, &waiting_plan()))?;
        self.earned = vec![TAINT];
        Ok(())
    }

    /// Deletes the agent Plan and its report, and makes the Plan anew.
    pub fn start_over(&mut self) -> Result<()> {
        self.cluster.api.delete(PLAN, AGENTS)?;
        wait_for_report(&self.cluster, "says that the Plan is gone", |report| report["diagnosis"] == "PlanDeleted")?;
        self.cluster.api.delete(REPORT, AGENTS)?;
        self.first_seen = Value::Null;
        self.recreate_plan()
    }

    pub fn wait_for_hits(&self, least: usize) -> Result<()> {
        self.cluster.wait_for("the fault strikes", || {
            ensure!(self.proxy.hits() >= least, "it has struck {} times", self.proxy.hits());
            Ok(())
        })
    }

    /// Waits until `/readyz` and the metric both admit to an outage, and gives the stated reason.
    pub fn wait_until_unready(&self) -> Result<String> {
        let controller = self.controller()?;
        let why = self.cluster.wait_for("planwatch is not ready", || {
            let (status, why) = controller.get("/readyz")?;
            ensure!(status == 503 && controller.counter("planwatch_ready")? == 0, "{status} {why}");
            Ok(why)
        })?;
        assert_eq!(controller.get("/healthz")?.0, 200);
        Ok(why)
    }

    /// All that users see, less the times that differ between two runs. The stranded Plan keeps even those.
    fn view(&self, controller: &Controller) -> Result<Value> {
        let api = &self.cluster.api;
        let plan = api.get(PLAN, AGENTS)?;
        let conditions = [&SUCS[..], &[SCHEDULABLE, HEALTHY]].concat().into_iter().map(|kind| {
            let condition = plan.condition(kind);
            json!([kind, condition["status"], condition["reason"], condition["message"]])
        });
        let report = |name| {
            let mut report = api.get(REPORT, name)?;
            report["status"].as_object_mut().map(|status| status.remove("memory"));
            // Every pod is listed until the stranded Plan's rollout has settled, which only time decides.
            if let Some(entries) = report.pointer_mut("/status/notChecked").and_then(Value::as_array_mut) {
                entries.retain(|entry| !entry["why"].text().contains("only once a Job needs them"));
            }
            if let Some(rollout) = report.pointer_mut("/status/rollouts/0").and_then(Value::as_object_mut) {
                rollout.remove("aftermath");
            }
            anyhow::Ok(report)
        };
        let mut agents = report(AGENTS)?;
        let uid = agents["status"].as_object_mut().and_then(|status| status.remove("planUid")).unwrap_or_default();
        agents["status"].as_object_mut().map(|status| status.remove("deletions"));
        for incident in agents["status"]["history"].as_array_mut().into_iter().flatten() {
            incident.as_object_mut().map(|incident| incident.remove("began"));
            (incident["firstSeen"], incident["resolved"]) = (Value::Null, incident["resolved"].is_string().into());
        }
        let metrics = controller.get("/metrics")?.1;
        let mut metrics: Vec<&str> = metrics.lines().filter(|line| line.contains("plan=")).collect();
        metrics.sort_unstable();
        let (of_stranded, metrics): (Vec<&str>, Vec<&str>) = metrics.iter().partition(|line| line.contains(STRANDED));
        let columns = api.get(CRD, PLAN_CRD)?["spec"]["versions"][0]["additionalPrinterColumns"].take();
        Ok(json!({
            "conditions": conditions.collect::<Value>(),
            "report": agents["status"],
            "isOfPlan": uid == plan["metadata"]["uid"],
            "metrics": metrics,
            "ready": [controller.get("/readyz")?.0, controller.counter("planwatch_ready")?],
            "columns": (["Schedulable", "Diagnosis"].map(|name| columns.find("name", name).is_object())),
            "jobs": api.list(JOB)?.iter().map(Json::name).collect::<Value>(),
            "strandedMetrics": of_stranded,
            "strandedVersion": api.get(PLAN, STRANDED)?["metadata"]["resourceVersion"],
            "strandedReport": report(STRANDED)?["status"],
        }))
    }

    pub fn wait_until_undisturbed(&self, fault: &str, controller: &Controller) -> Result<()> {
        let expected = self.undisturbed[usize::from(self.tainted)].as_object().context("there is no run to compare")?;
        assert_eq!((&expected["jobs"], &expected["columns"]), (&json!([]), &json!([true, true])));
        self.cluster.wait_for(&format!("all is as it was without {fault}"), || {
            let view = self.view(controller)?;
            for (part, expected) in expected.iter().filter(|(part, _)| self.stranded || !part.starts_with(STRANDED)) {
                ensure!(view[part] == *expected, "{part} is\n{}\nand not\n{expected}", view[part]);
            }
            ensure!(self.stranded || view["strandedMetrics"] == json!([]), "series outlive their Plan: {view:#}");
            Ok(())
        })
    }

    pub fn check(&mut self, fault: &str) -> Result<()> {
        self.wait_until_undisturbed(fault, self.controller()?)?;
        let report = wait_for_report(&self.cluster, "has sent its Events", |report| {
            report["memory"]["news"]["outbox"] == json!([])
        })?;
        let first_seen = &report["history"][0]["firstSeen"];
        if self.first_seen.is_null() {
            self.first_seen = first_seen.clone();
        }
        assert_eq!(*first_seen, self.first_seen, "{fault}: history is lost");

        let uid = self.cluster.api.get(PLAN, AGENTS)?["metadata"]["uid"].take();
        let (own, others): (Vec<_>, Vec<_>) =
            events(&self.cluster)?.into_iter().partition(|event| event["regarding"]["uid"] == uid);
        let mut told: Vec<&str> = own.iter().map(|event| event["reason"].text()).collect();
        if self.earned.len() > MOST_EVENTS {
            assert_eq!(told.len(), MOST_EVENTS, "{fault}: {told:?}");
        } else {
            told.sort_unstable();
            self.earned.sort_unstable();
            assert_eq!(told, self.earned, "{fault}: an Event is lost or doubled");
        }
        let mut seen = BTreeMap::new();
        for event in others.iter().filter(|event| event["regarding"]["name"].text().contains(STRANDED)) {
            let what = (event["regarding"]["uid"].text(), event["note"].text());
            assert_eq!(seen.insert(what, event), None, "{fault}: doubled");
        }
        eprintln!("{:4.0?} survived {fault}", self.started.elapsed());
        Ok(())
    }
}
