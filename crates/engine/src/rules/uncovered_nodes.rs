use planwatch_cluster::NodeView;
use planwatch_suc::usable_selector;

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::model::{Requirement, label};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(facts: &Context, rollouts: &[Rollout]) -> Vec<Finding> {
    let plans: Vec<&Rollout> = rollouts.iter().filter(|rollout| rollout.plan.distribution().is_some()).collect();
    let Some(target) = plans.iter().filter_map(|rollout| rollout.plan.installs()).max() else {
        return Vec::new();
    };
    if plans.iter().any(|rollout| rollout.plan.is_unrendered("spec.nodeSelector"))
        || rollouts.iter().any(|rollout| rollout.plan.is_unrendered("spec.upgrade.image"))
    {
        return Vec::new();
    }
    let selectors: Vec<(String, Vec<Requirement>)> = plans
        .iter()
        .filter_map(|rollout| Some((rollout.plan.hash_label(), usable_selector(rollout.plan)?.terms())))
        .collect();
    let behind = facts.nodes.iter().filter(|node| {
        facts.kubernetes_plans(node).is_empty() && node.kubelet.as_ref().is_some_and(|kubelet| *kubelet != target)
    });
    // These Plans cannot upgrade Windows, so leaving it out is the right thing.
    let meant = |node: &NodeView| {
        node.windows || selectors.iter().any(|(hash, terms)| is_left_out_on_purpose(node, hash, terms))
    };
    by_pool(behind.map(|node| (meant(node), node)), |meant, _| {
        let only = facts.only_namespace().filter(|only| facts.plans().all(|plan| plan.namespace() == *only));
        Finding::new(Cause::NoPlanSelects {
            target: target.clone(),
            namespace: only.map(String::from),
            is_deliberate: meant,
        })
        .severity(if meant { Severity::Info } else { Severity::Warning })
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
