//! Reports as text.

pub mod explanation;
pub mod github;
mod page;
pub mod preview;
mod rollout;
pub mod table;

use serde::Serialize;

pub fn json(value: &impl Serialize) -> std::io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// The JSON's content, as YAML.
pub fn yaml(value: &impl Serialize) -> std::io::Result<String> {
    serde_saphyr::to_string(&serde_json::to_value(value)?).map_err(std::io::Error::other)
}
