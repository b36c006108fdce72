//! Distinguishes the API server's refusals from the error pages of a proxy or gateway.

use http::header::CONTENT_TYPE;
use http::{Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroupList;
use kube::client::Body;
use serde_json::Value;

use super::error::Error;

/// A Status is a few KiB at most.
const MOST_BYTES: usize = 1 << 20;

/// Passes on a success, or a refusal that is a Status. No other body is ever quoted.
///
/// `groups` gets `/apis`, and is awaited only for a 404 that nothing else explains.
pub(super) async fn screen(
    path: &str,
    response: Response<Body>,
    groups: impl Future<Output = Option<Response<Body>>>,
) -> Result<Response<Body>, Error> {
    let status = response.status();
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        return Err(Error::Intercepted { status });
    } else if status.is_success() {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let body = read(body).await;
    if serde_json::from_slice::<Value>(&body).is_ok_and(|body| body["kind"] == "Status") {
        return Ok(Response::from_parts(head, body.into()));
    }
    // The API server answers in plain text when it is overloaded, or does not serve a resource. So do proxies written
    // in Go, in the same words, but they set no Audit-Id. Some proxies drop that header from the API server's answers.
    let is_own = match status {
        StatusCode::NOT_FOUND => head.headers.contains_key("audit-id") || is_unserved(path, groups).await,
        StatusCode::TOO_MANY_REQUESTS => head.headers.contains_key("audit-id"),
        _ => status.is_server_error() && head.headers.contains_key("audit-id"),
    };
    let message = status.canonical_reason().unwrap_or_default().into();
    Err(if is_own { Error::Refused { code: status.as_u16(), message } } else { Error::Intercepted { status } })
}

/// Empty if it breaks off or is too long.
async fn read(body: Body) -> Vec<u8> {
    Limited::new(body, MOST_BYTES).collect().await.map(|body| body.to_bytes().into()).unwrap_or_default()
}

/// Whether discovery shows that the cluster lacks the API group and version of this path.
async fn is_unserved(path: &str, groups: impl Future<Output = Option<Response<Body>>>) -> bool {
    let ["", "apis", group, version, ..] = path.split('/').collect::<Vec<_>>()[..] else { return false };
    let Some(response) = groups.await.filter(|response| response.status().is_success()) else { return false };
    serde_json::from_slice(&read(response.into_body()).await).is_ok_and(|APIGroupList { groups }| {
        let mut versions = groups.iter().filter(|served| served.name == group).flat_map(|served| &served.versions);
        !groups.is_empty() && versions.all(|served| served.version != version)
    })
}
