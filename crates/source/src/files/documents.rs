//! Text to documents, as kubectl splits it: JSON objects one after another, else YAML.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::lines::Lines;
use super::saved::Items;
use super::yaml;
use crate::lean::Lean;

pub(super) struct Document {
    pub value: Value,
    /// What keeps it from being an object. That matters only in a kind that planwatch reads.
    pub flaw: Option<Fault>,
    /// The items of a snapshot that were taken out of `value` as they were read.
    pub items: Items,
}

/// Why a text cannot be read.
pub(super) struct Fault {
    pub why: String,
    pub line: usize,
    /// It is past a limit, and may be sound.
    pub too_big: bool,
}

impl Fault {
    pub fn at(line: usize, why: &str) -> Self {
        Self { why: format!("{why} at line {line}"), line, too_big: false }
    }
}

/// A stretch of a file, and how many lines come before it.
type Part<'a> = (&'a str, usize);

/// The JSON values that the text begins with, and the rest of it. After two of them, the rest must be JSON too.
fn split<T: DeserializeOwned>(text: &str) -> Result<(Vec<(T, Part<'_>)>, Part<'_>), Fault> {
    let (mut values, mut start, mut lines) = (Vec::new(), 0, 0);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    while (start > 0 || text.trim_start().starts_with('{'))
        && let Some(value) = stream.next()
    {
        match value {
            Ok(value) => {
                let own = &text[start..stream.byte_offset()];
                values.push((value, (own, lines)));
                (start, lines) = (stream.byte_offset(), lines + own.matches('\n').count());
            }
            Err(error) if values.len() > 1 => {
                return Err(Fault { why: error.to_string(), line: error.line(), too_big: false });
            }
            Err(_) => break,
        }
    }
    Ok((values, (&text[start..], lines)))
}

pub(super) fn parse(text: &str) -> Result<Vec<Document>, Fault> {
    let (json, (rest, lines_before)) = split(text)?;
    let json = json.into_iter().map(|(Lean(value), _)| Document { value, flaw: None, items: Items::default() });
    Ok(json.chain(yaml::parse(rest, lines_before)?).collect())
}

/// The lines of each document that [`parse`] gives.
pub(super) fn lines(text: &str) -> Vec<Lines> {
    let Ok((json, (rest, lines_before))) = split::<IgnoredAny>(text) else { return Vec::new() };
    // JSON is YAML, but for the control characters that it allows in strings.
    let as_yaml = |own: &str| own.replace(|found: char| found.is_control() && found != '\n', " ");
    let json = json.into_iter().map(|(_, (own, before))| Lines::of(&as_yaml(own), before).pop().unwrap_or_default());
    json.chain(Lines::of(rest, lines_before)).collect()
}
