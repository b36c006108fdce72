//! Rook lets one OSD go. It then frees the rest of that failure domain, and blocks the other domains until Ceph's
//! placement groups are clean (`reconcilePDBsForOSDs` in its source). It closes the monitors' budget while one is out of
//! quorum.
//!
//! Only Ceph knows whether the groups are clean, so no hold is certain.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, labelled};
use crate::operators::hold::{Hold, RookHold};

const APP: &str = "app";
/// Also the name of the budget over all OSDs, and the start of the name of one that blocks a failure domain.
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

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let app = pod.label(APP)?;
    let peers = labelled(cordon.facts, &pod.namespace, APP, app);
    let why = if app == OSD { osd(cordon, budget, &peers) } else { monitor(cordon, &peers) }?;
    Some((Hold::Rook(pod.namespace.to_string(), why), false))
}

fn osd(cordon: &Cordon, budget: &Budget, osds: &[&PodInfo]) -> Option<RookHold> {
    cordon.note_unread("Rook's budgets", "only Ceph knows whether its placement groups are clean");
    let is_blocked = budget.metadata.name != OSD;
    // Once the groups are clean without an OSD, Rook leaves it out of the budget over all.
    let counts = |pod: &PodInfo| {
        let is_selected = budget.spec.selector.as_ref().is_some_and(|selector| pod.matches(selector));
        is_blocked || (is_selected && !cordon.is_here(pod))
    };
    let down = down(cordon, osds.iter().copied().filter(|pod| counts(pod))).map(RookHold::OsdsDown);
    down.or((is_blocked && !cordon.is_under_way()).then_some(RookHold::PlacementGroupsUnclean))
}

fn monitor(cordon: &Cordon, monitors: &[&PodInfo]) -> Option<RookHold> {
    let spare = if monitors.len() < 5 { 1 } else { 2 };
    let pinned = || monitors.iter().filter(|pod| cordon.is_here(pod) && !cordon.can_move(pod)).count();
    let down = down(cordon, monitors.iter().copied()).map(RookHold::MonitorsDown);
    down.or_else(|| (pinned() > spare).then_some(RookHold::TooManyMonitors))
}

/// The workloads of those that are down, if any is.
fn down<'a>(cordon: &Cordon, pods: impl Iterator<Item = &'a PodInfo>) -> Option<Vec<Key>> {
    let down: Vec<Key> = pods.filter(|pod| cordon.is_failing(pod)).map(PodInfo::workload_key).collect();
    (!down.is_empty()).then_some(down)
}
