//! What an evaluation could not judge, and why. Silence about it would read as "fine".

use crate::distribution::{Distribution, Release};
use crate::model::Toleration;
use crate::rollout::subject::Subject;
use crate::rules::{knows_accounts, knows_priority_classes, upgrade_controllers};
use crate::world::World;
use crate::{Coverage, Key, Kind, NotChecked, Snapshot, text};

/// The checks that lapse without each kind.
fn checks(kind: Kind) -> &'static str {
    match kind {
        Kind::Plan => "Plans",
        Kind::Node => "Nodes",
        Kind::Job => "Jobs",
        Kind::Pod => "Pods (NodeFull, DrainBlocked, the causes of Jobs)",
        Kind::Event => "Events (PodRejected, PlanNotResolved)",
        Kind::Namespace => "PodSecurityViolation",
        Kind::ServiceAccount => "ServiceAccountMissing",
        Kind::PriorityClass => "PriorityClassMissing",
        Kind::PodDisruptionBudget => "DrainBlocked",
        Kind::Deployment => "ControllerUnavailable",
        Kind::DaemonSet | Kind::StatefulSet => "Workloads",
    }
}

/// The kinds that could not be read, and the objects that did not decode.
pub(crate) fn unreadable(snapshot: &Snapshot) -> Vec<NotChecked> {
    let entry = |kind: Kind, why: String| NotChecked { check: checks(kind).into(), why, plan: None };
    let kinds = snapshot.coverage.iter().filter_map(|(kind, coverage)| match coverage {
        Coverage::Unreadable(why) => Some(entry(*kind, why.clone())),
        Coverage::Complete => None,
    });
    let objects = snapshot.undecodable.iter().filter(|((kind, _), _)| *kind != Kind::Plan);
    kinds
        .chain(objects.map(|((kind, key), why)| entry(*kind, format!("{} {key} does not decode: {why}", kind.name()))))
        .collect()
}

pub(crate) fn not_checked(world: &World, subjects: &[Subject]) -> Vec<NotChecked> {
    let snapshot = world.snapshot;
    let mut entries = unreadable(snapshot);
    // Only `explain` reads other workloads.
    entries.retain(|entry| entry.check != checks(Kind::DaemonSet));
    let mut absent = |plan: Option<String>, kind: Kind, missing: bool, why: String| {
        if missing && !matches!(snapshot.coverage.get(&kind), Some(Coverage::Unreadable(_))) {
            entries.push(NotChecked { check: checks(kind).into(), why, plan });
        }
    };
    absent(None, Kind::Node, world.nodes.is_empty(), "there are no Nodes to judge against".into());
    for Subject { plan, jobs, .. } in subjects {
        let (spec, namespace) = (&plan.spec, plan.namespace());
        // Each Plan has a report of its own there, which must not speak of another's namespace. A table says it once.
        let scope = world.options.watching.then(|| plan.metadata.key().to_string());
        let mut absent = |kind: Kind, missing: bool, why: String| absent(scope.clone(), kind, missing, why);
        let lacks = |what: &str| format!("the input does not hold {what}");
        let place = if namespace.is_empty() { "the Plan's namespace".into() } else { format!("namespace {namespace}") };
        let from_files = |kind: Kind| !snapshot.coverage.contains_key(&kind);
        absent(Kind::Namespace, !snapshot.namespaces.contains_key(&Key::new("", namespace)), lacks(&place));
        absent(
            Kind::ServiceAccount,
            !knows_accounts(snapshot, namespace),
            lacks(&format!("the ServiceAccounts of {place}")),
        );
        let class_unknown = !spec.priority_class_name.is_empty() && !knows_priority_classes(snapshot);
        absent(Kind::PriorityClass, class_unknown, lacks("the cluster's PriorityClasses"));
        let no_controller = upgrade_controllers(snapshot, namespace).is_empty();
        absent(Kind::Deployment, no_controller, format!("no Deployment of SUC with a status was found in {place}"));
        let unseen = from_files(Kind::Job) && jobs.len() < plan.status.applying.len();
        absent(Kind::Job, unseen, lacks("a Job for each node that is being upgraded"));
        absent(Kind::Pod, from_files(Kind::Pod), lacks("a complete list of pods"));
        let budgets_unknown = spec.drain.is_some() && from_files(Kind::PodDisruptionBudget) && !world.options.watching;
        absent(Kind::PodDisruptionBudget, budgets_unknown, lacks("a complete list of disruption budgets"));
    }
    entries.extend(subjects.iter().flat_map(of_plan));
    if !subjects.is_empty() {
        let why = "webhooks, quotas and image registries are judged only once a Job meets them".into();
        entries.push(NotChecked { check: "Admission and images".into(), why, plan: None });
    }
    entries.sort();
    entries.dedup();
    entries
}

fn of_plan(subject: &Subject) -> Vec<NotChecked> {
    let plan = subject.plan;
    let mut entries = Vec::new();
    let mut add = |check: &str, why: String| {
        entries.push(NotChecked { check: check.into(), why, plan: Some(plan.metadata.key().to_string()) });
    };
    if !plan.unrendered.is_empty() {
        add("Unrendered values", format!("${{…}} is not filled in at {}", text::some(&plan.unrendered, 5)));
    }
    if Distribution::of_plan(plan).is_some() && Release::installed_by(plan).is_none() {
        add("Versions", "the version that it installs is not resolved, or is not a Kubernetes version".into());
    }
    if plan.spec.tolerations.iter().any(Toleration::compares) {
        add("InvalidPlan", "the operators Gt and Lt need a feature gate, whose state planwatch cannot read".into());
    }
    entries
}
