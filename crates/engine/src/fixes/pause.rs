//! Pausing a rollout. With `concurrency: 0` the nodes in progress go on, and SUC starts no other.

use planwatch_suc::{PlanState, Progress};

use crate::causes::cause::Aside;
use crate::fixes::commands::kubectl;
use crate::report::fix::{Fix, Trial};
use crate::rollout::base::Rollout;

fn has_nodes_to_spare(state: &PlanState) -> bool {
    state.plan.spec.concurrency > 0 && state.nodes().any(|node| node.progress == Progress::Pending)
}

fn caution(state: &PlanState) -> String {
    format!("A node in progress goes on. To resume, set spec.concurrency back to {}.", state.plan.spec.concurrency)
}

/// The pause of this Plan, and of the others that install the same version, as far as they have nodes left to start.
pub(crate) fn pause(rollout: &Rollout) -> Vec<Fix> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let own = has_nodes_to_spare(rollout).then(|| Fix {
        trial: Aside(Trial::Passed),
        caution: Some(caution(rollout)),
        ..Fix::set("To pause the rollout before it reaches another node", "concurrency", 0)
    });
    let alike = facts.plans_in(plan.namespace()).filter(|other| {
        other.name() != plan.name()
            && (&other.spec.upgrade.image, other.version()) == (&plan.spec.upgrade.image, plan.version())
    });
    let others = alike.filter_map(|other| Some(PlanState::new(facts, other, facts.selection_of(other)?)));
    let others = others.filter(has_nodes_to_spare).map(|other| {
        let command = format!(r#"{} --type merge -p '{{"spec":{{"concurrency":0}}}}'"#, kubectl("patch", other.plan));
        let description = format!("To pause Plan {}, which installs the same version", other.plan.name());
        Fix { caution: Some(caution(&other)), ..Fix::command(&description, command) }
    });
    own.into_iter().chain(others).collect()
}

/// Whether the Plan was set to `concurrency: 0` after its rollout had begun. A file that does so to a finished Plan
/// only keeps its next version from starting.
pub(crate) fn is_paused(rollout: &Rollout) -> bool {
    let has_begun = rollout.plan.hash().is_some() && rollout.nodes().any(|node| node.progress != Progress::Pending);
    rollout.plan.spec.concurrency == 0 && has_begun && (rollout.has_work() || !rollout.plan.unapplied)
}
