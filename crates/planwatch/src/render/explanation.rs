//! `explain` for a person.

use std::collections::BTreeMap;

use planwatch_engine::{Eviction, Explanation, Fit, Why, text};

use super::page::{BOLD, DIM, PLAIN, Page};
use super::table;

pub fn page(title: &str, explanation: &Explanation, wide: bool) -> String {
    let mut page = Page::default();
    page.heading(0, BOLD, title, &explanation.summary);
    groups(&mut page, &explanation.nodes, wide);
    groups(&mut page, &explanation.workloads, wide);
    if let Some(refusal) = &explanation.scheduler {
        page.gap();
        page.paragraph(2, PLAIN, &format!("The scheduler has refused it: {refusal}"));
    }

    let (staying, others): (Vec<_>, Vec<_>) =
        explanation.pods.iter().partition(|pod| pod.eviction == Eviction::None && !wide);
    for pod in others {
        page.gap();
        page.heading(2, BOLD, &format!("{:?}", pod.eviction), &format!("pod {}/{}", pod.namespace, pod.name));
        page.paragraph(4, PLAIN, &pod.message);
    }
    if let Some(first) = staying.first() {
        page.gap();
        page.heading(2, BOLD, "staying", &text::count(staying.len(), "pod"));
        page.paragraph(4, PLAIN, &first.message);
    }
    for fix in &explanation.fixes {
        page.gap();
        page.fix(2, fix, wide);
    }
    table::findings(&mut page, &explanation.findings, wide);
    table::jobs(&mut page, &explanation.jobs, wide);
    table::not_checked(&mut page, &explanation.not_checked);
    page.finish()
}

/// One block for all that have the same verdict for the same reasons.
fn groups(page: &mut Page, fits: &[Fit], wide: bool) {
    type Verdict<'a> = (Option<bool>, &'a [Why], &'a [String]);
    let mut groups: BTreeMap<Verdict, Vec<&str>> = BTreeMap::new();
    for fit in fits {
        groups.entry((fit.fits, &fit.reasons, &fit.notes)).or_default().push(&fit.name);
    }
    for ((fits, reasons, notes), names) in groups.into_iter().rev() {
        page.gap();
        let verdict = fits.map_or("unknown", |fits| if fits { "yes" } else { "no" });
        page.heading(2, BOLD, verdict, &text::some(&names, if wide { usize::MAX } else { 8 }));
        for why in reasons {
            page.paragraph(4, PLAIN, &format!("{}: {}", why.reason, why.message));
        }
        for note in notes {
            page.paragraph(4, if reasons.is_empty() { PLAIN } else { DIM }, note);
        }
    }
}
