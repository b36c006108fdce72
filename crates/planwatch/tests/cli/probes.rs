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

fn errors(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let findings = report["plans"].as_array().unwrap().iter().flat_map(|plan| plan["findings"].as_array().unwrap());
    let line = |found: &Value| format!("{} {}", found["reason"].as_str().unwrap(), found["message"].as_str().unwrap());
    findings.filter(|found| found["severity"] == "error").map(line).collect()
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
    let expected =
        "ImageNotFound a: The upgrade step pulls rancher/k3s-upgrade:v1.34.9-k3s1, which its registry does not have.";
    assert_eq!((ran.code, errors(&ran)), (1, vec![expected.into()]));
    assert!(ran.out.contains("--registry docker.io=URL"));
    assert_eq!(probe(&registry, &[plan("p", IMAGE, "version", "v1.34.9+k3s1"), holder]).code, 0);
    assert_eq!(probe(&registry, &[plan("p", IMAGE, "version", "v1.34.9+k3s1")]).code, 1, "with no Nodes known");
}

#[test]
fn a_missing_platform_is_found_in_an_index_and_in_a_single_manifest() {
    let registry = Registry::start();
    for (image, expected) in [
        (
            IMAGE,
            "arm: The upgrade step pulls rancher/k3s-upgrade:v1.34.1-k3s1, which is built for linux/amd64 and not for linux/arm64.",
        ),
        (
            "a.example/single",
            "x86: The upgrade step pulls a.example/single:v1.34.1-k3s1, which is built for linux/arm64 and not for linux/amd64.",
        ),
    ] {
        let ran = probe(
            &registry,
            &[plan("p", image, "version", "v1.34.1+k3s1"), node("x86", "amd64"), node("arm", "arm64")],
        );
        assert_eq!(errors(&ran), [format!("ImageNotFound {expected}")]);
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
        errors(&probe(&registry, &[plan, node("a", "amd64")])).join("\n")
    };
    assert_eq!(judge("to/v1.34.1%2Bk3s1", Value::Null), "");
    let requests = registry.requests();
    let asked: Vec<&String> =
        requests.iter().filter(|head| !head.contains("GET /v2/") && !head.contains("GET /auth/")).collect();
    assert!(asked.len() == 1 && !asked[0].contains("authorization"), "{requests:#?}");
    assert!(requests.iter().any(|head| head.contains("/manifests/v1.34.1-k3s1")));

    assert!(judge("to/v1.32.1+k3s1", Value::Null).contains("VersionDowngrade"));
    let resolved = json!({ "latestVersion": "v1.34.1-k3s1", "latestHash": "h" });
    assert!(judge("to/v1.34.9+k3s1", resolved).contains("k3s-upgrade:v1.34.9-k3s1, which its registry does not have"));
    // SUC reads the Location of a 302 alone.
    assert!(judge("moved/v1.34.7+k3s1", Value::Null).contains("k3s-upgrade:v1.34.7-k3s1"));
}

#[test]
fn a_registry_or_channel_that_misbehaves_is_not_checked() {
    let registry = Registry::start();
    let cases = [
        ("silent", "no answer in 10 s", "no answer in 10 s"),
        ("slow", "no answer in 10 s", "no answer in 10 s"),
        ("dripping", "no answer in 10 s", "web page"),
        ("huge", "larger than 1 MiB", "web page"),
        ("big-token", "larger than 1 MiB", "401"),
        ("limited", "429", "429"),
        ("loop", "too many redirects", "redirects to itself"),
        ("html", "not a registry's", "web page"),
        ("html-404", "not a registry's", "404"),
        ("other-server", "not a registry's", "404"),
        ("private", "asks for credentials", "401"),
    ];
    let plans = cases.map(|(name, ..)| {
        plan(name, &format!("a.example/{name}:1"), "channel", &format!("http://{}/c/{name}", registry.address))
    });
    let ran = probe(&registry, &plans);
    assert_eq!((ran.code, errors(&ran)), (0, vec![]));
    let (images, channels) = (not_checked(&ran, "ImageNotFound"), not_checked(&ran, "The channel"));
    for (name, of_image, of_channel) in cases {
        assert!(
            images.iter().any(|why| why.contains(&format!("/{name}:1")) && why.contains(of_image)),
            "{name}: {images:#?}"
        );
        assert!(
            channels.iter().any(|why| why.contains(&format!("/{name} ")) && why.contains(of_channel)),
            "{name}: {channels:#?}"
        );
    }
    assert_eq!(not_checked(&ran, "Admission"), [" a dry run needs a cluster"]);
}

#[test]
fn a_registrys_certificate_is_checked_even_on_a_system_without_roots() {
    let server = Server::start(Some("server.crt"));
    let args = format!("check --offline -f plan.yaml -o json --probe --registry *=https://{}", server.address);
    let why = |roots| not_checked(&finish(command(&args).env("SSL_CERT_FILE", roots)), "ImageNotFound").concat();
    let (untrusted, trusted) = (why(tls("absent.crt")), why(tls("ca.crt")));
    assert!(untrusted.contains("UnknownIssuer"), "{untrusted}");
    assert!(trusted.contains("not a registry's"), "{trusted}");
}

#[test]
fn a_malformed_registry_flag_is_refused() {
    let with = |flags: &str| run(&format!("check --offline -f nodes.yaml {flags}"), "");
    with("--registry a=localhost").refused("--probe");
    with("--probe --registry localhost").refused("expected HOST=URL");
    with("--probe --registry a=ftp://localhost").refused("expected HOST=URL");
    with("--probe --registry a=http://me:secret@localhost").refused("no credentials");
}
