//! Prepares findings for a PlanReport.

use planwatch_engine::stored::ReportedFinding;
use planwatch_engine::{Finding, Group, Severity, text};

/// The caps that keep a report far below etcd's limit on an object.
pub const MOST_NODES: usize = 50;
const MOST_FIX_BYTES: usize = 4096;

/// The finding, shortened to fit in a PlanReport.
pub fn reported(finding: Finding) -> ReportedFinding {
    let fingerprint = Some(finding.fingerprint());
    let Finding { reason, severity, mut nodes, message, evidence, log, mut fixes, accepted, .. } = finding;
    let omitted_nodes = cap(&mut nodes, MOST_NODES);
    let offered = fixes.len();
    fixes.retain(|fix| fix.command.as_ref().is_none_or(|command| command.len() <= MOST_FIX_BYTES));
    ReportedFinding {
        reason,
        fingerprint,
        severity,
        nodes,
        omitted_nodes,
        message: text::clip(&message, 700),
        evidence,
        log,
        omitted_fixes: offered - fixes.len(),
        fixes,
        accepted,
    }
}

/// The nodes, the cause and the fix in one line.
pub fn summary(finding: &ReportedFinding) -> String {
    format!("{} {}", text::plain(&finding.message), finding.reason.entry().hint)
}

/// Whether the finding keeps the upgrade pod from being admitted or scheduled.
pub fn blocks_upgrade_pod(finding: &ReportedFinding) -> bool {
    finding.reason.entry().group == Group::Start && finding.own_severity() == Severity::Error
}

/// Keeps the published log lines while the cause stays the same. Otherwise each new line and each retry would rewrite the
/// report, and the lines would be lost when the pod is deleted.
pub fn keep_logs(findings: &mut [ReportedFinding], published: &[ReportedFinding]) {
    for new in findings {
        let Some(fingerprint) = &new.fingerprint else { continue };
        let is_same = |old: &&ReportedFinding| !old.log.is_empty() && old.records(new.reason, fingerprint, &new.nodes);
        if let Some(old) = published.iter().find(is_same) {
            new.log.clone_from(&old.log);
            // The evidence explains those lines, so keep it too.
            if new.evidence.is_none() {
                new.evidence.clone_from(&old.evidence);
            }
        }
    }
}

/// Shortens a list, and says by how much.
pub fn cap<T>(list: &mut Vec<T>, most: usize) -> usize {
    let omitted = list.len().saturating_sub(most);
    list.truncate(most);
    list.shrink_to_fit();
    omitted
}
