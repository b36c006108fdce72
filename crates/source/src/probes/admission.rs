//! Server-side dry runs, with the user's rights. Nothing is stored.

use planwatch_engine::{Key, Kind, Probed};
use serde_json::{Value, json};

use super::Outcome;
use crate::api::{Cluster, Error, path};

/// `written` is the Plan in its file.
pub(super) async fn plan(cluster: &Cluster, key: &Key, written: Option<&Value>, exists: bool) -> Outcome {
    // One that no file holds is the cluster's own, which has admitted it.
    let Some(written) = written else { return Ok(Probed::Admitted) };
    if written.is_null() {
        return Err(format!("the file of Plan {key} is too large to keep for a dry run"));
    }
    let mut plan = json!({ "apiVersion": Kind::Plan.api_version(), "kind": "Plan", "metadata": { "name": key.name } });
    plan["spec"] = written["spec"].clone();
    for field in ["labels", "annotations"] {
        if let Some(value) = written["metadata"].get(field) {
            plan["metadata"][field] = value.clone();
        }
    }
    let plans = collection(Kind::Plan, &key.namespace)?;
    let path = if exists { format!("{plans}/{}", segment(&key.name)?) } else { plans };
    verdict(cluster.dry_run(&path, exists, plan.to_string()).await)
}

pub(super) async fn pod(cluster: &Cluster, namespace: &str, pod: &str) -> Outcome {
    verdict(cluster.dry_run(&collection(Kind::Pod, namespace)?, false, pod.into()).await)
}

fn collection(kind: Kind, namespace: &str) -> Result<String, String> {
    Ok(path(kind.api_version(), Some(segment(namespace)?), kind.plural()))
}

/// A name from a file must not reshape the URL, whose query is all that keeps the request dry.
fn segment(name: &str) -> Result<&str, String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if is_plain { Ok(name) } else { Err(format!("no dry run can be made with the name {name:?}")) }
}

fn verdict(answer: Result<(), Error>) -> Outcome {
    match answer {
        Ok(()) => Ok(Probed::Admitted),
        Err(Error::Refused { code: 403, message }) if message.contains(" is forbidden: User ") => {
            Err(format!("a dry run takes the right to write: {message}"))
        }
        Err(Error::Refused { code: 400 | 403 | 422, message }) if !message.contains("does not support dry run") => {
            Ok(Probed::Refused(message))
        }
        Err(error) => Err(format!("the dry run failed: {error}")),
    }
}
