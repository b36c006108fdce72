//! Requests to the API server.

use std::time::Duration;

use futures::io::copy_buf;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::Client;
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, WatchParams};
use planwatch_engine::{ClusterName, Page, redact};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::collection::Collection;
use super::error::Error;
use super::tls;
use super::tokens::Tokens;

const UNPRUNED_PAGE: u32 = 20;

/// The API server ends each watch after this long.
pub(crate) const WATCH_SECONDS: u32 = 60;

#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    pub(super) context: Option<String>,
    pub(super) server: String,
    /// The host of the proxy that leads to the server.
    pub(super) proxy: Option<String>,
    pub(super) timeout: Duration,
}

/// What a write changes: the object with this name, or its status subresource.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Object(&'a str),
    Status(&'a str),
}

const FIELD_MANAGER: &str = "planwatch";

type BuiltRequest = Result<Request<Vec<u8>>, kube::core::request::Error>;

fn post_params() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(FIELD_MANAGER.into()) }
}

fn patch_request(within: &Collection, target: Target, patch: &impl Serialize, dry_run: bool) -> BuiltRequest {
    let params = PatchParams { dry_run, field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
    match target {
        Target::Object(name) => within.0.patch(name, &params, &Patch::Merge(patch)),
        Target::Status(name) => within.0.patch_subresource("status", name, &params, &Patch::Merge(patch)),
    }
}

/// The innermost error, which has the useful message.
fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

impl Cluster {
    /// The name of the kubeconfig's context. A pod's ServiceAccount has none.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    pub fn name(&self) -> ClusterName {
        ClusterName { context: self.context.clone(), server: self.server.clone() }
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    pub async fn version(&self) -> Result<Info, Error> {
        Ok(serde_json::from_str(&self.get_text("/version").await?)?)
    }

    /// The resources that the API server serves in one version of a named group, such as `batch/v1`.
    pub async fn resources(&self, api_version: &str) -> Result<APIResourceList, Error> {
        Ok(serde_json::from_str(&self.discover(api_version).await?)?)
    }

    pub(crate) async fn discover(&self, api_version: &str) -> Result<String, Error> {
        self.get_text(&format!("/apis/{api_version}")).await
    }

    pub(crate) async fn get_text(&self, url: &str) -> Result<String, Error> {
        self.send(Request::get(url).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest)).await
    }

    /// One object, as JSON text.
    pub async fn get(&self, from: &Collection, name: &str) -> Result<String, Error> {
        self.send(from.0.get(name, &GetParams::default())).await
    }

    /// The whole collection, unpruned. One small page is held at a time.
    pub fn get_all(&self, from: Collection) -> impl Stream<Item = Result<Value, Error>> {
        let first = Some((from, None, Tokens::default()));
        let pages = stream::try_unfold(first, move |next| async move {
            let Some((from, continue_token, mut tokens)) = next else { return Ok::<_, Error>(None) };
            let params = ListParams { limit: Some(UNPRUNED_PAGE), continue_token, ..ListParams::default() };
            let Page { metadata, items } = serde_json::from_str(&self.send(from.0.list(&params)).await?)?;
            let token = metadata.next.filter(|token| !token.is_empty());
            token.iter().try_for_each(|token| tokens.follow(token))?;
            Ok(Some((stream::iter(items).map(Ok), token.map(|token| (from, Some(token), tokens)))))
        });
        pages.try_flatten()
    }

    /// Checks the permission to watch, with a watch that matches nothing and ends after a second.
    pub(crate) async fn try_watch(&self, collection: &Collection) -> Result<(), Error> {
        let params = WatchParams::default().timeout(1).fields("metadata.name=-").disable_bookmarks();
        self.send(collection.0.watch(&params, "")).await.map(drop)
    }

    pub async fn create<R: DeserializeOwned>(&self, into: &Collection, object: &impl Serialize) -> Result<R, Error> {
        Ok(serde_json::from_str(&self.send(into.0.create(&post_params(), serde_json::to_vec(object)?)).await?)?)
    }

    pub async fn replace(
        &self,
        within: &Collection,
        target: Target<'_>,
        object: &impl Serialize,
    ) -> Result<Value, Error> {
        let body = serde_json::to_vec(object)?;
        let request = match target {
            Target::Object(name) => within.0.replace(name, &post_params(), body),
            Target::Status(name) => within.0.replace_subresource("status", name, &post_params(), body),
        };
        Ok(serde_json::from_str(&self.send(request).await?)?)
    }

    pub async fn merge_patch(
        &self,
        within: &Collection,
        target: Target<'_>,
        patch: &impl Serialize,
    ) -> Result<(), Error> {
        self.send(patch_request(within, target, patch, false)).await.map(drop)
    }

    pub async fn json_patch(
        &self,
        within: &Collection,
        target: Target<'_>,
        operations: &[impl Serialize],
    ) -> Result<(), Error> {
        // The request differs from a merge patch only in its content type.
        let request = patch_request(within, target, &operations, false).map(|mut request| {
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json-patch+json"));
            request
        });
        self.send(request).await.map(drop)
    }

    pub async fn delete(&self, from: &Collection, name: &str, params: &DeleteParams) -> Result<(), Error> {
        self.send(from.0.delete(name, params)).await.map(drop)
    }

    /// Asks whether the API server would accept a merge patch. Nothing is stored.
    pub async fn try_patch(
        &self,
        within: &Collection,
        target: Target<'_>,
        patch: &impl Serialize,
    ) -> Result<(), Error> {
        self.send(patch_request(within, target, patch, true)).await.map(drop)
    }

    /// Asks whether the API server would create this object. Nothing is stored.
    pub(crate) async fn try_create(&self, into: &Collection, json: String) -> Result<(), Error> {
        self.send(into.0.create(&PostParams { dry_run: true, ..post_params() }, json.into())).await.map(drop)
    }

    async fn send(&self, request: BuiltRequest) -> Result<String, Error> {
        let request = request.map_err(|error| Error::Config(error.to_string()))?;
        self.in_time(async {
            // `request_text` would hold a page of a list three times over.
            let stream = self.client.request_stream(request).await?;
            let mut bytes = Vec::new();
            copy_buf(stream, &mut bytes).await.map_err(kube::Error::ReadEvents)?;
            String::from_utf8(bytes).map_err(kube::Error::FromUtf8)
        })
        .await
    }

    async fn in_time<T>(&self, work: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
        match tokio::time::timeout(self.timeout, work).await {
            Ok(answer) => answer.map_err(|error| self.explain(&error)),
            Err(_) => Err(Error::Timeout { server: self.server.clone(), seconds: self.timeout.as_secs_f32() }),
        }
    }

    pub(crate) fn explain(&self, error: &kube::Error) -> Error {
        match error {
            // As a refusal, this would look like a missing permission of the impersonated user.
            kube::Error::Api(status) if status.code == 403 && status.message.contains("cannot impersonate") => {
                Error::Credentials(status.message.trim().into())
            }
            kube::Error::Api(status) => {
                Error::Refused { code: status.code, message: redact::text(status.message.trim()).into() }
            }
            kube::Error::Auth(error) => Error::Config(error.to_string()),
            kube::Error::SerdeError(error) => Error::Garbled(error.to_string()),
            kube::Error::Service(cause) if let Some(inner) = cause.downcast_ref::<Error>() => inner.clone(),
            other => {
                let why = tls::server_limit(other).unwrap_or_else(|| root_cause(other));
                let route = self.proxy.as_ref().map(|host| format!(" (through the proxy {host})")).unwrap_or_default();
                Error::Unreachable { server: self.server.clone(), why: why + &route }
            }
        }
    }
}
