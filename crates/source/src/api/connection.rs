//! From a kubeconfig to a client.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use kube::Config;
use kube::config::{AuthInfo, Kubeconfig};

use super::cluster::{Cluster, WATCH_SECONDS};
use super::error::Error;
use super::{credentials, kubeconfig, proxy};

/// Longer than a watch's own timeout, so that it ends only a connection that has gone silent.
const READ_TIMEOUT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 15);

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// For each request but a watch. Zero is no limit.
    pub request_timeout: Duration,
    pub impersonate: Impersonation,
}

/// Whom to act as. Each part that is given replaces the kubeconfig's.
#[derive(Clone, Debug, Default)]
pub struct Impersonation {
    pub user: Option<String>,
    pub groups: Vec<String>,
    pub uid: Option<String>,
}

fn usual_kubeconfigs() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => vec![env::home_dir().unwrap_or_else(|| "~".into()).join(".kube/config")],
    }
}

/// The URL without a user and a password, since reports and snapshots carry it.
fn shown(url: &http::Uri) -> String {
    let place = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{place}{}", url.scheme_str().unwrap_or_default(), url.path().trim_end_matches('/'))
}

impl Connection {
    /// Finds the cluster as kubectl does: the flag, `KUBECONFIG`, `~/.kube/config`, then the pod's ServiceAccount.
    pub async fn open(&self) -> Result<Cluster, Error> {
        let (context, (mut config, proxy_url)) = if let Some(file) = self.read()? {
            let name = self.context.clone().or_else(|| file.current_context.clone());
            let name =
                name.ok_or_else(|| Error::Config("it has no current context: choose one with --context".into()))?;
            let settings = kubeconfig::resolve(file, &name)?;
            (Some(name), settings)
        } else {
            let in_pod = (self.kubeconfig.is_none() && self.context.is_none()).then(Config::incluster);
            (None, (in_pod.and_then(Result::ok).ok_or_else(|| self.no_file())?, None))
        };
        // A pod's own API server is never behind the proxy that its environment names for the outside.
        if context.is_some() {
            config.proxy_url = proxy::choose(&config.cluster_url, proxy_url)?;
        }
        config.read_timeout = Some(READ_TIMEOUT.max(self.request_timeout));
        self.impersonate.apply(&mut config.auth_info)?;
        let server = shown(&config.cluster_url);
        let proxy = config.proxy_url.as_ref().and_then(|url| url.host()).map(String::from);
        let timeout = if self.request_timeout.is_zero() { Duration::MAX } else { self.request_timeout };
        Ok(Cluster { client: credentials::client(config).await?, context, server, proxy, timeout })
    }

    /// The names of the kubeconfig's contexts, sorted.
    pub fn contexts(&self) -> Result<Vec<String>, Error> {
        let file = self.read()?.ok_or_else(|| self.no_file())?;
        Ok(file.contexts.into_iter().map(|named| named.name).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.kubeconfig.clone().map_or_else(usual_kubeconfigs, |path| vec![path])
    }

    /// The files merged, if there is any.
    fn read(&self) -> Result<Option<Kubeconfig>, Error> {
        // A list may name files that are not there. One that is there and broken must not lead to another cluster.
        self.paths().iter().filter(|path| !matches!(path.try_exists(), Ok(false))).try_fold(None, |all, path| {
            let merged = Kubeconfig::merge(all.unwrap_or_default(), kubeconfig::read(path)?);
            merged.map(Some).map_err(|error| Error::Config(format!("{}: {error}", path.display())))
        })
    }

    fn no_file(&self) -> Error {
        let tried = planwatch_engine::text::list(self.paths().iter().map(|path| path.display()));
        Error::Config(format!("no such file: {tried}"))
    }
}

impl Impersonation {
    fn apply(&self, user: &mut AuthInfo) -> Result<(), Error> {
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.is_empty());
        user.impersonate = given(&self.user).or(user.impersonate.take());
        user.impersonate_uid = given(&self.uid).or(user.impersonate_uid.take());
        if !self.groups.is_empty() {
            user.impersonate_groups = Some(self.groups.clone());
        }
        let has_groups = user.impersonate_groups.as_ref().is_some_and(|groups| !groups.is_empty());
        if user.impersonate.is_none() && (has_groups || user.impersonate_uid.is_some()) {
            return Err(Error::Credentials("to act as a group or a UID, also name a user with --as".into()));
        }
        Ok(())
    }
}
