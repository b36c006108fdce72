//! Sends Events. kube's recorder does not limit a note's length, and merges notes that have the same reason.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use planwatch_engine::stored::{PendingEvent, Subject};
use planwatch_engine::{Key, Report};
use planwatch_source::{Cluster, Collection, Error};
use serde::de::IgnoredAny;

use super::context::Context;
use super::retry::Retry;
use crate::record::NodeEvents;

/// Sends an Event, and says whether it was new. `namespace` is its subject's; a Node's Events go in `default`.
pub async fn send(cluster: &Cluster, event: &PendingEvent, namespace: Option<&str>) -> Result<bool, Error> {
    let Subject { kind, name, uid } = &event.subject;
    let object = Event {
        metadata: ObjectMeta { name: Some(event.name.clone()), ..ObjectMeta::default() },
        regarding: Some(ObjectReference {
            api_version: Some(kind.api_version().into()),
            kind: Some(kind.name().into()),
            namespace: namespace.map(String::from),
            name: Some(name.clone()),
            uid: Some(uid.clone()),
            ..ObjectReference::default()
        }),
        type_: Some(if event.warning { "Warning" } else { "Normal" }.into()),
        reason: Some(event.reason.clone()),
        note: Some(event.note.clone()),
        action: Some("Diagnose".into()),
        // k8s-openapi uses another major version of jiff.
        event_time: k8s_openapi::jiff::Timestamp::from_microsecond(event.time.as_microsecond()).ok().map(MicroTime),
        reporting_controller: Some("planwatch.dev/planwatch".into()),
        reporting_instance: Some("planwatch".into()),
        ..Event::default()
    };
    match cluster.create::<IgnoredAny>(&Collection::of::<Event>(Some(namespace.unwrap_or("default"))), &object).await {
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
