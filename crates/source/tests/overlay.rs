//! What is left when a file is laid over a snapshot that has been saved and opened again.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::{Answers, Kind, Objects, Options, evaluate};
use planwatch_source::files::{Input, snapshot_header, snapshot_items};
use serde_json::{Value, json};

fn read(texts: &[String]) -> Objects {
    let mut input = Input::default();
    for text in texts {
        input.add("file", text).unwrap();
    }
    input.assemble(None, None).snapshot
}

fn saved(objects: &Value) -> Value {
    let snapshot = read(&[objects.to_string()]);
    with(
        snapshot_header(&snapshot, &Answers::default(), Timestamp::UNIX_EPOCH),
        "items",
        snapshot_items(&snapshot).collect(),
    )
}

fn over(snapshot: &Value, file: &Value) -> Objects {
    read(&[serde_saphyr::to_string(snapshot).unwrap(), file.to_string()])
}

fn plan() -> Value {
    json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan",
        "metadata": {"name": "os", "namespace": "su", "annotations": {"note": "canary"}},
        "spec": {"concurrency": 1, "version": "v2+a", "serviceAccountName": "su", "nodeSelector": {},
            "drain": {"timeout": 90, "gracePeriod": 0, "force": false},
            "upgrade": {"image": "example.com/os", "command": ["canary"], "args": ["canary", "b"],
                "envs": [{"name": "A", "value": "canary"}], "securityContext": {"privileged": false}}}})
}

/// Sets the value at a dotted path.
fn with(mut object: Value, path: &str, value: Value) -> Value {
    *path.split('.').fold(&mut object, |object, key| &mut object[key]) = value;
    object
}

/// A snapshot of the Plan in the middle of a rollout.
fn running(plan: Value) -> Value {
    let status = json!({"latestVersion": "v2-a", "latestHash": "current", "applying": ["w1"]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": "j", "namespace": "su", "labels": {"upgrade.cattle.io/plan": "os"}}});
    saved(&json!([with(with(plan, "status", status), "metadata.uid", json!("p")), job]))
}

fn only(snapshot: &Objects) -> &Plan {
    snapshot.plans.values().next().unwrap()
}

/// Whether it is an edit, whether it replaces the Job, and whether it starts a rollout.
fn effect(snapshot: &Value, file: &Value) -> [bool; 3] {
    let after = over(snapshot, file);
    [only(&after).unapplied, after.jobs.is_empty(), only(&after).hash() != Some("current")]
}

#[test]
fn a_snapshot_holds_no_command_argument_env_value_or_annotation() {
    assert!(!running(plan()).to_string().contains("canary"));
}

#[test]
fn an_edit_replaces_the_job_when_it_reaches_the_pod_template() {
    let (none, edit, job, rollout) = ([false; 3], [true, false, false], [true, true, false], [true; 3]);
    for (path, value, expected) in [
        ("metadata.annotations", json!({}), none),
        ("metadata.labels", json!({"x.cattle.io/a": "b"}), none),
        ("spec.jobActiveDeadlineSecs", json!(60), edit),
        ("spec.postCompleteDelay", json!("1m"), edit),
        ("spec.channel", json!("https://example.com/stable"), edit),
        ("spec.cordon", json!(true), edit),
        ("spec.drain.ignoreDaemonSets", json!(true), edit),
        ("spec.drain.gracePeriod", json!(5), job),
        ("spec.upgrade.args", json!(["canary"]), job),
        ("spec.upgrade.command", json!(["sh"]), job),
        ("spec.upgrade.envs", json!([{"name": "A", "value": "other"}]), job),
        ("spec.upgrade.envFrom", json!([{"secretRef": {"name": "s"}}]), job),
        ("spec.upgrade.securityContext.privileged", json!(true), job),
        ("spec.secrets", json!([{"name": "s", "path": "", "ignoreUpdates": true}]), job),
        ("metadata.labels", json!({"team": "a"}), job),
        ("metadata.annotations.note", json!("other"), job),
        ("spec.secrets", json!([{"name": "s", "path": ""}]), rollout),
        ("spec.serviceAccountName", json!("other"), rollout),
        ("spec.version", json!("v3"), rollout),
    ] {
        assert_eq!(effect(&running(plan()), &with(plan(), path, value.clone())), expected, "{path}: {value}");
    }
}

#[test]
fn pinning_a_channel_to_its_version_is_no_rollout() {
    let channel = with(with(plan(), "spec.version", Value::Null), "spec.channel", json!("https://example.com/stable"));
    assert_eq!(effect(&running(channel), &plan()), [true, false, false]);
}

/// The hashes are those that SUC v0.20.1 computes for these Plans.
#[test]
fn a_new_version_gets_sucs_hash_and_keeps_the_plans_uid() {
    for (paths, hash) in [
        ("", "eeb35d59dbbdfdf36461f891d8c97747283c13315268a95cc47f3061"),
        (
            "spec.upgrade.args,spec.upgrade.envs,spec.concurrency,spec.missing",
            "dbd571bed6f6fee2300dcf66ff32368a989f0704b8d92fa7e4f06c48",
        ),
        ("spec", "111cf16e337221c559ef88f00029edd28c9970613ff36ae804eaef5e"),
    ] {
        let file = with(plan(), "metadata.annotations", json!({"upgrade.cattle.io/digest": paths}));
        let after = over(&running(plan()), &with(file, "spec.version", json!("v3+a")));
        assert_eq!((only(&after).hash(), &*only(&after).metadata.uid), (Some(hash), "p"), "{paths}");
    }
}

#[test]
fn an_unchanged_file_is_no_edit_of_a_snapshot_without_digests() {
    let mut snapshot = running(plan());
    let old = &mut snapshot["items"][0];
    old["digests"].take();
    old["spec"]["drain"]["gracePeriod"].take();
    old["spec"]["upgrade"] = json!({"image": "example.com/os"});
    assert_eq!(effect(&snapshot, &plan()), [false; 3]);
    assert_eq!(effect(&snapshot, &with(plan(), "spec.upgrade.image", json!("other"))), [true, true, false]);
}

#[test]
fn a_nodes_file_changes_only_the_fields_that_it_has() {
    let node = |spec| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w1"}, "spec": spec});
    let snapshot = saved(&node(json!({"unschedulable": true, "taints": [{"key": "gpu", "effect": "NoSchedule"}]})));
    for (spec, expected) in [
        (json!({}), (1, true)),
        (json!({"taints": []}), (0, true)),
        (json!({"taints": null}), (0, true)),
        (json!({"unschedulable": false}), (1, false)),
    ] {
        let after = over(&snapshot, &node(spec)).nodes.pop_first().unwrap().1;
        assert_eq!((after.spec.taints.len(), after.spec.unschedulable), expected);
    }
}

#[test]
fn a_label_that_looks_like_another_type_survives_a_snapshot() {
    for text in
        ["y", "N", "yes", "off", "08", "0644", "0o7", "0B1", "0X1F", "1_000", "1_", "1e3", "1_0.5", "1.", "null", ""]
    {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w1", "labels": {text: text}}});
        let opened = over(&saved(&node), &json!({})).nodes.pop_first().unwrap().1;
        assert_eq!(opened.metadata.label(text), Some(text));
    }
}

#[test]
fn a_snapshot_opens_though_it_names_an_unknown_kind() {
    let mut snapshot = running(plan());
    snapshot["coverage"] = json!({"Widget": "complete", "Job": "complete", "Pod": {"sampled": 3}});
    snapshot["undecodable"] = json!([["Widget", "su", "a", "why"], ["Job", "su", "b", "why"]]);
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    snapshot["items"].as_array_mut().unwrap().insert(0, widget);
    let opened = over(&snapshot, &json!({}));
    assert_eq!((opened.plans.len(), opened.keys(Kind::Job).len()), (1, 2));
    assert_eq!((opened.is_complete(Kind::Job), opened.is_complete(Kind::Pod)), (true, false));
}

#[test]
fn a_plan_that_suc_has_never_served_gets_no_hash() {
    for cluster in [json!([]), plan()] {
        let after = over(&saved(&cluster), &with(plan(), "spec.version", json!("v3")));
        assert_eq!((only(&after).hash(), only(&after).unapplied), (None, true));
    }
}

#[test]
fn a_finding_holds_only_the_start_of_a_long_line() {
    let mut input = Input::default();
    input.add("file", &with(plan(), "spec.serviceAccountName", json!("é".repeat(50_000))).to_string()).unwrap();
    let assembled = input.assemble(None, None);
    let mut report = evaluate(&assembled.snapshot, &Options::default(), Timestamp::UNIX_EPOCH);
    assembled.origins.locate(&mut report);
    let quoted = &report.plans[0].findings[0].location.as_ref().unwrap().text;
    assert!(quoted.len() <= 1024 && quoted.starts_with(r#""serviceAccountName": "é"#), "{quoted}");
}

#[test]
fn a_channel_that_differs_only_in_its_credentials_is_another_channel() {
    let url = |token| json!(format!("https://me:canary@example.com/stable?token={token}"));
    let follows = |token| with(with(plan(), "spec.version", Value::Null), "spec.channel", url(token));
    let new = running(follows("canary"));
    assert!(!new.to_string().contains("canary"));
    let mut old = new.clone();
    old["items"][0]["spec"]["channel"] = url("canary");
    old["items"][0]["channelDigest"].take();
    for snapshot in [new, old] {
        assert_eq!(effect(&snapshot, &follows("canary")), [false; 3]);
        assert_eq!(effect(&snapshot, &follows("other")), [true; 3]);
    }
}

/// An entry of `managedFields` that owns the label `team` and the annotation `note`, and one field of the spec.
fn manager(name: &str, operation: &str, of_spec: &str) -> Value {
    let metadata = json!({"f:labels": {".": {}, "f:team": {}}, "f:annotations": {"f:note": {}}});
    json!({"manager": name, "operation": operation, "fieldsV1": {"f:metadata": metadata, "f:spec": {of_spec: {}}}})
}

#[test]
fn removing_a_label_or_annotation_is_an_edit_if_the_last_apply_set_it() {
    let file = with(plan(), "metadata.labels", json!({"team": "a"}));
    let managed = |managers: &[Value]| with(file.clone(), "metadata.managedFields", json!(managers));
    let applied = |last: Value| {
        let mut stored = file.clone();
        stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = last.to_string().into();
        stored
    };
    let flux = manager("kustomize-controller", "Apply", "f:upgrade");
    for (stored, is_edit) in [
        (applied(file.clone()), true),
        (managed(std::slice::from_ref(&flux)), true),
        (managed(&[manager("helm", "Update", "f:upgrade")]), true),
        (applied(json!({"metadata": {"annotations": {}}})), false),
        (managed(&[flux, manager("someone", "Apply", "f:concurrency")]), false),
        (managed(&[manager("kubectl-create", "Update", "f:upgrade")]), false),
        (file.clone(), false),
    ] {
        let snapshot = running(stored.clone());
        assert_eq!(effect(&snapshot, &file), [false; 3], "{stored}");
        for field in ["metadata.labels", "metadata.annotations"] {
            assert_eq!(
                effect(&snapshot, &with(file.clone(), field, Value::Null)),
                [is_edit, is_edit, false],
                "{stored}"
            );
        }
        assert_eq!(only(&over(&snapshot, &plan())).metadata.labels.is_empty(), is_edit, "{stored}");
    }
}

#[test]
fn a_plain_file_loses_every_label_that_the_next_one_lacks() {
    let after = read(&[with(plan(), "metadata.labels", json!({"team": "a"})).to_string(), plan().to_string()]);
    assert!(only(&after).unapplied && only(&after).metadata.labels.is_empty());
}

#[test]
fn what_a_deployment_tool_adds_as_it_applies_is_no_edit() {
    let labels = json!({"kustomize.toolkit.fluxcd.io/name": "plans", "app.kubernetes.io/instance": "plans",
        "app.kubernetes.io/managed-by": "Helm"});
    let mut stored = with(plan(), "metadata.labels", labels);
    for key in ["argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"] {
        stored["metadata"]["annotations"][key] = json!("plans");
    }
    stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = stored.to_string().into();
    assert_eq!(effect(&running(stored), &plan()), [false; 3]);
}
