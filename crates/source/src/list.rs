//! Reads a cluster once, in pages.

use std::collections::BTreeSet;

use futures::future::join_all;
use kube::api::ListParams;
use planwatch_engine::{Coverage, Key, Kind, Object, Snapshot};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::wire::decode;
use crate::{Cluster, Error, Query};

const PAGE: u32 = 500;

/// An object, or the key of one that does not decode and the reason.
pub type Listed = Result<Object, (Key, String)>;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMeta {
    #[serde(default, rename = "continue")]
    next: String,
}

fn url(query: &Query, limit: u32, continue_token: Option<String>) -> Result<String, Error> {
    let (label_selector, field_selector) = (query.labels.clone(), query.fields.clone());
    let params =
        ListParams { label_selector, field_selector, limit: Some(limit), continue_token, ..ListParams::default() };
    let request =
        kube::core::Request::new(query.path()).list(&params).map_err(|error| Error::Config(error.to_string()))?;
    Ok(request.uri().to_string())
}

/// Whether the query is allowed, at the cost of one object.
pub async fn probe(cluster: &Cluster, query: &Query) -> Result<(), Error> {
    cluster.get_text(&url(query, 1, None)?).await.map(drop)
}

pub async fn list(cluster: &Cluster, query: &Query) -> Result<Vec<Listed>, Error> {
    let mut objects = Vec::new();
    let mut next = None;
    loop {
        let text = cluster.get_text(&url(query, PAGE, next)?).await?;
        let page: Page = serde_json::from_str(&text)?;
        let decoded = page.items.iter().flatten().map(|item| decode(query.kind, item.get()));
        objects.extend(decoded.filter(|object| object.as_ref().map_or(true, query.keep)));
        if page.metadata.next.is_empty() {
            return Ok(objects);
        }
        next = Some(page.metadata.next);
    }
}

/// Runs the queries side by side. A kind that may not be read is recorded as such, unless nothing can be said without it.
pub async fn fill(cluster: &Cluster, snapshot: &mut Snapshot, queries: &[Query]) -> Result<(), Error> {
    let answers = join_all(queries.iter().map(|query| list(cluster, query))).await;
    for (query, answer) in queries.iter().zip(answers) {
        let objects = match answer {
            Ok(objects) => objects,
            Err(error) if query.kind == Kind::Plan && error.code() == Some(404) => return Err(Error::NoPlanCrd),
            Err(error) if matches!(query.kind, Kind::Plan | Kind::Node) => return Err(error),
            Err(error) => {
                let why = query.lack(&error, "list").ok_or(error)?;
                snapshot.coverage.insert(query.kind, Coverage::Unreadable(why));
                continue;
            }
        };
        snapshot.coverage.entry(query.kind).or_insert(Coverage::Complete);
        for object in objects {
            match object {
                Ok(object) => snapshot.insert(object),
                Err((key, why)) => snapshot.insert_undecodable(query.kind, key, why),
            };
        }
    }
    Ok(())
}

/// Everything that `check` reads, for the Plans of one namespace or of all.
pub async fn snapshot(cluster: &Cluster, namespace: Option<&str>) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot { namespace: namespace.map(String::from), ..Snapshot::default() };
    let scoped = [
        Kind::Plan,
        Kind::Node,
        Kind::Job,
        Kind::Pod,
        Kind::Namespace,
        Kind::ServiceAccount,
        Kind::PriorityClass,
        Kind::Deployment,
    ];
    let mut queries: Vec<Query> = scoped.map(|kind| Query::upgrades(kind, namespace)).into();
    queries.extend([running_pods(), Query::all(Kind::PodDisruptionBudget, None)]);
    fill(cluster, &mut snapshot, &queries).await?;

    let namespaces: BTreeSet<&str> = snapshot.plans.keys().map(|key| key.namespace.as_str()).collect();
    let events: Vec<Query> =
        namespaces.into_iter().map(|namespace| Query::upgrades(Kind::Event, Some(namespace))).collect();
    fill(cluster, &mut snapshot, &events).await?;
    Ok(snapshot)
}

/// The pods that take room on a node, or want to, in every namespace.
pub fn running_pods() -> Query {
    Query::all(Kind::Pod, None).with_fields("status.phase!=Succeeded,status.phase!=Failed")
}
