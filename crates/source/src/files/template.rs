//! Tells an unrendered template from a broken file.

use serde_json::Value;

/// Whether a template's `{{` comes before the place where parsing failed, or just after.
pub(super) fn has_directive(text: &str, failed_at: usize) -> bool {
    text.lines()
        .take(failed_at + 1)
        .any(|line| !line.trim_start().starts_with('#') && ["{{ ", "{{-", "{{."].iter().any(|mark| line.contains(mark)))
}

/// A template whose directives are all in quotes is valid YAML. A script in `args` may have a `{{` of its own.
pub(super) fn is_templated(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{"),
        Value::Array(items) => items.iter().any(is_templated),
        Value::Object(map) => map.iter().any(|(key, item)| {
            !matches!(key.as_str(), "args" | "command" | "envs" | "annotations" | "status") && is_templated(item)
        }),
        _ => false,
    }
}

/// Whether parsing failed on a line with a `${…}`, whose braces YAML reads as a map inside `{}` or `[]`.
pub(super) fn has_placeholder(text: &str, failed_at: usize) -> bool {
    text.lines().zip(1..).any(|(line, number)| number == failed_at && line.contains("${"))
}
