//! Wording shared by findings, conditions and tables.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

/// Names up to `most` things and counts the rest.
pub fn some(names: &[impl ToString], most: usize) -> String {
    let shown: Vec<String> = names.iter().take(most).map(ToString::to_string).collect();
    let rest = names.len() - shown.len();
    if rest == 0 { shown.join(", ") } else { format!("{} and {rest} more", shown.join(", ")) }
}

/// Joins things with commas.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A count with its noun.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Whether a terminal would act on the character, or reorder the text around it, instead of showing it.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with control characters spelled out.
pub fn plain(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// The text cut to at most `bytes`, with an ellipsis if anything was lost.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

/// One word of a POSIX shell command, on one line.
pub fn shell(word: &str) -> String {
    shlex::try_quote(&plain(word)).map(Into::into).unwrap_or_default()
}

/// Nodes as the arguments of a kubectl command.
pub fn nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| shell(&format!("node/{name}"))).collect::<Vec<_>>().join(" ")
}

/// Escapes what a JSON or YAML writer leaves in a quoted string although a terminal would act on it.
pub fn escape_active(document: &str) -> String {
    let mut out = String::with_capacity(document.len());
    for c in document.chars() {
        if c != '\n' && is_active(c) { _ = write!(out, "\\u{:04x}", u32::from(c)) } else { out.push(c) }
    }
    out
}

/// A value as one line of JSON, with control characters in JSON's own escapes so that it reads back the same.
pub fn json(value: &Value) -> String {
    escape_active(&value.to_string())
}

/// A value as one line of YAML.
pub fn flow(value: &impl Serialize) -> String {
    fn write(value: &Value) -> String {
        match value {
            Value::Object(map) => {
                format!("{{{}}}", list(map.iter().map(|(key, value)| format!("{key}: {}", write(value)))))
            }
            Value::Array(items) => format!("[{}]", list(items.iter().map(write))),
            Value::String(text) if is_bare(text) => text.clone(),
            other => json(other),
        }
    }
    write(&serde_json::to_value(value).unwrap_or_default())
}

/// Whether kubectl, Helm and kustomize all read this as the same string without quotes.
fn is_bare(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text))
}

/// A length of time, as coarse as a person would give it: `45 s`, `6 min`, `2 h 10 min`, `9 h`, `3 days`.
pub fn duration(seconds: i64) -> String {
    let minutes = seconds.saturating_add(30) / 60;
    match minutes {
        _ if seconds < 120 && seconds != 60 => format!("{seconds} s"),
        ..60 => format!("{minutes} min"),
        60..480 if minutes % 60 > 0 => format!("{} h {} min", minutes / 60, minutes % 60),
        60..2880 => format!("{} h", (minutes + 30) / 60),
        _ => format!("{} days", (minutes + 720) / 1440),
    }
}

/// The same for a time that was measured: to the second, up to an hour.
pub fn exact_duration(seconds: i64) -> String {
    match seconds {
        120..3600 if seconds % 60 > 0 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => duration(seconds),
    }
}
