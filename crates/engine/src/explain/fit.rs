//! The scheduler's verdict on one pod and one node, in words.

use planwatch_cluster::{Facts, Kind, NodeView, Scope, is_unrendered};
use planwatch_scheduler::{
    Candidate, Objection, UNRENDERED, Verdict, daemon_tolerations, is_cordoned, node_objections,
};

use crate::explain::explanation::{Fit, Why};
use crate::explain::remarks::Remark;
use crate::model::{Node, PodSpec, Taint, Toleration};
use crate::wording::explain;

/// Whether a DaemonSet's pod belongs on each of the nodes.
pub(super) fn daemon_fits<'a>(
    facts: &Facts,
    spec: &PodSpec,
    nodes: impl IntoIterator<Item = &'a NodeView<'a>>,
) -> Vec<Fit> {
    let (tolerations, unrendered) = (daemon_tolerations(spec), is_unrendered(spec));
    let fit = |node: &NodeView| {
        if unrendered {
            return unsure(Fit { name: node.name().into(), ..Fit::default() }, UNRENDERED);
        }
        let verdict = Verdict { objections: node_objections(spec, &tolerations, node, is_cordoned(node)), doubt: None };
        let mut fit = in_words(facts, spec, &tolerations, node, &verdict);
        if !spec.node_name.is_empty() && spec.node_name != node.name() {
            fit.reasons.push(Why::new("NodeSelectorMismatch", Remark::TemplateNamesNode(&spec.node_name)));
            (fit.fits, fit.notes) = (Some(false), Vec::new());
        }
        fit
    };
    nodes.into_iter().map(fit).collect()
}

/// Whether one more such pod would go on the node.
pub(super) fn fit<'a>(facts: &Facts, candidate: &Candidate<'_, 'a>, node: &NodeView<'a>) -> Fit {
    let (spec, mut verdict) = (&candidate.pod.spec, candidate.verdict(node));
    if facts.all(Kind::Pod, Scope::Cluster).is_err() {
        let is_lonely = |objection: &Objection| matches!(objection, Objection::Affinity { has_label: true, .. });
        let doubt = match verdict.objections.as_slice() {
            // Files are judged by the pods that they hold, but a cluster surely has more than it lets us see.
            [] => (!facts.is_from_files()).then_some(explain::UNLISTED_PODS),
            some => (facts.pods.is_empty() && some.iter().all(is_lonely)).then_some(explain::ABSENT_PODS),
        };
        verdict.doubt = verdict.doubt.or(doubt);
    }
    in_words(facts, spec, candidate.tolerations, node, &verdict)
}

fn unsure(mut fit: Fit, what: &str) -> Fit {
    fit.notes.push(Remark::DependsOn(what).to_string());
    Fit { fits: None, ..fit }
}

fn in_words(facts: &Facts, spec: &PodSpec, tolerations: &[Toleration], node: &Node, verdict: &Verdict) -> Fit {
    let why = |objection: &Objection| Why::new(objection.reason(), objection.message(facts, &spec.tolerations));
    let lasting = || node.spec.taints.iter().filter(|taint| taint.is_lasting());
    let admits = |taint: &Taint| {
        Some(Remark::Tolerated(taint, tolerations.iter().find(|toleration| toleration.tolerates(taint))?).to_string())
    };
    let mut notes: Vec<String> = lasting().filter_map(admits).collect();
    if node.is_server() && lasting().next().is_none() {
        notes.push(Remark::UntaintedServer.to_string());
    }
    notes.retain(|_| verdict.objections.is_empty());
    let fit = Fit {
        name: node.name().into(),
        fits: verdict.fits(),
        reasons: verdict.objections.iter().map(why).collect(),
        notes,
    };
    if let Some(what) = verdict.doubt { unsure(fit, what) } else { fit }
}
