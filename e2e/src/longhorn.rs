//! Longhorn's kinds, without their schemas.

use anyhow::Result;
use serde_json::json;

use crate::{
    Cluster,
    api::{CRD, Kind},
};

pub const REPLICA: Kind = Kind::namespaced("/apis/longhorn.io/v1beta2", "replicas");

pub fn install_crds(cluster: &Cluster) -> Result<()> {
    for (kind, plural) in [("Replica", "replicas"), ("Setting", "settings")] {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({"group": "longhorn.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                          "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": schema}]});
        let name = format!("{plural}.longhorn.io");
        cluster.api.create(CRD, &json!({"metadata": {"name": name}, "spec": spec}))?;
        cluster.wait_for_crd(&name)?;
    }
    Ok(())
}
