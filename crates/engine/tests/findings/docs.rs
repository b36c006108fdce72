//! `docs/findings.md` is the catalogue, with each fixture's real message as the example.

use std::path::Path;

use planwatch_engine::{Group, Reason, text};

use crate::cluster::Cluster;

fn title(group: Group) -> &'static str {
    match group {
        Group::Start => "The upgrade cannot start on the node",
        Group::Selection => "The wrong nodes are selected",
        Group::Rollout => "The rollout cannot finish",
        Group::Job => "A Job went wrong otherwise",
    }
}

fn section(reason: Reason) -> String {
    let (entry, found) = (reason.entry(), Cluster::fixture(reason).finding(reason));
    let mut example = vec![found.message];
    example.extend(found.evidence.map(|evidence| format!("Seen: {evidence}")));
    for fix in found.fixes {
        let lines = if fix.patch.is_some() { fix.lines } else { Vec::from_iter(fix.command) };
        example.push(format!("{}{}", fix.description, if lines.is_empty() { "." } else { ":" }));
        example.extend(lines.iter().map(|line| format!("  {line}")));
    }
    let (severity, example) = (entry.severity, example.join("\n"));
    format!("### {reason}\n\n*{severity}.* {}\n\n```text\n{example}\n```\n\n**Fix:** {}\n", entry.meaning, entry.fix)
}

fn page() -> String {
    let mut parts = vec![include_str!("intro.md").to_owned()];
    for group in [Group::Start, Group::Selection, Group::Rollout, Group::Job] {
        let reasons = Reason::ALL.iter().copied().filter(|reason| reason.entry().group == group);
        let links = text::list(reasons.clone().map(|reason| format!("[{reason}](#{})", reason.name().to_lowercase())));
        parts.push(format!("## {}\n\n{links}\n", title(group)));
        parts.extend(reasons.map(section));
    }
    parts.join("\n")
}

#[test]
fn the_page_of_findings_is_up_to_date() {
    let (path, page) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings.md"), page());
    if std::env::var("UPDATE").is_ok_and(|update| update == "1") {
        std::fs::write(&path, &page).unwrap();
    }
    let current = std::fs::read_to_string(&path).is_ok_and(|written| written == page);
    assert!(current, "docs/findings.md is stale: run UPDATE=1 cargo test --workspace --test findings");
}
