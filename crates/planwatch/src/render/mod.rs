//! Reports as text.

mod change;
pub mod clusters;
pub mod explanation;
mod github;
mod headline;
pub mod history;
mod markdown;
mod not_checked;
mod page;
mod preview;
pub mod rollout;
pub mod table;
pub mod wait;

use planwatch_engine::Report;
use serde::Serialize;

use crate::args::Format;
use crate::console;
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
        Format::Markdown => markdown::report(report),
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

/// For a page that is read away from the run's own log.
fn age(report: &Report) -> Option<String> {
    report.taken_at.map(|time| format!("Judged from a snapshot of {}.", time.strftime("%Y-%m-%d %H:%M UTC")))
}

pub fn json(value: &impl Serialize) -> std::io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// The JSON's content, as YAML.
pub fn yaml(value: &impl Serialize) -> std::io::Result<String> {
    serde_saphyr::to_string(&serde_json::to_value(value)?).map_err(std::io::Error::other)
}
