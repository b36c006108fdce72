//! From a kubeconfig to a client.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use super::cluster::{Cluster, WATCH_SECONDS};
use super::error::Error;

/// Longer than a watch's own timeout, so that it ends only a connection that has gone silent.
const READ_TIMEOUT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 15);

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// For each request but a watch. Zero is no limit.
    pub request_timeout: Duration,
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
