//! Reads objects from YAML and JSON files.

mod objects;
mod yaml;

use std::io::Read;
use std::path::{Path, PathBuf};

pub(crate) use objects::decode_traced;
use planwatch_engine::Snapshot;
pub(crate) use yaml::Lean;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {file}: {source}")]
    Unreadable { file: String, source: std::io::Error },
    #[error("{file} is not valid YAML or JSON: {why}")]
    Malformed { file: String, why: String },
}

pub fn read(paths: &[PathBuf]) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot::default();
    for path in paths {
        let file = path.display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(Path::new(path))
            .and_then(|mut from| from.read_to_end(&mut bytes))
            .map_err(|source| Error::Unreadable { file: file.clone(), source })?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let mut found = Vec::new();
        for yaml::Lean(document) in
            yaml::parse(&text).map_err(|error| Error::Malformed { file, why: error.to_string() })?
        {
            objects::collect(document, ("", ""), Vec::new(), &mut found);
        }
        for objects::Found { kind, object, .. } in found {
            match object {
                Ok(object) => snapshot.insert(object),
                Err((key, why)) => snapshot.insert_undecodable(kind, key, why),
            };
        }
    }
    Ok(snapshot)
}
