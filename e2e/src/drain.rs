//! The real `kubectl drain`, in the background.

use anyhow::{Result, ensure};

use crate::{Cluster, process::Process};

/// Dropping it kills kubectl.
pub struct Drain(Process);

impl Drain {
    /// With SUC's default options, `--force` and these flags.
    pub fn start(cluster: &Cluster, node: &str, flags: &[&str]) -> Result<Self> {
        let mut kubectl = cluster.kubectl_command()?;
        kubectl.args(["drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--force"]).args(flags);
        cluster.sandbox().spawn(&format!("drain-{node}"), &mut kubectl).map(Self)
    }

    /// An error if kubectl has given up.
    pub fn has_finished(&mut self) -> Result<bool> {
        let Some(status) = self.0.child.try_wait()? else { return Ok(false) };
        ensure!(status.success(), "kubectl drain failed:\n{}", self.0.log()?);
        Ok(true)
    }

    pub fn was_refused(&self, pod: &str) -> Result<bool> {
        let name = format!("\"{pod}\"");
        Ok(self.0.log()?.lines().any(|line| line.contains(&name) && line.contains("disruption budget")))
    }
}
