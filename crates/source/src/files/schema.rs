//! Finds the fields of a Plan that are misspelled or misplaced.

use std::collections::VecDeque;
use std::sync::LazyLock;

use planwatch_engine::PLAN_SCHEMA;
use planwatch_engine::model::UnknownField;
use serde_json::Value;

/// The fields of each object, by its path without list indexes. Nothing is checked under a path that is not here.
static FIELDS: LazyLock<Vec<(String, Vec<&str>)>> = LazyLock::new(|| {
    let (mut all, mut queue) = (Vec::new(), VecDeque::from([(String::new(), &PLAN_SCHEMA)]));
    while let Some((path, object)) = queue.pop_front() {
        let nested = object.fields().iter().filter(|(_, field)| !field.fields().is_empty());
        queue.extend(nested.map(|(name, field)| (join(&path, name), field)));
        all.push((path, object.fields().iter().map(|(name, _)| *name).collect()));
    }
    all
});

fn join(parent: &str, child: &str) -> String {
    if parent.is_empty() { child.into() } else { format!("{parent}.{child}") }
}

/// A key such as `TOKEN=abc`, or `value:abc` without its space, holds a value that may be secret.
pub(super) fn shown_key(key: &str) -> String {
    key.find(['=', ':']).map_or_else(|| key.into(), |at| format!("{}…", &key[..=at]))
}

/// Whether a snippet may show the scalar at this path of keys.
pub(super) fn may_show_scalar(path: &[&str]) -> bool {
    #[rustfmt::skip]
    const OF_SECURITY_CONTEXT: &[&str] = &[
        "add", "allowPrivilegeEscalation", "drop", "hostProcess", "level", "localhostProfile", "privileged",
        "procMount", "readOnlyRootFilesystem", "role", "runAsGroup", "runAsNonRoot", "runAsUser", "runAsUserName",
        "type", "user",
    ];
    match path {
        ["metadata", "name" | "namespace"] => true,
        [.., "labels" | "matchLabels" | "postCompleteLabels", _] => may_show_collection(&path[..path.len() - 1]),
        ["spec", "prepare" | "upgrade", "securityContext", .., last] => OF_SECURITY_CONTEXT.contains(last),
        ["metadata" | "spec"] | ["spec", "prepare" | "upgrade"] => false,
        _ => is_known_and_public(path),
    }
}

/// Whether a snippet may show the keys of the map, or the items of the list, at this path of keys.
pub(super) fn may_show_collection(path: &[&str]) -> bool {
    path == ["metadata", "labels"] || may_show_scalar(path) || is_known_and_public(path)
}

fn is_known_and_public(path: &[&str]) -> bool {
    let Some((last, parent)) = path.split_last() else { return false };
    let parent = parent.join(".");
    !path.iter().any(|key| ["args", "command", "envs", "status"].contains(key))
        && FIELDS.iter().any(|(candidate, known)| *candidate == parent && known.contains(last))
}

/// `shape` is `path` without its list indexes.
pub(super) fn unknown_fields(value: &Value, shape: &str, path: &str, found: &mut Vec<UnknownField>) {
    let Some((_, known)) = FIELDS.iter().find(|(candidate, _)| *candidate == shape) else { return };
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        unknown_fields(item, shape, &join(path, &index.to_string()), found);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        if known.contains(&key.as_str()) {
            unknown_fields(item, &join(shape, key), &join(path, key), found);
        } else {
            let key = shown_key(key);
            found.push(UnknownField { path: join(path, &key), likely: likely(&key, shape, path, known) });
        }
    }
}

/// The path of a list where a map is expected. The decoder would read its items as the map's fields.
pub(super) fn misplaced_list(value: &Value, shape: &str, path: &str) -> Option<String> {
    let (_, known) = FIELDS.iter().find(|(candidate, _)| *candidate == shape)?;
    let Some(items) = value.as_array() else {
        return known.iter().find_map(|key| misplaced_list(value.get(key)?, &join(shape, key), &join(path, key)));
    };
    // Each list has a plural name, and holds maps.
    if !path.ends_with('s') {
        return Some(path.into());
    }
    items.iter().enumerate().find_map(|(index, item)| misplaced_list(item, shape, &join(path, &index.to_string())))
}

/// A similar name in the same place, else the same name in another.
fn likely(key: &str, shape: &str, path: &str, siblings: &[&str]) -> Option<String> {
    if key == "activeDeadlineSeconds" {
        return Some("spec.jobActiveDeadlineSecs".into());
    }
    let score = |name: &str| strsim::jaro_winkler(&key.to_lowercase(), &name.to_lowercase());
    let similar = |names: &[&'_ str]| {
        names
            .iter()
            .filter(|name| score(name) > 0.85)
            .max_by(|a, b| score(a).total_cmp(&score(b)))
            .map(ToString::to_string)
    };
    let elsewhere = || FIELDS.iter().find_map(|(candidate, names)| Some(join(candidate, &similar(names)?)));
    let in_labels = || shape.ends_with("Selector").then(|| format!("{path}.matchLabels.{key}"));
    similar(siblings).map(|name| join(path, &name)).or_else(elsewhere).or_else(in_labels)
}
