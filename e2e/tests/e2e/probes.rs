//! `--probe` beside the real admission chain, and in the controller. Every registry is on loopback.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use anyhow::{Context, Result};
use planwatch_e2e::{
    Cluster, Controller, Options,
    api::{NAMESPACE, PLAN},
    json::Json,
    objects::{agent_plan, monitor, worker},
    planwatch,
    proxy::Proxy,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

/// Answers a request for a manifest, and gives its head.
fn answer(mut socket: TcpStream, status: u16, body: &str) -> Result<String> {
    let head: Vec<String> =
        BufReader::new(&socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    write!(socket, "HTTP/1.1 {status} Done\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    Ok(head.join("\n").to_lowercase())
}

fn policy(name: &str, group: &str, resource: &str, expression: &str) -> String {
    let head =
        |kind: &str| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}});
    let (mut policy, mut binding) = (head("ValidatingAdmissionPolicy"), head("ValidatingAdmissionPolicyBinding"));
    let rule = json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": [resource]});
    policy["spec"] =
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    binding["spec"] = json!({"policyName": name, "validationActions": ["Deny"]});
    json!({"apiVersion": "v1", "kind": "List", "items": [policy, binding]}).to_string()
}

#[test]
fn a_dry_run_finds_what_admission_refuses_and_writes_nothing() -> Result<()> {
    let cluster = Cluster::start_with(Options { users: vec!["reader".into()], ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1")])?;
    cluster.kubectl("create clusterrole reader --verb=get,list --resource=*.*")?;
    cluster.kubectl("create clusterrolebinding reader --clusterrole=reader --user=reader")?;
    let stored = cluster.api.create(PLAN, &agent_plan())?;
    let registry = TcpListener::bind("127.0.0.1:0")?;
    let mirror = format!("--registry=*={}", registry.local_addr()?);
    thread::spawn(move || {
        registry.incoming().flatten().for_each(|socket| _ = answer(socket, 200, r#"{"manifests": [{}]}"#));
    });

    let file = cluster.kubeconfig().with_file_name("plan.json");
    let probe = |kubeconfig: &std::path::Path, plan: &Value| -> Result<String> {
        std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": [plan]}).to_string())?;
        let outcome =
            planwatch(kubeconfig, &["check", "--probe", &mirror, "-o", "json", "-f", file.to_str().context("path")?])?;
        let report: Value = serde_json::from_str(&outcome.stdout).context(outcome.stderr)?;
        let findings = report["plans"].items().iter().flat_map(|plan| plan["findings"].items());
        // No Job exists, so only a dry run gives a finding something to quote.
        let refusals = findings.filter(|found| found["evidence"].is_string());
        let gaps = report["notChecked"].items().iter().filter(|entry| entry["check"] == "Admission");
        let lines = refusals.map(|found| format!("{} {}", found["reason"].text(), found["message"].text()));
        Ok(lines.chain(gaps.map(|entry| format!("notChecked {}", entry["why"].text()))).collect::<Vec<_>>().join("\n"))
    };
    let says = |plan: &Value, reason: &str, words: &str| {
        cluster.wait_for(&format!("the dry run says {reason}"), || {
            let said = probe(&cluster.kubeconfig(), plan)?;
            anyhow::ensure!(said.starts_with(reason) && said.contains(words), "{said}");
            Ok(())
        })
    };
    let (mut edited, mut new) = (agent_plan(), agent_plan());
    edited["spec"]["concurrency"] = json!(2);
    new["metadata"]["name"] = json!("new");
    new["spec"]["drain"] = json!({});
    new["spec"]["prepare"] = json!({"image": "helper"});
    new["spec"]["secrets"] = json!([{"name": "token", "path": "token"}]);
    new["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    assert_eq!(probe(&cluster.kubeconfig(), &edited)?, "");
    assert_eq!(probe(&cluster.kubeconfig(), &new)?, "");
    let unable = probe(&cluster.kubeconfig_for("reader")?, &edited)?;
    assert_eq!(unable.matches("notChecked a dry run needs permission").count(), 2, "{unable}");

    let mut invalid = new.clone();
    invalid["metadata"]["annotations"] = json!({"no spaces": "x"});
    says(&invalid, "InvalidPlan", "metadata.annotations")?;
    cluster.apply(&policy("no-host-pid", "", "pods", "!has(object.spec.hostPID)"))?;
    says(&new, "PodRejected", "no-host-pid")?;
    cluster.apply(&policy("one-at-a-time", "upgrade.cattle.io", "plans", "object.spec.concurrency == 1"))?;
    says(&edited, "InvalidPlan", "one-at-a-time")?;

    assert_eq!(cluster.api.list(PLAN)?, [stored]);
    assert_eq!(cluster.kubectl(&format!("-n {NAMESPACE} get pods -o name"))?.trim(), "");
    Ok(())
}

#[test]
fn the_controller_gives_its_verdicts_while_a_registry_is_silent_and_makes_no_dry_run() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    let mut holder = worker("worker-1");
    holder["status"]["images"] = json!([{"names": ["docker.io/rancher/k3s-upgrade:v1.34.3-k3s1"]}]);
    cluster.add_nodes([holder, monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;
    let (registry, proxy) = (TcpListener::bind("127.0.0.1:0")?, Proxy::start(&cluster)?);
    let mirror = format!("--registry=*={}", registry.local_addr()?);
    let admin: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig())?)?;
    let _controller = Controller::spawn(
        &cluster,
        &cluster.kubeconfig_with("proxied", &proxy.url, admin["users"][0]["user"]["token"].text())?,
        &["--grace=0s", "--probe", &mirror],
    )?;

    let has = |status: &Value, reason: &str| status["findings"].items().iter().any(|found| found["reason"] == reason);
    let is_waiting = |status: &Value| status["notChecked"].find("check", "ImageNotFound").is_object();
    wait_for_report(&cluster, "has a verdict before the probe's answer", |status| {
        has(status, TAINT) && is_waiting(status)
    })?;
    let head = answer(registry.accept()?.0, 404, r#"{"errors": [{"code": "MANIFEST_UNKNOWN"}]}"#)?;
    assert!(head.contains("/v2/rancher/k3s-upgrade/manifests/") && !head.contains("authorization"), "{head}");
    let status = wait_for_report(&cluster, "has the probe's finding", |status| has(status, "ImageNotFound"))?;
    assert_eq!(status["findings"].find("reason", "ImageNotFound")["nodes"], json!(["monitor-1"]));
    let saved: Value = serde_json::from_str(&planwatch(&cluster.kubeconfig(), &["snapshot", "-o", "json"])?.stdout)?;
    let held = saved["items"].items().iter().filter_map(|object| object["status"]["images"].as_str());
    assert_eq!(held.map(str::len).collect::<Vec<_>>(), [7], "a snapshot keeps one short hash");

    registry.set_nonblocking(true)?;
    assert!(registry.accept().is_err(), "the answer is kept");
    assert!(!proxy.answered().iter().any(|(call, _)| call.is("POST", "/pods") || call.is("POST", "/plans")));
    Ok(())
}
