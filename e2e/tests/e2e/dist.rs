//! The archive that `make dist` builds, used as someone without a checkout would.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use planwatch_e2e::{
    Cluster, Kubelet, Suc,
    api::PLAN,
    json::Json,
    objects::{NEW_VERSION, worker},
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs a release build: run `make test-dist`"]
fn the_unpacked_archive_is_a_kubectl_plugin_that_previews_a_rollout() -> Result<()> {
    let archive = PathBuf::from(env::var("PLANWATCH_ARCHIVE").context("no PLANWATCH_ARCHIVE: run `make test-dist`")?);
    let (dist, name) = archive.parent().zip(archive.file_name().and_then(|name| name.to_str())).context("no file")?;
    let home = tempfile::tempdir()?;
    let (dist_word, home_word) = (dist.to_string_lossy(), home.path().to_string_lossy());
    let (dist_word, home_word) = (shlex::try_quote(&dist_word)?, shlex::try_quote(&home_word)?);
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);

    cluster.shell(&format!("cd {dist_word} && sha256sum --check SHA256SUMS && tar -xzf {name} -C {home_word}"))?;
    let manifest: Value = serde_saphyr::from_str(&fs::read_to_string(dist.join("planwatch.yaml"))?)?;
    let mut platforms = manifest["spec"]["platforms"].items().iter();
    let platform = platforms.find(|platform| platform["uri"].text().ends_with(name)).context("not in the manifest")?;
    let digest = cluster.shell(&format!("sha256sum < {dist_word}/{name}"))?;
    assert_eq!(digest.split(' ').next(), platform["sha256"].as_str());
    for file in platform["files"].items() {
        cluster.shell(&format!("cd {home_word} && ls {}", file["from"].text()))?;
    }
    // krew refuses an archive with a link in it.
    let listing = cluster.shell(&format!("tar -tvzf {dist_word}/{name}"))?;
    assert!(listing.lines().count() == 5 && listing.lines().all(|line| line.starts_with('-')), "{listing}");
    let notices = fs::read_to_string(home.path().join("THIRD-PARTY-NOTICES.txt"))?;
    assert!(notices.contains("\nrustls v") && notices.contains("GNU LESSER GENERAL PUBLIC LICENSE"));

    cluster.add_nodes([worker("worker-1")])?;
    let mut plan = windowed_plan();
    plan["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &plan)?;
    // Nothing else is on the PATH, so no other planwatch can answer.
    let run = |line: &str| cluster.shell(&format!("cd {home_word} && export PATH={home_word} && {line}"));
    assert_eq!(run("planwatch --version")?.trim(), format!("planwatch {}", env!("CARGO_PKG_VERSION")));
    let preview = run("kubectl planwatch preview")?;
    assert!(preview.contains(NEW_VERSION) && preview.contains("worker-1") && !preview.contains("STALLS"), "{preview}");

    cluster.kubectl("create deployment web --image=example.com/web")?;
    cluster.kubectl("create poddisruptionbudget web --selector=app=web --min-available=1")?;
    cluster.kubectl("rollout status deployment/web")?;
    let preview = run("kubectl planwatch preview; echo exit $?")?;
    assert!(preview.contains("STALLS") && preview.trim_end().ends_with("exit 1"), "{preview}");
    Ok(())
}
