//! One rule to a file, each a plain function named for the fault that it finds. The catalogue names the files, and
//! nothing else imports them.
//!
//! The causes that only a Job can show are in [`crate::jobs`].

use planwatch_cluster::Unknown;

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::report::catalogue::Trait;
use crate::report::catalogue::entries;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;
use crate::wording::not_checked;

macro_rules! rules {
    ($($reason:ident $(by $rule:ident)? $(across $wide:ident)? { $($entry:tt)* })*) => {
        $($(mod $rule;)? $(mod $wide;)?)*
        const OF_A_PLAN: &[fn(&Rollout) -> Vec<Finding>] = &[$($($rule::check,)?)*];
        const OF_THE_CLUSTER: &[fn(&Context, &[Rollout]) -> Vec<Finding>] = &[$($($wide::check,)?)*];
    };
}
entries!(rules);

/// Runs every rule on one Plan. A finding about a value that is still a placeholder would be a guess, and is dropped.
pub(crate) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    if !plan.unrendered.is_empty() {
        let why = not_checked::unrendered_fields(&plan.unrendered);
        rollout.unknowns.add(Unknown::of_plan("Unrendered values", why));
    }
    let rendered = |finding: &Finding| {
        finding.field == "spec" || finding.reason.has(Trait::OfTheFile) || !plan.is_unrendered(&finding.field)
    };
    OF_A_PLAN
        .iter()
        .flat_map(|rule| rule(rollout))
        .filter(rendered)
        .filter(|found| !misses_patched_plan(rollout.facts, found))
        .collect()
}

/// The findings that belong to no one Plan.
pub(crate) fn check_cluster(facts: &Context, rollouts: &[Rollout]) -> Vec<Finding> {
    OF_THE_CLUSTER
        .iter()
        .flat_map(|rule| rule(facts, rollouts))
        .filter(|found| !misses_patched_plan(facts, found))
        .collect()
}

/// Whether a finding may only come of a Plan that was left out, which `notChecked` names.
fn misses_patched_plan(facts: &Context, finding: &Finding) -> bool {
    let patched = &facts.objects.patched_plans;
    match &finding.cause {
        Cause::AwaitsMissingPlan { plan, .. } => patched.iter().any(|own| own.name == plan.name),
        Cause::NoPlanSelects { .. } => !patched.is_empty(),
        _ => false,
    }
}
