//! Reports as text.

mod page;
pub mod table;

use serde::Serialize;

pub fn json(value: &impl Serialize) -> std::io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
