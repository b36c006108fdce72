use planwatch_cluster::{Kind, LogSource, PodInfo, PodView, text};
use planwatch_scheduler::{Candidate, Objection};
use planwatch_suc::GRACE;

use crate::causes::cause::{Cause, SucDown, Unschedulable};
use crate::causes::logs::of_controller;
use crate::causes::pull;
use crate::causes::pull::PullFailure;
use crate::model::{ContainerStatus, Pod, Taint, Workload, condition};
use crate::report::catalogue::{Reason, Severity};
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// The restarts after which an unready container counts as crashing even between two waits.
const CRASH_LOOP: i64 = 3;
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let controllers = rollout.ask(facts.upgrade_controllers(plan.namespace())).unwrap_or_default();
    let Some(first) = controllers.first() else {
        if facts.is_served(plan.namespace()) || facts.listed(Kind::Deployment, plan.namespace()).is_err() {
            return Vec::new();
        }
        let cause = Cause::NoSuc { namespace: plan.namespace().into() };
        let fix = Fix::command(
            Purpose::FindSuc,
            "kubectl get pods -A -l 'upgrade.cattle.io/controller,!upgrade.cattle.io/plan'".into(),
        );
        return vec![Finding::new(cause).severity(Severity::Warning).fix([fix])];
    };
    if controllers.iter().any(|controller| controller.status.ready_replicas > 0) {
        return Vec::new();
    }
    outage(rollout, first).map(Finding::halting).into_iter().collect()
}

fn down(controller: &Workload, why: SucDown) -> Finding {
    Finding::new(Cause::SucDown { deployment: controller.metadata.key(), why })
}

/// `kubectl VERB` on an object of SUC's namespace.
fn kubectl(controller: &Workload, verb: &str, kind: &str, name: &str) -> String {
    let (namespace, object) = (text::shell(&controller.metadata.namespace), text::shell(&format!("{kind}/{name}")));
    format!("kubectl -n {namespace} {verb} {object}")
}

fn on_deployment(controller: &Workload, verb: &str) -> String {
    kubectl(controller, verb, "deployment", &controller.metadata.name)
}

fn describe(controller: &Workload, pod: Option<&Pod>) -> Fix {
    let of_pod = |pod: &Pod| kubectl(controller, "describe", "pod", &pod.metadata.name);
    Fix::command(Purpose::SeeEvents, pod.map_or_else(|| on_deployment(controller, "describe"), of_pod))
}

fn outage(rollout: &Rollout, controller: &Workload) -> Option<Finding> {
    let facts = rollout.facts;
    if controller.spec.replicas == Some(0) {
        let purpose = Purpose::StartSuc;
        let fix = Fix::command(purpose, format!("{} --replicas=1", on_deployment(controller, "scale")));
        return Some(down(controller, SucDown::ScaledToZero).fix([fix]));
    }
    if let Some(refusal) =
        condition(&controller.status.conditions, "ReplicaFailure").filter(|failure| failure.is_true())
    {
        let purpose = Purpose::ClearRefusal;
        let fix = Fix::command(purpose, on_deployment(controller, "rollout restart"));
        return Some(down(controller, SucDown::PodRefused(refusal.message.clone())).fix([fix]));
    }
    let pods = facts.pods.matching(Some(&controller.metadata.namespace), &controller.spec.selector);
    let pod = pods.into_iter().map(|id| &facts.pods[id]).find(|pod| !pod.is_owned_by("Job") && pod.is_live());
    let pod = pod.map(PodView::pod);
    let pod = pod.as_deref();
    match pod.filter(|pod| pod.is_bound()) {
        Some(pod) => (!is_coming_back(rollout, controller, pod)).then(|| placed(rollout, controller, pod)),
        None => (!is_finding_a_node(rollout, controller, pod)).then(|| unplaced(rollout, controller, pod)),
    }
}

/// Whether the Deployment has lacked a pod for less than the grace. Where nothing says since when, it has not.
fn is_recent(rollout: &Rollout, controller: &Workload) -> bool {
    let lost = condition(&controller.status.conditions, "Available").filter(|available| available.is_false());
    let since = lost.and_then(|lost| lost.last_transition_time);
    matches!(rollout.has_lasted(Reason::ControllerUnavailable, None, since), Ok(false))
}

/// An upgrade reboots the pod's node, or restarts an API server, and SUC exits when it loses its lease.
fn is_coming_back(rollout: &Rollout, controller: &Workload, pod: &Pod) -> bool {
    let (facts, own) = (rollout.facts, &pod.spec.node_name);
    if facts.node(own).is_some_and(|node| node.not_ready().is_some()) {
        return facts.is_upgrading(own);
    }
    if pod.statuses().any(|status| pull::failure(status).is_some()) {
        return false;
    }
    let matters = |name: &str| name == own || facts.node(name).is_some_and(|node| node.is_server());
    // A crash loop is ready for moments, and each of them starts the Deployment's clock again.
    let is_starting = |status| trouble(status).is_none_or(|state| STARTING.contains(&state));
    facts.nodes_touched_within(GRACE).any(matters)
        || (pod.statuses().all(is_starting) && is_recent(rollout, controller))
}

/// A cordon does not pass by itself, even during an upgrade: it is SUC that would lift it.
fn is_finding_a_node(rollout: &Rollout, controller: &Workload, pod: Option<&Pod>) -> bool {
    let wanted = pod_or_next(controller, pod);
    let candidate = Candidate::new(rollout.placement, &wanted);
    let is_outage = |objection: &Objection| matches!(objection, Objection::Taint(taint) if taint.is_outage());
    rollout.facts.nodes.iter().any(|node| match &candidate.verdict(node).objections[..] {
        [] => is_recent(rollout, controller),
        objections => objections.iter().all(is_outage) && rollout.facts.is_upgrading(node.name()),
    })
}

fn pod_or_next(controller: &Workload, pod: Option<&Pod>) -> PodInfo {
    PodInfo::of(pod.unwrap_or(&controller.spec.template.pod(&controller.metadata.namespace)))
}

/// A failing container cycles through several states, which must all give the same cause.
fn trouble(status: &ContainerStatus) -> Option<&str> {
    let waiting = status.state.waiting.as_ref().map(|waiting| &*waiting.reason);
    waiting.or((status.restart_count >= CRASH_LOOP).then_some("CrashLoopBackOff"))
}

fn placed(rollout: &Rollout, controller: &Workload, pod: &Pod) -> Finding {
    let facts = rollout.facts;
    if facts.node(&pod.spec.node_name).is_some_and(|node| node.not_ready().is_some()) {
        let purpose = Purpose::MoveSuc;
        let fix =
            Fix::command(purpose, format!("{} --force", kubectl(controller, "delete", "pod", &pod.metadata.name)));
        return down(controller, SucDown::NodeNotReady(pod.spec.node_name.clone())).fix([fix]);
    }
    let cause = pod.statuses().find_map(|status| of_container(rollout, controller, pod, status));
    cause.unwrap_or_else(|| down(controller, SucDown::Unknown).fix([describe(controller, Some(pod))]))
}

fn of_container(rollout: &Rollout, controller: &Workload, pod: &Pod, status: &ContainerStatus) -> Option<Finding> {
    if let Some(waiting) = pull::failure(status) {
        let container = pod.spec.all_containers().find(|container| container.name == status.name);
        let image = container.map(|container| container.image.clone());
        let evidence = pull::evidence(rollout.facts, pod, &status.name, waiting);
        let cause = PullFailure::of(evidence);
        let edit = Fix::command(Purpose::CorrectSucImage, on_deployment(controller, "edit"));
        let finding = down(controller, SucDown::PullFailed(image, cause));
        return Some(finding.quoting(evidence).fix(cause.map(PullFailure::fix)).fix([edit]));
    }
    let state = trouble(status)?;
    let finding = down(controller, SucDown::Container(state.into()));
    let Some(source) = LogSource::of(pod, status) else {
        let said = status.state.waiting.as_ref().map_or("", |waiting| &waiting.message);
        return Some(finding.quoting(said).fix([describe(controller, Some(pod))]));
    };
    let log = rollout.ask(rollout.facts.log(&source)).unwrap_or_default();
    // `--previous` holds in every state of the loop, so the command stays the same.
    let fix = Fix::command(Purpose::ReadLog, LogSource { previous: true, ..source }.command());
    Some(Finding { evidence: of_controller(&log).map(|meaning| meaning.to_string()), log, ..finding }.fix([fix]))
}

fn unplaced(rollout: &Rollout, controller: &Workload, pod: Option<&Pod>) -> Finding {
    let facts = rollout.facts;
    let wanted = pod_or_next(controller, pod);
    let candidate = Candidate::new(rollout.placement, &wanted);
    let unknown = || down(controller, SucDown::Unknown).fix([describe(controller, pod)]);
    let (mut barred, mut cordoned) = (Vec::new(), None);
    for node in &facts.nodes {
        let (name, verdict) = (node.name(), candidate.verdict(node));
        barred.push(match verdict.objections.first().filter(|_| verdict.doubt.is_none()) {
            None => return unknown(),
            Some(Objection::Selector(_)) => continue,
            Some(Objection::Cordoned) => (name.into(), Unschedulable::Cordoned),
            Some(Objection::Taint(taint)) => (name.into(), Unschedulable::Taint(taint.to_string())),
            Some(_) => (name.into(), Unschedulable::Full),
        });
        let is_cordon = |objection: &Objection| match objection {
            Objection::Taint(taint) => taint.key == Taint::CORDON,
            other => matches!(other, Objection::Cordoned),
        };
        cordoned = cordoned.or(verdict.objections.iter().all(is_cordon).then_some(name));
    }
    let edit = |purpose| Fix::command(purpose, on_deployment(controller, "edit"));
    if facts.nodes.is_empty() {
        return unknown();
    } else if barred.is_empty() {
        let fix = edit(Purpose::CorrectSucAffinity);
        return down(controller, SucDown::NoNodeMatches).fix([fix]);
    }
    let uncordon = |name: &str| Fix::edit(Purpose::UncordonForSuc, Edit::Uncordon(vec![name.into()]));
    let fix = cordoned.map_or_else(|| edit(Purpose::TolerateForSuc), uncordon);
    down(controller, SucDown::Unschedulable(barred)).fix([fix])
}
