//! Finding the control plane's programs, or installing them.

mod debian;
mod download;
pub(crate) mod node;

use std::{
    env,
    fs::{self, File},
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::process::run;

pub(crate) const KUBERNETES_VERSION: &str = "1.34.3";
const ETCD_VERSION: &str = "3.4.16";
const KUBERNETES: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

/// Directories that together hold every program, in order of preference.
pub(crate) struct Binaries(Vec<PathBuf>);

impl Binaries {
    /// With a `version`, programs of any other are passed over.
    pub fn locate(version: Option<&str>) -> Result<Self> {
        let version = version.map(|version| version.trim_start_matches('v'));
        let installed = Self::installed();
        if installed.is_complete() && version.is_none_or(|version| installed.has_version(version)) {
            return Ok(installed);
        }
        Self::cached(&cache_dir()?, version.unwrap_or(KUBERNETES_VERSION), install)
    }

    pub fn command(&self, name: &str) -> Result<Command> {
        Ok(Command::new(self.find(name).with_context(|| format!("{name} is missing"))?))
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let mut paths = self.0.iter().map(|dir| dir.join(name));
        path::absolute(paths.find(|path| path.is_file())?).ok()
    }

    fn installed() -> Self {
        let lists = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(env::var_os);
        Self(lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).collect())
    }

    fn cached(cache: &Path, version: &str, install: impl Fn(&Path, &str) -> Result<()>) -> Result<Self> {
        ensure!(
            version.split('.').map(|part| part.parse::<u16>().is_ok()).eq([true; 3]),
            "the Kubernetes version must look like {KUBERNETES_VERSION}, not {version:?}"
        );
        let folder = format!("kubernetes-{version}-etcd-{ETCD_VERSION}");
        Self::once(cache, &folder, Self::is_complete, |prefix| install(prefix, version))
    }

    /// Installs into a folder of the cache, unless that has been done.
    fn once(
        cache: &Path,
        folder: &str,
        is_whole: impl Fn(&Self) -> bool,
        install: impl Fn(&Path) -> Result<()>,
    ) -> Result<Self> {
        fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
        let lock = File::create(cache.join("lock"))?;
        lock.lock()?;

        let prefix = cache.join(folder);
        let binaries = Self(vec![prefix.join("bin")]);
        // Written last, so that an interrupted installation is never mistaken for a whole one.
        let finished = prefix.join("finished");
        if !(finished.exists() && is_whole(&binaries)) {
            if prefix.exists() {
                fs::remove_dir_all(&prefix)?;
            }
            install(&prefix)?;
            ensure!(is_whole(&binaries), "programs are missing from {}", prefix.display());
            File::create(finished)?;
        }
        Ok(binaries)
    }

    fn is_complete(&self) -> bool {
        KUBERNETES.iter().chain(&["etcd"]).all(|name| self.find(name).is_some())
    }

    fn has_version(&self, version: &str) -> bool {
        let printed = self.command("kube-apiserver").and_then(|mut server| run(server.arg("--version"), ""));
        printed.is_ok_and(|text| text.trim().split(['v', '-', '+']).any(|part| part == version))
    }
}

fn cache_dir() -> Result<PathBuf> {
    let dir = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = dir("PLANWATCH_CACHE")
        .or_else(|| Some(dir("XDG_CACHE_HOME")?.join("planwatch")))
        .or_else(|| Some(dir("HOME")?.join(".cache/planwatch")))
        .context("set PLANWATCH_CACHE to a directory for the Kubernetes binaries")?;
    Ok(path::absolute(cache)?)
}

fn install(prefix: &Path, version: &str) -> Result<()> {
    eprintln!("Installing Kubernetes {version} and etcd {ETCD_VERSION} into {}", prefix.display());
    let Some(mut create) = conda_create(prefix) else {
        return download::Releases::official()?.install(&prefix.join("bin"), version);
    };
    create.arg(format!("etcd={ETCD_VERSION}"));
    create.args(["server", "client"].map(|part| format!("kubernetes-{part}={version}")));
    run(&mut create, "").map(drop)
}

/// The command that installs its further arguments into `prefix`, if there is a conda client.
fn conda_create(prefix: &Path) -> Option<Command> {
    let installed = Binaries::installed();
    let mut create = Command::new(["micromamba", "mamba", "conda"].into_iter().find_map(|name| installed.find(name))?);
    create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    create.arg(prefix);
    Some(create)
}

/// The installed program, or else the one in a conda package such as `kustomize=5.8.1`.
pub(crate) fn tool(name: &str, package: &str) -> Result<Command> {
    Binaries::installed().command(name).or_else(|_| {
        let install = |prefix: &Path| {
            eprintln!("Installing {package} into {}", prefix.display());
            let create = conda_create(prefix).with_context(|| format!("put {name} or micromamba in PATH"));
            run(create?.arg(package), "").map(drop)
        };
        let is_whole = |binaries: &Binaries| binaries.find(name).is_some();
        Binaries::once(&cache_dir()?, &package.replace('=', "-"), is_whole, install)?.command(name)
    })
}

/// The installed promtool, or else the distribution's, since conda-forge's Prometheus comes without it.
pub fn promtool() -> Result<Command> {
    const NAME: &str = "promtool";
    Binaries::installed().command(NAME).or_else(|_| {
        // Debian 13 moved it into a package of its own.
        let install = |prefix: &Path| debian::unpack(&[NAME], &[&[NAME, "prometheus"]], prefix);
        let cached = Binaries::once(&cache_dir()?, NAME, |binaries| binaries.find(NAME).is_some(), install);
        cached.context("put promtool, from a Prometheus release, in PATH: apt could not supply it")?.command(NAME)
    })
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn write_programs(prefix: &Path, _version: &str) -> Result<()> {
        fs::create_dir_all(prefix.join("bin"))?;
        for name in KUBERNETES.iter().chain(&["etcd"]) {
            File::create(prefix.join("bin").join(name))?;
        }
        Ok(())
    }

    #[test]
    fn an_interrupted_installation_is_redone_and_a_finished_one_is_reused() -> Result<()> {
        let cache = tempfile::tempdir()?;
        let interrupted = |prefix: &Path, version: &str| {
            write_programs(prefix, version)?;
            bail!("interrupted")
        };
        assert!(Binaries::cached(cache.path(), "1.2.3", interrupted).is_err());
        assert!(Binaries::cached(cache.path(), "1.2.3", interrupted).is_err());
        Binaries::cached(cache.path(), "1.2.3", write_programs)?;
        assert!(Binaries::cached(cache.path(), "1.2.3", interrupted)?.is_complete());
        Ok(())
    }

    #[test]
    fn a_version_that_is_not_three_numbers_is_refused() -> Result<()> {
        let cache = tempfile::tempdir()?;
        let error = Binaries::cached(cache.path(), "latest", write_programs).err().context("accepted")?;
        assert!(error.to_string().contains("\"latest\""), "{error}");
        Ok(())
    }
}
