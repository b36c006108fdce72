//! A pod, or anything that makes pods, against every node.

use super::fit::{Candidate, daemon_fits, is_unrendered};
use super::{Explanation, Fit, eviction};
use crate::model::{Meta, Pod, PodSpec, PodTemplate, label};
use crate::rules::taint_drift;
use crate::world::World;
use crate::{Finding, Fix, Key, Kind, NotChecked, Reason, evaluate, text};

/// How many of a workload's unscheduled pods are tried on every node.
const MOST_TRIED: usize = 20;

fn from_template(template: &PodTemplate, namespace: &str) -> Pod {
    let metadata = Meta { namespace: namespace.into(), labels: template.metadata.labels.clone(), ..Meta::default() };
    Pod { metadata, spec: template.spec.clone(), ..Pod::default() }
}

pub(super) fn explain(world: &World, kind: Kind, key: &Key) -> Option<Explanation> {
    let snapshot = world.snapshot;
    let workload = match kind {
        Kind::Deployment => Some(snapshot.deployments.get(key)?),
        Kind::DaemonSet => Some(snapshot.daemon_sets.get(key)?),
        Kind::StatefulSet => Some(snapshot.stateful_sets.get(key)?),
        _ => None,
    };
    let made;
    let (pod, own): (&Pod, Vec<&Pod>) = if let Some(workload) = workload {
        made = from_template(&workload.spec.template, &key.namespace);
        let is_own = |pod: &&Pod| {
            pod.metadata.namespace == key.namespace && workload.spec.selector.matches(&pod.metadata.labels)
        };
        (&made, snapshot.pods.values().map(|pod| &**pod).filter(is_own).collect())
    } else if kind == Kind::Job {
        let job = snapshot.jobs.get(key)?;
        made = from_template(&job.spec.template, &key.namespace);
        let own = world.pods_of(job);
        (own.iter().copied().rfind(|pod| pod.is_live()).unwrap_or(&made), own)
    } else {
        let pod = &**snapshot.pods.get(key).filter(|_| kind == Kind::Pod)?;
        (pod, vec![pod])
    };

    let waiting: Vec<&Pod> = own.iter().copied().filter(|pod| pod.is_live() && !pod.is_bound()).collect();
    let (nodes, stuck) = if kind == Kind::DaemonSet {
        daemons(world, &pod.spec, &own, &waiting)
    } else {
        let has_claims = workload.is_some_and(|workload| !workload.spec.volume_claim_templates.is_empty());
        let candidate = Candidate::new(world, pod, has_claims);
        let nodes: Vec<Fit> = world.nodes.iter().map(|node| candidate.fit(node)).collect();
        let unstarted = own.is_empty() && workload.is_some_and(|workload| workload.spec.replicas != Some(0));
        let stuck = (unstarted || !waiting.is_empty()) && fits_nowhere(&nodes);
        (nodes, stuck)
    };

    let mut findings = taint_drift::check(world);
    findings.extend(wildcard_reach(world, &pod.spec, &nodes));
    let mut explanation = Explanation {
        summary: summary(kind, pod, &nodes, waiting.len()),
        nodes,
        findings,
        stuck,
        ..Explanation::default()
    };
    let is_told = |pod: &&Pod| (kind == Kind::Pod && !pod.is_finished()) || eviction::lingers(world, pod);
    eviction::add(&mut explanation, world, own.iter().copied().filter(is_told));
    if matches!(kind, Kind::Deployment | Kind::StatefulSet)
        && !stuck
        && let Some(pointer) = odd_one_out(world, &waiting)
    {
        explanation.stuck = true;
        explanation.fixes.push(pointer);
    }
    if is_unrendered(&pod.spec) {
        let why = "the pod has a `${…}` or `{{ }}` where its place is decided: render the file first".into();
        explanation.not_checked.push(NotChecked { check: "Unrendered values".into(), why, plan: None });
    }
    if let Some(job) =
        snapshot.jobs.get(key).filter(|job| kind == Kind::Job && job.metadata.label(label::PLAN).is_some())
    {
        let plans = evaluate(snapshot, world.options, world.now).plans.into_iter();
        for plan in
            plans.filter(|plan| plan.namespace == key.namespace && plan.jobs.iter().any(|own| own.name == key.name))
        {
            explanation.jobs.extend(plan.jobs.into_iter().filter(|own| own.name == key.name));
            explanation.findings.extend(plan.findings.into_iter().filter(|finding| finding.names(job.node())));
        }
    }
    Some(explanation)
}

fn fits_nowhere(nodes: &[Fit]) -> bool {
    !nodes.is_empty() && nodes.iter().all(|node| node.fits == Some(false))
}

/// Points to an unscheduled pod that fits nowhere although the template does, such as one of an earlier revision.
fn odd_one_out(world: &World, waiting: &[&Pod]) -> Option<Fix> {
    let pod = waiting.iter().take(MOST_TRIED).find(|pod| {
        let candidate = Candidate::new(world, pod, false);
        fits_nowhere(&world.nodes.iter().map(|node| candidate.fit(node)).collect::<Vec<_>>())
    })?;
    let Key { namespace, name } = pod.metadata.key();
    let command = format!("planwatch explain -n {} {}", text::shell(&namespace), text::shell(&format!("pod/{name}")));
    Some(Fix::command(&format!("Pod {name} differs from the template, and fits nowhere. To see why"), command))
}

/// Where a DaemonSet's pods belong, and whether one of them finds no room there.
fn daemons(world: &World, spec: &PodSpec, own: &[&Pod], waiting: &[&Pod]) -> (Vec<Fit>, bool) {
    let mut nodes = daemon_fits(spec, &world.nodes);
    for node in own.iter().filter(|pod| pod.is_live()).filter_map(|pod| world.node(&pod.spec.node_name)) {
        let fit = &mut nodes[node.index];
        if fit.fits == Some(false) && fit.notes.is_empty() {
            fit.notes.push("One of its pods is still there, from before the node was ruled out.".into());
        }
    }
    let mut stuck = false;
    for pod in waiting {
        let candidate = Candidate::new(world, pod, false);
        for node in world.nodes.iter().filter(|node| pod.spec.unmet_node_terms(node).is_empty()) {
            let fit = candidate.fit(node);
            stuck |= fit.fits == Some(false);
            nodes[node.index]
                .notes
                .extend(fit.reasons.into_iter().map(|why| format!("Its pod is Pending. {}", why.message)));
        }
    }
    (nodes, stuck)
}

fn summary(kind: Kind, pod: &Pod, nodes: &[Fit], waiting: usize) -> String {
    let count = |verdict: Option<bool>| nodes.iter().filter(|node| node.fits == verdict).count();
    let verb = match kind {
        Kind::DaemonSet => "belongs on".into(),
        Kind::Pod | Kind::Job if pod.is_bound() => format!("is on {}, and fits on", pod.spec.node_name),
        Kind::Pod | Kind::Job => "fits on".into(),
        _ => "one more pod fits on".into(),
    };
    let unknown = if count(None) > 0 { format!(", and perhaps on {}", count(None)) } else { String::new() };
    let pending = if waiting > 0 { format!("; {} unscheduled", text::count(waiting, "pod")) } else { String::new() };
    format!("{verb} {} of {}{unknown}{pending}", count(Some(true)), text::count(nodes.len(), "node"))
}

/// The tainted servers that the pod reaches only because it tolerates everything.
fn wildcard_reach(world: &World, spec: &PodSpec, fits: &[Fit]) -> Option<Finding> {
    let wildcard = spec.tolerations.iter().find(|toleration| toleration.key.is_empty())?;
    let reached = || world.nodes.iter().filter(|node| fits[node.index].fits != Some(false));
    // A workload that selects only servers means to be there.
    let mut agents = world.nodes.iter().filter(|node| !node.server).peekable();
    if agents.peek().is_some() && agents.all(|node| !spec.unmet_node_terms(node).is_empty()) {
        return None;
    }
    let by_name =
        |taint: &crate::model::Taint| spec.tolerations.iter().any(|own| !own.key.is_empty() && own.tolerates(taint));
    let servers = reached()
        .filter(|node| node.server && node.spec.taints.iter().any(|taint| taint.is_lasting() && !by_name(taint)));
    let detail = format!("The pod reaches these control-plane nodes only through the wildcard toleration {wildcard}.");
    Some(Finding::new(Reason::UnintendedReach, detail).at("").on(servers.map(|node| node.name())))
        .filter(|finding| !finding.nodes.is_empty())
}
