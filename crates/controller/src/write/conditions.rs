//! Writes the conditions to a Plan.

use jiff::Timestamp;
use kube::api::ObjectMeta;
use planwatch_engine::model::{Plan, label};
use planwatch_engine::{Kind, Objects};
use planwatch_source::{Cluster, Error, Query, Target, list, without_spec};
use serde::Serialize;
use serde_json::Value;

use super::patch::MergePatch;
use super::plans;
use crate::record::{Conditions, TimedCondition, hold, is_ours};

pub enum Written {
    Done,
    Unchanged,
    /// The hold rule forbids it, for this reason.
    Held(String),
    /// The Plan is no longer the one that was judged.
    Outdated,
}

#[derive(Serialize)]
struct Status<'a> {
    conditions: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    /// Another writer's condition, sent back unchanged.
    Theirs(&'a Value),
    Ours(TimedCondition<'a>),
}

/// Sets planwatch's conditions, or with `None` removes them, if the hold rule allows.
///
/// It sends the whole list under the resourceVersion that it read. That is right whether the CRD declares the list
/// atomic or a map, and loses no other writer's condition.
pub async fn write(cluster: &Cluster, judged: &Plan, desired: Option<&Conditions>) -> Result<Written, Error> {
    let plans = plans::collection(judged.namespace());
    let text = cluster.get(&plans, judged.name()).await?;
    let (live, plan): (Value, Plan) = (serde_json::from_str(&text)?, without_spec(&text));
    if (&plan.metadata.uid, plan.metadata.generation) != (&judged.metadata.uid, judged.metadata.generation) {
        return Ok(Written::Outdated);
    }
    let clean = || !plan.status.conditions.iter().any(|condition| is_ours(&condition.kind));
    if desired.map_or_else(clean, |desired| desired.are_on(&plan)) {
        return Ok(Written::Unchanged);
    }
    if let Some(why) = live_hold(cluster, &plan).await? {
        return Ok(Written::Held(why));
    }
    let now = Timestamp::now();
    let theirs = live["status"]["conditions"].as_array().into_iter().flatten();
    let theirs = theirs.filter(|condition| !is_ours(condition["type"].as_str().unwrap_or_default()));
    let ours = desired.into_iter().flat_map(|both| [&both.schedulable, &both.healthy]);
    let conditions =
        theirs.map(Entry::Theirs).chain(ours.map(|wanted| Entry::Ours(wanted.with_times(&plan, now)))).collect();
    let resource_version = Some(live["metadata"]["resourceVersion"].as_str().unwrap_or_default().into());
    let metadata = ObjectMeta { resource_version, ..ObjectMeta::default() };
    let patch = MergePatch { metadata, status: Some(Status { conditions }) };
    cluster.merge_patch(&plans, Target::Status(judged.name()), &patch).await?;
    Ok(Written::Done)
}

/// The hold rule on a list taken now, since a watch may lag.
async fn live_hold(cluster: &Cluster, plan: &Plan) -> Result<Option<String>, Error> {
    if hold::is_idle(plan) {
        return Ok(None);
    }
    let mut snapshot = Objects::default();
    let hostnames = format!("{} in ({})", label::HOSTNAME, plan.status.applying.join(","));
    let nodes = Query::all(Kind::Node, None).labelled(&hostnames);
    let jobs = Query::all(Kind::Job, Some(plan.namespace())).labelled(&format!("{}={}", label::PLAN, plan.name()));
    // Jobs last: their answer is the one that must be fresh.
    for query in [nodes, jobs] {
        match list::list(cluster, &query).await {
            Ok(objects) => objects.into_iter().flatten().for_each(|object| _ = snapshot.insert(object)),
            Err(error) => return query.why_unavailable(&error, "list").map(Some).ok_or(error),
        }
    }
    Ok(hold::reason(plan, &snapshot, Timestamp::now()))
}
