//! Whether an object's absence proves anything. No other module decides that.

use crate::facts::base::Facts;
use crate::key::Key;
use crate::kinds::{Kind, Read};
use crate::layer::{Coverage, Field};
use crate::needs::need::{Answer, Need, Scope};
use crate::needs::unknown::{Known, Unknown};

impl Facts<'_> {
    fn coverage(&self, kind: Kind) -> Option<&Coverage> {
        self.base.coverage.get(&kind)
    }

    pub(super) fn answer(&self, need: &Need) -> Option<&Answer> {
        self.answers.get(need)
    }

    /// Whether the input is plain files, with no cluster or snapshot under them.
    pub fn is_from_files(&self) -> bool {
        self.base.coverage.is_empty()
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
        let base = self.base;
        let whole = if kind.is_namespaced() { base.is_complete_in(kind, namespace) } else { base.is_complete(kind) };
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

    /// Whether every object of a kind in the scope is known. Asking is what gets them fetched.
    pub fn all(&self, kind: Kind, scope: Scope) -> Known<()> {
        self.ask_for_list(kind, Need::List(kind, scope))
    }

    /// Whether an object does not exist. In plain files only a list of its kind can show that.
    pub fn is_missing<T>(&self, kind: Kind, field: Field<T>, key: &Key) -> Known<bool> {
        if self.get(field, key).is_some() || (self.is_from_files() && field(self.base).is_empty()) {
            return Ok(false);
        }
        let is_undecodable = self.undecodable().any(|(broken, name, _)| broken == kind && name == key);
        let is_elsewhere = self.base.namespace.as_ref().is_some_and(|only| *only != key.namespace);
        if is_undecodable || (is_elsewhere && !self.base.upgrades_only) {
            return Err(self.lacks(kind, &key.namespace));
        }
        self.all(kind, Scope::Cluster).map(|()| true)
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
        self.asked.is_draft.get()
    }

    fn ask_for_list(&self, kind: Kind, need: Need) -> Known<()> {
        let known = self.has_list(kind, &need);
        let is_answered = || self.answer(&need).or_else(|| self.answer(&Need::List(kind, Scope::Cluster))).is_some();
        if self.mode.drafts && known.is_err() && !is_answered() {
            self.asked.is_draft.set(true);
        }
        self.asked.needs.borrow_mut().insert(need);
        known
    }

    fn has_list(&self, kind: Kind, need: &Need) -> Known<()> {
        let answers = [self.answer(&Need::List(kind, Scope::Cluster)), self.answer(need)];
        let base = self.base;
        if answers.contains(&Some(&Answer::Listed)) || (base.is_complete(kind) && !base.upgrades_only) {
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
