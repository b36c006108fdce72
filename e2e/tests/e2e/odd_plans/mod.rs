//! `InvalidPlan` against those who really receive a Plan, on Plans drawn from the CRD's schema.

mod receivers;
mod values;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Suc,
    api::{CRD, JOB, Kind, NAMESPACE, PLAN},
    json::Json,
    objects::{monitor, plan},
    planwatch,
    suc::PLAN_CRD,
};
use planwatch_engine::Receiver;
use serde_json::{Value, json};

use self::receivers::{Fate, NODE_NAME, follow};
use crate::support::seed;

const SECRET: Kind = Kind::namespaced("/api/v1", "secrets");
const SPEC_SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";

/// The receivers that act only once a pod runs or time passes.
const UNSEEN: [Receiver; 3] = [Receiver::Kubelet, Receiver::JobController, Receiver::Window];

#[test]
fn a_plan_is_invalid_exactly_when_someone_refuses_it() -> Result<()> {
    let count = std::env::var("ODD_PLANS").map_or(Ok(25), |count| count.parse())?;
    let cluster = Cluster::start()?;
    let mut suc = Some(Suc::start(&cluster)?).filter(Suc::is_real);
    let schema = prepare(&cluster, suc.is_some())?;

    let mut rng = fastrand::Rng::with_seed(seed()?);
    let (mut fates, mut disagreements) = (BTreeMap::<Fate, usize>::new(), Vec::new());
    for number in 0..count {
        let (field, value) = values::odd_field(&mut rng, &schema);
        let mut plan = plan(&format!("odd-{number:05}"), &json!({}));
        // With a version, SUC asks no channel.
        (plan["spec"]["version"], plan["spec"]["upgrade"]) = (json!("v2"), json!({"image": "example/shell"}));
        plan["spec"][&field] = value;

        let report = check(&cluster, &plan)?;
        let (fate, words) = follow(&cluster, suc.as_ref(), &plan)?;
        *fates.entry(fate).or_default() += 1;
        if !agrees(&report, fate) {
            disagreements.push(format!(
                "{field}: {}\n  {fate:?}: {words}\n  {:?}",
                plan["spec"][&field],
                errors(&report)
            ));
        }
        if fate == Fate::LacksSecret {
            let errors =
                errors(&serde_json::from_str(&planwatch(&cluster.kubeconfig(), &["check", "-o", "json"])?.stdout)?);
            ensure!(!errors.is_empty(), "SUC's Event goes unread: {words}");
        }

        cluster.api.delete(PLAN, plan.name())?;
        cluster.api.delete(JOB, "")?;
        if fate == Fate::StopsSuc {
            drop(suc.take());
            suc = Some(Suc::start(&cluster)?);
        }
    }
    println!("{count} Plans, {} disagreements: {fates:?}", disagreements.len());
    ensure!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    ensure!(fates.contains_key(&Fate::Taken) && fates.contains_key(&Fate::RefusedByJobApi), "too few kinds: {fates:?}");
    Ok(())
}

/// Adds what the ordinary values refer to, and gives the schema of a Plan's spec.
fn prepare(cluster: &Cluster, has_real_crd: bool) -> Result<Value> {
    // Its taint keeps the pods unbound, so that they go with their Jobs.
    let mut node = monitor(NODE_NAME);
    node["status"]["nodeInfo"]["kubeletVersion"] =
        cluster.api.send("GET", "/version", &Value::Null)?["gitVersion"].take();
    cluster.add_nodes([node])?;
    for name in ["creds", "a.b"] {
        cluster.api.create(SECRET, &json!({"metadata": {"name": name}}))?;
    }
    let mut crd = cluster.api.get(CRD, PLAN_CRD)?;
    if let Some(schema) = crd.pointer_mut(SPEC_SCHEMA).filter(|_| !has_real_crd) {
        *schema = values::stand_in_schema();
        cluster.api.replace(CRD, PLAN_CRD, &crd)?;
        let mistyped = json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": {"name": "a"}, "spec": {"upgrade": 1}});
        let plans = format!("/apis/upgrade.cattle.io/v1/namespaces/{NAMESPACE}/plans?dryRun=All");
        cluster.wait_for("the schema holds", || {
            ensure!(cluster.api.send("POST", &plans, &mistyped).is_err(), "a mistyped Plan is taken");
            Ok(())
        })?;
    }
    Ok(crd.pointer(SPEC_SCHEMA).cloned().unwrap_or_default())
}

/// The report on a Plan that is not applied yet.
fn check(cluster: &Cluster, plan: &Value) -> Result<Value> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, plan.to_string())?;
    let outcome = planwatch(&cluster.kubeconfig(), &["check", "-o", "json", "-f", &file.path().to_string_lossy()])?;
    ensure!(matches!(outcome.code, Some(0 | 1)), "{plan}: {outcome:?}");
    Ok(serde_json::from_str(&outcome.stdout)?)
}

fn errors(report: &Value) -> Vec<String> {
    let findings = report["plans"][0]["findings"].items().iter();
    let invalid = findings.filter(|found| found["reason"] == "InvalidPlan" && found["severity"] == "error");
    invalid.map(|found| found["message"].text().into()).collect()
}

fn agrees(report: &Value, fate: Fate) -> bool {
    let errors = errors(report);
    let says = |receiver: Receiver| errors.iter().any(|error| error.contains(receiver.outcome()));
    match fate {
        Fate::Taken => errors.iter().all(|error| UNSEEN.iter().any(|receiver| error.contains(receiver.outcome()))),
        Fate::StopsSuc => says(Receiver::Decoder),
        Fate::LacksSecret if errors.is_empty() => !report["notChecked"].find("check", "Secrets").is_null(),
        Fate::RefusedByApiServer => !errors.is_empty(),
        _ => !errors.is_empty() && !says(Receiver::Decoder) && !says(Receiver::ApiServer),
    }
}
