//! Rewrites a status without losing what this version of planwatch cannot decode.
//!
//! [`rewrite`] merges a record into the stored status. Whatever [`read`] skipped stays where it was, so no stored type needs
//! a field for unknown data.

use planwatch_engine::stored::{Record, read, redact_strings};
use serde_json::{Map, Value};

/// The fields that tell an entry of any list from its neighbours. A new list needs one of them in its entries.
const IDENTITY: [&str; 10] =
    ["reason", "firstSeen", "start", "hash", "uid", "name", "node", "digest", "check", "description"];
/// The lists that describe one generation of the Plan, and so say nothing of the next.
const OF_A_GENERATION: [&str; 2] = ["findings", "jobs"];

/// The status that holds `record`, and all of `stored` that [`read`] skips, with no credentials.
pub fn rewrite(stored: &Value, record: &Record) -> serde_json::Result<Value> {
    let (mut stored, mut updated) = (stored.clone(), serde_json::to_value(record)?);
    // Before the merge, which matches entries by their text.
    redact_strings(&mut stored);
    redact_strings(&mut updated);
    let understood = read(&stored);
    let mut status = merge(&stored, &serde_json::to_value(&understood)?, updated.clone());
    if understood.observed_generation != record.observed_generation || understood.deletions != record.deletions {
        for list in OF_A_GENERATION {
            status[list] = updated[list].clone();
        }
    }
    Ok(status)
}

/// `new`, with what `stored` has beyond the part of it that was `understood`.
fn merge(stored: &Value, understood: &Value, new: Value) -> Value {
    match (stored, understood, new) {
        (_, _, new) if stored == understood => new,
        (Value::Object(stored), Value::Object(understood), Value::Object(new)) => {
            merge_fields(stored, understood, new).into()
        }
        (Value::Array(stored), Value::Array(understood), Value::Array(new)) => {
            merge_entries(stored, understood, new).into()
        }
        (_, Value::Null, Value::Null) => stored.clone(),
        (_, _, new) => new,
    }
}

fn merge_fields(
    stored: &Map<String, Value>,
    understood: &Map<String, Value>,
    mut new: Map<String, Value>,
) -> Map<String, Value> {
    for (key, stored) in stored {
        let updated = new.get_mut(key).map(Value::take).unwrap_or_default();
        let merged = merge(stored, understood.get(key).unwrap_or(&Value::Null), updated);
        if !merged.is_null() {
            new.insert(key.clone(), merged);
        }
    }
    new
}

fn merge_entries(stored: &[Value], understood: &[Value], mut new: Vec<Value>) -> Vec<Value> {
    let (mut understood, mut unread) = (Vec::from_iter(understood), Vec::new());
    let mut unmatched: Vec<&mut Value> = new.iter_mut().collect();
    for entry in stored.iter().filter(|entry| entry.is_object()) {
        let before = understood.iter().position(|other| is_same(entry, other)).map(|at| understood.remove(at));
        let after = unmatched.iter().position(|other| is_same(entry, other)).map(|at| unmatched.remove(at));
        match (before, after) {
            (Some(before), Some(after)) => *after = merge(entry, before, after.take()),
            (None, None) => unread.push(entry.clone()),
            // The record has dropped the entry, or has its own version of one that it could not read.
            _ => {}
        }
    }
    new.extend(unread);
    new
}

fn is_same(a: &Value, b: &Value) -> bool {
    let text = |entry, key| Value::get(entry, key).and_then(Value::as_str).unwrap_or_default();
    // One time has many spellings, and the record writes only one of them.
    let same_time = |a: &str, b: &str| a.parse::<jiff::Timestamp>().is_ok_and(|a| b.parse().ok() == Some(a));
    IDENTITY.iter().all(|key| {
        text(a, key) == text(b, key) || (matches!(*key, "firstSeen" | "start") && same_time(text(a, key), text(b, key)))
    })
}
