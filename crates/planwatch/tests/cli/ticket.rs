//! The change ticket and the post-mortem, in Markdown and HTML.

use serde_json::{Value, json};

use crate::rollouts::{Story, history_server};
use crate::run::{finish, run};

const FRIDAY: &str = "--offline -f friday/snapshot.yaml -f friday/plans";
const HOSTILE: &str = "<script>x</script>|`@all\u{1b}[2J";

fn cluster() -> String {
    let node = |name: &str| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}});
    let pod = |metadata: Value| {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata,
            "spec": {"nodeName": HOSTILE}, "status": {"phase": "Running"}})
    };
    let dns = json!({"name": "dns-1", "namespace": "kube-system", "labels": {"k8s-app": "kube-dns"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "dns", "controller": true}]});
    let items = [node(HOSTILE), node("b"), pod(dns), pod(json!({"name": HOSTILE, "namespace": "apps"}))];
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

#[track_caller]
fn is_inert(html: &str) {
    assert!(html.contains("&lt;script&gt;x&lt;/script&gt;") && html.contains("class=\"bar "), "{html}");
    for active in ["<script", "\u{1b}", "://", "src=", "href=", "url("] {
        assert!(!html.contains(active), "{active} in {html}");
    }
}

#[test]
fn a_ticket_gives_the_order_the_effects_the_times_and_the_risks() {
    let ran = run(&format!("preview {FRIDAY} -o markdown"), "");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!("ticket", ran.out);
}

#[test]
fn affecting_keeps_one_namespace_and_whatever_blocks_the_rollout() {
    let down = |namespace: &str| {
        let ran = run(&format!("preview agent-plan {FRIDAY} --affecting {namespace} -o json"), "");
        assert_eq!(ran.code, 1);
        let steps = ran.json()["plans"][0]["preview"]["steps"].take();
        steps.as_array().unwrap().iter().map(|step| step["down"].as_array().unwrap().len()).sum::<usize>()
    };
    assert!(down("shop") > 0);
    assert_eq!(down("sho"), 0);
}

#[test]
fn cluster_dns_comes_first_and_names_stay_text() {
    let print = |format: &str| run(&format!("can-drain --all --force --offline -f - -o {format}"), cluster()).out;
    for format in ["table", "markdown", "html"] {
        let out = print(format);
        assert!(out.find("kube-system").unwrap() < out.find("apps").unwrap(), "{out}");
        assert!(out.contains("warning PodLost") && !out.contains('\u{1b}'), "{out}");
    }
    is_inert(&print("html"));
    let markdown = print("markdown");
    let row = markdown.lines().find(|line| line.starts_with('|') && line.contains("apps")).unwrap();
    assert_eq!(row.replace("\\|", "").matches('|').count(), 6, "{row}");
    run("check --offline -f plan.yaml -o html", "").refused("preview -o html");
}

#[test]
fn a_post_mortem_has_no_log_line_and_no_address() {
    let (start, end) = ("2026-01-03T01:00:00Z", "2026-01-03T01:20:00Z");
    let status = json!({"rollouts": [{"version": "v2", "start": start, "end": end}],
        "history": [{"reason": "DrainBlocked", "nodes": [HOSTILE], "message": HOSTILE, "log": ["token=abc"],
            "firstSeen": "2026-01-03T01:05:00Z", "resolved": "2026-01-03T01:15:00Z"}]});
    let (_server, home) = history_server(&status);
    for format in ["markdown", "html"] {
        let ran = finish(&mut home.command(&format!("history --show-logs -o {format}")));
        assert!(["01:05:00", "01:15:00", "10 min"].iter().all(|time| ran.out.contains(time)), "{}{}", ran.out, ran.err);
        assert!(!ran.out.contains("token=abc") && !ran.out.contains("://"), "{}", ran.out);
        if format == "html" {
            is_inert(&ran.out);
            assert!(ran.out.contains("left:25.00%;width:50.00%"), "{}", ran.out);
        }
    }
}

#[test]
fn a_ticket_and_a_post_mortem_give_the_times_of_a_timed_rollout() {
    let healthy = Story::of(3).snapshot().to_string();
    insta::assert_snapshot!("timed_ticket", run("preview --offline -f - -o markdown", &healthy).out);
    insta::assert_snapshot!("timed_preview", run("preview --offline -f -", &healthy).out);
    let (_server, home) = history_server(&Story { stalls: true, ..Story::of(4) }.record());
    insta::assert_snapshot!("post_mortem", finish(&mut home.command("history -o markdown")).out);
    insta::assert_snapshot!("history", finish(&mut home.command("history")).out);
}

#[test]
fn within_one_second_a_deletion_stands_between_what_it_ended_and_what_came_after() {
    let at = "2026-01-03T01:00:00Z";
    let incident = |reason, resolved| json!({"reason": reason, "message": "m", "firstSeen": at, "resolved": resolved});
    let history = [incident("NodeFull", None), incident("UntoleratedTaint", Some(at))];
    let (_server, home) = history_server(&json!({"history": history, "deletions": [{"deleted": at, "recreated": at}]}));
    let table = finish(&mut home.command("history")).out;
    let places = ["UntoleratedTaint", "Plan deleted", "NodeFull"].map(|words| table.find(words).unwrap());
    assert!(places.is_sorted(), "{table}");
}
