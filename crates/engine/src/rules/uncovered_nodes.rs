use crate::distribution::{Distribution, Release};
use crate::model::{Requirement, label};
use crate::rollout::subject::{Subject, by_pool, usable_selector};
use crate::world::{NodeView, World};
use crate::{Finding, Reason, Severity};

pub(super) fn check(world: &World, subjects: &[Subject]) -> Vec<Finding> {
    let plans: Vec<&Subject> =
        subjects.iter().filter(|subject| Distribution::of_plan(subject.plan).is_some()).collect();
    let Some(target) = plans.iter().filter_map(|subject| Release::installed_by(subject.plan)).max() else {
        return Vec::new();
    };
    if plans.iter().any(|subject| subject.plan.is_unrendered("spec.nodeSelector"))
        || subjects.iter().any(|subject| subject.plan.is_unrendered("spec.upgrade.image"))
    {
        return Vec::new();
    }
    let selectors: Vec<(String, Vec<Requirement>)> = plans
        .iter()
        .filter_map(|subject| Some((subject.plan.hash_label(), usable_selector(subject.plan)?.terms())))
        .collect();
    let behind = world.nodes.iter().filter(|node| {
        node.kubernetes_plans.is_empty() && node.kubelet.as_ref().is_some_and(|kubelet| *kubelet != target)
    });
    // These Plans cannot upgrade Windows, so leaving it out is the right thing.
    let meant = |node: &NodeView| {
        node.windows || selectors.iter().any(|(hash, terms)| is_left_out_on_purpose(node, hash, terms))
    };
    by_pool(behind.map(|node| (meant(node), node)), |meant, _| {
        let detail = format!("No k3s or RKE2 Plan selects the node, so it will not get {target}.");
        Finding::new(Reason::UncoveredNodes, detail).severity(if meant { Severity::Info } else { Severity::Warning })
    })
}

/// Whether all that keeps the node out of a Plan is an opt-in label, its name, or its own `disabled` label.
fn is_left_out_on_purpose(node: &NodeView, hash_label: &str, terms: &[Requirement]) -> bool {
    let is_standard = |key: &str| {
        key.split_once('/').is_some_and(|(domain, _)| domain.ends_with("kubernetes.io") || domain.ends_with("k8s.io"))
    };
    let deliberate = |term: &&Requirement| {
        term.key == label::HOSTNAME
            || (!is_standard(&term.key) && terms.iter().any(|own| own.key == term.key && own.requires_label()))
    };
    let unmet: Vec<&Requirement> = terms.iter().filter(|term| !term.matches(&node.metadata.labels)).collect();
    node.metadata.label(hash_label) == Some("disabled") || (!unmet.is_empty() && unmet.iter().all(deliberate))
}
