//! A blocking client that speaks JSON.

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::json::Json;

/// Where SUC and its Plans live, and the namespace of a new [`Api`].
pub const NAMESPACE: &str = "system-upgrade";

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    root: &'static str,
    pub plural: &'static str,
    namespaced: bool,
}

impl Kind {
    pub const fn namespaced(root: &'static str, plural: &'static str) -> Self {
        Self { root, plural, namespaced: true }
    }

    pub const fn global(root: &'static str, plural: &'static str) -> Self {
        Self { root, plural, namespaced: false }
    }
}

pub const BUDGET: Kind = Kind::namespaced("/apis/policy/v1", "poddisruptionbudgets");
pub const CLAIM: Kind = Kind::namespaced("/api/v1", "persistentvolumeclaims");
pub const CRD: Kind = Kind::global("/apis/apiextensions.k8s.io/v1", "customresourcedefinitions");
pub const DEPLOYMENT: Kind = Kind::namespaced("/apis/apps/v1", "deployments");
pub const EVENT: Kind = Kind::namespaced("/apis/events.k8s.io/v1", "events");
pub const JOB: Kind = Kind::namespaced("/apis/batch/v1", "jobs");
pub const NAMESPACES: Kind = Kind::global("/api/v1", "namespaces");
pub const NODE: Kind = Kind::global("/api/v1", "nodes");
pub const PLAN: Kind = Kind::namespaced("/apis/upgrade.cattle.io/v1", "plans");
pub const POD: Kind = Kind::namespaced("/api/v1", "pods");
pub const REPORT: Kind = Kind::namespaced("/apis/planwatch.dev/v1alpha1", "planreports");
pub const SERVICE_ACCOUNT: Kind = Kind::namespaced("/api/v1", "serviceaccounts");
pub const STATEFUL_SET: Kind = Kind::namespaced("/apis/apps/v1", "statefulsets");
pub const VOLUME: Kind = Kind::global("/api/v1", "persistentvolumes");

/// In every method, `name` may end in a subresource, as in `agent/status`.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    runtime: Arc<Runtime>,
    namespace: String,
    /// When any user of this connection last wrote.
    written: Arc<Mutex<Instant>>,
}

impl Api {
    pub fn connect(kubeconfig: &Path) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let client = runtime.block_on(async {
            let file = Kubeconfig::read_from(kubeconfig)?;
            let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
            config.proxy_url = None;
            anyhow::Ok(kube::Client::try_from(config)?)
        })?;
        let written = Arc::new(Mutex::new(Instant::now()));
        Ok(Self { client, runtime: Arc::new(runtime), namespace: NAMESPACE.into(), written })
    }

    pub(crate) fn quiet_for(&self) -> Duration {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }

    /// The same connection in another namespace. An empty one lists across all.
    #[must_use]
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// The object, or null if there is none.
    pub fn get(&self, kind: Kind, name: &str) -> Result<Value> {
        null_if_absent(self.send("GET", &self.path(kind, name), &Value::Null))
    }

    pub fn list(&self, kind: Kind) -> Result<Vec<Value>> {
        self.select(kind, "")
    }

    /// Lists by label selector.
    pub fn select(&self, kind: Kind, labels: &str) -> Result<Vec<Value>> {
        Ok(self.select_whole(kind, labels)?["items"].items().to_vec())
    }

    /// The list itself, which alone says of what kind its items are.
    pub fn select_whole(&self, kind: Kind, labels: &str) -> Result<Value> {
        self.send("GET", &format!("{}?labelSelector={labels}", self.path(kind, "")), &Value::Null)
    }

    pub fn create(&self, kind: Kind, object: &Value) -> Result<Value> {
        self.send("POST", &self.path(kind, ""), object)
    }

    /// Replaces the object, under its resourceVersion if it carries one.
    pub fn replace(&self, kind: Kind, name: &str, object: &Value) -> Result<Value> {
        self.send("PUT", &self.path(kind, name), object)
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<Value> {
        self.send("PATCH", &self.path(kind, name), patch)
    }

    /// Deletes the object if it exists, and its dependents in the background.
    pub fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        self.delete_with(kind, name, &serde_json::json!({"propagationPolicy": "Background"}))
    }

    pub fn delete_with(&self, kind: Kind, name: &str, options: &Value) -> Result<()> {
        null_if_absent(self.send("DELETE", &self.path(kind, name), options)).map(drop)
    }

    /// Any request. An answer that is not JSON comes back as a string.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        if method != "GET" {
            *self.written.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? };
        let request =
            http::Request::builder().method(method).uri(path).header("content-type", content_type).body(body)?;
        let text = self
            .runtime
            .block_on(async { anyhow::Ok(tokio::time::timeout(TIMEOUT, self.client.request_text(request)).await??) })
            .with_context(|| format!("{method} {path}"))?;
        Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    fn path(&self, kind: Kind, name: &str) -> String {
        let Kind { root, plural, namespaced } = kind;
        let scope = if namespaced && !self.namespace.is_empty() {
            format!("/namespaces/{}", self.namespace)
        } else {
            String::new()
        };
        format!("{root}{scope}/{plural}/{name}").trim_end_matches('/').into()
    }
}

fn null_if_absent(answer: Result<Value>) -> Result<Value> {
    answer.or_else(|error| match error.downcast_ref() {
        Some(kube::Error::Api(status)) if status.code == 404 => Ok(Value::Null),
        _ => Err(error),
    })
}
