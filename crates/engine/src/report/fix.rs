//! What to change.

use std::fmt::Display;

use planwatch_cluster::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::causes::cause::Aside;
use crate::report::caution::Caution;
use crate::report::edit::Edit;
use crate::wording::fixes::by_setting;

/// A JSON merge patch for the Plan, or a command, or both when the command applies the patch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Fix {
    pub description: String,
    /// The lines to write into the Plan's file, as YAML.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The command to run once `lines` have been applied from a file. `command` already ends with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub afterwards: Option<String>,
    /// What else to know before applying it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
    /// Applying it can lose data, in the way that `caution` says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub loses_data: bool,
    #[serde(skip)]
    pub trial: Aside<Trial>,
}

/// What must be tried before a fix is offered.
#[derive(Clone, Debug, Default)]
pub enum Trial {
    /// Its patch, if it has one.
    #[default]
    Patch,
    Edit(Edit),
    /// The rehearsal has already tried it.
    Passed,
}

/// A description is a `Purpose`, except in `wording/`, which describes the remedies of a drain itself.
impl Fix {
    /// One that only says what to do.
    pub(crate) fn advice(description: impl Display) -> Self {
        Self { description: description.to_string(), ..Self::default() }
    }

    pub(crate) fn command(description: impl Display, command: String) -> Self {
        Self { description: description.to_string(), command: Some(command), ..Self::default() }
    }

    pub(crate) fn edit(description: impl Display, edit: Edit) -> Self {
        let fix = Self::command(description, edit.command());
        Self { trial: Aside(Trial::Edit(edit)), ..fix }
    }

    /// Adds a sentence to its caution.
    pub(crate) fn warn(&mut self, sentence: Option<String>) {
        self.caution = self.caution.take().into_iter().chain(sentence).reduce(|first, next| format!("{first} {next}"));
    }

    pub(crate) fn with_cautions(mut self, cautions: impl IntoIterator<Item = Caution>) -> Self {
        cautions.into_iter().for_each(|caution| self.warn(Some(caution.to_string())));
        self
    }

    /// A patch of the Plan's spec.
    pub(crate) fn spec(description: impl Display, lines: impl IntoIterator<Item = String>, spec: Value) -> Self {
        let patch = Value::Object([("spec".to_owned(), spec)].into_iter().collect());
        Self {
            description: description.to_string(),
            lines: lines.into_iter().collect(),
            patch: Some(patch),
            ..Self::default()
        }
    }

    /// A patch that sets one field, given by its dotted path under `spec`.
    pub(crate) fn set(purpose: impl Display, path: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        let line = format!("{}: {}", path.rsplit('.').next().unwrap_or(path), text::flow(&value));
        let spec = path.rsplit('.').fold(value, |inner, key| serde_json::json!({ key: inner }));
        Self::spec(by_setting(&purpose, path), [line], spec)
    }
}
