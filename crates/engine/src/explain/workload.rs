//! A pod, or anything that makes pods, against every node.

use planwatch_cluster::{Key, Kind, PodInfo, PodView, text};
use planwatch_scheduler::{Candidate, Placement, storage, volume_limits};

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::explain::eviction;
use crate::explain::explanation::{Explanation, Fit};
use crate::explain::fit::{daemon_fits, fit};
use crate::explain::remarks::Remark;
use crate::model::{Job, Pod, PodSpec, Selector};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::not_checked::NotChecked;
use crate::report::purpose::Purpose;
use crate::report::verdict::Report;
use crate::rules;
use crate::wording::{explain, not_checked};

/// How many of a workload's unscheduled pods are tried on every node.
const MOST_TRIED: usize = 20;

pub(super) fn explain(facts: &Context, report: Report, kind: Kind, key: &Key) -> Option<Explanation> {
    let workload = match kind {
        Kind::Deployment => Some(facts.get(|layer| &layer.deployments, key)?),
        Kind::DaemonSet => Some(facts.get(|layer| &layer.daemon_sets, key)?),
        Kind::StatefulSet => Some(facts.get(|layer| &layer.stateful_sets, key)?),
        _ => None,
    };
    let (whole, own): (Pod, Vec<&PodView>) = if let Some(workload) = workload {
        let own = facts.pods.matching(Some(&key.namespace), &workload.spec.selector);
        let is_placed = |ordinal: &usize| {
            facts
                .pods
                .find(&key.namespace, &format!("{}-{ordinal}", key.name))
                .is_some_and(|id| facts.pods[id].is_bound())
        };
        let next = workload.pod((0..=own.len()).find(|ordinal| !is_placed(ordinal)).unwrap_or(0));
        (next, own.into_iter().map(|id| &facts.pods[id]).collect())
    } else if kind == Kind::Job {
        let job = facts.get(|layer| &layer.jobs, key)?;
        let own = pods_of(facts, job);
        let live = own.iter().rfind(|pod| pod.is_live());
        (live.map_or_else(|| job.spec.template.pod(&key.namespace), |pod| pod.pod().into_owned()), own)
    } else {
        let pod = &facts.pods[facts.pods.find(&key.namespace, &key.name).filter(|_| kind == Kind::Pod)?];
        (pod.pod().into_owned(), vec![pod])
    };
    let pod = &PodInfo::of(&whole);

    let placement = Placement::new(facts);
    let waiting: Vec<&PodView> = own.iter().copied().filter(|pod| pod.is_live() && !pod.is_bound()).collect();
    let (nodes, stuck) = if kind == Kind::DaemonSet {
        daemons(&placement, &whole.spec, &own, &waiting)
    } else {
        let nodes = fits(&placement, pod);
        let unstarted = own.is_empty() && workload.is_some_and(|workload| workload.spec.replicas != Some(0));
        let stuck = (unstarted || !waiting.is_empty()) && fits_nowhere(&nodes);
        (nodes, stuck)
    };

    let mut findings = rules::check_cluster(facts, &[]);
    findings.extend(wildcard_reach(facts, &pod.spec, &nodes));
    let mut explanation = Explanation {
        summary: explain::workload_summary(kind, pod, &nodes, waiting.len()),
        nodes,
        findings,
        stuck,
        ..Explanation::default()
    };
    if let Some((words, look)) = unready(&own) {
        explanation.summary += &words;
        explanation.fixes.push(look);
    }
    let is_told = |pod: &&PodInfo| (kind == Kind::Pod && !pod.is_finished()) || eviction::lingers(facts, pod);
    eviction::add(&mut explanation, facts, own.iter().map(|pod| &***pod).filter(is_told));
    if matches!(kind, Kind::Deployment | Kind::StatefulSet)
        && !stuck
        && let Some(pointer) = odd_one_out(&placement, &waiting)
    {
        explanation.stuck = true;
        explanation.fixes.push(pointer);
    }
    // Where no node is known to take a pod, the scheduler's own refusal settles it.
    if !explanation.stuck
        && kind != Kind::DaemonSet
        && explanation.nodes.iter().all(|node| node.fits != Some(true))
        && let Some(refusal) = waiting.iter().find_map(|pod| pod.status.refusal())
    {
        explanation.stuck = true;
        explanation.scheduler = Some(text::clip(&refusal.message, 600));
    }
    if let Some(unknown) = pod.has_claims().then(|| storage(facts).err()).flatten() {
        explanation.not_checked.push(facts.not_checked(&unknown, None));
    }
    if waiting.len() > MOST_TRIED && !explanation.stuck && matches!(kind, Kind::Deployment | Kind::StatefulSet) {
        let why = not_checked::many_unscheduled_pods(MOST_TRIED, waiting.len());
        explanation.not_checked.push(NotChecked { check: "Unscheduled pods".into(), why, plan: None });
    }
    explanation.not_checked.extend(volume_limits(facts, pod).map(|unknown| facts.not_checked(&unknown, None)));
    if pod.is_unrendered {
        let why = not_checked::UNRENDERED_POD.into();
        explanation.not_checked.push(NotChecked { check: "Unrendered values".into(), why, plan: None });
    }
    for plan in report.plans.into_iter().filter(|plan| plan.namespace == key.namespace) {
        if let Some(job) = plan.jobs.into_iter().find(|job| job.name == key.name) {
            explanation.findings.extend(plan.findings.into_iter().filter(|finding| finding.names(&job.node)));
            explanation.jobs.push(job);
        }
    }
    Some(explanation)
}

/// Why the pods that have a node are not ready, as the end of the summary, and where to look further.
fn unready(own: &[&PodView]) -> Option<(String, Fix)> {
    let pods: Vec<_> = own.iter().filter(|pod| pod.is_live() && pod.is_bound() && !pod.is_ready()).collect();
    let pod =
        pods.iter().find(|pod| pod.trouble().is_some()).or(pods.iter().find(|pod| pod.unready_since().is_some()))?;
    let words = explain::unready_pods(pods.len(), pod);
    let command =
        format!("kubectl describe -n {} {}", text::shell(&pod.namespace), text::shell(&format!("pod/{}", pod.name)));
    Some((words, Fix::command(Purpose::SeeWhyUnready, command)))
}

/// Any Job's pods, oldest first. Only those of SUC's Jobs are indexed.
fn pods_of<'f, 'a>(facts: &'f Context<'a>, job: &Job) -> Vec<&'f PodView<'a>> {
    let is_own = |pod: &&PodView| match &pod.owner {
        Some(owner) => &*owner.kind == "Job" && job.metadata.is(&owner.name, &owner.uid),
        None => pod.label("job-name") == Some(&job.metadata.name),
    };
    let near = facts.pods.matching(Some(&job.metadata.namespace), &Selector::default());
    let mut pods: Vec<&PodView> = near.into_iter().map(|id| &facts.pods[id]).filter(is_own).collect();
    pods.sort_by_key(|pod| pod.created());
    pods
}

fn fits(placement: &Placement, pod: &PodInfo) -> Vec<Fit> {
    let (facts, candidate) = (placement.facts, Candidate::new(placement, pod));
    facts.nodes.iter().map(|node| fit(facts, &candidate, node)).collect()
}

fn fits_nowhere(nodes: &[Fit]) -> bool {
    !nodes.is_empty() && nodes.iter().all(|node| node.fits == Some(false))
}

/// Points to an unscheduled pod that fits nowhere although the template does, such as one of an earlier revision.
fn odd_one_out(placement: &Placement, waiting: &[&PodView]) -> Option<Fix> {
    let pod = waiting.iter().take(MOST_TRIED).find(|pod| fits_nowhere(&fits(placement, pod)))?;
    let Key { namespace, name } = pod.key();
    let command = format!("planwatch explain -n {} {}", text::shell(&namespace), text::shell(&format!("pod/{name}")));
    Some(Fix::command(Purpose::SeeWhyPodDiffers { pod: name }, command))
}

/// Where a DaemonSet's pods belong, and whether one of them finds no room there.
fn daemons(placement: &Placement, spec: &PodSpec, own: &[&PodView], waiting: &[&PodView]) -> (Vec<Fit>, bool) {
    let facts = placement.facts;
    let mut nodes = daemon_fits(facts, spec, &facts.nodes);
    for node in own.iter().filter(|pod| pod.is_live()).filter_map(|pod| facts.node(&pod.node_name)) {
        let fit = &mut nodes[node.index];
        if fit.fits == Some(false) && fit.notes.is_empty() {
            fit.notes.push(Remark::OldPodRemains.to_string());
        }
    }
    let mut stuck = false;
    for pod in waiting {
        let candidate = Candidate::new(placement, pod);
        for node in facts.nodes.iter().filter(|node| pod.spec.unmet_node_terms(node).is_empty()) {
            let fit = fit(facts, &candidate, node);
            stuck |= fit.fits == Some(false);
            nodes[node.index]
                .notes
                .extend(fit.reasons.into_iter().map(|why| Remark::PodIsPending(&why.message).to_string()));
        }
    }
    (nodes, stuck)
}

/// The tainted servers that the pod reaches only because it tolerates everything.
fn wildcard_reach(facts: &Context, spec: &PodSpec, fits: &[Fit]) -> Option<Finding> {
    let wildcard = spec.tolerations.iter().find(|toleration| toleration.key.is_empty())?;
    let reached = || facts.nodes.iter().filter(|node| fits[node.index].fits != Some(false));
    // A workload that selects only servers means to be there.
    let mut agents = facts.nodes.iter().filter(|node| !node.server).peekable();
    if agents.peek().is_some() && agents.all(|node| !spec.unmet_node_terms(node).is_empty()) {
        return None;
    }
    let by_name = |taint: &crate::model::Taint| {
        spec.tolerations.iter().any(|toleration| !toleration.key.is_empty() && toleration.tolerates(taint))
    };
    let servers = reached()
        .filter(|node| node.server && node.spec.taints.iter().any(|taint| taint.is_lasting() && !by_name(taint)));
    Some(
        Finding::new(Cause::WildcardToleration { toleration: wildcard.to_string() })
            .at("")
            .on(servers.map(|node| node.name())),
    )
    .filter(|finding| !finding.nodes.is_empty())
}
