//! The line that a finding quotes.
//!
//! It is written anew from the parsed entry and never cut from the file, so it holds no comment and no neighbour. A
//! value that is not known to be harmless becomes `…`.

use planwatch_engine::{redact, text};

use super::lines::{Entry, Form, Lines, spelled};
use super::schema;

/// Compact JSON has a whole Plan on one line.
const MOST_BYTES: usize = 1024;
const HIDDEN: &str = "…";

/// The line of the last of `entries`, which lead to it from the top of a Plan. `row` is that line in the file.
pub(super) fn of(entries: &[&Entry], row: &str) -> String {
    let Some((last, parents)) = entries.split_last() else { return String::new() };
    let Lines { line, column, .. } = *last.start();
    let indent: String = row.chars().take(column).take_while(|c| " \t-".contains(*c)).collect();
    let mut path = parents.iter().filter_map(|entry| entry.name()).collect();
    text::clip((indent + &entry(last, line, &mut path)).trim_end(), MOST_BYTES)
}

/// `path` has the keys that lead to the entry's collection.
fn entry<'a>(entry: &'a Entry, line: usize, path: &mut Vec<&'a str>) -> String {
    let Some(key) = &entry.key else { return value(&entry.value, line, path) };
    match &key.form {
        Form::Scalar(name, style) if schema::shown_key(name) == *name => {
            path.push(name);
            let value = value(&entry.value, line, path);
            path.pop();
            format!("{}: {value}", spelled(name, *style))
        }
        _ => HIDDEN.into(),
    }
}

/// The part of the entry that is on this line.
fn value<'a>(value: &'a Lines, line: usize, path: &mut Vec<&'a str>) -> String {
    match &value.form {
        _ if value.line != line => String::new(),
        Form::Scalar(text, style) if schema::may_show_scalar(path) => {
            let redacted = if path.last() == Some(&"channel") { redact::url(text) } else { redact::text(text).into() };
            spelled(&redacted, *style)
        }
        Form::Collection { is_map, flow_end, entries } if schema::may_show_collection(path) => {
            let on_line = entries.iter().take_while(|item| item.start().line == line).take(MOST_BYTES);
            let shown = on_line.map(|item| entry(item, line, path)).collect::<Vec<_>>().join(", ");
            let (open, close) = if *is_map { ("{", "}") } else { ("[", "]") };
            match flow_end {
                Some(end) => format!("{open}{shown}{}", if *end == line { close } else { "" }),
                None => format!("{}{shown}", if *is_map { "" } else { "- " }),
            }
        }
        _ => HIDDEN.into(),
    }
}
