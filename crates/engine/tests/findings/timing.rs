//! When a rollout starts, how long it takes, and what goes wrong for want of time. It is Thursday, 12:00 UTC.

use planwatch_engine::{Cause, Finding, Reason, Severity};

use crate::cluster::{Cluster, now};

const SATURDAY: &str = "{days: [saturday], startTime: '02:00', endTime: '03:00', timeZone: Europe/Berlin}";

fn with_spec(cluster: Cluster, plan: &str, fields: &str) -> Cluster {
    cluster.patch_plan(plan, &crate::cluster::yaml(&format!("{{spec: {{{fields}}}}}")))
}

fn three_agents(fields: &str) -> Cluster {
    with_spec(Cluster::healthy().with("{Node/worker-2: {}, Node/worker-3: {}}"), "agents", fields)
}

/// Three old servers, and an agent that waits 900 s for them.
fn chain(servers: &str) -> Cluster {
    let old = "{status: {nodeInfo: {kubeletVersion: v1.33.5+k3s1}}}";
    let cluster = Cluster::healthy()
        .with(&format!("{{ServerPlan/servers: {{}}, Server/a: {old}, Server/b: {old}, Server/c: {old}}}"));
    let waits = "jobActiveDeadlineSecs: 900, prepare: {image: rancher/k3s-upgrade, args: [prepare, servers]}";
    with_spec(with_spec(cluster, "agents", waits), "servers", servers)
}

fn wait(cluster: &Cluster) -> Option<Finding> {
    cluster.plan("agents").findings.into_iter().find(|found| found.reason == Reason::PrepareBlocked)
}

/// A report whose last rollout took this long for each node.
pub fn timed(cluster: Cluster, seconds: u32) -> Cluster {
    cluster.with(&format!(
        "{{Plan/agents: {{metadata: {{uid: u}}}}, PlanReport/agents: {{
        metadata: {{ownerReferences: [{{kind: Plan, name: agents, uid: u, controller: true}}]}},
        status: {{rollouts: [{{version: v1, start: '2025-12-01T00:00:00Z', nodeSeconds: {seconds}}}]}}}}}}"
    ))
}

#[test]
fn a_rollout_starts_when_its_window_opens_in_its_zone_or_else_at_once() {
    let plan = three_agents(&format!("window: {SATURDAY}")).plan("agents");
    assert_eq!(plan.timing.starts.unwrap().to_string(), "2026-01-03T01:00:00Z");
    assert_eq!(
        (plan.versions.current, plan.versions.target.unwrap()),
        (vec!["v1.33.5+k3s1".into()], "v1.34.1+k3s1".into())
    );
    assert_eq!(three_agents("").plan("agents").timing.starts, Some(now()));
    assert_eq!(three_agents("concurrency: 0").plan("agents").timing.starts, None);
}

#[test]
fn no_duration_is_made_up() {
    let lengths = |cluster: Cluster| {
        let timing = cluster.plan("agents").timing;
        (timing.at_least_seconds, timing.expected_seconds)
    };
    assert_eq!(lengths(three_agents("")), (Some(0), None));
    assert_eq!(lengths(three_agents("concurrency: 2, postCompleteDelay: 5m")), (Some(600), None));
    assert_eq!(lengths(timed(three_agents("postCompleteDelay: 1m"), 100)), (Some(180), Some(480)));
    assert_eq!(lengths(timed(Cluster::healthy().with("Node/worker-1: null"), 100)), (None, None));
}

#[test]
fn an_estimate_includes_the_last_rollouts_retries_and_handovers() {
    let past =
        "{version: v1, start: '2025-12-01T00:00:00Z', nodeSeconds: 40, meanNodeSeconds: 440, handoverSeconds: 20}";
    let cluster = timed(three_agents(""), 0).with(&format!("PlanReport/agents: {{status: {{rollouts: [{past}]}}}}"));
    let timing = cluster.plan("agents").timing;
    assert_eq!((timing.expected_seconds, timing.typical_seconds), (Some(1380), Some(180)));
}

#[test]
fn the_last_rollouts_times_are_held_against_the_window() {
    let cluster = three_agents(&format!("window: {SATURDAY}"));
    assert_eq!(timed(cluster.clone(), 1100).alarms(), []);
    assert!(matches!(
        timed(cluster, 1300).finding(Reason::OutsideWindow).cause,
        Cause::OverrunsWindow { by_delay_alone: false }
    ));
}

#[test]
fn a_new_version_starts_outside_the_window_while_a_node_holds_a_slot() {
    let status = |applying| {
        format!("Plan/agents: {{status: {{latestVersion: v1.33.6-k3s1, latestHash: h, applying: {applying}}}}}")
    };
    let cluster = three_agents(&format!("window: {SATURDAY}"));
    assert_eq!(cluster.clone().with(&status("[]")).alarms(), []);
    let held = cluster.with(&status("[worker-1]"));
    assert!(matches!(held.finding(Reason::OutsideWindow).cause, Cause::EditStartsAtOnce { .. }));
    assert_eq!(held.plan("agents").timing.starts, Some(now()));
}

#[test]
fn the_servers_delays_can_outlast_the_waiting_job() {
    assert_eq!(wait(&chain("postCompleteDelay: 5m")), None);
    assert_eq!(wait(&chain("postCompleteDelay: 10m, concurrency: 3")), None);
    let cluster = chain("postCompleteDelay: 6m");
    let found = wait(&cluster).unwrap();
    assert_eq!(found.severity, Severity::Error);
    assert_eq!(wait(&cluster.clone().patch_plan("agents", found.fixes[0].patch.as_ref().unwrap())), None);

    let assumed = wait(&with_spec(cluster, "agents", "jobActiveDeadlineSecs: null")).unwrap();
    assert!(
        assumed.severity == Severity::Warning
            && matches!(&assumed.cause, Cause::AwaitsPastDeadline { deadline, .. } if deadline.is_assumed.0),
        "{assumed:?}"
    );
}

#[test]
fn the_servers_window_can_outlast_the_waiting_job() {
    let cluster = chain(&format!("window: {SATURDAY}"));
    let found = wait(&cluster).unwrap();
    assert!(
        found.is_error() && matches!(found.cause, Cause::AwaitsPastDeadline { delay_seconds: None, .. }),
        "{found:?}"
    );
    let together = cluster.clone().patch_plan("agents", found.fixes[0].patch.as_ref().unwrap());
    assert_eq!(together.alarms(), []);
    assert_eq!(together.plan("agents").timing.after.as_deref(), Some("servers"));

    let new = "{status: {nodeInfo: {kubeletVersion: v1.34.1+k3s1}}}";
    assert_eq!(wait(&cluster.with(&format!("{{Server/a: {new}, Server/b: {new}, Server/c: {new}}}"))), None);
}

#[test]
fn a_window_that_is_open_now_is_a_risk_only_for_files_that_are_applied_who_knows_when() {
    let cluster = chain("window: {days: [thursday], startTime: '11:00', endTime: '13:00'}");
    assert_eq!(wait(&cluster).unwrap().severity, Severity::Warning);
    assert_eq!(wait(&cluster.with("live: true")), None);
}

#[test]
fn a_wait_that_never_ends_hides_one_that_is_too_long() {
    let cluster = chain("postCompleteDelay: 10m").with("Server/a: {spec: {taints: [{key: a, effect: NoSchedule}]}}");
    let findings = cluster.plan("agents").findings;
    assert!(
        matches!(&findings[..], [only] if matches!(&only.cause, Cause::AwaitsBlockedPlan { root, .. } if root.reason() == Reason::UntoleratedTaint)),
        "{findings:?}"
    );
}
