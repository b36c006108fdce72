//! What really becomes of a Plan, as far as that shows without a kubelet.

use anyhow::{Context, Result, bail};
use planwatch_e2e::{
    Cluster, Suc,
    api::{EVENT, JOB, NAMESPACE, NODE, PLAN},
    json::Json,
    suc::{PLAN_LABEL, Settings, upgrade_job},
};
use serde_json::{Value, json};

pub const NODE_NAME: &str = "worker-1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    RefusedByApiServer,
    StopsSuc,
    LacksSecret,
    RefusedBySuc,
    RefusedByJobApi,
    RefusedAsPod,
    RefusedByKubectl,
    RefusedByNodeApi,
    Taken,
}

/// A fate, and the words of whoever decided it.
pub type Told = (Fate, String);

/// Creates the Plan, and follows it. The real SUC must have no other.
pub fn follow(cluster: &Cluster, suc: Option<&Suc>, plan: &Value) -> Result<Told> {
    let logged = suc.map_or_else(|| Ok(String::new()), Suc::log)?.len();
    if let Some(why) = refusal(cluster.api.create(PLAN, plan))? {
        return Ok((Fate::RefusedByApiServer, why));
    }
    let job = match suc {
        Some(suc) => {
            cluster.wait_for(&format!("SUC answers {plan}"), || answer(cluster, plan, &suc.log()?[logged..]))?
        }
        None => stand_in_job(cluster, plan)?,
    };
    job.map_or_else(Ok, |job| follow_job(cluster, plan, &job))
}

/// The API server's words if it finds the object malformed. Admission is not the Plan's fault.
fn refusal(answer: Result<Value>) -> Result<Option<String>> {
    let Err(error) = answer else { return Ok(None) };
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => Ok(Some(status.message.clone())),
        Some(kube::Error::Api(status)) if status.code == 403 => Ok(None),
        _ => Err(error),
    }
}

/// SUC's Job, or why there will be none. It is an error while SUC has not decided.
fn answer(cluster: &Cluster, plan: &Value, log: &str) -> Result<Result<Value, Told>> {
    let name = plan.name();
    if let Some(job) = cluster.api.select(JOB, &format!("{PLAN_LABEL}={name}"))?.pop() {
        return Ok(Ok(job));
    }
    let own = |phrase: &str| log.lines().find(|line| line.contains(&format!("/{name}")) && line.contains(phrase));
    let undecoded = log.lines().find(|line| line.contains("unable to decode") || line.contains("failed to list"));
    for (fate, line) in [(Fate::StopsSuc, undecoded), (Fate::RefusedByJobApi, own("failed to create"))] {
        if let Some(line) = line {
            return Ok(Err((fate, line.into())));
        }
    }
    let events = cluster.api.list(EVENT)?;
    if let Some(event) = events.iter().find(|event| event["regarding"]["name"] == name && event["type"] == "Warning") {
        let note = event["note"].text();
        return Ok(Err((if note.contains("not found") { Fate::LacksSecret } else { Fate::RefusedBySuc }, note.into())));
    }
    let stored = cluster.api.get(PLAN, name)?;
    // With no node to upgrade, or outside the window, SUC has taken the one odd field all the same.
    if stored.is("Complete") || waits(&events, name) {
        return Ok(Err((Fate::Taken, String::new())));
    }
    bail!("{}", stored["status"])
}

fn waits(events: &[Value], plan: &str) -> bool {
    events.iter().any(|event| event["regarding"]["name"] == plan && event["reason"] == "Waiting")
}

fn stand_in_job(cluster: &Cluster, plan: &Value) -> Result<Result<Value, Told>> {
    let mut plan = cluster.api.get(PLAN, plan.name())?;
    plan["status"] = json!({"latestVersion": plan["spec"]["version"], "latestHash": "a".repeat(56)});
    let job = upgrade_job(&plan, &cluster.api.get(NODE, NODE_NAME)?, Settings::default());
    let answer = cluster.api.send("POST", &format!("/apis/batch/v1/namespaces/{NAMESPACE}/jobs?dryRun=All"), &job);
    Ok(refusal(answer)?.map_or(Ok(job), |why| Err((Fate::RefusedByJobApi, why))))
}

fn follow_job(cluster: &Cluster, plan: &Value, job: &Value) -> Result<Told> {
    let spec = &job["spec"]["template"]["spec"];
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec});
    if let Some(why) =
        refusal(cluster.api.send("POST", &format!("/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All"), &pod))?
    {
        return Ok((Fate::RefusedAsPod, why));
    }
    if let Some(arguments) = spec["initContainers"].find("name", "drain")["args"].as_array() {
        let arguments = shlex::try_join(arguments.iter().map(Json::text))?;
        if let Err(why) = cluster.kubectl(&format!("{arguments} --dry-run=client")) {
            return Ok((Fate::RefusedByKubectl, why.to_string()));
        }
    }
    let version = job.label("upgrade.cattle.io/version").context("the Job has no version")?;
    let labels = plan["spec"]["postCompleteLabels"].to_string();
    let labels = labels.replace("$(LATEST_VERSION)", version).replace("$(LATEST_HASH)", &"a".repeat(56));
    let patch = json!({"metadata": {"labels": serde_json::from_str::<Value>(&labels)?}});
    let why = refusal(cluster.api.patch(NODE, &format!("{NODE_NAME}?dryRun=All"), &patch))?;
    Ok(why.map_or((Fate::Taken, String::new()), |why| (Fate::RefusedByNodeApi, why)))
}
