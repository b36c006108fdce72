//! The images that the nodes pull.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::json;

use super::registry::{Image, Registry};
use crate::{Outcome, binary, objects::NEW_VERSION, process::run, suc::KUBECTL_IMAGE};

/// A workload that does nothing until it is told to end.
pub const IDLE_IMAGE: &str = "library/pause:1";

/// Publishes what every rollout needs, and gives the image that plays k3s-upgrade.
pub(super) fn publish(registry: &Registry, busybox: &Path, kubectl: &Path) -> Result<Image> {
    let shell = registry.layer(|root| {
        copy(busybox, &root.join("bin/busybox"))?;
        let applets = run(Command::new(busybox).arg("--list"), "")?;
        let mut applets = applets.lines().filter(|applet| *applet != "busybox");
        Ok(applets.try_for_each(|applet| symlink("busybox", root.join("bin").join(applet)))?)
    })?;
    let kubectl = registry.layer(|root| {
        copy(kubectl, &root.join("bin/kubectl"))?;
        // ldd does not list the loader of a program that needs no library, as this one.
        copy_libraries(Path::new("/bin/sh"), root)
    })?;
    let script = registry.layer(|root| Ok(fs::write(root.join("k3s-upgrade"), include_str!("k3s-upgrade.sh"))?))?;

    let idle = ["/bin/sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait"];
    registry.push(IDLE_IMAGE, &Image::new(&[&shell], json!({"Entrypoint": idle})))?;
    registry.push(KUBECTL_IMAGE, &Image::new(&[&shell, &kubectl], json!({"Entrypoint": ["/bin/kubectl"]})))?;
    let config = json!({"Entrypoint": ["/k3s-upgrade"], "Cmd": ["upgrade"], "Env": ["PATH=/bin"]});
    let upgrader = Image::new(&[&shell, &kubectl, &script], config);
    registry.push(&format!("rancher/k3s-upgrade:{}", NEW_VERSION.replace('+', "-")), &upgrader)?;
    Ok(upgrader)
}

/// Publishes the binary under test as the Dockerfile packs it. One that is not static gets its libraries too.
pub(super) fn publish_planwatch(registry: &Registry) -> Result<()> {
    let program = binary()?;
    let layer = registry.layer(|root| {
        copy(&program, &root.join("planwatch"))?;
        copy_libraries(&program, root)
    })?;
    let config = json!({"User": "65532:65532", "Entrypoint": ["/planwatch"], "Cmd": ["run", "--listen=:8080"]});
    registry.push(concat!("library/planwatch:", env!("CARGO_PKG_VERSION")), &Image::new(&[&layer], config))
}

fn copy_libraries(program: &Path, root: &Path) -> Result<()> {
    // It fails for a static program, and lists nothing.
    let listed = Outcome::of(Command::new("ldd").arg(program))?.stdout;
    let mut libraries = listed.split_whitespace().filter_map(|word| word.strip_prefix('/'));
    libraries.try_for_each(|library| copy(&Path::new("/").join(library), &root.join(library)))
}

pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("no folder to copy into")?)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display())).map(drop)
}
