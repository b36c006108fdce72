//! Reads a cluster once.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use planwatch_engine::{Answers, Basis, Coverage, Kind, Need, Objects, Read, Scope, access_needs};

use crate::api::pages::PageSize;

pub use crate::api::pages::{list, probe};
use crate::api::{Cluster, Error, Query};
pub use crate::decode::Listed;
use crate::decode::insert;
use crate::gather::Gatherer;

/// What a read is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Judging Plans, which takes SUC.
    Upgrades,
    /// Explaining any workload, which does without SUC.
    Workloads,
}

/// Which namespaces to read.
#[derive(Clone, Copy)]
pub enum Namespaces<'a> {
    Only(&'a str),
    /// All of them. Where a permission is missing for that, the one named here will do.
    All(Option<&'a str>),
}

/// Lists what bears on upgrades. Anything more is for a [`Gatherer`] to fetch when a rule asks.
pub async fn upgrades(cluster: &Cluster, namespaces: Namespaces<'_>, extent: Extent) -> Result<Objects, Error> {
    let mut snapshot = Objects { cluster: Some(cluster.name()), ..Objects::default() };
    snapshot.upgrades_only = true;
    let kinds = |read: Read| Kind::ALL.iter().copied().filter(move |kind| kind.read() == read);
    let (first, fallback) = match namespaces {
        Namespaces::Only(namespace) => (Some(namespace), None),
        Namespaces::All(fallback) => (None, fallback),
    };
    let read = async |kind: Kind| {
        let (query, narrow) = (Query::upgrades(kind, first), Query::upgrades(kind, fallback));
        match list(cluster, &query).await {
            Err(error) if error.code() == Some(403) && fallback.is_some() => {
                (fallback, list(cluster, &narrow).await, narrow)
            }
            answer => (first, answer, query),
        }
    };
    for (namespace, answer, query) in join_all(kinds(Read::Always).map(read)).await {
        snapshot.namespace = namespace.filter(|_| answer.is_ok()).map(String::from).or(snapshot.namespace.take());
        add(&mut snapshot, &query, answer, extent)?;
    }

    let beside: BTreeSet<String> = snapshot.keys(Kind::Plan).into_iter().map(|key| key.namespace).collect();
    let queries =
        kinds(Read::BesidePlans).flat_map(|kind| beside.iter().map(move |own| Query::upgrades(kind, Some(own))));
    for (answer, query) in join_all(queries.map(async |query| (list(cluster, &query).await, query))).await {
        add(&mut snapshot, &query, answer, extent)?;
    }
    Ok(snapshot)
}

/// A kind that may not be read is recorded as such, unless nothing can be said without it.
fn add(snapshot: &mut Objects, query: &Query, answer: Result<Vec<Listed>, Error>, extent: Extent) -> Result<(), Error> {
    let kind = query.kind;
    let essential = kind == Kind::Node || (kind == Kind::Plan && extent == Extent::Upgrades);
    let (coverage, objects) = match answer {
        Ok(objects) => (snapshot.coverage.remove(&kind).unwrap_or(Coverage::Complete), objects),
        Err(error) if essential && kind == Kind::Plan && error.code() == Some(404) => return Err(Error::NoPlanCrd),
        Err(error) if essential => return Err(error),
        Err(error) => (Coverage::Unreadable(query.why_unavailable(&error, "list").ok_or(error)?), Vec::new()),
    };
    snapshot.coverage.insert(kind, coverage);
    for object in objects {
        insert(snapshot, kind, object);
    }
    Ok(())
}

/// Reads all that any evaluation may need, for the Plans and workloads of one namespace or of all.
/// All pods but SUC's are in `other_pods`.
pub async fn snapshot(cluster: &Cluster, namespace: Option<&str>) -> Result<(Objects, Answers), Error> {
    let mut snapshot =
        upgrades(cluster, namespace.map_or(Namespaces::All(None), Namespaces::Only), Extent::Workloads).await?;
    let own = || namespace.map_or(Scope::Cluster, |namespace| Scope::Namespace(namespace.into()));
    let scope = |kind: Kind| match kind {
        Kind::Job | Kind::Deployment | Kind::DaemonSet | Kind::StatefulSet => Some(own()),
        // What takes room on a node counts whatever its namespace.
        _ => (kind == Kind::Pod || kind.read() == Read::OnDemand).then_some(Scope::Cluster),
    };
    let mut gatherer = Gatherer::once(cluster);
    // It lists every kind at once, and large pages of them all would be most of its memory.
    gatherer.page_size = PageSize::Small;
    gatherer.meet(Kind::ALL.iter().filter_map(|kind| Some(Need::List(*kind, scope(*kind)?)))).await?;
    snapshot.absorb(Arc::unwrap_or_clone(gatherer.gathered));
    let mut reviewer = Gatherer::once(cluster);
    reviewer.drafts = false;
    reviewer
        .settle(|answers, mode, _| access_needs(Basis { objects: &snapshot, answers, mode, now: Timestamp::now() }))
        .await?;
    let answers = snapshot.absorb(Arc::unwrap_or_clone(reviewer.gathered));
    Ok((snapshot, answers))
}
