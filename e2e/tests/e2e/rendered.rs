//! `manifests/install*.yaml` are what `config/` renders.

use std::{env, fs};

use anyhow::Result;
use planwatch_e2e::install::{render, shipped};

#[test]
fn the_install_manifests_are_up_to_date() -> Result<()> {
    for (folder, name) in [
        ("config/default", "install"),
        ("config/overlays/below-1.30", "install-below-1.30"),
        ("config/overlays/namespaced", "install-namespaced"),
        ("config/overlays/reports-only", "install-reports-only"),
        ("config/overlays/unconfined", "install-unconfined"),
    ] {
        let path = shipped(&format!("manifests/{name}.yaml"));
        let text = format!("# Rendered from {folder} by `make manifests`.\n{}", render(folder)?);
        if env::var("UPDATE").is_ok_and(|update| update == "1") {
            fs::write(&path, &text)?;
        }
        assert!(fs::read_to_string(&path)? == text, "manifests/{name}.yaml is stale: run `make manifests`");
    }
    Ok(())
}
