//! The timeline of a preview. Its axis is time where the last rollout was timed, and otherwise steps.

use std::collections::HashMap;

use planwatch_engine::{NodeStep, Pace, Preview, StepOutcome, text};

use super::lanes::{Chart, Lane, Tone, tick_of_count, tick_of_seconds};
use crate::render::effects::{self, Harm, Row};

/// The length of a step on an axis of steps.
const STEP: i64 = 100;

/// When each node's turn comes.
pub struct Schedule<'a> {
    preview: &'a Preview,
    /// A node that is never reached has none.
    starts: HashMap<&'a str, i64>,
    turn: i64,
    drain: i64,
}

impl<'a> Schedule<'a> {
    pub fn of(preview: &'a Preview) -> Self {
        let (turn, drain, handover) = match preview.pace {
            Some(Pace { node_seconds, drain_seconds, handover_seconds, .. }) => {
                (node_seconds.max(1), drain_seconds.unwrap_or(0), handover_seconds)
            }
            None => (STEP, STEP * 2 / 5, 0),
        };
        let slots = usize::try_from(preview.concurrency).unwrap_or(0).clamp(1, preview.steps.len().max(1));
        let (mut free, mut starts) = (std::collections::VecDeque::from(vec![0_i64; slots]), HashMap::new());
        for step in preview.steps.iter().filter(|step| step.outcome != StepOutcome::NeverReached) {
            let Some(start) = free.pop_front() else { break };
            starts.insert(&*step.node, start);
            // In an unknown order, any node may come before the stall.
            if step.outcome != StepOutcome::Stalls || !preview.in_order {
                free.push_back(start.saturating_add(turn).saturating_add(handover));
            }
        }
        Self { preview, starts, turn, drain }
    }

    /// How long after the rollout's start the node's turn comes, if that is known.
    pub fn offset(&self, node: &str) -> String {
        let start = self.starts.get(node).filter(|_| self.preview.in_order && self.preview.pace.is_some());
        start.map(|start| offset(*start)).unwrap_or_default()
    }

    pub fn chart(&self) -> Chart {
        let workloads: Vec<Lane> = effects::rows(self.preview).iter().filter_map(|row| self.workload(row)).collect();
        let turns = self.starts.values().map(|start| start.saturating_add(self.turn));
        let length = turns.chain(workloads.iter().flat_map(|lane| &lane.bars).map(|bar| bar.end)).max().unwrap_or(STEP);
        let chart = match self.preview.pace {
            Some(_) => Chart::new(length, tick_of_seconds(length), offset),
            None => Chart::new(length, tick_of_count(length / STEP) * STEP, |at| format!("step {}", at / STEP + 1)),
        };
        let nodes = self.preview.steps.iter().map(|step| self.node(step, length));
        chart.with("Workloads", workloads).nodes(nodes.collect())
    }

    fn node(&self, step: &NodeStep, length: i64) -> Lane {
        let name = step.node.clone();
        let Some(&start) = self.starts.get(&*step.node) else {
            return Lane { name, bars: Vec::new(), label: "never reached".into(), is_quiet: true };
        };
        let (cause, end) = (step.cause.map(|reason| format!(": {reason}")), start.saturating_add(self.turn));
        let (cause, drained) = (cause.unwrap_or_default(), start.saturating_add(step.evicts.map_or(0, |_| self.drain)));
        if step.outcome == StepOutcome::Stalls {
            let bars = vec![Tone::Stalled.bar(start, if self.preview.in_order { length } else { end })];
            return Lane { name, bars, label: format!("stalls{cause}"), is_quiet: false };
        }
        let may_stall = step.outcome == StepOutcome::MayStall;
        let mut bars = vec![Tone::Upgrade.bar(drained, end)];
        bars.extend(step.evicts.map(|_| if may_stall { Tone::Warning } else { Tone::Drain }.bar(start, drained)));
        bars.extend(self.preview.cordons.then(|| Tone::Cordoned.bar(start, end)));
        let label = match step.evicts {
            _ if may_stall => format!("may stall{cause}"),
            Some(pods) => format!("drains {}", text::count(pods, "pod")),
            None => "no drain".into(),
        };
        Lane { name, bars, label, is_quiet: !may_stall }
    }

    fn workload(&self, row: &Row) -> Option<Lane> {
        let start = *self.starts.get(row.node)?;
        let length = match row.length.seconds.filter(|_| self.preview.pace.is_some()) {
            Some(seconds) => seconds,
            None if row.length.waits_for_node => self.turn,
            None => self.drain,
        };
        let (tone, length) = match row.harm {
            Harm::Down => (Tone::Down, length),
            Harm::MayBeDown => (Tone::MayBeDown, length),
            Harm::Degraded => (Tone::Degraded, length),
            Harm::Lost => (Tone::Lost, 0),
        };
        let label = text::list([row.effect.clone(), row.duration()].into_iter().filter(|words| !words.is_empty()));
        Some(Lane {
            name: row.name.into(),
            bars: vec![tone.bar(start, start.saturating_add(length))],
            label,
            is_quiet: false,
        })
    }
}

fn offset(seconds: i64) -> String {
    if seconds == 0 { "start".into() } else { format!("+{}", text::duration(seconds)) }
}
