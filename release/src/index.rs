//! The krew manifest and the checksums of a folder of release files.

use std::{collections::BTreeMap, fmt::Write, fs, path::Path};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

/// krew wants the file to have the plugin's name.
const MANIFEST: &str = "planwatch.yaml";
const SUMS: &str = "SHA256SUMS";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes a krew manifest for the archives in `folder`, then the checksum of every file there.
pub fn write_index(folder: &Path, homepage: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ":/._~-".contains(letter);
    ensure!(homepage.starts_with("https://") && homepage.chars().all(is_plain), "{homepage:?} is no plain https URL");
    let homepage = homepage.trim_end_matches('/');

    let mut platforms = String::new();
    for (name, digest) in digests(folder)? {
        let platform = name.strip_prefix("planwatch-").and_then(|rest| rest.strip_suffix(".tar.gz")?.split_once('-'));
        let Some((os, arch)) = platform else { continue };
        write!(
            platforms,
            r#"  - selector:
      matchLabels: {{os: {os}, arch: {arch}}}
    uri: {homepage}/releases/download/v{VERSION}/{name}
    sha256: "{digest}"
    bin: kubectl-planwatch
    files:
    - {{from: kubectl-planwatch, to: .}}
    - {{from: LICENSE, to: .}}
    - {{from: THIRD-PARTY-NOTICES*, to: .}}
"#
        )?;
    }
    ensure!(!platforms.is_empty(), "{} holds no archive: run `make dist`", folder.display());
    let manifest = format!(
        "apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: planwatch
spec:
  version: v{VERSION}
  homepage: {homepage}
  shortDescription: Rehearse and diagnose system-upgrade Plans
  description: |
    Says whether a rollout of Rancher's system-upgrade-controller will finish,
    what it will disrupt, why it stopped, and what to change.
  platforms:
{platforms}"
    );
    fs::write(folder.join(MANIFEST), manifest)?;

    let mut sums = String::new();
    for (name, digest) in digests(folder)? {
        writeln!(sums, "{digest}  {name}")?;
    }
    Ok(fs::write(folder.join(SUMS), sums)?)
}

/// By the file's name.
fn digests(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let bytes = fs::read(entry.path()).with_context(|| format!("cannot read {}", entry.path().display()))?;
        let mut hex = String::new();
        for byte in Sha256::digest(bytes) {
            write!(hex, "{byte:02x}")?;
        }
        digests.insert(entry.file_name().to_string_lossy().into_owned(), hex);
    }
    digests.remove(SUMS);
    Ok(digests)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const HOMEPAGE: &str = "https://example.com/planwatch/";
    /// The SHA-256 of "abc" and of nothing.
    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

    #[test]
    fn each_archive_is_a_platform_with_its_own_digest_and_a_second_run_changes_nothing() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let read = |name: &str| fs::read_to_string(folder.path().join(name));
        fs::write(folder.path().join("planwatch-linux-amd64.tar.gz"), "abc")?;
        fs::write(folder.path().join("planwatch-linux-arm64.tar.gz"), "")?;
        fs::write(folder.path().join("planwatch-0.2.0.tgz"), "abc")?;
        write_index(folder.path(), HOMEPAGE)?;

        let manifest: Value = serde_saphyr::from_str(&read(MANIFEST)?)?;
        let platforms = manifest["spec"]["platforms"].as_array().context("no platforms")?;
        assert_eq!(platforms.len(), 2);
        for (platform, (arch, digest)) in platforms.iter().zip([("amd64", ABC), ("arm64", EMPTY)]) {
            assert_eq!(platform["selector"]["matchLabels"]["arch"], arch);
            assert_eq!(platform["sha256"], digest);
            assert_eq!(
                platform["uri"],
                format!("{HOMEPAGE}releases/download/v{VERSION}/planwatch-linux-{arch}.tar.gz")
            );
        }
        let sums = read(SUMS)?;
        assert!(sums.starts_with(&format!("{ABC}  planwatch-0.2.0.tgz\n")) && sums.lines().count() == 4, "{sums}");
        write_index(folder.path(), HOMEPAGE)?;
        assert_eq!(read(SUMS)?, sums);
        Ok(())
    }

    #[test]
    fn a_folder_without_an_archive_and_a_homepage_that_is_no_url_are_refused() -> Result<()> {
        let folder = tempfile::tempdir()?;
        for (homepage, why) in [(HOMEPAGE, "holds no archive"), ("", "URL"), ("https://example.com/a b", "URL")] {
            let error = write_index(folder.path(), homepage).err().context("accepted")?;
            assert!(error.to_string().contains(why), "{error}");
        }
        Ok(())
    }
}
