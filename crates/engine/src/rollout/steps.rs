//! The rollout node by node, for `preview`.

use planwatch_cluster::{Kind, Scope};
use planwatch_drain::Effect;
use planwatch_suc::model::Reboot;
use planwatch_suc::{Order, Progress, Selected, order};
use serde_json::json;

use crate::drains::costs;
use crate::drains::steps::{Queued, causes, steps};
use crate::fixes::commands::patch_command;
use crate::report::finding::Finding;
use crate::report::preview::Preview;
use crate::rollout::base::Rollout;

/// `findings` are the Plan's, root cause first.
pub(crate) fn preview(rollout: &Rollout, findings: &[Finding]) -> Preview {
    let (concurrency, drains) = (rollout.plan.spec.concurrency, rollout.rehearsed());
    let next_version = rollout.is_looking_ahead() && drains.is_some();
    let order = if next_version { Order { nodes: rollout.nodes().collect(), is_known: false } } else { order(rollout) };
    let causes = causes(findings, |finding, node| next_version || rollout.is_held_by(finding, node));
    let is_halted = findings.iter().any(|found| found.halts && found.blocks());
    let queued = |node: &Selected| Queued {
        node: &rollout.facts.nodes[node.index],
        holds_a_slot: node.progress == Progress::Applying && !is_halted,
        cause: causes.get(node.name()).copied(),
    };
    let slots = match usize::try_from(concurrency) {
        Ok(slots) if slots > 0 && !is_halted && order.is_known => slots,
        // In an unknown order, any node may come before the stall.
        Ok(1..) if !is_halted => usize::MAX,
        _ => 0,
    };
    let queue: Vec<Queued> = order.nodes.iter().map(queued).collect();
    let (rehearsal, pace) = (drains.map(|drains| &drains.rehearsal), rollout.pace());
    let node_seconds = pace.map(|pace| pace.node_seconds);
    let steps = steps(rollout.facts, &queue, slots, rehearsal, reboots(rollout, &queue).as_ref(), node_seconds);
    let (cordons, pause) = (rollout.plan.cordons(), patch_command(rollout.plan, &json!({"spec": {"concurrency": 0}})));
    Preview { in_order: order.is_known, concurrency, steps, next_version, affecting: None, pace, cordons, pause }
}

/// What the reboots of a Plan without a drain cost.
fn reboots(rollout: &Rollout, queue: &[Queued]) -> Option<(Reboot, Vec<Effect>)> {
    let plan = rollout.plan;
    let reboot = plan.reboot().filter(|_| !queue.is_empty() && plan.spec.drain.is_none())?;
    rollout.ask(rollout.facts.all(Kind::Pod, Scope::Cluster));
    let nodes: Vec<usize> = queue.iter().map(|queued| queued.node.index).collect();
    let slots = usize::try_from(plan.spec.concurrency).unwrap_or(0);
    Some((reboot, costs::of_reboots(rollout.facts, &nodes, slots, reboot)))
}
