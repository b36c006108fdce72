//! Text to documents, as kubectl splits it: JSON objects one after another, else YAML.

use serde_json::value::RawValue;

use super::document::{Document, Fault};
use super::lines::Lines;
use super::raw::Raw;
use super::yaml;

/// A stretch of a file, and how many lines come before it.
type Part<'a> = (&'a str, usize);

/// Hands on the JSON values that the text begins with, and gives the rest. After two of them, the rest must be JSON too.
fn split<'a>(text: &'a str, mut take: impl FnMut(Raw<'a>, Part<'a>) -> Result<(), Fault>) -> Result<Part<'a>, Fault> {
    let (mut count, mut start, mut lines) = (0, 0, 0);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    while (start > 0 || text.trim_start().starts_with('{'))
        && let Some(value) = stream.next()
    {
        match value {
            Ok(value) => {
                let part = &text[start..stream.byte_offset()];
                take(value.into(), (part, lines))?;
                (count, start, lines) = (count + 1, stream.byte_offset(), lines + part.matches('\n').count());
            }
            Err(error) if count > 1 => return Err(Fault::Malformed { why: error.to_string(), line: error.line() }),
            Err(_) => break,
        }
    }
    Ok((&text[start..], lines))
}

/// Hands on one document at a time.
pub(super) fn each(text: &str, mut take: impl FnMut(Document) -> Result<(), Fault>) -> Result<(), Fault> {
    let (rest, lines_before) = split(text, |json, _| take(Document { json, flaw: None }))?;
    yaml::each(rest, lines_before, take)
}

/// The lines of each document that [`each`] gives.
pub(super) fn lines(text: &str) -> Vec<Lines> {
    // JSON is YAML, but for the control characters that it allows in strings.
    let as_yaml = |part: &str| part.replace(|found: char| found.is_control() && found != '\n', " ");
    let mut documents = Vec::new();
    let rest = split(text, |_, (part, before)| {
        documents.push(Lines::of(&as_yaml(part), before).pop().unwrap_or_default());
        Ok(())
    });
    documents.extend(rest.into_iter().flat_map(|(rest, lines_before)| Lines::of(rest, lines_before)));
    documents
}
