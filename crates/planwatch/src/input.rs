//! Gathers what a command judges: the cluster, files, or files over the cluster.

use std::future::Future;
use std::time::Duration;

use planwatch_engine::Snapshot;
use planwatch_source::Cluster;
use planwatch_source::files::{Assembled, Input};
use planwatch_source::list::{self, Extent};

use crate::{Error, console};

const PATIENCE: Duration = Duration::from_secs(2);

pub async fn read_cluster(cluster: &Cluster, namespace: Option<&str>, extent: Extent) -> Result<Snapshot, Error> {
    Ok(with_progress(list::snapshot(cluster, namespace, extent)).await?)
}

/// Lays the files over the cluster, if there is one.
pub async fn assemble(
    files: Input,
    cluster: Option<&Cluster>,
    namespace: Option<&str>,
    extent: Extent,
) -> Result<Assembled, Error> {
    if cluster.is_some() && files.has_snapshot() {
        return Err(Error::Input("the input holds a snapshot, which stands in for the cluster: add --offline".into()));
    }
    let live = match cluster {
        Some(cluster) => Some(read_cluster(cluster, namespace, extent).await?),
        None => None,
    };
    Ok(files.assemble(live, namespace))
}

/// Says on standard error that a slow list is still going.
async fn with_progress<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let (mut waited, mut step) = (Duration::ZERO, PATIENCE);
    loop {
        if let Ok(done) = tokio::time::timeout(step, &mut work).await {
            return done;
        }
        (waited, step) = (waited + step, PATIENCE * 5);
        console::say(&format!("Still listing the cluster after {} s…", waited.as_secs()));
    }
}
