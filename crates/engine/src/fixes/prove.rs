//! Keeps only the fixes that work on a copy of the cluster, and turns patches into commands.

use planwatch_suc::Progress;

use crate::fixes::commands::{patched, with_patch_command};
use crate::fixes::old_jobs;
use crate::fixes::trials::Trials;
use crate::report::catalogue::Trait;
use crate::report::caution::Caution;
use crate::report::finding::Finding;
use crate::report::fix::{Fix, Trial};
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(crate) fn prove(rollout: &Rollout, findings: &mut [Finding]) {
    let has_jobs = rollout.nodes().any(|node| node.progress == Progress::Applying);
    let mut trials = Trials::new(rollout, findings);
    for finding in findings {
        let mut fixes = std::mem::take(&mut finding.fixes);
        fixes.retain(|fix| match &fix.trial.0 {
            Trial::Patch => fix.patch.as_ref().is_none_or(|patch| trials.cures(patch, finding)),
            Trial::Edit(_) => trials.edit_cures(finding),
            Trial::Passed => true,
        });
        let is_patch = |fix: &Fix| fix.patch.is_some();
        if rollout.plan.is_managed_by_rancher() && (fixes.iter().any(is_patch) || finding.field.starts_with("spec")) {
            fixes.retain(|fix| !is_patch(fix));
            fixes.push(Fix::advice(Purpose::EditInRancher));
        }
        // The words on how to write a value stand in for a patch.
        if finding.reason.has(Trait::OfOneField) && fixes.iter().any(|fix| fix.patch.is_some()) {
            fixes.retain(|fix| fix.patch.is_some());
        }
        finding.fixes = fixes.into_iter().map(|fix| as_command(rollout, fix, has_jobs)).collect();
    }
}

fn as_command(rollout: &Rollout, mut fix: Fix, has_jobs: bool) -> Fix {
    let Some(patch) = fix.patch.clone() else { return fix };
    if let Some(patched) = patched(rollout.plan, &patch) {
        fix = old_jobs::remove_after(rollout, patched, fix);
    }
    // A Job holds nothing of the concurrency, so SUC leaves it alone.
    let only_concurrency = patch["spec"].as_object().is_some_and(|spec| spec.keys().eq(["concurrency"]));
    let restart = (has_jobs && !only_concurrency).then_some(Caution::RestartsJobs);
    with_patch_command(fix.with_cautions(restart), rollout.plan, &patch)
}
