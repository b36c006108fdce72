//! An Event, named before it is sent.

use std::fmt::Write;

use jiff::Timestamp;
use planwatch_engine::{Kind, text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The API server refuses a longer note.
pub const MOST_NOTE_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
}

/// An Event that has been decided on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingEvent {
    pub name: String,
    pub subject: Subject,
    pub warning: bool,
    pub reason: String,
    pub note: String,
    pub time: Timestamp,
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(8).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

impl PendingEvent {
    /// Two events with one subject and `identity` are the same Event.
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
}
