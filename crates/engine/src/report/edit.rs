//! A change to nodes or to a namespace.

use planwatch_cluster::{Edits, Facts, Key, text};

use crate::model::{Node, Taint, label};

#[derive(Clone, Debug)]
pub enum Edit {
    Uncordon(Vec<String>),
    Untaint(Vec<String>, Vec<Taint>),
    /// With the key and the value.
    LabelNodes(Vec<String>, String, String),
    /// Lets the namespace run privileged pods.
    AllowPrivileged(String),
}

impl Edit {
    pub(crate) fn command(&self) -> String {
        let nodes = |names: &[String]| text::nodes(names.iter().map(String::as_str));
        match self {
            Self::Uncordon(names) => format!("kubectl uncordon {}", nodes(names)),
            Self::Untaint(names, taints) => {
                let removals = taints.iter().map(|taint| format!("{}:{}-", taint.key, taint.effect));
                let words: Vec<String> = names.iter().cloned().chain(removals).map(|word| text::shell(&word)).collect();
                format!("kubectl taint nodes {}", words.join(" "))
            }
            Self::LabelNodes(names, key, value) => {
                format!("kubectl label --overwrite {} {}", nodes(names), text::shell(&format!("{key}={value}")))
            }
            Self::AllowPrivileged(name) => {
                let namespace = text::shell(&format!("namespace/{name}"));
                format!("kubectl label --overwrite {namespace} {}=privileged", label::POD_SECURITY)
            }
        }
    }

    /// Makes the change on a copy of the cluster.
    pub(crate) fn apply(&self, facts: &Facts, edits: &mut Edits) {
        let mut on_each = |names: &[String], change: &dyn Fn(&mut Node)| {
            for name in names {
                edits.node(facts, name, change);
            }
        };
        match self {
            Self::Uncordon(names) => on_each(names, &|node| {
                node.spec.unschedulable = false;
                node.spec.taints.retain(|taint| taint.key != Taint::CORDON);
            }),
            Self::Untaint(names, removed) => on_each(names, &|node| {
                node.spec.taints.retain(|taint| {
                    removed.iter().all(|gone| (&gone.key, &gone.effect) != (&taint.key, &taint.effect))
                });
            }),
            Self::LabelNodes(names, key, value) => on_each(names, &|node| {
                node.metadata.labels.insert(key.clone(), value.clone());
            }),
            Self::AllowPrivileged(name) => {
                let mut namespace = facts.namespace(name).cloned().unwrap_or_default();
                namespace.metadata.labels.insert(label::POD_SECURITY.into(), "privileged".into());
                edits.objects.namespaces.insert(Key::new("", name), namespace.into());
            }
        }
    }
}
