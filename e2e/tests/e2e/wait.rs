//! `planwatch wait`, with no controller.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Running, Suc,
    api::{DEPLOYMENT, NODE, PLAN, POD},
    binary,
    json::Json,
    objects::{NEW_VERSION, OLD_VERSION, agent_plan, monitor, monitoring_taint, server_plan, worker},
    planwatch,
};
use planwatch_engine::{Cause, Lag, Move, Step, Uptake};
use serde_json::json;

use crate::support::*;

const NEXT_VERSION: &str = "v1.34.9+k3s1";

fn wait(cluster: &Cluster, flags: &[&str]) -> Result<(i32, String)> {
    Running::planwatch(cluster, &[&["wait"], flags].concat())?.finish(cluster)
}

fn behind(lag: Lag) -> String {
    Uptake::Behind(lag).doubt().unwrap_or_else(|| unreachable!("a Plan that is behind is in doubt"))
}

#[track_caller]
fn assert_ends((code, output): &(i32, String), expected: i32, words: &[&str]) {
    let has_words = words.iter().all(|word| unwrapped(output).contains(&unwrapped(word)));
    assert!(*code == expected && has_words, "{words:?}, {code}:\n{output}");
}

#[test]
fn it_ends_only_once_the_last_node_is_confirmed_and_rides_out_a_restart_of_the_api_server() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    kubelet.set("worker-2", Behaviour::Hold);
    cluster.add_nodes([worker("worker-1"), worker("worker-2"), worker("worker-3")])?;
    cluster.kubectl("label node worker-3 plan.upgrade.cattle.io/agent-plan=disabled")?;
    let mut plan = agent_plan();
    plan["spec"]["concurrency"] = json!(2);
    cluster.api.create(PLAN, &plan)?;
    let mut waiting = Running::planwatch(&cluster, &["wait"])?;
    waiting.wait_for(&cluster, "agent-plan worker-2: in upgrade")?;
    waiting.wait_for(&cluster, "agent-plan: 1 of 2 nodes done")?;

    // The real SUC exits when it loses the API server, and its Deployment would start it again.
    drop(suc);
    cluster.restart_api_server(|| waiting.wait_for(&cluster, "cannot see the cluster").map(drop))?;
    let _suc = Suc::start(&cluster)?;
    waiting.wait_for(&cluster, "sees the cluster again")?;

    let run = |version| {
        cluster.api.patch(NODE, "worker-1/status", &json!({"status": {"nodeInfo": {"kubeletVersion": version}}}))
    };
    run(OLD_VERSION)?;
    kubelet.set("worker-2", Behaviour::Succeed);
    cluster.wait_until(PLAN, AGENTS, "is complete", |plan| plan.is("Complete"))?;
    waiting.wait_for(&cluster, "agent-plan worker-2: done")?;
    waiting.wait_for(&cluster, "agent-plan worker-1: waits for its kubelet")?;
    assert!(!waiting.has_ended()?);

    run(NEW_VERSION)?;
    let end = waiting.finish(&cluster)?;
    assert_ends(&end, 0, &[&format!("2 of 2 nodes done on {NEW_VERSION}; each kubelet runs it"), "Done: agent-plan."]);
    assert_ends(&end, 0, &["leaves out worker-3"]);
    assert!(end.1.matches("worker-2: in upgrade").count() == 1 && !end.1.contains('\x1b'), "{}", end.1);
    Ok(())
}

#[test]
fn the_last_specs_status_is_no_success_while_suc_has_not_picked_up_the_next() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    assert_ends(&wait(&cluster, &[])?, 0, &["Done"]);

    suc.set_frozen(true)?;
    let account = &agent_plan()["spec"]["serviceAccountName"];
    let next = Lag::Owes(Move::PickUpVersion { wanted: NEXT_VERSION.into(), current: NEW_VERSION.replace('+', "-") });
    for (edit, lag) in [
        (json!({"serviceAccountName": "default"}), Lag::Owes(Move::PickUpEdit)),
        (
            json!({"serviceAccountName": account, "version": null, "channel": "http://127.0.0.1:1"}),
            Lag::ChannelNotAsked,
        ),
        (json!({"version": NEXT_VERSION, "channel": null}), next.clone()),
    ] {
        assert!(cluster.api.patch(PLAN, AGENTS, &json!({"spec": edit}))?.is("Complete"));
        assert_ends(
            &wait(&cluster, &["--timeout", "4s"])?,
            3,
            &["0 of 1 node done", &behind(lag), "Not done after 4 s."],
        );
    }
    assert_ends(&wait(&cluster, &["--grace", "1s"])?, 1, &["error RolloutStalled", "kubectl -n system-upgrade logs"]);

    let waiting = Running::planwatch(&cluster, &["wait", AGENTS])?;
    waiting.wait_for(&cluster, &behind(next))?;
    suc.set_frozen(false)?;
    assert_ends(&waiting.finish(&cluster)?, 0, &[&format!("1 of 1 node done on {NEXT_VERSION}")]);
    assert_eq!(cluster.api.get(NODE, "worker-1")?["status"]["nodeInfo"]["kubeletVersion"], NEXT_VERSION);
    Ok(())
}

#[test]
fn a_stall_ends_it_with_the_cause_and_a_fault_behind_the_rollout_does_not() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;
    let words = ["waits for the window", "error UntoleratedTaint", "spec.tolerations", "Will not finish: agent-plan."];
    assert_ends(&wait(&cluster, &[])?, 1, &words);

    let accepting = Running::planwatch(&cluster, &["wait", "--ignore", TAINT])?;
    accepting.wait_for(&cluster, "waits for the window")?;
    assert_ends(&wait(&cluster, &[])?, 1, &words);
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"window": null, "tolerations": [monitoring_taint()]}}))?;
    assert_ends(&accepting.finish(&cluster)?, 0, &["Done"]);

    cluster.kubectl("taint node monitor-1 later=true:NoSchedule")?;
    kubelet.set("worker-1", Behaviour::Hold);
    cluster.add_nodes([worker("worker-1")])?;
    assert_ends(
        &wait(&cluster, &["--timeout", "5s", "--grace", "0"])?,
        3,
        &["1 of 2 nodes done", "worker-1   in upgrade"],
    );

    let waiting = Running::planwatch(&cluster, &["wait"])?;
    waiting.wait_for(&cluster, "worker-1: in upgrade")?;
    let jobs = agent_jobs(&cluster)?;
    let running = jobs.iter().find(|job| job.label("upgrade.cattle.io/node") == Some("worker-1"));
    pass_deadline(&cluster, running.map_or("", Json::name))?;
    let passed = Cause::DeadlinePassed { step: Step::Upgrade, seconds: Some(1) };
    assert_ends(&waiting.finish(&cluster)?, 1, &["error DeadlineExceeded", &passed.to_string()]);
    Ok(())
}

#[test]
fn a_drain_that_is_proven_to_stall_ends_it_before_the_window_opens() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([worker("worker-1"), worker("worker-2")])?;
    add_guarded_pod(&cluster)?;
    let mut plan = windowed_plan();
    plan["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &plan)?;
    assert_ends(&wait(&cluster, &["--grace", "2s"])?, 1, &["error DrainBlocked", "system-upgrade/web"]);
    assert!(agent_jobs(&cluster)?.is_empty());
    Ok(())
}

#[test]
fn a_running_drain_shows_the_pod_that_it_waits_for_and_the_time_left() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    kubelet.set("worker-1", Behaviour::HoldDrain);
    cluster.add_nodes([worker("worker-1")])?;
    let pod = format!("system-upgrade/{}", add_guarded_pod(&cluster)?.name());
    cluster.api.create(PLAN, &draining_plan())?;
    let waiting = Running::planwatch(&cluster, &["wait", "--ignore", "DrainBlocked"])?;
    waiting.wait_for(&cluster, "worker-1: in drain")?;
    // A held drain step does nothing, not even its cordon.
    cluster.kubectl("cordon worker-1")?;

    let report = check_both_ways(&cluster)?.1;
    let job = &report["plans"][0]["jobs"][0];
    assert!(job["waitsFor"][0]["pod"] == pod && job["deadline"].is_string(), "{report:#}");
    assert!(job["waitsFor"][0]["why"].text().contains("system-upgrade/web"), "{job:#}");
    let checked = planwatch(&cluster.kubeconfig(), &["check"])?.stdout;
    for output in [checked, waiting.wait_for(&cluster, &pod)?] {
        let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(&pod) && words.contains("left before"), "{output}");
    }
    Ok(())
}

#[test]
fn nothing_to_wait_for_is_no_success() -> Result<()> {
    let cluster = Cluster::start_with(planwatch_e2e::Options { users: vec!["guest".into()], ..<_>::default() })?;
    assert_ends(&wait(&cluster, &[])?, 2, &["no Plan CRD"]);
    let _suc = Suc::start(&cluster)?;
    cluster.add_nodes([worker("worker-1")])?;
    assert_ends(&wait(&cluster, &[])?, 2, &["there is no Plan to wait for"]);
    let refused = planwatch(&cluster.kubeconfig_for("guest")?, &["wait"])?;
    assert!(refused.code == Some(2) && refused.stderr.contains("forbidden"), "{refused:?}");

    cluster.api.create(PLAN, &server_plan())?;
    assert_ends(&wait(&cluster, &["servers"])?, 2, &["there is no Plan servers", "server-plan"]);
    let misspelt = wait(&cluster, &["--ignore", "NoNodesSelected:system-upgrade/servers"])?;
    assert_ends(
        &misspelt,
        1,
        &["NoNodesSelected:system-upgrade/servers", "system-upgrade/server-plan", "error NoNodesSelected"],
    );
    assert_ends(&wait(&cluster, &["--ignore", "NoNodesSelected"])?, 0, &["server-plan"]);

    cluster.api.create(PLAN, &windowed_plan())?;
    let waiting = Running::planwatch(&cluster, &["wait", AGENTS])?;
    waiting.wait_for(&cluster, "waits for the window")?;
    cluster.api.delete(PLAN, AGENTS)?;
    assert_ends(&waiting.finish(&cluster)?, 2, &["agent-plan was deleted"]);
    Ok(())
}

#[test]
fn on_a_terminal_it_redraws_in_place_and_ctrl_c_leaves_the_terminal_as_it_was() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    kubelet.set("worker-1", Behaviour::Hold);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;

    // `script` gives the session a terminal, and types into it what comes through the pipe.
    let session = r#"trap : INT; stty cols 40 rows 10; echo "modes $(stty -g)"
        "$PLANWATCH" wait; echo "code $?"; echo "modes $(stty -g)""#;
    let keys = tempfile::tempdir()?;
    let typist = r#"{ until [ -e "$1" ]; do sleep 0.1; done; printf '\003'; } | script -qec "$0" /dev/null"#;
    let mut command = Command::new("sh");
    command.args(["-c", typist, session]).arg(keys.path().join("now"));
    command.env("PLANWATCH", binary()?).env("KUBECONFIG", cluster.kubeconfig()).env("SHELL", "/bin/sh");
    let terminal = Running::spawn(&cluster, command.env("TERM", "xterm").env("NO_COLOR", "1"))?;
    terminal.wait_for(&cluster, "worker-1   in upgrade, for ")?;
    std::fs::write(keys.path().join("now"), "")?;
    let end = terminal.finish(&cluster)?;
    assert_ends(&end, 0, &["Stopped waiting", "\r\ncode 130\r\n"]);

    let modes: Vec<&str> = end.1.lines().filter(|line| line.starts_with("modes ")).collect();
    assert!(modes.len() == 2 && modes[0] == modes[1], "{modes:?}");
    // Each frame fits, and is erased by exactly its height. Nothing else is asked of the terminal.
    let drawn = end.1.split_once('\n').unwrap_or_default().1;
    let mut frames: Vec<&str> = drawn.split("\x1b[J").collect();
    assert!(!frames.pop().unwrap_or_default().contains('\x1b') && !frames.is_empty(), "{drawn:?}");
    for frame in frames {
        let (text, up) = frame.split_once("\r\x1b[").unwrap_or_default();
        assert_eq!(up, format!("{}A", text.matches('\n').count()), "{frame:?}");
        assert!(text.lines().all(|line| line.chars().count() < 40 && !line.contains('\x1b')), "{frame:?}");
    }
    Ok(())
}

#[test]
fn an_edit_that_may_leave_no_trace_is_done_only_with_a_sign_of_suc() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    assert_ends(&wait(&cluster, &[])?, 0, &["Done"]);
    drop(suc);

    cluster.kubectl("create secret generic token --from-literal=a=b")?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"secrets": [{"name": "token", "path": "/token"}]}}))?;
    assert_ends(&wait(&cluster, &["--grace", "1s"])?, 1, &[&behind(Lag::Owes(Move::PickUpEdit))]);

    // The status as SUC leaves it long after a rollout whose hash covers the Secret.
    let mut status = cluster.api.get(PLAN, AGENTS)?["status"].take();
    status["latestHash"] = json!("abc");
    for condition in status["conditions"].as_array_mut().into_iter().flatten() {
        condition["lastUpdateTime"] = json!("2020-01-01T00:00:00Z");
    }
    cluster.api.patch(PLAN, "agent-plan/status", &json!({"status": status}))?;
    cluster.kubectl("label --overwrite node worker-1 plan.upgrade.cattle.io/agent-plan=abc")?;
    let silent = Cause::NoSignOfSuc { namespace: "system-upgrade".into() };
    assert_ends(&wait(&cluster, &["--grace", "1s"])?, 1, &["error ControllerUnavailable", &silent.to_string()]);

    let labels = json!({"upgrade.cattle.io/controller": "system-upgrade-controller"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "suc", "image": "suc"}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": pod});
    cluster.api.create(DEPLOYMENT, &json!({"metadata": {"name": "suc"}, "spec": spec}))?;
    cluster.wait_until(DEPLOYMENT, "suc", "is ready", |suc| suc["status"]["readyReplicas"] == 1)?;
    let (code, output) = wait(&cluster, &[])?;
    assert!(code == 0 && output.lines().last().is_some_and(|last| last.contains("Not confirmed")), "{output}");
    Ok(())
}

#[test]
fn a_version_that_is_set_back_is_not_done_until_its_jobs_and_cordons_are_gone() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &draining_plan())?;
    assert_ends(&wait(&cluster, &[])?, 0, &["Done"]);
    kubelet.set("worker-1", Behaviour::Hold);
    let start_the_old_version = || {
        cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"version": OLD_VERSION}}))?;
        // SUC deletes a stale Job as soon as that Job changes, so its status must have caught up with its pod.
        cluster.wait_for("the Job is steady in the upgrade step", || {
            let jobs = agent_jobs(&cluster)?;
            let job = jobs.iter().find(|job| job["status"]["ready"] == 1 && !job.is_deleting());
            let pods = cluster.api.select(POD, &format!("job-name={}", job.context("no Job is ready")?.name()))?;
            ensure!(pods.iter().any(|pod| pod.is("Ready") && !pod.is_deleting()), "{pods:?}");
            Ok(())
        })?;
        // SUC must have seen that status too. It has, once it has answered two later changes in turn.
        ["first", "second"].into_iter().try_for_each(|name| {
            let mut sentinel = draining_plan();
            (sentinel["metadata"]["name"], sentinel["spec"]["nodeSelector"]) =
                (name.into(), json!({"matchLabels": {"none": "none"}}));
            cluster.api.create(PLAN, &sentinel)?;
            cluster.wait_until(PLAN, name, "is resolved", |plan| plan.is("LatestResolved"))?;
            cluster.api.delete(PLAN, name)
        })
    };
    let paste_the_fix = |reason: &str| {
        let report = check(&cluster)?.1;
        cluster.shell(report["plans"][0]["findings"].find("reason", reason)["fixes"][0]["command"].text())?;
        assert_ends(&wait(&cluster, &[])?, 0, &["Done"]);
        assert!(agent_jobs(&cluster)?.iter().all(|job| job.is("Complete")));
        assert_ne!(cluster.api.get(NODE, "worker-1")?["spec"]["unschedulable"], true);
        anyhow::Ok(())
    };

    start_the_old_version()?;
    paste_the_fix("VersionDowngrade")?;

    start_the_old_version()?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"version": NEW_VERSION}}))?;
    assert_ends(&wait(&cluster, &["--grace", "1s"])?, 1, &["error StaleJob", "still has a Job of an earlier spec"]);
    paste_the_fix("StaleJob")?;

    cluster.kubectl("cordon worker-1")?;
    assert_ends(&wait(&cluster, &["--grace", "1s"])?, 1, &["error NodeLeftCordoned", "kubectl uncordon node/worker-1"]);
    assert_ends(&wait(&cluster, &["--ignore", "NodeLeftCordoned"])?, 0, &["Done"]);
    Ok(())
}
