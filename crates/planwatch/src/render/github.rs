//! `check` as GitHub Actions annotations.

use planwatch_engine::{Finding, NotChecked, Report, Severity, text};

use super::table::{headline, this_change};

/// GitHub reads `%0A` as a newline, and a line that starts with `::` as a command.
fn data(words: &str) -> String {
    text::plain(words).replace('%', "%25")
}

fn property(words: &str) -> String {
    data(words).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(owner: &str, finding: &Finding) -> String {
    let level = if finding.severity == Severity::Info { "notice".into() } else { finding.severity.to_string() };
    let place = finding.location.as_ref().filter(|place| place.file != "<stdin>");
    let place =
        place.map(|place| format!("file={},line={},", property(place.file.trim_start_matches("./")), place.line));
    let fixes = finding.fixes.iter().flat_map(|fix| {
        let command = fix.command.iter().filter(|_| fix.patch.is_none());
        [format!("{}:", fix.description)]
            .into_iter()
            .chain(fix.lines.iter().chain(command).map(|line| format!("  {line}")))
    });
    let body: Vec<String> = [finding.message.clone()].into_iter().chain(fixes).map(|line| data(&line)).collect();
    let title = property(&format!("{} in {owner}", finding.reason));
    format!("::{level} {}title={title}::{}\n", place.unwrap_or_default(), body.join("%0A"))
}

pub fn annotations(report: &Report) -> String {
    let notice = |title: &str, lines: Vec<String>| {
        let body: Vec<String> = lines.iter().map(|line| data(line)).collect();
        if body.is_empty() { String::new() } else { format!("::notice title={title}::{}\n", body.join("%0A")) }
    };
    let plans = report
        .plans
        .iter()
        .flat_map(|plan| plan.findings.iter().map(|finding| annotation(&plan.key().to_string(), finding)));
    let cluster = report.findings.iter().map(|finding| annotation("the cluster", finding));
    let notices = [
        notice("Plans", report.plans.iter().map(|plan| format!("{}: {}", plan.key(), headline(plan))).collect()),
        notice("This change", this_change(report)),
        notice("Not checked", report.not_checked.iter().map(NotChecked::to_string).collect()),
    ];
    plans.chain(cluster).chain(notices).collect()
}
