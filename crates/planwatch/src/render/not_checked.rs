//! "Not checked", with each cause given once.

use std::collections::BTreeMap;

use planwatch_engine::{NotChecked, text};

use super::page::{DIM, Page};

/// What a report without a Plan says. The files may have had one that was left out.
pub fn no_plans(entries: &[NotChecked]) -> &'static str {
    if entries.iter().any(NotChecked::is_about_files) { "No Plan was checked." } else { "No Plans found." }
}

pub fn lines(entries: &[NotChecked]) -> Vec<String> {
    let mut plans: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for entry in entries {
        plans.entry((&entry.check, &entry.why)).or_default().extend(entry.plan.as_deref());
    }
    let mut checks: BTreeMap<(&str, Vec<&str>), Vec<&str>> = BTreeMap::new();
    for ((check, why), plans) in plans {
        checks.entry((why, plans)).or_default().push(check);
    }
    let line = |((why, plans), checks): ((&str, Vec<&str>), Vec<&str>)| {
        let of = if plans.is_empty() { "" } else { " of " };
        format!("{}{of}{}: {why}", checks.join(", "), text::some(&plans, 6))
    };
    let mut lines: Vec<String> = checks.into_iter().map(line).collect();
    lines.sort_unstable();
    lines
}

pub fn not_checked(page: &mut Page, entries: &[NotChecked]) {
    let lines = lines(entries);
    if !lines.is_empty() {
        page.gap();
    }
    match &lines[..] {
        [] => {}
        [only] => page.heading(0, DIM, "Not checked", only),
        _ => {
            page.line(0, DIM, "Not checked");
            for line in &lines {
                page.line(2, DIM, line);
            }
        }
    }
}
