//! The docs against the program. Their examples are what it prints, and `UPDATE=1` writes those again.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use crate::run::{command, finish};

/// The commands whose output a snapshot decides.
const OFFLINE: [&str; 3] = ["check", "preview", "explain"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)))
}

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
    let mut compared = 0;
    for path in pages() {
        let written = read_to_string(&path).unwrap();
        let mut parts = written.split("```console\n");
        let mut page = parts.next().unwrap().to_owned();
        for part in parts {
            let above = page.lines().last().unwrap_or_default().to_owned();
            let fixture = above.strip_prefix("<!-- fixture: ").and_then(|rest| rest.strip_suffix(" -->"));
            let (block, rest) = part.split_once("```\n").unwrap();
            page = [&page, "```console\n", &refreshed(block, fixture), "```\n", rest].concat();
            compared += usize::from(fixture.is_some());
        }
        if page != written {
            let may_update = std::env::var("UPDATE").is_ok_and(|update| update == "1");
            assert!(may_update, "{} is stale: run UPDATE=1 cargo test --workspace --test cli docs::", path.display());
            std::fs::write(&path, &page).unwrap();
        }
    }
    assert!(compared >= 4);
}

#[test]
fn the_reference_has_each_command_and_its_flags() {
    let reference = read_to_string(root().join("docs/cli.md")).unwrap();
    let help = finish(&mut command("--help")).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"check"), "{help}");
    for name in names {
        assert!(reference.contains(&format!("\n## {name}\n")), "no section on {name}");
        let help = finish(&mut command(&format!("{name} --help"))).out;
        let options = help.lines().filter(|line| line.trim_start().starts_with('-'));
        for flag in options.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--"))) {
            let flag = flag.split_once('[').map_or(flag, |(name, _)| name);
            assert!(reference.contains(flag), "nothing on {name} {flag}");
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for page in pages() {
        let written = read_to_string(&page).unwrap();
        let links = written.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = || {
                let text = read_to_string(&target).unwrap();
                text.lines().filter_map(|line| line.split_once("# ")).any(|(_, heading)| anchor(heading) == fragment)
            };
            assert!(target.exists() && (fragment.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}
