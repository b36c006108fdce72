//! Reads and rewrites a status that another version of planwatch may have written, or someone may have damaged.
//!
//! [`read`] never fails: it passes over what it cannot decode. [`rewrite`] lays a record over the stored status, so
//! that what was passed over stays where it was. No stored type has to know of this.

use planwatch_engine::redact;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::status::Record;

/// The fields that tell an entry of any list from its neighbours. A new list needs one of them in its entries.
const IDENTITY: [&str; 10] =
    ["reason", "firstSeen", "start", "hash", "uid", "name", "node", "digest", "check", "description"];
/// The lists that describe one generation of the Plan, and so say nothing of the next.
const OF_A_GENERATION: [&str; 2] = ["findings", "jobs"];

/// As much of a PlanReport's status as this version understands. A value that does not decode counts as absent, and so
/// does a list's entry that cannot do without it.
pub fn read(status: &Value) -> Record {
    let mut rest = status.clone();
    redact_strings(&mut rest);
    loop {
        let error = match serde_path_to_error::deserialize(&rest) {
            Ok(record) => return record,
            Err(error) => error,
        };
        if !remove(&mut rest, &error.path().iter().collect::<Vec<_>>()) {
            return Record::default();
        }
    }
}

/// Removes the credentials from every URL, in known and unknown fields alike. Says whether there were any.
pub fn redact_strings(value: &mut Value) -> bool {
    let any = |found: bool, inner: &mut Value| redact_strings(inner) || found;
    match value {
        Value::String(text) => {
            let redacted = redact::text(text).into_owned();
            std::mem::replace(text, redacted) != *text
        }
        Value::Array(items) => items.iter_mut().fold(false, any),
        Value::Object(fields) => fields.values_mut().fold(false, any),
        _ => false,
    }
}

/// Removes the deepest value that the path leads to. False if it leads nowhere.
fn remove(from: &mut Value, path: &[&Segment]) -> bool {
    match (from, path) {
        (Value::Object(fields), [Segment::Map { key }, rest @ ..]) => {
            fields.get_mut(key).is_some_and(|inner| remove(inner, rest)) || fields.shift_remove(key).is_some()
        }
        (Value::Array(items), [Segment::Seq { index }, rest @ ..]) if *index < items.len() => {
            if !remove(&mut items[*index], rest) {
                items.remove(*index);
            }
            true
        }
        _ => false,
    }
}

/// The status that holds `record`, and all of `stored` that [`read`] passes over, with no credentials.
pub fn rewrite(stored: &Value, record: &Record) -> serde_json::Result<Value> {
    let (mut stored, mut own) = (stored.clone(), serde_json::to_value(record)?);
    // Before the merge, which matches entries by their text.
    redact_strings(&mut stored);
    redact_strings(&mut own);
    let understood = read(&stored);
    let mut status = merge(&stored, &serde_json::to_value(&understood)?, own.clone());
    if understood.observed_generation != record.observed_generation || understood.deletions != record.deletions {
        for list in OF_A_GENERATION {
            status[list] = own[list].clone();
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
        let own = new.get_mut(key).map(Value::take).unwrap_or_default();
        let merged = merge(stored, understood.get(key).unwrap_or(&Value::Null), own);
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
            // The record has dropped the entry, or has its own account of one that it could not read.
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
