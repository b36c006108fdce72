//! `check` for a pull request's comment or a job summary, and documents for a ticket.
//!
//! Text from a cluster appears only in code spans and fences. Anywhere else GitHub would make mentions and links of them,
//! however they were escaped.

use std::cmp::Reverse;

use planwatch_engine::{Finding, Reason, Report, Severity, text};

use super::document::Block;
use super::headline::headline;
use super::overview::{Answer, overview};
use super::page::Page;
use super::{change, not_checked, rollout, table};

/// GitHub refuses a comment of more than 65,536 characters. The rest is for what a workflow puts around it.
const MOST_BYTES: usize = 60_000;
/// What the headings and the notes on omissions of one report may take.
const FRAME_BYTES: usize = 600;

/// More backticks than any run in the text.
fn delimiter(words: &str, least: usize) -> String {
    let longest = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn span(words: &str) -> String {
    let words = text::clip(&text::plain(words), 400);
    let (ticks, pad) = (delimiter(&words, 1), if words.contains('`') || words.is_empty() { " " } else { "" });
    format!("{ticks}{pad}{words}{pad}{ticks}")
}

fn fence(page: Page) -> String {
    let words = anstream::adapter::strip_str(&page.finish()).to_string();
    let ticks = delimiter(&words, 3);
    format!("{ticks}text\n{words}{ticks}\n")
}

fn item(words: &str) -> String {
    format!("- {}\n", span(words))
}

/// As many whole blocks as fit in `room`, under a heading.
fn section(heading: &str, blocks: &[String], mut room: usize) -> String {
    if blocks.is_empty() {
        return String::new();
    }
    let fits = |block: &&String| room.checked_sub(block.len()).map(|left| room = left).is_some();
    let shown: Vec<&str> = blocks.iter().filter(fits).map(String::as_str).collect();
    let rest = match blocks.len() - shown.len() {
        0 => String::new(),
        left_out => format!("\n… and {left_out} more, which `-o wide` shows.\n"),
    };
    format!("\n{heading}\n\n{}{rest}", shown.concat().trim_start())
}

/// No line of a log is given: it may hold a secret, and a comment is mailed around.
fn finding(owner: Option<&String>, found: &Finding) -> String {
    let mut page = Page::default();
    let nodes = if found.nodes.is_empty() { String::new() } else { format!("{}: ", text::some(&found.nodes, 6)) };
    page.paragraph(0, super::page::PLAIN, &format!("{nodes}{}", found.detail));
    page.evidence(0, found);
    page.fixes_at(0, found, false);
    let accepted = if found.accepted.is_some() { " (accepted)" } else { "" };
    let owner = owner.map(|plan| format!(" in {}", span(plan))).unwrap_or_default();
    let place = found.location.as_ref().filter(|place| place.file != "<stdin>");
    let place = place.map(|place| format!(", {}", span(&format!("{}:{}", place.file, place.line)))).unwrap_or_default();
    format!("\n**{} {}**{accepted}{owner}{place}\n\n{}", found.severity, found.reason, fence(page))
}

fn verdict(report: &Report) -> String {
    let count = |severity| (report.all_findings().filter(|found| found.severity == severity).count(), severity);
    let counts = [count(Severity::Error), count(Severity::Warning)].into_iter().filter(|(count, _)| *count > 0);
    match text::list(counts.map(|(count, severity)| text::count(count, &severity.to_string()))) {
        _ if report.plans.is_empty() && report.preview.is_none() => "no Plan was checked".into(),
        none if none.is_empty() => "no error or warning".into(),
        some => some,
    }
}

/// `level` is the `#`s of its headings. The findings get whatever room the short sections leave.
fn sections(report: &Report, level: &str, room: usize) -> String {
    let names: Vec<String> = report.plans.iter().map(|plan| table::name(report, plan)).collect();
    let plans = report.plans.iter().zip(&names).map(|(plan, name)| {
        let risks = plan.risks_passed.map(|passed| passed.to_string()).unwrap_or_default();
        let parts = [rollout::summary(plan), headline(plan), risks].into_iter().filter(|part| !part.is_empty());
        format!("- {}: {}\n", span(name), parts.map(|part| span(&part)).collect::<Vec<_>>().join(", "))
    });
    let of_plans = report
        .plans
        .iter()
        .zip(&names)
        .flat_map(|(plan, name)| plan.findings.iter().map(move |found| (Some(name), found)));
    let all = of_plans.chain(report.findings.iter().map(|found| (None, found)));
    let (outages, mut findings): (Vec<_>, Vec<_>) = all.partition(|(_, found)| found.reason == Reason::WorkloadOutage);
    findings.sort_by_key(|(_, found)| Reverse(found.severity));

    let room = room.saturating_sub(FRAME_BYTES);
    let short = |title: &str, blocks: Vec<String>| section(&format!("{level} {title}"), &blocks, room / 8);
    let before = short("This change", change::lines(report).iter().map(|line| item(line)).collect())
        + &short("Plans", plans.collect());
    let after = short("What goes down", outages.iter().map(|(_, found)| item(&found.message)).collect())
        + &short("Not checked", not_checked::lines(&report.not_checked).iter().map(|line| item(line)).collect());
    let findings: Vec<String> = findings.into_iter().map(|(owner, found)| finding(owner, found)).collect();
    let findings = section(&format!("{level} Findings"), &findings, room.saturating_sub(before.len() + after.len()));
    before + &findings + &after
}

pub fn report(report: &Report) -> String {
    let context = report.cluster.as_ref().and_then(|cluster| cluster.context.as_ref());
    let title = format!(
        "## planwatch{}: {}\n",
        context.map(|name| format!(" on {}", span(name))).unwrap_or_default(),
        verdict(report)
    );
    let title = title + &super::age(report).map(|age| format!("\n{age}\n")).unwrap_or_default();
    let body = sections(report, "###", MOST_BYTES - title.len());
    title + &body
}

pub fn clusters(answers: &[Answer]) -> String {
    let rows: Vec<String> = answers
        .iter()
        .map(|answer| {
            let cells = overview(answer).into_iter().filter(|cell| cell != "-");
            format!("- {}\n", cells.map(|cell| span(&cell)).collect::<Vec<_>>().join(", "))
        })
        .collect();
    let title = format!("## planwatch on {}", text::count(answers.len(), "cluster"));
    let head = section(&title, &rows, MOST_BYTES / 3).trim_start().to_owned();
    let mut answered: Vec<&Answer> = answers.iter().filter(|answer| answer.error.is_none()).collect();
    answered.sort_by_key(|answer| Reverse(answer.report.all_findings().map(|found| found.severity).max()));
    // A useful report needs a few thousand bytes. With very many clusters, show those with the worst findings.
    let room = MOST_BYTES - head.len();
    let share = (room / answered.len().max(1)).max(4000);
    let reports: Vec<String> = answered
        .iter()
        .map(|answer| {
            let title = format!("\n### {}: {}\n", span(&answer.context), verdict(&answer.report));
            let body = sections(&answer.report, "####", share.saturating_sub(title.len()));
            title + &body
        })
        .collect();
    head + &section("---", &reports, room)
}

/// A `|` ends a table's cell even inside a code span, and some readers let a backslash cancel its escape.
fn cell(words: &str) -> String {
    if words.is_empty() { String::new() } else { span(words).replace("\\|", "\\ |").replace('|', "\\|") }
}

pub fn document(blocks: &[Block]) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let block = |block: &Block| {
        Some(match block {
            Block::Heading(level, words, name) if name.is_empty() => format!("{} {words}\n", "#".repeat(*level)),
            Block::Heading(level, words, name) => format!("{} {words} {}\n", "#".repeat(*level), span(name)),
            Block::Note(words) => format!("{words}\n"),
            Block::Facts(facts) => {
                let given = facts.iter().filter(|(_, value)| !value.is_empty());
                given.map(|(label, value)| format!("- {label}: {}\n", span(value))).collect::<Vec<_>>().concat()
            }
            Block::Table(header, rows) => {
                let rows = rows.iter().map(|row| line(&row.iter().map(|words| cell(words)).collect::<Vec<_>>()));
                format!("| {} |\n{}|\n{}", header.join(" | "), "|---".repeat(header.len()), rows.collect::<String>())
            }
            Block::Text(words) => format!("{ticks}text\n{words}{ticks}\n", ticks = delimiter(words, 3)),
            Block::Chart(_) => return None,
        })
    };
    blocks.iter().filter_map(block).collect::<Vec<_>>().join("\n")
}
