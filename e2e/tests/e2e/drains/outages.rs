//! Holds the outages that `preview` foresees against those that happen.

use std::{collections::BTreeSet, iter::Sum};

use planwatch_e2e::json::Json;
use serde_json::Value;

/// Counts of workloads.
#[derive(Debug, Default, Clone, Copy)]
pub struct Outages {
    /// Lost every ready pod.
    pub happened: usize,
    /// Of those, the ones that were `down` or `mayBeDown`.
    pub foreseen: usize,
    /// Were `down` during a drain that took place.
    pub down: usize,
    pub down_in_vain: usize,
    /// Were `mayBeDown`, in a cluster whose drains all finished.
    pub may_be_down: usize,
    pub may_be_down_in_vain: usize,
}

impl Outages {
    /// `drained` are the nodes whose drains finished, and `happened` the workloads that went down until the first stall.
    pub fn of(steps: &[Value], drained: &[String], happened: &BTreeSet<String>) -> Self {
        let named = |steps: &[&Value], effect: &str| -> BTreeSet<String> {
            steps.iter().flat_map(|step| step[effect].items()).map(|own| own["workload"].text().into()).collect()
        };
        let all: Vec<&Value> = steps.iter().collect();
        let done: Vec<&Value> = steps.iter().filter(|step| drained.iter().any(|node| step["node"] == **node)).collect();
        let foreseen = &named(&all, "down") | &named(&all, "mayBeDown");
        let down = named(&done, "down");
        let may_be_down = if done.len() == all.len() { named(&all, "mayBeDown") } else { BTreeSet::new() };
        Self {
            happened: happened.len(),
            foreseen: happened.intersection(&foreseen).count(),
            down: down.len(),
            down_in_vain: down.difference(happened).count(),
            may_be_down: may_be_down.len(),
            may_be_down_in_vain: may_be_down.difference(happened).count(),
        }
    }

    pub fn is_wrong(&self) -> bool {
        self.down_in_vain > 0 || self.foreseen < self.happened
    }
}

impl Sum for Outages {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            happened: sum.happened + one.happened,
            foreseen: sum.foreseen + one.foreseen,
            down: sum.down + one.down,
            down_in_vain: sum.down_in_vain + one.down_in_vain,
            may_be_down: sum.may_be_down + one.may_be_down,
            may_be_down_in_vain: sum.may_be_down_in_vain + one.may_be_down_in_vain,
        })
    }
}
