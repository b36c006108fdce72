//! A question that has no answer.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::kinds::Kind;

pub type Known<T> = Result<T, Unknown>;

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unknown {
    pub check: &'static str,
    pub why: String,
    /// The kind that could not be read, if that is why.
    pub kind: Option<Kind>,
    /// It is about the Plan that asked, and not about the cluster or the input.
    pub of_plan: bool,
}

impl Unknown {
    pub fn new(check: &'static str, why: impl Into<String>) -> Self {
        Self { check, why: why.into(), kind: None, of_plan: false }
    }

    pub fn of_plan(check: &'static str, why: impl Into<String>) -> Self {
        Self { of_plan: true, ..Self::new(check, why) }
    }

    pub fn of_kind(kind: Kind, why: impl Into<String>) -> Self {
        Self { kind: Some(kind), ..Self::new(kind.checks(), why) }
    }
}

/// The questions of one asker that got no answer.
#[derive(Default)]
pub struct Unknowns(RefCell<BTreeSet<Unknown>>);

impl Unknowns {
    pub fn ask<T>(&self, known: Known<T>) -> Option<T> {
        known.map_err(|unknown| self.add(unknown)).ok()
    }

    pub fn add(&self, unknown: Unknown) {
        self.0.borrow_mut().insert(unknown);
    }

    pub fn take(&self) -> BTreeSet<Unknown> {
        self.0.take()
    }
}
