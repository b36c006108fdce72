//! Gets the one ConfigMap that SUC's Deployment names.

use k8s_openapi::api::core::v1::ConfigMap;
use planwatch_engine::Answer;

use crate::api::{Cluster, Collection, Error};

pub(super) async fn fetch(cluster: &Cluster, namespace: &str, name: &str) -> Result<Answer, Error> {
    // A Deployment in a file can hold any text here, and it becomes a part of a URL.
    let is_name = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
    };
    if !is_name(namespace) || !is_name(name) {
        return Ok(Answer::Unavailable("SUC's Deployment does not name a valid ConfigMap".into()));
    }
    let why = match cluster.get(&Collection::of::<ConfigMap>(Some(namespace)), name).await {
        Ok(json) => return Ok(Answer::settings(&json)),
        Err(error) => match error.code() {
            Some(403) => format!("missing permission to get configmaps/{name} in namespace {namespace}"),
            Some(404) => format!("ConfigMap {namespace}/{name} does not exist"),
            _ => return Err(error),
        },
    };
    Ok(Answer::Unavailable(why))
}
