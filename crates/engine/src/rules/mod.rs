//! One rule to a file, each a plain function named for the fault that it finds.
//!
//! The causes that only a Job can show are in [`crate::jobs`].

mod controller_unavailable;
mod deadline_too_short;
pub(crate) mod drain_blocked;
mod evicted_mid_upgrade;
pub(crate) mod hostname_mismatch;
mod invalid_plan;
mod leave_out;
mod legacy_role_label;
mod no_nodes_selected;
pub(crate) mod node_full;
mod node_left_cordoned;
pub(crate) mod node_unavailable;
mod overlapping_plans;
mod plan_not_resolved;
mod platform_mismatch;
mod pod_security_violation;
pub(crate) mod prepare_blocked;
mod priority_class_missing;
mod retry_needed;
mod service_account_missing;
pub(crate) mod taint_drift;
mod uncovered_nodes;
mod unintended_reach;
mod unknown_field;
pub(crate) mod untolerated_taint;
mod version_downgrade;
mod version_skip;
mod zero_concurrency;

pub(crate) use controller_unavailable::upgrade_controllers;
pub(crate) use priority_class_missing::knows_priority_classes;
pub(crate) use service_account_missing::knows_accounts;

use crate::Finding;
use crate::rollout::subject::Subject;
use crate::world::World;

const RULES: &[fn(&Subject) -> Vec<Finding>] = &[
    controller_unavailable::check,
    deadline_too_short::check,
    drain_blocked::check,
    evicted_mid_upgrade::check,
    hostname_mismatch::check,
    invalid_plan::check,
    legacy_role_label::check,
    no_nodes_selected::check,
    node_full::check,
    node_left_cordoned::check,
    node_unavailable::check,
    overlapping_plans::check,
    plan_not_resolved::check,
    platform_mismatch::check,
    pod_security_violation::check,
    prepare_blocked::check,
    priority_class_missing::check,
    retry_needed::check,
    service_account_missing::check,
    unintended_reach::check,
    unknown_field::check,
    untolerated_taint::check,
    version_downgrade::check,
    version_skip::check,
    zero_concurrency::check,
];

/// Runs every rule on one Plan. A finding about a value that is still a placeholder would be a guess, and is dropped.
pub(crate) fn check(subject: &Subject) -> Vec<Finding> {
    let rendered = |finding: &Finding| {
        finding.field == "spec"
            || finding.reason == crate::Reason::UnknownField
            || !subject.plan.is_unrendered(&finding.field)
    };
    RULES.iter().flat_map(|rule| rule(subject)).filter(rendered).collect()
}

/// The findings that belong to no one Plan.
pub(crate) fn check_cluster(world: &World, subjects: &[Subject]) -> Vec<Finding> {
    [uncovered_nodes::check(world, subjects), taint_drift::check(world)].concat()
}
