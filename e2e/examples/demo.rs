//! The story of a forgotten taint, then of a stall and an outage that are foreseen, on a real control plane and through the real kubectl.

use std::{env, fs, process::Command, thread};

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Kubelet, Outcome, Suc,
    api::{DEPLOYMENT, EVENT, NODE, PLAN, REPORT},
    binary,
    json::Json,
    objects::{CONTROL_PLANE, agent_plan, closed_window, monitor, server, server_plan, worker},
    planwatch,
};
use serde_json::{Value, json};

const AGENTS: &str = "agent-plan";
const CAUSE: &str = "UntoleratedTaint";
const DEADLINE_SECONDS: u32 = 10;
const NEXT_VERSION: &str = "v1.34.4+k3s1";
const SUC: &str = "system-upgrade-controller";
const PLANS: &str = "get plans";

fn main() -> Result<()> {
    let keep = env::args().any(|argument| argument == "--keep");
    println!("Starting etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback.");
    let cluster = Cluster::start()?;
    let _kubelet = Kubelet::start(&cluster)?;
    let suc = Suc::start(&cluster)?;
    let _controller = Controller::start(&cluster, &["--grace", "3s"])?;
    let played = if suc.is_real() { "The kubelets" } else { "The kubelets and system-upgrade-controller" };
    println!("{played} are simulated.");

    upgrade_the_servers(&cluster)?;
    warn_before_any_job(&cluster)?;
    let_the_job_fail(&cluster)?;
    apply_the_fix(&cluster)?;
    rehearse_the_next_version(&cluster)?;

    if keep {
        println!("\nThe cluster stays up until Ctrl-C. In another terminal:\n");
        println!("export KUBECONFIG={}", cluster.kubeconfig().display());
        loop {
            thread::park();
        }
    }
    Ok(())
}

fn upgrade_the_servers(cluster: &Cluster) -> Result<()> {
    heading("1. Three servers, already upgraded; three workers; and a tainted pool for monitoring.");
    cluster.add_nodes(["server-1", "server-2", "server-3"].map(server))?;
    cluster.add_nodes(["worker-1", "worker-2", "worker-3"].map(worker))?;
    cluster.add_nodes(["monitor-1", "monitor-2"].map(monitor))?;
    add_pod_of_suc(cluster)?;
    cluster.api.create(PLAN, &server_plan())?;
    cluster.wait_until(PLAN, "server-plan", "is complete", is_done)?;
    show(
        cluster,
        "get nodes -o 'custom-columns=NAME:.metadata.name,VERSION:.status.nodeInfo.kubeletVersion,TAINTS:.spec.taints[*].key'",
    )
}

/// SUC runs beside the cluster. Without a pod in its place, planwatch would rightly say that none is installed.
fn add_pod_of_suc(cluster: &Cluster) -> Result<()> {
    let labels = json!({"upgrade.cattle.io/controller": SUC});
    let pod = json!({"nodeSelector": {CONTROL_PLANE: "true"}, "containers": [{"name": SUC, "image": SUC}]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    cluster.api.create(DEPLOYMENT, &json!({"metadata": {"name": SUC}, "spec": spec}))?;
    cluster.wait_until(DEPLOYMENT, SUC, "is available", |deployment| deployment.is("Available")).map(drop)
}

fn warn_before_any_job(cluster: &Cluster) -> Result<()> {
    heading(
        "2. A Plan for \"not control-plane, not etcd\" waits for its window. It has no Job yet, and the fault already shows.",
    );
    let mut plan = agent_plan();
    plan["spec"]["window"] = closed_window();
    plan["spec"]["jobActiveDeadlineSecs"] = json!(DEADLINE_SECONDS);
    cluster.api.create(PLAN, &plan)?;
    cluster.wait_until(PLAN, AGENTS, "is diagnosed", |plan| plan.condition("RolloutHealthy")["reason"] == CAUSE)?;
    wait_for_event(cluster, "Plan")?;
    show(cluster, "get jobs -l upgrade.cattle.io/plan=agent-plan")?;
    show(cluster, PLANS)?;
    show(cluster, &events("Plan"))?;
    println!("\n$ planwatch check");
    print!("{}", planwatch(&cluster.kubeconfig(), &["check"])?.stdout);
    Ok(())
}

fn let_the_job_fail(cluster: &Cluster) -> Result<()> {
    heading(
        "3. Nobody looks, and the window opens. A Job passes its deadline and its pod is deleted, but the cause is kept.",
    );
    show(cluster, r#"patch plan agent-plan --type merge -p '{"spec":{"window":null}}'"#)?;
    cluster.wait_until(REPORT, AGENTS, "has a failed Job", |report| {
        report["status"]["jobs"].find("state", "Failed")["cause"] == CAUSE
    })?;
    cluster
        .wait_until(PLAN, AGENTS, "has failed for SUC", |plan| plan.condition("Complete")["reason"] == "JobFailed")?;
    wait_for_event(cluster, "Job")?;
    show(cluster, "get jobs -l upgrade.cattle.io/plan=agent-plan")?;
    show(cluster, &events("Job"))?;
    show(
        cluster,
        r#"get planreport agent-plan -o 'jsonpath={range .status.jobs[?(@.state=="Failed")]}{.node}: {.state} at {.step}, {.cause}{"\n"}{end}'"#,
    )
}

fn apply_the_fix(cluster: &Cluster) -> Result<()> {
    heading("4. The Plan gets the toleration, and the rollout finishes.");
    let toleration = json!({"key": "workload", "operator": "Equal", "value": "monitoring", "effect": "NoSchedule"});
    let patch = json!({"spec": {"tolerations": [toleration]}});
    show(cluster, &format!("patch plan agent-plan --type merge -p '{patch}'"))?;
    cluster.wait_until(PLAN, AGENTS, "is complete and healthy", is_done)?;
    let nodes = cluster.api.list(NODE)?.len();
    cluster.wait_until(REPORT, AGENTS, "has closed the incident and counted every node", |report| {
        let status = &report["status"];
        status["history"].find("reason", CAUSE)["resolved"].is_string()
            && status["nodes"]["upgraded"] == status["nodes"]["selected"]
    })?;
    show(cluster, PLANS)?;
    show(cluster, "get planreports")?;

    heading(&format!("5. All {nodes} nodes are upgraded, and the incident stays in the history."));
    show(
        cluster,
        r#"get planreport agent-plan -o 'jsonpath={range .status.history[*]}{.reason} on {.nodes}{"\n"}  from {.firstSeen} to {.resolved}{"\n"}  cost {.jobs}{"\n"}{end}'"#,
    )
}

fn rehearse_the_next_version(cluster: &Cluster) -> Result<()> {
    heading("6. The next version will drain the agents. A database's budget has a pod to spare, so all looks well.");
    let on_ssd = json!({"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}});
    for arguments in [
        "label node worker-2 disk=ssd",
        "create namespace shop",
        "-n shop create deployment db --image=example.com/db --replicas=0",
        &format!("-n shop patch deployment db -p '{on_ssd}'"),
        "-n shop scale deployment db --replicas=2",
        "-n shop create poddisruptionbudget db --selector=app=db --max-unavailable=1",
        "-n shop create deployment auth --image=example.com/auth --replicas=0",
        &format!("-n shop patch deployment auth -p '{on_ssd}'"),
        "-n shop scale deployment auth --replicas=1",
        "-n shop wait deployment/auth --for=jsonpath={.status.readyReplicas}=1",
        "-n shop wait poddisruptionbudget/db --for=jsonpath={.status.disruptionsAllowed}=1",
    ] {
        cluster.kubectl(arguments)?;
    }
    show(cluster, "-n shop get poddisruptionbudgets")?;

    let checkout = tempfile::tempdir()?;
    fs::create_dir(checkout.path().join("plans"))?;
    for mut plan in [server_plan(), agent_plan()] {
        plan["spec"]["version"] = json!(NEXT_VERSION);
        if plan.name() == AGENTS {
            plan["spec"]["tolerations"] = cluster.api.get(PLAN, AGENTS)?["spec"]["tolerations"].take();
            plan["spec"]["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", "server-plan"]});
            plan["spec"]["drain"] = json!({"force": true});
        }
        fs::write(checkout.path().join(format!("plans/{}.yaml", plan.name())), serde_saphyr::to_string(&plan)?)?;
    }
    let run = |arguments: &str, expected: i32| {
        let mut command = Command::new(binary()?);
        command.env_clear().env("KUBECONFIG", cluster.kubeconfig()).current_dir(&checkout);
        let outcome = Outcome::of(command.args(arguments.split(' ')))?;
        print!("\n$ planwatch {arguments}\n{}", outcome.stdout);
        ensure!(outcome.code == Some(expected), "it should have exited with {expected}: {outcome:?}");
        Ok(())
    };
    let preview = format!("preview {AGENTS} -f plans/");
    heading("7. Before the Plans are applied, a rehearsal finds the stall: only worker-2 has the database's disk.");
    run(&preview, 1)?;
    heading("8. With a second such node the rollout will finish, but shop/auth has one replica and will go down.");
    show(cluster, "label node worker-3 disk=ssd")?;
    run(&preview, 0)?;
    heading("9. can-drain says the same of a manual drain, with no Plan. The real drain then takes shop/auth down.");
    run("can-drain worker-2", 0)?;
    show(cluster, "drain worker-2 --ignore-daemonsets --delete-emptydir-data --pod-selector app")?;
    show(cluster, "uncordon worker-2")
}

fn is_done(plan: &Value) -> bool {
    plan.is("Complete") && plan.is("NodesSchedulable") && plan.is("RolloutHealthy")
}

fn events(kind: &str) -> String {
    format!("get events --field-selector involvedObject.kind={kind},reason={CAUSE}")
}

fn wait_for_event(cluster: &Cluster, kind: &str) -> Result<()> {
    cluster.wait_for(&format!("a {kind} has an Event"), || {
        let events = cluster.api.list(EVENT)?;
        ensure!(events.iter().any(|event| event["reason"] == CAUSE && event["regarding"]["kind"] == kind), "none yet");
        Ok(())
    })
}

fn heading(text: &str) {
    println!("\n# {text}");
}

fn show(cluster: &Cluster, arguments: &str) -> Result<()> {
    let output = cluster.kubectl(arguments)?;
    println!("\n$ kubectl {arguments}\n{}", if output.is_empty() { "(none)" } else { output.trim_end() });
    Ok(())
}
