//! Where a rollout will stop. SUC takes nodes in a fixed order, and a blocked node keeps its slot for good.

use planwatch_suc::{Progress, Selected, order};

use crate::drains::steps::outcomes;
use crate::report::forecast::{Forecast, Outcome};
use crate::report::preview::StepOutcome;
use crate::rollout::base::Rollout;

type Queue<'a> = Vec<(Selected<'a>, bool)>;

/// `blocked` has one entry for each selected node.
pub(crate) fn forecast(rollout: &Rollout, blocked: &[bool], halted: bool) -> Forecast {
    let mut queue: Queue =
        rollout.nodes().zip(blocked.iter().copied()).filter(|(node, _)| !node.is_upgraded()).collect();
    if halted {
        return exact((Outcome { will_upgrade: 0, never_reached: queue.len() }, Vec::new()));
    }
    let plan = rollout.plan;
    let slots = usize::try_from(plan.spec.concurrency).unwrap_or(0);
    let waiting = |node: &Selected| node.progress == Progress::Pending;
    let blockers = queue.iter().filter(|(_, blocked)| *blocked).count();

    if rollout.has_known_order() {
        // With a slot that never stalls, the order makes no difference.
        if blockers >= slots {
            let is_blocked =
                |node: Selected| rollout.selection.position(node.index).is_some_and(|place| blocked[place]);
            queue = order(rollout).nodes.into_iter().map(|node| (node, is_blocked(node))).collect();
        }
        return exact(run(&queue, slots));
    }
    queue.sort_by_key(|(node, blocked)| (waiting(node), *blocked));
    let (best, stalls_on) = run(&queue, slots);
    queue.sort_by_key(|(node, blocked)| (waiting(node), !*blocked));
    let (worst, _) = run(&queue, slots);
    let held = queue.iter().filter(|(node, blocked)| *blocked && !waiting(node)).count();
    Forecast {
        will_upgrade: (best.will_upgrade == worst.will_upgrade).then_some(best.will_upgrade),
        stalls_on: (blockers <= slots || held >= slots).then_some(stalls_on),
        never_reached: (best.never_reached == worst.never_reached).then_some(best.never_reached),
        best: Some(best),
        worst: Some(worst),
    }
}

fn exact((outcome, stalls_on): (Outcome, Vec<String>)) -> Forecast {
    let Outcome { will_upgrade, never_reached } = outcome;
    Forecast {
        will_upgrade: Some(will_upgrade),
        stalls_on: Some(stalls_on),
        never_reached: Some(never_reached),
        best: None,
        worst: None,
    }
}

fn run(queue: &Queue, slots: usize) -> (Outcome, Vec<String>) {
    let mut outcome = Outcome { will_upgrade: 0, never_reached: 0 };
    let mut stalls_on = Vec::new();
    let steps = outcomes(queue.iter().map(|(node, blocked)| (node.progress != Progress::Pending, *blocked)), slots);
    for ((node, _), step) in queue.iter().zip(steps) {
        match step {
            StepOutcome::NeverReached => outcome.never_reached += 1,
            StepOutcome::Stalls => stalls_on.push(node.name().to_owned()),
            _ => outcome.will_upgrade += 1,
        }
    }
    stalls_on.sort_unstable();
    (outcome, stalls_on)
}
