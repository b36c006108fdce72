//! Keeps only the fixes that work on a copy of the cluster, and turns patches into commands.

use planwatch_cluster::text;
use planwatch_suc::Progress;

use crate::fixes::commands::{kubectl, patched};
use crate::fixes::old_jobs;
use crate::fixes::trials::Trials;
use crate::model::Plan;
use crate::report::catalogue::Trait;
use crate::report::finding::Finding;
use crate::report::fix::{Fix, Trial};
use crate::rollout::base::Rollout;

pub(crate) fn prove(rollout: &Rollout, findings: &mut [Finding]) {
    let ((restart, owned), mut trials) = (cautions(rollout), Trials::new(rollout, findings));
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
            fixes.push(Fix::advice(
                "Rancher manages this Plan and undoes edits to it. To change it, edit the cluster in Rancher",
            ));
        }
        // The words on how to write a value stand in for a patch.
        if finding.reason.has(Trait::OfOneField) && fixes.iter().any(|fix| fix.patch.is_some()) {
            fixes.retain(|fix| fix.patch.is_some());
        }
        for fix in &mut fixes {
            let Some(patch) = fix.patch.clone() else { continue };
            if let Some(patched) = patched(rollout.plan, &patch) {
                old_jobs::remove_after(rollout, patched, fix);
            }
            // Single quotes keep the JSON readable, and every shell takes what is between them literally.
            let json = text::json(&patch).replace('\'', r"'\''");
            let afterwards = fix.afterwards.as_ref().map(|command| format!(" && {command}")).unwrap_or_default();
            fix.command = Some(format!("{} --type merge -p '{json}'{afterwards}", kubectl("patch", rollout.plan)));
            // A Job holds nothing of the concurrency, so SUC leaves it alone.
            let only_concurrency = patch["spec"].as_object().is_some_and(|spec| spec.keys().eq(["concurrency"]));
            fix.warn(restart.clone().filter(|_| !only_concurrency));
            fix.warn(owned.clone());
        }
        finding.fixes = fixes;
    }
}

/// What to know before any patch of this Plan.
fn cautions(rollout: &Rollout) -> (Option<String>, Option<String>) {
    let running = rollout.nodes().any(|node| node.progress == Progress::Applying);
    let restart = running.then(|| "The edit restarts the Plan's current Jobs, whatever its window.".to_owned());
    let owner =
        owner(rollout.plan).map(|owner| format!("{owner} owns this Plan and may undo a patch: change it there."));
    (restart, owner)
}

fn owner(plan: &Plan) -> Option<String> {
    const LABELS: [(&str, &str); 3] = [
        ("kustomize.toolkit.fluxcd.io/name", "Flux Kustomization"),
        ("helm.toolkit.fluxcd.io/name", "Flux HelmRelease"),
        ("argocd.argoproj.io/instance", "Argo CD Application"),
    ];
    let meta = &plan.metadata;
    meta.owner_references
        .first()
        .map(|owner| format!("{} {}", owner.kind, owner.name))
        .or_else(|| LABELS.iter().find_map(|(key, tool)| Some(format!("{tool} {}", meta.label(key)?))))
        .or_else(|| meta.label("app.kubernetes.io/managed-by").map(String::from))
        .or_else(|| meta.label("objectset.rio.cattle.io/hash").map(|_| "Fleet, Rancher or a k3s add-on".to_owned()))
}
