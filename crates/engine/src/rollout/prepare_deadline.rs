//! A wait in `prepare` that would end, but not before the waiting Job's deadline.

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, Release};
use planwatch_suc::{STOCK_DEADLINE, Window, opening, waiting};

use crate::causes::cause::Cause;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::rollout::prepare::finding;

pub(crate) fn outlasted(rollout: &Rollout) -> Option<Finding> {
    let (facts, plan, (limit, most)) = (rollout.facts, rollout.plan, rollout.job_deadline()?);
    let deadline = limit.seconds;
    let servers = rollout.awaited().pop().filter(|_| !rollout.is_of_one_pool && waiting(rollout).next().is_some())?;
    if servers.remaining().next().is_none() || plan.is_unrendered("spec.window") {
        return None;
    }
    let waits = rollout.jobs.iter().filter(|job| job.failure().is_none() && !job.succeeded());
    let own = waits.filter_map(|job| job.metadata.creation_timestamp).min().or_else(|| opening(facts, plan))?;
    let (fix, delay_seconds, severity) = if let Some(severity) = misses_window(rollout, &servers, own, deadline) {
        let same = Fix::set(Purpose::ShareWindow, "window", &servers.plan.spec.window);
        let endless = Fix::set(Purpose::RemoveDeadline, "jobActiveDeadlineSecs", 0);
        (vec![same, endless], None, severity)
    } else if outwaited(&servers, own, deadline) {
        let whole = servers.delay().saturating_mul(servers.rounds(servers.nodes().count()));
        let enough = whole.as_secs().saturating_add(2 * STOCK_DEADLINE);
        let fix = Fix::set(Purpose::AllowForWait, "jobActiveDeadlineSecs", enough);
        (vec![fix], Some(servers.delay().as_secs()), Severity::Error)
    } else {
        return None;
    };
    let cause = Cause::AwaitsPastDeadline { plan: servers.plan.name().into(), delay_seconds, deadline: limit };
    Some(finding(rollout, cause).at("spec.jobActiveDeadlineSecs").severity(severity.min(most)).fix(fix))
}

/// Whether a Job made at `own` gives up before the servers begin. Plain files do not say when they are applied, so
/// there it is a warning if that would be so once the servers' window has shut.
fn misses_window(rollout: &Rollout, servers: &Rollout, own: Timestamp, deadline: i64) -> Option<Severity> {
    let (facts, version) = (rollout.facts, Release::parse(&rollout.plan.version()));
    // Without a slot held there, the step waits only for the servers' version.
    if !servers.remaining().any(|node| node.is_control_plane() && (version.is_none() || node.kubelet != version)) {
        return None;
    }
    let is_late = |theirs: Timestamp, own| theirs > facts.now && theirs.duration_since(own).as_secs() > deadline;
    if is_late(opening(facts, servers.plan)?, own) {
        return Some(Severity::Error);
    }
    let has_no_time = facts.clock == Clock::Nobody && servers.plan.status.applying.is_empty();
    let window = Window::of(servers.plan).filter(|_| has_no_time)?.ok()?;
    let shut = window.closing(facts.now)?;
    let own = Window::of(rollout.plan).map_or(Some(shut), |own| own.ok()?.next_opening(shut))?;
    is_late(window.next_opening(shut)?, own).then_some(Severity::Warning)
}

/// Whether the servers' delays alone last beyond the deadline of a Job made at `own`.
fn outwaited(servers: &Rollout, own: Timestamp, deadline: i64) -> bool {
    let facts = servers.facts;
    let Some(theirs) = opening(facts, servers.plan) else { return false };
    // A step that comes before their first slot waits only for their version, and so not for the last delay.
    let is_early = theirs > own && theirs > facts.now;
    let delays = servers.delay().saturating_mul(servers.rounds_left() - i32::from(is_early));
    let latest = own.checked_add(SignedDuration::from_secs(deadline).saturating_sub(delays));
    delays.is_positive()
        && latest.is_ok_and(|latest| if servers.has_begun() { facts.has_passed(latest) } else { theirs > latest })
}
