//! YAML to the JSON that kubectl would send. Its YAML is 1.1, with Go's numbers, which no Rust library reads alike.

use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span};

use super::document::{Document, Fault};
use super::raw::Raw;
use crate::lean;

pub const MOST_DEPTH: usize = 64;
/// How many values the anchors and aliases of a file may expand to in total.
pub const MOST_ALIASED: usize = 250_000;
/// How much longer than the file its text may be once aliases are expanded.
pub const MOST_ALIASED_BYTES: usize = 32 << 20;

pub(super) fn events(text: &str) -> impl Iterator<Item = Result<(Event<'_>, Span), ScanError>> {
    let mut options = Options::default();
    options.emit_comments = false;
    Parser::new_from_str_with_options(text, options)
}

/// How many values a value is, itself included, and how many levels of collections.
#[derive(Clone, Copy)]
struct Size {
    values: usize,
    depth: usize,
}

const SCALAR: Size = Size { values: 1, depth: 0 };

/// What comes next in a collection.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Item,
    Key,
    Value,
    /// The value of the key `<<`.
    Merged,
}

/// A collection that has begun and not ended.
struct Open {
    /// Where its text begins.
    start: usize,
    anchor: Option<usize>,
    size: Size,
    next: Next,
}

/// Writes a document as JSON text, with its aliases and merges expanded. Every entry and item is followed by a comma
/// until its collection ends.
#[derive(Default)]
struct Writer {
    json: String,
    open: Vec<Open>,
    anchors: HashMap<usize, (String, Size)>,
    /// The values and bytes copied for anchors and aliases.
    copied: (usize, usize),
    line: usize,
    flaw: Option<Fault>,
}

/// Hands on one document at a time. `lines_before` is how many lines of its file come before `text`.
pub(super) fn each(
    text: &str,
    lines_before: usize,
    mut take: impl FnMut(Document) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut writer = Writer::default();
    for event in events(text) {
        let (event, span) = event.map_err(|error| {
            let (line, why) = (lines_before + error.marker().line(), error.info());
            let too_big = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
            if too_big { past_a_limit(line, &why) } else { Fault::at(line, &why) }
        })?;
        writer.line = lines_before + span.start.line();
        writer.write(&event)?;
        if writer.open.is_empty() && !writer.json.is_empty() {
            take(Document { json: Raw(&writer.json), flaw: writer.flaw.take() })?;
            writer.json.clear();
        }
    }
    Ok(())
}

fn past_a_limit(line: usize, why: &str) -> Fault {
    Fault::TooBig(format!("{why} at line {line}"))
}

impl Writer {
    fn write(&mut self, event: &Event) -> Result<(), Fault> {
        let here = self.json.len();
        let (start, size, anchor) = match event {
            Event::SequenceStart(..) => return self.begin('[', Next::Item, event),
            Event::MappingStart(..) => return self.begin('{', Next::Key, event),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { start, anchor, size, next }) = self.open.pop() else { return Ok(()) };
                if self.json.ends_with(',') {
                    self.json.pop();
                }
                self.json.push(if next == Next::Item { ']' } else { '}' });
                (start, size, anchor)
            }
            Event::Scalar(text, style, ..) => {
                let is_text = match event.tag() {
                    Some(tag) => !matches!(tag.core_suffix(), Some("bool" | "int" | "float" | "null")),
                    None => *style != ScalarStyle::Plain,
                };
                match if is_text { None } else { resolve(text) } {
                    Some(value) => self.json += &value.to_string(),
                    None => self.write_text(text),
                }
                (here, SCALAR, event.anchor_id())
            }
            Event::Alias(anchor) => {
                let anchored = self.anchors.get(anchor);
                let (json, size) =
                    anchored.ok_or_else(|| Fault::at(self.line, "an anchor holds an alias of itself"))?;
                self.json += json;
                let size = *size;
                self.charge(here, size)?;
                (here, size, None)
            }
            _ => return Ok(()),
        };
        if let Some(anchor) = anchor {
            self.charge(start, size)?;
            self.anchors.insert(anchor, (self.json[start..].into(), size));
        }
        self.place(start, size);
        Ok(())
    }

    fn write_text(&mut self, text: &str) {
        if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            self.json += &Value::from(text).to_string();
        } else {
            self.json.extend(["\"", text, "\""]);
        }
    }

    fn begin(&mut self, bracket: char, next: Next, event: &Event) -> Result<(), Fault> {
        let size = Size { values: 1, depth: 1 };
        self.open.push(Open { start: self.json.len(), anchor: event.anchor_id(), size, next });
        self.json.push(bracket);
        if self.open.len() > MOST_DEPTH { Err(past_a_limit(self.line, "it is nested too deep")) } else { Ok(()) }
    }

    /// Counts a copy of the value that begins at `start` against the limits.
    fn charge(&mut self, start: usize, size: Size) -> Result<(), Fault> {
        self.copied = (self.copied.0 + size.values, self.copied.1 + self.json.len() - start);
        let is_too_deep = self.open.len() + size.depth > MOST_DEPTH;
        if self.copied.0 > MOST_ALIASED || self.copied.1 > MOST_ALIASED_BYTES || is_too_deep {
            return Err(past_a_limit(self.line, "its aliases stand for too much"));
        }
        Ok(())
    }

    /// Makes the value that was written from `start` on a part of the collection that is open.
    fn place(&mut self, start: usize, size: Size) {
        let Some(open) = self.open.last_mut() else { return };
        let role = open.next;
        open.size.values += if role == Next::Key { 0 } else { size.values };
        open.size.depth = open.size.depth.max(size.depth + 1);
        open.next = match role {
            Next::Item => Next::Item,
            Next::Key if &self.json[start..] == "\"<<\"" => Next::Merged,
            Next::Key => Next::Value,
            Next::Value | Next::Merged => Next::Key,
        };
        match (role, open.next) {
            (Next::Key, Next::Merged) => self.json.truncate(start),
            (Next::Key, _) => self.end_key(start),
            (Next::Merged, _) => {
                let merged = self.json.split_off(start);
                if merge(&mut self.json, Raw(&merged)).is_err() {
                    self.flaw.get_or_insert(Fault::at(self.line, "only maps can be merged"));
                }
            }
            _ => self.json.push(','),
        }
    }

    fn end_key(&mut self, start: usize) {
        if !self.json[start..].starts_with('"') {
            let mut key = self.json.split_off(start);
            if key.starts_with(['{', '[', 'n']) {
                self.flaw.get_or_insert(Fault::at(self.line, "a key is not text"));
                key.clear();
            }
            self.write_text(&key);
        }
        self.json.push(':');
    }
}

/// Appends the entries of a map or a list of maps. With kubectl a merge overrides the keys above it, and of several
/// maps the first wins.
fn merge(into: &mut String, from: Raw) -> Result<(), ()> {
    if from.is_list() {
        let mut maps = Vec::new();
        from.each(|_, map| map.is_map().then(|| maps.push(map)).ok_or(()))?;
        return maps.into_iter().rev().try_for_each(|map| merge(into, map));
    }
    let entries = from.0.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).ok_or(())?;
    if !entries.is_empty() {
        into.extend([entries, ","]);
    }
    Ok(())
}

/// What a value without quotes is, unless it is text.
fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ => number(text),
    }
}

/// One too large for a float, such as the commit `12345e678`, is text.
fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let (digits, radix) = prefixed.iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    let sign = if text.starts_with('-') { "-" } else { "+" };
    let whole = i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().map(Value::from);
    whole.or_else(|| text.parse::<f64>().ok().filter(|float| float.is_finite()).map(lean::number))
}
