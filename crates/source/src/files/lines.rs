//! The position of each value in its file, and how it is written.

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, ScalarStyle, StructureStyle};

use super::yaml;

/// A value, with the place where it begins.
#[derive(Default)]
pub(super) struct Lines {
    pub line: usize,
    pub column: usize,
    pub form: Form,
}

#[derive(Default)]
pub(super) enum Form {
    Scalar(String, ScalarStyle),
    /// `flow_end` is the line of the closing bracket, if it has brackets.
    Collection {
        is_map: bool,
        flow_end: Option<usize>,
        entries: Vec<Entry>,
    },
    #[default]
    Alias,
}

/// An entry of a map, or an item of a list.
pub(super) struct Entry {
    pub key: Option<Lines>,
    pub value: Lines,
}

impl Entry {
    /// Its key, or the item itself.
    pub fn start(&self) -> &Lines {
        self.key.as_ref().unwrap_or(&self.value)
    }

    /// Its key as text. An item has none.
    pub fn name(&self) -> Option<&str> {
        self.key.as_ref().map(|key| if let Form::Scalar(text, _) = &key.form { text } else { "" })
    }
}

/// A scalar in the quotes that it was written in.
pub(super) fn spelled(text: &str, style: ScalarStyle) -> String {
    match style {
        ScalarStyle::Plain => text.into(),
        ScalarStyle::SingleQuoted => format!("'{}'", text.replace('\'', "''")),
        _ => Value::from(text).to_string(),
    }
}

/// An event, with its line and column.
type Placed<'a> = (Event<'a>, usize, usize);

impl Lines {
    /// Those of each document of a YAML text. The parser limits the depth.
    pub fn of(text: &str, lines_before: usize) -> Vec<Self> {
        let events = yaml::events(text).map_while(Result::ok);
        let mut events = events.map(|(event, span)| (event, lines_before + span.start.line(), span.start.col()));
        let mut documents = Vec::new();
        while let Some(first) = events.next() {
            if first.0.is_node() {
                documents.push(Self::within(first, &mut events));
            }
        }
        documents
    }

    /// Reads to the end of the value that the event begins.
    fn within<'a>((first, line, column): Placed<'a>, events: &mut impl Iterator<Item = Placed<'a>>) -> Self {
        let (is_map, style) = match first {
            Event::MappingStart(style, ..) => (true, style),
            Event::SequenceStart(style, ..) => (false, style),
            Event::Scalar(text, style, ..) => return Self { line, column, form: Form::Scalar(text.into(), style) },
            _ => return Self { line, column, form: Form::Alias },
        };
        let (mut entries, mut flow_end) = (Vec::new(), None);
        while let Some(next) = events.next() {
            if !next.0.is_node() {
                flow_end = (style == StructureStyle::Flow).then_some(next.1);
                break;
            }
            let inner = Self::within(next, events);
            if !is_map {
                entries.push(Entry { key: None, value: inner });
            } else if let Some(value) = events.next() {
                entries.push(Entry { key: Some(inner), value: Self::within(value, events) });
            }
        }
        Self { line, column, form: Form::Collection { is_map, flow_end, entries } }
    }

    /// The entries on the way to a dotted path, as far as they are there.
    pub fn find(&self, path: &str) -> Vec<&Entry> {
        let Form::Collection { is_map, entries, .. } = &self.form else { return Vec::new() };
        // A key may have dots of its own.
        let mut ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
        let found = ends.find_map(|end| {
            let step = &path[..end];
            let by_key = || entries.iter().rfind(|entry| entry.name() == Some(step));
            let entry = if *is_map { by_key() } else { entries.get(step.parse::<usize>().ok()?) }?;
            let inner = path.get(end + 1..).map(|rest| entry.value.find(rest)).unwrap_or_default();
            Some([vec![entry], inner].concat())
        });
        found.unwrap_or_default()
    }
}
