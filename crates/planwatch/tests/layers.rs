//! The compiler keeps crates from importing each other in a circle. This test does the same for the files of each crate.
//!
//! It follows each `use` within the crate through re-exports to the file that defines the name.
//! A `mod` declaration or a re-export is not an import, and `#[cfg(test)]` items are ignored.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use syn::{Attribute, Item, UseTree, Visibility};

type ModulePath = Vec<String>;
/// For each file, the files that it imports from, with the imported names.
type Graph = BTreeMap<PathBuf, BTreeMap<PathBuf, BTreeSet<String>>>;

const GLOB: &str = "*";

/// One leaf of a `use` tree.
struct Import {
    /// The name that it binds, or `GLOB`.
    name: String,
    path: Vec<String>,
    is_reexport: bool,
}

#[derive(Default)]
struct Module {
    file: PathBuf,
    defined: BTreeSet<String>,
    imports: Vec<Import>,
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<ModulePath, Module>,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let is_test = |attribute: &Attribute| attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test");
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg") && is_test(attribute))
}

fn defined_name(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        _ => None,
    }
}

fn child(path: &[String], name: &impl ToString) -> Vec<String> {
    [path, &[name.to_string()]].concat()
}

/// The name and the path of each leaf.
fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<(String, Vec<String>)> {
    let path = |name: &syn::Ident| if name == "self" { prefix.to_vec() } else { child(prefix, name) };
    match tree {
        UseTree::Path(step) => leaves(&step.tree, &child(prefix, &step.ident)),
        UseTree::Name(leaf) => vec![(path(&leaf.ident).pop().unwrap(), path(&leaf.ident))],
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), path(&leaf.ident))],
        UseTree::Glob(_) => vec![(GLOB.into(), prefix.to_vec())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, prefix)).collect(),
    }
}

impl Crate {
    fn read(src: &Path) -> Self {
        let mut this = Self::default();
        let root = ["lib.rs", "main.rs"].map(|name| src.join(name)).into_iter().find(|file| file.exists());
        this.read_file(src, &[], &root.unwrap());
        this
    }

    fn read_file(&mut self, src: &Path, path: &[String], file: &Path) {
        let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
        self.read_items(src, path, file, &items);
        // A macro may declare modules, as the catalogue does for the rules.
        let declares_modules = items.iter().any(|item| matches!(item, Item::Macro(call) if call.ident.is_none()));
        let entries = fs::read_dir(src.join(path.join("/"))).into_iter().flatten().filter(|_| declares_modules);
        for other in entries.map(|entry| entry.unwrap().path()) {
            let name = other.file_stem().unwrap().to_string_lossy();
            let is_declared = items.iter().any(|item| matches!(item, Item::Mod(module) if module.ident == name));
            if other.extension().is_some_and(|extension| extension == "rs") && other != file && !is_declared {
                self.read_file(src, &child(path, &name), &other);
            }
        }
    }

    fn read_items(&mut self, src: &Path, path: &[String], file: &Path, items: &[Item]) {
        self.modules.entry(path.to_vec()).or_default().file = file.strip_prefix(src).unwrap().into();
        for item in items {
            let module = self.modules.get_mut(path).unwrap();
            module.defined.extend(defined_name(item).map(ToString::to_string));
            match item {
                Item::Use(item) if !is_for_tests(&item.attrs) => {
                    let is_reexport = !matches!(item.vis, Visibility::Inherited);
                    let import = |(name, path)| Import { name, path, is_reexport };
                    module.imports.extend(leaves(&item.tree, &[]).into_iter().map(import));
                }
                Item::Mod(item) if !is_for_tests(&item.attrs) => {
                    let inner = child(path, &item.ident);
                    if let Some((_, items)) = &item.content {
                        self.read_items(src, &inner, file, items);
                    } else {
                        let directory = src.join(inner.join("/"));
                        let files = [directory.with_extension("rs"), directory.join("mod.rs")];
                        self.read_file(src, &inner, files.iter().find(|file| file.exists()).unwrap());
                    }
                }
                Item::Macro(call) if call.ident.is_none() => {
                    if let Ok(body) = call.mac.parse_body::<syn::File>() {
                        self.read_items(src, path, file, &body.items);
                    }
                }
                _ => {}
            }
        }
    }

    /// The module that a path names, or that defines the item that it names. `None` for a path into another crate.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<ModulePath> {
        let mut at = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                // A leading name is a child module or another crate.
                name if index == 0 => at = Some(child(&at, &name)).filter(|inner| self.modules.contains_key(inner))?,
                // A name that cannot be found comes from a macro's expansion.
                name => at = self.find(&at, name, &mut BTreeSet::new()).unwrap_or(at),
            }
            // What follows the name of a type is one of its variants.
            if segment.starts_with(char::is_uppercase) {
                break;
            }
        }
        Some(at)
    }

    fn find(&self, at: &[String], name: &str, visited: &mut BTreeSet<ModulePath>) -> Option<ModulePath> {
        let module = self.modules.get(at).filter(|_| visited.insert(at.to_vec()))?;
        let inner = child(at, &name);
        if self.modules.contains_key(&inner) {
            return Some(inner);
        }
        if module.defined.contains(name) {
            return Some(at.to_vec());
        }
        // A glob does not pass on the private imports of the module that it names.
        let is_behind_glob = visited.len() > 1;
        let visible = || module.imports.iter().filter(|import| import.is_reexport || !is_behind_glob);
        if let Some(import) = visible().find(|import| import.name == name) {
            return self.resolve(at, &import.path);
        }
        let mut globs = visible().filter(|import| import.name == GLOB);
        globs.find_map(|glob| self.find(&self.resolve(at, &glob.path)?, name, visited))
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (path, module) in &self.modules {
            for import in module.imports.iter().filter(|import| !import.is_reexport) {
                let target = self.resolve(path, &import.path).map(|at| &self.modules[&at].file);
                if let Some(target) = target.filter(|target| **target != module.file) {
                    let imports = graph.entry(module.file.clone()).or_default();
                    imports.entry(target.clone()).or_default().insert(import.name.clone());
                }
            }
        }
        graph
    }
}

/// The files on the shortest way from `start` back to itself.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a Path) -> Option<Vec<&'a Path>> {
    let (mut routes, mut visited) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(*route.last()?).into_iter().flat_map(BTreeMap::keys) {
            if next == start {
                return Some(route);
            }
            if visited.insert(next) {
                routes.push_back([&route[..], &[next.as_path()]].concat());
            }
        }
    }
    None
}

/// Describes a cycle for each file that is on one, with a line for each edge.
fn cycles(src: &Path) -> String {
    let graph = Crate::read(src).graph();
    let (mut text, mut printed) = (String::new(), BTreeSet::new());
    for cycle in graph.keys().filter_map(|start| shortest_cycle(&graph, start)) {
        if printed.insert(cycle.iter().copied().collect::<BTreeSet<_>>()) {
            for (from, to) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
                let names = graph[*from][*to].iter().map(String::as_str).collect::<Vec<_>>().join(", ");
                writeln!(text, "{} imports {names} from {}", from.display(), to.display()).unwrap();
            }
            text.push('\n');
        }
    }
    text
}

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    let mut report = String::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap().map(Result::unwrap) {
        let src = entry.path().join("src");
        let found = if src.is_dir() { cycles(&src) } else { String::new() };
        if !found.is_empty() {
            write!(report, "== {}\n{found}", entry.file_name().display()).unwrap();
        }
    }
    assert!(report.is_empty(), "these files import each other in a circle:\n{report}");
}

#[test]
fn a_cycle_is_found_through_reexports_globs_and_macros_but_not_through_tests() {
    let src = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(src.path().join(name), text).unwrap();
    write("lib.rs", "mod a; mod b; pub use b::*; pub use a::*;");
    write("a.rs", "use crate::B; pub struct A;");
    write("b.rs", "structs! { pub struct B; } #[cfg(test)] mod tests { use crate::A; }");
    assert_eq!(cycles(src.path()), "");
    write("b.rs", "use super::A; structs! { pub struct B; }");
    assert_eq!(cycles(src.path()), "a.rs imports B from b.rs\nb.rs imports A from a.rs\n\n");
}
