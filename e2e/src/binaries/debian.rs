//! A program out of a Debian or Ubuntu package, without root.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::process::run;

/// Puts `program` into `prefix/bin`, from the first of `packages` that apt has.
pub(super) fn unpack(program: &str, packages: &[&str], prefix: &Path) -> Result<()> {
    eprintln!("Installing {program} into {}", prefix.display());
    fs::create_dir_all(prefix.join("bin"))?;
    let work = tempfile::tempdir_in(prefix)?;
    // The system's own lists may be absent or outdated, and only root can renew them.
    let lists = work.path().join("lists");
    fs::create_dir_all(lists.join("partial"))?;
    let apt = |arguments: &[&str]| {
        let mut apt = Command::new("apt-get");
        apt.arg("-o").arg(format!("Dir::State::Lists={}", lists.display()));
        apt.arg("-o").arg(format!("Dir::Cache={}", work.path().display()));
        run(apt.current_dir(&work).args(arguments), "")
    };
    apt(&["update"])?;
    let (first, others) = packages.split_first().context("no package is named")?;
    others.iter().fold(apt(&["download", first]), |done, other| done.or_else(|_| apt(&["download", other])))?;
    run(Command::new("sh").current_dir(&work).args(["-c", "dpkg-deb --extract ./*.deb root"]), "")?;
    let unpacked = work.path().join("root/usr/bin").join(program);
    fs::rename(unpacked, prefix.join("bin").join(program)).with_context(|| format!("the package holds no {program}"))
}
