//! Puts the files' objects, a saved snapshot and the live cluster together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::{Answer, Answers, Key, Kind, Location, Need, NotChecked, Object, Objects, Report};
use serde_json::Value;

use super::lines::Lines;
use super::saved::Saved;
use super::{Input, documents, snippet};
use crate::decode::{Listed, insert, key_of_listed};
use crate::lean::Lean;

pub struct Assembled {
    pub snapshot: Objects,
    /// The access reviews that a saved snapshot holds, and SUC's settings.
    pub answers: Answers,
    /// The cluster without the files, if they were laid over one.
    pub before: Option<Objects>,
    /// When the snapshot was taken, if it is a saved one.
    pub taken_at: Option<Timestamp>,
    pub origins: Origins,
}

/// Where the Plans came from, and what in the files was passed over.
#[derive(Default)]
pub struct Origins {
    /// Each file's name and text.
    files: Vec<(String, String)>,
    plans: BTreeMap<Key, Origin>,
    pub skipped: Vec<NotChecked>,
}

struct Origin {
    file: usize,
    /// The document in the file, and the path within that.
    place: (usize, String),
    /// The Plan as it was written, in JSON.
    written: String,
}

/// The namespaces that have a Plan of each name.
type Namespaces = BTreeMap<String, BTreeSet<String>>;

fn by_name(plans: impl Iterator<Item = Key>) -> Namespaces {
    let mut namespaces = Namespaces::new();
    for plan in plans {
        namespaces.entry(plan.name).or_default().insert(plan.namespace);
    }
    namespaces
}

/// A Plan as someone wrote it, and not as a cluster stored it.
fn written_plan(object: &Listed) -> Option<&Plan> {
    if let Ok(Object::Plan(plan)) = object { Some(&**plan).filter(|plan| plan.metadata.uid.is_empty()) } else { None }
}

/// A kustomize patch has the name of a whole Plan among the files, and seldom the image that every whole one has.
fn is_patch(object: &Listed, whole: &Namespaces) -> bool {
    written_plan(object).filter(|plan| plan.spec.upgrade.image.is_empty()).is_some_and(|plan| {
        let agrees = |namespace: &str| [namespace, plan.namespace()].contains(&"") || namespace == plan.namespace();
        whole.get(plan.name()).is_some_and(|namespaces| namespaces.iter().any(|namespace| agrees(namespace)))
    })
}

/// A Plan without a namespace takes that of the Plan with its name, else the only one that has Plans.
fn infer_namespace(kind: Kind, name: &str, plans: &Namespaces, all: &BTreeSet<String>) -> String {
    if !matches!(kind, Kind::Plan | Kind::ServiceAccount) {
        return "default".into();
    }
    let only = |namespaces: &BTreeSet<String>| namespaces.first().filter(|_| namespaces.len() == 1).cloned();
    plans.get(name).and_then(only).or_else(|| only(all)).unwrap_or_default()
}

/// Keeps the ConfigMap that each of SUC's Deployments names, and no other. Of two, the later wins.
fn keep_settings(objects: &Objects, config_maps: &[(Key, Answer)], answers: &mut Answers) {
    for named in objects.deployments.values().filter_map(|deployment| deployment.settings_config_map()) {
        let is_it =
            |key: &Key| key.name == named.name && (key.namespace.is_empty() || key.namespace == named.namespace);
        if let Some((_, answer)) = config_maps.iter().rfind(|(key, _)| is_it(key)) {
            answers.by_need.insert(Need::settings(named), answer.clone());
        }
    }
}

impl Input {
    /// Takes out the Plans that a Kustomization patches, and says so once for each.
    fn leave_out_patched_plans(&mut self) -> BTreeSet<Key> {
        let (mut patched, mut reasons) = (BTreeSet::new(), BTreeSet::new());
        for file in &mut self.files {
            file.objects.retain(|found| {
                if found.kind != Kind::Plan || found.is_stored {
                    return true;
                }
                let key = key_of_listed(&found.object);
                let mut all = self.kustomizations.iter();
                let Some(own) = all.find(|own| own.patches(Path::new(&file.name), &key.name)) else { return true };
                reasons.insert(format!(
                    "a Kustomization patches Plan {}. To check the result, run `{}`",
                    key.name,
                    own.command()
                ));
                patched.insert(key);
                false
            });
        }
        self.skipped.extend(reasons.into_iter().map(|why| NotChecked::in_files(why, None)));
        patched
    }

    /// Lays the files over `live`, or over the saved snapshot among them. `namespace` is `-n`.
    pub fn assemble(mut self, live: Option<Objects>, namespace: Option<&str>) -> Assembled {
        let patched_plans = self.leave_out_patched_plans();
        let has_base = live.is_some() || self.saved.is_some();
        let (mut snapshot, mut answers, mut taken_at) = (Objects::default(), Answers::default(), None);
        if let Some(live) = live {
            snapshot = live;
        } else if let Some(Saved { header, objects, pods, settings }) = self.saved {
            self.settings.splice(..0, settings);
            taken_at = Some(header.taken_at);
            header.restore(&mut snapshot, &mut answers);
            snapshot.other_pods.update(pods, |_, _| true);
            for found in objects {
                insert(&mut snapshot, found.kind, found.object);
            }
        }
        let in_files = self.files.iter().flat_map(|file| &file.objects).filter(|found| found.kind == Kind::Plan);
        let plans = snapshot.keys(Kind::Plan).into_iter().chain(in_files.map(|found| key_of_listed(&found.object)));
        let plans = by_name(plans.filter(|plan| !plan.namespace.is_empty() && !plan.namespace.contains("${")));
        let namespaces = plans.values().flatten().cloned().collect();

        let written = self.files.iter().flat_map(|file| &file.objects).filter_map(|found| written_plan(&found.object));
        let whole = by_name(written.filter(|plan| !plan.spec.upgrade.image.is_empty()).map(|plan| plan.metadata.key()));

        let mut origins = Origins { skipped: self.skipped, ..Origins::default() };
        let (mut seen, mut laid_over) = (BTreeSet::new(), Vec::new());
        for (index, file) in self.files.into_iter().enumerate() {
            for mut found in file.objects {
                let mut key = key_of_listed(&found.object);
                if is_patch(&found.object, &whole) {
                    let why = format!(
                        "{} seems to patch Plan {}, which is judged without it: render them first",
                        file.name, key.name
                    );
                    origins.skipped.push(NotChecked::in_files(why, None));
                    continue;
                }
                if !found.kind.is_namespaced() {
                    key.namespace.clear();
                } else if key.namespace.is_empty() || key.namespace.contains("${") {
                    key.namespace = namespace
                        .map_or_else(|| infer_namespace(found.kind, &key.name, &plans, &namespaces), String::from);
                }
                match &mut found.object {
                    Ok(object) => object.metadata_mut().namespace.clone_from(&key.namespace),
                    Err((own, _)) => own.clone_from(&key),
                }
                if found.kind == Kind::Plan
                    && origins
                        .plans
                        .insert(key.clone(), Origin { file: index, place: found.place, written: found.written })
                        .is_some()
                {
                    let why =
                        format!("the Plan is given more than once, and only the last, in {}, is judged", file.name);
                    origins.skipped.push(NotChecked::in_files(why, Some(&key)));
                }
                if found.kind == Kind::Plan && !found.is_stored {
                    snapshot.unstored_plans.insert(key.clone());
                }
                // Without a cluster or a snapshot, an object's first appearance is the cluster's, and a second is an edit.
                if has_base || !seen.insert((found.kind, key)) {
                    laid_over.push((found.kind, found.object));
                } else {
                    insert(&mut snapshot, found.kind, found.object);
                }
            }
            origins.files.push((file.name, file.text));
        }

        snapshot.patched_plans = patched_plans;
        let before = (!laid_over.is_empty()).then(|| snapshot.clone());
        snapshot.bound_in_files = self.bound;
        for (kind, object) in laid_over {
            match object {
                Ok(object) => snapshot.overlay(object),
                broken => _ = insert(&mut snapshot, kind, broken),
            }
        }
        keep_settings(&snapshot, &self.settings, &mut answers);
        Assembled { snapshot, answers, before, taken_at, origins }
    }
}

impl Origins {
    pub fn has(&self, plan: &Key) -> bool {
        self.plans.contains_key(plan)
    }

    /// Each Plan as it was written.
    pub fn documents(&self) -> BTreeMap<Key, Value> {
        let parsed = |origin: &Origin| serde_json::from_str(&origin.written).ok().map(|Lean(plan)| plan);
        self.plans.iter().filter_map(|(key, origin)| Some((key.clone(), parsed(origin)?))).collect()
    }

    /// Points each finding of a Plan from a file at the line of its field.
    pub fn locate(&self, report: &mut Report) {
        let mut parsed: BTreeMap<usize, (Vec<Lines>, Vec<&str>)> = BTreeMap::new();
        for plan in report.plans.iter_mut().filter(|plan| !plan.findings.is_empty()) {
            let Some(Origin { file, place: (document, within), .. }) = self.plans.get(&plan.key()) else { continue };
            let (name, text) = &self.files[*file];
            let (documents, rows) =
                parsed.entry(*file).or_insert_with(|| (documents::lines(text), text.lines().collect()));
            let Some(lines) = documents.get(*document) else { continue };
            let depth = within.matches('.').count();
            let find =
                |field: &str| lines.find(&format!("{within}{field}")).into_iter().skip(depth).collect::<Vec<_>>();
            for finding in &mut plan.findings {
                // Tolerations that are not there have no line. The selector that reaches the taint has.
                let absent = finding.field == "spec.tolerations" && find(&finding.field).len() < 2;
                let field = if absent {
                    "spec.nodeSelector"
                } else {
                    Some(&*finding.field).filter(|own| !own.is_empty()).unwrap_or("metadata.name")
                };
                let entries = Some(find(field)).filter(|own| !own.is_empty()).unwrap_or_else(|| find("kind"));
                finding.location = entries.last().and_then(|entry| {
                    let line = entry.start().line;
                    let text = snippet::of(&entries, rows.get(line.checked_sub(1)?)?);
                    Some(Location { file: name.clone(), line, text })
                });
            }
        }
    }
}
