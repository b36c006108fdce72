//! Where a failed step's last words go, and where they never do. The proxy serves them in the kubelet's place.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Controller, Kubelet, Suc,
    api::{JOB, PLAN, POD, REPORT},
    install::install,
    json::Json,
    objects::{agent_plan, worker},
    planwatch,
    proxy::{Fault, Proxy},
};
use planwatch_engine::Meaning;
use serde_json::{Value, json};

use crate::support::*;

const FAILED: &str = "ContainerFailed";
const FIRST: &[u8] = b"+ TOKEN=traced\n\x1b[2Jplanted \xff\x00\n[ERROR]  Found multiple K3s pids\n+ exit 1\n";
const SECOND: &[u8] = b"planted again\n[ERROR]  Found multiple K3s pids\n";

/// Whether it says what both logs mean.
fn has_meaning(output: &str) -> bool {
    unwrapped(output).contains(&Meaning::SeveralProcesses.to_string())
}

struct World {
    proxy: Proxy,
    /// An administrator's, through the proxy.
    kubeconfig: PathBuf,
    _actors: (Suc, Kubelet),
    cluster: Cluster,
}

impl World {
    /// A rollout whose upgrade step fails at each try.
    fn start() -> Result<Self> {
        let cluster = Cluster::start()?;
        let (suc, kubelet, proxy) = (Suc::start(&cluster)?, Kubelet::start(&cluster)?, Proxy::start(&cluster)?);
        kubelet.set("worker-1", Behaviour::Fail);
        cluster.add_nodes([worker("worker-1")])?;
        cluster.api.create(PLAN, &agent_plan())?;
        let admin: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig())?)?;
        let kubeconfig = cluster.kubeconfig_with("proxied", &proxy.url, admin["users"][0]["user"]["token"].text())?;
        Ok(Self { proxy, kubeconfig, _actors: (suc, kubelet), cluster })
    }

    fn serve(&self, logs: Fault) {
        self.proxy.inject(logs, |call| call.is("GET", "/log"));
    }

    /// What `check` prints between two tries of the step.
    fn check(&self, format: &str) -> Result<String> {
        self.cluster.wait_for("the step has failed", || {
            let outcome = planwatch(&self.kubeconfig, &["check", "--show-logs", "-o", format])?;
            assert_ne!(outcome.code, Some(2), "{outcome:?}");
            ensure!(outcome.stdout.contains(FAILED), "{outcome:?}");
            Ok(outcome.stdout)
        })
    }
}

#[test]
fn a_log_reaches_the_terminal_as_text_and_a_bad_one_fails_nothing() -> Result<()> {
    let world = World::start()?;
    world.serve(Fault::Answer(FIRST));
    for format in ["table", "json"] {
        let said = world.check(format)?;
        assert!(said.contains("planted") && has_meaning(&said), "{said}");
        assert!(!said.contains(['\x1b', '\0']) && !said.contains("traced"), "{said}");
    }
    let annotations = world.check("github")?;
    assert!(has_meaning(&annotations) && !annotations.contains("planted"), "{annotations}");
    let saved = planwatch(&world.kubeconfig, &["snapshot"])?.stdout;
    assert!(saved.contains("worker-1") && !saved.contains("planted"));
    check_both_ways(&world.cluster)?;

    world.serve(Fault::Endless(b"more\n"));
    let report: Value = serde_json::from_str(&world.check("json")?)?;
    assert_eq!(report["plans"][0]["findings"][0]["log"].items().len(), 10, "{report:#}");
    for (fault, why) in [
        (Fault::Silence, "did not come in 2 s"),
        (Fault::Refuse(403), "missing permission to get pods/log"),
        (Fault::Refuse(500), "cannot get the log"),
    ] {
        world.serve(fault);
        let said = world.check("json")?;
        assert!(said.contains(why), "{said}");
    }
    Ok(())
}

#[test]
fn the_report_keeps_the_first_words_beyond_the_pod_and_nothing_else_has_them() -> Result<()> {
    let world = World::start()?;
    let cluster = &world.cluster;
    let kubeconfig = cluster.kubeconfig_with("controller", &world.proxy.url, &install(cluster)?.token)?;
    let controller = Controller::spawn(cluster, &kubeconfig, &["--grace=2s"])?;
    wait_for_report(cluster, "lacks the right, as shipped", |report| {
        report["diagnosis"] == FAILED && report["notChecked"].to_string().contains("get pods/log")
    })?;

    world.serve(Fault::Answer(FIRST));
    let has_words = |report: &Value| report["findings"][0]["log"].to_string().contains("planted");
    let log = wait_for_report(cluster, "has the words", has_words)?["findings"][0]["log"].take();
    world.serve(Fault::Answer(SECOND));
    cluster.wait_for("the log is read again", || {
        ensure!(world.proxy.hits() > 0, "not yet");
        Ok(())
    })?;

    let job = agent_jobs(cluster)?.remove(0);
    cluster.api.patch(JOB, job.name(), &json!({"spec": {"backoffLimit": 0}}))?;
    pass_deadline(cluster, job.name())?;
    wait_for_report(cluster, "has the failed Job", |report| report["jobs"][0]["state"] == "Failed")?;
    for pod in cluster.api.list(POD)? {
        cluster.api.delete(POD, pod.name())?;
    }
    cluster.wait_for("the pods are gone", || {
        ensure!(cluster.api.list(POD)?.is_empty(), "not yet");
        Ok(())
    })?;
    pass_sentinel(cluster)?;
    let report = cluster.api.get(REPORT, AGENTS)?["status"].take();
    let of = |list: &str| report[list].items().iter().find(|entry| entry["reason"] == FAILED).map(|own| &own["log"]);
    assert_eq!((of("findings"), of("history")), (Some(&log), Some(&log)), "{report:#}");

    let assert_recalled = |reason: &str| {
        let printed = |arguments: &[&str]| planwatch(&cluster.kubeconfig(), arguments).map(|outcome| outcome.stdout);
        let checked: Value = serde_json::from_str(&printed(&["check", "--show-logs", "-o", "json"])?)?;
        let findings = &checked["plans"].find("name", AGENTS)["findings"];
        assert_eq!(findings.find("reason", reason)["log"], log, "{checked:#}");
        for command in ["check", "wait", "history"] {
            assert!(printed(&[command, "--show-logs"])?.contains("planted"), "{command}");
            let piped = printed(&[command])?;
            assert!(piped.contains("--show-logs") && !piped.contains("planted"), "{piped}");
        }
        for command in ["check", "preview", "history"] {
            assert!(!printed(&[command, "-o", "json"])?.contains("planted"), "{command}");
        }
        for published in [printed(&["snapshot"])?, printed(&["check", "-o", "github"])?] {
            assert!(published.contains(FAILED) && !published.contains("planted"), "{published}");
        }
        anyhow::Ok(())
    };
    assert_recalled(FAILED)?;

    let others = (cluster.api.get(PLAN, AGENTS)?, events(cluster)?, controller.get("/metrics")?, controller.log()?);
    let others = format!("{others:?}");
    assert!(has_meaning(&others) && !others.contains("planted"), "{others}");

    pass_ttl(cluster, AGENTS)?;
    wait_for_report(cluster, "has lost the Job", |report| report["findings"].to_string().contains("RetryNeeded"))?;
    assert_recalled("RetryNeeded")
}
