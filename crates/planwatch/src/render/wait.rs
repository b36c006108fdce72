//! `wait` for a person, and for a log.

use std::fmt::Write as _;

use jiff::Timestamp;
use planwatch_engine::{Finding, NotChecked, text};
use unicode_width::UnicodeWidthStr;

use super::not_checked::not_checked;
use super::page::{BOLD, DIM, PLAIN, Page};
use super::table;
use crate::wait::Line;

pub struct Ending<'a> {
    pub progress: Vec<Line>,
    /// By the Plan's name.
    pub findings: Vec<(String, &'a [Finding])>,
    pub not_checked: &'a [NotChecked],
    pub verdict: String,
}

pub fn ending(ending: &Ending) -> String {
    let mut page = Page::default();
    for lines in ending.progress.chunk_by(|a, b| a.plan == b.plan) {
        page.gap();
        lines.iter().filter(|line| !line.is_past).for_each(|line| draw(&mut page, line, usize::MAX));
        for (_, findings) in ending.findings.iter().filter(|(plan, _)| *plan == lines[0].plan) {
            table::findings(&mut page, findings, false);
        }
    }
    not_checked(&mut page, ending.not_checked);
    page.gap();
    page.line(0, BOLD, &ending.verdict);
    page.finish()
}

/// No line wraps and none scrolls away, so that moving up by their number finds the first again.
pub fn frame(lines: &[Line], columns: usize, rows: usize) -> String {
    let mut page = Page::default();
    let (shown, room): (Vec<&Line>, _) = (lines.iter().filter(|line| !line.is_past).collect(), rows.saturating_sub(2));
    shown.iter().take(room).for_each(|line| draw(&mut page, line, columns));
    if shown.len() > room {
        page.line(0, DIM, &fit(&format!("and {} more", shown.len() - room), columns));
    }
    page.finish()
}

fn draw(page: &mut Page, line: &Line, columns: usize) {
    let (indent, subject, style) = match line {
        _ if line.is_heading || line.plan.is_empty() => ("", &line.plan, BOLD),
        _ => ("  ", &line.node, PLAIN),
    };
    let space = if subject.is_empty() { "" } else { "   " };
    page.line(0, style, &fit(&format!("{indent}{subject}{space}{}{}", line.state, line.aside), columns));
}

/// Truncates a line so that it leaves the last column free. Some terminals wrap as soon as that column is written.
fn fit(words: &str, columns: usize) -> String {
    let words = text::plain(words);
    if words.width() < columns {
        return words;
    }
    // The ellipsis is two columns wide in some terminals.
    let Some(room) = columns.checked_sub(3) else { return String::new() };
    let ends = words.char_indices().map(|(at, _)| at).take_while(|at| words[..*at].width() <= room);
    format!("{}…", &words[..ends.last().unwrap_or(0)])
}

pub fn log(lines: &[Line], now: Timestamp) -> String {
    lines.iter().fold(String::new(), |mut log, Line { plan, node, state, aside, .. }| {
        let subject: Vec<&str> = [plan, node].into_iter().filter(|part| !part.is_empty()).map(|part| &**part).collect();
        let colon = if subject.is_empty() { "" } else { ": " };
        let _ = writeln!(log, "{now:.0} {}", text::plain(&format!("{}{colon}{state}{aside}", subject.join(" "))));
        log
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_fits_any_terminal_and_a_clusters_words_stay_text() {
        let state = "\x1b[2J\n::error::宽宽宽".repeat(20);
        let lines = vec![Line { plan: "plan".into(), node: "node".into(), state, ..Line::default() }; 40];
        for (columns, rows) in [(80, 24), (20, 5), (1, 2), (500, 100)] {
            let drawn = frame(&lines, columns, rows);
            assert!(!drawn.contains("\x1b[2J"));
            let drawn = anstream::adapter::strip_str(&drawn).to_string();
            assert_eq!(drawn.lines().count(), 40.min(rows - 1));
            assert!(drawn.lines().all(|line| line.chars().count() + line.matches('宽').count() < columns), "{drawn}");
        }
        let logged = log(&lines, Timestamp::UNIX_EPOCH);
        assert!(logged.lines().count() == 40 && !logged.contains('\x1b'), "{logged}");
    }
}
