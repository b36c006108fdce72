//! Asks registries, channels and admission what no object shows. Only `--probe` gets here.

mod admission;
mod channel;
mod http;
mod outcome;
mod pauses;
mod registry;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use outcome::Outcome;
use pauses::Pauses;
use planwatch_engine::{Key, Probe, redact, text};
pub use registry::Mirror;
use registry::Registry;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::api::Cluster;

/// Covers all requests of a probe.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// How long a probe of an image may wait for its turn.
const QUEUE_LIMIT: Duration = Duration::from_secs(50);
const AT_ONCE: usize = 8;

/// How to probe.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    pub mirrors: Vec<Mirror>,
}

/// Where dry runs go, or why there are none.
pub(crate) enum DryRuns {
    /// With the Plans of the files, as they were written.
    In(Box<Cluster>, BTreeMap<Key, Value>),
    Never(&'static str),
}

pub(crate) struct Prober {
    probes: Probes,
    dry_runs: DryRuns,
    turns: Semaphore,
    /// The registries that have asked for a pause.
    limited: Pauses,
    /// Those that gave no answer about a workload's image. Each of their other images would take as long.
    silent: Pauses,
}

impl Prober {
    pub fn new(probes: Probes, dry_runs: DryRuns) -> Self {
        Self { probes, dry_runs, turns: Semaphore::new(AT_ONCE), limited: Pauses::default(), silent: Pauses::default() }
    }

    pub async fn ask(&self, probe: &Probe) -> Outcome {
        self.in_time(probe).await.map_err(|why| text::clip(&text::plain(&redact::text(&why)), 300))
    }

    async fn in_time(&self, probe: &Probe) -> Outcome {
        let _turn = if matches!(probe, Probe::Image { .. } | Probe::Presence { .. }) {
            let turn = timeout(QUEUE_LIMIT, self.turns.acquire()).await;
            Some(turn.map_err(|_| format!("not asked, because the other images took {} s", QUEUE_LIMIT.as_secs()))?)
        } else {
            None
        };
        timeout(TIME_LIMIT, self.fetch(probe)).await.unwrap_or_else(|_| {
            let why = format!("no answer in {} s", TIME_LIMIT.as_secs());
            if let Probe::Presence { host, .. } = probe {
                self.silent.start(host, pauses::USUAL, &why);
            }
            Err(why)
        })
    }

    async fn fetch(&self, probe: &Probe) -> Outcome {
        let registry = |host, repository| Registry::new(&self.probes.mirrors, &self.limited, host, repository);
        match (probe, &self.dry_runs) {
            (Probe::Image { host, repository, reference }, _) => registry(host, repository)?.image(reference).await,
            (Probe::Presence { host, repository, reference }, _) => {
                self.silent.wait(host).await?;
                registry(host, repository)?.presence(reference).await
            }
            (Probe::Channel { url, latest }, _) => channel::version(url.expose(), latest).await,
            (_, DryRuns::Never(why)) => Err((*why).into()),
            (Probe::Plan { key, exists }, DryRuns::In(cluster, plans)) => {
                admission::plan(cluster, key, plans.get(key), *exists).await
            }
            (Probe::Pod { namespace, pod }, DryRuns::In(cluster, _)) => admission::pod(cluster, namespace, pod).await,
        }
    }
}
