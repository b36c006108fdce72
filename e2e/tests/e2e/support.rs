//! What several scenarios do and wait for.

use anyhow::{Context, Result, bail, ensure};
use planwatch_e2e::{
    Cluster, Controller,
    api::{BUDGET, DEPLOYMENT, EVENT, JOB, NODE, PLAN, POD, REPORT},
    install::Installed,
    json::Json,
    objects::{HOSTNAME, agent_plan, closed_window, monitor, monitoring_taint, plan},
    planwatch,
    suc::{PLAN_LABEL, Settings},
};
use planwatch_engine::Meaning;
use serde_json::{Value, json};

pub const AGENTS: &str = "agent-plan";
pub const TAINT: &str = "UntoleratedTaint";
pub const SCHEDULABLE: &str = "NodesSchedulable";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const HEALTHY: &str = "RolloutHealthy";

/// The seed of every generated scenario.
pub fn seed() -> Result<u64> {
    Ok(std::env::var("SEED").map_or(Ok(1), |seed| seed.parse())?)
}

pub fn pick<'a>(rng: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// planwatch, with a grace that a test can sit out.
pub fn start_controller(cluster: &Cluster) -> Result<Controller> {
    Controller::start(cluster, &["--grace", "3s"])
}

/// Starts the controller with the arguments of the installed Deployment.
pub fn start_as_shipped(cluster: &Cluster, installed: &Installed) -> Result<Controller> {
    let deployment = cluster.api.within("planwatch").get(DEPLOYMENT, "planwatch")?;
    let arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"].items();
    let mut flags: Vec<&str> = arguments.iter().map(Json::text).collect();
    assert_eq!(flags.splice(..2, ["--grace=1s"]).collect::<Vec<_>>(), ["run", "--listen=:8080"]);
    let controller = Controller::spawn(cluster, &installed.kubeconfig, &flags)?;
    controller.wait_until_ready(cluster)?;
    Ok(controller)
}

/// The agent Plan, behind a window that is closed.
pub fn windowed_plan() -> Value {
    let mut plan = agent_plan();
    plan["spec"]["window"] = closed_window();
    plan
}

/// The agent Plan, with a drain.
pub fn draining_plan() -> Value {
    let mut plan = agent_plan();
    plan["spec"]["drain"] = json!({"force": true});
    plan
}

/// Adds the Deployment `web` with one pod and a budget that never lets it go, and gives that pod.
pub fn add_guarded_pod(cluster: &Cluster) -> Result<Value> {
    cluster.kubectl("create deployment web --image=example.com/web:1")?;
    cluster.kubectl("create poddisruptionbudget web --selector=app=web --min-available=1")?;
    cluster.wait_until(BUDGET, "web", "counts its pod", |budget| budget["status"]["currentHealthy"] == 1)?;
    cluster.api.select(POD, "app=web")?.pop().context("no pod")
}

pub fn set_tainted(cluster: &Cluster, node: &str, tainted: bool) -> Result<()> {
    cluster.api.patch(NODE, node, &json!({"spec": {"taints": tainted.then(|| [monitoring_taint()])}})).map(drop)
}

/// Waits until the Plan's `NodesSchedulable` has this reason.
pub fn wait_for_verdict(cluster: &Cluster, plan: &str, reason: &str) -> Result<Value> {
    cluster.wait_until(PLAN, plan, &format!("says {reason}"), |plan| plan.condition(SCHEDULABLE)["reason"] == reason)
}

/// Waits on the status of the agent Plan's report, and returns that status.
pub fn wait_for_report(cluster: &Cluster, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
    Ok(cluster.wait_until(REPORT, AGENTS, what, |report| holds(&report["status"]))?["status"].take())
}

/// The Events that planwatch wrote.
pub fn events(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut events = cluster.api.list(EVENT)?;
    events.retain(|event| event["reportingController"] == "planwatch.dev/planwatch");
    Ok(events)
}

pub fn wait_for_event(cluster: &Cluster, kind: &str, reason: &str) -> Result<Value> {
    cluster.wait_for(&format!("a {kind} has the Event {reason}"), || {
        let events = events(cluster)?;
        let event = events.iter().find(|event| event["regarding"]["kind"] == kind && event["reason"] == reason);
        event.cloned().with_context(|| format!("{:?}", events.iter().map(|event| &event["reason"]).collect::<Vec<_>>()))
    })
}

pub fn agent_jobs(cluster: &Cluster) -> Result<Vec<Value>> {
    cluster.api.select(JOB, &format!("{PLAN_LABEL}={AGENTS}"))
}

/// A TTL within the hold rule's margin, so that planwatch leaves a Plan alone from the moment that its Job fails.
pub fn brief_ttl() -> Settings {
    Settings { ttl_seconds: 60, ..Settings::default() }
}

/// Brings a Job's deadline forward. A write to the Plan makes SUC put it back, so it is repeated.
pub fn pass_deadline(cluster: &Cluster, job: &str) -> Result<()> {
    cluster.wait_for(&format!("{job} passes its deadline"), || {
        let job = cluster.api.patch(JOB, job, &json!({"spec": {"activeDeadlineSeconds": 1}}))?;
        ensure!(job.is("FailureTarget") || job.is("Failed"), "{}", job["status"]);
        Ok(())
    })
}

/// Ends the TTL of a Plan's failed Job, and gives the Plan once the Job is gone.
///
/// It waits for SUC to report the failure first. That report is a write too, and would retry a Job that went before it.
pub fn pass_ttl(cluster: &Cluster, plan: &str) -> Result<Value> {
    cluster.wait_until(PLAN, plan, "has failed", |plan| plan.condition("Complete")["reason"] == "JobFailed")?;
    let jobs = cluster.api.select(JOB, &format!("{PLAN_LABEL}={plan}"))?;
    for job in jobs.iter().filter(|job| job.is("Failed")) {
        cluster.api.patch(JOB, job.name(), &json!({"spec": {"ttlSecondsAfterFinished": 0}}))?;
        cluster.wait_until(JOB, job.name(), "is cleaned up", Value::is_null)?;
    }
    cluster.api.get(PLAN, plan)
}

/// Makes a later change elsewhere and waits for planwatch's answer. Whatever it was going to do
/// about earlier changes, it has done by then.
pub fn pass_sentinel(cluster: &Cluster) -> Result<()> {
    let name = format!("sentinel-{}", fastrand::u32(..));
    let mut node = monitor(&name);
    node["metadata"]["labels"]["plan.upgrade.cattle.io/agent-plan"] = json!("disabled");
    cluster.add_nodes([node])?;
    let mut plan = plan(&name, &json!({"matchLabels": {HOSTNAME: name}}));
    plan["spec"]["window"] = closed_window();
    plan["spec"]["upgrade"]["image"] = json!("example.com/sentinel");
    cluster.api.create(PLAN, &plan)?;
    wait_for_verdict(cluster, &name, TAINT).map(drop)
}

/// The exit code and the report of `planwatch check`.
pub fn check(cluster: &Cluster) -> Result<(i32, Value)> {
    report(cluster, &["check"])
}

/// The exit code and the JSON of any command.
pub fn report(cluster: &Cluster, arguments: &[&str]) -> Result<(i32, Value)> {
    let outcome = planwatch(&cluster.kubeconfig(), &[arguments, &["-o", "json"]].concat())?;
    match (outcome.code, serde_json::from_str(&outcome.stdout)) {
        (Some(code), Ok(report)) => Ok((code, report)),
        _ => bail!("{arguments:?} printed no report: {outcome:?}"),
    }
}

/// What the command says of the cluster, which it must also say of a snapshot.
///
/// The snapshot is taken and judged between two live reads. Only a cluster that moved between those earns another try.
pub fn same_offline(cluster: &Cluster, arguments: &[&str]) -> Result<(i32, Value)> {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile()?;
    let (live, offline) = cluster.wait_for(&format!("{arguments:?} says the same twice"), || {
        let before = report(cluster, arguments)?;
        let offline = planwatch(&cluster.kubeconfig(), &["snapshot"]).and_then(|saved| {
            ensure!(saved.code == Some(0), "no snapshot: {saved:?}");
            std::fs::write(&file, saved.stdout)?;
            report(cluster, &[arguments, &["--offline", "-f", &file.path().to_string_lossy()]].concat())
        });
        let after = report(cluster, arguments)?;
        ensure!(before == after, "first, {}: {:#}\nthen, {}: {:#}", before.0, before.1, after.0, after.1);
        Ok((after, offline))
    })?;
    let offline = offline?;
    // A panic, since a caller's own wait would try again after an error.
    let is_same = offline.0 == live.0 && without_logs(&offline.1) == without_logs(&live.1);
    assert!(is_same, "{arguments:?} live, {}: {:#}\noffline, {}: {:#}", live.0, live.1, offline.0, offline.1);
    Ok(live)
}

/// A report without what only a log can give, since a snapshot holds none: the lines, their meaning, and why they
/// could not be had.
fn without_logs(report: &Value) -> Value {
    let cause = |text: &str| {
        let bare = Meaning::ALL.iter().find_map(|meaning| text.strip_suffix(&meaning.to_string()));
        bare.map(|cause| cause.trim_end().to_owned())
    };
    match report {
        Value::Array(items) => items.iter().filter(|item| item["check"] != "Logs").map(without_logs).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, value)| {
                !matches!(key.as_str(), "log" | "hiddenLogLines")
                    && cause(value.text()).is_none_or(|cause| !cause.is_empty())
            });
            kept.map(|(key, value)| (key.clone(), without_logs(value))).collect()
        }
        Value::String(text) => cause(text).unwrap_or_else(|| text.clone()).into(),
        other => other.clone(),
    }
}

/// [`check`], which a snapshot must bear out.
pub fn check_both_ways(cluster: &Cluster) -> Result<(i32, Value)> {
    same_offline(cluster, &["check"])
}

/// The output without the line breaks of its layout.
pub fn unwrapped(output: &str) -> String {
    output.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn resource_version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].text()
}
