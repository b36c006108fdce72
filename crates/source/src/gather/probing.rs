//! Runs probes in the background, and keeps their answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use planwatch_engine::{Answer, Probe, Probed};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::probes::{Outcome, Prober};
use crate::watch::Cache;

/// How long an expired answer is kept while its source fails. A temporary failure must not change a verdict.
const OUTAGE: Duration = Duration::from_hours(1);

fn time_to_live(probe: &Probe, outcome: &Outcome) -> Duration {
    match outcome {
        // Registries count a manifest as a pull, against a limit that the nodes share.
        Ok(Probed::Image(_)) => Duration::from_hours(1),
        Ok(Probed::Version(_)) => Duration::from_mins(5),
        // There can be hundreds, and many stay private.
        _ if matches!(probe, Probe::Presence { .. }) => Duration::from_mins(15),
        _ => Duration::from_mins(1),
    }
}

#[derive(Default)]
struct Entry {
    outcome: Option<Outcome>,
    /// When to ask again. `None` while a probe is under way.
    due: Option<Instant>,
    failing_since: Option<Instant>,
}

impl Entry {
    fn take_in(&mut self, probe: &Probe, outcome: Outcome, now: Instant) {
        self.due = Some(now + time_to_live(probe, &outcome));
        self.failing_since = outcome.is_err().then(|| self.failing_since.unwrap_or(now));
        let is_passing = self.failing_since.is_some_and(|since| now - since < OUTAGE);
        if !is_passing || self.outcome.is_none() {
            self.outcome = Some(outcome);
        }
    }
}

pub(super) struct Probing {
    prober: Arc<Prober>,
    /// The cache to wake after each answer. Without one, each probe runs once and is awaited.
    watcher: Option<Arc<Cache>>,
    entries: BTreeMap<Probe, Entry>,
    sender: UnboundedSender<(Probe, Outcome)>,
    outcomes: UnboundedReceiver<(Probe, Outcome)>,
}

impl Probing {
    pub fn new(prober: Prober, watcher: Option<Arc<Cache>>) -> Self {
        let (sender, outcomes) = unbounded_channel();
        Self { prober: Arc::new(prober), watcher, entries: BTreeMap::new(), sender, outcomes }
    }

    /// Starts the probes that are new or due, and gives the answers that there are.
    pub async fn answers(&mut self, wanted: BTreeSet<Probe>) -> Vec<(Probe, Answer)> {
        let (now, is_watching) = (Instant::now(), self.watcher.is_some());
        let is_due = |entry: &Entry| is_watching && entry.due.is_some_and(|due| due <= now);
        self.entries.retain(|probe, entry| wanted.contains(probe) || !is_due(entry));
        for probe in &wanted {
            if self.entries.get(probe).is_none_or(is_due) {
                self.start(probe.clone());
            }
        }
        loop {
            let waits = !is_watching && self.entries.values().any(|entry| entry.due.is_none());
            let next = if waits { self.outcomes.recv().await } else { self.outcomes.try_recv().ok() };
            let Some((probe, outcome)) = next else { break };
            self.entries.entry(probe.clone()).or_default().take_in(&probe, outcome, Instant::now());
        }
        let answer = |probe: Probe| {
            let outcome = self.entries.get(&probe)?.outcome.clone()?;
            Some((probe, outcome.map_or_else(Answer::Unavailable, Answer::Probed)))
        };
        wanted.into_iter().filter_map(answer).collect()
    }

    fn start(&mut self, probe: Probe) {
        self.entries.entry(probe.clone()).or_default().due = None;
        let (prober, sender, watcher) = (Arc::clone(&self.prober), self.sender.clone(), self.watcher.clone());
        tokio::spawn(async move {
            let outcome = prober.ask(&probe).await;
            _ = sender.send((probe, outcome));
            watcher.inspect(|cache| cache.changed.notify_one());
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_outlasts_a_passing_fault_and_not_a_lasting_one() {
        let (mut entry, start, fault) = (Entry::default(), Instant::now(), || Err("429".to_owned()));
        let probe = Probe::Image { host: "a".into(), repository: "b".into(), reference: "c".into() };
        let mut after = |minutes, outcome| {
            entry.take_in(&probe, outcome, start + Duration::from_mins(minutes));
            entry.outcome.clone().unwrap()
        };
        assert_eq!(after(0, fault()), fault());
        assert_eq!(after(1, Ok(Probed::NoImage)), Ok(Probed::NoImage));
        assert_eq!(after(2, fault()), Ok(Probed::NoImage));
        assert_eq!(after(61, fault()), Ok(Probed::NoImage));
        assert_eq!(after(62, fault()), fault());
    }
}
