//! The programs of a real node.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Binaries, cache_dir, conda_create, debian};
use crate::process::run;

const RUNTIME: [&str; 8] =
    ["containerd", "containerd-shim-runc-v2", "runc", "bridge", "host-local", "loopback", "docker-registry", "busybox"];
const PACKAGES: [&[&str]; 5] =
    [&["containerd"], &["runc"], &["containernetworking-plugins"], &["docker-registry"], &["busybox-static"]];

/// The folder that holds the container runtime, its network plugins, a registry and a static busybox.
pub(crate) fn runtime() -> Result<PathBuf> {
    let is_whole = |binaries: &Binaries| RUNTIME.iter().all(|name| binaries.find(name).is_some());
    let cache = cache_dir()?;
    Binaries::once(&cache, "container-runtime", is_whole, |prefix| debian::unpack(&RUNTIME, &PACKAGES, prefix))
        .context("real nodes need Debian's packages, and apt could not supply them")?;
    Ok(cache.join("container-runtime/bin"))
}

/// The kubelet of a version such as `1.34.3`.
pub(crate) fn kubelet(version: &str) -> Result<PathBuf> {
    let install = |prefix: &Path| {
        eprintln!("Installing the kubelet {version} into {}", prefix.display());
        let mut create = conda_create(prefix).context("real nodes need micromamba, mamba or conda in PATH")?;
        run(create.arg(format!("kubernetes-node={version}")), "").map(drop)
    };
    let is_whole = |binaries: &Binaries| binaries.find("kubelet").is_some();
    let installed = Binaries::once(&cache_dir()?, &format!("kubelet-{version}"), is_whole, install)?;
    installed.find("kubelet").context("the kubelet is missing")
}
