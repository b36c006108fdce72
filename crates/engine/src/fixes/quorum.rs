//! Warns of a fix after which etcd can lose quorum.

use planwatch_suc::risk;

use crate::causes::cause::Cause;
use crate::fixes::commands::patched;
use crate::model::label;
use crate::report::caution::Caution;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

/// Has each fix that lets the rollout go on, or changes whom it restarts, say so if quorum is then at risk.
pub(crate) fn caution_fixes(rollout: &Rollout, findings: &mut [Finding]) {
    let (facts, plan) = (rollout.facts, rollout.plan);
    if facts.labelled(label::ETCD).len() < 3 || !plan.restarts_nodes() {
        return;
    }
    for finding in findings.iter_mut().filter(|finding| !matches!(finding.cause, Cause::QuorumAtRisk { .. })) {
        let blocks = finding.blocks();
        let fixed = if blocks { &finding.nodes[..] } else { &[] };
        for fix in finding.fixes.iter_mut().filter(|fix| fix.patch.is_some() || (blocks && fix.command.is_some())) {
            let after = fix.patch.as_ref().and_then(|patch| patched(plan, patch));
            if let Some(risk) = risk(facts, after.as_ref().unwrap_or(plan), fixed) {
                // It goes before any other caution.
                let rest = fix.caution.replace(Caution::QuorumAtRisk(risk).to_string());
                fix.warn(rest);
            }
        }
    }
}
