//! Two minutes of Plans, Nodes and Jobs coming and going, each under a name that is never used again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use planwatch_e2e::api::{JOB, NODE, PLAN};

use crate::fleet;
use crate::measure::{Goals, Spread, memory};

/// The run has four of these, in seconds. The first is for warming up.
const QUARTER: u64 = 30;
const TURN: Duration = Duration::from_millis(150);
/// How many turns each object lives, which is long enough for its Plan to get a report and Events.
const LIFETIME: usize = 40;

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start()?;
    let api = &cluster.api;
    fleet::add_nodes(api, 0..100)?;
    let controller = fleet::settled_controller(&cluster)?;
    let (start, mut alive, mut samples) = (Instant::now(), VecDeque::new(), Vec::new());
    let mut turn = 100;
    while start.elapsed().as_secs() < 4 * QUARTER {
        fleet::add_nodes(api, turn..turn + 1)?;
        fleet::add_plans(api, turn..turn + 1)?;
        alive.push_back((turn, fleet::add_job(api, turn, turn)?));
        if let Some((old, job)) = (alive.len() > LIFETIME).then(|| alive.pop_front()).flatten() {
            api.delete(JOB, &job)?;
            api.delete(PLAN, &format!("plan-{old}"))?;
            api.delete(NODE, &fleet::node_name(old))?;
        }
        samples.push((start.elapsed().as_secs() / QUARTER, memory(controller.pid(), "VmRSS")?));
        turn += 1;
        std::thread::sleep(TURN);
    }
    let during = |quarter: u64| Spread::of(samples.iter().filter(|(at, _)| *at == quarter).map(|(_, rss)| *rss));
    let (early, late) = (during(1), during(3));
    let figure =
        format!("{late:.1} MiB in the last quarter against {early:.1} in the second, over {} of each", turn - 100);
    goals.judge(
        late.median() <= early.median() * 1.1,
        "controller's memory while Plans, Nodes and Jobs come and go",
        &figure,
        "within 10%",
    );
    Ok(())
}
