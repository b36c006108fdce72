//! Rook lets one OSD go. It then frees the rest of that failure domain, and blocks the other domains until Ceph's
//! placement groups are clean (`reconcilePDBsForOSDs` in its source). It closes the monitors' budget while one is out of
//! quorum.
//!
//! Only Ceph knows whether the groups are clean, so no hold is certain.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, labelled, with_label};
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

/// The budget over all OSDs lets the first one go by itself. Only the operator frees the others on its node.
pub(super) fn needs_operator(cordon: &Cordon, pod: &PodInfo) -> bool {
    let is_beside = |other: &&PodInfo| other.name != pod.name && (cordon.is_here(other) || !other.is_bound());
    pod.label(APP) == Some(OSD) && labelled(cordon.facts, &pod.namespace, APP, OSD).iter().any(is_beside)
}

/// Whether the pod has a Ceph volume mounted.
pub(super) fn is_client(facts: &Facts, pod: &PodInfo) -> bool {
    let mut sources = facts.volumes_of(pod).filter_map(|volume| volume.spec.csi.as_ref());
    // Rook puts a prefix before the driver's name. Without one, the volume is of some other Ceph.
    sources.any(|csi| [".rbd.csi.ceph.com", ".cephfs.csi.ceph.com"].iter().any(|end| csi.driver.ends_with(end)))
}

/// kubectl evicts all pods at once, and a volume cannot be unmounted without a monitor and an OSD.
pub(super) fn leaves_before_clients(cordon: &Cordon) -> Option<(Hold, bool)> {
    let namespace = [MONITOR, OSD].into_iter().find_map(|app| {
        let mut daemons = with_label(cordon.facts, None, APP, app).filter(|pod| !pod.is_finished()).peekable();
        let namespace = daemons.peek()?.namespace.to_string();
        daemons.all(|pod| cordon.is_stranded(pod)).then_some(namespace)
    })?;
    Some((Hold::Rook(namespace, RookHold::LeavesBeforeClients), false))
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
