//! How a Plan fares, in one line that never contradicts its findings.

use planwatch_engine::{Counts, Finding, Forecast, JobState, PlanVerdict, Severity, Trait, text};

pub fn headline(plan: &PlanVerdict) -> String {
    let Counts { selected, upgraded, applying, blocked } = plan.counts;
    let all = text::count(selected, "node");
    let failed = plan.jobs.iter().filter(|job| job.state == JobState::Failed).count();
    let caveat = caveat(&plan.findings);
    let state = match &plan.forecast {
        None if selected == 0 => "its nodes are not known".into(),
        None => format!("{all}; how they fare is not known"),
        Some(_) if selected == 0 => "selects no node".into(),
        Some(_) if upgraded == selected && blocked > 0 => {
            return format!("{all}, {}; the next version will not get through", done(plan));
        }
        Some(_) if upgraded == selected => format!("{all}, {}", done(plan)),
        Some(forecast) if blocked > 0 => {
            let done = if upgraded > 0 { format!(", {upgraded} upgraded") } else { String::new() };
            return format!("{blocked} of {all} blocked{done}; {}", outlook(forecast));
        }
        Some(_) if failed > 0 => format!("{all}; {upgraded} upgraded, {} failed", text::count(failed, "Job")),
        Some(_) => {
            let parts = [(upgraded, "upgraded"), (applying, "in progress"), (selected - upgraded - applying, "to go")];
            let parts = parts.iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
            format!("{all}{}; {}", if caveat.is_none() { ", none blocked" } else { "" }, text::list(parts))
        }
    };
    [state].into_iter().chain(caveat).collect::<Vec<_>>().join("; ")
}

fn done(plan: &PlanVerdict) -> String {
    match plan.confirmed.map(|confirmed| plan.counts.selected - confirmed) {
        Some(0) => "all upgraded".into(),
        Some(old) => format!("all marked done, but {old} not on the new version"),
        None => "all upgraded as far as is known: each Job succeeded".into(),
    }
}

/// What the counts do not show: the findings that block no node.
fn caveat(findings: &[Finding]) -> Option<String> {
    let worst = findings.iter().map(|found| found.severity).max().filter(|worst| *worst > Severity::Info)?;
    let most_severe = || findings.iter().filter(|found| found.severity == worst);
    let doubtful = most_severe().filter(|found| found.reason.has(Trait::MayStall)).flat_map(|found| &found.nodes);
    Some(match &doubtful.collect::<Vec<_>>()[..] {
        [] => text::count(most_severe().count(), &worst.to_string()),
        nodes => format!("may stall on {}", text::some(nodes, 3)),
    })
}

fn outlook(forecast: &Forecast) -> String {
    let place = match (forecast.stalls_on.as_deref(), forecast.never_reached) {
        (Some([]), Some(0)) => return "this version gets through, the next will not".into(),
        (Some([]), _) => return "no new Job will start".into(),
        (Some(nodes), _) => format!("stalls on {}", text::some(nodes, 3)),
        (None, _) => "will stall".into(),
    };
    // In an unknown order, the nodes at risk are those that upgrade only if they come early.
    let at_risk = forecast.best.zip(forecast.worst).map_or(0, |(best, worst)| best.will_upgrade - worst.will_upgrade);
    match forecast.never_reached {
        _ if at_risk > 0 => format!("{place}, and may never reach {}", text::count(at_risk, "other node")),
        Some(never @ 1..) if forecast.stalls_on.is_some() => {
            format!("{place}, and never reaches {}", text::count(never, "other node"))
        }
        _ => place,
    }
}
