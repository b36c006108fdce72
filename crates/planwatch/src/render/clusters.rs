//! The reports of several clusters.

use serde::Serialize;

use super::document::Block;
pub use super::overview::Answer;
use super::overview::overview;
use super::page::{BOLD, DIM, Page};
use super::{View, github, html, markdown, ticket};
use crate::args::Format;
use crate::console;

#[derive(Serialize)]
struct Clusters<'a> {
    clusters: &'a [Answer],
}

pub fn print(answers: &[Answer], view: View, format: Format) -> std::io::Result<()> {
    let output = match format {
        Format::Json => super::json(&Clusters { clusters: answers })?,
        Format::Yaml => super::yaml(&Clusters { clusters: answers })?,
        Format::Markdown if view == View::Findings => markdown::clusters(answers),
        Format::Markdown => markdown::document(&tickets(answers)),
        Format::Html => html::document(&tickets(answers)),
        Format::Github => {
            let checked = answers
                .iter()
                .map(|answer| (Some(&*answer.context), answer.error.as_deref().map_or(Ok(&answer.report), Err)));
            github::annotations(&checked.collect::<Vec<_>>())
        }
        Format::Table | Format::Wide => tables(answers, view, format == Format::Wide),
    };
    console::print(&output, matches!(format, Format::Table | Format::Wide))
}

fn tables(answers: &[Answer], view: View, wide: bool) -> String {
    let mut page = Page::default();
    page.columns(0, ["CONTEXT", "VERSIONS", "PROGRESS", "ROOT CAUSE"], answers.iter().map(overview));
    for Answer { context, report, .. } in answers.iter().filter(|answer| answer.error.is_none()) {
        page.gap();
        page.line(0, BOLD, &format!("━━ {context} ━━"));
        report.cluster.iter().filter(|_| wide).for_each(|cluster| page.line(0, DIM, &cluster.server));
        view.write(&mut page, report, wide);
    }
    page.finish()
}

fn tickets(answers: &[Answer]) -> Vec<Block> {
    let of_one = |answer: &Answer| match &answer.error {
        Some(why) => {
            vec![Block::Heading(1, "Not checked", answer.context.clone()), Block::Facts(vec![("Why", why.clone())])]
        }
        None => ticket::ticket(&answer.report),
    };
    answers.iter().flat_map(of_one).collect()
}
