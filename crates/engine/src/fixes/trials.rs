//! Tries a fix, by judging the Plan again with it.

use std::collections::{BTreeMap, HashMap, HashSet};

use planwatch_cluster::Edits;
use planwatch_scheduler::Placement;
use planwatch_suc::Selection;
use serde_json::Value;

use crate::fixes::commands::patched;
use crate::report::catalogue::{Reason, Severity, Trait};
use crate::report::finding::Finding;
use crate::report::fix::Trial;
use crate::rollout::base::Rollout;
use crate::rules;

pub(super) struct Trials<'r, 'a> {
    rollout: &'r Rollout<'a>,
    /// For each reason that blocks the Plan as it is: whether it halts all of it, and on which nodes it stands.
    before: BTreeMap<Reason, (bool, HashSet<String>)>,
    /// By the patch's text. Many findings offer the same one, and each trial rehearses the whole rollout.
    outcomes: HashMap<String, Option<Vec<Finding>>>,
    /// The findings once every edit of a node or a namespace is made. Each concerns its own finding's nodes.
    after_edits: Vec<Finding>,
}

impl<'r, 'a> Trials<'r, 'a> {
    pub fn new(rollout: &'r Rollout<'a>, findings: &[Finding]) -> Self {
        let mut before: BTreeMap<Reason, (bool, HashSet<String>)> = BTreeMap::new();
        for finding in findings.iter().filter(|finding| finding.blocks()) {
            let (halts, nodes) = before.entry(finding.reason).or_default();
            *halts |= finding.halts;
            nodes.extend(finding.nodes.iter().cloned());
        }
        Self { rollout, before, outcomes: HashMap::new(), after_edits: after_edits(rollout, findings) }
    }

    pub fn edit_cures(&self, finding: &Finding) -> bool {
        let remains = |other: &Finding| other.nodes.is_empty() || other.nodes.iter().any(|node| finding.names(node));
        !self.after_edits.iter().any(|other| other.cause == finding.cause && remains(other))
    }

    /// Whether the patched Plan is rid of `finding`, and has no error that it did not have.
    pub fn cures(&mut self, patch: &Value, finding: &Finding) -> bool {
        let remains = |other: &Finding| {
            let same_place = || {
                if finding.nodes.is_empty() || finding.reason.has(Trait::OfOneField) {
                    other.field == finding.field
                } else {
                    other.nodes.iter().any(|node| finding.names(node))
                }
            };
            other.reason == finding.reason && other.severity >= finding.severity.min(Severity::Warning) && same_place()
        };
        let is_cured = |after: &Vec<Finding>| !after.iter().any(remains);
        // Tolerating a pool or leaving it out changes nothing for the other nodes, so the pool is all there is to try.
        if finding.reason.has(Trait::OnlyBarsNewPods) {
            return self.after(patch, Some(&finding.nodes)).as_ref().is_some_and(is_cured);
        }
        let text = patch.to_string();
        if !self.outcomes.contains_key(&text) {
            self.outcomes.insert(text.clone(), self.after(patch, None));
        }
        self.outcomes[&text].as_ref().is_some_and(is_cured)
    }

    /// The patched Plan's findings, unless one is a new error.
    fn after(&self, patch: &Value, pool: Option<&[String]>) -> Option<Vec<Finding>> {
        let (facts, plan) = (self.rollout.facts, patched(self.rollout.plan, patch)?);
        let selection = match pool {
            Some(names) => Selection::new(&plan, names.iter().filter_map(|name| facts.node(name))),
            None => Selection::new(&plan, &facts.nodes),
        };
        let after = rules::check(
            &Rollout::new(self.rollout.facts, self.rollout.placement, &plan, &selection).trial(pool.is_none()),
        );
        let is_old = |found: &Finding| {
            let before = self.before.get(&found.reason);
            before.is_some_and(|(halts, nodes)| *halts || found.nodes.iter().all(|node| nodes.contains(node)))
        };
        after.iter().all(|found| !found.is_error() || is_old(found)).then_some(after)
    }
}

fn after_edits(rollout: &Rollout, findings: &[Finding]) -> Vec<Finding> {
    let (mut edits, mut has_any) = (Edits::default(), false);
    for fix in findings.iter().flat_map(|finding| &finding.fixes) {
        if let Trial::Edit(edit) = &fix.trial.0 {
            edit.apply(rollout.facts, &mut edits);
            has_any = true;
        }
    }
    let Some(copy) = has_any.then(|| rollout.facts.edited(&edits)) else { return Vec::new() };
    let (placement, selection) = (Placement::new(&copy), Selection::new(rollout.plan, &copy.nodes));
    rules::check(&Rollout::new(&copy, &placement, rollout.plan, &selection).trial(false))
}
