//! The words for a webhook that a drain locks out.

use planwatch_cluster::{Key, text};
use planwatch_drain::{Deadlock, Refused};
use serde_json::json;

use crate::report::fix::Fix;

pub(super) fn deadlock(webhook: &str, workload: &Key, refused: Refused, is_down: bool) -> String {
    let state = if is_down {
        format!("Webhook {webhook} fails closed, and {workload}, which serves it, has no pod")
    } else {
        format!("Webhook {webhook} fails closed, and the drains can evict every pod of {workload}, which serves it")
    };
    match refused {
        Refused::OwnReplacement => {
            format!(
                "{state}. It must admit its own replacement, so it cannot come back, and every pod that it selects is refused."
            )
        }
        Refused::MaintenancePod => {
            format!(
                "{state}. They cannot run until the node is uncordoned, and a new upgrade pod is refused until then."
            )
        }
    }
}

pub(crate) fn fixes(
    Deadlock { configuration: (kind, name), webhook, workload, refused, node, .. }: &Deadlock,
) -> Vec<Fix> {
    let namespace = match refused {
        Refused::OwnReplacement => format!("namespace {}", workload.namespace),
        Refused::MaintenancePod => "SUC's namespace".into(),
    };
    let mut exempt =
        Fix::advice(format!("Exclude {namespace} in the webhook's namespaceSelector, in {} {name}", kind.name()));
    exempt.warn(Some("The webhook no longer sees the pods of that namespace.".into()));
    if node.is_some() {
        let advice =
            format!("Run {workload} on two or more nodes, with a PodDisruptionBudget that keeps one pod ready");
        return vec![Fix::advice(advice), exempt];
    }
    let patch = json!({ "webhooks": [{ "name": webhook, "failurePolicy": "Ignore" }] });
    let object = text::shell(&format!("{}/{name}", kind.plural()));
    let command = format!("kubectl patch {object} -p {}", text::shell(&patch.to_string()));
    let mut open = Fix::command("To let its pod start, have the webhook fail open", command);
    open.warn(Some(format!("Pods are admitted unchecked. Set failurePolicy back to Fail once {workload} is ready.")));
    vec![exempt, open]
}
