//! The objects that are listed on demand.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use planwatch_engine::{Answer, Key, Kind, Need, Object, Scope, Snapshot};

use crate::api::pages::list;
use crate::api::{Cluster, Error, Query};
use crate::decode::Listed;

pub(super) async fn fetch(cluster: &Cluster, kind: Kind, scope: &Scope) -> Result<(Answer, Vec<Listed>), Error> {
    // SUC's own objects are read already, and a stale copy here would outlive them.
    let is_other: fn(&Object) -> bool = |object| !object.bears_on_upgrades();
    // A pod that has ended takes no room, but a drain waits for it while it is being deleted.
    let is_on_a_node: fn(&Object) -> bool = |object| {
        let is_over = matches!(object, Object::Pod(pod) if pod.is_finished() && !pod.metadata.is_deleting());
        !is_over && !object.bears_on_upgrades()
    };
    let query = match scope {
        Scope::Cluster => Query { keep: is_on_a_node, ..Query::all(kind, None) },
        Scope::Namespace(name) => Query { keep: is_other, ..Query::all(kind, Some(name)) },
        Scope::Node(name) => {
            Query { keep: is_on_a_node, ..Query::all(kind, None) }.with_fields(&format!("spec.nodeName={name}"))
        }
    };
    match list(cluster, &query).await {
        Ok(objects) => Ok((Answer::Listed, objects)),
        Err(error) if kind.is_custom() && is_not_installed(cluster, kind, &error).await => {
            Ok((Answer::Listed, Vec::new()))
        }
        Err(error) => Ok((Answer::Unavailable(query.lack(&error, "list").ok_or(error)?), Vec::new())),
    }
}

/// The API server checks the right before it looks for the kind, so after a 403 only discovery can tell.
async fn is_not_installed(cluster: &Cluster, kind: Kind, error: &Error) -> bool {
    let discovery = format!("/apis/{}", kind.api_version());
    match error.code() {
        Some(403) => cluster.get_text(&discovery).await.is_err_and(|error| error.code() == Some(404)),
        code => code == Some(404),
    }
}

/// The needs whose lists would hold this object.
fn lists_of(gathered: &Snapshot, kind: Kind, key: &Key) -> impl Iterator<Item = Need> + use<> {
    let node = gathered.pods.get(key).filter(|_| kind == Kind::Pod).map(|pod| Scope::Node(pod.spec.node_name.clone()));
    [Scope::Cluster, Scope::Namespace(key.namespace.clone())]
        .into_iter()
        .chain(node)
        .map(move |scope| Need::List(kind, scope))
}

fn kinds<'a>(needs: impl IntoIterator<Item = &'a Need>) -> BTreeSet<Kind> {
    needs.into_iter().filter_map(|need| if let Need::List(kind, _) = need { Some(*kind) } else { None }).collect()
}

/// Puts fresh lists in the place of the earlier ones, and says whether that changed anything.
pub(super) fn replace(gathered: &mut Snapshot, listed: BTreeMap<Need, Vec<Listed>>) -> bool {
    let mut changed = false;
    for kind in kinds(listed.keys()) {
        let mut gone: HashSet<Key> = gathered.keys(kind).into_iter().collect();
        gone.retain(|key| lists_of(gathered, kind, key).any(|need| listed.contains_key(&need)));
        let fresh =
            listed.iter().filter(|(need, _)| !gone.is_empty() && matches!(need, Need::List(own, _) if *own == kind));
        for object in fresh.flat_map(|(_, objects)| objects).collect::<Vec<_>>() {
            gone.remove(&object.as_ref().map_or_else(|(key, _)| key.clone(), |object| object.metadata().key()));
        }
        changed |= gone.iter().filter(|key| gathered.remove(kind, key)).count() > 0;
    }
    for (need, objects) in listed {
        let Need::List(kind, _) = need else { continue };
        for object in objects {
            changed |= match object {
                Ok(object) => gathered.insert(object),
                Err((key, why)) => gathered.insert_undecodable(kind, key, why),
            };
        }
    }
    changed
}

/// Removes the objects that only the `gone` needs held, and says whether there were any.
pub(super) fn release(gathered: &mut Snapshot, gone: &[Need]) -> bool {
    let mut changed = false;
    for kind in kinds(gone) {
        for key in gathered.keys(kind) {
            if !lists_of(gathered, kind, &key).any(|need| gathered.answers.contains_key(&need)) {
                changed |= gathered.remove(kind, &key);
            }
        }
    }
    changed
}
