//! Requests to the API server.

use std::time::Duration;

use futures::io::copy_buf;
use http::{Method, Request};
use kube::Client;
use planwatch_engine::{ClusterName, redact};
use serde_json::Value;

use super::error::Error;
use super::tls;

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

/// The innermost cause, which is the one that says something.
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

    pub async fn get(&self, path: &str) -> Result<Value, Error> {
        Ok(serde_json::from_str(&self.get_text(path).await?)?)
    }

    pub async fn get_text(&self, path: &str) -> Result<String, Error> {
        self.request(Method::GET, path, "application/json", Vec::new()).await
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.write(Method::POST, path, "application/json", object).await
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.write(Method::PUT, path, "application/json", object).await
    }

    /// Sends a JSON patch if `patch` is a list, and else a merge patch.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value, Error> {
        let kind = if patch.is_array() { "application/json-patch+json" } else { "application/merge-patch+json" };
        self.write(Method::PATCH, path, kind, patch).await
    }

    /// `options` is a `DeleteOptions`, which can hold preconditions.
    pub async fn delete(&self, path: &str, options: &Value) -> Result<(), Error> {
        self.request(Method::DELETE, path, "application/json", serde_json::to_vec(options)?).await.map(drop)
    }

    /// Asks whether the API server would accept a merge patch. Nothing is stored.
    pub async fn try_patch(&self, path: &str, patch: &Value) -> Result<(), Error> {
        self.dry_run(path, true, patch.to_string()).await
    }

    /// Has the API server judge a creation, or a merge patch, and store nothing.
    pub(crate) async fn dry_run(&self, path: &str, is_patch: bool, body: String) -> Result<(), Error> {
        let (method, kind) =
            if is_patch { (Method::PATCH, "application/merge-patch+json") } else { (Method::POST, "application/json") };
        self.request(method, &format!("{path}?dryRun=All&fieldManager=planwatch"), kind, body.into()).await.map(drop)
    }

    async fn write(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager=planwatch");
        Ok(serde_json::from_str(&self.request(method, &path, content_type, serde_json::to_vec(body)?).await?)?)
    }

    async fn request(&self, method: Method, path: &str, content_type: &str, body: Vec<u8>) -> Result<String, Error> {
        let request = Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, content_type);
        self.in_time(async {
            // `request_text` would hold a page of a list three times over.
            let stream = self.client.request_stream(request.body(body).map_err(kube::Error::HttpError)?).await?;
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
