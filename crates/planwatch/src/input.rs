//! Gathers what a command judges: the cluster, files, or files over the cluster.

use std::collections::BTreeSet;
use std::future::Future;
use std::time::Duration;

use jiff::Timestamp;
use planwatch_engine::{Answers, Basis, Need, Report};
use planwatch_source::files::{Assembled, Input};
use planwatch_source::list::{self, Extent, Namespaces};
use planwatch_source::{Cluster, Gatherer};

use crate::args::ProbeArgs;
use crate::{Error, console};

const PATIENCE: Duration = Duration::from_secs(2);

/// The files laid over the cluster, and the means to learn more of that cluster if it is a live one.
pub struct Inputs {
    pub assembled: Assembled,
    gatherer: Gatherer,
    /// What to say while a list is slow.
    listing: String,
}

impl Inputs {
    pub async fn read(
        files: Input,
        cluster: Option<&Cluster>,
        namespace: Option<&str>,
        extent: Extent,
    ) -> Result<Self, Error> {
        if cluster.is_some() && files.has_snapshot() {
            return Err(Error::Input(
                "the input holds a snapshot, which stands in for the cluster: add --offline".into(),
            ));
        }
        let live = match cluster {
            Some(cluster) => {
                Some(with_progress(cluster, list::upgrades(cluster, Namespaces::All(namespace), extent)).await?)
            }
            None => None,
        };
        let (mut assembled, mut gatherer) =
            (files.assemble(live, namespace), cluster.map_or_else(Gatherer::offline, Gatherer::once));
        gatherer.gathered = std::mem::take(&mut assembled.answers).into();
        Ok(Self { assembled, gatherer, listing: cluster.map(listing).unwrap_or_default() })
    }

    /// Has later evaluations probe, if the flags say so.
    pub fn probe(&mut self, args: &ProbeArgs) {
        if let Some(probes) = args.probes() {
            self.gatherer.probe(probes, self.assembled.origins.documents());
        }
    }

    pub fn gathered(&self) -> &Answers {
        &self.gatherer.gathered
    }

    pub async fn meet(&mut self, needs: impl IntoIterator<Item = Need>) -> Result<(), Error> {
        still(&self.listing, self.gatherer.meet(needs)).await?;
        Ok(())
    }

    /// Evaluates until every need that can be met is. `evaluate` gives its result, and what it asked for.
    pub async fn judge<T>(&mut self, evaluate: impl Fn(&Assembled, Basis) -> (BTreeSet<Need>, T)) -> Result<T, Error> {
        let (assembled, mut result) = (&self.assembled, None);
        let pass = |answers: &Answers, mode, _| {
            // The last result is dropped first, so that two are never held at once.
            result = None;
            let now = assembled.taken_at.unwrap_or_else(Timestamp::now);
            let (needs, next) = evaluate(assembled, Basis { objects: &assembled.snapshot, answers, mode, now });
            result = Some(next);
            needs
        };
        still(if self.gatherer.is_probing() { "probing" } else { &self.listing }, self.gatherer.settle(pass)).await?;
        result.ok_or_else(|| Error::Input("nothing was evaluated".into()))
    }

    /// Says which cluster the report is of, and what in the files was skipped.
    pub fn finish(self, report: &mut Report) {
        let Assembled { snapshot, taken_at, mut origins, .. } = self.assembled;
        origins.locate(report);
        (report.cluster, report.taken_at) = (snapshot.cluster, taken_at);
        report.not_checked.append(&mut origins.skipped);
        report.not_checked.sort();
        if let Some(taken_at) = taken_at {
            let name = report.cluster.as_ref().map_or("the cluster", |cluster| cluster.name());
            console::say(&format!("Judging {name} as it was at {taken_at:.0}."));
        }
    }
}

/// Says on standard error that a slow list is still going.
pub async fn with_progress<T>(cluster: &Cluster, work: impl Future<Output = T>) -> T {
    still(&listing(cluster), work).await
}

fn listing(cluster: &Cluster) -> String {
    format!("listing {}", cluster.context().unwrap_or("the cluster"))
}

async fn still<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let (mut waited, mut step) = (Duration::ZERO, PATIENCE);
    loop {
        if let Ok(done) = tokio::time::timeout(step, &mut work).await {
            return done;
        }
        (waited, step) = (waited + step, PATIENCE * 5);
        console::say(&format!("Still {doing} after {} s…", waited.as_secs()));
    }
}
