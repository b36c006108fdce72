//! Sends Events. kube's recorder does not limit a note's length, and merges notes that have the same reason.

use jiff::Timestamp;
use planwatch_engine::stored::{PendingEvent, Subject};
use planwatch_engine::{Key, Report};
use planwatch_source::{Cluster, Error, path};
use serde_json::json;

use super::context::Context;
use super::retry::Retry;
use crate::record::NodeEvents;

/// Sends an Event, and says whether it was new. `namespace` is its subject's; a Node's Events go in `default`.
pub async fn send(cluster: &Cluster, event: &PendingEvent, namespace: Option<&str>) -> Result<bool, Error> {
    let Subject { kind, name, uid } = &event.subject;
    let object = json!({
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": { "name": event.name },
        "regarding": { "apiVersion": kind.api_version(), "kind": kind, "namespace": namespace, "name": name, "uid": uid },
        "type": if event.warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "note": event.note,
        "action": "Diagnose",
        "eventTime": format!("{:.6}", event.time),
        "reportingController": "planwatch.dev/planwatch",
        "reportingInstance": "planwatch",
    });
    match cluster.create(&path("events.k8s.io/v1", Some(namespace.unwrap_or("default")), "events"), &object).await {
        Ok(_) => Ok(true),
        Err(error) if error.code() == Some(409) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The controller's state for the findings that belong to no Plan.
#[derive(Default)]
pub struct NodePublisher {
    pub record: NodeEvents,
    retry: Retry,
}

impl NodePublisher {
    pub async fn publish(&mut self, cx: &Context<'_>, report: &Report) {
        let uid_of = |name: &str| Some(cx.cache.lock().snapshot.nodes.get(&Key::new("", name))?.metadata.uid.clone());
        for event in self.record.advance(&report.findings, uid_of, cx.settings.grace, Timestamp::now()) {
            if !self.retry.is_due() {
                return;
            }
            if let Some(new) = self.retry.note(send(cx.cluster, &event, None).await, "event", &event.name, cx.metrics) {
                if new {
                    cx.metrics.wrote("event");
                }
                self.record.mark_sent(event);
            }
        }
    }
}
