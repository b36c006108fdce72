//! Only the API server's own answer means "forbidden" or "not found", and a list in pages is read whole or not at all.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::run::{Ran, finish};
use crate::server::{Answer, Home, Server};

const PAGE: &str = "<html><h1>Blocked by the gateway</h1></html>";
const INTERCEPTED: &str = "answered in place of the API server";

fn ask(args: &str, script: impl Fn(&str) -> Option<Answer> + Send + Sync + 'static) -> Ran {
    let server = Server::scripted(None, script);
    finish(&mut Home::new(&json!({"server": server.address}), &json!({})).command(args))
}

fn status(code: u16) -> String {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": "refused"}).to_string()
}

fn nodes(names: &[&str], token: &str) -> Answer {
    let items: Vec<Value> = names.iter().map(|name| json!({"metadata": {"name": name}})).collect();
    ("200 -", json!({"metadata": {"continue": token, "resourceVersion": "1"}, "items": items}).to_string())
}

#[test]
fn a_proxys_error_is_exit_2_and_its_page_is_not_printed() {
    for resource in ["/plans", "/jobs", "/poddisruptionbudgets", "/planreports"] {
        for (status, body) in [
            ("403 -", PAGE),
            ("404 -\r\ncontent-type: text/html", PAGE),
            ("200 -\r\ncontent-type: text/html", PAGE),
            ("302 -\r\nlocation: /login", PAGE),
            ("403 -", r#"{"code": 403, "message": "Blocked"}"#),
            ("404 -", "404 page not found"),
        ] {
            let ran = ask("snapshot", move |path| path.contains(resource).then(|| (status, body.into())));
            ran.refused(INTERCEPTED);
            assert!(!ran.err.contains("Blocked"), "{}", ran.err);
        }
    }
}

#[test]
fn the_api_servers_own_refusal_leaves_a_kind_not_checked() {
    let ran = ask("snapshot -o json", |path| path.contains("/jobs").then(|| ("403 -", status(403))));
    assert!(ran.json()["coverage"]["Job"]["unreadable"].is_string(), "{}", ran.out);
}

#[test]
fn a_plain_404_means_not_installed_by_its_audit_id_or_by_discovery() {
    let ask = |status: &'static str, served: &'static str| {
        ask("check", move |path| {
            let group =
                json!({"name": served, "versions": [{"groupVersion": format!("{served}/v1"), "version": "v1"}]});
            let groups = json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]});
            let plans = path.contains("/plans").then(|| (status, "404 page not found".into()));
            plans.or((path == "/apis").then(|| ("200 -", groups.to_string())))
        })
    };
    ask("404 -\r\naudit-id: 1", "upgrade.cattle.io").refused("no Plan CRD");
    ask("404 -", "apps").refused("no Plan CRD");
    ask("404 -", "upgrade.cattle.io").refused(INTERCEPTED);
}

#[test]
fn a_proxys_404_for_discovery_does_not_mean_that_a_kind_is_absent() {
    let script = |path: &str| {
        let status = if path.contains('?') { ("403 -", status(403)) } else { ("404 -", PAGE.into()) };
        path.contains("longhorn.io").then_some(status)
    };
    ask("snapshot", script).refused(INTERCEPTED);
}

#[test]
fn a_list_starts_again_after_an_expired_token_and_keeps_nothing_of_the_first_try() {
    // With two expiries, the last try has no pages.
    for expiries in [1, 2] {
        let tries = AtomicUsize::new(0);
        let ran = ask("snapshot -o json", move |path| {
            path.contains("/nodes").then(|| match path {
                _ if path.contains("continue=old") => ("410 -", status(410)),
                _ if path.contains("continue=new") => nodes(&["b"], ""),
                _ if !path.contains("limit=") => nodes(&["a", "b"], ""),
                _ if tries.fetch_add(1, Ordering::Relaxed) < expiries => nodes(&["a", "deleted"], "old"),
                _ => nodes(&["a"], "new"),
            })
        });
        let saved = ran.json();
        let names: Vec<_> = saved["items"].as_array().unwrap().iter().map(|node| &node["metadata"]["name"]).collect();
        assert_eq!(names, ["a", "b"]);
    }
}

#[test]
fn a_token_that_repeats_ends_the_list_with_an_error() {
    for resource in ["/nodes", "/poddisruptionbudgets"] {
        let next = |path: &str| nodes(&[], if path.contains("continue=a") { "b" } else { "a" });
        ask("snapshot", move |path| path.contains(resource).then(|| next(path))).refused("repeats its continue token");
    }
}

#[tokio::test]
async fn a_token_that_repeats_ends_a_watchs_list_too() {
    let server = Server::scripted(None, |path| path.contains("/nodes").then(|| nodes(&[], "same")));
    let home = Home::new(&json!({"server": server.address}), &json!({}));
    let connection = planwatch_source::Connection { kubeconfig: Some(home.path("config")), ..Default::default() };
    let collection = planwatch_source::Collection::of_kind(planwatch_engine::Kind::Node, None);
    let mut events = planwatch_source::watch(&connection.open().await.unwrap(), &collection, None, None);
    let error = loop {
        if let Err(error) = futures::StreamExt::next(&mut events).await.unwrap() {
            break error.to_string();
        }
    };
    assert!(error.contains("repeats its continue token"), "{error}");
}

#[test]
fn null_items_are_an_empty_list() {
    let saved = ask("snapshot -o json", |_| Some(("200 -", r#"{"metadata": {}, "items": null}"#.into()))).json();
    assert_eq!((&saved["items"], &saved["coverage"]["Pod"]), (&json!([]), &json!("complete")));
}
