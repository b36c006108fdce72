//! The commands that make SUC try a node again.

use planwatch_cluster::text;

use crate::fixes::commands::{kubectl, namespace_flag};
use crate::model::{Plan, label};
use crate::report::fix::Fix;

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
    let how = if failed.is_empty() {
        "Once the cause is gone, retry"
    } else {
        "Once the cause is gone, delete the failed Job and retry"
    };
    let now = "The retry starts at once, even outside the Plan's window, because the node holds a slot.";
    Fix {
        caution: (!plan.spec.window.is_null()).then(|| now.into()),
        ..Fix::command(how, retry_failed_command(plan, failed))
    }
}

/// For nodes that are marked done. Their finished Jobs go first, or SUC would mark them again.
pub(crate) fn redo(plan: &Plan, nodes: &[&str]) -> Fix {
    let (names, unmark) = (text::nodes(nodes.iter().copied()), text::shell(&format!("{}-", plan.hash_label())));
    let command = format!("{} && kubectl label {names} {unmark}", delete_jobs(plan, nodes));
    let when = if plan.status.applying.is_empty() {
        "It waits for the Plan's window."
    } else {
        "While another node holds a slot, it does not wait for the Plan's window."
    };
    let description = format!("Once the cause is gone, have SUC upgrade {} again", text::some(nodes, 3));
    Fix { caution: (!plan.spec.window.is_null()).then(|| when.into()), ..Fix::command(&description, command) }
}
