//! What must never pass as healthy, and commands that must reach every node.

use planwatch_engine::{Cause, Reason, Severity};
use serde_json::json;

use crate::cluster::Cluster;

/// SHA-224 of `v1.33.5-k3s1`, the version that worker-1 runs.
const HASH_OF_RUNNING: &str = "2894e06a773de9c06595f09b1974938bcf3a22fa6e2bec13f1859140";

#[test]
fn a_stale_job_is_deleted_and_its_node_uncordoned_unless_suc_upgrades_it_again() {
    let command = |cluster: Cluster| cluster.finding(Reason::StaleJob).fixes.remove(0).command.unwrap();
    let stale = Cluster::fixture(Reason::StaleJob);
    let delete = "kubectl -n system-upgrade delete jobs --cascade=foreground \
                  -l 'upgrade.cattle.io/plan=agents,upgrade.cattle.io/version!=v1.34.1-k3s1'";
    assert_eq!(command(stale.clone()), format!("{delete} && kubectl uncordon node/worker-1"));
    assert_eq!(command(stale.with("Plan/agents: {status: {latestHash: new, applying: [worker-1]}}")), delete);
}

#[test]
fn deleting_a_stale_job_in_its_upgrade_step_has_a_caution() {
    let caution = |cluster: Cluster| cluster.finding(Reason::StaleJob).fixes.remove(0).caution;
    assert_eq!(caution(Cluster::fixture(Reason::StaleJob)), None);
    assert!(caution(Cluster::fixture(Reason::StaleJob).with("Pod/apply-x: {}")).unwrap().contains("worker-1"));
}

#[test]
fn a_fix_that_changes_the_version_removes_the_jobs_and_cordons_of_the_old_one() {
    let mistaken = Cluster::fixture(Reason::VersionDowngrade);
    assert_eq!(mistaken.finding(Reason::VersionDowngrade).fixes[0].afterwards, None);
    let started = mistaken.patch(json!({
        "Plan/agents": {"spec": {"cordon": true}, "status": {"latestHash": "old", "applying": ["worker-1"]}},
        "Job/apply": {"metadata": {"labels": {"upgrade.cattle.io/version": "v1.33.4-k3s1"}}},
    }));
    let done_before =
        json!({"Node/worker-1": {"metadata": {"labels": {"plan.upgrade.cattle.io/agents": HASH_OF_RUNNING}}}});
    for (cluster, uncordons) in [(started.clone(), false), (started.patch(done_before), true)] {
        let fix = cluster.finding(Reason::VersionDowngrade).fixes.remove(0);
        let afterwards = fix.afterwards.unwrap();
        assert!(afterwards.contains("version!=v1.33.5-k3s1") && fix.command.unwrap().ends_with(&afterwards));
        assert_eq!(afterwards.ends_with("kubectl uncordon node/worker-1"), uncordons, "{afterwards}");
    }
}

#[test]
fn an_event_shows_that_a_job_failed_until_another_job_starts() {
    let event = |uid: &str, reason: &str, time: &str| {
        let job = json!({"name": "apply-agents-on-worker-1-with-abc", "uid": uid});
        json!({"involvedObject": job, "reason": reason, "lastTimestamp": format!("2026-01-01T{time}:00Z")})
    };
    let failed = Cluster::twin(Reason::RetryNeeded).patch(json!({"Event/a": event("1", "DeadlineExceeded", "11:50")}));
    assert_eq!(failed.alarms(), [Reason::RetryNeeded]);
    assert_eq!(failed.clone().patch(json!({"Event/b": event("2", "SuccessfulCreate", "11:55")})).alarms(), []);
    assert_eq!(failed.with("Plan/agents: {metadata: {creationTimestamp: '2026-01-01T11:58:00Z'}}").alarms(), []);
}

#[test]
fn the_retry_and_the_uncordon_name_every_node() {
    let names: Vec<String> = (0..450).map(|number| format!("w{number:03}")).collect();
    let mut patches =
        json!({"Plan/agents": {"spec": {"cordon": true, "concurrency": 450}, "status": {"applying": names}}});
    for name in &names {
        patches[format!("Node/{name}")] = json!({"spec": {"unschedulable": true}});
        patches[format!("Job/{name}")] = json!({
            "metadata": {"labels": {"upgrade.cattle.io/node": name}},
            "status": {"conditions": [{"type": "Failed", "status": "True"}]},
        });
    }
    let findings = Cluster::healthy().patch(patches).plan("agents").findings;
    for verb in ["delete jobs", "uncordon"] {
        let mut commands = findings.iter().flat_map(|found| &found.fixes).filter_map(|fix| fix.command.as_ref());
        let command = commands.find(|command| command.contains(verb)).unwrap();
        assert!(names.iter().all(|name| command.contains(name)), "{command}");
    }
}

#[test]
fn losing_quorum_is_an_error_only_where_the_plan_alone_makes_it_certain() {
    let severity =
        |patch: &str| Cluster::fixture(Reason::QuorumAtRisk).with(patch).finding(Reason::QuorumAtRisk).severity;
    assert_eq!(severity("{}"), Severity::Error);
    assert_eq!(severity("ServerPlan/servers: {spec: {upgrade: {image: os}, cordon: true}}"), Severity::Warning);
    assert_eq!(severity("ServerPlan/servers: {spec: {version: v1.34.0+k3s1}}"), Severity::Warning);
}

#[test]
fn every_skipped_minor_version_is_named() {
    let found = Cluster::healthy().with("Plan/agents: {spec: {version: v1.36.1+k3s1}}").finding(Reason::VersionSkip);
    assert!(found.is_error() && matches!(found.cause, Cause::SkipsMinor { .. }), "{found:?}");
    assert!(found.message.contains("v1.34") && found.message.contains("v1.35"), "{found:?}");
}
