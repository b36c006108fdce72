//! The harness itself. With `SUC_BIN`, these show that the stand-in behaves as the real SUC does.

use std::{
    fs,
    net::TcpStream,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Options, Suc,
    api::{NODE, PLAN},
    json::Json,
    objects::{NEW_VERSION, OLD_VERSION, agent_plan, server, server_plan, worker},
    suc::{NODE_LABEL, Settings, hash_label},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

#[test]
fn suc_upgrades_servers_then_agents_in_hash_order_and_retries_a_failed_job_only_after_a_write() -> Result<()> {
    let cluster = Cluster::start_with(Options { report_crd: false, ..Options::default() })?;
    let kubelet = Kubelet::start(&cluster)?;
    let _suc = Suc::start_with(&cluster, Settings { backoff_limit: 0, ..Settings::default() })?;
    cluster.add_nodes([server("server-1"), worker("worker-1"), worker("worker-2"), worker("worker-3")])?;
    let mut plan = agent_plan();
    plan["spec"]["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", "server-plan"]});
    cluster.api.create(PLAN, &plan)?;

    let plan = cluster.wait_until(PLAN, AGENTS, "takes a node", |plan| plan["status"]["applying"][0].is_string())?;
    let hash = plan["status"]["latestHash"].text();
    assert_eq!(hash, "5bf541562d69a8e00a2106d61c48e875fd3a58b2afd98355c68a0612");
    let mut workers = cluster.api.list(NODE)?.split_off(1);
    workers.sort_by_key(|node| {
        Sha256::digest([node["metadata"]["uid"].text(), plan["metadata"]["uid"].text(), hash].concat()).to_vec()
    });
    assert_eq!(plan["status"]["applying"], json!([workers[0].name()]));

    kubelet.set(workers[1].name(), Behaviour::FailOnce);
    cluster.api.create(PLAN, &server_plan())?;
    let failed =
        cluster.wait_until(PLAN, AGENTS, "fails", |plan| plan.condition("Complete")["reason"] == "JobFailed")?;
    assert_eq!(failed["status"]["applying"], json!([workers[1].name()]));
    let message = failed.condition("Complete")["message"].text();
    assert!(message.contains("BackoffLimitExceeded"), "{message}");
    pass_ttl(&cluster, AGENTS)?;

    // Any change to a node makes SUC look at its Plans again.
    cluster.add_nodes([server("server-2")])?;
    cluster.wait_until(NODE, "server-2", "is upgraded", |node| node.label(&hash_label("server-plan")).is_some())?;
    assert!(agent_jobs(&cluster)?.iter().all(|job| job.label(NODE_LABEL) == Some(workers[0].name())));
    let stranded = cluster.api.get(NODE, workers[1].name())?;
    assert_eq!(stranded["spec"]["unschedulable"], true);
    assert_eq!(stranded["status"]["nodeInfo"]["kubeletVersion"], OLD_VERSION);

    let foreign = json!({"type": "Foreign", "status": "True"});
    let conditions = [failed["status"]["conditions"].items(), std::slice::from_ref(&foreign)].concat();
    cluster.api.patch(PLAN, "agent-plan/status", &json!({"status": {"conditions": conditions}}))?;
    let plan = cluster.wait_until(PLAN, AGENTS, "is complete", |plan| plan.is("Complete"))?;
    assert_eq!(plan["status"]["conditions"][3], foreign);
    for node in cluster.api.list(NODE)? {
        assert_eq!(node["status"]["nodeInfo"]["kubeletVersion"], NEW_VERSION);
        assert_ne!(node["spec"]["unschedulable"], true);
    }
    Ok(())
}

#[test]
fn a_cluster_is_removed_even_when_its_owner_is_killed() -> Result<()> {
    let temp = tempfile::tempdir()?;
    let program = std::env::current_exe()?.with_file_name("../examples/demo");
    let demo = Command::new(program).env("TMPDIR", temp.path()).stdout(Stdio::null()).spawn();
    let mut demo = demo.context("the demo is not built: run `make build`")?;
    // The demo may have to install the control plane first.
    let address = eventually(Duration::from_mins(15), || {
        let Some(sandbox) = fs::read_dir(&temp)?.flatten().find(|entry| entry.path().join("certs").exists()) else {
            return demo.try_wait()?.map(|_| None).context("no sandbox yet");
        };
        let config: Value = serde_json::from_slice(&fs::read(sandbox.path().join("admin.kubeconfig"))?)?;
        let address = config["clusters"][0]["cluster"]["server"].text().replace("https://", "");
        TcpStream::connect(&address)?;
        Ok(Some(address))
    });
    demo.kill()?;
    demo.wait()?;
    let address = address?.context("the demo exited")?;

    eventually(Duration::from_secs(30), || {
        ensure!(TcpStream::connect(&address).is_err(), "the API server still listens");
        ensure!(fs::read_dir(&temp)?.next().is_none(), "its directory is still there");
        Ok(())
    })
}

fn eventually<T>(patience: Duration, mut probe: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match probe() {
            Err(_) if start.elapsed() < patience => thread::sleep(Duration::from_millis(100)),
            result => return result,
        }
    }
}
