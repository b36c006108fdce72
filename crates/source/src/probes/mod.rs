//! Asks registries, channels and admission what no object shows. Only `--probe` gets here.

mod admission;
mod channel;
mod http;
mod outcome;
mod registry;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use outcome::Outcome;
use planwatch_engine::{Key, Probe, redact, text};
pub use registry::Mirror;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::api::Cluster;

/// Covers all requests of a probe, and its time in the queue.
const TIME_LIMIT: Duration = Duration::from_secs(10);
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
}

impl Prober {
    pub fn new(probes: Probes, dry_runs: DryRuns) -> Self {
        Self { probes, dry_runs, turns: Semaphore::new(AT_ONCE) }
    }

    pub async fn ask(&self, probe: &Probe) -> Outcome {
        let outcome = tokio::time::timeout(TIME_LIMIT, self.fetch(probe)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("no answer in {} s", TIME_LIMIT.as_secs())));
        outcome.map_err(|why| text::clip(&text::plain(&redact::text(&why)), 300))
    }

    async fn fetch(&self, probe: &Probe) -> Outcome {
        match (probe, &self.dry_runs) {
            (Probe::Image { host, repository, reference }, _) => {
                let _turn = self.turns.acquire().await;
                registry::image(&self.probes.mirrors, host, repository, reference).await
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
