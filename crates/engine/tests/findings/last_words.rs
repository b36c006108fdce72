//! What a log or a runtime's message makes of a finding.

use planwatch_engine::{Answer, Cause, Finding, Meaning, Need, PullFailure, Reason, SucDown, Unschedulable};
use serde_json::json;

use crate::cluster::Cluster;

fn ended(step: &str, state: &str) -> Cluster {
    Cluster::healthy().with("Job/apply: {}").with(&format!(
        "Pod/apply-x: {{status: {{phase: Failed, containerStatuses: [{{name: {step}, state: {{{state}}}}}]}}}}"
    ))
}

fn wants_a_log(cluster: &Cluster) -> bool {
    cluster.report().needs.iter().any(|need| matches!(need, Need::Log(_)))
}

/// The finding, once every log that is asked for is this one.
fn with_log(cluster: &Cluster, reason: Reason, log: &[u8]) -> Finding {
    let mut answers = cluster.answers();
    let logs = cluster.report().needs.into_iter().filter(|need| matches!(need, Need::Log(_)));
    answers.by_need.extend(logs.map(|need| (need, Answer::tail(log))));
    let report = cluster.report_given(&answers);
    report.all_findings().find(|found| found.reason == reason).unwrap().clone()
}

#[test]
fn a_known_line_gives_its_meaning_and_stays_out_of_the_message() {
    for (step, line, meaning) in [
        ("upgrade", "[ERROR]  No K3s pids found; is K3s running on this host?", Meaning::ServiceNotRunning),
        ("upgrade", "[ERROR]  rke2 is not running on this server", Meaning::ServiceNotRunning),
        ("upgrade", "[ERROR]  Found multiple K3s pids", Meaning::SeveralProcesses),
        ("upgrade", "Error: Current k3s version v1.35.0 is higher than k3s version v1.34.1", Meaning::OlderVersion),
        ("upgrade", "Error: Current build date 2026-02-01 is more recent than 2026-01-01", Meaning::OlderBuild),
        ("upgrade", "cp: can't create '/host/usr/bin/k3s': Read-only file system", Meaning::ReadOnlyBinary),
        (
            "drain",
            "error: cannot delete Pods that declare no controller (use --force): a/b",
            Meaning::PodWithoutController,
        ),
        ("drain", "error when evicting pods/\"a\" -n \"b\": global timeout reached: 1m0s", Meaning::DrainTimedOut),
        ("drain", "Cannot evict pod as it would violate the pod's disruption budget.", Meaning::BudgetRefuses),
        ("cordon", "The connection to the server 10.43.0.1:443 was refused", Meaning::ApiServerUnreachable),
        (
            "cordon",
            "nodes \"a\" is forbidden: User \"system:serviceaccount:a:b\" cannot get it",
            Meaning::StepForbidden,
        ),
    ] {
        let log = format!("+ TOKEN=hidden\n{line} planted\n+ exit 1\n");
        let found = with_log(&ended(step, "terminated: {exitCode: 1}"), Reason::ContainerFailed, log.as_bytes());
        assert!(
            matches!(found.cause, Cause::StepFailed { meaning: Some(own), .. } if own == meaning),
            "{line}: {found:?}"
        );
        assert_eq!(found.log, [format!("{line} planted")]);
        assert!(!format!("{:?}", Finding { log: Vec::new(), ..found }).contains("planted"));
    }
}

#[test]
fn a_line_that_the_step_outlived_or_only_traced_means_nothing() {
    let refused =
        "error: unable to cordon node \"a\": forbidden: User \"system:serviceaccount:a:b\" cannot patch\nboom";
    for (step, log) in [("drain", refused), ("upgrade", "+ echo No K3s pids found\nboom")] {
        let found = with_log(&ended(step, "terminated: {exitCode: 1}"), Reason::ContainerFailed, log.as_bytes());
        assert!(matches!(found.cause, Cause::StepFailed { meaning: None, .. }), "{found:?}");
        assert_eq!(found.log.last().unwrap(), "boom");
    }
}

#[test]
fn any_bytes_become_a_few_short_lines_of_text() {
    let every_byte: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    for log in [every_byte, vec![0x1b; 100_000], "é".repeat(50_000).into(), b"\x1b[2J\rgone\n".repeat(1000)] {
        let Answer::Log(lines) = Answer::tail(&log) else { panic!("no log") };
        assert!((1..=10).contains(&lines.len()));
        assert!(lines.iter().all(|line| line.len() <= 400 && !line.contains(char::is_control)), "{lines:?}");
    }
}

#[test]
fn a_container_that_never_ran_has_no_log_to_offer() {
    assert!(wants_a_log(&ended("upgrade", "terminated: {exitCode: 1}")));
    for state in ["waiting: {reason: CreateContainerConfigError}", "terminated: {exitCode: 128, reason: StartError}"] {
        let cluster = ended("upgrade", state);
        assert!(!wants_a_log(&cluster), "{state}");
        assert!(!format!("{:?}", cluster.finding(Reason::ContainerFailed).fixes).contains(" logs "), "{state}");
    }
}

#[test]
fn a_waiting_step_is_quoted_after_a_minute_and_only_under_a_finding() {
    let waiting = |since: &str| {
        let status = json!({"containerStatuses": [{"name": "drain", "state": {"running": {}}}]});
        json!({"Job/apply": {}, "Pod/apply-x": {"metadata": {"creationTimestamp": since}, "status": status}})
    };
    assert!(!wants_a_log(&Cluster::healthy().patch(waiting("2026-01-01T11:00:00Z"))));
    let blocked = |since| Cluster::fixture(Reason::DrainBlocked).patch(waiting(since));
    assert!(!wants_a_log(&blocked("2026-01-01T11:59:30Z")));
    assert_eq!(with_log(&blocked("2026-01-01T11:00:00Z"), Reason::DrainBlocked, b"evicting\n").log, ["evicting"]);
}

#[test]
fn a_pull_failure_keeps_its_cause_through_the_back_off() {
    for (error, cause) in [
        ("failed to resolve reference \"r/a:1\": r/a:1: not found", PullFailure::NoTag),
        ("no match for platform in manifest: not found", PullFailure::NoPlatform),
        ("pull access denied, repository does not exist or may require authorization", PullFailure::Denied),
        ("unexpected status from HEAD request to https://r/v2/a: 401 Unauthorized", PullFailure::Denied),
        ("unexpected status code https://r/v2/a: 429 Too Many Requests", PullFailure::RateLimited),
        (
            "failed to authorize: failed to fetch anonymous token: dial tcp: lookup r: no such host",
            PullFailure::Unreachable,
        ),
        ("tls: failed to verify certificate: x509: certificate signed by unknown authority", PullFailure::Untrusted),
    ] {
        let waiting = |reason: &str, message: &str| {
            let statuses = json!([{"name": "upgrade", "state": {"waiting": {"reason": reason, "message": message}}}]);
            let pod = json!({"status": {"phase": "Pending", "containerStatuses": statuses}});
            Cluster::healthy().patch(json!({"Job/apply": {}, "Pod/apply-x": pod}))
        };
        let first = waiting("ErrImagePull", error).finding(Reason::ImagePullFailed);
        assert!(
            matches!(first.cause, Cause::PullFailed { why: Some(why), .. } if why == cause) && first.fixes.len() == 1,
            "{first:#?}"
        );

        let silent = waiting("ImagePullBackOff", "Back-off pulling image \"r/a:1\"");
        let earlier = waiting("ErrImagePull", error).plan("agents");
        assert_eq!(silent.after(earlier).findings[0].fingerprint(), first.fingerprint());

        let about = json!({"kind": "Pod", "name": "apply-x"});
        let event = json!({"involvedObject": about, "reason": "Failed", "message": format!("Failed to pull: {error}")});
        assert_eq!(silent.patch(json!({"Event/pull": event})).finding(Reason::ImagePullFailed).cause, first.cause);
    }
}

fn controller(state: &str) -> Cluster {
    Cluster::healthy().with(&format!(
        "
Deployment/suc: {{spec: {{selector: {{matchLabels: {{upgrade.cattle.io/controller: suc}}}}}}}}
Pod/suc-x:
  metadata: {{labels: {{job-name: null, upgrade.cattle.io/plan: null}}}}
  spec: {{containers: [{{name: suc, image: 'suc:gone'}}]}}
  status: {{containerStatuses: [{{name: suc, state: {{waiting: {state}}}}}]}}"
    ))
}

#[test]
fn each_outage_of_suc_has_its_own_cause_and_fix() {
    let scaled = Cluster::healthy().with("Deployment/suc: {spec: {replicas: 0}}");
    let unpulled = controller("{reason: ErrImagePull, message: 'suc:gone: not found'}");
    let crashing = controller("{reason: CrashLoopBackOff}");
    for (cluster, cause, command) in [
        (
            &Cluster::fixture(Reason::ControllerUnavailable),
            SucDown::Unschedulable(vec![("worker-1".into(), Unschedulable::Cordoned)]),
            "kubectl uncordon node/worker-1",
        ),
        (&scaled, SucDown::ScaledToZero, "scale deployment/suc --replicas=1"),
        (&unpulled, SucDown::PullFailed(Some("suc:gone".into()), Some(PullFailure::NoTag)), "edit deployment/suc"),
        (&crashing, SucDown::Container("CrashLoopBackOff".into()), "logs pod/suc-x -c suc --previous"),
    ] {
        let found = cluster.finding(Reason::ControllerUnavailable);
        let last = found.fixes.last().and_then(|fix| fix.command.as_deref()).unwrap();
        assert!(
            matches!(&found.cause, Cause::SucDown { why, .. } if *why == cause) && last.ends_with(command),
            "{found:#?}"
        );
    }
    assert!(!wants_a_log(&unpulled));
    let fatal = b"level=fatal msg=\"Error starting: forbidden: User \\\"system:serviceaccount:a:b\\\" cannot get\"";
    let found = with_log(&crashing, Reason::ControllerUnavailable, fatal);
    assert!(found.evidence.is_some() && found.log.len() == 1);
}
