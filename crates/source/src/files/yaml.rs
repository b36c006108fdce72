//! YAML to the JSON that kubectl would send. Its YAML is 1.1, with Go's numbers, which no Rust library reads alike.

use std::collections::HashMap;
use std::mem::take;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span};

use super::documents::{Document, Fault};
use super::saved::{Items, is_snapshot};
use crate::lean;

pub const MOST_DEPTH: usize = 64;
/// How many values the anchors and aliases of a file may stand for in all.
pub const MOST_ALIASED: usize = 250_000;
/// How much longer than the file its text may be once aliases are expanded.
pub const MOST_ALIASED_BYTES: usize = 32 << 20;

pub(super) fn events(text: &str) -> impl Iterator<Item = Result<(Event<'_>, Span), ScanError>> {
    let mut options = Options::default();
    options.emit_comments = false;
    Parser::new_from_str_with_options(text, options)
}

/// A collection that has begun and not ended.
enum Open {
    List(Vec<Value>),
    /// With the key whose value comes next.
    Map(Map<String, Value>, Option<String>),
}

#[derive(Default)]
struct Builder {
    /// Each with its anchor.
    open: Vec<(Open, Option<usize>)>,
    anchors: HashMap<usize, Value>,
    /// The values and bytes copied for anchors and aliases.
    copied: (usize, usize),
    line: usize,
    flaw: Option<Fault>,
    items: Items,
    documents: Vec<Document>,
}

/// `lines_before` is how many lines of its file come before `text`.
pub(super) fn parse(text: &str, lines_before: usize) -> Result<Vec<Document>, Fault> {
    let mut builder = Builder::default();
    for event in events(text) {
        let (event, span) = event.map_err(|error| Fault {
            too_big: matches!(error.kind(), ErrorKind::RecursionLimitExceeded),
            ..Fault::at(lines_before + error.marker().line(), &error.info())
        })?;
        builder.line = lines_before + span.start.line();
        builder.take(&event)?;
    }
    Ok(builder.documents)
}

impl Builder {
    fn take(&mut self, event: &Event) -> Result<(), Fault> {
        let (value, anchor) = match event {
            Event::SequenceStart(..) => return self.begin(Open::List(Vec::new()), event),
            Event::MappingStart(..) => return self.begin(Open::Map(Map::new(), None), event),
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some((Open::List(items), anchor)) => (Value::Array(items), anchor),
                Some((Open::Map(map, _), anchor)) => (lean::close(map), anchor),
                None => return Ok(()),
            },
            Event::Scalar(text, style, ..) => {
                let is_text = match event.tag() {
                    Some(tag) => !matches!(tag.core_suffix(), Some("bool" | "int" | "float" | "null")),
                    None => *style != ScalarStyle::Plain,
                };
                (if is_text { Value::from(&**text) } else { resolve(text) }, event.anchor_id())
            }
            Event::Alias(anchor) => {
                let value = self.anchors.get(anchor).cloned();
                let value = value.ok_or_else(|| Fault::at(self.line, "an anchor holds an alias of itself"))?;
                self.charge(&value, self.open.len())?;
                (value, None)
            }
            _ => return Ok(()),
        };
        if let Some(anchor) = anchor {
            self.charge(&value, 0)?;
            self.anchors.insert(anchor, value.clone());
        }
        self.place(value);
        Ok(())
    }

    fn begin(&mut self, collection: Open, event: &Event) -> Result<(), Fault> {
        self.open.push((collection, event.anchor_id()));
        if self.open.len() > MOST_DEPTH { Err(self.past_a_limit("it is nested too deep")) } else { Ok(()) }
    }

    fn past_a_limit(&self, why: &str) -> Fault {
        Fault { too_big: true, ..Fault::at(self.line, why) }
    }

    /// Counts a copy against the limits.
    fn charge(&mut self, value: &Value, depth: usize) -> Result<(), Fault> {
        let keys = value.as_object().into_iter().flat_map(Map::keys).map(String::len).sum::<usize>();
        self.copied = (self.copied.0 + 1, self.copied.1 + keys + value.as_str().map_or(0, str::len));
        if self.copied.0 > MOST_ALIASED || self.copied.1 > MOST_ALIASED_BYTES || depth > MOST_DEPTH {
            return Err(self.past_a_limit("its aliases stand for too much"));
        }
        let mut inner =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
        inner.try_for_each(|value| self.charge(value, depth + 1))
    }

    fn place(&mut self, value: Value) {
        if let [(Open::Map(document, Some(key)), _), (Open::List(_), _)] = &self.open[..]
            && key == "items"
            && is_snapshot(document)
        {
            return self.items.add(value);
        }
        match self.open.last_mut() {
            None => self.documents.push(Document { value, flaw: self.flaw.take(), items: take(&mut self.items) }),
            Some((Open::List(items), _)) => items.push(value),
            Some((Open::Map(map, next), _)) => match (next.take(), value) {
                (None, Value::String(key)) => *next = Some(key),
                (None, key) => {
                    if !key.is_boolean() && !key.is_number() {
                        self.flaw.get_or_insert(Fault::at(self.line, "a key is not text"));
                    }
                    *next = Some(key.to_string());
                }
                (Some(key), value) if key == "<<" => {
                    if !merge(map, value) {
                        self.flaw.get_or_insert(Fault::at(self.line, "only maps can be merged"));
                    }
                }
                (Some(key), value) => lean::put(map, key, value),
            },
        }
    }
}

/// With kubectl a merge overrides the keys above it. Of several maps, the first wins.
fn merge(into: &mut Map<String, Value>, from: Value) -> bool {
    match from {
        Value::Object(map) => into.extend(map),
        Value::Array(maps) => return maps.into_iter().rev().all(|map| merge(into, map)),
        _ => return false,
    }
    true
}

/// What a value without quotes is.
fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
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
