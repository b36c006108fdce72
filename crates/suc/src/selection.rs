//! The nodes that SUC selects for a Plan.

use std::collections::BTreeSet;
use std::ops::Deref;

use planwatch_cluster::NodeView;
use serde::Serialize;

use crate::model::{Plan, Selector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Progress {
    Pending,
    Applying,
    Upgraded,
}

/// Which nodes a Plan's selector matches, by their index.
#[derive(Default)]
pub struct Selection {
    pub selected: Vec<(usize, Progress)>,
    /// Matched, but labelled `disabled` for this Plan.
    pub disabled: Vec<usize>,
    /// Matched, but without a hostname label, so SUC passes them over.
    pub nameless: Vec<usize>,
}

/// The Plan's selector, if SUC can select any node with it.
pub fn usable_selector(plan: &Plan) -> Option<&Selector> {
    let selector = plan.spec.node_selector.as_ref()?;
    (!plan.is_unrendered("spec.nodeSelector") && selector.fault().is_none()).then_some(selector)
}

/// A Plan's part in a selection.
struct Matcher<'a> {
    selector: &'a Selector,
    hash_label: String,
    hash: Option<&'a str>,
    applying: BTreeSet<&'a str>,
}

impl Selection {
    pub fn new<'a>(plan: &Plan, nodes: impl IntoIterator<Item = &'a NodeView<'a>>) -> Self {
        Self::of_each(&[plan], nodes).pop().unwrap_or_default()
    }

    /// Tries every Plan on one node before the next, while that node's labels are in the processor's cache.
    pub fn of_each<'a>(plans: &[&Plan], nodes: impl IntoIterator<Item = &'a NodeView<'a>>) -> Vec<Self> {
        let matchers = plans.iter().map(|plan| {
            let applying = plan.status.applying.iter().map(String::as_str).collect();
            Some(Matcher {
                selector: usable_selector(plan)?,
                hash_label: plan.hash_label(),
                hash: plan.hash(),
                applying,
            })
        });
        let mut selections: Vec<_> = matchers.map(|matcher| (matcher, Self::default())).collect();
        for node in nodes {
            for (matcher, selection) in &mut selections {
                if let Some(matcher) =
                    matcher.as_ref().filter(|matcher| matcher.selector.matches(&node.metadata.labels))
                {
                    selection.add(matcher, node);
                }
            }
        }
        selections.into_iter().map(|(_, selection)| selection).collect()
    }

    fn add(&mut self, matcher: &Matcher, node: &NodeView) {
        let progress = match (node.metadata.label(&matcher.hash_label), node.hostname) {
            (Some("disabled"), _) => return self.disabled.push(node.index),
            (_, None) => return self.nameless.push(node.index),
            (reached @ Some(_), _) if reached == matcher.hash => Progress::Upgraded,
            (_, Some(hostname)) if matcher.applying.contains(hostname) => Progress::Applying,
            _ => Progress::Pending,
        };
        self.selected.push((node.index, progress));
    }

    /// Where the node with this index stands in `selected`.
    pub fn position(&self, index: usize) -> Option<usize> {
        self.selected.binary_search_by_key(&index, |(own, _)| *own).ok()
    }
}

#[derive(Clone, Copy)]
pub struct Selected<'a> {
    pub view: &'a NodeView<'a>,
    pub progress: Progress,
}

impl<'a> Selected<'a> {
    pub fn name(self) -> &'a str {
        self.view.name()
    }

    pub fn is_upgraded(self) -> bool {
        self.progress == Progress::Upgraded
    }
}

impl<'a> Deref for Selected<'a> {
    type Target = NodeView<'a>;

    fn deref(&self) -> &NodeView<'a> {
        self.view
    }
}
