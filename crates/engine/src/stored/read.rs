//! Decodes a status that another version of planwatch may have written, or that someone has damaged.

use serde_json::Value;
use serde_path_to_error::Segment;

use super::Record;
use crate::redact;

/// Decodes as much of a status as this version understands, and never fails. A value that does not decode is skipped.
/// If a list's entry requires that value, the whole entry is skipped.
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
