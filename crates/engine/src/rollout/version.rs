//! The Kubernetes version to which a k3s or RKE2 Plan takes its nodes.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Rollout, Selected};
use crate::distribution::{Distribution, Minor, Release};
use crate::facts::Unknown;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Versions {
    /// What the selected nodes' kubelets run, oldest first. Empty unless the image is k3s' or RKE2's.
    pub current: Vec<String>,
    pub target: Option<String>,
}

impl Versions {
    /// The current ones that the rollout replaces.
    pub fn outgoing(&self) -> Vec<String> {
        self.current.iter().filter(|version| Some(*version) != self.target.as_ref()).cloned().collect()
    }
}

impl Rollout<'_> {
    pub fn versions(&self) -> Versions {
        let plan = self.plan;
        let nodes = Distribution::of_plan(plan).into_iter().flat_map(|_| self.nodes());
        let current: BTreeSet<&Release> = nodes.filter_map(|node| node.view.kubelet.as_ref()).collect();
        let written = if plan.spec.version.is_empty() { &plan.status.latest_version } else { &plan.spec.version };
        let written = Some(written.clone()).filter(|own| !own.is_empty() && !plan.is_unrendered("spec.version"));
        Versions {
            current: current.iter().map(ToString::to_string).collect(),
            target: Release::installed_by(plan).map(|release| release.to_string()).or(written),
        }
    }

    pub fn target(&self) -> Option<Release> {
        Distribution::of_plan(self.plan)?;
        let why = "the version that it installs is not resolved, or is not a Kubernetes version";
        self.ask(Release::installed_by(self.plan).ok_or_else(|| Unknown::of_plan("Versions", why)))
    }

    /// This much is often known of a channel that is not resolved yet.
    pub fn target_minor(&self) -> Option<Minor> {
        Release::minor_installed_by(self.plan)
    }

    /// As much of the version as is known, in words.
    pub fn target_name(&self) -> String {
        let minor = || self.target_minor().map(|minor| format!("{minor} of its channel"));
        Release::installed_by(self.plan).map(|exact| exact.to_string()).or_else(minor).unwrap_or_default()
    }

    /// The field that chooses the version.
    pub fn version_field(&self) -> &'static str {
        if self.plan.spec.version.is_empty() { "spec.channel" } else { "spec.version" }
    }

    /// How many of the nodes that SUC has marked done run the Plan's version. `None` for an image that planwatch does
    /// not know, where all that is known is that the Job succeeded.
    pub fn confirmed(&self) -> Option<usize> {
        let wanted = self.wanted()?;
        Some(self.nodes().filter(|node| node.is_upgraded() && runs(*node, &wanted)).count())
    }

    /// Whether the node's kubelet runs the Plan's version, where that can be known.
    pub fn is_confirmed(&self, node: Selected) -> Option<bool> {
        Some(runs(node, &self.wanted()?))
    }

    fn wanted(&self) -> Option<Release> {
        Distribution::of_plan(self.plan).and(Release::parse(&self.plan.version()))
    }
}

fn runs(node: Selected, wanted: &Release) -> bool {
    node.kubelet.as_ref().is_some_and(|own| own >= wanted)
}
