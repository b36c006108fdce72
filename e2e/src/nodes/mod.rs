//! Real nodes: a kubelet, containerd and runc each, pulling from a real registry.
//!
//! ```text
//!   a user and network namespace with no route out
//!   ├─ the test, the control plane, the registry and SUC     only the network is entered
//!   └─ each node     its own root folder, and mount, PID, UTS, IPC and cgroup namespaces
//! ```

mod images;
mod isolation;
mod machine;
mod registry;

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, chown},
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub(crate) use self::isolation::Isolation;
use self::isolation::OUTER_ID;
pub use self::{
    images::IDLE_IMAGE,
    registry::{Image, Registry},
};
use crate::{
    Cluster,
    api::NODE,
    binaries::{self, Binaries, KUBERNETES_VERSION},
    json::Json,
    objects::NEW_VERSION,
    process::{Process, run},
};

/// What a node runs at first. It can be upgraded to [`NEW_VERSION`].
pub const OLD_VERSION: &str = "v1.33.4+k3s1";
/// Where the nodes pull docker.io's images from.
pub const REGISTRY_URL: &str = "http://127.0.0.1:5000";
const API_SERVICE: &str = "10.43.0.1";

/// Runs the body of a test, with a cluster that has no node yet. It needs root.
pub fn with_real_nodes(scenario: impl FnOnce(&Cluster, &Nodes) -> Result<()>) -> Result<()> {
    isolation::require_root()?;
    // The first run installs them, since the second can reach no server.
    let programs = Programs::locate()?;
    let Some(isolation) = Isolation::current()? else { return isolation::rerun_test() };
    programs.ip("link set lo up")?;
    programs.ip(&format!("address add {API_SERVICE}/32 dev lo"))?;
    let cluster = Cluster::start_for_real_nodes(&isolation)?;
    scenario(&cluster, &Nodes::new(&cluster, isolation, programs)?)
}

pub struct Nodes<'a> {
    pub registry: Registry,
    /// Plays k3s-upgrade, and is published under that name with the tag of [`NEW_VERSION`].
    pub upgrader: Image,
    cluster: &'a Cluster,
    isolation: Isolation,
    programs: Programs,
    machines: Mutex<BTreeMap<String, Process>>,
}

impl<'a> Nodes<'a> {
    fn new(cluster: &'a Cluster, isolation: Isolation, programs: Programs) -> Result<Self> {
        // The namespace's root may be unable to read the cache, as in a home folder.
        let shared = cluster.sandbox().path("programs");
        fs::set_permissions(cluster.sandbox().path(""), Permissions::from_mode(0o711))?;
        run(Command::new("cp").arg("-R").arg(&programs.runtime).arg(&shared), "")?;
        for (version, kubelet) in &programs.kubelets {
            images::copy(kubelet, &shared.join(version).join("kubelet"))?;
        }
        run(Command::new("chmod").args(["-R", "a+rX"]).arg(&shared), "")?;

        let registry = Registry::start(cluster, &programs.runtime.join("docker-registry"))?;
        let upgrader = images::publish(&registry, &programs.runtime.join("busybox"), &programs.kubectl)?;
        Ok(Self { registry, upgrader, cluster, isolation, programs, machines: Mutex::default() })
    }

    /// Publishes the binary under test as the image that the manifests name.
    pub fn publish_planwatch(&self) -> Result<()> {
        images::publish_planwatch(&self.registry)
    }

    /// Boots a new node at [`OLD_VERSION`], and waits until pods can go there.
    pub fn add(&self, name: &str, labels: &Value) -> Result<()> {
        let number = self.machines.lock().unwrap_or_else(PoisonError::into_inner).len() + 1;
        self.programs.ip(&format!("address add {}/32 dev lo", machine::address(number)))?;
        machine::format(self.cluster, &self.file(name, ""), number)?;
        self.power_on(name)?;
        self.cluster.api.patch(NODE, name, &json!({"metadata": {"labels": labels}}))?;
        self.cluster.wait_until(NODE, name, "has no taint", |node| node["spec"]["taints"].is_null()).map(drop)
    }

    /// Cuts the node's power, and restores it once the control plane has noticed.
    pub fn reboot(&self, name: &str) -> Result<()> {
        self.power_off(name)?;
        self.cluster.wait_until(NODE, name, "is unreachable", |node| {
            node["spec"]["taints"].find("key", "node.kubernetes.io/unreachable").is_object()
        })?;
        self.power_on(name)
    }

    /// Takes the node out of the cluster for good, with its pods.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.power_off(name)?;
        self.cluster.api.delete(NODE, name)?;
        self.cluster
            .kubectl(&format!("delete pods -A --force --wait=false --field-selector spec.nodeName={name}"))
            .map(drop)
    }

    /// Where a file of the node, such as `etc/version`, lies on this machine.
    pub fn file(&self, node: &str, path: &str) -> PathBuf {
        self.cluster.sandbox().path("nodes").join(node).join(path)
    }

    /// Has the upgrade step on this node run `script` in the place of the upgrade. It finds the version in `$target`.
    pub fn set_hook(&self, node: &str, script: Option<&str>) -> Result<()> {
        let hook = self.file(node, "etc/upgrade-hook");
        match script {
            Some(script) => {
                fs::write(&hook, script)?;
                chown(hook, Some(OUTER_ID), Some(OUTER_ID))?;
            }
            None if hook.exists() => fs::remove_file(hook)?,
            None => {}
        }
        Ok(())
    }

    fn power_off(&self, name: &str) -> Result<()> {
        let mut machines = self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        machines.get_mut(name).with_context(|| format!("there is no node {name}"))?.kill();
        Ok(())
    }

    fn power_on(&self, name: &str) -> Result<()> {
        let sandbox = self.cluster.sandbox();
        let mut init = self.isolation.machine();
        init.arg("sh").args([self.file(name, "etc/init"), self.file(name, ""), sandbox.path("programs")]).arg(name);
        let machine = sandbox.spawn(name, &mut init)?;
        self.machines.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), machine);
        self.cluster.wait_until(NODE, name, "is Ready", |node| node.is("Ready")).map(drop)
    }
}

struct Programs {
    runtime: PathBuf,
    kubectl: PathBuf,
    kubelets: Vec<(&'static str, PathBuf)>,
}

impl Programs {
    fn locate() -> Result<Self> {
        let kubelet = |version: &'static str| {
            let number = version.trim_start_matches('v').trim_end_matches("+k3s1");
            anyhow::Ok((version, binaries::node::kubelet(number)?))
        };
        Ok(Self {
            runtime: binaries::node::runtime()?,
            kubectl: Binaries::locate(Some(KUBERNETES_VERSION))?.find("kubectl").context("kubectl is missing")?,
            kubelets: vec![kubelet(OLD_VERSION)?, kubelet(NEW_VERSION)?],
        })
    }

    fn ip(&self, arguments: &str) -> Result<()> {
        run(Command::new(self.runtime.join("busybox")).arg("ip").args(arguments.split(' ')), "").map(drop)
    }
}
