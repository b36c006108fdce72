//! Deletions, and writes that are only tried.

use http::Method;
use serde_json::Value;

use super::cluster::Cluster;
use super::error::Error;

impl Cluster {
    /// `options` is a `DeleteOptions`, which can hold preconditions.
    pub async fn delete(&self, path: &str, options: &Value) -> Result<(), Error> {
        let body = serde_json::to_vec(options)?;
        let answer = async { self.open(Method::DELETE, path, "application/json", body).await?.text().await };
        self.in_time(answer).await.map(drop)
    }

    /// Asks whether the API server would accept a merge patch. Nothing is stored.
    pub async fn try_patch(&self, path: &str, patch: &Value) -> Result<(), Error> {
        self.dry_run(path, true, patch.to_string()).await
    }
}
