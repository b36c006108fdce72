//! `check` as GitHub Actions annotations.

use planwatch_engine::{Finding, Report, Severity, text};

use super::headline::headline;
use super::page::{FixPart, fix_lines};
use super::{change, not_checked};

/// GitHub shows this many annotations of each level from one step, and drops the rest in silence.
const MOST_OF_A_LEVEL: usize = 10;
/// It cuts a message at 4,096 characters.
const MOST_BYTES: usize = 4000;

/// A context's name where there are several, and its report or why there is none.
pub type Checked<'a> = (Option<&'a str>, Result<&'a Report, &'a str>);

struct Annotation {
    severity: Severity,
    place: String,
    title: String,
    /// Each is a line, or the lines of one fix.
    blocks: Vec<Vec<String>>,
}

/// GitHub reads `%0A` as a newline, and a line that starts with `::` as a command.
fn data(words: &str) -> String {
    text::plain(words).replace('%', "%25")
}

fn property(words: &str) -> String {
    data(words).replace(':', "%3A").replace(',', "%2C")
}

impl Annotation {
    fn new(severity: Severity, title: impl Into<String>, lines: Vec<String>) -> Self {
        Self {
            severity,
            place: String::new(),
            title: title.into(),
            blocks: lines.into_iter().map(|line| vec![line]).collect(),
        }
    }

    fn of(owner: &str, finding: &Finding) -> Self {
        let place = finding.location.as_ref().filter(|place| place.file != "<stdin>");
        let place =
            place.map(|place| format!("file={},line={},", property(place.file.trim_start_matches("./")), place.line));
        let fixes = finding.fixes.iter().map(|fix| {
            let indented = |(part, words)| if part == FixPart::Words { words } else { format!("  {words}") };
            fix_lines(fix, false).into_iter().map(indented).collect()
        });
        let (title, lines) =
            (format!("{} in {owner}", finding.reason), [vec![finding.message.clone()]].into_iter().chain(fixes));
        Self { severity: finding.severity, place: place.unwrap_or_default(), title, blocks: lines.collect() }
    }

    /// A fix is shown whole or not at all: half a command, or a command without its caution, is worse than none.
    fn command(&self) -> String {
        let (mut shown, mut bytes) = (Vec::new(), 0);
        for lines in &self.blocks {
            let line =
                |line: &String| data(&if shown.is_empty() { text::clip(line, MOST_BYTES / 8) } else { line.clone() });
            let block = lines.iter().map(line).collect::<Vec<_>>().join("%0A");
            bytes += block.len() + "%0A".len();
            if bytes > MOST_BYTES && !shown.is_empty() {
                let rest = text::count(self.blocks[shown.len()..].iter().map(Vec::len).sum(), "more line");
                shown.push(format!("… and {rest}: see -o wide"));
                break;
            }
            shown.push(block);
        }
        let level = if self.severity == Severity::Info { "notice".into() } else { self.severity.to_string() };
        format!("::{level} {}title={}::{}\n", self.place, property(&self.title), shown.join("%0A"))
    }
}

pub fn annotations(clusters: &[Checked]) -> String {
    let mut findings = Vec::new();
    let mut summaries =
        ["Plans", "This change", "Not checked"].map(|title| Annotation::new(Severity::Info, title, vec![]));
    for (context, outcome) in clusters {
        let within = |words: String| context.map_or_else(|| words.clone(), |context| format!("{context}: {words}"));
        let report = match outcome {
            Ok(report) => report,
            Err(why) => {
                findings.insert(0, Annotation::new(Severity::Error, "Could not check", vec![within((*why).into())]));
                continue;
            }
        };
        let place = context.map(|context| format!(" of {context}")).unwrap_or_default();
        for plan in &report.plans {
            findings.extend(plan.findings.iter().map(|found| Annotation::of(&format!("{}{place}", plan.key()), found)));
        }
        findings.extend(report.findings.iter().map(|found| Annotation::of(context.unwrap_or("the cluster"), found)));
        let headlines = report.plans.iter().map(|plan| format!("{}: {}", plan.key(), headline(plan)));
        let headlines = super::age(report).into_iter().chain(headlines).collect();
        let parts = [headlines, change::lines(report), not_checked::lines(&report.not_checked)];
        summaries
            .iter_mut()
            .zip(parts)
            .for_each(|(summary, lines)| summary.blocks.extend(lines.into_iter().map(|line| vec![within(line)])));
    }
    let summaries: Vec<Annotation> = summaries.into_iter().filter(|summary| !summary.blocks.is_empty()).collect();
    let levels = [(Severity::Error, 0), (Severity::Warning, 0), (Severity::Info, summaries.len())];
    let shown = levels.into_iter().flat_map(|(severity, reserved)| {
        at_most(
            MOST_OF_A_LEVEL - reserved,
            findings.extract_if(.., |annotation| annotation.severity == severity).collect(),
        )
    });
    shown.chain(summaries).map(|annotation| annotation.command()).collect()
}

/// The last one names those that find no room.
fn at_most(room: usize, mut annotations: Vec<Annotation>) -> Vec<Annotation> {
    if annotations.len() > room {
        let rest = annotations.split_off(room - 1);
        let lines = rest
            .iter()
            .map(|annotation| text::clip(&format!("{}: {}", annotation.title, annotation.blocks[0][0]), 200))
            .collect();
        annotations.push(Annotation::new(rest[0].severity, format!("{} more findings", rest.len()), lines));
    }
    annotations
}
