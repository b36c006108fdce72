//! system-upgrade-controller: a stand-in, or the real one when `SUC_BIN` names it.

mod crd;
mod job;
mod selection;
mod stand_in;
mod steps;
mod window;

use std::{
    env, path,
    process::Command,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Result, ensure};

pub use self::{
    crd::{ConditionList, PLAN_CRD, install_crd},
    job::upgrade_job,
    selection::{rank, selects},
    steps::KUBECTL_IMAGE,
};
use crate::{
    Cluster,
    api::{CRD, NAMESPACE},
    json::Json,
    process::Process,
    ticker::Ticker,
};

pub const PLAN_LABEL: &str = "upgrade.cattle.io/plan";
pub const NODE_LABEL: &str = "upgrade.cattle.io/node";
const CONTROLLER_LABEL: &str = "upgrade.cattle.io/controller";
const VERSION_LABEL: &str = "upgrade.cattle.io/version";
const NAME: &str = "system-upgrade-controller";

/// The label that holds a Plan's hash, on its Jobs and on the nodes it has upgraded.
pub fn hash_label(plan: &str) -> String {
    format!("plan.upgrade.cattle.io/{plan}")
}

/// The defaults are those of SUC's stock manifest.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub deadline_seconds: u32,
    pub ttl_seconds: u32,
    pub backoff_limit: u32,
    /// The real SUC installs its own CRD and ignores this.
    pub conditions: ConditionList,
}

impl Default for Settings {
    fn default() -> Self {
        Self { deadline_seconds: 900, ttl_seconds: 900, backoff_limit: 99, conditions: ConditionList::Map }
    }
}

/// To restart it, drop it and start another.
pub struct Suc {
    real: Option<Process>,
    /// The stand-in holds this lock through each pass.
    frozen: Arc<Mutex<bool>>,
    _stand_in: Option<Ticker>,
}

impl Suc {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        Self::start_with(cluster, Settings::default())
    }

    /// Returns once SUC has written its CRD, as it does at every start.
    pub fn start_with(cluster: &Cluster, settings: Settings) -> Result<Self> {
        let Some(binary) = env::var_os("SUC_BIN").filter(|path| !path.is_empty()) else {
            install_crd(cluster, settings.conditions)?;
            let mut stand_in = stand_in::StandIn::new(cluster.api.clone(), settings);
            let frozen = Arc::new(Mutex::new(false));
            let shared = Arc::clone(&frozen);
            let ticker = Ticker::start(cluster.api.clone(), cluster.sandbox().new_log("suc")?.1, move || {
                let frozen = shared.lock().unwrap_or_else(PoisonError::into_inner);
                if *frozen { Ok(Vec::new()) } else { stand_in.pass() }
            });
            return Ok(Self { real: None, frozen, _stand_in: Some(ticker) });
        };
        let mut command = Command::new(path::absolute(binary)?);
        command.args(["--namespace", NAMESPACE, "--name", NAME, "--kubeconfig"]).arg(cluster.kubeconfig());
        for (name, value) in [
            ("ACTIVE_DEADLINE_SECONDS", settings.deadline_seconds),
            ("TTL_SECONDS_AFTER_FINISH", settings.ttl_seconds),
            ("BACKOFF_LIMIT", settings.backoff_limit),
        ] {
            command.env(format!("SYSTEM_UPGRADE_JOB_{name}"), value.to_string());
        }
        let process = cluster.sandbox().spawn("suc", &mut command)?;
        cluster.wait_for("SUC runs its controllers", || {
            ensure!(process.log()?.contains("Kind=Plan controller"), "it has not logged so");
            ensure!(cluster.api.get(CRD, PLAN_CRD)?.is("Established"), "its CRD is not established");
            Ok(())
        })?;
        Ok(Self { real: Some(process), frozen: Arc::default(), _stand_in: None })
    }

    /// Stops it where it is, as a hung process would be, or lets it go on.
    pub fn set_frozen(&self, frozen: bool) -> Result<()> {
        *self.frozen.lock().unwrap_or_else(PoisonError::into_inner) = frozen;
        self.real.iter().try_for_each(|process| process.signal(if frozen { "STOP" } else { "CONT" }))
    }

    /// What the real one has logged.
    pub fn log(&self) -> Result<String> {
        self.real.as_ref().map_or_else(|| Ok(String::new()), Process::log)
    }

    pub fn is_real(&self) -> bool {
        self.real.is_some()
    }
}
