//! Finds the nodes that have room for a pod, without a look at those that are full.

use planwatch_cluster::model::{PriorityClass, untolerated};
use planwatch_cluster::{Facts, NodeView, PodInfo};

use crate::node::tolerates_a_cordon;

/// CPU, memory and pod slots.
pub(super) type Basics = [i128; 3];

/// Too little even for a pod that requests nothing.
pub(super) const CLOSED: Basics = [-1; 3];

/// When a node must have room.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Now,
    /// Once the pods of a lower priority are gone.
    AfterPreemption,
    /// The same, and once every cordon is lifted.
    AfterUncordon,
}

/// Which room is open to a pod. Most pods of a cluster have the same.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reach {
    /// The room of the pods of a priority below this counts as free.
    pub preempts_below: i64,
    has_cordoned_nodes: bool,
    has_dedicated_nodes: bool,
}

/// The pod may preempt pods of a priority below this.
pub(super) fn preempts_below(facts: &Facts, pod: &PodInfo) -> i64 {
    let (spec, name) = (&pod.spec, &*pod.spec.priority_class_name);
    let class = facts.priority_class(name).ok().flatten();
    // A class that is not known may outrank any pod.
    let unknown = if name.is_empty() { 0 } else { i64::MAX };
    let priority = spec.priority.or(class.map(|class| class.value)).or(PriorityClass::built_in(name));
    let never = spec.preemption_policy == "Never" || class.is_some_and(|class| class.preemption_policy == "Never");
    if never { i64::MIN } else { priority.unwrap_or(unknown) }
}

impl Reach {
    pub fn of(facts: &Facts, pod: &PodInfo, when: When) -> Self {
        let (tolerations, lowest) = (pod.spec.admitted(), facts.pods.lowest_priority);
        let may_preempt = when != When::Now && pod.spec.priority != Some(lowest);
        Self {
            preempts_below: if may_preempt { preempts_below(facts, pod).max(lowest) } else { lowest },
            has_cordoned_nodes: when == When::AfterUncordon || tolerates_a_cordon(tolerations),
            has_dedicated_nodes: tolerations.iter().any(|own| !own.key.starts_with("node.kubernetes.io/")),
        }
    }

    pub fn includes(self, node: &NodeView, is_cordoned: bool) -> bool {
        let is_dedicated = || untolerated(&node.spec.taints, &[]).any(|taint| !taint.is_lifecycle());
        (self.has_cordoned_nodes || !is_cordoned) && (self.has_dedicated_nodes || !is_dedicated())
    }
}

pub(super) fn is_enough(free: Basics, wanted: Basics) -> bool {
    free.iter().zip(wanted).all(|(free, wanted)| wanted <= *free)
}

/// A binary tree with the nodes as its leaves. Each entry has the most that any node below it has free.
#[derive(Clone)]
pub(super) struct Vacancies {
    /// The root is at 1, and the children of `n` are at `2n` and `2n + 1`.
    most: Vec<Basics>,
    /// The nodes whose leaves are out of date, and whether each node is among them.
    changed: Vec<usize>,
    is_changed: Vec<bool>,
}

impl Vacancies {
    pub fn new(nodes: usize) -> Self {
        let most = vec![CLOSED; 2 * nodes.next_power_of_two()];
        Self { most, changed: (0..nodes).collect(), is_changed: vec![true; nodes] }
    }

    pub fn note_change(&mut self, node: usize) {
        if !std::mem::replace(&mut self.is_changed[node], true) {
            self.changed.push(node);
        }
    }

    /// The first node, from this index on, that has what is wanted. `free` gives what a node has.
    pub fn first(&mut self, from: usize, wanted: Basics, free: impl Fn(usize) -> Basics) -> Option<usize> {
        let leaves = self.most.len() / 2;
        for node in self.changed.drain(..) {
            let mut at = leaves + node;
            (self.is_changed[node], self.most[at]) = (false, free(node));
            while at > 1 {
                at /= 2;
                self.most[at] = std::array::from_fn(|own| self.most[2 * at][own].max(self.most[2 * at + 1][own]));
            }
        }
        let mut at = Some(leaves + from).filter(|_| from < leaves)?;
        loop {
            if !is_enough(self.most[at], wanted) {
                // Go up past each right child, and then to the next subtree on the right.
                at = Some(at >> at.trailing_ones()).filter(|parent| *parent > 0)? + 1;
            } else if at < leaves {
                at *= 2;
            } else {
                return Some(at - leaves);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_finds_what_a_look_at_every_node_finds() {
        for nodes in [0, 1, 2, 7, 8, 21] {
            let (mut tree, mut free) = (Vacancies::new(nodes), vec![[0; 3]; nodes]);
            for (step, node) in (0..60).zip((0..nodes).cycle().step_by(5)) {
                free[node] = [step % 7, step % 5, step % 3];
                tree.note_change(node);
                for (from, wanted) in
                    (0..=nodes).flat_map(|from| [[0, 0, 0], [4, 3, 1], [7, 0, 0]].map(|own| (from, own)))
                {
                    let expected = (from..nodes).find(|node| is_enough(free[*node], wanted));
                    assert_eq!(tree.first(from, wanted, |node| free[node]), expected);
                }
            }
        }
    }
}
