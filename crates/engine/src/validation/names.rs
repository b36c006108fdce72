//! The forms that Kubernetes demands of names.

use crate::model::is_subdomain;

pub(super) fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && is_subdomain(name)
}

/// Whether it can be a key of a Secret or a `ConfigMap`.
pub(super) fn is_data_key(key: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    (1..=253).contains(&key.len()) && key.chars().all(is_allowed) && key != "." && !key.starts_with("..")
}

pub(super) fn steps_back(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

/// The text with `-` for each run of characters that are neither letters, digits nor among `kept`.
pub(super) fn dashed(text: &str, kept: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !kept.contains(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").trim_matches(|c: char| !c.is_ascii_alphanumeric()).into()
}
