//! Reads objects from files, folders and standard input, as users really save them.

mod assemble;
mod document;
mod documents;
mod kustomization;
mod lines;
mod objects;
mod raw;
mod saved;
mod schema;
mod snippet;
mod template;
mod yaml;

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use assemble::{Assembled, Origins};
use document::{Document, Fault};
use kustomization::Kustomization;
use objects::{Collected, Found, Head};
use planwatch_engine::{Answer, Key, Kind, NotChecked};
pub use saved::{header as snapshot_header, items as snapshot_items};
use template::{has_directive, has_placeholder};
use yaml::{MOST_ALIASED, MOST_ALIASED_BYTES, MOST_DEPTH};

/// The most that one file may hold. It admits a dump of 5,000 nodes.
pub const MOST_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {file}: {source}")]
    Unreadable { file: String, source: io::Error },
    #[error("{file} is not valid YAML or JSON: {why}")]
    Malformed { file: String, why: String },
    #[error("{file} is past the limits of {mib} MiB, {MOST_DEPTH} levels and {MOST_ALIASED} values or {aliased} MiB from aliases: {why}", mib = MOST_BYTES >> 20, aliased = MOST_ALIASED_BYTES >> 20)]
    TooBig { file: String, why: String },
    #[error("{file} is a template: render it first, as in `helm template CHART | planwatch check -f -`")]
    Template { file: String },
    #[error("cannot use {file}: {why}")]
    Unusable { file: String, why: String },
}

/// What the files held, in the order in which they were given.
#[derive(Clone, Default)]
pub struct Input {
    files: Vec<File>,
    saved: Option<saved::Saved>,
    skipped: Vec<NotChecked>,
    bound: Vec<String>,
    settings: Vec<(Key, Answer)>,
    kustomizations: Vec<Kustomization>,
}

#[derive(Clone)]
struct File {
    name: String,
    /// Kept only where a finding may need to point into it.
    text: String,
    objects: Vec<Found>,
}

/// A file larger than this is a dump, in which nobody edits a line.
const MOST_QUOTED_BYTES: usize = 4 << 20;

/// `-` is standard input. A folder is searched to any depth for `.yaml`, `.yml` and `.json`, hidden entries aside,
/// and through symbolic links.
pub fn read(paths: &[PathBuf]) -> Result<Input, Error> {
    let mut input = Input::default();
    for path in paths {
        let name = path.display().to_string();
        if name == "-" {
            input.add("<stdin>", &text("<stdin>", Ok(io::stdin()))?)?;
        } else if path.is_dir() {
            input.add_folder(path)?;
        } else {
            input.add(&name, &file_text(path)?)?;
            input.add_kustomization_beside(path);
        }
    }
    Ok(input)
}

/// The text of a file that was not asked for, and so may be missing or anything but a file.
fn text_if_any(path: &Path) -> Option<String> {
    path.is_file().then(|| file_text(path).ok())?
}

fn is_dangling(path: &Path) -> bool {
    path.is_symlink() && matches!(path.try_exists(), Ok(false))
}

fn refusal(file: &str, text: &str, fault: Fault) -> Error {
    let file = file.to_owned();
    match fault {
        Fault::TooBig(why) => Error::TooBig { file, why },
        Fault::Unusable(why) => Error::Unusable { file, why },
        Fault::Template => Error::Template { file },
        Fault::Malformed { line, .. } if has_directive(text, line) => Error::Template { file },
        Fault::Malformed { why, line } if has_placeholder(text, line) => {
            Error::Malformed { file, why: format!("{why}; put the ${{…}} in quotes, or fill it in first") }
        }
        Fault::Malformed { why, .. } => Error::Malformed { file, why },
    }
}

fn too_long(file: &str) -> Error {
    Error::TooBig { file: file.into(), why: "it is too long".into() }
}

fn file_text(path: &Path) -> Result<String, Error> {
    let name = path.display().to_string();
    if path.metadata().is_ok_and(|file| file.len() > MOST_BYTES as u64) {
        return Err(too_long(&name));
    }
    text(&name, std::fs::File::open(path))
}

fn text(file: &str, from: io::Result<impl Read>) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read = from.and_then(|from| from.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|source| Error::Unreadable { file: file.into(), source })? > MOST_BYTES {
        return Err(too_long(file));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Input {
    /// Whether the files hold a Plan. Beside a snapshot it is the other files that must.
    pub fn has_plan(&self) -> bool {
        let saved = self.saved.iter().filter(|_| self.files.len() == 1).flat_map(|saved| &saved.objects);
        self.files.iter().flat_map(|file| &file.objects).chain(saved).any(|found| found.kind == Kind::Plan)
    }

    pub fn has_snapshot(&self) -> bool {
        self.saved.is_some()
    }

    /// A commit hook is given only the files that changed, without their Kustomization.
    fn add_kustomization_beside(&mut self, file: &Path) {
        for path in kustomization::FILE_NAMES.map(|name| file.with_file_name(name)) {
            _ = documents::each(&text_if_any(&path).unwrap_or_default(), |document| {
                self.kustomizations.extend(Kustomization::read(&path, document.json, text_if_any));
                Ok(())
            });
        }
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        let (before, mut seen) = (self.files.len(), HashSet::new());
        for entry in
            entries.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                // A link that leads nowhere, or back up, hides no file.
                Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(is_dangling) => continue,
                Err(error) => {
                    return Err(Error::Unreadable { file: folder.display().to_string(), source: error.into() });
                }
            };
            let wanted = path.extension().is_some_and(|extension| {
                ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
            });
            if !wanted || !path.is_file() || path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                continue;
            }
            let text = file_text(&path)?;
            match self.add(&path.display().to_string(), &text) {
                // A folder may hold anything else, even broken. Only a file that may hold a Plan must be read.
                Err(error) if !text.contains("upgrade.cattle.io") && !text.contains("planwatch.dev") => {
                    self.skipped.push(NotChecked::in_files(error.to_string(), None));
                }
                outcome => outcome?,
            }
        }
        // An empty folder is still an input that should have held a Plan.
        if self.files.len() == before {
            self.add(&folder.display().to_string(), "")?;
        }
        Ok(())
    }

    /// Reads one file's text.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let file = || name.to_owned();
        let (mut collected, mut index) = (Collected::default(), 0);
        let take = |Document { json, flaw }: Document| {
            let (head, before) = (Head::of(json, ("", "")), collected.found.len() + collected.strays.len());
            if !saved::is_snapshot(&head) {
                if matches!(&*head.kind, "" | "Kustomization" | "Component") {
                    self.kustomizations.extend(Kustomization::read(Path::new(name), json, text_if_any));
                }
                objects::collect(&head, (index, ""), &mut collected)?;
            } else if self.saved.is_none() {
                self.saved = Some(saved::Saved::read(json, head.items)?);
            } else {
                return Err(Fault::Unusable("only one snapshot can be read at a time".into()));
            }
            index += 1;
            flaw.filter(|_| head.is_of_suc() || collected.found.len() + collected.strays.len() > before)
                .map_or(Ok(()), Err)
        };
        documents::each(text, take).map_err(|fault| refusal(name, text, fault))?;
        let Collected { found: objects, strays, bound, settings, .. } = collected;
        self.settings.extend(settings);
        self.bound.extend(bound);
        self.skipped.extend(strays.into_iter().map(|(index, kind)| {
            let (number, api_version, kind) = (index + 1, kind.api_version(), kind.name());
            let why = format!(
                "document {number} of {name} looks like a {kind}, but lacks apiVersion {api_version} or kind {kind}"
            );
            NotChecked::in_files(why, None)
        }));
        // Without one of its nodes, every verdict on a cluster is in doubt.
        if let Some((key, why)) =
            objects.iter().filter(|found| found.kind == Kind::Node).find_map(|found| found.object.as_ref().err())
        {
            return Err(Error::Unusable { file: file(), why: format!("Node {key}: {why}") });
        }
        let quoted = text.len() <= MOST_QUOTED_BYTES && objects.iter().any(|found| found.kind == Kind::Plan);
        self.files.push(File { name: file(), text: if quoted { text.into() } else { String::new() }, objects });
        Ok(())
    }
}
