//! Which Plans a Kustomization patches. Such a Plan is not what will be applied, so it is not judged.

use std::path::{Path, PathBuf};

use planwatch_engine::text;

use super::documents;
use super::raw::Raw;

pub(super) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone)]
pub(super) struct Kustomization {
    file: PathBuf,
    /// Its resources and the files of its patches.
    members: Vec<PathBuf>,
    /// The name of each Plan that it patches. An empty one stands for all.
    plans: Vec<String>,
}

fn items(list: Raw<'_>) -> Vec<Raw<'_>> {
    let mut items = Vec::new();
    _ = list.each(|_, item| {
        items.push(item);
        Ok::<(), ()>(())
    });
    items
}

/// A target's fields are regular expressions. One that is more than a plain name is taken to match.
fn is_pattern(text: &str) -> bool {
    text.contains(['*', '+', '?', '|', '[', '(', '^', '$', '\\'])
}

fn targeted_plan(target: Raw) -> Option<String> {
    let [group, kind, name] = target.fields(["group", "kind", "name"]).map(|own| own.text().unwrap_or_default());
    let allows = |given: &str, own: &str| given.is_empty() || given == own || is_pattern(given);
    let is_plan = target.is_map() && allows(&group, "upgrade.cattle.io") && allows(&kind, "Plan");
    is_plan.then(|| if is_pattern(&name) { String::new() } else { name })
}

/// The Plans that a strategic merge patch names.
fn merged_plans(patch: &str) -> Vec<String> {
    let mut names = Vec::new();
    _ = documents::each(patch, |document| {
        let [kind, metadata] = document.json.fields(["kind", "metadata"]);
        names.extend(metadata.field("name").text().filter(|_| kind.text().as_deref() == Some("Plan")));
        Ok(())
    });
    names
}

fn folder(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Kustomization {
    /// The document as a Kustomization that patches a Plan, if it is one. `text_of` reads the file of a patch.
    pub fn read(file: &Path, document: Raw, text_of: impl Fn(&Path) -> Option<String>) -> Option<Self> {
        let is_named_so = FILE_NAMES.iter().any(|name| file.ends_with(name));
        if !document.field("apiVersion").text().map_or(is_named_so, |own| own.starts_with("kustomize.config.k8s.io/")) {
            return None;
        }
        let [resources, patches, json, merges, replacements] =
            document.fields(["resources", "patches", "patchesJson6902", "patchesStrategicMerge", "replacements"]);
        let beside = |path: String| folder(file).join(path);
        let mut members: Vec<PathBuf> = items(resources).into_iter().filter_map(Raw::text).map(beside).collect();
        let mut plans = Vec::new();
        for patch in [patches, json, merges].into_iter().flat_map(items) {
            let [target, inline, path] = patch.fields(["target", "patch", "path"]);
            // An entry of `patchesStrategicMerge` is either a path or a patch.
            let (inline, path) = (inline.text().or(patch.text()), path.text().or(patch.text()).map(beside));
            if target.is_map() {
                plans.extend(targeted_plan(target));
            } else {
                let texts = inline.into_iter().chain(path.as_deref().and_then(&text_of));
                plans.extend(texts.flat_map(|text| merged_plans(&text)));
            }
            members.extend(path);
        }
        let targets = items(replacements).into_iter().flat_map(|replacement| items(replacement.field("targets")));
        plans.extend(targets.filter_map(|target| targeted_plan(target.field("select"))));
        (!plans.is_empty()).then(|| Self { file: file.into(), members, plans })
    }

    /// Whether it patches the Plan of this name in this file.
    pub fn patches(&self, file: &Path, plan: &str) -> bool {
        let file = Path::new(".").join(file);
        let mut files = self.members.iter().chain([&self.file]).map(|own| Path::new(".").join(own));
        self.plans.iter().any(|name| name.is_empty() || name == plan)
            && files.any(|own| own == file || file.parent() == Some(&own))
    }

    /// The command that checks the rendered Plans.
    pub fn command(&self) -> String {
        format!("kubectl kustomize {} | planwatch check -f -", text::shell(&folder(&self.file).to_string_lossy()))
    }
}
