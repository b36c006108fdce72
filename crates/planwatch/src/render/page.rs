//! A page of terminal output. All text goes through here, which is what keeps a cluster's words from being escape codes.

use std::fmt::Write as _;
use std::io::Write as _;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clap::builder::styling::{AnsiColor, Style};
use planwatch_engine::{Finding, Location, Severity, text};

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
        let (mut label, mut line) = (text::plain(label), String::new());
        let width = label.chars().count();
        let mut write = |line: &str| {
            let label = std::mem::take(&mut label);
            let _ = writeln!(self.0, "{:indent$}{label:width$}{style}{}{style:#}", "", text::plain(line));
        };
        for word in words.split(' ') {
            if !line.is_empty() && (indent + width).min(WIDTH / 2) + line.len() + 1 + word.len() > WIDTH {
                write(&std::mem::take(&mut line));
            }
            line.push_str(if line.is_empty() { "" } else { " " });
            line.push_str(word);
        }
        write(&line);
    }

    /// Aligned columns under a header.
    pub fn columns<const N: usize>(
        &mut self,
        indent: usize,
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let mut table = tabwriter::TabWriter::new(Vec::new()).padding(3);
        for row in [header.map(String::from)].into_iter().chain(rows) {
            // Writing to a Vec cannot fail.
            let _ = writeln!(table, "{}", row.map(|cell| text::plain(&cell)).join("\t"));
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
        if !finding.log.is_empty() {
            self.line(4, DIM, "The log ends:");
            finding.log.iter().for_each(|line| self.line(6, DIM, &format!("| {line}")));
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
        for fix in &finding.fixes {
            let command = fix.command.as_ref().filter(|_| wide || fix.patch.is_none());
            let end = if fix.lines.is_empty() && command.is_none() { '.' } else { ':' };
            self.paragraph(indent, PLAIN, &format!("{}{end}", fix.description));
            fix.lines.iter().chain(command).for_each(|line| self.line(indent + 2, BOLD, line));
        }
        // Every patch has the cautions of its Plan, and one may have its own before those.
        if let Some(caution) = finding.fixes.iter().filter_map(|fix| fix.caution.as_ref()).max_by_key(|all| all.len()) {
            self.paragraph(indent, DIM, caution);
        }
    }
}
