//! What the rules make of the probes' answers.

use planwatch_engine::{Answer, Answers, Basis, Mode, Need, Options, Probe, Probed, Reason, Report, evaluate_with};

use crate::cluster::{Cluster, now};

/// The report once every probe that `answer` knows has been answered.
fn probed(cluster: &Cluster, answer: impl Fn(&Probe) -> Option<Probed>) -> Report {
    let (objects, mut answers, mode) = (&cluster.snapshot(), Answers::default(), Mode { probing: true, drafts: false });
    loop {
        let report = evaluate_with(Basis { objects, answers: &answers, mode, now: now() }, &Options::default());
        let known = answers.by_need.len();
        for need in &report.needs {
            if let Need::Probe(probe) = need {
                answers.by_need.extend(answer(probe).map(|found| (need.clone(), Answer::Probed(found))));
            }
        }
        if answers.by_need.len() == known {
            return report;
        }
    }
}

fn errors(report: &Report) -> Vec<Reason> {
    report.all_findings().filter(|found| found.is_error()).map(|found| found.reason).collect()
}

#[test]
fn the_kubectl_image_is_probed_only_where_a_job_shows_it() {
    let lacks_kubectl = |probe: &Probe| probe.to_string().contains("kubectl").then_some(Probed::NoImage);
    let cordoning = Cluster::healthy().with("Plan/agents: {spec: {cordon: true}}");
    assert_eq!(errors(&probed(&cordoning, lacks_kubectl)), []);
    let shown =
        cordoning.with("Job/apply: {spec: {template: {spec: {initContainers: [{name: cordon, image: 'kubectl:1'}]}}}}");
    assert_eq!(errors(&probed(&shown, lacks_kubectl)), [Reason::ImageNotFound]);
}

#[test]
fn a_channel_that_only_planwatch_reaches_is_still_unresolved() {
    let version =
        |probe: &Probe| matches!(probe, Probe::Channel { .. }).then(|| Probed::Version("v1.34.1-k3s1".into()));
    assert_eq!(errors(&probed(&Cluster::fixture(Reason::PlanNotResolved), version)), [Reason::PlanNotResolved]);
}

#[test]
fn a_channel_that_has_moved_on_starts_every_node_again() {
    let cluster = Cluster::healthy().with(
        "
Plan/agents: {spec: {version: null, channel: 'https://a.example/c'}, status: {latestVersion: v1.34.1-k3s1, latestHash: h}}
Node/worker-2: {metadata: {labels: {plan.upgrade.cattle.io/agents: h}}}",
    );
    for (version, upgraded) in [("v1.34.1-k3s1", 1), ("v1.34.2-k3s1", 0)] {
        let answer = |probe: &Probe| matches!(probe, Probe::Channel { .. }).then(|| Probed::Version(version.into()));
        assert_eq!(probed(&cluster, answer).plans[0].counts.upgraded, upgraded, "{version}");
    }
}

#[test]
fn a_refused_pod_gets_the_reason_of_whoever_refused_it() {
    for (message, expected) in [
        (r#"pods "a" is forbidden: violates PodSecurity "restricted:latest""#, Some(Reason::PodSecurityViolation)),
        (r#"pods "a" is forbidden: failed quota: q: must specify cpu"#, Some(Reason::PodRejected)),
        (r#"admission webhook "w" denied the request"#, Some(Reason::PodRejected)),
        (r#"Pod "a" is invalid: spec.volumes[2].name: Duplicate value"#, Some(Reason::InvalidPlan)),
        // The files may bring it.
        (r#"pods "a" is forbidden: error looking up service account a/b"#, None),
    ] {
        let answer = |probe: &Probe| matches!(probe, Probe::Pod { .. }).then(|| Probed::Refused(message.into()));
        assert_eq!(errors(&probed(&Cluster::healthy(), answer)), Vec::from_iter(expected), "{message}");
    }
}

#[test]
fn a_value_that_is_known_to_be_invalid_is_not_reported_again_by_the_dry_run() {
    let cluster = Cluster::healthy().with("Plan/agents: {spec: {tolerations: [{key: a, operator: Exists, value: b}]}}");
    let refused = || Probed::Refused(r#"Pod "a" is invalid: spec.tolerations[1].operator: Invalid value"#.into());
    let answer = |probe: &Probe| matches!(probe, Probe::Pod { .. }).then(refused);
    assert_eq!(errors(&probed(&cluster, answer)), [Reason::InvalidPlan]);
}

#[test]
fn the_pod_of_a_dry_run_has_no_argument_or_env_value() {
    let cluster =
        Cluster::healthy().with("Plan/agents: {spec: {upgrade: {args: [hush], envs: [{name: A, value: hush}]}}}");
    let asked = format!("{:?}", probed(&cluster, |_| None).needs);
    assert!(asked.contains("hostPID") && !asked.contains("hush"), "{asked}");
}
