//! Asks the API server what a ServiceAccount may do. A review is answered and not stored.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use planwatch_engine::{Access, Answer};
use serde_json::Value;

use crate::api::{Cluster, Collection, Error};

pub(super) async fn fetch(cluster: &Cluster, access: &Access) -> Result<Answer, Error> {
    let Access { account_namespace: home, account, right, namespace, name } = access;
    let (verb, group, resource) = right.rule();
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let text = |value: &str| Some(value.to_owned());
    let spec = SubjectAccessReviewSpec {
        user: Some(format!("system:serviceaccount:{home}:{account}")),
        // A review counts only the groups that it names. These are the groups of a pod's token.
        groups: Some(vec![
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{home}"),
            "system:authenticated".into(),
        ]),
        resource_attributes: Some(ResourceAttributes {
            verb: text(verb),
            group: text(group),
            resource: text(resource),
            subresource: text(subresource),
            namespace: namespace.clone().into(),
            name: name.clone().into(),
            ..ResourceAttributes::default()
        }),
        ..SubjectAccessReviewSpec::default()
    };
    let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    // The typed status would read a missing `allowed` as a denial.
    let why = match cluster.create::<Value>(&Collection::of::<SubjectAccessReview>(None), &review).await {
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
            // Other status codes may be temporary.
            Some(code @ (400 | 404..=407 | 415 | 422 | 501)) => {
                format!("an access review is refused with status {code}")
            }
            _ => return Err(error),
        },
    };
    Ok(Answer::Unavailable(why))
}
