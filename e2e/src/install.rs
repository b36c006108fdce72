//! planwatch's shipped manifests on a cluster, and the tools that make and check them.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    Cluster,
    api::{Api, NAMESPACE},
    binaries,
    json::Json,
};

/// The identity of the shipped `ServiceAccount`.
pub struct Installed {
    pub kubeconfig: PathBuf,
    pub token: String,
}

/// A path from the root of the repository.
pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Admission policies came with Kubernetes 1.30.
pub fn has_policies(cluster: &Cluster) -> Result<bool> {
    let version = cluster.api.send("GET", "/version", &Value::Null)?;
    Ok(version["minor"].text().trim_end_matches('+').parse::<u32>()? >= 30)
}

/// Applies the manifest that writes conditions on the cluster's version. No container runs: start a `Controller` with the kubeconfig.
pub fn install(cluster: &Cluster) -> Result<Installed> {
    install_from(cluster, if has_policies(cluster)? { "install.yaml" } else { "install-unconfined.yaml" })
}

/// Applies a file of `manifests/`, and waits until its rights and policies are in force.
pub fn install_from(cluster: &Cluster, manifest: &str) -> Result<Installed> {
    let path = shipped("manifests").join(manifest);
    // The context's namespace is no obstacle, since every object names its own.
    let applied = cluster.kubectl(&format!("apply -f {}", shlex::try_quote(&path.to_string_lossy())?))?;
    cluster.wait_for_crd("planreports.planwatch.dev")?;
    let Installed { kubeconfig, token } = sign_in(cluster, "planwatch", "planwatch")?;

    // The API server learns of each kind in order, so the last of a kind stands for the rest.
    let own = Api::connect(&kubeconfig)?;
    cluster.wait_for("the rights are in force", || own.send("GET", "/api/v1/pods?limit=1", &Value::Null))?;
    let confined = applied.contains("validatingadmissionpolicy");
    for namespace in [NAMESPACE, "default"] {
        let event = json!({
            "metadata": {"name": "probe"}, "regarding": {"kind": "Pod", "name": "probe", "namespace": namespace},
            "type": "Normal", "reason": "Probe", "action": "Probe", "eventTime": "2020-01-01T00:00:00.000000Z",
            "reportingController": "example.com/other", "reportingInstance": "other",
        });
        let path = format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events?dryRun=All");
        cluster.wait_for("the right to report is in force, with its policy", || {
            let refusal = own.send("POST", &path, &event).err().map(|error| format!("{error:#}"));
            let expected = refusal.as_ref().map_or(!confined, |why| confined && why.contains("in its own name"));
            ensure!(expected, "the refusal is {refusal:?}");
            Ok(())
        })?;
    }
    Ok(Installed { kubeconfig, token })
}

/// Gets a token for a `ServiceAccount`.
pub fn sign_in(cluster: &Cluster, namespace: &str, name: &str) -> Result<Installed> {
    let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
    let answer = cluster.api.send("POST", &path, &request)?;
    let token = answer["status"]["token"].as_str().context("no token")?.to_owned();
    Ok(Installed { kubeconfig: cluster.kubeconfig_with("serviceaccount", &cluster.url(), &token)?, token })
}

/// `helm`, `kustomize` or `prometheus`: the one in `PATH`, or else a pinned version from conda-forge.
pub fn tool(name: &str) -> Result<Command> {
    let package = match name {
        "helm" => "kubernetes-helm=4.2.0",
        "kustomize" => "kustomize=5.8.1",
        "prometheus" => "prometheus=2.34.0",
        _ => anyhow::bail!("no version of {name} is pinned"),
    };
    binaries::tool(name, package)
}

/// Renders a folder of `config/` with the pinned kubectl, so that the text does not depend on what is installed.
pub fn render(folder: &str) -> Result<String> {
    let mut kubectl = binaries::Binaries::locate(Some(binaries::KUBERNETES_VERSION))?.command("kubectl")?;
    crate::process::run(kubectl.arg("kustomize").arg(shipped(folder)), "")
}
