//! Where in its file each value stands.

use std::collections::BTreeMap;

use serde_saphyr::granit_parser::Event;

use super::yaml;

/// The keys or items of a value, each with its line and its own.
#[derive(Default)]
pub(super) struct Lines(BTreeMap<String, (usize, Lines)>);

impl Lines {
    /// Those of each document of a YAML text that has been parsed before, and so is within the limits.
    pub fn of(text: &str, lines_before: usize) -> Vec<Self> {
        let events = yaml::events(text).map_while(Result::ok);
        let mut events = events.map(|(event, span)| (event, lines_before + span.start.line()));
        let mut documents = Vec::new();
        while let Some((event, _)) = events.next() {
            if event.is_node() {
                documents.push(Self::within(&event, &mut events));
            }
        }
        documents
    }

    /// Reads to the end of the value that `first` begins.
    fn within<'a>(first: &Event, events: &mut impl Iterator<Item = (Event<'a>, usize)>) -> Self {
        let mut lines = BTreeMap::new();
        let is_map = matches!(first, Event::MappingStart(..));
        while (is_map || matches!(first, Event::SequenceStart(..)))
            && let Some((event, line)) = events.next().filter(|(event, _)| event.is_node())
        {
            let inner = Self::within(&event, events);
            if !is_map {
                lines.insert(lines.len().to_string(), (line, inner));
            } else if let Some((value, _)) = events.next() {
                let key = event.scalar().map_or("", |(key, _)| key);
                lines.insert(key.to_owned(), (line, Self::within(&value, events)));
            }
        }
        Self(lines)
    }

    /// The line of the value at a dotted path, or of the nearest one around it that is there.
    pub fn find(&self, path: &str) -> Option<usize> {
        // A key may have dots of its own.
        let mut ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
        ends.find_map(|end| {
            let (line, inner) = self.0.get(&path[..end])?;
            path.get(end + 1..).and_then(|rest| inner.find(rest)).or(Some(*line))
        })
    }
}
