//! What a series of looks at the Jobs and the pods adds up to. Times are seconds since the rollout's start.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::{RecordedOutage, RecordedRollout, Visit};

use super::timeline::{add_outages, add_visits, condense};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// Its node is cordoned 3 s after the Job's start.
fn job(node: &str, start: i64, end: Option<i64>) -> Visit {
    let (cordoned, end) = (Some(at(start + 3)), end.map(at));
    Visit { node: node.into(), start: at(start), cordoned, upgraded: end, end, ..Visit::default() }
}

fn look(rollout: &mut RecordedRollout, now: i64, jobs: &[Visit]) {
    add_visits(rollout, jobs, SignedDuration::from_secs(5), at(now));
}

fn outage(workload: &str, start: i64, end: Option<i64>) -> RecordedOutage {
    RecordedOutage { workload: workload.into(), start: at(start), end: end.map(at), ..RecordedOutage::default() }
}

#[test]
fn a_nodes_time_runs_from_its_first_job_to_its_uncordon_and_the_averages_keep_retries_and_handovers() {
    let mut rollout = RecordedRollout::default();
    look(&mut rollout, 10, &[job("a", 0, None)]);
    assert_eq!(rollout.node_seconds, None);
    look(&mut rollout, 470, &[job("a", 419, Some(462))]);
    look(&mut rollout, 600, &[job("b", 477, Some(517)), job("c", 532, Some(576))]);

    assert_eq!((rollout.timeline[0].cordoned, rollout.nodes[0].seconds), (Some(at(3)), 462));
    assert_eq!((rollout.node_seconds, rollout.mean_node_seconds), (Some(44), Some(182)));
    assert_eq!(rollout.handover_seconds, Some(10));
}

#[test]
fn a_node_that_suc_uncordons_late_is_timed_until_then() {
    let mut rollout = RecordedRollout::default();
    look(&mut rollout, 50, &[Visit { end: None, ..job("a", 0, Some(40)) }]);
    look(&mut rollout, 100, &[job("a", 0, Some(40))]);
    look(&mut rollout, 200, &[job("a", 0, Some(40))]);
    assert_eq!(rollout.node_seconds, Some(100));
}

#[test]
fn past_the_cap_a_slow_node_is_still_among_the_slowest() {
    let mut rollout = RecordedRollout::default();
    let quick: Vec<Visit> = (0..600).map(|turn| job(&format!("n{turn}"), turn, Some(turn + 30))).collect();
    look(&mut rollout, 700, &quick);
    look(&mut rollout, 710, &[job("slow", 700, None)]);
    look(&mut rollout, 2000, &[job("slow", 1900, Some(1950))]);
    assert_eq!((rollout.timeline.len(), &*rollout.nodes[0].node, rollout.nodes[0].seconds), (500, "slow", 1250));
}

#[test]
fn an_outage_keeps_its_first_start_and_its_first_end_and_the_next_one_is_another() {
    let mut rollout = RecordedRollout::default();
    for seen in [(10, None), (15, None), (15, Some(40)), (15, Some(90)), (40, None), (40, Some(55))] {
        add_outages(&mut rollout, &[outage("shop/api", seen.0, seen.1)]);
    }
    assert_eq!(rollout.outages, [outage("shop/api", 10, Some(40)), outage("shop/api", 40, Some(55))]);
}

#[test]
fn the_longest_outages_are_kept_and_the_rest_are_counted_once() {
    let mut rollout = RecordedRollout::default();
    let mut seen: Vec<_> = (1..=250).map(|length| outage(&format!("a/{length}"), 0, Some(length))).collect();
    seen.push(outage("a/open", 300, None));
    add_outages(&mut rollout, &seen);
    add_outages(&mut rollout, &seen);
    assert_eq!((rollout.outages.len(), rollout.omitted_outages), (200, 51));
    condense(&mut rollout);
    condense(&mut rollout);
    assert_eq!((rollout.outages.len(), rollout.omitted_outages), (10, 241));
    assert_eq!((rollout.outages[0].end, rollout.outages[9].end), (Some(at(242)), None));
}
