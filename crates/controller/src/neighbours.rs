//! The other pods on a node where an upgrade pod is stuck, and their budgets. They are read on demand and for those
//! nodes alone, so that memory does not follow the cluster's pod count.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use planwatch_engine::{Coverage, Key, Kind, Object, Snapshot};
use planwatch_source::{Cluster, Error, Query, list};

const REFRESH: Duration = Duration::from_secs(5);
/// With no node in question, only the rights are checked, and seldom.
const RECHECK_RIGHTS: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Neighbours {
    nodes: BTreeSet<String>,
    read_at: Option<Instant>,
    objects: Vec<Object>,
    lacks: Vec<(Kind, String)>,
}

impl Neighbours {
    /// Reads them again if they are due, and says whether anything changed. On a passing fault the old ones stay.
    pub async fn refresh(&mut self, cluster: &Cluster, nodes: BTreeSet<String>) -> bool {
        let every = if nodes.is_empty() { RECHECK_RIGHTS } else { REFRESH };
        if nodes == self.nodes && self.read_at.is_some_and(|at| at.elapsed() < every) {
            return false;
        }
        let mut fresh = Self { nodes, read_at: Some(Instant::now()), ..Self::default() };
        if let Err(error) = fresh.read(cluster).await {
            tracing::warn!("cannot list the pods beside an upgrade pod: {error}");
            (self.nodes, self.read_at) = (fresh.nodes, fresh.read_at);
            return false;
        }
        let changed = (&fresh.objects, &fresh.lacks) != (&self.objects, &self.lacks);
        *self = fresh;
        changed
    }

    async fn read(&mut self, cluster: &Cluster) -> Result<(), Error> {
        for query in [Query::all(Kind::Pod, None), Query::all(Kind::PodDisruptionBudget, None)] {
            if let Err(error) = list::probe(cluster, &query).await {
                self.lacks.push((query.kind, query.lack(&error, "list").ok_or(error)?));
            }
        }
        let lacks = |kind: Kind| self.lacks.iter().any(|(lacking, _)| *lacking == kind);
        for node in self.nodes.iter().filter(|_| !lacks(Kind::Pod)) {
            let query = Query::all(Kind::Pod, None)
                .with_fields(&format!("spec.nodeName={node}"))
                .labelled("!upgrade.cattle.io/controller");
            self.objects.extend(list::list(cluster, &query).await?.into_iter().flatten());
        }
        let namespaces: BTreeSet<String> = self.objects.iter().map(|pod| pod.metadata().namespace.clone()).collect();
        for namespace in namespaces.iter().filter(|_| !lacks(Kind::PodDisruptionBudget)) {
            let query = Query::all(Kind::PodDisruptionBudget, Some(namespace));
            self.objects.extend(list::list(cluster, &query).await?.into_iter().flatten());
        }
        Ok(())
    }

    /// Runs `read` on the snapshot with the neighbours in it, and takes them out again: the watches own the rest.
    pub fn within<T>(&self, snapshot: &mut Snapshot, read: impl FnOnce(&Snapshot) -> T) -> T {
        let coverage = snapshot.coverage.clone();
        snapshot.coverage.extend(self.lacks.iter().map(|(kind, why)| (*kind, Coverage::Unreadable(why.clone()))));
        let added: Vec<(Kind, Key)> =
            self.objects.iter().map(|object| (object.kind(), object.metadata().key())).collect();
        for object in &self.objects {
            snapshot.insert(object.clone());
        }
        let result = read(snapshot);
        for (kind, key) in &added {
            snapshot.remove(*kind, key);
        }
        snapshot.coverage = coverage;
        result
    }
}
