//! The connection to the API server, and its errors in an operator's words.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use http::{Method, Request};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::Value;

/// Longer than a watch's own timeout, so that it ends only a connection that has gone silent.
const READ_TIMEOUT: Duration = Duration::from_secs(crate::wire::WATCH_SECONDS as u64 + 15);

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// For each request but a watch. Zero is no limit.
    pub request_timeout: Duration,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load the kubeconfig: {0}")]
    Config(String),
    #[error("cannot reach the API server at {server}: {why}")]
    Unreachable { server: String, why: String },
    #[error("the API server at {server} did not answer in {seconds} s")]
    Timeout { server: String, seconds: f32 },
    #[error("the API server refused the request ({code}): {message}")]
    Refused { code: u16, message: String },
    #[error("the API server's answer does not decode: {0}")]
    Garbled(String),
    #[error("the cluster has no Plan CRD (plans.upgrade.cattle.io): is system-upgrade-controller installed?")]
    NoPlanCrd,
}

impl Error {
    /// The HTTP status, if the API server answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    server: String,
    timeout: Duration,
}

/// The innermost cause, which is the one that says something.
fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn usual_kubeconfigs() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => vec![env::home_dir().unwrap_or_else(|| "~".into()).join(".kube/config")],
    }
}

impl Connection {
    /// Finds the cluster as kubectl does: the flag, `KUBECONFIG`, `~/.kube/config`, then the pod's ServiceAccount.
    pub async fn open(&self) -> Result<Cluster, Error> {
        let failed = |error: kube::config::KubeconfigError| Error::Config(error.to_string());
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let paths = self.kubeconfig.clone().map_or_else(usual_kubeconfigs, |path| vec![path]);
        // A list may name files that are not there. One that is there and broken must not lead to another cluster.
        let present: Vec<&PathBuf> = paths.iter().filter(|path| !matches!(path.try_exists(), Ok(false))).collect();
        let mut config = if present.is_empty() {
            let in_pod = (self.kubeconfig.is_none() && self.context.is_none()).then(Config::incluster);
            let tried = planwatch_engine::text::list(paths.iter().map(|path| path.display()));
            in_pod.and_then(Result::ok).ok_or_else(|| Error::Config(format!("no such file: {tried}")))?
        } else {
            let file =
                present.iter().try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?));
            Config::from_custom_kubeconfig(file.map_err(failed)?, &options).await.map_err(failed)?
        };
        config.read_timeout = Some(READ_TIMEOUT.max(self.request_timeout));
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = Client::try_from(config).map_err(|error| Error::Config(error.to_string()))?;
        let timeout = if self.request_timeout.is_zero() { Duration::MAX } else { self.request_timeout };
        Ok(Cluster { client, server, timeout })
    }
}

impl Cluster {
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

    async fn write(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Value, Error> {
        let path = format!("{path}?fieldManager=planwatch");
        Ok(serde_json::from_str(&self.request(method, &path, content_type, serde_json::to_vec(body)?).await?)?)
    }

    async fn request(&self, method: Method, path: &str, content_type: &str, body: Vec<u8>) -> Result<String, Error> {
        let request = Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, content_type);
        let request = request.body(body).map_err(|error| self.explain(&kube::Error::HttpError(error)))?;
        match tokio::time::timeout(self.timeout, self.client.request_text(request)).await {
            Ok(answer) => answer.map_err(|error| self.explain(&error)),
            Err(_) => Err(Error::Timeout { server: self.server.clone(), seconds: self.timeout.as_secs_f32() }),
        }
    }

    pub(crate) fn explain(&self, error: &kube::Error) -> Error {
        match error {
            kube::Error::Api(status) => Error::Refused { code: status.code, message: status.message.trim().into() },
            kube::Error::Auth(error) => Error::Config(error.to_string()),
            kube::Error::SerdeError(error) => Error::Garbled(error.to_string()),
            other => Error::Unreachable { server: self.server.clone(), why: root_cause(other) },
        }
    }
}
