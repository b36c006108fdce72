//! The errors that are reported before a slow evaluation ends.

use planwatch_engine::stored::{Record, ReportedFinding};
use planwatch_engine::{Finding, Trait, sort_by_cause};

use super::advance::{MOST_FINDINGS, Observation, conclude};
use super::conditions::Conditions;
use super::finding::{cap, reported};

/// The errors of the last early evaluation. Each is added once, so that one which the full evaluation does not confirm
/// does not come and go.
#[derive(Default)]
pub struct Early(Vec<ReportedFinding>);

impl Early {
    /// Adds the new errors of an evaluation that had no lists, and gives the conditions if there was one. Nothing is
    /// removed, since such an evaluation does not show that a finding is gone.
    pub fn advance(&mut self, record: &mut Record, seen: &Observation) -> Option<Conditions> {
        // The record's other findings are about the Plan as it was before an edit.
        if record.observed_generation.is_some_and(|judged| Some(judged) != seen.plan.metadata.generation) {
            return None;
        }
        // The cause of a failed Job or of a stall may be among the pods.
        let stands_alone = |found: &&Finding| {
            let may_follow = found.reason.needs_a_job() || found.reason.has(Trait::Symptom);
            found.is_error() && found.grace(seen.grace).is_none() && !may_follow
        };
        let errors = seen.verdict.findings.iter().filter(stands_alone).take(MOST_FINDINGS).cloned().map(reported);
        let before = std::mem::replace(&mut self.0, errors.collect());
        let is_new = |new: &&ReportedFinding| {
            !before.iter().chain(&record.findings).any(|old| old.fingerprint == new.fingerprint)
        };
        let new: Vec<ReportedFinding> = self.0.iter().filter(is_new).cloned().collect();
        if new.is_empty() {
            return None;
        }
        record.findings.extend(new);
        sort_by_cause(&mut record.findings, |finding| (finding.severity, finding.reason, &finding.nodes));
        record.omitted.findings += cap(&mut record.findings, MOST_FINDINGS);
        record.nodes = seen.verdict.counts;
        Some(conclude(record, seen))
    }
}
