//! The objects that are listed on demand.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use planwatch_engine::{Answer, Answers, Interner, Key, Kind, Need, Object, Objects, PodInfo, Scope};

use super::memory::MemoryGuard;
use crate::api::pages::{self, PageSize};
use crate::api::{Cluster, Error, Query};
use crate::decode::{Listed, insert, key_of_listed};

#[derive(Default)]
pub(super) struct List {
    objects: Vec<Listed>,
    pods: Vec<PodInfo>,
    /// The digest of the key of each object that is held already, as it is.
    unchanged: Vec<u64>,
    /// The same for the pods, by their positions in the store.
    unchanged_pods: Vec<usize>,
}

/// Stands for a key, which would take as much memory as a small object.
fn digest(key: &Key) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one(key)
}

/// Pods are kept as `PodInfo`s. What is `held` from an earlier list is not kept twice.
pub(super) async fn fetch(
    cluster: &Cluster,
    kind: Kind,
    scope: &Scope,
    size: PageSize,
    held: &Objects,
    keeps_images: bool,
    memory: &MemoryGuard,
) -> Result<(Answer, List), Error> {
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
    let add = |list: &mut List, object| match object {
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
        Ok(object) if held.holds(&object) => list.unchanged.push(digest(&object.metadata().key())),
        Ok(Object::PersistentVolume(mut volume)) => {
            interner.share_affinity(&mut volume);
            list.objects.push(Ok(Object::PersistentVolume(volume)));
        }
        other => list.objects.push(other),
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

/// Puts fresh lists in the place of the earlier ones, and says whether that changed anything.
pub(super) fn replace(gathered: &mut Objects, listed: Vec<(Need, List)>) -> bool {
    let (needs, mut lists): (Vec<Need>, Vec<List>) = listed.into_iter().unzip();
    let scopes = Scopes::by_kind(&needs);
    // The pods go first, while their positions hold.
    let mut changed = scopes.get(&Kind::Pod).is_some_and(|scopes| replace_pods(gathered, &mut lists, scopes));
    let mut fresh: BTreeMap<Kind, HashSet<u64>> = BTreeMap::new();
    for (need, list) in needs.iter().zip(lists) {
        let Need::List(kind, _) = *need else { continue };
        let fresh = fresh.entry(kind).or_default();
        fresh.extend(list.unchanged);
        for object in list.objects {
            fresh.insert(digest(&key_of_listed(&object)));
            changed |= insert(gathered, kind, object);
        }
    }
    for (kind, scopes) in scopes {
        let fresh = fresh.remove(&kind).unwrap_or_default();
        changed |= remove(gathered, kind, |key| scopes.hold(key) && !fresh.contains(&digest(key)));
    }
    changed
}

fn replace_pods(gathered: &mut Objects, lists: &mut [List], scopes: &Scopes) -> bool {
    let mut is_unchanged = vec![false; gathered.other_pods.pods().len()];
    lists.iter().flat_map(|list| &list.unchanged_pods).for_each(|position| is_unchanged[*position] = true);
    let new = lists.iter_mut().map(|list| std::mem::take(&mut list.pods)).filter(|pods| !pods.is_empty());
    let new = new.reduce(|mut all, mut more| {
        all.append(&mut more);
        all
    });
    gathered.other_pods.update(new.unwrap_or_default(), |position, pod| !is_unchanged[position] && scopes.hold_pod(pod))
}

/// Removes the objects that only the `gone` needs held, and says whether there were any.
pub(super) fn release(Answers { by_need, listed: gathered, .. }: &mut Answers, gone: &[Need]) -> bool {
    let left: Vec<Need> = by_need.keys().filter(|_| !gone.is_empty()).cloned().collect();
    let (mut left, mut changed) = (Scopes::by_kind(&left), false);
    for kind in Scopes::by_kind(gone).into_keys() {
        let scopes = left.remove(&kind).unwrap_or_default();
        changed |= kind == Kind::Pod && gathered.other_pods.update(Vec::new(), |_, pod| !scopes.hold_pod(pod));
        changed |= remove(gathered, kind, |key| !scopes.hold(key));
    }
    changed
}

fn remove(gathered: &mut Objects, kind: Kind, is_gone: impl Fn(&Key) -> bool) -> bool {
    gathered.keys(kind).iter().filter(|key| is_gone(key) && gathered.remove(kind, key)).count() > 0
}
