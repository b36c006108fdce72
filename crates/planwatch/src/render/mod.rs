//! Reports as text.

mod change;
mod chart;
pub mod clusters;
mod document;
mod effects;
pub mod explanation;
mod github;
mod headline;
pub mod history;
mod html;
mod markdown;
mod not_checked;
mod overview;
mod page;
mod plan_name;
mod post_mortem;
mod preview;
pub mod rollout;
pub mod table;
mod ticket;
pub mod wait;

use planwatch_engine::{Report, text};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::DoubleQuoted;

use crate::args::{Format, HistoryFormat};
use crate::console;
use crate::timeline::History;
use page::{DIM, Page};

/// Which of a report's two tables to print.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Findings,
    Steps,
}

impl View {
    fn write(self, page: &mut Page, report: &Report, wide: bool) {
        match self {
            Self::Findings => table::report(page, report, wide),
            Self::Steps => preview::report(page, report, wide),
        }
    }
}

pub fn print(report: &Report, view: View, format: Format) -> std::io::Result<()> {
    let output = match format {
        Format::Json => json(report)?,
        Format::Yaml => yaml(report)?,
        Format::Github => github::annotations(&[(None, Ok(report))]),
        Format::Markdown if view == View::Findings => markdown::report(report),
        Format::Markdown => markdown::document(&ticket::ticket(report)),
        Format::Html => html::document(&ticket::ticket(report)),
        Format::Table | Format::Wide => {
            let mut page = Page::default();
            view.write(&mut page, report, format == Format::Wide);
            if let Some(cluster) = &report.cluster {
                page.gap();
                page.heading(0, DIM, "Cluster", &cluster.to_string());
            }
            page.finish()
        }
    };
    console::print(&output, matches!(format, Format::Table | Format::Wide))
}

pub fn print_history(past: &History, format: HistoryFormat) -> std::io::Result<()> {
    let output = match format {
        HistoryFormat::Json => json(past)?,
        HistoryFormat::Yaml => yaml(past)?,
        HistoryFormat::Markdown => markdown::document(&post_mortem::post_mortem(past)),
        HistoryFormat::Html => html::document(&post_mortem::post_mortem(past)),
        HistoryFormat::Table | HistoryFormat::Wide => history::history(past, format == HistoryFormat::Wide),
    };
    console::print(&output, matches!(format, HistoryFormat::Table | HistoryFormat::Wide))
}

/// For a page that is read away from the run's own log.
fn age(report: &Report) -> Option<String> {
    report.taken_at.map(|time| format!("Judged from a snapshot of {}.", time.strftime("%Y-%m-%d %H:%M UTC")))
}

pub fn json(value: &impl Serialize) -> std::io::Result<String> {
    Ok(text::escape_active(&serde_json::to_string_pretty(value)?) + "\n")
}

/// The JSON's content, as YAML.
pub fn yaml(value: &impl Serialize) -> std::io::Result<String> {
    let document = serde_saphyr::to_string(&Yaml(&serde_json::to_value(value)?)).map_err(std::io::Error::other)?;
    Ok(text::escape_active(&document))
}

/// Puts each string that needs an escape in double quotes, the only style of YAML that has escapes.
struct Yaml<'a>(&'a Value);

impl Serialize for Yaml<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(words) if words.contains(text::is_active) => DoubleQuoted(words).serialize(to),
            Value::Array(items) => to.collect_seq(items.iter().map(Yaml)),
            Value::Object(fields) => to.collect_map(fields.iter().map(|(key, value)| (key, Yaml(value)))),
            other => other.serialize(to),
        }
    }
}
