//! Rook lets one OSD go. It then frees the rest of that failure domain, and bars the other domains until Ceph's placement
//! groups are clean (`reconcilePDBsForOSDs` in its source). It closes the monitors' budget while one is out of quorum.
//!
//! Only Ceph knows whether the groups are clean, so no hold is proven.

use super::{Cordon, Hold, kubectl};
use crate::PodInfo;
use crate::facts::Facts;
use crate::model::Budget;
use crate::{Fix, text};

const APP: &str = "app";
/// Also the name of the budget over all OSDs, and the start of the name of one that bars a failure domain.
const OSD: &str = "rook-ceph-osd";
const MONITOR: &str = "rook-ceph-mon";
const MONITORS_BUDGET: &str = "rook-ceph-mon-pdb";

pub(super) fn is_osd_or_monitor(pod: &PodInfo) -> bool {
    matches!(pod.label(APP), Some(OSD | MONITOR))
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    match pod.label(APP) {
        Some(OSD) => budget.metadata.name.starts_with(OSD),
        Some(MONITOR) => budget.metadata.name == MONITORS_BUDGET,
        _ => false,
    }
}

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<Hold> {
    let app = pod.label(APP)?;
    let peers = cordon.pods(&pod.namespace, APP, app);
    let why = if app == OSD { osd(cordon, budget, &peers) } else { monitor(cordon, &peers) }?;
    let health = format!("{} get cephclusters.ceph.rook.io", kubectl(budget));
    Some(Hold { why, fixes: vec![Fix::command("Get Ceph healthy before the drain. To see it", health)], proven: false })
}

fn osd(cordon: &Cordon, budget: &Budget, osds: &[&PodInfo]) -> Option<String> {
    cordon.note_unread("Rook's budgets", "only Ceph knows whether its placement groups are clean");
    let is_barred = budget.metadata.name != OSD;
    // Once the groups are clean without an OSD, Rook leaves it out of the budget over all.
    let counts = |pod: &PodInfo| {
        let is_selected = budget.spec.selector.as_ref().is_some_and(|own| pod.matches(own));
        is_barred || (is_selected && !cordon.is_here(pod))
    };
    match down(cordon, osds.iter().copied().filter(|pod| counts(pod))) {
        Some(names) => Some(format!("Rook lets no other OSD go until Ceph has recovered from the loss of {names}")),
        None => (is_barred && !cordon.is_under_way())
            .then(|| "Rook lets no OSD go there until Ceph's placement groups are clean".into()),
    }
}

fn monitor(cordon: &Cordon, monitors: &[&PodInfo]) -> Option<String> {
    if let Some(names) = down(cordon, monitors.iter().copied()) {
        return Some(format!("Rook lets no Ceph monitor go while it is without {names}"));
    }
    let spare = if monitors.len() < 5 { 1 } else { 2 };
    (monitors.iter().filter(|pod| cordon.is_here(pod) && !cordon.can_move(pod)).count() > spare)
        .then(|| "the node has more of Rook's Ceph monitors than their quorum can spare".into())
}

/// The workloads of those that are down, if any is.
fn down<'a>(cordon: &Cordon, pods: impl Iterator<Item = &'a PodInfo>) -> Option<String> {
    let names: Vec<String> = pods.filter(|pod| cordon.is_ailing(pod)).map(PodInfo::workload_name).collect();
    (!names.is_empty()).then(|| text::some(&names, 5))
}
