//! What the scheduler weighs and planwatch does not. A verdict that depends on any of it is "could not tell".

use planwatch_cluster::model::{PodSpec, Selector, label};
use planwatch_cluster::{Facts, PodInfo};

pub const UNRENDERED: &str = "a value that is not rendered";

fn first<const N: usize>(found: [(bool, &'static str); N]) -> Option<&'static str> {
    found.into_iter().find_map(|(present, what)| present.then_some(what))
}

/// A constraint that could rule out a node that otherwise fits.
pub(super) fn constraint(spec: &PodSpec) -> Option<&'static str> {
    first([
        (spec.volumes.iter().any(|volume| volume.ephemeral.is_some()), "its ephemeral volumes"),
        // A snapshot of the first release has only that there is one.
        (spec.hard_spread().any(|own| own.topology_key.is_empty()), "its topology spread"),
        (!spec.resource_claims.is_empty(), "its devices"),
        (!spec.scheduling_gates.is_empty(), "its scheduling gates"),
        (spec.resources.is_some(), "its pod-level resources"),
    ])
}

/// Something that could turn any verdict.
pub(super) fn overriding(facts: &Facts, pod: &PodInfo) -> Option<&'static str> {
    let (spec, is_template) = (&pod.spec, pod.name.is_empty());
    let terms = || spec.attracting().iter().chain(spec.repelling());
    let keys = terms().flat_map(|term| term.match_label_keys.iter().chain(&term.mismatch_label_keys));
    let mut keys = keys.chain(spec.hard_spread().flat_map(|own| &own.match_label_keys));
    let mut namespace_terms = terms().filter_map(|term| term.namespace_selector.as_ref()).flat_map(Selector::terms);
    first([
        (pod.is_unrendered, UNRENDERED),
        (
            namespace_terms.any(|term| term.key != label::NAMESPACE) && facts.lacks_a_namespace(),
            "the labels of a namespace that was not read",
        ),
        (!matches!(&*spec.scheduler_name, "" | "default-scheduler"), "another scheduler"),
        (is_template && !spec.runtime_class_name.is_empty(), "its runtime class"),
        (is_template && pod.is_bound(), "its nodeName, which bypasses the scheduler"),
        (is_template && keys.any(|key| pod.label(key).is_none()), "a label that its controller adds"),
    ])
}
