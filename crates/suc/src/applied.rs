//! Which of a Plan's labels and annotations its last apply set. The next apply removes those that its file lacks.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use planwatch_cluster::api_structs;
use serde::Deserialize;

use crate::hash;
use crate::model::{Labels, Meta, Present};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Deployment tools add keys under these domains as they apply. No file has them, and they come back each time.
const TOOL_DOMAINS: [&str; 13] = [
    "applyset.kubernetes.io",
    "argoproj.io",
    "config.k8s.io",
    "config.kubernetes.io",
    "fluxcd.io",
    "gke.io",
    "k14s.io",
    "meta.helm.sh",
    "pulumi.com",
    "skaffold.dev",
    "spinnaker.io",
    "tanka.dev",
    "werf.io",
];
/// Helm and Argo CD add these too, but people also write them.
const TOOL_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"];

type Fields = BTreeMap<String, Option<Present>>;

api_structs! {
    /// An entry of `managedFields`.
    pub(crate) struct Manager {
        #[serde(rename = "manager")]
        name: String,
        operation: String,
        time: Option<Timestamp>,
        fields_v1: ManagedFields,
    }

    struct ManagedFields {
        #[serde(rename = "f:metadata")]
        metadata: ManagedMeta,
        #[serde(rename = "f:spec")]
        spec: Option<Fields>,
    }

    struct ManagedMeta {
        #[serde(rename = "f:labels")]
        labels: Fields,
        #[serde(rename = "f:annotations")]
        annotations: Fields,
    }
}

impl Manager {
    pub(super) fn spec_written_at(&self) -> Option<Timestamp> {
        self.time.filter(|_| self.fields_v1.spec.is_some())
    }

    /// Every whole Plan has `spec.upgrade`, and a patch seldom does.
    fn wrote_the_plan(&self) -> bool {
        self.fields_v1.spec.as_ref().is_some_and(|spec| spec.contains_key("f:upgrade"))
    }

    fn keys(&self) -> BTreeSet<String> {
        let ManagedMeta { labels, annotations } = &self.fields_v1.metadata;
        let [labels, annotations] =
            [labels, annotations].map(|fields| fields.keys().filter_map(|key| key.strip_prefix("f:")));
        digests(labels, annotations)
    }
}

pub fn label_digest(key: &str) -> String {
    hash::sha224(&["label ", key])
}

fn digests<'a>(labels: impl Iterator<Item = &'a str>, annotations: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let annotations = annotations.filter(|key| hash::is_copied_annotation(key));
    let labels = labels.filter(|key| hash::is_copied(key)).map(label_digest);
    labels.chain(annotations.map(|key| hash::sha224(&["annotation ", key]))).collect()
}

/// A digest for each key that SUC copies to its pods.
pub(super) fn keys(labels: &Labels, annotations: &Labels) -> BTreeSet<String> {
    digests(labels.keys().map(String::as_str), annotations.keys().map(String::as_str))
}

/// Those of [`keys`] that an apply removes if its file lacks them.
pub(super) fn removable_keys(meta: &Meta, annotations: &Labels, managers: &[Manager]) -> BTreeSet<String> {
    let is_plain_file = meta.uid.is_empty() && managers.is_empty();
    let writers = || managers.iter().filter(|manager| manager.wrote_the_plan());
    let is_by_hand = is_plain_file || writers().any(|manager| manager.name.starts_with("kubectl"));
    let is_of_a_file = |key: &&str| {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_within = |tool: &&str| domain.strip_suffix(tool).is_some_and(|own| own.is_empty() || own.ends_with('.'));
        !TOOL_DOMAINS.iter().any(is_within) && (is_by_hand || !TOOL_LABELS.contains(key))
    };
    let [labels, others] = [&meta.labels, annotations].map(|own| own.keys().map(String::as_str).filter(is_of_a_file));
    let present = digests(labels, others);

    if let Some(applier) = writers().filter(|manager| manager.operation == "Apply").max_by_key(|manager| manager.time) {
        // A server-side apply leaves what another manager owns too.
        let shared = managers.iter().filter(|other| *other != applier).flat_map(Manager::keys).collect();
        &(&present & &applier.keys()) - &shared
    } else if let Some(last) = annotations.get(LAST_APPLIED) {
        &present & &last_applied_keys(last)
    } else if let Some(helm) = writers().find(|manager| manager.name.starts_with("helm")) {
        &present & &helm.keys()
    } else if is_plain_file {
        present
    } else {
        BTreeSet::new()
    }
}

fn last_applied_keys(json: &str) -> BTreeSet<String> {
    #[derive(Default, Deserialize)]
    struct Applied {
        metadata: AppliedMeta,
    }
    #[derive(Default, Deserialize)]
    struct AppliedMeta {
        labels: Option<Labels>,
        annotations: Option<Labels>,
    }
    let AppliedMeta { labels, annotations } = serde_json::from_str::<Applied>(json).unwrap_or_default().metadata;
    keys(&labels.unwrap_or_default(), &annotations.unwrap_or_default())
}
