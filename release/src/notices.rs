//! The licence texts of all that is linked into the static binary.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

const NOTICES: &str = "THIRD-PARTY-NOTICES.txt";
const RUST_NOTICES: &str = "THIRD-PARTY-NOTICES-rust.html";
/// How the names of licence files begin.
const STEMS: [&str; 6] = ["license", "licence", "unlicense", "copying", "copyright", "notice"];
/// planwatch's own licence is the plain text, with no holder filled in.
const APACHE: &str = include_str!("../../LICENSE");

struct Crate {
    /// Its name and version.
    label: String,
    license: String,
    source: String,
    folder: PathBuf,
}

/// Writes the notices of a build for `target` into `folder`. `libc` are the files with glibc's copyright and licence.
pub fn write_notices(folder: &Path, target: &str, libc: &[&str]) -> Result<()> {
    let mut page = format!(
        "planwatch for {target} has these linked in:\n\n\
         - Rust's standard library. Its notices are in {RUST_NOTICES}.\n\
         - The GNU C Library, under the LGPL. Its source is at https://sourceware.org/glibc/. To link planwatch\n  \
           with another version of it, run `make static` in planwatch's source.\n\
         - The crates below, each with its licence and its source.\n\n"
    );
    // Most crates carry the same few texts, so each stands once, under all that carry it.
    let mut carriers: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for linked in linked_crates(target)? {
        writeln!(page, "{}: {}, {}", linked.label, linked.license, linked.source)?;
        for text in texts(&linked)? {
            carriers.entry(text).or_default().insert(linked.label.clone());
        }
    }
    for path in libc {
        let text = read(Path::new(path)).context("set LIBC_NOTICES to the files with glibc's copyright and licence")?;
        carriers.entry(text).or_default().insert("The GNU C Library".into());
    }
    let mut sections: Vec<_> = carriers.into_iter().map(|(text, labels)| (Vec::from_iter(labels), text)).collect();
    sections.sort();
    for (labels, text) in sections {
        writeln!(page, "\n{}\n{}\n{}\n\n{text}", "=".repeat(80), labels.join("\n"), "-".repeat(80))?;
    }

    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let sysroot = output("rustc", &["--print", "sysroot"])?;
    let standard = read(&Path::new(sysroot.trim()).join("share/doc/rust/COPYRIGHT-library.html"))?;
    fs::write(folder.join(RUST_NOTICES), standard)?;
    Ok(fs::write(folder.join(NOTICES), page)?)
}

/// `cargo tree` chooses them, since `cargo metadata` counts in the features that only tests turn on.
fn linked_crates(target: &str) -> Result<Vec<Crate>> {
    let flags = ["tree", "--locked", "--package=planwatch", "--edges=normal,no-proc-macro", "--prefix=none"];
    let tree = output(env!("CARGO"), &[&flags[..], &["--color=never", "--target", target]].concat())?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.split_once(" (").map_or(line, |(label, _)| label)).collect();

    let metadata = output(env!("CARGO"), &["metadata", "--locked", "--format-version=1", "--filter-platform", target])?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let field = |package: &Value, key: &str| package[key].as_str().unwrap_or_default().to_owned();
    let mut crates = Vec::new();
    for label in linked {
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let package = packages
            .find(|package| format!("{} v{}", field(package, "name"), field(package, "version")) == label)
            .with_context(|| format!("cargo has no metadata of {label}"))?;
        // The workspace's own crates have no source.
        if !package["source"].is_null() {
            crates.push(Crate {
                label: label.into(),
                license: package["license"].as_str().unwrap_or("see its files").into(),
                source: format!("https://crates.io/crates/{}/{}", field(package, "name"), field(package, "version")),
                folder: PathBuf::from(field(package, "manifest_path")).with_file_name(""),
            });
        }
    }
    Ok(crates)
}

/// Its licence files at any depth, since code that it took from elsewhere keeps its own.
fn texts(linked: &Crate) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(&linked.folder) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_code = entry.path().extension().is_some_and(|extension| extension == "rs");
        if entry.file_type().is_file() && !is_code && STEMS.iter().any(|stem| name.starts_with(stem)) {
            texts.push(read(entry.path())?);
        }
    }
    if texts.is_empty() {
        // Apache's text is the same for everyone. The others name a holder, who cannot be guessed.
        let is_apache = linked.license.split(" OR ").any(|choice| choice == "Apache-2.0");
        ensure!(is_apache, "{} ({}) comes without a licence file", linked.label, linked.license);
        texts.push(APACHE.trim_end().into());
    }
    Ok(texts)
}

fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").trim_end().into())
}

fn output(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} {}: {}", arguments.join(" "), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host() -> Result<String> {
        Ok(output("rustc", &["--print", "host-tuple"])?.trim().into())
    }

    #[test]
    fn every_linked_crate_stands_over_a_text_and_none_that_only_tests_use() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let libc = folder.path().join("libc");
        fs::write(&libc, "the terms of glibc")?;
        write_notices(folder.path(), &host()?, &[&libc.to_string_lossy()])?;

        let page = read(&folder.path().join(NOTICES))?;
        let sections = page.split(&format!("\n{}\n", "=".repeat(80))).collect::<Vec<_>>();
        let has = |label: &str, words: &str| {
            let mut parts = sections.iter().skip(1).filter_map(|section| section.split_once("\n---"));
            parts.any(|(labels, text)| labels.lines().any(|line| line.starts_with(label)) && text.contains(words))
        };
        for linked in linked_crates(&host()?)? {
            assert!(has(&linked.label, " "), "{}", linked.label);
        }
        assert!(has("tokio v", "Tokio Contributors"));
        assert!(has("ring v", "fiat-crypto"), "a file below the crate's root");
        assert!(has("kube v", "Apache License"), "a crate without a file");
        assert!(has("The GNU C Library", "the terms of glibc"));
        for absent in ["insta v", "mlua v", "serde_derive v", "planwatch-engine v"] {
            assert!(!page.lines().any(|line| line.starts_with(absent)), "{absent}");
        }
        assert!(read(&folder.path().join(RUST_NOTICES))?.contains("Rust Standard Library"));
        Ok(())
    }

    #[test]
    fn a_licence_that_names_a_holder_is_never_made_up() -> Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("license.rs"), "fn main() {}")?;
        for (license, is_known) in [("MIT OR Apache-2.0", true), ("MIT", false), ("Apache-2.0 AND ISC", false)] {
            let (label, source) = ("bare v1.0.0".into(), String::new());
            let found = texts(&Crate { label, license: license.into(), source, folder: folder.path().into() });
            assert_eq!(found.ok(), is_known.then(|| vec![APACHE.trim_end().to_owned()]), "{license}");
        }
        Ok(())
    }
}
