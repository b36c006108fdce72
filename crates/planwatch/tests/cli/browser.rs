//! The HTML in headless Chromium. `make test-html` runs these, and leaves screenshots in `target/tmp/html/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::rollouts::{Story, history_server};
use crate::run::{finish, run};

const HOSTILE: &str = r#""'></td></table><img src=x onerror=document.title=1><script>document.title=1</script>&lt;"#;
/// Frames the page, and prints what it measures there.
const INSPECTOR: &str = include_str!("fixtures/inspector.html");

fn chromium(folder: &Path, flags: &[String], page: &str) -> String {
    let mut command = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]);
    let profile = tempfile::tempdir().unwrap();
    // Chromium's sandbox does not start as root.
    let is_root = std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0;
    command.args(is_root.then_some("--no-sandbox")).arg(format!("--user-data-dir={}", profile.path().display()));
    let ran = finish(command.args(flags).arg(format!("file://{}", folder.join(page).display())));
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.out
}

/// What holds of every page. Gives its text.
fn open(name: &str, html: &str) -> String {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("html").join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("page.html"), html).unwrap();
    fs::write(folder.join("inspector.html"), INSPECTOR).unwrap();
    let dom = chromium(&folder, &["--allow-file-access-from-files".into(), "--dump-dom".into()], "inspector.html");
    let measured = dom.split("<output>").nth(1).and_then(|rest| rest.split("</output>").next()).unwrap();
    let measured = measured.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let views: Vec<Value> = serde_json::from_str(&measured).unwrap();

    assert_eq!(views.len(), 3);
    for view in &views {
        let faults = json!([view["foreignElements"], view["requests"], view["overflow"], view["misplacedBars"]]);
        assert_eq!((&view["title"], faults), (&json!("planwatch"), json!([[], [], 0, 0])), "{name} {}", view["view"]);
        assert!(view["bars"].as_u64() > Some(0) && view["contrast"].as_f64() > Some(7.0), "{name} {}", view["view"]);
    }
    assert!(views[0]["isDark"] == false && views[1]["isDark"] == true);

    let (picture, print) = (folder.with_extension("png"), folder.with_extension("pdf"));
    let size = "--window-size=1200,1000".to_owned();
    chromium(&folder, &[size, format!("--screenshot={}", picture.display())], "page.html");
    chromium(&folder, &[format!("--print-to-pdf={}", print.display())], "page.html");
    assert!(fs::read(print).unwrap().starts_with(b"%PDF"));
    views[0]["text"].as_str().unwrap().into()
}

fn both_pages(name: &str, story: &Story) -> [String; 2] {
    let preview = run("preview --offline -f - -o html", story.snapshot().to_string());
    assert_eq!(preview.code, i32::from(story.stalls), "{}", preview.err);
    let (_server, home) = history_server(&story.record());
    let history = finish(&mut home.command("history -o html"));
    [open(&format!("{name}-preview"), &preview.out), open(&format!("{name}-history"), &history.out)]
}

#[test]
#[ignore = "needs Chromium: run make test-html"]
fn hostile_names_stay_text_and_break_no_layout() {
    let story = Story { prefix: format!("{HOSTILE}{}", "x".repeat(200)), stalls: true, ..Story::of(3) };
    for text in both_pages("hostile", &story) {
        assert!(text.contains(HOSTILE), "{text}");
    }
}

#[test]
#[ignore = "needs Chromium: run make test-html"]
fn a_healthy_a_stalled_and_a_large_rollout_name_every_node_and_outage() {
    let stalled = Story { stalls: true, ..Story::of(4) };
    for (name, story) in [("healthy", Story::of(3)), ("large", Story::of(500)), ("stalled", stalled)] {
        for text in both_pages(name, &story) {
            assert!((0..story.nodes).all(|turn| text.contains(&story.node(turn))), "{text}");
            assert!(text.contains("coredns"), "{text}");
        }
    }
}
