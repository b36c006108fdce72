//! One Plan and the nodes that SUC selects for it: the input of every rule.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use crate::model::{Job, Plan, Selector, Toleration};
use crate::world::{NodeView, World};
use crate::{Finding, JobReport, Progress};

/// SUC's stock manifest gives a Job this many seconds.
const STOCK_DEADLINE: i64 = 900;

/// Which nodes a Plan's selector matches, by their index in the world.
#[derive(Default)]
pub(crate) struct Selection {
    pub selected: Vec<(usize, Progress)>,
    /// Matched, but labelled `disabled` for this Plan.
    pub disabled: Vec<usize>,
    /// Matched, but without a hostname label, so SUC passes them over.
    pub nameless: Vec<usize>,
}

/// The Plan's selector, if SUC can select any node with it.
pub(crate) fn usable_selector(plan: &Plan) -> Option<&Selector> {
    let selector = plan.spec.node_selector.as_ref()?;
    (!plan.is_unrendered("spec.nodeSelector") && selector.fault().is_none()).then_some(selector)
}

/// A Plan's part in a selection.
struct Sieve<'a> {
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
        let sieves = plans.iter().map(|plan| {
            let applying = plan.status.applying.iter().map(String::as_str).collect();
            Some(Sieve { selector: usable_selector(plan)?, hash_label: plan.hash_label(), hash: plan.hash(), applying })
        });
        let mut selections: Vec<_> = sieves.map(|sieve| (sieve, Self::default())).collect();
        for node in nodes {
            for (sieve, selection) in &mut selections {
                if let Some(sieve) = sieve.as_ref().filter(|sieve| sieve.selector.matches(&node.metadata.labels)) {
                    selection.add(sieve, node);
                }
            }
        }
        selections.into_iter().map(|(_, selection)| selection).collect()
    }

    fn add(&mut self, sieve: &Sieve, node: &NodeView) {
        let progress = match (node.metadata.label(&sieve.hash_label), node.hostname) {
            (Some("disabled"), _) => return self.disabled.push(node.index),
            (_, None) => return self.nameless.push(node.index),
            (reached @ Some(_), _) if reached == sieve.hash => Progress::Upgraded,
            (_, Some(hostname)) if sieve.applying.contains(hostname) => Progress::Applying,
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
pub(crate) struct Selected<'a> {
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

pub(crate) struct Subject<'a> {
    pub world: &'a World<'a>,
    pub plan: &'a Plan,
    pub selection: &'a Selection,
    /// Those of the pod that the Plan would make now.
    pub tolerations: Vec<Toleration>,
    pub jobs: Vec<&'a Job>,
    /// This evaluation only tests a patch, so rules need not work out fixes.
    pub trial: bool,
}

impl<'a> Subject<'a> {
    pub fn new(world: &'a World<'a>, plan: &'a Plan, selection: &'a Selection) -> Self {
        Self { world, plan, selection, tolerations: plan.pod_tolerations(), jobs: world.jobs_of(plan), trial: false }
    }

    /// The selected nodes, by name.
    pub fn nodes(&self) -> impl Iterator<Item = Selected<'a>> + use<'a> {
        let world = self.world;
        self.selection.selected.iter().map(|&(index, progress)| Selected { view: &world.nodes[index], progress })
    }

    /// The selected nodes that are still to be upgraded.
    pub fn remaining(&self) -> impl Iterator<Item = Selected<'a>> + use<'a> {
        self.nodes().filter(|node| !node.is_upgraded())
    }

    pub fn selected(&self, name: &str) -> Option<Selected<'a>> {
        let view = self.world.node(name)?;
        let found = self.selection.position(view.index)?;
        Some(Selected { view, progress: self.selection.selected[found].1 })
    }

    /// What an earlier evaluation said of its Jobs.
    pub fn remembered(&self) -> &'a [JobReport] {
        self.world.snapshot.remembered.get(&self.plan.metadata.key()).map_or(&[], Vec::as_slice)
    }

    /// The seconds that its Jobs get, if there is a limit. SUC's own default can be read only from a Job.
    pub fn deadline(&self) -> Option<i64> {
        match self.plan.spec.job_active_deadline_secs {
            Some(0) => None,
            Some(seconds) if seconds > 0 => Some(seconds),
            _ => self.jobs.first().map_or(Some(STOCK_DEADLINE), |job| job.spec.active_deadline_seconds),
        }
    }
}

/// Groups nodes by what is wrong with them, and makes one finding for each pool.
pub(crate) fn by_pool<'a, K: Ord>(
    faults: impl IntoIterator<Item = (K, &'a NodeView<'a>)>,
    mut finding: impl FnMut(K, &[&'a NodeView<'a>]) -> Finding,
) -> Vec<Finding> {
    let mut pools: BTreeMap<K, Vec<&NodeView>> = BTreeMap::new();
    for (fault, node) in faults {
        pools.entry(fault).or_default().push(node);
    }
    pools.into_iter().map(|(fault, nodes)| finding(fault, &nodes).on(nodes.iter().map(|node| node.name()))).collect()
}
