use jiff::SignedDuration;
use planwatch_cluster::{Clock, Kind, Scope, Unknown};
use planwatch_suc::Selected;

use crate::causes::cause::Cause;
use crate::model::{EtcdSnapshot, label};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::wording::not_checked;

const RECENT: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (Some(distribution), Some(target)) = (rollout.plan.distribution(), rollout.target_minor()) else {
        return Vec::new();
    };
    let is_behind = |node: &Selected| node.kubelet.as_ref().is_some_and(|running| running.minor() < target);
    let members = rollout.remaining().filter(|node| node.has_label(label::ETCD) && is_behind(node));
    let (facts, members) = (rollout.facts, members.map(Selected::name).collect::<Vec<_>>());
    if members.is_empty() || rollout.ask(facts.all(Kind::ETCDSnapshotFile, Scope::Cluster)).is_none() {
        return Vec::new();
    }
    if facts.clock == Clock::Nobody {
        rollout.unknowns.add(Unknown::new("NoRecentBackup", not_checked::NO_TIME_OF_READING));
        return Vec::new();
    }
    let newest = facts.each(|layer| &layer.etcd_snapshots).filter_map(EtcdSnapshot::usable_since).max();
    let may_hide_one = facts.undecodable().any(|(kind, ..)| kind == Kind::ETCDSnapshotFile);
    if may_hide_one || newest.is_some_and(|taken| !facts.is_older(taken, RECENT)) {
        return Vec::new();
    }
    let fix = Fix::advice(Purpose::SaveSnapshot(distribution));
    let finding = Finding { stalls: false, ..Finding::new(Cause::NoRecentBackup { target }) };
    vec![finding.at(rollout.version_field()).on(members).fix([fix])]
}
