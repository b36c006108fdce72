//! Which nodes a Plan takes, and in what order.

use serde_json::Value;
use sha2::Sha256;

use super::hash_label;
use crate::{
    json::{Json, hex_digest},
    objects::HOSTNAME,
};

/// Whether the Plan covers the node, upgraded or not.
pub fn selects(plan: &Value, node: &Value) -> bool {
    let selector = &plan["spec"]["nodeSelector"];
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    selector.is_object()
        && node.label(HOSTNAME).is_some()
        && node.label(&hash_label(plan.name())) != Some("disabled")
        && labels.all(|(key, value)| node.label(key) == value.as_str())
        && selector["matchExpressions"].items().iter().all(|term| satisfies(node, term))
}

fn satisfies(node: &Value, term: &Value) -> bool {
    let label = node.label(term["key"].text());
    let listed = term["values"].items().iter().any(|value| value.as_str() == label);
    match term["operator"].text() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => label.is_some(),
        "DoesNotExist" => label.is_none(),
        _ => false,
    }
}

pub(super) fn hostname(node: &Value) -> &str {
    node.label(HOSTNAME).unwrap_or(node.name())
}

pub(super) fn is_applying(plan: &Value, hostname: &str) -> bool {
    plan["status"]["applying"].items().iter().any(|applying| applying == hostname)
}

/// What SUC sorts the Plan's nodes by.
pub fn rank(plan: &Value, node: &Value) -> String {
    let parts = [&node["metadata"]["uid"], &plan["metadata"]["uid"], &plan["status"]["latestHash"]];
    hex_digest::<Sha256>(parts.map(Json::text).concat())
}

/// The nodes that hold the Plan's slots, by name. One that is applying keeps its slot.
pub(super) fn slots<'a>(plan: &Value, nodes: &'a [Value]) -> Vec<&'a Value> {
    let hash = plan["status"]["latestHash"].text();
    let (mut taken, mut waiting): (Vec<_>, Vec<_>) = nodes
        .iter()
        .filter(|node| selects(plan, node) && node.label(&hash_label(plan.name())) != Some(hash))
        .partition(|node| is_applying(plan, hostname(node)));
    waiting.sort_by_cached_key(|node| rank(plan, node));
    let concurrency = plan["spec"]["concurrency"].as_u64().and_then(|slots| usize::try_from(slots).ok());
    waiting.truncate(concurrency.unwrap_or_default().saturating_sub(taken.len()));
    taken.append(&mut waiting);
    taken.sort_by_key(|node| node.name());
    taken
}
