//! Sends Events. kube's recorder neither limits a note's length nor tells two notes with one reason apart.

use std::fmt::Write;

use jiff::Timestamp;
use planwatch_engine::{Kind, text};
use planwatch_source::{Cluster, Error, path};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

/// The API server refuses a longer note.
const MOST_NOTE_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
}

/// An Event that has been decided on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub name: String,
    subject: Subject,
    warning: bool,
    reason: String,
    note: String,
    time: Timestamp,
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(8).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

impl Notice {
    /// Two notices with one subject and `identity` are the same Event.
    pub fn new(subject: Subject, identity: &str, warning: bool, reason: &str, note: &str, time: Timestamp) -> Self {
        let stem = subject.name[..subject.name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let name = format!("{stem}.{}", digest(&format!("{} {identity}", subject.uid)));
        Self {
            name,
            subject,
            warning,
            reason: reason.into(),
            note: text::clip(&text::plain(note), MOST_NOTE_BYTES),
            time,
        }
    }

    /// Sends it, and says whether it was new. `namespace` is its subject's; a Node's Events go in `default`.
    pub async fn send(&self, cluster: &Cluster, namespace: Option<&str>) -> Result<bool, Error> {
        let Subject { kind, name, uid } = &self.subject;
        let event = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": { "name": self.name },
            "regarding": { "apiVersion": kind.api_version(), "kind": kind, "namespace": namespace, "name": name, "uid": uid },
            "type": if self.warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "note": self.note,
            "action": "Diagnose",
            "eventTime": format!("{:.6}", self.time),
            "reportingController": "planwatch.dev/planwatch",
            "reportingInstance": "planwatch",
        });
        match cluster.create(&path("events.k8s.io/v1", Some(namespace.unwrap_or("default")), "events"), &event).await {
            Ok(_) => Ok(true),
            Err(error) if error.code() == Some(409) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
