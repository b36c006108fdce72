//! The Kubernetes version to which a k3s or RKE2 Plan takes its nodes.

use std::collections::BTreeSet;

use planwatch_cluster::{Minor, Release};
use serde::Serialize;

use crate::selection::Selected;
use crate::state::PlanState;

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

impl PlanState<'_> {
    pub fn versions(&self) -> Versions {
        let plan = self.plan;
        let nodes = plan.distribution().into_iter().flat_map(|_| self.nodes());
        let current: BTreeSet<&Release> = nodes.filter_map(|node| node.view.kubelet.as_ref()).collect();
        let written = if plan.spec.version.is_empty() { &plan.status.latest_version } else { &plan.spec.version };
        let written = Some(written.clone()).filter(|own| !own.is_empty() && !plan.is_unrendered("spec.version"));
        Versions {
            current: current.iter().map(ToString::to_string).collect(),
            target: plan.installs().map(|release| release.to_string()).or(written),
        }
    }

    /// This much is often known of a channel that is not resolved yet.
    pub fn target_minor(&self) -> Option<Minor> {
        self.plan.installs_minor()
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
        self.plan.distribution().and(Release::parse(&self.plan.version()))
    }
}

fn runs(node: Selected, wanted: &Release) -> bool {
    node.kubelet.as_ref().is_some_and(|kubelet| kubelet >= wanted)
}
