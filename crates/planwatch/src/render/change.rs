//! "This change": what the files do to the cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use planwatch_engine::{Change, Report, text};

use super::{plan_name, rollout};

/// The rollouts that it starts, and then one line for each effect, with the Plans on which it has that effect.
pub fn lines(report: &Report) -> Vec<String> {
    let Some(changes) = &report.changes else { return Vec::new() };
    if changes.is_empty() {
        return vec!["starts no upgrade, and selects the same nodes with the same findings".into()];
    }
    let names: HashMap<String, String> =
        report.plans.iter().map(|plan| (plan.key().to_string(), plan_name::name(report, plan))).collect();
    let mut owners: HashMap<String, (usize, Vec<&str>)> = HashMap::new();
    for change in changes {
        let owner = change.plan.as_ref().and_then(|key| names.get(key)).map_or("across the Plans", String::as_str);
        for effect in effects(change) {
            let place = owners.len();
            owners.entry(effect).or_insert((place, Vec::new())).1.push(owner);
        }
    }
    let lines = owners.iter().map(|(effect, (place, plans))| (place, format!("{}: {effect}", text::some(plans, 6))));
    rollout::new_rollouts(report).into_iter().chain(lines.collect::<BTreeMap<_, _>>().into_values()).collect()
}

fn effects(change: &Change) -> Vec<String> {
    let mut effects = Vec::new();
    match (change.created, text::some(&change.nodes_gained, 8)) {
        (true, nodes) if nodes.is_empty() => effects.push("is new".into()),
        (true, nodes) => effects.push(format!("is new, and selects {nodes}")),
        (false, nodes) if nodes.is_empty() => {}
        (false, nodes) => effects.push(format!("now also selects {nodes}")),
    }
    if !change.nodes_lost.is_empty() {
        effects.push(format!("no longer selects {}", text::some(&change.nodes_lost, 8)));
    }
    for (state, findings) in [
        ("new", &change.findings_new),
        ("clears", &change.findings_gone),
        ("cannot tell whether it clears", &change.findings_not_checked),
    ] {
        // Each pool has a finding of its own, and here only the reason counts.
        let mut reasons: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
        for found in findings {
            reasons.entry((std::cmp::Reverse(found.severity), found.reason)).or_default().extend(&found.nodes);
        }
        effects.extend(reasons.into_iter().map(|((severity, reason), nodes)| {
            let on = if nodes.is_empty() { "" } else { " on " };
            format!("{state} {} {reason}{on}{}", severity.0, text::some(&Vec::from_iter(nodes), 8))
        }));
    }
    effects
}
