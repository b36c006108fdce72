//! The objects that are listed on demand.

use std::collections::{BTreeMap, HashSet};

use planwatch_engine::{Answer, Answers, Interner, Key, Kind, Need, Object, Objects, PodInfo, Scope};

use super::memory::MemoryGuard;
use crate::api::pages::{self, PageSize};
use crate::api::{Cluster, Error, Query};

/// A list, without a second copy of what is held already.
#[derive(Default)]
pub(super) struct List<'held> {
    /// What is new or has changed.
    objects: Objects,
    pods: Vec<PodInfo>,
    undecodable: Vec<(Key, String)>,
    unchanged: Vec<&'held Key>,
    /// By their positions in the store.
    unchanged_pods: Vec<usize>,
}

/// Pods are kept as `PodInfo`s.
pub(super) async fn fetch<'held>(
    cluster: &Cluster,
    kind: Kind,
    scope: &Scope,
    size: PageSize,
    held: &'held Objects,
    keeps_images: bool,
    memory: &MemoryGuard,
) -> Result<(Answer, List<'held>), Error> {
    // SUC's own objects are read already, and a stale copy here would outlive them.
    let is_other: fn(&Object) -> bool = |object| !object.bears_on_upgrades();
    let query = match scope {
        Scope::Cluster => Query { keep: is_other, ..Query::all(kind, None) },
        Scope::Namespace(name) => Query { keep: is_other, ..Query::all(kind, Some(name)) },
        Scope::Node(name) => {
            Query { keep: is_other, ..Query::all(kind, None) }.with_fields(&format!("spec.nodeName={name}"))
        }
    };
    let earlier = if kind == Kind::Pod && *scope == Scope::Cluster { held.other_pods.pods() } else { &[] };
    let mut interner = Interner::knowing(earlier).keeping_images(keeps_images);
    // A list has the pods of one workload one after another.
    let (mut last, mut workloads) = (None::<PodInfo>, 0);
    let add = |list: &mut List<'held>, object| match object {
        Ok(Object::Pod(pod)) => {
            let pod = interner.info(*pod);
            if last.as_ref().is_none_or(|last| last.owner != pod.owner) {
                (last, workloads) = (Some(pod.clone()), workloads + 1);
                memory.expect_workloads(workloads);
            }
            match held.other_pods.position_of(&pod) {
                Some(position) => list.unchanged_pods.push(position),
                None => list.pods.push(pod),
            }
        }
        Ok(object) if let Some(key) = held.key_if_held(&object) => list.unchanged.push(key),
        Ok(Object::PersistentVolume(mut volume)) => {
            interner.share_affinity(&mut volume);
            list.objects.insert(Object::PersistentVolume(volume));
        }
        Ok(object) => _ = list.objects.insert(object),
        Err(undecodable) => list.undecodable.push(undecodable),
    };
    // A Job's cause may need the pods of its node, which are few.
    let may_go_on = |length| if matches!(scope, Scope::Node(_)) { Ok(()) } else { memory.check(kind, length) };
    match pages::fold(cluster, &query, size, add, may_go_on).await {
        Ok(list) => Ok((Answer::Listed, list)),
        Err(error) if kind.is_custom() && is_not_installed(cluster, kind, &error).await? => {
            // An older k3s takes snapshots without listing them.
            let proves_nothing = kind == Kind::ETCDSnapshotFile;
            let missing = || Answer::Unavailable(format!("the cluster has no CRD for {}", kind.plural()));
            Ok((if proves_nothing { missing() } else { Answer::Listed }, List::default()))
        }
        Err(error) => Ok((Answer::Unavailable(query.why_unavailable(&error, "list").ok_or(error)?), List::default())),
    }
}

/// The API server checks the permission before it looks for the kind, so after a 403 only discovery can tell.
async fn is_not_installed(cluster: &Cluster, kind: Kind, error: &Error) -> Result<bool, Error> {
    if error.code() != Some(403) {
        return Ok(error.code() == Some(404));
    }
    match cluster.discover(kind.api_version()).await {
        Ok(_) => Ok(false),
        Err(error) => error.code().map(|code| code == 404).ok_or(error),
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
            let scopes = all.entry(*kind).or_default();
            match scope {
                Scope::Cluster => scopes.cluster = true,
                Scope::Namespace(name) => _ = scopes.namespaces.insert(name),
                Scope::Node(name) => _ = scopes.nodes.insert(name),
            }
        }
        all
    }

    fn hold(&self, key: &Key) -> bool {
        self.cluster || self.namespaces.contains(&*key.namespace)
    }

    fn hold_pod(&self, pod: &PodInfo) -> bool {
        self.cluster || self.namespaces.contains(&*pod.namespace) || self.nodes.contains(&*pod.node_name)
    }
}

/// How fresh lists differ from the earlier ones.
#[derive(Default)]
pub(super) struct Changes {
    /// The objects that are gone, or have changed.
    outdated: Vec<(Kind, Key)>,
    objects: Objects,
    undecodable: Vec<(Kind, Key, String)>,
    pods: Vec<PodInfo>,
    /// By their positions in the store. It is empty if no pods were listed.
    are_pods_gone: Vec<bool>,
}

impl Changes {
    pub fn between(held: &Objects, listed: Vec<(Need, List)>) -> Self {
        let (needs, lists): (Vec<Need>, Vec<List>) = listed.into_iter().unzip();
        let (scopes, mut changes) = (Scopes::by_kind(&needs), Self::default());
        if let Some(scopes) = scopes.get(&Kind::Pod) {
            changes.are_pods_gone = held.other_pods.pods().iter().map(|pod| scopes.hold_pod(pod)).collect();
        }
        let mut unseen = BTreeMap::new();
        for (kind, scopes) in &scopes {
            unseen.insert(*kind, held.iter_keys(*kind).filter(|key| scopes.hold(key)).collect::<HashSet<&Key>>());
        }
        for (need, mut list) in needs.iter().zip(lists) {
            let Need::List(kind, _) = *need else { continue };
            let unseen = unseen.entry(kind).or_default();
            list.unchanged.into_iter().for_each(|key| _ = unseen.remove(key));
            for (key, why) in list.undecodable {
                unseen.remove(&key);
                changes.undecodable.push((kind, key, why));
            }
            list.unchanged_pods.into_iter().for_each(|position| changes.are_pods_gone[position] = false);
            changes.objects.append(&mut list.objects);
            // The longer list stays where it is.
            if list.pods.len() > changes.pods.len() {
                std::mem::swap(&mut list.pods, &mut changes.pods);
            }
            changes.pods.append(&mut list.pods);
        }
        changes
            .outdated
            .extend(unseen.into_iter().flat_map(|(kind, keys)| keys.into_iter().map(move |key| (kind, key.clone()))));
        changes
    }

    /// Says whether that changed anything.
    pub fn apply(mut self, held: &mut Objects) -> bool {
        // The pods go first, while their positions hold.
        let mut changed =
            held.other_pods.update(self.pods, |position, _| self.are_pods_gone.get(position) == Some(&true));
        for (kind, key) in self.outdated {
            changed |= held.remove(kind, &key);
        }
        for (kind, key, why) in self.undecodable {
            changed |= held.insert_undecodable(kind, key, &why);
        }
        held.append(&mut self.objects) | changed
    }
}

/// Removes the objects that only the `gone` needs held, and says whether there were any.
pub(super) fn release(Answers { by_need, listed: gathered, .. }: &mut Answers, gone: &[Need]) -> bool {
    let left: Vec<Need> = by_need.keys().filter(|_| !gone.is_empty()).cloned().collect();
    let (mut left, mut changed) = (Scopes::by_kind(&left), false);
    for kind in Scopes::by_kind(gone).into_keys() {
        let scopes = left.remove(&kind).unwrap_or_default();
        changed |= kind == Kind::Pod && gathered.other_pods.update(Vec::new(), |_, pod| !scopes.hold_pod(pod));
        for key in gathered.keys(kind).into_iter().filter(|key| !scopes.hold(key)) {
            changed |= gathered.remove(kind, &key);
        }
    }
    changed
}
