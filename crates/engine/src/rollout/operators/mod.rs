//! Budgets that their own operator releases after a cordon, each with the rule by which it does.

use super::Rollout;
use crate::Fix;
use crate::facts::NodeView;
use crate::model::{Budget, Pod};

pub(super) enum Release {
    Released,
    /// `why` completes "The drain cannot finish: ".
    Held {
        why: String,
        fixes: Vec<Fix>,
        proven: bool,
    },
}

pub(super) struct Operator {
    /// Whether the budget over this pod is the operator's.
    owns: fn(&Budget, &Pod) -> bool,
    rule: fn(&Rollout, &Budget, &Pod, &NodeView) -> Release,
}

const OPERATORS: &[Operator] =
    &[Operator { owns: |_, pod| pod.metadata.label("cnpg.io/cluster").is_some(), rule: postgres }];

pub(super) fn operator_of(budget: &Budget, pod: &Pod) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| (operator.owns)(budget, pod))
}

impl Operator {
    /// What becomes of the budget once the node of this pod is cordoned.
    pub fn release(&self, rollout: &Rollout, budget: &Budget, pod: &Pod, node: &NodeView) -> Release {
        (self.rule)(rollout, budget, pod, node)
    }
}

fn postgres(rollout: &Rollout, _: &Budget, pod: &Pod, node: &NodeView) -> Release {
    let cluster = |pod: &Pod| (pod.metadata.namespace.clone(), pod.metadata.label("cnpg.io/cluster").map(String::from));
    let mut others =
        rollout.facts.pods.iter().filter(|(_, other)| other.node != Some(node.index) && other.pod.is_ready());
    if others.any(|(_, other)| cluster(other.pod) == cluster(pod)) {
        return Release::Released;
    }
    Release::Held {
        why: format!("the database {} has no other ready instance", pod.workload_name()),
        fixes: Vec::new(),
        proven: false,
    }
}
