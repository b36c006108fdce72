//! Which objects of a kind to ask for, and which of those to keep.

use planwatch_engine::{Kind, Object};

use super::collection::Collection;
use super::error::Error;

#[derive(Clone, Debug)]
pub struct Query {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    /// For what no selector can say.
    pub keep: fn(&Object) -> bool,
}

impl Query {
    /// Every object of a kind, in one namespace or in all.
    pub fn all(kind: Kind, namespace: Option<&str>) -> Self {
        let fields = namespace.filter(|_| kind == Kind::Namespace).map(|name| format!("metadata.name={name}"));
        let namespace = namespace.filter(|_| kind.is_namespaced()).map(String::from);
        Self { kind, namespace, labels: None, fields, keep: |_| true }
    }

    /// The objects of a kind that bear on upgrades.
    pub fn upgrades(kind: Kind, namespace: Option<&str>) -> Self {
        Self {
            labels: planwatch_engine::upgrade_label(kind).map(String::from),
            keep: Object::bears_on_upgrades,
            ..Self::all(kind, namespace)
        }
    }

    #[must_use]
    pub fn labelled(self, labels: &str) -> Self {
        Self { labels: Some(labels.into()), ..self }
    }

    #[must_use]
    pub fn with_fields(self, fields: &str) -> Self {
        Self { fields: Some(fields.into()), ..self }
    }

    pub(crate) fn collection(&self) -> Collection {
        Collection::of_kind(self.kind, self.namespace.as_deref())
    }

    /// Names the missing permission or API, if that is why the query failed. A retry would not help then.
    pub fn why_unavailable(&self, error: &Error, verbs: &str) -> Option<String> {
        let (plural, group) = (self.kind.plural(), self.kind.group());
        let resource = if group.is_empty() { plural.into() } else { format!("{plural}.{group}") };
        let scope = self.namespace.as_ref().map_or("cluster-wide".into(), |name| format!("in namespace {name}"));
        match error.code()? {
            403 => Some(format!("missing permission to {verbs} {resource} {scope}")),
            404 => Some(format!("the cluster does not serve {resource}")),
            _ => None,
        }
    }
}
