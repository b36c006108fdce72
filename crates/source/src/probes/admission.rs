//! Server-side dry runs, with the user's permissions. Nothing is stored.

use planwatch_engine::{Key, Kind, Probed, redact};
use serde::Serialize;
use serde_json::{Value, json};

use super::Outcome;
use crate::api::{Cluster, Collection, Error, Target};

/// A Plan for a dry run. Its values stay as the file has them, so that the API server finds any that are invalid.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plan<'a> {
    api_version: &'a str,
    kind: Kind,
    metadata: Metadata<'a>,
    spec: &'a Value,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<&'a Value>,
}

/// `written` is the Plan in its file.
pub(super) async fn plan(cluster: &Cluster, key: &Key, written: Option<&Value>, exists: bool) -> Outcome {
    // A Plan that is in no file comes from the cluster, so it has been admitted.
    let Some(written) = written else { return Ok(Probed::Admitted) };
    let (labels, annotations) = (written["metadata"].get("labels"), written["metadata"].get("annotations"));
    let metadata = Metadata { name: &key.name, labels, annotations };
    let plan = Plan { api_version: Kind::Plan.api_version(), kind: Kind::Plan, metadata, spec: &written["spec"] };
    let plan = serde_json::to_value(plan).map_err(|error| error.to_string())?;
    let plans = collection(Kind::Plan, &key.namespace)?;
    let answer = if exists {
        cluster.try_patch(&plans, Target::Object(segment(&key.name)?), &plan).await
    } else {
        cluster.try_create(&plans, plan.to_string()).await
    };
    verdict(answer.map_err(|error| match error {
        Error::Refused { code, message } => Error::Refused { code, message: without_secrets(message, &plan) },
        other => other,
    }))
}

/// A policy may quote the commands, arguments, env values and annotations that it refuses.
fn without_secrets(mut message: String, plan: &Value) -> String {
    /// A shorter value may be a word of the message too, so it is replaced only in quotes.
    const DISTINCT_BYTES: usize = 8;
    let steps = ["prepare", "upgrade"].map(|step| &plan["spec"][step]);
    let lists = |field: &'static str| steps.into_iter().filter_map(move |step| step[field].as_array()).flatten();
    let annotations = plan["metadata"]["annotations"].as_object().into_iter().flat_map(|map| map.values());
    let values = lists("command").chain(lists("args")).chain(lists("envs").map(|env| &env["value"]));
    let mut secrets: Vec<&str> = values.chain(annotations).filter_map(Value::as_str).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        // The URLs in the message are redacted already.
        let secret = redact::text(secret);
        message = message.replace(&json!(secret).to_string(), &json!(redact::MASK).to_string());
        if secret.len() >= DISTINCT_BYTES {
            message = message.replace(&*secret, redact::MASK);
        }
    }
    message
}

pub(super) async fn pod(cluster: &Cluster, namespace: &str, pod: &str) -> Outcome {
    verdict(cluster.try_create(&collection(Kind::Pod, namespace)?, pod.into()).await)
}

fn collection(kind: Kind, namespace: &str) -> Result<Collection, String> {
    Ok(Collection::of_kind(kind, Some(segment(namespace)?)))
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
            Err(format!("a dry run needs permission to write: {message}"))
        }
        Err(Error::Refused { code: 400 | 403 | 422, message }) if !message.contains("does not support dry run") => {
            Ok(Probed::Refused(message))
        }
        Err(error) => Err(format!("the dry run failed: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_quotes_no_argument_env_value_or_annotation() {
        let upgrade = json!({"args": ["pin", "--key=hunter2"], "envs": [{"name": "A", "value": "two\nlines"}]});
        let plan = json!({"metadata": {"annotations": {"a": "open sesame"}}, "spec": {"upgrade": upgrade}});
        let message = r#"pinned: "pin", --key=hunter2, "two\nlines" and open sesame"#;
        assert_eq!(without_secrets(message.into(), &plan), r#"pinned: "REDACTED", REDACTED, "REDACTED" and REDACTED"#);
    }
}
