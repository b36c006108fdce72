//! Ten minutes of Plans, Nodes and Jobs coming and going, each under a name that is never used again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use planwatch_e2e::api::{JOB, NODE, PLAN};

use crate::fleet;
use crate::measure::{Goals, Spread, memory};

const MINUTES: u64 = 10;
const TURN: Duration = Duration::from_millis(500);
/// How many turns each object lives, which is long enough for its Plan to get a report and Events.
const LIFETIME: usize = 20;

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start()?;
    let api = &cluster.api;
    fleet::add_nodes(api, 0..100)?;
    let controller = fleet::settled_controller(&cluster)?;
    let (start, mut alive, mut samples) = (Instant::now(), VecDeque::new(), Vec::new());
    let mut turn = 100;
    while start.elapsed().as_secs() < MINUTES * 60 {
        fleet::add_nodes(api, turn..turn + 1)?;
        fleet::add_plans(api, turn..turn + 1)?;
        alive.push_back((turn, fleet::add_job(api, turn, turn)?));
        if let Some((old, job)) = (alive.len() > LIFETIME).then(|| alive.pop_front()).flatten() {
            api.delete(JOB, &job)?;
            api.delete(PLAN, &format!("plan-{old}"))?;
            api.delete(NODE, &fleet::node_name(old))?;
        }
        samples.push((start.elapsed().as_secs() / 60, memory(controller.pid(), "VmRSS")?));
        turn += 1;
        std::thread::sleep(TURN);
    }
    let during = |minute: u64| Spread::of(samples.iter().filter(|(at, _)| *at == minute).map(|(_, rss)| *rss));
    let (early, late) = (during(1), during(MINUTES - 1));
    let figure =
        format!("{late:.1} MiB in the tenth minute against {early:.1} in the second, over {} of each", turn - 100);
    goals.judge(
        late.median() <= early.median() * 1.1,
        "controller's memory while Plans, Nodes and Jobs come and go",
        &figure,
        "within 10%",
    );
    Ok(())
}
