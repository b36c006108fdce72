//! Pausing a rollout. With `concurrency: 0` the nodes in progress go on, and SUC starts no other.

use planwatch_suc::{PlanState, Progress, Selected};
use serde_json::json;

use crate::causes::cause::Aside;
use crate::fixes::commands::with_patch_command;
use crate::report::caution::Caution;
use crate::report::fix::{Fix, Trial};
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

fn has_nodes_to_spare(state: &PlanState) -> bool {
    state.plan.spec.concurrency > 0 && state.nodes().any(|node| node.progress == Progress::Pending)
}

fn cautions(state: &PlanState) -> impl Iterator<Item = Caution> + use<> {
    // A node keeps its slot after its Job has failed, and that Job may be gone by the time of the write.
    let may_retry = |node: &Selected| {
        node.progress == Progress::Applying && state.job_on(node.name()).is_none_or(|job| job.failure().is_some())
    };
    let nodes: Vec<String> = state.nodes().filter(may_retry).map(|node| node.name().into()).collect();
    let retry = (!nodes.is_empty()).then_some(Caution::WriteRetries { nodes });
    retry.into_iter().chain([Caution::OnlyPauses { concurrency: state.plan.spec.concurrency }])
}

/// The pause of this Plan, and of the others that install the same version, as far as they have nodes left to start.
pub(crate) fn pause(rollout: &Rollout) -> Vec<Fix> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let own = has_nodes_to_spare(rollout).then(|| {
        Fix { trial: Aside(Trial::Passed), ..Fix::set(Purpose::Pause, "concurrency", 0) }
            .with_cautions(cautions(rollout))
    });
    let alike = facts.plans_in(plan.namespace()).filter(|other| {
        other.name() != plan.name()
            && (&other.spec.upgrade.image, other.version()) == (&plan.spec.upgrade.image, plan.version())
    });
    let others = alike.filter_map(|other| PlanState::of(facts, other)).filter(has_nodes_to_spare).map(|other| {
        let fix =
            Fix::advice(Purpose::PauseOtherPlan { plan: other.plan.name().into() }).with_cautions(cautions(&other));
        with_patch_command(fix, other.plan, &json!({ "spec": { "concurrency": 0 } }))
    });
    own.into_iter().chain(others).collect()
}

/// Whether the Plan was set to `concurrency: 0` after its rollout had begun. A file that does so to a finished Plan
/// only keeps its next version from starting.
pub(crate) fn is_paused(rollout: &Rollout) -> bool {
    let has_begun = rollout.plan.hash().is_some() && rollout.nodes().any(|node| node.progress != Progress::Pending);
    rollout.plan.spec.concurrency == 0 && has_begun && (rollout.has_work() || !rollout.plan.unapplied)
}
