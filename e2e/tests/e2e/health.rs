//! The health checks for Flux and Argo CD, over Plans as SUC and the controller write them.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mlua::{IntoLua, Lua, LuaOptions, StdLib, Table};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Suc,
    api::PLAN,
    json::{Json, now},
    objects::{agent_plan, closed_window, worker},
};
use serde_json::{Value, json};

use crate::{replay, support::*};

const FLUX: &str = include_str!("../../../config/flux/plans.yaml");
const ARGO: &str = include_str!("../../../config/argocd/argocd-cm.yaml");
const NODE: &str = "worker-1";

/// The status that Flux gives: the object's top-level fields are the variables, and the first true expression wins.
fn flux(plan: &Value) -> Result<&'static str> {
    let kustomization: Value = serde_saphyr::from_str(FLUX)?;
    let check = kustomization["spec"]["healthCheckExprs"].find("kind", "Plan");
    ensure!(check["apiVersion"] == plan["apiVersion"]);
    let mut env = cel::Env::stdlib();
    cel::extensions::strings(&mut env)?;
    let env = Arc::new(env);
    let mut context = cel::Context::with_env(env.clone());
    for (name, value) in plan.as_object().into_iter().flatten() {
        context.add_variable(name, value)?;
    }
    for (key, status) in [("inProgress", "InProgress"), ("failed", "Failed"), ("current", "Current")] {
        let Some(source) = check[key].as_str() else { continue };
        match env.compile(source).map_err(|error| anyhow!("{error}"))?.execute(&context) {
            Ok(cel::Value::Bool(true)) => return Ok(status),
            Ok(cel::Value::Bool(false)) => {}
            // CEL cannot ask whether a variable exists. After an error Flux goes on waiting.
            Err(_) if plan["status"].is_null() => break,
            other => bail!("{key} gives {other:?}"),
        }
    }
    Ok("InProgress")
}

/// The status and the message that Argo CD gives: Lua 5.1, with the object in `obj`.
fn argo(plan: &Value) -> Result<(String, String)> {
    let config: Value = serde_saphyr::from_str(ARGO)?;
    let setting = |name: &str| config["data"][format!("resource.customizations.{name}.upgrade.cattle.io_Plan")].text();
    let libraries = if setting("useOpenLibs") == "true" { StdLib::ALL_SAFE } else { StdLib::TABLE };
    let run = || {
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        lua.globals().set("obj", to_lua(&lua, plan)?)?;
        let health: Table = lua.load(setting("health")).eval()?;
        Ok((health.get("status")?, health.get("message")?))
    };
    run().map_err(|error: mlua::Error| anyhow!("{error}"))
}

fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    match value {
        Value::Null => Ok(mlua::Nil),
        Value::Bool(flag) => flag.into_lua(lua),
        Value::Number(number) => number.as_f64().into_lua(lua),
        Value::String(text) => text.as_str().into_lua(lua),
        Value::Array(items) => {
            items.iter().map(|item| to_lua(lua, item)).collect::<mlua::Result<Vec<_>>>()?.into_lua(lua)
        }
        Value::Object(fields) => {
            let table = lua.create_table()?;
            fields.iter().try_for_each(|(key, field)| table.set(key.as_str(), to_lua(lua, field)?))?;
            table.into_lua(lua)
        }
    }
}

/// Argo CD's status and message, which Flux must agree with.
fn health(plan: &Value) -> Result<String> {
    let (status, message) = argo(plan).with_context(|| format!("{plan:#}"))?;
    let expected = match status.as_str() {
        "Healthy" | "Suspended" => "Current",
        "Progressing" | "Unknown" => "InProgress",
        "Degraded" => "Failed",
        _ => bail!("Argo CD has no status {status}"),
    };
    assert_eq!(flux(plan).with_context(|| format!("{plan:#}"))?, expected, "{plan:#}");
    Ok(format!("{status}: {message}"))
}

#[track_caller]
fn assert_health(plan: &Value, expected: &str) -> Result<()> {
    let found = health(plan)?;
    assert!(found.starts_with(expected), "{found:?} is not {expected:?}: {plan:#}");
    Ok(())
}

#[test]
fn a_plan_is_healthy_only_when_done_on_its_own_version_and_degraded_with_its_cause_even_while_held() -> Result<()> {
    let cluster = replay::recording_cluster()?;
    let (kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start_with(&cluster, brief_ttl())?);
    let reach = |what: &str, holds: &dyn Fn(&Value) -> bool| cluster.wait_until(PLAN, AGENTS, what, holds);
    let edit = |spec: Value| cluster.api.patch(PLAN, AGENTS, &json!({"spec": spec}));
    cluster.add_nodes([worker(NODE)])?;

    assert_health(&cluster.api.create(PLAN, &agent_plan())?, "Progressing: SUC has not")?;
    assert_health(&reach("is complete", &|plan| plan.is("Complete"))?, "Progressing: planwatch has not")?;
    let _controller = start_controller(&cluster)?;
    assert_health(&reach("is judged", &|plan| plan.is(HEALTHY))?, "Healthy")?;

    // The answer to an edit has the new spec over the last version's status.
    let edited = edit(json!({"version": "v1.34.4+k3s1", "window": closed_window()}))?;
    assert!(edited.is("Complete") && edited.is(HEALTHY));
    assert_health(&edited, "Progressing: SUC has not")?;
    assert_health(&reach("waits", &|plan| plan.condition("Complete")["reason"] == "Waiting")?, "Suspended")?;
    set_tainted(&cluster, NODE, true)?;
    assert_health(&wait_for_verdict(&cluster, AGENTS, TAINT)?, "Degraded: UntoleratedTaint: ")?;
    set_tainted(&cluster, NODE, false)?;
    reach("is healthy again", &|plan| plan.is(HEALTHY))?;

    kubelet.set(NODE, Behaviour::Hold);
    edit(json!({"window": null}))?;
    let applying = reach("has a node", &|plan| plan["status"]["applying"][0] == NODE)?;
    assert_health(&applying, "Progressing: Upgrading worker-1")?;
    wait_for_report(&cluster, "has a running step", |report| report["jobs"].find("step", "Upgrade").is_object())?;
    let jobs = agent_jobs(&cluster)?;
    pass_deadline(&cluster, jobs.iter().find(|job| !job.is("Complete")).context("no Job")?.name())?;
    let stranded = pass_ttl(&cluster, AGENTS)?;
    assert!(stranded.is(HEALTHY), "the hold rule keeps the last verdict: {stranded:#}");
    assert_health(&stranded, "Degraded: JobFailed: ")?;

    let held = wait_for_report(&cluster, "is held", |report| report["held"] == true)?;
    kubelet.set(NODE, Behaviour::Succeed);
    cluster.shell(held["retryCommand"].text())?;
    assert_health(&reach("is done", &|plan| plan.is("Complete") && plan.is(HEALTHY))?, "Healthy: Done on v1.34.4")?;

    suc.set_frozen(true)?;
    let unseen = edit(json!({"version": null, "channel": "http://127.0.0.1:1/stable"}))?;
    assert_health(&unseen, "Progressing: SUC has not")?;

    // No state in between breaks a script, or makes the two disagree.
    replay::versions(&cluster, replay::PLANS)?.iter().try_for_each(|plan| health(plan).map(drop))
}

#[test]
fn a_retry_is_in_progress_once_planwatch_says_so_though_suc_still_shows_the_failure() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_controller(&cluster)?;
    kubelet.set(NODE, Behaviour::Hold);
    cluster.add_nodes([worker(NODE)])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let report = wait_for_report(&cluster, "has a running step", |report| report["jobs"][0]["step"] == "Upgrade")?;
    pass_deadline(&cluster, report["jobs"][0]["name"].text())?;
    let has_failed = |plan: &Value| plan.condition("Complete")["reason"] == "JobFailed";
    let failed = cluster.wait_until(PLAN, AGENTS, "has failed", |plan| {
        has_failed(plan) && plan.condition(HEALTHY)["status"] == "False"
    })?;
    assert_health(&failed, "Degraded: DeadlineExceeded: ")?;

    let failure = failed.condition("Complete")["lastUpdateTime"].text();
    cluster.wait_for("the failure's second is over", || (*now() > *failure).then_some(()).context("not yet"))?;
    let (_, checked) = check(&cluster)?;
    let fixes = checked["plans"][0]["findings"][0]["fixes"].items();
    cluster.shell(fixes.last().context("no fix")?["command"].text())?;
    let retried = cluster.wait_until(PLAN, AGENTS, "is healthy again", |plan| plan.is(HEALTHY))?;
    assert!(has_failed(&retried), "{retried:#}");
    assert_health(&retried, "Progressing: Upgrading worker-1")
}

/// What the stand-in never writes.
#[test]
fn a_channel_a_refused_plan_and_a_verdict_that_is_unknown_are_read_too() -> Result<()> {
    let condition = |kind: &str, status: &str, reason: &str| json!({"type": kind, "status": status, "reason": reason});
    let [resolved, complete] =
        [condition("LatestResolved", "True", "Channel"), condition("Complete", "True", "Complete")];
    for (conditions, expected) in [
        (json!([resolved, complete, condition(HEALTHY, "True", "Healthy")]), "Healthy"),
        (json!([resolved, complete, condition(HEALTHY, "Unknown", "NotChecked")]), "Unknown: NotChecked"),
        (json!([resolved, complete, condition("Validated", "False", "Error")]), "Degraded: Error"),
        (
            json!([{"type": "Complete", "status": "Unknown"}, {"type": "LatestResolved", "status": "Unknown"}]),
            "Progressing",
        ),
        (json!([]), "Progressing"),
    ] {
        let mut plan = agent_plan();
        plan["spec"] = json!({"channel": "https://example.com/stable"});
        plan["status"] = json!({"latestVersion": "v1.34.3-k3s1", "conditions": conditions});
        assert_health(&plan, expected)?;
    }
    Ok(())
}
