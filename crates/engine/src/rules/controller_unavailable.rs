use crate::model::{Workload, WorkloadStatus, condition, untolerated};
use crate::rollout::subject::Subject;
use crate::world::World;
use crate::{Finding, Kind, Reason, Severity, Snapshot, text};

/// The restarts after which an unready container counts as crashing even between two waits.
const CRASH_LOOP: i64 = 3;

/// SUC's Deployments in a namespace. One without a status is a manifest, and says nothing of what runs.
pub(crate) fn upgrade_controllers<'a>(snapshot: &'a Snapshot, namespace: &str) -> Vec<&'a Workload> {
    let own = snapshot
        .deployments
        .values()
        .filter(|found| found.metadata.namespace == namespace && found.is_upgrade_controller());
    let stored = |found: &&Workload| {
        !found.metadata.uid.is_empty() || found.status != WorkloadStatus::default() || found.spec.replicas == Some(0)
    };
    own.map(|found| &**found).filter(stored).collect()
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (world, plan) = (subject.world, subject.plan);
    let controllers = upgrade_controllers(world.snapshot, plan.namespace());
    let finding = |detail: String| Finding::new(Reason::ControllerUnavailable, detail);
    let Some(first) = controllers.first() else {
        // Any status of SUC's, on any Plan here, shows that it runs somewhere that planwatch cannot see.
        let mut peers = world.snapshot.plans.values().filter(|peer| peer.namespace() == plan.namespace());
        let served = peers.any(|peer| !peer.status.latest_hash.is_empty() || peer.condition("Validated").is_some());
        if served || !world.snapshot.is_complete_in(Kind::Deployment, plan.namespace()) {
            return Vec::new();
        }
        let detail = format!("No SUC runs in namespace {}, and SUC serves only its own namespace.", plan.namespace());
        return vec![finding(detail).severity(Severity::Warning)];
    };
    if controllers.iter().any(|controller| controller.status.ready_replicas > 0) {
        return Vec::new();
    }
    vec![finding(format!("Deployment {} has no ready pod{}.", first.metadata.key(), why(world, first))).halting()]
}

fn why(world: &World, controller: &Workload) -> String {
    if controller.spec.replicas == Some(0) {
        return ": it is scaled to 0".into();
    }
    if let Some(refusal) =
        condition(&controller.status.conditions, "ReplicaFailure").filter(|failure| failure.is_true())
    {
        return format!(": its pod is refused ({})", refusal.message);
    }
    let mut pods = world.snapshot.pods.values().filter(|pod| {
        pod.metadata.namespace == controller.metadata.namespace
            && controller.spec.selector.matches(&pod.metadata.labels)
            && !pod.is_owned_by("Job")
            && pod.is_live()
    });
    let pod = pods.next();
    if let Some(pod) = pod.filter(|pod| pod.is_bound()) {
        if world.node(&pod.spec.node_name).is_some_and(|node| node.not_ready().is_some()) {
            return format!(": its node {} is not Ready", pod.spec.node_name);
        }
        // A container goes round several states for one cause, and the message must not go round with it.
        let state = pod.statuses().find_map(|status| match status.state.waiting.as_ref().map(|wait| &*wait.reason) {
            Some("ErrImagePull") => Some("ImagePullBackOff"),
            None if status.restart_count >= CRASH_LOOP => Some("CrashLoopBackOff"),
            reason => reason,
        });
        return state.map(|state| format!(": its container is in {state}")).unwrap_or_default();
    }
    let spec = pod.map_or(&controller.spec.template.spec, |pod| &pod.spec);
    let mut barred = Vec::new();
    for node in world.nodes.iter().filter(|node| spec.unmet_node_terms(node).is_empty()) {
        match untolerated(&node.spec.taints, &spec.tolerations).next() {
            _ if node.spec.unschedulable => barred.push(format!("{} is cordoned", node.name())),
            Some(taint) => barred.push(format!("{} has the taint {taint}", node.name())),
            None => return String::new(),
        }
    }
    match barred.as_slice() {
        [] if world.nodes.is_empty() => String::new(),
        [] => ": no node matches its node affinity".into(),
        _ => format!(": of the nodes that it may run on, {}", text::some(&barred, 3)),
    }
}
