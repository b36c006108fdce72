//! Whether an object's absence proves anything. No other module decides that.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::Facts;
use crate::{Answer, Coverage, Kind, Need, NotChecked, Read, Scope};

pub(crate) type Known<T> = Result<T, Unknown>;

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unknown {
    check: &'static str,
    why: String,
    /// The kind that could not be read, if that is why.
    pub kind: Option<Kind>,
    /// It is about the Plan that asked, and not about the cluster or the input.
    of_plan: bool,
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

    /// `asker` is the Plan that asked, as `NAMESPACE/NAME`, if one did.
    pub fn entry(&self, facts: &Facts, asker: Option<&str>) -> NotChecked {
        let plan = asker.filter(|_| self.of_plan || facts.policy.gaps_by_plan).map(String::from);
        NotChecked { check: self.check.into(), why: self.why.clone(), plan }
    }
}

/// The questions of one asker that got no answer.
#[derive(Default)]
pub(crate) struct Unknowns(RefCell<BTreeSet<Unknown>>);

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

impl Facts<'_> {
    fn coverage(&self, kind: Kind) -> Option<&Coverage> {
        self.layers[0].coverage.get(&kind)
    }

    pub(super) fn answer(&self, need: &Need) -> Option<&Answer> {
        self.layers.iter().find_map(|layer| layer.answers.get(need))
    }

    /// Whether the input is plain files, with no cluster or snapshot under them.
    pub fn is_from_files(&self) -> bool {
        self.layers[0].coverage.is_empty()
    }

    pub fn has_nodes(&self) -> Known<()> {
        self.readable(Kind::Node)?;
        if self.nodes.is_empty() {
            Err(Unknown::of_kind(Kind::Node, "there are no Nodes to judge against"))
        } else {
            Ok(())
        }
    }

    /// For when whatever the input holds of a kind will do, unless its list failed.
    pub fn readable(&self, kind: Kind) -> Known<()> {
        match self.coverage(kind) {
            Some(Coverage::Unreadable(why)) => Err(Unknown::of_kind(kind, why)),
            _ => Ok(()),
        }
    }

    /// Whether a namespace's objects of a kind are all known, as far as they bear on upgrades.
    pub fn listed(&self, kind: Kind, namespace: &str) -> Known<()> {
        let snapshot = self.layers[0];
        let whole =
            if kind.is_namespaced() { snapshot.is_complete_in(kind, namespace) } else { snapshot.is_complete(kind) };
        if whole { Ok(()) } else { Err(self.lacks(kind, namespace)) }
    }

    pub(super) fn lacks(&self, kind: Kind, namespace: &str) -> Unknown {
        let place = if namespace.is_empty() { "the Plan's namespace".into() } else { format!("namespace {namespace}") };
        let what = match kind {
            Kind::Namespace => place,
            _ if kind.is_namespaced() => format!("the {}s of {place}", kind.name()),
            _ => format!("the cluster's {}", kind.plural()),
        };
        self.readable(kind).err().unwrap_or_else(|| Unknown::of_kind(kind, format!("the input does not hold {what}")))
    }

    /// Whether every object of a kind in the scope is known, whoever's it is. Asking is what gets them fetched.
    pub fn all(&self, kind: Kind, scope: Scope) -> Known<()> {
        self.ask_for_list(kind, Need::List(kind, scope))
    }

    /// The same for the cluster's pods, for a question that has them if another has asked.
    pub fn knows_every_pod(&self) -> bool {
        self.has_list(Kind::Pod, &Need::List(Kind::Pod, Scope::Cluster)).is_ok()
    }

    /// Whether the pods on every node are known, for a question that is not worth fetching them at any price.
    pub fn occupancy(&self) -> Known<()> {
        self.ask_for_list(Kind::Pod, Need::Occupancy)
    }

    /// Whether it has asked for a list that is still to come. All that counts of such an evaluation is what it asks for.
    pub fn is_draft(&self) -> bool {
        self.is_draft.get()
    }

    fn ask_for_list(&self, kind: Kind, need: Need) -> Known<()> {
        let known = self.has_list(kind, &need);
        let is_answered = || self.answer(&need).or_else(|| self.answer(&Need::List(kind, Scope::Cluster))).is_some();
        if self.layers[1].takes_drafts && known.is_err() && !is_answered() {
            self.is_draft.set(true);
        }
        self.needs.borrow_mut().insert(need);
        known
    }

    fn has_list(&self, kind: Kind, need: &Need) -> Known<()> {
        let answers = [self.answer(&Need::List(kind, Scope::Cluster)), self.answer(need)];
        let snapshot = self.layers[0];
        if answers.contains(&Some(&Answer::Listed)) || (snapshot.is_complete(kind) && !snapshot.upgrades_only) {
            return Ok(());
        }
        self.readable(kind)?;
        let (check, absent) = (kind.checks(), format!("the input does not hold a complete list of {}", kind.plural()));
        Err(match answers.into_iter().flatten().next() {
            Some(Answer::Unavailable(why)) => Unknown::new(check, why),
            _ => Unknown::new(check, absent),
        })
    }

    /// What was to be read in any case, and could not be: a list that failed, or an object that did not decode.
    pub fn unread(&self) -> impl Iterator<Item = Unknown> {
        let lists =
            Kind::ALL.iter().filter(|kind| kind.read() != Read::OnDemand).filter_map(|kind| self.readable(*kind).err());
        let objects = self.undecodable().filter(|(kind, ..)| *kind != Kind::Plan);
        lists.chain(
            objects.map(|(kind, key, why)| {
                Unknown::of_kind(kind, format!("{} {key} does not decode: {why}", kind.name()))
            }),
        )
    }
}
