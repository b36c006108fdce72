//! What a rule asks for, and what becomes of a question that gets no answer.

use jiff::SignedDuration;
use planwatch_engine::{Answer, Answers, Basis, Coverage, Key, Kind, Mode, Need, Objects, Options, Reason, Scope};
use planwatch_engine::{evaluate, evaluate_with, explain};

use crate::cluster::{Cluster, basis, now};

const BUDGETS: Need = Need::List(Kind::PodDisruptionBudget, Scope::Cluster);

#[test]
fn budgets_are_asked_for_only_while_a_plan_has_a_node_to_drain() {
    let draining = Cluster::healthy().with("Plan/agents: {spec: {drain: {}}}");
    assert!(draining.report().needs.contains(&BUDGETS));
    assert!(!Cluster::healthy().report().needs.contains(&BUDGETS));
    let done = draining.with(
        "{Plan/agents: {status: {latestHash: h}}, Node/worker-1: {metadata: {labels: {plan.upgrade.cattle.io/agents: h}}}}",
    );
    assert_eq!(done.report().needs, [].into());
}

#[test]
fn a_need_is_not_checked_until_it_is_met_and_then_what_was_gathered_is_judged() {
    let mut snapshot = Cluster::fixture(Reason::DrainBlocked).snapshot();
    let mut gathered = Answers::default();
    gathered.listed.budgets = std::mem::take(&mut snapshot.budgets);
    let why = |gathered: &Answers| {
        let report = evaluate_with(basis(&snapshot, gathered), &Options::default());
        report.not_checked.into_iter().find(|entry| entry.check == "DrainBlocked").map(|entry| entry.why)
    };
    let unaware = evaluate(&snapshot, &Options::default(), now());
    assert!(unaware.all_findings().all(|found| found.reason != Reason::DrainBlocked));
    assert!(why(&gathered).unwrap().contains("poddisruptionbudgets"));
    gathered.by_need.insert(BUDGETS, Answer::Unavailable("no right".into()));
    assert_eq!(why(&gathered).unwrap(), "no right");
    gathered.by_need.insert(BUDGETS, Answer::Listed);
    assert_eq!(why(&gathered), None);
    let report = evaluate_with(basis(&snapshot, &gathered), &Options::default());
    assert_eq!(report.plans[0].findings[0].reason, Reason::DrainBlocked);
}

#[test]
fn a_draft_asks_for_what_a_whole_evaluation_does_and_is_whole_once_that_is_answered() {
    let mut snapshot = Cluster::fixture(Reason::DrainBlocked).snapshot();
    let (mut listed, budgets) = (Objects::default(), std::mem::take(&mut snapshot.budgets));
    listed.budgets = budgets;
    let both = |gathered: &Answers| {
        [true, false].map(|drafts| {
            evaluate_with(
                Basis { mode: Mode { drafts, probing: false }, ..basis(&snapshot, gathered) },
                &Options::default(),
            )
        })
    };
    let [draft, whole] = both(&Answers::default());
    assert_eq!(draft.needs, whole.needs);
    assert!(draft.plans[0].forecast.is_none() && whole.plans[0].forecast.is_some());

    for answer in [Answer::Listed, Answer::Unavailable("no right".into())] {
        let mut answers = Answers { listed: listed.clone(), ..Answers::default() };
        // The second round asks for the workload that a fix would scale.
        for _ in 0..2 {
            let [draft, _] = both(&answers);
            answers.by_need.extend(draft.needs.into_iter().map(|need| (need, answer.clone())));
        }
        let [draft, whole] = both(&answers);
        assert_eq!(serde_json::json!(draft), serde_json::json!(whole), "{answer:?}");
    }
}

#[test]
fn a_list_of_upgrade_pods_says_nothing_of_the_others() {
    let mut snapshot = Cluster::healthy().snapshot();
    snapshot.coverage.insert(Kind::Pod, Coverage::Complete);
    let lacks_pods = |snapshot: &Objects| {
        evaluate(snapshot, &Options::default(), now()).not_checked.iter().any(|entry| entry.check.starts_with("Pods"))
    };
    assert!(!lacks_pods(&snapshot));
    snapshot.upgrades_only = true;
    assert!(lacks_pods(&snapshot));
}

#[test]
fn a_report_says_when_time_alone_changes_it() {
    assert_eq!(Cluster::healthy().report().valid_until, None);
    let leaving =
        "{Plan/agents: {spec: {drain: {}}}, AppPod/db-0: {metadata: {deletionTimestamp: '2026-01-01T12:00:00Z'}}}";
    assert_eq!(Cluster::healthy().with(leaving).report().valid_until, Some(now() + SignedDuration::from_mins(1)));
}

#[test]
fn check_and_explain_give_an_upgrade_pod_without_room_the_same_cause() {
    let cluster = Cluster::healthy().with(
        "
Node/worker-1: {status: {allocatable: {pods: '110', cpu: '1'}}}
AppPod/db-0: {spec: {containers: [{resources: {requests: {cpu: 950m}}}]}}
Job/apply: {}
Pod/apply-x:
  spec: {nodeName: null, containers: [{resources: {requests: {cpu: 100m}}}]}
  status: {phase: Pending, containerStatuses: [], conditions: [{type: PodScheduled, status: 'False'}]}",
    );
    assert_eq!(cluster.alarms(), [Reason::NodeFull]);
    assert!(cluster.report().needs.contains(&Need::List(Kind::Pod, Scope::Node("worker-1".into()))));
    let told = explain(&cluster.snapshot(), Kind::Job, &Key::new("system-upgrade", "apply"), now()).unwrap();
    assert_eq!(told.findings[0].evidence.as_ref(), Some(&told.nodes[0].reasons[0].message));
}

#[test]
fn a_budget_without_a_status_is_judged_by_its_spec() {
    for (spec, blocked) in [
        ("maxUnavailable: 0", true),
        ("maxUnavailable: 1", false),
        ("maxUnavailable: 1%", false),
        ("minAvailable: 2", true),
        ("minAvailable: 51%", true),
        ("minAvailable: 50%", false),
    ] {
        let cluster = Cluster::fixture(Reason::DrainBlocked)
            .with("{Node/worker-2: {}, AppPod/db-1: {spec: {nodeName: worker-2}}}")
            .with(&format!("PodDisruptionBudget/db: {{spec: {{{spec}}}, status: null}}"));
        assert_eq!(cluster.alarms().contains(&Reason::DrainBlocked), blocked, "{spec}");
    }
}

#[test]
fn a_deleted_job_takes_its_own_events_along_and_those_of_its_pods() {
    let cluster = Cluster::healthy().with(
        "{Job/apply-1: {metadata: {uid: a}},
          Event/made: {involvedObject: {kind: Job, name: apply-1, uid: a}, message: 'Created pod: apply-1-x'},
          Event/started: {involvedObject: {kind: Pod, name: apply-1-x}},
          Event/of-its-successor: {involvedObject: {kind: Job, name: apply-1, uid: b}, message: 'Created pod: apply-1-y'},
          Event/of-its-successors-pod: {involvedObject: {kind: Pod, name: apply-1-y}}}",
    );
    let mut snapshot = cluster.snapshot();
    snapshot.forget_events_of(&Key::new("system-upgrade", "apply-1"));
    assert_eq!(
        snapshot.events.keys().map(|key| &*key.name).collect::<Vec<_>>(),
        ["of-its-successor", "of-its-successors-pod"]
    );
}
