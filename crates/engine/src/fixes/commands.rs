//! Patches and commands for a Plan.

use planwatch_cluster::text;
use serde_json::Value;

use crate::model::Plan;
use crate::report::caution::Caution;
use crate::report::fix::Fix;

/// The Plan after a JSON merge patch, or `None` if the result is no Plan.
pub(crate) fn patched(plan: &Plan, patch: &Value) -> Option<Plan> {
    let mut json = serde_json::to_value(plan).ok()?;
    json_patch::merge(&mut json, patch);
    Some(Plan { unrendered: plan.unrendered.clone(), ..serde_json::from_value(json).ok()? })
}

/// Gives a fix the command that applies the patch to the Plan, and the caution if something may undo it.
pub(super) fn with_patch_command(fix: Fix, plan: &Plan, patch: &Value) -> Fix {
    let afterwards = fix.afterwards.as_ref().map(|command| format!(" && {command}")).unwrap_or_default();
    let command = patch_command(plan, patch) + &afterwards;
    Fix { command: Some(command), ..fix }.with_cautions(ownership(plan))
}

pub(crate) fn patch_command(plan: &Plan, patch: &Value) -> String {
    // Single quotes keep the JSON readable, and every shell takes what is between them literally.
    let json = text::json(patch).replace('\'', r"'\''");
    format!("{} --type merge -p '{json}'", kubectl("patch", plan))
}

fn ownership(plan: &Plan) -> Option<Caution> {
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
        .map(|owner| Caution::Owned { owner })
        .or_else(|| meta.label("objectset.rio.cattle.io/hash").map(|_| Caution::OwnedByRancherTool))
}

/// `kubectl VERB` on the Plan. The full resource name keeps it from meaning another project's `Plan`.
pub(super) fn kubectl(verb: &str, plan: &Plan) -> String {
    format!(
        "kubectl{} {verb} {}",
        namespace_flag(plan),
        text::shell(&format!("plans.upgrade.cattle.io/{}", plan.name()))
    )
}

pub(crate) fn namespace_flag(plan: &Plan) -> String {
    if plan.namespace().is_empty() { String::new() } else { format!(" -n {}", text::shell(plan.namespace())) }
}
