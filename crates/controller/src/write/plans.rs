//! Reads a Plan from the API server, for decisions that a lagging watch must not make.

use planwatch_engine::{Key, Kind};
use planwatch_source::{Cluster, Error, path, without_spec};

pub fn url(key: &Key) -> String {
    format!("{}/{}", path(Kind::Plan.api_version(), Some(&key.namespace), Kind::Plan.plural()), key.name)
}

/// The UID of the Plan with this name. `None` if there is none, or it is being deleted.
pub async fn live_uid(cluster: &Cluster, key: &Key) -> Result<Option<String>, Error> {
    match cluster.get_text(&url(key)).await {
        Ok(text) => Ok(Some(without_spec(&text).metadata).filter(|plan| !plan.is_deleting()).map(|plan| plan.uid)),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}
