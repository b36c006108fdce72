//! A page of terminal output. All text goes through here, so that text from a cluster cannot inject escape codes.

use std::fmt::Write as _;
use std::io::Write as _;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clap::builder::styling::{AnsiColor, Style};
use planwatch_engine::{Finding, Fix, Location, Severity, text};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 100;
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

#[derive(Default)]
pub struct Page(String);

pub fn style(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Info => AnsiColor::Cyan.on_default(),
    }
}

impl Page {
    pub fn finish(self) -> String {
        self.0
    }

    /// Ends a block with one empty line.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// One line that is never wrapped, such as a command.
    pub fn line(&mut self, indent: usize, style: Style, words: &str) {
        self.heading(indent, style, words, "");
    }

    pub fn heading(&mut self, indent: usize, style: Style, title: &str, rest: &str) {
        let space = if rest.is_empty() { "" } else { "   " };
        let _ = writeln!(self.0, "{:indent$}{style}{}{style:#}{space}{}", "", text::plain(title), text::plain(rest));
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, words: &str) {
        self.hanging(indent, "", style, words);
    }

    /// A paragraph to the right of a label.
    pub fn hanging(&mut self, indent: usize, label: &str, style: Style, words: &str) {
        let (mut label, words) = (text::plain(label), text::plain(words));
        let label_width = label.width();
        // Lines break only at spaces, so that a name or a URL can be copied whole.
        let options = Options::new(WIDTH - (indent + label_width).min(WIDTH / 2))
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        for line in textwrap::wrap(&words, options) {
            let _ = writeln!(self.0, "{:indent$}{label}{style}{line}{style:#}", "");
            label = " ".repeat(label_width);
        }
    }

    /// Aligned columns under a header.
    pub fn columns<const N: usize>(
        &mut self,
        indent: usize,
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let mut table = tabwriter::TabWriter::new(Vec::new()).padding(3);
        let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
        let used: Vec<usize> = (0..N).filter(|at| rows.iter().any(|row| !row[*at].is_empty())).collect();
        for row in &rows {
            // Writing to a Vec cannot fail.
            let _ = writeln!(table, "{}", used.iter().map(|at| text::plain(&row[*at])).collect::<Vec<_>>().join("\t"));
        }
        let aligned = table.into_inner().unwrap_or_default();
        for (at, line) in String::from_utf8_lossy(&aligned).lines().enumerate() {
            self.line(indent, if at == 0 { DIM } else { PLAIN }, line.trim_end());
        }
    }

    /// A finding's heading and cause.
    pub fn finding(&mut self, finding: &Finding, wide: bool) {
        self.gap();
        let accepted = if finding.accepted.is_some() { " (accepted)" } else { "" };
        let nodes = text::some(&finding.nodes, if wide { 50 } else { 6 });
        self.heading(2, style(finding.severity), &format!("{} {}{accepted}", finding.severity, finding.reason), &nodes);
        self.paragraph(4, PLAIN, &finding.detail);
        // Without a field, the place is only the Plan's name.
        let is_at_fault = finding.severity > Severity::Info && !finding.field.is_empty();
        finding.location.iter().filter(|_| is_at_fault).for_each(|place| self.snippet(place));
        self.evidence(4, finding);
        self.log(&finding.log, finding.hidden_log_lines);
    }

    /// The last lines of a container's log, or how to see them.
    pub fn log(&mut self, lines: &[String], hidden: Option<usize>) {
        if hidden.is_some() {
            self.line(4, DIM, "The log may hold secrets, so it is shown only on a terminal or with --show-logs.");
        } else if !lines.is_empty() {
            self.line(4, DIM, "The log ends:");
            for line in lines {
                self.line(6, DIM, &format!("| {line}"));
            }
        }
    }

    pub fn evidence(&mut self, indent: usize, finding: &Finding) {
        if let Some(evidence) = &finding.evidence {
            self.paragraph(indent, DIM, &format!("Seen: {evidence}"));
        }
    }

    fn snippet(&mut self, place: &Location) {
        let (source, file) = (text::clip(&text::plain(place.text.trim_end()), 160), text::plain(&place.file));
        let marked = AnnotationKind::Primary.span(source.len() - source.trim_start().len()..source.len());
        let snippet = Snippet::source(&source).line_start(place.line).path(&file).annotation(marked);
        let drawn = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        drawn.lines().for_each(|line| self.line(4, DIM, line));
    }

    /// A finding's fixes. With `wide`, each patch as a command too.
    pub fn fixes(&mut self, finding: &Finding, wide: bool) {
        self.fixes_at(4, finding, wide);
    }

    pub fn fixes_at(&mut self, indent: usize, finding: &Finding, wide: bool) {
        if finding.severity == Severity::Info && !wide {
            return;
        }
        if finding.fixes.is_empty() {
            self.paragraph(indent, PLAIN, finding.reason.entry().hint);
        }
        finding.fixes.iter().for_each(|fix| self.fix(indent, fix, wide));
    }

    /// One fix, with its caution directly under it.
    pub fn fix(&mut self, indent: usize, fix: &Fix, wide: bool) {
        for (part, words) in fix_lines(fix, wide) {
            match part {
                FixPart::Words => self.paragraph(indent, PLAIN, &words),
                FixPart::Code => self.line(indent + 2, BOLD, &words),
                FixPart::Caution => self.paragraph(indent + 2, DIM, &words),
            }
        }
    }
}

#[derive(PartialEq)]
pub enum FixPart {
    Words,
    /// A command, or lines for the Plan's file.
    Code,
    Caution,
}

/// A fix in the order in which every format prints it. With `wide`, a patch is given as a command too.
pub fn fix_lines(fix: &Fix, wide: bool) -> Vec<(FixPart, String)> {
    let command = fix.command.as_ref().filter(|_| wide || fix.patch.is_none());
    let end = if fix.lines.is_empty() && command.is_none() { '.' } else { ':' };
    let mut lines = vec![(FixPart::Words, format!("{}{end}", fix.description))];
    lines.extend(fix.lines.iter().chain(command).map(|line| (FixPart::Code, line.clone())));
    if let Some(afterwards) = fix.afterwards.clone().filter(|_| command.is_none()) {
        lines.push((FixPart::Words, "Once that is applied, remove the old version's Jobs and cordons:".into()));
        lines.push((FixPart::Code, afterwards));
    }
    lines.extend(fix.caution.as_ref().map(|caution| (FixPart::Caution, format!("Caution: {caution}"))));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_wraps_by_columns_and_never_inside_a_word() {
        let (url, wide) = (format!("https://example.com/{}", "long-path/".repeat(12)), "宽".repeat(20));
        let mut page = Page::default();
        page.hanging(2, "宽 ", PLAIN, &format!("{wide} {wide} {wide} {url} end"));
        assert_eq!(page.finish(), format!("  宽 {wide} {wide}\n     {wide}\n     {url}\n     end\n"));
    }
}
