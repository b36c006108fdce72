//! A value that someone will refuse is named with its receiver, and with what to write in its place.

use planwatch_engine::{Cause, Finding, Form, Key, Kind, Options, Purpose, Reason, Severity, evaluate};
use serde_json::{Value, json};

use crate::cluster::{Cluster, now, yaml};

fn odd_values() -> Value {
    yaml(include_str!("../fixtures/odd-values.yaml"))
}

fn with_spec(spec: &Value) -> Cluster {
    Cluster::healthy().with("AppPod/db-0: {}").patch_plan("agents", &json!({ "spec": spec }))
}

fn blames(found: &Finding, plan: &str, field: &str) -> bool {
    matches!(&found.cause, Cause::OtherPlansUndecodable { fields } if fields.get(plan).is_some_and(|own| own.ends_with(field)))
}

fn invalid(cluster: &Cluster, plan: &str) -> Vec<Finding> {
    cluster.plan(plan).findings.into_iter().filter(|found| found.reason == Reason::InvalidPlan).collect()
}

#[test]
fn a_refused_value_is_named_with_its_receiver_and_a_fix() {
    let mut wrong = Vec::new();
    for (receiver, cases) in odd_values()["refused"].as_object().unwrap() {
        for case in cases.as_array().unwrap() {
            let (cluster, field) = (with_spec(&case[0]), format!("spec.{}", case[1].as_str().unwrap()));
            let is_right = |found: &Finding| {
                let Cause::InvalidValue { receiver: own, problem, .. } = &found.cause else { return false };
                let (fix, problem) = (&found.fixes[0], format!("{:?}", problem.0));
                let cures = |patch| invalid(&cluster.clone().patch_plan("agents", patch), "agents").is_empty();
                (found.is_error() && found.field == field && format!("{own:?}") == *receiver)
                    && problem.split([' ', '(']).next() == case[2].as_str()
                    && case[3].as_str().map_or(fix.lines.is_empty(), |part| fix.lines.concat().contains(part))
                    && fix.patch.as_ref().is_none_or(cures)
                    && !found.message.contains("hush")
            };
            let found = invalid(&cluster, "agents");
            if !matches!(&found[..], [only] if is_right(only)) {
                wrong.push(format!("{case}: {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_words_for_each_refused_value() {
    let values = odd_values();
    let cases = values["refused"].as_object().unwrap().values().flat_map(|cases| cases.as_array().unwrap());
    let found = cases.flat_map(|case| invalid(&with_spec(&case[0]), "agents"));
    let words: Vec<String> = found.map(|found| format!("{}\n  {}", found.detail, found.fixes[0].description)).collect();
    insta::assert_snapshot!("refused_values", words.join("\n"));
}

#[test]
fn an_odd_value_that_everyone_takes_is_no_finding() {
    for spec in odd_values()["valid"].as_array().unwrap() {
        assert_eq!(invalid(&with_spec(spec), "agents"), [], "{spec}");
    }
}

#[test]
fn a_plan_that_stops_suc_is_the_cause_on_the_others_of_its_namespace() {
    let cluster = Cluster::healthy()
        .with("{Plan/slow: {spec: {postCompleteDelay: 1d}}, Plan/far: {metadata: {namespace: elsewhere}}}");
    let cause = &cluster.plan("agents").findings[0];
    assert!(cause.is_error() && cause.halts && blames(cause, "slow", "postCompleteDelay"), "{cause:?}");
    assert_eq!(cluster.plan("agents").forecast.unwrap().will_upgrade, Some(0));
    assert_eq!(invalid(&cluster, "far"), []);
    // It never gets as far as SUC.
    assert_eq!(invalid(&cluster.with("Plan/slow: {spec: {window: {days: [Monday]}}}"), "agents"), []);
}

#[test]
fn a_plan_that_planwatch_cannot_decode_stops_the_others_only_once_it_is_stored() {
    let (mut snapshot, key) = (Cluster::healthy().snapshot(), Key::new("system-upgrade", "typo"));
    let why = r#"spec.concurrency: invalid type: string "1", expected i64"#;
    snapshot.insert_undecodable(Kind::Plan, key.clone(), why);
    let plans = evaluate(&snapshot, &Options::default(), now()).plans;
    assert!(blames(&plans[0].findings[0], "typo", "spec.concurrency"), "{plans:?}");
    let rewrite = Purpose::Rewrite { field: "spec.concurrency".into(), wanted: Form::Integer };
    assert_eq!(plans[1].findings[0].fixes[0].description, rewrite.to_string());

    snapshot.unstored_plans.insert(key);
    assert_eq!(evaluate(&snapshot, &Options::default(), now()).plans[0].findings, []);
}

#[test]
fn a_timeout_in_nanoseconds_stops_only_a_node_with_something_to_evict() {
    let cluster = Cluster::healthy().with("{live: true, Plan/agents: {spec: {drain: {timeout: 120}}}}");
    assert_eq!(cluster.finding(Reason::InvalidPlan).severity, Severity::Warning);
    let found = cluster.with("{Node/worker-2: {}, AppPod/db-0: {}}").finding(Reason::InvalidPlan);
    assert_eq!((found.severity, found.nodes), (Severity::Error, vec!["worker-1".to_owned()]));
}

#[test]
fn a_secret_is_not_checked_until_suc_has_spoken_of_it() {
    let cluster = Cluster::healthy().with("{live: true, Plan/agents: {spec: {secrets: [{name: script, path: /a}]}}}");
    let doubted = |cluster: &Cluster| cluster.report().not_checked.iter().any(|entry| entry.check == "Secrets");
    assert!(doubted(&cluster) && invalid(&cluster, "agents").is_empty());

    let failed = |first: &str, last: &str| {
        cluster.clone().patch(json!({ "Event/failed": {
            "involvedObject": { "kind": "Plan", "name": "agents" }, "type": "Warning", "reason": "ValidateFailed",
            "message": r#"Failed to validate plan: secrets "script" not found"#,
            "firstTimestamp": format!("2026-01-01T{first}:00Z"), "lastTimestamp": format!("2026-01-01T{last}:00Z"),
        }}))
    };
    let found = failed("11:59", "11:59").finding(Reason::InvalidPlan);
    let create = Purpose::CreateSecrets { names: vec!["script".into()] };
    assert!(found.halts && found.fixes[0].description == create.to_string(), "{found:?}");

    // SUC was content at 11:30, and the Plan was edited at 11:58.
    let done = "Plan/agents: {status: {conditions: [{type: Validated, status: 'True'},
        {type: Complete, status: 'True', lastUpdateTime: '2026-01-01T11:30:00Z'}]}}";
    let edited = "Plan/agents: {edited: '2026-01-01T11:58:00Z'}";
    assert!(!doubted(&cluster.clone().with(done)));
    for (story, cluster, stands) in [
        ("it came after the Plan", failed("11:20", "11:29"), false),
        ("it was gone for a moment", failed("11:59", "11:59"), false),
        ("it was gone, and is back", failed("11:31", "11:45"), false),
        ("it is gone", failed("11:40", "11:57"), true),
        ("an edit has corrected its name", failed("11:40", "11:57").with(edited), false),
        ("an edit has asked for it", failed("11:58", "11:59").with(edited), true),
    ] {
        assert_eq!(!invalid(&cluster.with(done), "agents").is_empty(), stands, "{story}");
    }
}

#[test]
fn a_pod_that_fails_validation_is_nothing_to_be_exempted_from() {
    let message = r#"Error creating: Pod "a.-x1" is invalid: metadata.name: Invalid value: "a.-x1": a lowercase"#;
    let cluster = Cluster::fixture(Reason::PodRejected).patch(json!({ "Event/refused": { "message": message } }));
    assert_eq!(cluster.alarms(), [Reason::InvalidPlan]);
    let found = cluster.finding(Reason::InvalidPlan);
    assert!(
        !found.message.contains("x1") && found.fixes[0].description == Purpose::ShortenPlanName.to_string(),
        "{found:?}"
    );
}
