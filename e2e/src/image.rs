//! The controller in its image, given what a kubelet would give it.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use anyhow::{Context, Result};

use crate::{Cluster, Controller, process::run};

const MOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A buildah container. Dropping it removes it.
pub struct Container {
    name: String,
}

impl Container {
    pub fn from_local_image(image: &str) -> Result<Self> {
        Ok(Self { name: run(Command::new("buildah").args(["from", "--pull-never", image]), "")?.trim().into() })
    }

    /// Runs the image's entry point as the image's user, with a token and no kubeconfig.
    pub fn spawn(&self, cluster: &Cluster, token: &str) -> Result<Controller> {
        let secrets = cluster.sandbox().path("serviceaccount");
        fs::create_dir_all(&secrets)?;
        fs::write(secrets.join("token"), token)?;
        fs::write(secrets.join("namespace"), "planwatch")?;
        fs::copy(cluster.sandbox().path("certs/apiserver.crt"), secrets.join("ca.crt"))?;

        let url = cluster.url();
        let port = url.rsplit(':').next().context("the API server has no port")?;
        let entry_point = self.inspect("{{index .OCIv1.Config.Entrypoint 0}}")?;
        let mut buildah = Command::new("buildah");
        // A chroot shares the host's loopback, where the control plane listens.
        buildah.args(["run", "--isolation=chroot", "--env=KUBERNETES_SERVICE_HOST=127.0.0.1"]);
        buildah.arg(format!("--env=KUBERNETES_SERVICE_PORT={port}"));
        buildah.arg(format!("--volume={}:{MOUNT}:ro", secrets.display()));
        // buildah hands the developer's proxy settings to the container.
        for proxy in ["HTTPS_PROXY", "https_proxy"] {
            buildah.env_remove(proxy);
        }
        Controller::spawn_command(cluster, buildah.args([&self.name, "--", &entry_point, "run"]))
    }

    /// The text of a file in it.
    pub fn read(&self, path: &str) -> Result<String> {
        // Without root, only buildah's own namespace sees the mount. Root has no subordinate IDs to make one with.
        let script = r#"cat "$(buildah mount "$0")/$1""#;
        let is_root = fs::metadata("/proc/self")?.uid() == 0;
        let (program, first): (_, &[&str]) = if is_root { ("sh", &[]) } else { ("buildah", &["unshare", "sh"]) };
        run(Command::new(program).args(first).args(["-c", script, &self.name, path]), "")
    }

    pub fn inspect(&self, template: &str) -> Result<String> {
        Ok(run(Command::new("buildah").args(["inspect", "--format", template, &self.name]), "")?.trim().into())
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let _ = run(Command::new("buildah").args(["rm", &self.name]), "");
    }
}
