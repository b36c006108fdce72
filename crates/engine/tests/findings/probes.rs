//! What the rules make of the probes' answers.

use planwatch_engine::{Answer, Answers, Basis, Mode, Need, Options, Probe, Probed, Reason, Report, evaluate_with};
use planwatch_engine::{Cause, Interner, Key, Loss, NodeStep, Objects};
use serde_json::json;

use crate::cluster::{Cluster, now};

/// The report once every probe that `answer` knows has been answered.
fn probed(cluster: &Cluster, answer: impl Fn(&Probe) -> Option<Probed>) -> Report {
    probed_objects(&cluster.snapshot(), answer)
}

fn probed_objects(objects: &Objects, answer: impl Fn(&Probe) -> Option<Probed>) -> Report {
    let (mut answers, mode) = (Answers::default(), Mode { probing: true, drafts: false });
    let options = Options { preview: true, ..Options::default() };
    loop {
        let report = evaluate_with(Basis { objects, answers: &answers, mode, now: now() }, &options);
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

const GONE: &str = "a.example/db:1";

/// A pod on worker-1 whose image is in no registry, and two other nodes.
fn cached() -> Cluster {
    Cluster::healthy()
        .with("{live: true, Plan/agents: {spec: {drain: {}}}, Node/worker-2: {}, Node/worker-3: {}}")
        .patch(json!({ "AppPod/db-0": { "spec": { "containers": [{ "image": GONE }] } } }))
}

fn holding(cluster: Cluster, node: &str, names: &[&str]) -> Cluster {
    let images: Vec<_> = names.iter().map(|name| json!({ "names": [name] })).collect();
    cluster.patch(json!({ format!("Node/{node}"): { "status": { "images": images } } }))
}

fn pulling(cluster: Cluster, policy: &str) -> Cluster {
    cluster
        .patch(json!({ "AppPod/db-0": { "spec": { "containers": [{ "image": GONE, "imagePullPolicy": policy }] } } }))
}

fn lacks_every_image(probe: &Probe) -> Option<Probed> {
    matches!(probe, Probe::Presence { .. }).then_some(Probed::NoImage)
}

/// Whether the loss is certain, if one is reported, and how many gaps there are.
fn loss(report: &Report) -> (Option<bool>, usize) {
    let found = report.all_findings().find_map(|found| {
        let Cause::ImageGone { image, workloads, is_certain } = &found.cause else { return None };
        assert_eq!((&**image, &workloads[..], found.reason), (GONE, &[Key::new("shop", "db")][..], Reason::PodLost));
        Some(is_certain.0)
    });
    (found, report.not_checked.iter().filter(|gap| gap.check == "PodLost").count())
}

fn loss_in(cluster: &Cluster) -> (Option<bool>, usize) {
    loss(&probed(cluster, lacks_every_image))
}

fn images_asked(report: &Report) -> usize {
    report.needs.iter().filter(|need| matches!(need, Need::Probe(Probe::Presence { .. }))).count()
}

fn steps(cluster: &Cluster) -> Vec<NodeStep> {
    probed(cluster, lacks_every_image).plans.remove(0).preview.unwrap().steps
}

#[test]
fn a_pod_whose_image_is_only_in_its_nodes_cache_is_lost() {
    assert_eq!(loss_in(&cached()), (Some(true), 0));
    assert_eq!(loss(&probed(&cached(), |_| None)), (None, 1));
    let has_it = |probe: &Probe| matches!(probe, Probe::Presence { .. }).then(|| Probed::Image(Vec::new()));
    assert_eq!(loss(&probed(&cached(), has_it)), (None, 0));
    assert_eq!(images_asked(&cached().report()), 0, "without probes");
    let in_init = json!({ "AppPod/db-0": { "spec": { "containers": null, "initContainers": [{ "image": GONE }] } } });
    assert_eq!(loss_in(&cached().patch(in_init)), (Some(true), 0));
}

#[test]
fn a_copy_on_the_other_nodes_helps_unless_the_image_is_always_pulled() {
    let on_one = holding(cached(), "worker-2", &[GONE]);
    assert_eq!(loss_in(&on_one), (Some(false), 0));
    assert_eq!(
        loss_in(&on_one.clone().with("Node/worker-3: {spec: {taints: [{key: a, effect: NoSchedule}]}}")),
        (None, 0)
    );
    let on_all = holding(on_one, "worker-3", &[GONE]);
    let report = probed(&on_all, lacks_every_image);
    assert_eq!((loss(&report), images_asked(&report)), ((None, 0), 0));
    assert_eq!(loss_in(&pulling(on_all, "Always")), (Some(true), 0));
}

#[test]
fn a_pod_that_returns_to_its_own_node_finds_its_image_there() {
    let pinned = cached().with("AppPod/db-0: {spec: {nodeSelector: {kubernetes.io/hostname: worker-1}}}");
    assert_eq!(loss_in(&pinned), (None, 0));
    assert_eq!(loss_in(&pulling(pinned, "Always")), (Some(true), 0));
}

#[test]
fn only_a_running_pod_that_is_evicted_and_replaced_is_asked_about() {
    for cluster in [
        pulling(cached(), "Never"),
        cached().with("AppPod/db-0: {status: {phase: Pending}}"),
        cached().with("AppPod/db-0: {spec: {restartPolicy: OnFailure}}"),
        cached().with("AppPod/db-0: {metadata: {ownerReferences: [{kind: DaemonSet, name: db, controller: true}]}}"),
        cached().with("Plan/agents: {spec: {drain: null}}"),
    ] {
        assert_eq!(images_asked(&probed(&cluster, lacks_every_image)), 0, "{cluster:?}");
    }
}

#[test]
fn an_image_that_the_nodes_may_get_in_another_way_is_not_checked() {
    let full_list = ["b.example/large:1"; 50];
    for cluster in [
        cached().with("AppPod/db-0: {spec: {imagePullSecrets: [{name: registry}]}}"),
        cached().with("Node/worker-2: {metadata: {labels: {p2p.k3s.cattle.io/enabled: 'true'}}}"),
        holding(holding(cached(), "worker-2", &full_list), "worker-3", &full_list),
    ] {
        assert_eq!(loss_in(&cluster), (None, 1), "{cluster:?}");
    }
}

#[test]
fn listed_pods_keep_their_images_only_when_told_to() {
    for (keeps, expected) in [(true, (Some(true), 0)), (false, (None, 1))] {
        let (mut objects, mut interner) = (cached().snapshot(), Interner::default().keeping_images(keeps));
        let pods = std::mem::take(&mut objects.pods).into_values().map(|pod| interner.info(*pod)).collect();
        objects.other_pods.update(pods, |_, _| true);
        assert_eq!(loss(&probed_objects(&objects, lacks_every_image)), expected);
    }
}

#[test]
fn a_workload_that_loses_every_pod_is_down_unless_a_budget_stops_the_drains() {
    let always = json!({ "containers": [{ "image": GONE, "imagePullPolicy": "Always" }], "nodeName": "worker-2" });
    let pair = pulling(cached(), "Always").patch(json!({ "AppPod/db-1": { "spec": always } }));
    let all = steps(&pair);
    let lost: Vec<_> = all.iter().flat_map(|step| &step.lost).map(|lost| (&*lost.pod, lost.what)).collect();
    assert!(lost.len() == 2 && lost.contains(&("shop/db-0", Loss::Image)), "{lost:?}");
    assert_eq!(all.iter().flat_map(|step| &step.down).map(|own| &*own.workload).collect::<Vec<_>>(), ["shop/db"]);
    let guarded =
        pair.with("PodDisruptionBudget/db: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 1}}");
    assert!(steps(&guarded).iter().all(|step| step.down.is_empty()));
}

#[test]
fn the_images_beyond_the_limit_are_not_checked() {
    let containers: Vec<_> = (0..310).map(|at| json!({ "image": format!("a.example/app:{at}") })).collect();
    let many = cached().patch(json!({ "AppPod/db-0": { "spec": { "containers": containers } } }));
    let report = probed(&many, |probe| matches!(probe, Probe::Presence { .. }).then(|| Probed::Image(Vec::new())));
    assert_eq!((images_asked(&report), loss(&report)), (300, (None, 1)));
}
