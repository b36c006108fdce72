//! CloudNativePG keeps two budgets for a database: one that never lets the primary go, and from three instances one
//! that lets one replica go. When the primary's node is cordoned it promotes a replica elsewhere, and the old primary
//! leaves under neither budget (`setPrimaryOnSchedulableNode` in its source).

use planwatch_cluster::model::{Budget, PodStatus, PostgresCluster, Scalar};
use planwatch_cluster::{Edits, Facts, Key, Kind, NodeView, PodInfo, Scope};

use crate::operators::cordon::{Cordon, labelled, with_label};
use crate::operators::hold::{Hold, PostgresHold};
use crate::remedy::{Advice, Remedy};

const CLUSTER: &str = "cnpg.io/cluster";
/// Today's label, and the one before it.
const ROLES: [&str; 2] = ["cnpg.io/instanceRole", "role"];
/// The taints with which autoscalers mark a node that they remove. By default the operator takes each for a cordon.
const DRAIN_TAINTS: [&str; 3] = ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];

/// Poolers, and the Jobs that set an instance up, have the database's label too.
pub(super) fn is_instance(pod: &PodInfo) -> bool {
    let has = |key| pod.label(key).is_some();
    has(CLUSTER) && !has("cnpg.io/poolerName") && !has("cnpg.io/jobRole") && !pod.is_owned_by("ReplicaSet")
}

fn is_for(budget: &Budget, role: &str) -> bool {
    ROLES.iter().any(|key| budget.selects(key, role))
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_instance(pod)
        && pod.label(CLUSTER).is_some_and(|name| budget.selects(CLUSTER, name))
        && (is_for(budget, "primary") || is_for(budget, "replica"))
}

fn instances<'a>(facts: &'a Facts<'a>, database: &Key) -> Vec<&'a PodInfo> {
    labelled(facts, &database.namespace, CLUSTER, &database.name).into_iter().filter(|pod| is_instance(pod)).collect()
}

fn budgets<'a>(facts: &Facts<'a>, database: &Key) -> impl Iterator<Item = &'a Budget> {
    let budgets = facts.budgets.iter().copied();
    budgets.filter(|budget| budget.metadata.namespace == database.namespace && budget.selects(CLUSTER, &database.name))
}

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let (facts, database) = (cordon.facts, Key::new(&pod.namespace, pod.label(CLUSTER)?));
    let instances = instances(facts, &database);
    cordon.unknowns.ask(facts.all(Kind::Cluster, Scope::Namespace(database.namespace.clone())));
    let cluster = facts.get(|layer| &layer.postgres_clusters, &database);
    let (why, is_lasting) = if is_for(budget, "primary") {
        switchover(cordon, &database, cluster, pod, &instances)?
    } else {
        eviction(cordon, budget, cluster, pod, &instances)?
    };
    let may_get_a_node = why != PostgresHold::SingleInstance && facts.has_autoscaler();
    Some((
        Hold::Postgres(database, why),
        is_lasting && !may_get_a_node && (facts.knows_every_pod() || facts.is_from_files()),
    ))
}

fn is_being_removed(node: &NodeView) -> bool {
    node.spec.taints.iter().any(|taint| DRAIN_TAINTS.contains(&&*taint.key))
}

/// Whether the operator replaces the evicted instance on another node, with a new volume.
fn is_rebuilt(cordon: &Cordon, cluster: Option<&PostgresCluster>, pod: &PodInfo) -> bool {
    cluster.is_some_and(PostgresCluster::rebuilds_elsewhere) && cordon.can_move_without_its_volumes(pod)
}

fn switchover(
    cordon: &Cordon,
    database: &Key,
    cluster: Option<&PostgresCluster>,
    primary: &PodInfo,
    instances: &[&PodInfo],
) -> Option<(PostgresHold, bool)> {
    let others: Vec<&PodInfo> = instances.iter().copied().filter(|pod| pod.name != primary.name).collect();
    if others.is_empty() {
        // An evicted instance ends, and then has no pod for a moment.
        let mut pods = with_label(cordon.facts, Some(&database.namespace), CLUSTER, &database.name);
        let has_more = cluster.is_some_and(|cluster| cluster.spec.instances > 1)
            || pods.any(|pod| is_instance(pod) && pod.is_finished())
            || budgets(cordon.facts, database).any(|budget| is_for(budget, "replica"));
        return if has_more {
            (!cordon.is_under_way()).then_some((PostgresHold::NoReadyStandby, false))
        } else {
            Some((PostgresHold::SingleInstance, cluster.is_some() || !cordon.is_under_way()))
        };
    }
    let can_take_over = |pod: &&PodInfo| match cordon.facts.node(&pod.node_name) {
        Some(node) if !cordon.is_here(pod) => cordon.is_open(node) && !is_being_removed(node),
        None if pod.is_bound() => true,
        _ => is_rebuilt(cordon, cluster, pod) || cordon.can_move(pod),
    };
    let (failing, ready): (Vec<&PodInfo>, Vec<&PodInfo>) = others.iter().partition(|pod| cordon.is_failing(pod));
    if ready.is_empty() {
        return Some((PostgresHold::NoReadyStandby, false));
    } else if !ready.iter().any(can_take_over) {
        return Some((PostgresHold::StandbysCordoned, failing.is_empty()));
    }
    cordon.note_unread("CloudNativePG's budgets", "whether the replica that must take over is streaming is not read");
    // The operator waits for an instance that runs and is not ready, but not for one that is Pending.
    (!failing.is_empty() && failing.iter().all(|pod| pod.status.phase == "Running"))
        .then_some((PostgresHold::InstanceNotReady, false))
}

/// The replicas' budget. Roles change during a rollout, so it is instances that are counted.
fn eviction(
    cordon: &Cordon,
    budget: &Budget,
    cluster: Option<&PostgresCluster>,
    pod: &PodInfo,
    instances: &[&PodInfo],
) -> Option<(PostgresHold, bool)> {
    let least = budget.spec.min_available.as_ref().and_then(Scalar::milli)? / 1000;
    let wanted = usize::try_from(least).ok()?.saturating_add(2);
    // An evicted instance has no pod for a moment.
    let missing = if cordon.is_under_way() { 0 } else { wanted.saturating_sub(instances.len()) };
    let down = missing.saturating_add(instances.iter().filter(|pod| cordon.is_failing(pod)).count());
    if down > usize::from(cordon.is_failing(pod)) {
        return Some((PostgresHold::ReplicaDown, false));
    }
    let has_role = |pod: &PodInfo, role| ROLES.iter().any(|key| pod.label(key) == Some(role));
    let is_pinned = |pod: &&&PodInfo| {
        has_role(pod, "replica")
            && !cordon.is_failing(pod)
            && cordon.is_stranded(pod)
            && !is_rebuilt(cordon, cluster, pod)
    };
    // If the primary's node is drained first, one of the two may be the primary by then.
    let is_drained = |pod: &PodInfo| {
        cordon.request.round.turns.iter().any(|turn| *pod.node_name == *cordon.facts.nodes[turn.node].name())
    };
    let may_be_promoted =
        || instances.iter().any(|pod| has_role(pod, "primary") && !cordon.is_here(pod) && is_drained(pod));
    (instances.iter().filter(is_pinned).count() > 1).then(|| (PostgresHold::ReplicasShareNode, !may_be_promoted()))
}

pub(super) fn remedies(database: &Key, why: PostgresHold) -> Vec<Remedy> {
    let without_budgets = Remedy::PostgresWithoutBudgets(database.clone());
    match why {
        PostgresHold::SingleInstance => vec![Remedy::PostgresSecondInstance(database.clone()), without_budgets],
        PostgresHold::StandbysCordoned | PostgresHold::ReplicasShareNode => {
            vec![Remedy::Advice(Advice::SpreadInstances), without_budgets]
        }
        _ => vec![Remedy::Advice(Advice::RepairInstances(database.clone()))],
    }
}

/// A replica like the primary, which gets a volume of its own wherever it is scheduled.
pub(super) fn add_instance(facts: &Facts, database: &Key, edits: &mut Edits) {
    let Some(mut pod) = instances(facts, database).first().map(|primary| primary.to_pod()) else { return };
    pod.metadata.name += "-new";
    pod.metadata.labels.extend(ROLES.map(|key| (key.into(), "replica".into())));
    (pod.spec.node_name, pod.spec.volumes) = Default::default();
    pod.status = PodStatus { phase: "Pending".into(), ..PodStatus::default() };
    edits.objects.pods.insert(pod.metadata.key(), pod.into());
}

pub(super) fn remove_budgets(facts: &Facts, database: &Key, edits: &mut Edits) {
    for budget in budgets(facts, database) {
        edits.budget(facts, &budget.metadata.key(), |budget| budget.spec.selector = None);
    }
}
