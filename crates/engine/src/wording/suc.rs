//! The words for what SUC does not do, and for a risk to etcd's quorum.

use planwatch_cluster::text;
use planwatch_suc::{Move, Risk};

use crate::causes::cause::{SucDown, Unschedulable};

pub(super) fn owed(what: &Move) -> String {
    match what {
        Move::PickUpPlan => "SUC has not picked up the Plan.".into(),
        Move::PickUpVersion { wanted, current } => {
            format!("SUC has not picked up version {wanted}, and is still on {current}.")
        }
        Move::PickUpEdit => "SUC has not picked up the Plan's last change.".into(),
        Move::MarkNodeDone => "The node's Job has succeeded, and SUC has not marked the node done.".into(),
        Move::ResumeJob => "The node holds a slot, and SUC has left its Job paused.".into(),
        Move::FillSlot => "A slot is free and a node is waiting, and SUC has started no Job.".into(),
        Move::ReleaseSlot => {
            "A node that is done, or out of the Plan, still holds a slot, and SUC has not released it.".into()
        }
    }
}

pub(super) fn suc_down(why: &SucDown) -> Option<String> {
    Some(match why {
        SucDown::Unknown => return None,
        SucDown::ScaledToZero => "it is scaled to 0".into(),
        SucDown::PodRefused(error) => format!("its pod is refused ({error})"),
        SucDown::NodeNotReady(node) => format!("its node {node} is not Ready"),
        SucDown::PullFailed(image, why) => {
            let why = why.map(|why| format!(", because {why}")).unwrap_or_default();
            format!("it cannot pull {}{why}", image.as_deref().unwrap_or("its image"))
        }
        SucDown::Container(state) => format!("its container is in {state}"),
        SucDown::NoNodeMatches => "no node matches its node affinity".into(),
        SucDown::Unschedulable(nodes) => {
            let each = nodes.iter().map(|(node, why)| match why {
                Unschedulable::Cordoned => format!("{node} is cordoned"),
                Unschedulable::Taint(taint) => format!("{node} has the taint {taint}"),
                Unschedulable::Full => format!("{node} has no room"),
            });
            format!("of the nodes that it may run on, {}", text::some(&each.collect::<Vec<_>>(), 3))
        }
    })
}

/// The rest of a sentence that begins with what restarts the members.
pub(super) fn quorum(risk: &Risk) -> String {
    let own = if risk.own == 1 { "an etcd member".into() } else { format!("{} etcd members at once", risk.own) };
    let verb = if risk.down.len() == 1 { "is" } else { "are" };
    let down = (!risk.down.is_empty()).then(|| format!("{} {verb} down", text::some(&risk.down, 3)));
    let beside = (!risk.beside.is_empty()).then(|| format!("Plan {} restarts others", text::some(&risk.beside, 3)));
    let meanwhile: Vec<String> = down.into_iter().chain(beside).collect();
    let meanwhile = if meanwhile.is_empty() { String::new() } else { format!(" while {}", meanwhile.join(" and ")) };
    format!(
        "can restart {own}{meanwhile}. etcd needs {} of its {} members, and without them the API server stops.",
        risk.members - risk.spare(),
        risk.members
    )
}
