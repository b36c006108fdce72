//! Asks the API server what a ServiceAccount may do. A review is answered and not stored.

use planwatch_engine::{Access, Answer};
use serde_json::json;

use crate::api::{Cluster, Error};

pub(super) async fn fetch(cluster: &Cluster, access: &Access) -> Result<Answer, Error> {
    let Access { account_namespace: home, account, right, namespace, name } = access;
    let (verb, group, resource) = right.rule();
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {
            "user": format!("system:serviceaccount:{home}:{account}"),
            // A review counts only the groups that it names. These are the ones that a pod's token brings.
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{home}"), "system:authenticated"],
            "resourceAttributes": {
                "verb": verb, "group": group, "resource": resource, "subresource": subresource,
                "namespace": namespace, "name": name,
            },
        },
    });
    let why = match cluster.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await {
        Ok(reviewed) => match reviewed["status"]["allowed"].as_bool() {
            Some(allowed) => return Ok(Answer::Allowed(allowed)),
            None => "the API server's access review holds no verdict".into(),
        },
        // Such as a gateway that lets only reads through.
        Err(Error::Intercepted { status }) if matches!(status.as_u16(), 405 | 501) => {
            format!("an access review is refused with status {}", status.as_u16())
        }
        Err(error) => match error.code() {
            Some(403) => "missing permission to create subjectaccessreviews.authorization.k8s.io cluster-wide".into(),
            // The other codes may pass.
            Some(code @ (400 | 404..=407 | 415 | 422 | 501)) => {
                format!("an access review is refused with status {code}")
            }
            _ => return Err(error),
        },
    };
    Ok(Answer::Unavailable(why))
}
