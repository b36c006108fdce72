//! The two conditions that planwatch keeps on a Plan, and how they are written.

use jiff::Timestamp;
use planwatch_engine::model::{Condition, Plan};
use planwatch_engine::{JobState, Key, Kind, Severity};
use planwatch_source::{Cluster, Error, path, without_spec};
use serde_json::{Value, json};

use crate::hold;
use crate::record::{Record, Standing};

/// Rancher, Fleet and Flux read meaning into other names, such as Ready, Stalled and Unschedulable.
const SCHEDULABLE: &str = "NodesSchedulable";
const HEALTHY: &str = "RolloutHealthy";

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    kind: &'static str,
    pub status: &'static str,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdicts {
    pub schedulable: Verdict,
    pub healthy: Verdict,
}

pub fn judge(record: &Record) -> Verdicts {
    let verdict = |kind: &'static str, cause: Option<&Standing>, needs: &[&str], fine: &str| {
        let blind = needs.iter().find_map(|check| record.lack_of(check));
        let (status, reason, message) = match (cause, blind) {
            (Some(cause), _) => ("False", cause.reason.name(), cause.summary()),
            (None, Some(blind)) => {
                ("Unknown", "NotChecked", format!("{} are not checked: {}.", blind.check, blind.why))
            }
            (None, None) => ("True", fine, String::new()),
        };
        Verdict { kind, status, reason: reason.into(), message }
    };
    // A failure counts even when its cause is unknown, and so only a warning.
    let failed = |finding: &&Standing| {
        let mut failures = record.jobs.iter().filter(|job| job.state == JobState::Failed);
        finding.severity == Severity::Warning && failures.any(|job| job.cause == Some(finding.reason))
    };
    let error = record.findings.iter().find(|finding| finding.severity == Severity::Error);
    Verdicts {
        schedulable: verdict(
            SCHEDULABLE,
            record.findings.iter().find(|found| found.bars_the_pod()),
            &["Nodes"],
            "AllNodesSchedulable",
        ),
        healthy: verdict(HEALTHY, error.or_else(|| record.findings.iter().find(failed)), &["Nodes", "Jobs"], "Healthy"),
    }
}

pub fn is_ours(kind: &str) -> bool {
    kind == SCHEDULABLE || kind == HEALTHY
}

impl Verdict {
    fn is(&self, condition: &Condition) -> bool {
        (self.kind, self.status, &self.reason, &self.message)
            == (&condition.kind, &condition.status, &condition.reason, &condition.message)
    }

    fn to_json(&self, plan: &Plan, now: Timestamp) -> Value {
        let old = plan.condition(self.kind);
        let turned = old.filter(|old| old.status == self.status).and_then(|old| old.last_transition_time);
        let updated = old.filter(|old| self.is(old)).and_then(|old| old.last_update_time);
        let second = |time: Option<Timestamp>| format!("{:.0}", time.unwrap_or(now));
        let mut json = json!({
            "type": self.kind, "status": self.status, "reason": self.reason,
            "lastTransitionTime": second(turned), "lastUpdateTime": second(updated),
        });
        if !self.message.is_empty() {
            json["message"] = self.message.as_str().into();
        }
        json
    }
}

impl Verdicts {
    /// Whether the Plan has one of planwatch's conditions that says otherwise.
    pub fn are_contradicted_on(&self, plan: &Plan) -> bool {
        [&self.schedulable, &self.healthy]
            .iter()
            .any(|own| plan.condition(own.kind).is_some_and(|found| !own.is(found)))
    }

    /// Whether the Plan has them, and after SUC's own: the Message column shows the first message that it finds.
    pub fn are_on(&self, plan: &Plan) -> bool {
        let mut ours = plan.status.conditions.iter().skip_while(|condition| !is_ours(&condition.kind));
        let is_sucs = |condition: &Condition| Plan::SUC_CONDITIONS.contains(&condition.kind.as_str());
        [&self.schedulable, &self.healthy].iter().all(|own| plan.condition(own.kind).is_some_and(|found| own.is(found)))
            && !ours.any(is_sucs)
    }
}

pub enum Written {
    Done,
    Unchanged,
    /// The hold rule forbids it, for this reason.
    Held(String),
    /// The Plan is no longer the one that was judged.
    Outdated,
}

pub fn plan_path(key: &Key) -> String {
    format!("{}/{}", path(Kind::Plan.api_version(), Some(&key.namespace), Kind::Plan.plural()), key.name)
}

/// Sets planwatch's conditions, or with `None` removes them, if the hold rule allows.
///
/// It sends the whole list under the resourceVersion that it read. That is right whether the CRD declares the list
/// atomic or a map, and loses no other writer's condition.
pub async fn write(cluster: &Cluster, judged: &Plan, verdicts: Option<&Verdicts>) -> Result<Written, Error> {
    let url = plan_path(&judged.metadata.key());
    let text = cluster.get_text(&url).await?;
    let (live, plan): (Value, Plan) = (serde_json::from_str(&text)?, without_spec(&text));
    if (&plan.metadata.uid, plan.metadata.generation) != (&judged.metadata.uid, judged.metadata.generation) {
        return Ok(Written::Outdated);
    }
    let clean = || !plan.status.conditions.iter().any(|condition| is_ours(&condition.kind));
    if verdicts.map_or_else(clean, |verdicts| verdicts.are_on(&plan)) {
        return Ok(Written::Unchanged);
    }
    if let Some(why) = hold::live(cluster, &plan).await? {
        return Ok(Written::Held(why));
    }
    let now = Timestamp::now();
    let theirs = live["status"]["conditions"].as_array().into_iter().flatten();
    let theirs = theirs.filter(|condition| !is_ours(condition["type"].as_str().unwrap_or_default())).cloned();
    let ours =
        verdicts.into_iter().flat_map(|both| [&both.schedulable, &both.healthy]).map(|own| own.to_json(&plan, now));
    let patch = json!({
        "metadata": { "resourceVersion": live["metadata"]["resourceVersion"] },
        "status": { "conditions": theirs.chain(ours).collect::<Vec<_>>() },
    });
    cluster.patch(&format!("{url}/status"), &patch).await?;
    Ok(Written::Done)
}
