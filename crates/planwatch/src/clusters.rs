//! Asks several clusters side by side.

use futures::{StreamExt, stream};
use planwatch_source::{Cluster, Connection};

use crate::Error;
use crate::args::{CheckArgs, ClusterArgs};

const AT_ONCE: usize = 8;

/// The contexts to ask, unless the command is about one cluster or none.
pub fn several(cluster: &ClusterArgs, args: &CheckArgs) -> Result<Option<Vec<String>>, Error> {
    let contexts = if args.all_contexts { cluster.connection().contexts()? } else { cluster.contexts() };
    match contexts.len() {
        0 if args.all_contexts => Err(Error::Input("the kubeconfig has no context".into())),
        2.. if args.input.offline => Err(Error::Input("--offline asks no cluster: leave out --context".into())),
        many => Ok((args.all_contexts || many > 1).then_some(contexts)),
    }
}

/// The result for each context, in order. A slow cluster does not block the others.
pub async fn ask_each<T>(
    connection: &Connection,
    contexts: Vec<String>,
    ask: impl AsyncFn(Cluster) -> Result<T, Error>,
) -> Vec<(String, Result<T, Error>)> {
    let questions = contexts.into_iter().enumerate().map(async |(place, context)| {
        let connection = Connection { context: Some(context.clone()), ..connection.clone() };
        (place, context, async { ask(open(&connection).await?).await }.await)
    });
    let mut answers: Vec<_> = stream::iter(questions).buffer_unordered(AT_ONCE).collect().await;
    answers.sort_by_key(|(place, ..)| *place);
    answers.into_iter().map(|(_, context, outcome)| (context, outcome)).collect()
}

/// An exec plugin that waits for a login would otherwise hold back every other cluster's report.
async fn open(connection: &Connection) -> Result<Cluster, Error> {
    let limit = connection.request_timeout;
    if limit.is_zero() {
        return Ok(connection.open().await?);
    }
    let why = format!("its exec plugin gave no credential in {} s", limit.as_secs_f32());
    Ok(tokio::time::timeout(limit, connection.open())
        .await
        .map_err(|_| planwatch_source::Error::Credentials(why))??)
}
