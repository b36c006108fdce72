//! Tries a patch, by judging the Plan again with it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::patched;
use crate::rollout::{Rollout, Selection};
use crate::{Finding, Reason, Severity, rules};

pub(super) struct Trials<'r, 'a> {
    rollout: &'r Rollout<'a>,
    /// For each reason that blocks the Plan as it is: whether it halts all of it, and on which nodes it stands.
    before: BTreeMap<Reason, (bool, HashSet<String>)>,
    /// By the patch's text. Many findings offer the same one, and each trial rehearses the whole rollout.
    outcomes: HashMap<String, Option<Vec<Finding>>>,
}

impl<'r, 'a> Trials<'r, 'a> {
    pub fn new(rollout: &'r Rollout<'a>, findings: &[Finding]) -> Self {
        let mut before: BTreeMap<Reason, (bool, HashSet<String>)> = BTreeMap::new();
        for finding in findings.iter().filter(|finding| finding.blocks()) {
            let (halts, nodes) = before.entry(finding.reason).or_default();
            *halts |= finding.halts;
            nodes.extend(finding.nodes.iter().cloned());
        }
        Self { rollout, before, outcomes: HashMap::new() }
    }

    /// Whether the patched Plan is rid of `finding`, and has no error that it did not have.
    pub fn cures(&mut self, patch: &Value, finding: &Finding) -> bool {
        let remains = |other: &Finding| {
            let same_place = || {
                if finding.nodes.is_empty() || finding.reason == Reason::InvalidPlan {
                    other.field == finding.field
                } else {
                    other.nodes.iter().any(|node| finding.names(node))
                }
            };
            other.reason == finding.reason && other.severity >= finding.severity.min(Severity::Warning) && same_place()
        };
        let is_cured = |after: &Vec<Finding>| !after.iter().any(remains);
        // Tolerating a pool or leaving it out changes nothing for the other nodes, so the pool is all there is to try.
        if finding.reason == Reason::UntoleratedTaint {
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
        let after = rules::check(&Rollout::new(self.rollout.placement, &plan, &selection).trial(pool.is_none()));
        let is_old = |found: &Finding| {
            let before = self.before.get(&found.reason);
            before.is_some_and(|(halts, nodes)| *halts || found.nodes.iter().all(|node| nodes.contains(node)))
        };
        after.iter().all(|found| !found.is_error() || is_old(found)).then_some(after)
    }
}
