//! Reads a Plan from the API server, for decisions that a lagging watch must not make.

use planwatch_engine::{Key, Kind};
use planwatch_source::{Cluster, Collection, Error, without_spec};

pub fn collection(namespace: &str) -> Collection {
    Collection::of_kind(Kind::Plan, Some(namespace))
}

/// The UID of the Plan with this name. `None` if there is none, or it is being deleted.
pub async fn live_uid(cluster: &Cluster, key: &Key) -> Result<Option<String>, Error> {
    match cluster.get(&collection(&key.namespace), &key.name).await {
        Ok(text) => Ok(Some(without_spec(&text).metadata).filter(|plan| !plan.is_deleting()).map(|plan| plan.uid)),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}
