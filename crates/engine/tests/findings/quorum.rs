//! etcd's quorum, against the members that a rollout has out at once.

use planwatch_engine::{Cause, Caution, Finding, Reason, Severity};
use planwatch_suc::Risk;

use crate::cluster::Cluster;

const DOWN: &str = "Server/server-3: {status: {conditions: [{type: Ready, status: Unknown}]}}";
const OS: &str = "ServerPlan/os: {spec: {cordon: true, upgrade: {image: example.com/os}}}";

/// Three members, one at a time.
fn three() -> Cluster {
    Cluster::twin(Reason::QuorumAtRisk)
}

fn risk(cluster: &Cluster, plan: &str) -> Option<Finding> {
    cluster.plan(plan).findings.into_iter().find(|found| found.reason == Reason::QuorumAtRisk)
}

fn details(cluster: &Cluster) -> Risk {
    let found = risk(cluster, "servers").unwrap();
    let Cause::QuorumAtRisk { risk, .. } = found.cause else { panic!("{found:?}") };
    risk
}

#[test]
fn the_members_that_may_be_out_are_fewer_than_half() {
    for (members, concurrency, is_at_risk) in
        [(1, 1, false), (2, 2, false), (3, 1, false), (3, 2, true), (4, 2, true), (5, 2, false), (5, 3, true)]
    {
        let member = |at| format!("Server/s{at}: {{metadata: {{labels: {{node-role.kubernetes.io/etcd: 'true'}}}}}}");
        let plan = Cluster::healthy().with(&format!("ServerPlan/servers: {{spec: {{concurrency: {concurrency}}}}}"));
        let found = risk(&(0..members).fold(plan, |cluster, at| cluster.with(&member(at))), "servers");
        assert_eq!(found.is_some(), is_at_risk, "{concurrency} of {members}");
        assert!(found.is_none_or(|found| found.fixes[0].lines == [format!("concurrency: {}", (members - 1) / 2)]));
    }
}

#[test]
fn a_member_that_is_down_counts_and_each_way_past_it_says_so() {
    let cluster = three().with(DOWN);
    let at_risk = details(&cluster);
    assert_eq!(at_risk.down, ["server-3"]);

    // While it holds the only slot, nothing else restarts.
    let stuck = cluster.with("ServerPlan/servers: {status: {applying: [server-3]}}");
    assert_eq!(risk(&stuck, "servers"), None);
    let fixes =
        stuck.plan("servers").findings.into_iter().find(|own| own.reason == Reason::NodeUnavailable).unwrap().fixes;
    assert!(fixes[0].patch.is_none() && fixes[0].caution.is_none(), "{fixes:?}");
    assert!(fixes[1].caution.as_ref().unwrap().starts_with(&Caution::QuorumAtRisk(at_risk).to_string()), "{fixes:?}");
}

#[test]
fn a_member_that_its_upgrade_restarts_is_no_risk() {
    let labels = "{upgrade.cattle.io/plan: servers, upgrade.cattle.io/node: server-3}";
    let cluster = three().with(DOWN).with(&format!(
        "{{ServerPlan/servers: {{status: {{applying: [server-3]}}}}, Job/apply: {{metadata: {{labels: {labels}}}}},
        Pod/apply-1: {{spec: {{nodeName: server-3}}}}}}"
    ));
    assert_eq!(cluster.alarms(), []);
}

#[test]
fn plans_add_up_only_if_they_run_side_by_side() {
    assert_eq!(details(&three().with(OS)).beside, ["os"]);
    for apart in [
        "{spec: {window: {days: [sunday], startTime: '2:00', endTime: '4:00'}}}",
        "{spec: {prepare: {image: rancher/k3s-upgrade, args: [prepare, servers]}}}",
        "{spec: {cordon: false}}",
    ] {
        assert_eq!(risk(&three().with(OS).with(&format!("ServerPlan/os: {apart}")), "servers"), None, "{apart}");
    }
}

#[test]
fn an_image_that_may_restart_nothing_raises_no_alarm() {
    let cluster =
        Cluster::fixture(Reason::QuorumAtRisk).with("ServerPlan/servers: {spec: {upgrade: {image: example.com/a}}}");
    assert_eq!(risk(&cluster, "servers").unwrap().severity, Severity::Info);
}

#[test]
fn a_patch_that_starts_a_risky_rollout_says_so() {
    let cluster = three().with(DOWN).with("ServerPlan/servers: {spec: {concurrency: 0}}");
    let fix = cluster.finding(Reason::ZeroConcurrency).fixes.remove(0);
    assert!(fix.caution.unwrap().contains("server-3"));
}
