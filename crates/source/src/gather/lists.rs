//! The objects that are listed on demand.

use std::collections::{BTreeMap, HashSet};

use planwatch_engine::{Answer, Interner, Key, Kind, Need, Object, PodInfo, Scope, Snapshot};

use crate::api::pages;
use crate::api::{Cluster, Error, Query};
use crate::decode::{Listed, insert, key_of_listed};

#[derive(Default)]
pub(super) struct List {
    objects: Vec<Listed>,
    /// The objects that are held already, as they are.
    unchanged: Vec<Key>,
    pods: Vec<PodInfo>,
}

/// `packs` has the pods kept as `PodInfo`s, and not whole. What is `held` from an earlier list is not kept twice.
pub(super) async fn fetch(
    cluster: &Cluster,
    kind: Kind,
    scope: &Scope,
    packs: bool,
    held: &Snapshot,
) -> Result<(Answer, List), Error> {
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
    let earlier = if kind == Kind::Pod && *scope == Scope::Cluster { held.other_pods.pods() } else { &[] };
    let (mut list, mut interner) = (List::default(), Interner::knowing(earlier));
    let take = |object| match object {
        Ok(Object::Pod(pod)) if packs => list.pods.push(interner.info(*pod)),
        Ok(object) if held.holds(&object) => list.unchanged.push(object.metadata().key()),
        other => list.objects.push(other),
    };
    match pages::each(cluster, &query, take).await {
        Ok(()) => Ok((Answer::Listed, list)),
        Err(error) if kind.is_custom() && is_not_installed(cluster, kind, &error).await => {
            Ok((Answer::Listed, List::default()))
        }
        Err(error) => Ok((Answer::Unavailable(query.lack(&error, "list").ok_or(error)?), List::default())),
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

/// The scopes in which a kind is listed.
#[derive(Default)]
struct Scopes<'a> {
    cluster: bool,
    namespaces: HashSet<&'a str>,
    nodes: HashSet<&'a str>,
}

impl<'a> Scopes<'a> {
    fn by_kind(needs: impl IntoIterator<Item = &'a Need>) -> BTreeMap<Kind, Self> {
        let mut all: BTreeMap<Kind, Self> = BTreeMap::new();
        for need in needs {
            let Need::List(kind, scope) = need else { continue };
            let own = all.entry(*kind).or_default();
            match scope {
                Scope::Cluster => own.cluster = true,
                Scope::Namespace(name) => _ = own.namespaces.insert(name),
                Scope::Node(name) => _ = own.nodes.insert(name),
            }
        }
        all
    }

    fn hold(&self, key: &Key) -> bool {
        self.cluster || self.namespaces.contains(&*key.namespace)
    }

    fn hold_pod(&self, pod: &PodInfo) -> bool {
        self.namespaces.contains(&*pod.namespace)
            || (!pod.is_over() && (self.cluster || self.nodes.contains(&*pod.node_name)))
    }
}

/// Puts fresh lists in the place of the earlier ones, and says whether that changed anything.
pub(super) fn replace(gathered: &mut Snapshot, listed: Vec<(Need, List)>) -> bool {
    let (needs, lists): (Vec<Need>, Vec<List>) = listed.into_iter().unzip();
    let (mut changed, mut pods, mut fresh) = (false, Vec::new(), HashSet::new());
    for (need, list) in needs.iter().zip(lists) {
        let Need::List(kind, _) = *need else { continue };
        pods = if pods.is_empty() { list.pods } else { pods.into_iter().chain(list.pods).collect() };
        fresh.extend(list.unchanged.into_iter().map(|key| (kind, key)));
        for object in list.objects {
            fresh.insert((kind, key_of_listed(&object)));
            changed |= insert(gathered, kind, object);
        }
    }
    for (kind, scopes) in Scopes::by_kind(&needs) {
        if kind == Kind::Pod {
            changed |= gathered.other_pods.replace(std::mem::take(&mut pods), |pod| scopes.hold_pod(pod));
        }
        changed |= remove(gathered, kind, |key| scopes.hold(key) && !fresh.contains(&(kind, key.clone())));
    }
    changed
}

/// Removes the objects that only the `gone` needs held, and says whether there were any.
pub(super) fn release(gathered: &mut Snapshot, gone: &[Need]) -> bool {
    let left: Vec<Need> = gathered.answers.keys().filter(|_| !gone.is_empty()).cloned().collect();
    let (mut left, mut changed) = (Scopes::by_kind(&left), false);
    for kind in Scopes::by_kind(gone).into_keys() {
        let scopes = left.remove(&kind).unwrap_or_default();
        changed |= kind == Kind::Pod && gathered.other_pods.replace(Vec::new(), |pod| !scopes.hold_pod(pod));
        changed |= remove(gathered, kind, |key| !scopes.hold(key));
    }
    changed
}

fn remove(gathered: &mut Snapshot, kind: Kind, is_gone: impl Fn(&Key) -> bool) -> bool {
    gathered.keys(kind).iter().filter(|key| is_gone(key) && gathered.remove(kind, key)).count() > 0
}
