//! The findings for webhooks that a drain locks out.

use planwatch_cluster::Facts;
use planwatch_drain::Deadlock;

use crate::causes::cause::Cause;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::wording::webhooks::fixes;

pub(crate) fn deadlocked(facts: &Facts, deadlock: &Deadlock) -> Finding {
    let (webhook, workload) = (deadlock.webhook.clone(), deadlock.workload.clone());
    Finding::new(Cause::WebhookDeadlock {
        webhook,
        workload,
        refused: deadlock.refused,
        is_down: deadlock.node.is_none(),
    })
    .severity(if deadlock.is_certain { Severity::Error } else { Severity::Warning })
    .on(deadlock.node.map(|node| facts.nodes[node].name()))
    .fix(fixes(deadlock))
}
