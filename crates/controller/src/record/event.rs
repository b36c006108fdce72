//! An Event, named before it is sent.

use std::fmt::Write;

use jiff::Timestamp;
use planwatch_engine::stored::{PendingEvent, Subject};
use planwatch_engine::text;
use sha2::{Digest, Sha256};

/// The API server refuses a longer note.
pub const MOST_NOTE_BYTES: usize = 1024;

pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(8).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Two Events with the same subject and `identity` get the same name. The note has no part in the name.
pub fn pending_event(
    subject: Subject,
    identity: &str,
    warning: bool,
    reason: &str,
    note: &str,
    time: Timestamp,
) -> PendingEvent {
    let stem = subject.name[..subject.name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
    let name = format!("{stem}.{}", digest(&format!("{} {identity}", subject.uid)));
    PendingEvent {
        name,
        subject,
        warning,
        reason: reason.into(),
        note: text::clip(&text::plain(note), MOST_NOTE_BYTES),
        time,
    }
}
