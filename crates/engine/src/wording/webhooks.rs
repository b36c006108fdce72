//! The words for a webhook that a drain locks out.

use planwatch_cluster::{Key, text};
use planwatch_drain::{Cure, Deadlock, Refused};
use serde_json::{Value, json};

use crate::causes::cause::Sequel;
use crate::report::fix::Fix;

/// Without `evicted_by` the webhook is down already.
pub(super) fn deadlock(
    webhook: &str,
    workload: &Key,
    refused: Refused,
    evicted_by: Option<&str>,
    sequel: &Sequel,
) -> String {
    let state = match evicted_by {
        Some(node) => format!("the drain of {node} can evict the last ready pod of {workload}, which serves it"),
        None => format!("{workload}, which serves it, has no running pod"),
    };
    let state = format!("Webhook {webhook} fails closed, and {state}.");
    if refused == Refused::MaintenancePod {
        return format!(
            "{state} That pod cannot run until its node is uncordoned. Until then a new upgrade pod is refused, so a Job that needs one cannot finish."
        );
    }
    let sequel = match sequel {
        Sequel::Stops(Some(node)) => format!(" The rollout then stops at {node}, whose upgrade pod is refused."),
        Sequel::Stops(None) => " That includes every later upgrade pod.".into(),
        Sequel::GoesOn => " The rollout goes on, and such pods do not come back after their eviction.".into(),
        Sequel::Unknown => String::new(),
    };
    format!(
        "{state} It must admit its own replacement, so it cannot come back, and every pod that it selects is refused.{sequel}"
    )
}

pub(crate) fn fails_closed(webhook: &str, workload: &Key) -> String {
    format!(
        "{workload} serves webhook {webhook}, which fails closed: without a ready pod, every pod that it selects is refused."
    )
}

pub(crate) fn restore_first(webhook: &str) -> Fix {
    let mut fix = Fix::advice(format!("Get webhook {webhook} running again, as WebhookDeadlock describes"));
    fix.warn(Some(
        "Do not exempt only the upgrade pods. The drains would go on, and evicted pods would not come back.".into(),
    ));
    fix
}

pub(crate) fn fix(deadlock: &Deadlock, cure: &Cure) -> Fix {
    let Deadlock { configuration: (kind, name), webhook, workload, .. } = deadlock;
    let patch = |field: &str, value: Value| {
        let patch = json!({ "webhooks": [{ "name": webhook, field: value }] });
        format!(
            "kubectl patch {} -p {}",
            text::shell(&format!("{}/{name}", kind.plural())),
            text::shell(&patch.to_string())
        )
    };
    let (purpose, command, caution) = match cure {
        Cure::KeepOneReady { scale, budget } => {
            let kubectl = format!("kubectl -n {}", text::shell(&workload.namespace));
            let scale = scale.map(|kind| {
                let object = text::shell(&format!("{}/{}", kind.name().to_lowercase(), workload.name));
                format!("{kubectl} scale {object} --replicas=2")
            });
            let budget = budget.as_ref().map(|labels| {
                let pairs: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
                let (name, selector) = (text::shell(&workload.name), text::shell(&pairs.join(",")));
                format!("{kubectl} create poddisruptionbudget {name} --selector {selector} --min-available=1")
            });
            let commands: Vec<String> = scale.into_iter().chain(budget).collect();
            return Fix::command(
                format!("To keep one pod of {workload} ready through the drains"),
                commands.join(" && "),
            );
        }
        Cure::Exempt { namespaces, selector } => (
            format!("To exclude namespace {} from the webhook", text::list(namespaces)),
            patch("namespaceSelector", json!(selector)),
            "The webhook no longer checks anything there. If a chart or a controller manages it, change it there too."
                .into(),
        ),
        Cure::FailOpen => (
            "To let pods start, have the webhook fail open".into(),
            patch("failurePolicy", json!("Ignore")),
            format!("Pods are admitted unchecked. Set failurePolicy back to Fail once {workload} is ready."),
        ),
    };
    Fix { caution: Some(caution), ..Fix::command(&purpose, command) }
}
