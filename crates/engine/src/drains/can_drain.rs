//! Rehearses drains without a Plan.

use std::collections::{BTreeSet, HashSet};

use planwatch_cluster::{Facts, Kind, NodeView, Read, Unknown, Unknowns};
use planwatch_drain::Options as DrainOptions;
use planwatch_drain::Progress as DrainProgress;
use planwatch_drain::{Request, Round, Turn, deadlocks};
use planwatch_scheduler::Placement;

use crate::context::Context;
use crate::drains::findings::{blocked, lost_pods, outages};
use crate::drains::played::Drains;
use crate::drains::steps::{Queued, causes, steps};
use crate::drains::webhooks::{deadlocked, with_cures};
use crate::model::Selector;
use crate::objects::basis::Basis;
use crate::options::Options;
use crate::report::not_checked::NotChecked;
use crate::report::preview::Preview;
use crate::report::verdict::Report;
use crate::wording::remedies::Caller;

/// What `can-drain` is asked.
#[derive(Clone, Debug, Default)]
pub struct Maintenance {
    /// In this order. Without any, the nodes that `selector` matches, by name.
    pub nodes: Vec<String>,
    pub selector: Selector,
    pub concurrency: usize,
    pub keep_cordoned: bool,
    pub flags: DrainOptions,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MaintenanceError {
    #[error("there is no node {0}")]
    UnknownNode(String),
    #[error("node {0} is named twice")]
    RepeatedNode(String),
    #[error("no node is selected, so nothing was checked")]
    NoNodes,
}

pub fn can_drain(basis: Basis, maintenance: &Maintenance, options: &Options) -> Result<Report, MaintenanceError> {
    let facts = Context::new(basis, options);
    let nodes = maintenance.choose(&facts)?;
    let round = Round {
        turns: nodes.iter().map(|node| Turn { node: node.index, progress: DrainProgress::Waiting }).collect(),
        in_order: true,
        concurrency: maintenance.concurrency,
        keep_cordoned: maintenance.keep_cordoned,
        turn_seconds: None,
        options: maintenance.flags.clone(),
    };
    let (in_maintenance, slots, unknowns) = (facts.nodes_in_maintenance(), round.slots(), Unknowns::default());
    let request = Request { earlier: Vec::new(), round, has_other_drains: !in_maintenance.is_empty(), in_maintenance };
    let drains = Drains::new(&Placement::new(&facts), request, &unknowns);
    let mut findings = blocked(&facts, &drains, |stall| stall.proven, Some(Caller::Kubectl));
    let deadlocks = deadlocks(&facts, Some(&drains.rehearsal), None, &unknowns);
    findings.extend(
        deadlocks.iter().map(|own| with_cures(deadlocked(&facts, own, None, false), &facts, own, Some(&drains), None)),
    );
    findings.extend(outages(&facts, &drains.rehearsal));
    findings.extend(lost_pods(&facts, &drains.rehearsal));
    for finding in &mut findings {
        finding.field.clear();
    }
    options.rank(&mut findings, None);
    let causes = causes(&findings, |_, _| true);
    let queued = nodes.iter().map(|node| Queued { node, holds_a_slot: false, cause: causes.get(node.name()).copied() });
    let steps = steps(&facts, &queued.collect::<Vec<_>>(), slots, Some(&drains.rehearsal), None, None);
    let concurrency = i64::try_from(slots).unwrap_or(i64::MAX);
    let is_relevant =
        |unknown: &Unknown| unknown.kind.is_some_and(|kind| kind == Kind::Pod || kind.read() == Read::OnDemand);
    let unknowns = unknowns.take().into_iter().chain(facts.unread().filter(is_relevant));
    let not_checked: BTreeSet<NotChecked> = unknowns.map(|unknown| facts.not_checked(&unknown, None)).collect();
    Ok(Report {
        preview: Some(Preview { in_order: true, concurrency, steps, cordons: true, ..Preview::default() }),
        findings,
        not_checked: Vec::from_iter(not_checked),
        needs: facts.needs(),
        ..Report::default()
    })
}

impl Maintenance {
    fn choose<'f, 'a>(&self, facts: &'f Facts<'a>) -> Result<Vec<&'f NodeView<'a>>, MaintenanceError> {
        let mut seen = HashSet::new();
        if let Some(repeated) = self.nodes.iter().find(|name| !seen.insert(*name)) {
            return Err(MaintenanceError::RepeatedNode(repeated.clone()));
        }
        let nodes: Vec<&NodeView> = if self.nodes.is_empty() {
            facts.nodes.iter().filter(|node| self.selector.matches(&node.metadata.labels)).collect()
        } else {
            let named = |name: &String| facts.node(name).ok_or_else(|| MaintenanceError::UnknownNode(name.clone()));
            self.nodes.iter().map(named).collect::<Result<_, _>>()?
        };
        if nodes.is_empty() { Err(MaintenanceError::NoNodes) } else { Ok(nodes) }
    }
}
