//! A node's disk.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{OLD_VERSION, REGISTRY_URL, isolation::OUTER_ID};
use crate::{Cluster, process::run};

/// The namespace's root may not make cgroups, load `AppArmor` profiles or lower an OOM score.
const CONTAINERD: &str = r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = { bin_dir = "/opt/node", conf_dir = "/etc/cni" }
registry = { config_path = "/etc/registries" }
"#;

pub(super) fn address(number: usize) -> String {
    format!("10.44.0.{number}")
}

/// Writes the files of the cluster's node with this number, which is unique in the network that all share.
pub(super) fn format(cluster: &Cluster, root: &Path, number: usize) -> Result<()> {
    let mut kubeconfig: Value = serde_json::from_slice(&fs::read(cluster.kubeconfig())?)?;
    kubeconfig["clusters"][0]["cluster"]["certificate-authority"] = json!("/etc/ca.crt");
    let network = json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [{
        "type": "bridge", "bridge": format!("pods{number}"), "isDefaultGateway": true,
        "ipam": {"type": "host-local", "subnet": format!("10.42.{number}.0/24")},
    }]});
    let files = [
        ("ca.crt", fs::read_to_string(cluster.sandbox().path("certs/apiserver.crt"))?),
        ("cni/pods.conflist", network.to_string()),
        ("containerd.toml", CONTAINERD.into()),
        ("group", "root:x:0:\n".into()),
        ("hosts", "127.0.0.1 localhost\n".into()),
        ("init", include_str!("init.sh").into()),
        ("kubeconfig", kubeconfig.to_string()),
        ("kubelet.flags", format!("--node-ip={}", address(number))),
        ("kubelet.json", kubelet_config(number).to_string()),
        ("machine-id", format!("{number:032x}\n")),
        ("passwd", "root:x:0:0::/:/bin/sh\n".into()),
        // As the `server`, and not a mirror, so that containerd never tries the public registry.
        ("registries/docker.io/hosts.toml", format!("server = \"{REGISTRY_URL}\"\n[host.\"{REGISTRY_URL}\"]\n")),
        ("resolv.conf", "nameserver 127.0.0.1\n".into()),
        ("version", OLD_VERSION.into()),
    ];
    for (name, text) in files {
        let path = root.join("etc").join(name);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        fs::write(path, text)?;
    }
    run(Command::new("chown").arg("--recursive").arg(format!("{OUTER_ID}:{OUTER_ID}")).arg(root), "").map(drop)
}

fn kubelet_config(number: usize) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "address": address(number), "healthzPort": 0, "makeIPTablesUtilChains": false,
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "featureGates": {"KubeletInUserNamespace": true}, "cgroupsPerQOS": false, "enforceNodeAllocatable": [],
        // The real machine's swap and free space must not decide a test.
        "failSwapOn": false, "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100,
        "nodeStatusUpdateFrequency": "4s", "nodeLeaseDurationSeconds": 12,
    })
}
