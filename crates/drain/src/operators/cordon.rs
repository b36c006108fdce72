//! A node that is being drained, and the cluster as its operators will find it then.
//!
//! Draining nodes in turn takes down one copy of the data after another, and operators hold each drain until the last
//! copy is back. That is no fault, so whatever the maintenance itself has taken away counts as present.

use std::collections::HashSet;

use planwatch_cluster::model::{Budget, Scalar, Selector};
use planwatch_cluster::{Facts, NodeView, PodInfo, Unknown, Unknowns};
use planwatch_scheduler::{Candidate, Objection, Placement};

use crate::budget::selected;
use crate::health::{Health, health};
use crate::request::Request;

pub(crate) struct Cordon<'c, 'a> {
    pub facts: &'a Facts<'a>,
    pub placement: &'c Placement<'a>,
    pub request: &'c Request,
    pub unknowns: &'c Unknowns,
    pub node: &'c NodeView<'c>,
    /// The nodes whose drains start together and have not ended, if it is one of them.
    pub together: Option<&'c HashSet<usize>>,
    /// The pods that the drain leaves on the node.
    pub staying: Vec<&'a PodInfo>,
}

/// The pods of a namespace that have this label and have not finished.
pub(super) fn labelled<'a>(facts: &'a Facts<'a>, namespace: &str, key: &str, value: &str) -> Vec<&'a PodInfo> {
    with_label(facts, Some(namespace), key, value).filter(|pod| !pod.is_finished()).collect()
}

/// The pods that have this label, in one namespace or in all.
pub(super) fn with_label<'a>(
    facts: &'a Facts<'a>,
    namespace: Option<&str>,
    key: &str,
    value: &str,
) -> impl Iterator<Item = &'a PodInfo> + use<'a> {
    let selector = Selector { match_labels: [(key.into(), value.into())].into(), ..Selector::default() };
    facts.pods.matching(namespace, &selector).into_iter().map(|id| &*facts.pods[id])
}

/// Whether the objection is gone once its node is back and uncordoned.
pub(crate) fn ends_with_maintenance(objection: &Objection) -> bool {
    match objection {
        Objection::Taint(taint) => taint.is_lifecycle(),
        other => matches!(other, Objection::Cordoned),
    }
}

/// Whether the budget allows no disruption even with all of its pods ready.
pub(super) fn is_closed(facts: &Facts, budget: &Budget) -> bool {
    let count = |limit: &Option<Scalar>| usize::try_from(limit.as_ref()?.milli()? / 1000).ok();
    count(&budget.spec.max_unavailable) == Some(0)
        || count(&budget.spec.min_available).is_some_and(|least| least >= selected(facts, budget).len().max(1))
}

impl Cordon<'_, '_> {
    /// Lists something that the operator's decision also depends on, and that planwatch does not read.
    pub(super) fn note_unread(&self, check: &'static str, why: &str) {
        self.unknowns.add(Unknown::new(check, why));
    }

    /// Whether any node is in maintenance.
    pub(super) fn is_under_way(&self) -> bool {
        !self.request.in_maintenance.is_empty()
    }

    pub(super) fn is_in_maintenance(&self, node: &NodeView) -> bool {
        self.request.in_maintenance.contains(&node.index)
    }

    /// Whether another node is up and uncordoned, or will be when its maintenance ends.
    pub(super) fn is_open(&self, other: &NodeView) -> bool {
        other.index != self.node.index
            && (self.is_in_maintenance(other) || (!other.spec.unschedulable && other.not_ready().is_none()))
    }

    pub(super) fn is_here(&self, pod: &PodInfo) -> bool {
        *pod.node_name == *self.node.name()
    }

    /// Whether it is down, and neither starting nor waiting for the end of its node's maintenance.
    pub(super) fn is_failing(&self, pod: &PodInfo) -> bool {
        match self.facts.node(&pod.node_name) {
            Some(node) if self.is_in_maintenance(node) => false,
            None if !pod.is_bound() => self.possible_nodes(pod).is_empty(),
            _ => health(self.facts, pod) == Health::Unready,
        }
    }

    /// Whether the drain leaves it without a node until the uncordon.
    pub(super) fn is_stranded(&self, pod: &PodInfo) -> bool {
        let stays = self.staying.iter().any(|own| own.place() == pod.place());
        (self.is_here(pod) || !pod.is_bound()) && !stays && !self.can_move(pod)
    }

    /// Whether its replacement can run while the node is cordoned.
    pub(super) fn can_move(&self, pod: &PodInfo) -> bool {
        self.possible_nodes(pod).iter().any(|node| *node != self.node.index)
    }

    /// The same for a replacement that gets new volumes.
    pub(super) fn can_move_without_its_volumes(&self, pod: &PodInfo) -> bool {
        let is_of_a_volume =
            |objection: &Objection| matches!(objection, Objection::Volume { .. } | Objection::Claim { .. });
        self.nodes_despite(pod, is_of_a_volume).iter().any(|node| *node != self.node.index)
    }

    /// The nodes that may take the pod, now or after their maintenance. Two are enough to show that it has a choice.
    fn possible_nodes(&self, pod: &PodInfo) -> Vec<usize> {
        self.nodes_despite(pod, |_| false)
    }

    fn nodes_despite(&self, pod: &PodInfo, is_waived: impl Fn(&Objection) -> bool) -> Vec<usize> {
        let candidate = Candidate::new(self.placement, pod);
        let takes = |node: &&NodeView| {
            let (verdict, is_in_maintenance) = (candidate.verdict(node), self.is_in_maintenance(node));
            let passes = |own: &Objection| is_waived(own) || (is_in_maintenance && ends_with_maintenance(own));
            verdict.fits() != Some(false) || verdict.objections.iter().all(passes)
        };
        self.facts.nodes.iter().filter(takes).map(|node| node.index).take(2).collect()
    }
}
