//! `-o markdown` and `-o github`, within GitHub's limits.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::output::ODD;
use crate::run::{NODES, PLAN, run};

/// `count` Plans, each with an error and a warning of its own.
fn many_faults(count: usize) -> String {
    let plan = |at| format!("{}  typo{at}: 1\n---\n", PLAN.replace("agents", &format!("agents-{at}")));
    (0..count).map(plan).collect::<String>().replace("rancher/k3s-upgrade", "example/os") + NODES
}

#[test]
fn a_comment_gives_the_version_change_then_findings_outages_and_what_was_not_checked() {
    let out = run("check --offline -f friday/snapshot.yaml -f friday/plans -o markdown", "").out;
    let headings: Vec<&str> = out.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(headings, ["This change", "Plans", "Findings", "What goes down", "Not checked"]);
    insta::assert_snapshot!("markdown", out);
}

#[test]
fn a_clusters_words_stay_inside_code() {
    for odd in [ODD, "` @someone #1 <img src=x> [a](http://b) ```\n```\n# @", "``", "`"] {
        let odd = json!(format!("{odd}planted{odd}")).to_string().replace('\u{9b}', "\\u009b");
        let text = format!("{PLAN}  {odd}: 1\n---\n{NODES}");
        let text = text.replace("agents", &odd).replace("gpu-1", &odd).replace("a100", &odd);
        let out = run("check --offline -f - -o markdown", text).out;
        assert!(out.contains("planted") && !out.contains(|c: char| c.is_control() && c != '\n'), "{out:?}");
        let mut is_code = false;
        for event in Parser::new_ext(&out, Options::all()) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Text(words) if !is_code => assert!(!words.contains("planted") && !words.contains('@'), "{out}"),
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => unreachable!("{out}"),
                _ => {}
            }
        }
        assert!(out.contains("\n### Not checked\n"), "{out}");
    }
}

#[test]
fn a_long_report_fits_a_comment_and_says_what_it_leaves_out() {
    let out = run("check --offline -f - -o markdown", many_faults(300)).out;
    assert!((50_000..=60_000).contains(&out.len()), "{} bytes", out.len());
    assert!(out.starts_with("## planwatch: 300 errors, 300 warnings\n"), "{out}");
    assert!(out.contains("more, which `-o wide` shows.\n\n### Not checked\n\n- `"), "{out}");
}

#[test]
fn annotations_stay_within_ten_of_a_level_and_keep_what_was_not_checked() {
    let out = run("check --offline -f - -o github", many_faults(300)).out;
    for level in ["error", "warning"] {
        let own: Vec<&str> = out.lines().filter(|line| line.starts_with(&format!("::{level} "))).collect();
        assert_eq!(own.len(), 10);
        assert!(own[9].contains("title=291 more findings::"), "{}", own[9]);
    }
    assert!(out.lines().filter(|line| line.starts_with("::notice ")).count() <= 10);
    assert!(out.contains("::notice title=Not checked::") && out.lines().all(|line| line.len() < 4200), "{out}");
}

#[test]
fn a_version_that_is_not_rendered_promises_no_restart() {
    let plans = include_str!("fixtures/friday/plans/next.yaml").replace("v1.34.11+k3s1", "${VERSION}");
    let out = run("check --offline -f friday/snapshot.yaml -f - -o markdown", plans).out;
    assert!(out.contains("7 nodes would restart") && out.contains("unless the version turns out the same"), "{out}");
}
