//! One document of a file, and why a text may not be readable.

use super::raw::Raw;

pub(super) struct Document<'a> {
    pub json: Raw<'a>,
    /// Why it is not a valid object. That matters only for a kind that planwatch reads.
    pub flaw: Option<Fault>,
}

/// Why a text cannot be read.
pub(super) enum Fault {
    Malformed {
        why: String,
        line: usize,
    },
    /// It exceeds a size limit, and may be valid otherwise.
    TooBig(String),
    Template,
    Unusable(String),
}

impl Fault {
    pub fn at(line: usize, why: &str) -> Self {
        Self::Malformed { why: format!("{why} at line {line}"), line }
    }
}
