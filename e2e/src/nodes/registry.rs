//! The registry that stands for docker.io, and the images in it.

use std::{
    env::consts::ARCH,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::REGISTRY_URL;
use crate::{
    Cluster,
    json::Json,
    process::{Process, run},
};

const OCI: &str = "application/vnd.oci.image";

/// An image's description: its layers, the `config` of the OCI specification, and its one architecture.
#[derive(Clone)]
pub struct Image {
    pub(super) layers: Vec<Value>,
    pub(super) config: Value,
    pub architecture: &'static str,
}

impl Image {
    pub(super) fn new(layers: &[&Value], config: Value) -> Self {
        let architecture = if ARCH == "aarch64" { "arm64" } else { "amd64" };
        Self { layers: layers.iter().copied().cloned().collect(), config, architecture }
    }
}

/// Images are written straight into its storage, which spares compressing and uploading them.
pub struct Registry {
    storage: PathBuf,
    _process: Process,
}

impl Registry {
    pub(super) fn start(cluster: &Cluster, program: &Path) -> Result<Self> {
        let (sandbox, address) = (cluster.sandbox(), REGISTRY_URL.trim_start_matches("http://"));
        let config = json!({"version": "0.1", "http": {"addr": address},
                            "storage": {"filesystem": {"rootdirectory": sandbox.path("registry")}}});
        fs::write(sandbox.path("registry.yaml"), config.to_string())?;
        let storage = sandbox.path("registry/docker/registry/v2");
        fs::create_dir_all(&storage)?;
        let process = sandbox.spawn("registry", Command::new(program).env_clear().args(["serve", "registry.yaml"]))?;
        cluster.wait_for("the registry listens", || {
            ensure!(process.log()?.contains("listening on"), "it has not logged so");
            Ok(())
        })?;
        Ok(Self { storage, _process: process })
    }

    /// Makes a layer of whatever `fill` puts into a folder.
    pub(super) fn layer(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Value> {
        let folder = tempfile::tempdir_in(&self.storage)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
        fill(folder.path())?;
        let archive = self.storage.join("layer.tar");
        run(Command::new("tar").current_dir(&folder).args(["--mode=a+rx", "-cf"]).arg(&archive).arg("."), "")?;
        self.store("layer.v1.tar", &archive)
    }

    /// Publishes the image as `name`, such as `library/pause:1`, behind an index as public images are.
    pub fn push(&self, name: &str, image: &Image) -> Result<()> {
        let (repository, tag) = name.split_once(':').with_context(|| format!("{name} has no tag"))?;
        let link = |folder: String, blob: &Value| -> Result<()> {
            let folder = self.storage.join("repositories").join(repository).join(folder);
            fs::create_dir_all(&folder)?;
            Ok(fs::write(folder.join("link"), blob["digest"].text())?)
        };
        let by_digest =
            |folder, blob: &Value| link(format!("{folder}/{}", blob["digest"].text().replace(':', "/")), blob);

        let digests: Vec<_> = image.layers.iter().map(|layer| &layer["digest"]).collect();
        let config = json!({"architecture": image.architecture, "os": "linux", "config": image.config,
                            "rootfs": {"type": "layers", "diff_ids": digests}});
        let config = self.store_json("config.v1+json", &config)?;
        image.layers.iter().chain([&config]).try_for_each(|blob| by_digest("_layers", blob))?;

        let mut manifest = self.store_list("manifest.v1+json", json!({"config": config, "layers": image.layers}))?;
        manifest["platform"] = json!({"architecture": image.architecture, "os": "linux"});
        let index = self.store_list("index.v1+json", json!({"manifests": [manifest]}))?;
        [&manifest, &index].into_iter().try_for_each(|blob| by_digest("_manifests/revisions", blob))?;
        link(format!("_manifests/tags/{tag}/current"), &index)
    }

    fn store_list(&self, kind: &str, mut list: Value) -> Result<Value> {
        list["schemaVersion"] = json!(2);
        list["mediaType"] = json!(format!("{OCI}.{kind}"));
        self.store_json(kind, &list)
    }

    fn store_json(&self, kind: &str, content: &Value) -> Result<Value> {
        let file = self.storage.join("blob.json");
        fs::write(&file, content.to_string())?;
        self.store(kind, &file)
    }

    /// Moves a file among the blobs, and gives its descriptor.
    fn store(&self, kind: &str, file: &Path) -> Result<Value> {
        // An unoptimised build would take many seconds to hash a layer itself.
        let digest = format!("{:.64}", run(Command::new("sha256sum").arg(file), "")?);
        let size = fs::metadata(file)?.len();
        let folder = self.storage.join(format!("blobs/sha256/{digest:.2}/{digest}"));
        fs::create_dir_all(&folder)?;
        fs::rename(file, folder.join("data"))?;
        Ok(json!({"mediaType": format!("{OCI}.{kind}"), "digest": format!("sha256:{digest}"), "size": size}))
    }
}
