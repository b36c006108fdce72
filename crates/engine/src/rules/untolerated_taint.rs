use planwatch_cluster::NodeView;
use planwatch_suc::unlabelled_servers;
use serde_json::json;

use crate::causes::node::{lasting_taints, untolerated};
use crate::fixes::leave_out::leave_out;
use crate::model::{Taint, Toleration};
use crate::report::caution::Caution;
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let servers = unlabelled_servers(rollout);
    let faults = rollout.nodes().filter(|node| node.is_tainted_or_down).filter_map(|node| {
        let taints = lasting_taints(node.view, &rollout.tolerations);
        let key: Vec<_> = taints.iter().map(|taint| (&taint.key, &taint.value, &taint.effect)).collect();
        (!key.is_empty()).then_some((key, node.view))
    });
    by_pool(faults, |_, pool| {
        let taints = lasting_taints(pool[0], &rollout.tolerations);
        let fixes = tolerate(rollout, &taints, &servers).into_iter().chain(leave_out(rollout, pool));
        Finding::new(untolerated(&taints, &rollout.plan.spec.tolerations, false))
            .fix(fixes)
            .fix(untaint(rollout, pool, &taints))
    })
}

fn tolerate(rollout: &Rollout, taints: &[&Taint], unlabelled_servers: &[&NodeView]) -> Option<Fix> {
    let added: Vec<Toleration> = taints.iter().map(|taint| taint.narrowest_toleration()).collect();
    // The taint is all that keeps this Plan off a server that it selects by mistake.
    let mut mistaken = unlabelled_servers.iter().filter(|server| rollout.selected(server.name()).is_some());
    if mistaken.any(|server| server.spec.taints.iter().any(|taint| added.iter().any(|new| new.tolerates(taint)))) {
        return None;
    }
    let lines = added.iter().map(|toleration| format!("- {toleration}"));
    let all: Vec<&Toleration> = rollout.plan.spec.tolerations.iter().chain(&added).collect();
    Some(Fix::spec(Purpose::Tolerate, lines, json!({ "tolerations": all })))
}

/// The taints look like drift if most nodes with the same roles do not have them.
fn untaint(rollout: &Rollout, pool: &[&NodeView], taints: &[&Taint]) -> Option<Fix> {
    let roles = Some(pool[0].roles()).filter(|roles| !roles.is_empty() && !rollout.trial)?;
    let is_tainted =
        |node: &&NodeView| node.spec.taints.iter().any(|own| taints.iter().any(|taint| taint.key == own.key));
    let (tainted, clean): (Vec<_>, Vec<_>) =
        rollout.facts.nodes.iter().filter(|node| node.roles() == roles).partition(is_tainted);
    (clean.len() > tainted.len() && pool.iter().all(|node| node.roles() == roles)).then(|| {
        let edit = Edit::Untaint(
            pool.iter().map(|node| node.name().into()).collect(),
            taints.iter().copied().cloned().collect(),
        );
        let purpose = Purpose::RemoveTaint { roles: roles.iter().map(ToString::to_string).collect() };
        Fix::edit(purpose, edit).with_cautions([Caution::AdmitsOtherPods])
    })
}
