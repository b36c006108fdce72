//! Saved snapshots, and files laid over them.

use serde_json::{Value, json};

use crate::run::{PLAN, Ran, SNAPSHOT, run};

const OVER: &str = "check --offline -f snapshot-1.yaml -f - -o json";

#[test]
fn format_1_opens_and_a_newer_format_is_refused() {
    let ran = run("check --offline -f - -o json", SNAPSHOT);
    assert_eq!(ran.json()["plans"][0]["nodes"][0]["name"], "worker-1");
    assert!(ran.err.contains("2026-01-01T12:00:00Z"), "{}", ran.err);
    run("check --offline -f -", SNAPSHOT.replace("formatVersion: 1", "formatVersion: 3")).refused("newer planwatch");
    run(OVER, "").refused("no Plan");
}

#[test]
fn a_snapshots_replicas_are_read_wherever_its_kind_stands_and_a_damaged_one_is_refused() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop}, spec: {nodeName: worker-1}, alike: ALIKE}";
    let with = |alike| SNAPSHOT.replace("\nitems:\n", &format!("\nitems:\n- {}\n", pod.replace("ALIKE", alike)));
    let kind_last = |text: String| text.replace("kind: Snapshot\n", "") + "kind: Snapshot\n";
    for arranged in [std::convert::identity, kind_last] {
        let replica = run("explain pod/web-2 -n shop --offline -f -", arranged(with("[[web-2, worker-1, null]]")));
        assert!(replica.code == 0 && replica.out.contains("worker-1"), "{}{}", replica.out, replica.err);
        run("check --offline -f -", arranged(with("[web-2]"))).refused("pod \"web-1\" is damaged");
    }
}

#[test]
fn the_report_says_what_a_change_gains_loses_raises_and_clears() {
    let gpu = PLAN
        .replace("node-role.kubernetes.io/control-plane, operator: DoesNotExist", "pool, operator: In, values: [gpu]");
    let change = &run(OVER, &gpu).json()["changes"][0];
    let taint = json!([{"reason": "UntoleratedTaint", "severity": "error", "nodes": ["gpu-1"]}]);
    assert_eq!((&change["nodesGained"], &change["nodesLost"]), (&json!(["gpu-1"]), &json!(["worker-1"])));
    assert_eq!((&change["findingsNew"], &change["created"]), (&taint, &json!(false)));
    let blocked = SNAPSHOT.replace("matchLabels: {pool: general}", "matchLabels: {pool: gpu}");
    let cured = run(
        &OVER.replace("-f snapshot-1.yaml ", ""),
        format!("{blocked}---\n{gpu}  tolerations: [{{operator: Exists}}]\n"),
    );
    assert_eq!((cured.code, &cured.json()["changes"][0]["findingsGone"]), (0, &taint));
}

#[test]
fn a_plan_without_a_namespace_takes_the_flags_else_its_namesakes() {
    let bare = PLAN.replace("  namespace: system-upgrade\n", "");
    for (flag, namespace, created) in [("", "system-upgrade", false), (" -n other", "other", true)] {
        let report = run(&format!("{OVER}{flag}"), &bare).json();
        assert_eq!(report["plans"].as_array().unwrap().len(), 1);
        assert_eq!(report["plans"][0]["namespace"], namespace);
        assert_eq!(report["changes"][0]["created"], created);
    }
    run(&format!("{OVER} -n other"), PLAN).refused("no Plan in namespace other");
}

/// More items for the snapshot: a Job of its Plan that cannot pull its image.
const UNPULLED: &str = "
- apiVersion: batch/v1
  kind: Job
  metadata: {name: apply, namespace: system-upgrade, labels: {upgrade.cattle.io/plan: agents, upgrade.cattle.io/node: worker-1}}
- apiVersion: v1
  kind: Pod
  metadata: {name: apply-x, namespace: system-upgrade, labels: {job-name: apply, upgrade.cattle.io/plan: agents}}
  spec: {nodeName: worker-1}
  status: {containerStatuses: [{name: upgrade, state: {waiting: {reason: ImagePullBackOff}}}]}
";

/// Lays the snapshot's own Plan, with its spec changed, over a snapshot.
fn edit(snapshot: &str, change: impl FnOnce(&mut Value)) -> Ran {
    let mut plan = serde_saphyr::from_str::<Value>(SNAPSHOT).unwrap()["items"][0].take();
    plan["metadata"]["uid"].take();
    change(&mut plan["spec"]);
    run("check --offline -f - -o json", format!("{snapshot}---\n{plan}"))
}

#[test]
fn a_jobs_fault_stands_while_the_edit_keeps_the_job_and_is_never_called_gone_when_it_does_not() {
    let snapshot = format!("{SNAPSHOT}{UNPULLED}");
    let kept = edit(&snapshot, |spec| spec["concurrency"] = json!(2));
    assert_eq!((kept.code, &kept.json()["changes"]), (1, &json!([])));
    let replaced = edit(&snapshot, |spec| spec["imagePullSecrets"] = json!([{"name": "registry"}]));
    let change = &replaced.json()["changes"][0];
    assert_eq!((replaced.code, &change["findingsGone"]), (0, &json!([])));
    assert_eq!(change["findingsNotChecked"][0]["reason"], "ImagePullFailed");
}

#[test]
fn an_edit_to_the_window_alone_lifts_sucs_refusal() {
    let status = "    window: {timeZone: Nope}\n  status: {conditions: [{type: Validated, status: 'False'}]}\n";
    let refused = SNAPSHOT.replacen("- apiVersion: v1\n", &format!("{status}- apiVersion: v1\n"), 1);
    assert_eq!(edit(&refused, |spec| spec["window"] = json!({"timeZone": "Nope"})).code, 1);
    let window = json!({"days": ["monday"], "startTime": "1:00", "endTime": "2:00", "timeZone": "UTC"});
    assert_eq!(edit(&refused, |spec| spec["window"] = window.clone()).code, 0);
}

#[test]
fn a_placeholder_loses_no_node_and_clears_no_finding() {
    let blocked = SNAPSHOT.replace("matchLabels: {pool: general}", "matchLabels: {pool: gpu}");
    for (pool, tolerations) in [("${POOL}", json!([])), ("gpu", json!([{"key": "${KEY}"}]))] {
        let ran = edit(&blocked, |spec| {
            spec["nodeSelector"]["matchLabels"]["pool"] = json!(pool);
            spec["tolerations"] = tolerations;
        });
        let change = &ran.json()["changes"][0];
        assert_eq!((&change["nodesLost"], &change["findingsGone"]), (&json!([]), &json!([])), "{pool}");
        assert_eq!(change["findingsNotChecked"][0]["reason"], "UntoleratedTaint");
    }
}

#[test]
fn an_unrendered_image_leaves_no_node_uncovered() {
    let behind = SNAPSHOT.replace("version: v1.34.1+k3s1", "version: v1.34.2+k3s1");
    let others = |image: &str| {
        let plan = PLAN.replace("agents", "others").replace("rancher/k3s-upgrade", image);
        run("check --offline -f - -o json", format!("{behind}---\n{plan}")).json()["findings"]
            .to_string()
            .contains("UncoveredNodes")
    };
    assert_eq!((others("example.com/os"), others("${IMAGE}")), (true, false));
}

#[test]
fn a_namespace_keeps_the_labels_that_its_file_does_not_set() {
    let namespace = |labels: &str| {
        format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: system-upgrade, labels: {{{labels}}}}}}}")
    };
    let strict = format!("{SNAPSHOT}- {}\n", namespace("pod-security.kubernetes.io/enforce: baseline"));
    let code = |labels| edit(&format!("{strict}---\n{}\n", namespace(labels)), |_| {}).code;
    assert_eq!((code("team: a"), code("pod-security.kubernetes.io/enforce: privileged")), (1, 0));
}
