//! The docs' examples are what the program prints. `UPDATE=1` writes them again.

use std::path::Path;

use crate::run::{command, finish};

/// The commands whose output a snapshot decides.
const OFFLINE: [&str; 3] = ["check", "preview", "explain"];

/// What `$ planwatch ARGS` prints in the fixture's folder, whose snapshot stands in for the cluster.
fn output(fixture: &str, args: &str) -> String {
    let is_offline = args.contains("--offline");
    let mut command = command(&format!("{args}{}", if is_offline { "" } else { " --offline -f snapshot.yaml" }));
    let ran =
        finish(command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures").join(fixture)));
    assert_ne!(ran.code, 2, "{args}: {}", ran.err);
    if is_offline { ran.err + &ran.out } else { ran.out }
}

/// An example that ends in `…` keeps its number of lines.
fn refreshed(block: &str, fixture: Option<&str>) -> String {
    let example = |example: &str| {
        let (line, shown) = example.split_once('\n').unwrap();
        let args = line.trim_start_matches("kubectl ").strip_prefix("planwatch ");
        let Some(args) = args.filter(|args| OFFLINE.iter().any(|name| args.starts_with(name))) else {
            return format!("$ {example}");
        };
        let Some(fixture) = fixture else { unreachable!("no <!-- fixture: NAME --> stands before `{line}`") };
        let (mut printed, gap) = (output(fixture, args), if shown.ends_with("\n\n") { "\n" } else { "" });
        if shown.trim_end().ends_with("\n…") {
            printed =
                printed.split_inclusive('\n').take(shown.trim_end().lines().count() - 1).collect::<String>() + "…\n";
        }
        format!("$ {line}\n{printed}{gap}")
    };
    block.replace("\n$ ", "\n\0").trim_start_matches("$ ").split('\0').map(example).collect()
}

#[test]
fn each_example_is_the_programs_own_output() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut compared = 0;
    for path in pages.chain([root.join("README.md")]) {
        let written = std::fs::read_to_string(&path).unwrap();
        let mut parts = written.split("```console\n");
        let mut page = parts.next().unwrap().to_owned();
        for part in parts {
            let above = page.lines().last().unwrap_or_default().to_owned();
            let fixture = above.strip_prefix("<!-- fixture: ").and_then(|rest| rest.strip_suffix(" -->"));
            let (block, rest) = part.split_once("```\n").unwrap();
            page = [&page, "```console\n", &refreshed(block, fixture), "```\n", rest].concat();
            compared += usize::from(fixture.is_some());
        }
        if std::env::var("UPDATE").is_ok_and(|update| update == "1") {
            std::fs::write(&path, &page).unwrap();
        } else {
            assert!(
                page == written,
                "{} is stale: run UPDATE=1 cargo test --workspace --test cli docs::",
                path.display()
            );
        }
    }
    assert!(compared >= 4);
}
