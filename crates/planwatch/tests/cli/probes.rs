//! `check --probe`, against a registry and channels on loopback.

use serde_json::{Value, json};

use crate::registry::Registry;
use crate::run::{Ran, command, finish, run};
use crate::server::{Server, tls};

const IMAGE: &str = "rancher/k3s-upgrade";

fn node(name: &str, architecture: &str) -> Value {
    let labels =
        json!({ "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": architecture });
    json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels },
        "status": { "nodeInfo": { "kubeletVersion": "v1.33.5+k3s1" } } })
}

fn plan(name: &str, image: &str, field: &str, value: &str) -> Value {
    json!({ "apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": { "name": name, "namespace": "system-upgrade" },
        "spec": { "concurrency": 1, "nodeSelector": {}, field: value, "upgrade": { "image": image } } })
}

fn probe(registry: &Registry, objects: &[Value]) -> Ran {
    let args = format!("check --offline -f - -o json --probe --registry *={}", registry.address);
    run(&args, json!({ "kind": "List", "items": objects }).to_string())
}

/// The reason, the nodes and the field of each finding with this severity.
fn findings(ran: &Ran, severity: &str) -> Vec<Value> {
    let report = ran.json();
    let findings = report["plans"].as_array().unwrap().iter().flat_map(|plan| plan["findings"].as_array().unwrap());
    let outline = |found: &Value| json!([found["reason"], found["nodes"], found["field"]]);
    findings.filter(|found| found["severity"] == severity).map(outline).collect()
}

fn errors(ran: &Ran) -> Vec<Value> {
    findings(ran, "error")
}

fn image_not_found(node: &str) -> Value {
    json!(["ImageNotFound", [node], "spec.upgrade.image"])
}

fn not_checked(ran: &Ran, check: &str) -> Vec<String> {
    let report = ran.json();
    let entries = report["notChecked"].as_array().unwrap().iter().filter(|entry| entry["check"] == check);
    entries
        .map(|entry| format!("{} {}", entry["plan"].as_str().unwrap_or_default(), entry["why"].as_str().unwrap()))
        .collect()
}

#[test]
fn without_the_flag_nothing_is_asked_and_one_line_says_so() {
    let registry = Registry::start();
    let (image, channel) = (format!("{}/a", registry.address), format!("http://{}/c/to/v1", registry.address));
    let plans = json!([plan("a", &image, "version", "v1"), plan("b", &image, "channel", &channel)]);
    let ran = run("check --offline -f - -o json", plans.to_string());
    assert_eq!((ran.out.matches("--probe").count(), registry.requests()), (1, vec![]));
}

#[test]
fn a_missing_tag_is_found_for_the_nodes_that_do_not_hold_the_image() {
    let (registry, mut holder) = (Registry::start(), node("b", "amd64"));
    holder["status"]["images"] = json!([{ "names": ["docker.io/rancher/k3s-upgrade:v1.34.9-k3s1"] }]);
    let ran = probe(&registry, &[plan("p", IMAGE, "version", "v1.34.9+k3s1"), node("a", "amd64"), holder.clone()]);
    assert_eq!((ran.code, errors(&ran)), (1, vec![image_not_found("a")]));
    assert!(ran.out.contains("--registry docker.io=URL"));
    assert_eq!(probe(&registry, &[plan("p", IMAGE, "version", "v1.34.9+k3s1"), holder]).code, 0);
    assert_eq!(probe(&registry, &[plan("p", IMAGE, "version", "v1.34.9+k3s1")]).code, 1, "with no Nodes known");
}

#[test]
fn a_missing_platform_is_found_in_an_index_and_in_a_single_manifest() {
    let registry = Registry::start();
    for (image, expected) in [(IMAGE, "arm"), ("a.example/single", "x86")] {
        let ran = probe(
            &registry,
            &[plan("p", image, "version", "v1.34.1+k3s1"), node("x86", "amd64"), node("arm", "arm64")],
        );
        assert_eq!(errors(&ran), [image_not_found(expected)]);
    }
}

#[test]
fn nothing_is_asked_for_a_plan_that_is_done_or_whose_version_is_a_placeholder() {
    let (registry, mut done) = (Registry::start(), node("a", "amd64"));
    let mut finished = plan("p", IMAGE, "channel", &format!("http://{}/c/to/v1", registry.address));
    finished["status"] = json!({ "latestVersion": "v1.33.5-k3s1", "latestHash": "h" });
    done["metadata"]["labels"]["plan.upgrade.cattle.io/p"] = json!("h");
    assert_eq!(probe(&registry, &[finished, done]).code, 0);
    assert_eq!(probe(&registry, &[plan("p", IMAGE, "version", "${VERSION}"), node("a", "amd64")]).code, 0);
    assert_eq!(registry.requests(), [""; 0]);
}

#[test]
fn a_channels_version_is_judged_after_one_request_without_the_urls_password() {
    let registry = Registry::start();
    let judge = |path: &str, status: Value| {
        let mut plan = plan("p", IMAGE, "channel", &format!("http://me:secret@{}/c/{path}", registry.address));
        plan["status"] = status;
        errors(&probe(&registry, &[plan, node("a", "amd64")]))
    };
    assert_eq!(judge("to/v1.34.1%2Bk3s1", Value::Null), [""; 0]);
    let requests = registry.requests();
    let asked: Vec<&String> =
        requests.iter().filter(|head| !head.contains("GET /v2/") && !head.contains("GET /auth/")).collect();
    assert!(asked.len() == 1 && !asked[0].contains("authorization"), "{requests:#?}");
    assert!(requests.iter().any(|head| head.contains("/manifests/v1.34.1-k3s1")));

    assert!(judge("to/v1.32.1+k3s1", Value::Null).iter().any(|found| found[0] == "VersionDowngrade"));
    let was_asked = |tag: &str| registry.requests().iter().any(|head| head.contains(&format!("/manifests/{tag}")));
    let resolved = json!({ "latestVersion": "v1.34.1-k3s1", "latestHash": "h" });
    assert!(judge("to/v1.34.9+k3s1", resolved).contains(&image_not_found("a")) && was_asked("v1.34.9-k3s1"));
    // SUC reads the Location of a 302 alone.
    assert!(judge("moved/v1.34.7+k3s1", Value::Null).contains(&image_not_found("a")) && was_asked("v1.34.7-k3s1"));
}

#[test]
fn a_registry_or_channel_that_misbehaves_is_not_checked() {
    let registry = Registry::start();
    let cases = [
        "silent",
        "slow",
        "dripping",
        "huge",
        "big-token",
        "limited",
        "loop",
        "html",
        "html-404",
        "other-server",
        "private",
    ];
    let plans = cases.map(|name| {
        plan(name, &format!("{name}.example/{name}:1"), "channel", &format!("http://{}/c/{name}", registry.address))
    });
    let ran = probe(&registry, &plans);
    assert_eq!((ran.code, errors(&ran)), (0, vec![]));
    let gaps = ["ImageNotFound", "The channel", "Admission"].map(|check| not_checked(&ran, check).join("\n"));
    insta::assert_snapshot!(gaps.join("\n\n"));
}

#[test]
fn a_registrys_certificate_is_checked_even_on_a_system_without_roots() {
    let server = Server::start(Some("server.crt"));
    let args = format!("check --offline -f plan.yaml -o json --probe --registry *=https://{}", server.address);
    let why = |roots| not_checked(&finish(command(&args).env("SSL_CERT_FILE", roots)), "ImageNotFound").concat();
    let (untrusted, trusted) = (why(tls("absent.crt")), why(tls("ca.crt")));
    assert!(untrusted.contains("UnknownIssuer"), "{untrusted}");
    assert!(!trusted.is_empty() && !trusted.contains("UnknownIssuer"), "{trusted}");
}

#[test]
fn a_malformed_registry_flag_is_refused() {
    let with = |flags: &str| run(&format!("check --offline -f nodes.yaml {flags}"), "");
    with("--registry a=localhost").refused("--probe");
    with("--probe --registry localhost").refused("expected HOST=URL");
    with("--probe --registry a=ftp://localhost").refused("expected HOST=URL");
    with("--probe --registry a=http://me:secret@localhost").refused("no credentials");
}

/// Probes a drain of two nodes, of which the first runs a pod with these images. Gives the Plan's `PodLost` findings.
fn drain_with(registry: &Registry, images: &[String]) -> (Ran, Vec<Value>) {
    let mut plan = plan("p", IMAGE, "version", "v1.34.1+k3s1");
    plan["spec"]["drain"] = json!({});
    let owner = json!({ "kind": "StatefulSet", "name": "db", "controller": true });
    let containers: Vec<Value> = images.iter().map(|image| json!({ "image": image })).collect();
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "db-0", "namespace": "shop", "ownerReferences": [owner] },
        "spec": { "nodeName": "a", "containers": containers }, "status": { "phase": "Running" } });
    let ran = probe(registry, &[plan, node("a", "amd64"), node("b", "amd64"), pod]);
    let lost = findings(&ran, "warning").into_iter().filter(|found| found[0] == "PodLost").collect();
    (ran, lost)
}

/// The methods of the requests for manifests on this host, since the last call.
fn methods(registry: &Registry, host: &str) -> Vec<String> {
    let heads = registry.requests().into_iter().filter(|head| head.contains("/manifests/") && head.contains(host));
    heads.map(|head| head.split(' ').next().unwrap().into()).collect()
}

#[test]
fn an_evicted_pods_image_is_asked_for_with_head_and_a_404_is_confirmed() {
    let registry = Registry::start();
    let (ran, lost) = drain_with(&registry, &["a.example/single:1".into()]);
    assert_eq!(
        (lost, not_checked(&ran, "PodLost"), methods(&registry, "a.example")),
        (vec![], vec![], vec!["HEAD".into()])
    );
    let (ran, lost) = drain_with(&registry, &["a.example/rancher/db:1".into()]);
    assert_eq!((ran.code, lost), (0, vec![json!(["PodLost", ["a"], "spec.drain"])]));
    assert_eq!(methods(&registry, "a.example"), ["HEAD", "HEAD", "GET"], "the first has no token");
}

#[test]
fn an_evicted_pods_image_that_cannot_be_seen_is_not_checked() {
    let registry = Registry::start();
    let names = ["private", "forbidden", "hidden", "html", "html-404", "other-server", "loop"];
    let (ran, lost) = drain_with(&registry, &names.map(|name| format!("a.example/{name}:1")));
    assert_eq!((ran.code, lost), (0, vec![]));
    let gaps = not_checked(&ran, "PodLost").concat();
    assert!(names.iter().all(|name| gaps.contains(&format!("a.example/{name}:1"))), "{gaps}");
}

#[test]
fn a_registry_that_asks_for_a_pause_or_is_silent_gets_no_more_requests() {
    let registry = Registry::start();
    assert_eq!(drain_with(&registry, &["a.example/busy:1".into()]).1.len(), 1, "after a pause of one second");
    for name in ["limited", "silent"] {
        let (ran, lost) =
            drain_with(&registry, &(0..40).map(|tag| format!("b.example/{name}:{tag}")).collect::<Vec<_>>());
        assert_eq!((lost, not_checked(&ran, "PodLost").len()), (vec![], 1));
        // Eight are asked at once.
        assert!((1..=8).contains(&methods(&registry, "b.example").len()), "{name}");
    }
}
