//! The commands that make SUC try a node again.

use planwatch_cluster::text;

use crate::fixes::commands::{kubectl, namespace_flag};
use crate::model::{Plan, label};
use crate::report::caution::Caution;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;

/// Linux limits one argument to 128 KiB, so more nodes than this are split over several commands.
const NODES_PER_SELECTOR: usize = 400;

/// The command that makes SUC apply the Plan's Jobs again. SUC copies no `cattle.io/` annotation to a Job, so this
/// one replaces none that is running. It retries no failed Job that still exists: see [`retry_failed_command`].
pub fn retry_command(plan: &Plan) -> String {
    format!("{} --overwrite planwatch.cattle.io/retry=\"$(date +%s)\"", kubectl("annotate", plan))
}

/// The same, after deleting the failed Jobs of these nodes, if there are any.
pub fn retry_failed_command(plan: &Plan, nodes: &[&str]) -> String {
    if nodes.is_empty() {
        retry_command(plan)
    } else {
        format!("{} && {}", delete_jobs(plan, nodes), retry_command(plan))
    }
}

/// By label, so that it still works once the Job has been cleaned up.
fn delete_jobs(plan: &Plan, nodes: &[&str]) -> String {
    let delete = |nodes: &[&str]| {
        let selector = format!("{}={},{} in ({})", label::PLAN, plan.name(), label::NODE, nodes.join(","));
        format!("kubectl{} delete jobs -l {}", namespace_flag(plan), text::shell(&selector))
    };
    nodes.chunks(NODES_PER_SELECTOR).map(delete).collect::<Vec<_>>().join(" && ")
}

/// For nodes that hold a slot. `failed` are those whose failed Job still exists.
pub(crate) fn retry(plan: &Plan, failed: &[&str]) -> Fix {
    let how = if failed.is_empty() { Purpose::Retry } else { Purpose::DeleteJobAndRetry };
    Fix::command(how, retry_failed_command(plan, failed))
        .with_cautions((!plan.spec.window.is_null()).then_some(Caution::RetryIgnoresWindow))
}

/// For nodes that are marked done. Their finished Jobs go first, or SUC would mark them again.
pub(crate) fn redo(plan: &Plan, nodes: &[&str]) -> Fix {
    let (names, unmark) = (text::nodes(nodes.iter().copied()), text::shell(&format!("{}-", plan.hash_label())));
    let command = format!("{} && kubectl label {names} {unmark}", delete_jobs(plan, nodes));
    let when =
        if plan.status.applying.is_empty() { Caution::WaitsForWindow } else { Caution::IgnoresWindowWhileSlotIsHeld };
    let purpose = Purpose::UpgradeAgain { nodes: nodes.iter().map(ToString::to_string).collect() };
    Fix::command(purpose, command).with_cautions((!plan.spec.window.is_null()).then_some(when))
}
