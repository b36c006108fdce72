//! Reads a cluster once, in pages.

use std::collections::BTreeSet;

use futures::future::join_all;
use kube::api::ListParams;
use planwatch_engine::{Coverage, Kind, Page, Snapshot};
use serde_json::value::RawValue;

use crate::api::{Cluster, Error, Query};
pub use crate::decode::Listed;
use crate::decode::{decode, insert};

const PAGE: u32 = 500;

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
        let page = decode_page(query.kind, &text)?;
        objects.extend(page.items.into_iter().filter(|object| object.as_ref().map_or(true, query.keep)));
        next = page.metadata.next.filter(|token| !token.is_empty());
        if next.is_none() {
            return Ok(objects);
        }
    }
}

/// One pass over the text decodes a sound page. Only one that has a bad item is taken apart, which costs a second.
fn decode_page(kind: Kind, text: &str) -> Result<Page<Listed>, Error> {
    if let Ok(page) = kind.decode_page(&mut serde_json::Deserializer::from_str(text)) {
        return Ok(page.map(Ok));
    }
    Ok(serde_json::from_str::<Page<&RawValue>>(text)?.map(|item| decode(kind, item.get())))
}

/// Runs the queries side by side. A kind that may not be read is recorded as such, unless nothing can be said without it.
async fn fill(cluster: &Cluster, snapshot: &mut Snapshot, queries: &[Query], extent: Extent) -> Result<(), Error> {
    let answers = join_all(queries.iter().map(|query| list(cluster, query))).await;
    for (query, answer) in queries.iter().zip(answers) {
        let essential = query.kind == Kind::Node || (query.kind == Kind::Plan && extent == Extent::Upgrades);
        let objects = match answer {
            Ok(objects) => objects,
            Err(error) if essential && query.kind == Kind::Plan && error.code() == Some(404) => {
                return Err(Error::NoPlanCrd);
            }
            Err(error) if essential => return Err(error),
            Err(error) => {
                let why = query.lack(&error, "list").ok_or(error)?;
                snapshot.coverage.insert(query.kind, Coverage::Unreadable(why));
                continue;
            }
        };
        snapshot.coverage.entry(query.kind).or_insert(Coverage::Complete);
        for object in objects {
            insert(snapshot, query.kind, object);
        }
    }
    Ok(())
}

/// How much of a cluster to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What `check` needs.
    Upgrades,
    /// That and every workload, for `explain`. It does without SUC.
    Workloads,
}

/// Reads the cluster, for the Plans and workloads of one namespace or of all.
pub async fn snapshot(cluster: &Cluster, namespace: Option<&str>, extent: Extent) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot { namespace: namespace.map(String::from), ..Snapshot::default() };
    let common = [Kind::Plan, Kind::Node, Kind::Pod, Kind::Namespace, Kind::ServiceAccount, Kind::PriorityClass];
    let mut queries: Vec<Query> = common.map(|kind| Query::upgrades(kind, namespace)).into();
    // The pods that take room on a node, or want to, count whatever their namespace.
    let running = Query::all(Kind::Pod, None).with_fields("status.phase!=Succeeded,status.phase!=Failed");
    queries.extend([running, Query::all(Kind::PodDisruptionBudget, None)]);
    match extent {
        Extent::Upgrades => queries.extend([Kind::Job, Kind::Deployment].map(|kind| Query::upgrades(kind, namespace))),
        Extent::Workloads => {
            queries.extend(
                [Kind::Job, Kind::Deployment, Kind::DaemonSet, Kind::StatefulSet]
                    .map(|kind| Query::all(kind, namespace)),
            );
            // Where the cluster's pods may not be listed, the namespace's own can still be explained.
            queries.extend(namespace.map(|namespace| Query::all(Kind::Pod, Some(namespace))));
        }
    }
    fill(cluster, &mut snapshot, &queries, extent).await?;

    let namespaces: BTreeSet<&str> = snapshot.plans.keys().map(|key| key.namespace.as_str()).collect();
    let events: Vec<Query> =
        namespaces.into_iter().map(|namespace| Query::upgrades(Kind::Event, Some(namespace))).collect();
    fill(cluster, &mut snapshot, &events, extent).await?;
    Ok(snapshot)
}
