//! Programs out of Debian or Ubuntu packages, without root.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::process::run;

/// In this order, since `usr/bin` may hold only a link to the program.
const FOLDERS: [&str; 4] = ["usr/sbin", "usr/bin", "bin", "usr/lib/cni"];

/// Puts `programs` into `prefix/bin`. Each of `packages` lists the names that one may have, and the first that apt
/// knows is taken.
pub(super) fn unpack(programs: &[&str], packages: &[&[&str]], prefix: &Path) -> Result<()> {
    eprintln!("Installing {} into {}", programs.join(", "), prefix.display());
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
    for names in packages {
        let (first, others) = names.split_first().context("no package is named")?;
        others.iter().fold(apt(&["download", first]), |done, other| done.or_else(|_| apt(&["download", other])))?;
    }
    let extract = r#"for package in ./*.deb; do dpkg-deb --extract "$package" root; done"#;
    run(Command::new("sh").current_dir(&work).args(["-ec", extract]), "")?;
    for program in programs {
        let mut places = FOLDERS.iter().map(|folder| work.path().join("root").join(folder).join(program));
        let unpacked = places.find(|path| path.is_file()).with_context(|| format!("no package holds {program}"))?;
        fs::rename(unpacked, prefix.join("bin").join(program))?;
    }
    Ok(())
}
