use serde_json::json;

use super::leave_out::leave_out;
use super::legacy_role_label::unlabelled_servers;
use crate::model::{Node, Taint, Toleration, label, untolerated};
use crate::rollout::subject::{Subject, by_pool};
use crate::world::NodeView;
use crate::{Finding, Fix, Reason, text};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let servers = unlabelled_servers(subject);
    let faults = subject.nodes().filter(|node| node.marked).filter_map(|node| {
        let taints = blocking(node.view, &subject.tolerations);
        let key: Vec<_> = taints.iter().map(|taint| (&taint.key, &taint.value, &taint.effect)).collect();
        (!key.is_empty()).then_some((key, node.view))
    });
    by_pool(faults, |_, pool| {
        let taints = blocking(pool[0], &subject.tolerations);
        let fixes = tolerate(subject, &taints, &servers).into_iter().chain(leave_out(subject, pool));
        finding("The Plan", &taints, &subject.plan.spec.tolerations).fix(fixes)
    })
}

/// The node's lasting taints that bar a pod with these tolerations, in a fixed order.
pub(crate) fn blocking<'a>(node: &'a Node, tolerations: &[Toleration]) -> Vec<&'a Taint> {
    let mut taints: Vec<&Taint> =
        untolerated(&node.spec.taints, tolerations).filter(|taint| taint.is_lasting()).collect();
    taints.sort_by_key(|taint| (&taint.key, &taint.effect));
    taints
}

pub(crate) fn finding(who: &str, taints: &[&Taint], tolerations: &[Toleration]) -> Finding {
    let near: String = taints.iter().filter_map(|taint| near_miss(taint, tolerations)).collect();
    let noun = if taints.len() == 1 { "taint" } else { "taints" };
    Finding::new(Reason::UntoleratedTaint, format!("{who} does not tolerate the {noun} {}.{near}", text::list(taints)))
}

/// A sentence, with a space before it, on the toleration that was probably meant for this taint.
pub(crate) fn near_miss(taint: &Taint, tolerations: &[Toleration]) -> Option<String> {
    const SERVER_ROLES: [&str; 3] = [label::MASTER, label::CONTROL_PLANE, "node-role.kubernetes.io/controlplane"];
    let same_key = tolerations.iter().find(|near| near.key == taint.key).map(|near| match &*near.value {
        _ if near.accepts(&taint.value) => format!("has the effect {}, not {}", near.effect, taint.effect),
        "" => format!("has no value, so it does not match the value {}", taint.value),
        value if taint.value.is_empty() => format!("has the value {value}, and the taint has none"),
        value => format!("has the value {value}, not {}", taint.value),
    });
    if let Some(difference) = same_key {
        return Some(format!(" Its toleration of {} {difference}.", taint.key));
    }
    let renamed = |key: &str| SERVER_ROLES.contains(&key) && SERVER_ROLES.contains(&&*taint.key);
    let near = tolerations.iter().find(|near| renamed(&near.key) || near.key.eq_ignore_ascii_case(&taint.key))?;
    Some(format!(" It tolerates {}, which is not the same key.", near.key))
}

fn tolerate(subject: &Subject, taints: &[&Taint], unlabelled_servers: &[&NodeView]) -> Option<Fix> {
    let added: Vec<Toleration> = taints.iter().map(|taint| taint.narrowest_toleration()).collect();
    // The taint is all that keeps this Plan off a server that it selects by mistake.
    let mut mistaken = unlabelled_servers.iter().filter(|server| subject.selected(server.name()).is_some());
    if mistaken.any(|server| server.spec.taints.iter().any(|taint| added.iter().any(|new| new.tolerates(taint)))) {
        return None;
    }
    let lines = added.iter().map(|toleration| format!("- {toleration}"));
    let all: Vec<&Toleration> = subject.plan.spec.tolerations.iter().chain(&added).collect();
    Some(Fix::spec("To upgrade them with this Plan, add to spec.tolerations", lines, json!({ "tolerations": all })))
}
