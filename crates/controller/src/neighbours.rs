//! The other pods on a node where an upgrade pod is stuck, and their budgets. They are read on demand and for those
//! nodes alone, so that memory does not follow the cluster's pod count.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use planwatch_engine::model::label;
use planwatch_engine::{Coverage, Key, Kind, Object, Snapshot, text};
use planwatch_source::{Cluster, Error, Query, list};

const REFRESH: Duration = Duration::from_secs(5);
/// The rights are checked even with no node in question, so that a missing one is named before it is needed.
const RECHECK_RIGHTS: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Neighbours {
    nodes: BTreeSet<String>,
    read_at: Option<Instant>,
    objects: Vec<Object>,
    probed_at: Option<Instant>,
    lacks: Vec<(Kind, String)>,
}

impl Neighbours {
    /// Reads them again if they are due, and says whether anything changed. On a passing fault the old ones stay.
    pub async fn refresh(&mut self, cluster: &Cluster, nodes: BTreeSet<String>) -> bool {
        if nodes == self.nodes && self.read_at.is_some_and(|at| at.elapsed() < REFRESH) {
            return false;
        }
        (self.nodes, self.read_at) = (nodes, Some(Instant::now()));
        self.read(cluster).await.unwrap_or_else(|error| {
            tracing::warn!("cannot list the pods beside an upgrade pod: {}", text::plain(&error.to_string()));
            self.probed_at = None;
            false
        })
    }

    async fn read(&mut self, cluster: &Cluster) -> Result<bool, Error> {
        let due = self.probed_at.is_none_or(|at| at.elapsed() >= RECHECK_RIGHTS);
        let lacks = if due { missing_rights(cluster).await? } else { self.lacks.clone() };
        let may_list = |kind: Kind| lacks.iter().all(|(lacking, _)| *lacking != kind);
        let mut objects = Vec::new();
        for node in self.nodes.iter().filter(|_| may_list(Kind::Pod)) {
            let query = Query::all(Kind::Pod, None)
                .with_fields(&format!("spec.nodeName={node}"))
                .labelled(&format!("!{}", label::CONTROLLER));
            objects.extend(list::list(cluster, &query).await?.into_iter().flatten());
        }
        let namespaces: BTreeSet<String> = objects.iter().map(|pod| pod.metadata().namespace.clone()).collect();
        for namespace in namespaces.iter().filter(|_| may_list(Kind::PodDisruptionBudget)) {
            let query = Query::all(Kind::PodDisruptionBudget, Some(namespace));
            objects.extend(list::list(cluster, &query).await?.into_iter().flatten());
        }
        if due {
            self.probed_at = self.read_at;
        }
        let changed = (&objects, &lacks) != (&self.objects, &self.lacks);
        (self.objects, self.lacks) = (objects, lacks);
        Ok(changed)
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

async fn missing_rights(cluster: &Cluster) -> Result<Vec<(Kind, String)>, Error> {
    let mut lacks = Vec::new();
    for query in [Query::all(Kind::Pod, None), Query::all(Kind::PodDisruptionBudget, None)] {
        if let Err(error) = list::probe(cluster, &query).await {
            lacks.push((query.kind, query.lack(&error, "list").ok_or(error)?));
        }
    }
    Ok(lacks)
}
