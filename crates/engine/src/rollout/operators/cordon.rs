//! A node that is being drained, and the cluster as its operators will find it then.
//!
//! A rollout takes down one copy of the data after another, and operators hold each drain until the last copy is back.
//! That is no fault, so whatever the rollout itself has taken away counts as present.

use std::collections::HashSet;

use crate::PodInfo;
use crate::facts::{Facts, NodeView, Unknown};
use crate::model::Selector;
use crate::rollout::Rollout;
use crate::rollout::rehearsal::{Health, health};
use crate::scheduling::{Candidate, Objection};

pub(in crate::rollout) struct Cordon<'c, 'a> {
    pub rollout: &'c Rollout<'a>,
    pub facts: &'a Facts<'a>,
    pub node: &'c NodeView<'c>,
    /// The nodes whose drains start together and have not ended, if it is one of them.
    pub together: Option<&'c HashSet<usize>>,
    /// The pods that the drain leaves on the node.
    pub staying: Vec<&'a PodInfo>,
}

impl<'a> Cordon<'_, 'a> {
    /// Lists what the operator's decision also depends on, and planwatch does not read.
    pub(super) fn note_unread(&self, check: &'static str, why: &str) {
        self.rollout.unknowns.add(Unknown::new(check, why));
    }

    /// Whether any Plan is at work on a node.
    pub(super) fn is_under_way(&self) -> bool {
        self.facts.plans().any(|plan| !plan.status.applying.is_empty())
    }

    /// Whether another node is up and uncordoned, or will be when its upgrade ends.
    pub(super) fn is_open(&self, other: &NodeView) -> bool {
        other.index != self.node.index
            && (self.facts.holds_a_slot(other) || (!other.spec.unschedulable && other.not_ready().is_none()))
    }

    /// The pods of a namespace that have this label and have not ended.
    pub(super) fn pods(&self, namespace: &str, key: &str, value: &str) -> Vec<&'a PodInfo> {
        let selector = Selector { match_labels: [(key.into(), value.into())].into(), ..Selector::default() };
        let pods = self.facts.pods.matching(Some(namespace), &selector).into_iter().map(|id| &*self.facts.pods[id]);
        pods.filter(|pod| !pod.is_finished()).collect()
    }

    pub(super) fn is_here(&self, pod: &PodInfo) -> bool {
        *pod.node_name == *self.node.name()
    }

    /// Whether it is down, and neither starting nor waiting for the end of an upgrade.
    pub(super) fn is_ailing(&self, pod: &PodInfo) -> bool {
        match self.facts.node(&pod.node_name) {
            Some(node) if self.facts.holds_a_slot(node) => false,
            None if !pod.is_bound() => self.homes(pod).is_empty(),
            _ => health(self.facts, pod) == Health::Unready,
        }
    }

    /// Whether its replacement can run while the node is cordoned.
    pub(super) fn can_move(&self, pod: &PodInfo) -> bool {
        self.homes(pod).iter().any(|home| *home != self.node.index)
    }

    /// The nodes that may take the pod, now or when their upgrade ends. Two are enough to tell that it has a choice.
    fn homes(&self, pod: &PodInfo) -> Vec<usize> {
        let candidate = Candidate::new(self.rollout.placement, pod);
        let ends = |objection: &Objection| match objection {
            Objection::Taint(taint) => taint.is_lifecycle(),
            other => matches!(other, Objection::Cordoned),
        };
        let takes = |node: &&NodeView| {
            let verdict = candidate.verdict(node);
            verdict.fits() != Some(false) || (self.facts.holds_a_slot(node) && verdict.objections.iter().all(ends))
        };
        self.facts.nodes.iter().filter(takes).map(|node| node.index).take(2).collect()
    }
}
