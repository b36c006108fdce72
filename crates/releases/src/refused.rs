//! The flags and feature gates with which a version does not start.

use std::sync::LazyLock;

use planwatch_cluster::Minor;
use planwatch_cluster::model::Argument;
use serde::Serialize;

use crate::table::rows;

const TABLES: [&str; 2] = [include_str!("../data/refused.txt"), include_str!("../data/refused-by-hand.txt")];

static ROWS: LazyLock<Vec<Row>> =
    LazyLock::new(|| TABLES.into_iter().flat_map(rows).filter_map(|row| Row::parse(&row)).collect());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Verdict {
    Removed,
    LockedTo(bool),
    /// This value is refused unless there is another beside it.
    NotAlone(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Refused {
    pub program: &'static str,
    /// A feature gate, or a flag with its dashes.
    pub name: String,
    pub verdict: Verdict,
    /// Whether a real program was seen to refuse it. If not, the fact comes from source code or release notes.
    #[serde(skip)]
    pub was_tried: bool,
}

struct Row {
    since: Minor,
    program: &'static str,
    name: &'static str,
    /// `None` if the name is accepted again.
    verdict: Option<Verdict>,
    was_tried: bool,
}

impl Row {
    fn parse(row: &[&'static str]) -> Option<Self> {
        let &[minor, program, name, verdict, evidence] = row else { return None };
        let (major, minor) = minor.split_once('.')?;
        let verdict = match verdict.split_once('=').unwrap_or((verdict, "")) {
            ("accepted", _) => None,
            ("removed", _) => Some(Verdict::Removed),
            ("locked", value) => Some(Verdict::LockedTo(value.parse().ok()?)),
            ("only", value) => Some(Verdict::NotAlone(value)),
            _ => return None,
        };
        let since = Minor(major.parse().ok()?, minor.parse().ok()?);
        Some(Self { since, program, name, verdict, was_tried: evidence == "binary" })
    }

    fn is_about(&self, argument: &Argument) -> bool {
        let has_prefix = || self.name.strip_suffix('*').is_some_and(|prefix| argument.name.starts_with(prefix));
        self.program == argument.program && (self.name == argument.name || has_prefix())
    }
}

pub fn knows_settings_of(minor: Minor) -> bool {
    ROWS.iter().any(|row| row.since == minor)
}

/// Why a minor version does not start with this argument, if that is known.
pub fn refused(argument: &Argument, minor: Minor) -> Option<Refused> {
    let row = ROWS.iter().filter(|row| row.since <= minor && row.is_about(argument)).max_by_key(|row| row.since)?;
    let verdict = row.verdict.filter(|verdict| match verdict {
        Verdict::Removed => true,
        Verdict::LockedTo(value) => argument.value.parse() == Ok(!value),
        Verdict::NotAlone(value) => argument.value.split(',').all(|own| own == *value),
    })?;
    Some(Refused { program: row.program, name: argument.name.clone(), verdict, was_tried: row.was_tried })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read() {
        assert_eq!(ROWS.len(), TABLES.into_iter().flat_map(rows).count());
    }
}
