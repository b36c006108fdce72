//! The way of a Plan through CI and kubectl: snapshots, files over the cluster, and the plugin's habits.

use std::{fs, net::TcpListener, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Kubelet, Outcome, Suc,
    api::{NODE, PLAN, POD},
    binary,
    json::Json,
    objects::{agent_plan, monitor, monitoring_taint, plan, server, worker},
    planwatch,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

use crate::support::{TAINT, check, report, same_offline};

const CANARY: &str = "canary";

#[test]
fn a_stuck_plan_is_saved_without_secrets_fixed_by_a_file_and_checked_through_kubectl() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([server("server-1"), monitor("monitor-1")])?;
    let mut plan = agent_plan();
    plan["spec"]["upgrade"] = json!({"image": "rancher/k3s-upgrade", "command": [CANARY], "args": [CANARY],
                                     "envs": [{"name": "TOKEN", "value": CANARY}]});
    plan["spec"]["prepare"] = json!({"image": "example.com/prepare", "args": [CANARY, CANARY]});
    cluster.apply(&plan.to_string())?;
    cluster.wait_for("the Job is stuck", || {
        let pods = cluster.api.list(POD)?;
        ensure!(pods.iter().any(|pod| pod.condition("PodScheduled")["reason"] == "Unschedulable"));
        Ok(())
    })?;
    cluster.add_nodes([worker("worker-1")])?;
    let folder = tempfile::tempdir()?;
    a_snapshot_holds_no_canary(&cluster)?;
    files_say_what_they_change(&cluster, &plan, folder.path())?;
    kubectl_runs_it_as_a_plugin(&cluster, folder.path())?;
    it_finds_the_cluster_as_kubectl_does(&cluster, folder.path())
}

#[test]
fn lists_of_several_pages_are_read_whole() -> Result<()> {
    let mut cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.stop_components();
    let api = &cluster.api;
    // A built-in kind has its token ahead of its items and a custom one after them. Pods come in small pages.
    let counts = [("Node", 1010), ("Plan", 510), ("Pod", 140)];
    for index in 0..1010 {
        let name = format!("copy-{index}");
        api.create(NODE, &worker(&name))?;
        if index < 510 {
            api.create(PLAN, &plan(&name, &json!({})))?;
        }
        if index < 140 {
            let spec = json!({"nodeName": name, "containers": [{"name": "app", "image": "example.com/app"}]});
            api.create(POD, &json!({"metadata": {"name": name, "labels": {"app": name}}, "spec": spec}))?;
        }
    }
    let saved: Value = serde_json::from_str(&planwatch(&cluster.kubeconfig(), &["snapshot", "-o", "json"])?.stdout)?;
    let count = |kind| saved["items"].items().iter().filter(|item| item["kind"] == kind).count();
    assert_eq!(counts.map(|(kind, _)| (kind, count(kind))), counts);
    Ok(())
}

fn a_snapshot_holds_no_canary(cluster: &Cluster) -> Result<()> {
    let container = json!({"name": "main", "image": "example.com/app", "command": [CANARY], "args": [CANARY],
                           "env": [{"name": "TOKEN", "value": CANARY}]});
    let labels = json!({"app": "web"});
    let template =
        json!({"metadata": {"labels": labels, "annotations": {"note": CANARY}}, "spec": {"containers": [container]}});
    for kind in ["Deployment", "DaemonSet", "StatefulSet"] {
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        cluster.apply(
            &json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}).to_string(),
        )?;
    }
    cluster.kubectl(&format!("create secret generic {CANARY} --from-literal token={CANARY}"))?;
    cluster
        .kubectl(&format!("annotate node/worker-1 namespace/system-upgrade serviceaccount/default note={CANARY}"))?;
    cluster.wait_until(POD, "web-0", "runs", |pod| pod.is("Ready"))?;
    assert!(cluster.api.get(PLAN, "agent-plan")?["metadata"]["annotations"].to_string().contains(CANARY));
    for format in ["yaml", "json"] {
        let saved = planwatch(&cluster.kubeconfig(), &["snapshot", "-o", format])?;
        assert_eq!((saved.code, &*saved.stderr), (Some(0), ""));
        for word in ["formatVersion", "takenAt", "web-0", "apply-agent-plan", "DaemonSet"] {
            assert!(saved.stdout.contains(word), "no {word} in {}", saved.stdout);
        }
        for word in [CANARY, "Y2FuYXJ5", "TOKEN", "annotations", "Secret"] {
            assert!(!saved.stdout.contains(word), "{word} in {}", saved.stdout);
        }
    }
    Ok(())
}

fn files_say_what_they_change(cluster: &Cluster, plan: &Value, folder: &Path) -> Result<()> {
    let file = folder.join("plan.json");
    let change = |field: &str, value: Value| {
        let mut plan = plan.clone();
        plan["metadata"] = json!({"name": "agent-plan"});
        plan["spec"][field] = value;
        fs::write(&file, plan.to_string())?;
        let (code, said) = same_offline(cluster, &["check", "-f", &file.to_string_lossy()])?;
        anyhow::Ok((code, said["changes"].find("plan", "system-upgrade/agent-plan").clone()))
    };
    assert_eq!(change("concurrency", json!(1))?, (1, Value::Null), "the Plan as it stands changes nothing");

    let (code, fixed) = change("tolerations", json!([monitoring_taint()]))?;
    assert_eq!(fixed["findingsGone"].find("reason", TAINT)["nodes"], json!(["monitor-1"]), "{fixed:#}");
    assert_eq!((code, &fixed["findingsNew"], &fixed["nodesLost"]), (0, &json!([]), &json!([])));

    cluster.kubectl("taint node server-1 dedicated:NoSchedule")?;
    let (code, moved) =
        change("nodeSelector", json!({"matchLabels": {"node-role.kubernetes.io/control-plane": "true"}}))?;
    assert_eq!((code, &moved["nodesGained"]), (1, &json!(["server-1"])));
    assert_eq!(moved["nodesLost"], json!(["monitor-1", "worker-1"]));
    for (list, node) in [("findingsNew", "server-1"), ("findingsGone", "monitor-1")] {
        assert_eq!(moved[list].find("reason", TAINT)["nodes"], json!([node]), "{moved:#}");
    }
    assert_eq!(report(cluster, &["check"])?.0, 1, "a file changes nothing in the cluster");
    Ok(())
}

fn kubectl_runs_it_as_a_plugin(cluster: &Cluster, folder: &Path) -> Result<()> {
    symlink(binary()?, folder.join("kubectl-planwatch"))?;
    let kubectl = format!(r#"env -i KUBECONFIG="$KUBECONFIG" PATH='{}' "$(command -v "$0")""#, folder.display());
    // A Plan that starts at once gives the present minute, so both must run within one.
    let minute = || jiff::Timestamp::now().as_second() / 60;
    let (printed, direct) = cluster.wait_for("both have run in the same minute", || {
        let began = minute();
        let both = (cluster.shell(&format!("{kubectl} planwatch check -o json; test $? = 1"))?, check(cluster)?.1);
        anyhow::ensure!(minute() == began);
        Ok(both)
    })?;
    assert_eq!(serde_json::from_str::<Value>(&printed)?["plans"], direct["plans"]);
    Ok(())
}

fn it_finds_the_cluster_as_kubectl_does(cluster: &Cluster, folder: &Path) -> Result<()> {
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let admin: Value = serde_json::from_str(&fs::read_to_string(cluster.kubeconfig())?)?;
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": admin["users"][0]["user"]});
    let exec = json!({"apiVersion": version, "command": "/bin/sh", "interactiveMode": "Never",
                      "args": ["-c", r#"printf %s "$0""#, credential.to_string()]});
    let context = |name, cluster, user| json!({"name": name, "context": {"cluster": cluster, "user": user}});
    // Its contexts lean on the cluster and the user of the other file.
    let own = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "silent",
        "clusters": [{"name": "silent", "cluster": {"server": format!("http://{}", silent.local_addr()?)}}],
        "users": [{"name": "exec", "user": {"exec": exec}}, {"name": "stranger", "user": {"token": "wrong"}}],
        "contexts": [context("silent", "silent", "stranger"), context("exec", "e2e", "exec"), context("stranger", "e2e", "stranger")],
    });
    fs::write(folder.join("own"), own.to_string())?;
    fs::write(folder.join("empty"), "")?;
    symlink(cluster.kubeconfig(), folder.join("admin"))?;
    let expect = |list: &str, flags: &str, code: i32, words: &[&str]| {
        let mut command = Command::new(binary()?);
        command.env_clear().current_dir(folder).env("HOME", folder).env("KUBECONFIG", list);
        let outcome = Outcome::of(command.arg("check").args(flags.split_whitespace()))?;
        let said = if code == 2 { &outcome.stderr } else { &outcome.stdout };
        let as_expected = outcome.code == Some(code) && words.iter().all(|word| said.contains(word));
        ensure!(as_expected && (code != 2 || outcome.stdout.is_empty()), "KUBECONFIG={list} {flags}: {outcome:?}");
        Ok(())
    };
    expect("admin:own", "", 1, &[TAINT])?;
    expect("own:admin", "--context e2e", 1, &[TAINT])?;
    expect("own:admin", "--context exec", 1, &[TAINT])?;
    expect("own:admin", "--context stranger", 2, &["401"])?;
    expect("own:admin", "--context absent", 2, &["absent"])?;
    expect("own:admin", "--request-timeout 3s", 2, &["Still listing", "did not answer in 3 s"])?;
    expect("absent::empty:admin", "", 1, &[TAINT])?;
    expect("absent", "", 2, &["absent"])
}
