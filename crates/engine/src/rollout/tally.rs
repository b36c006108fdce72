//! Adds up a Plan's findings.

use planwatch_scheduler::barring_taints;
use planwatch_suc::Progress;

use crate::model::Taint;
use crate::report::catalogue::{Group, Reason, Trait};
use crate::report::verdict::{Counts, NodeVerdict, PlanVerdict};
use crate::rollout::base::Rollout;
use crate::rollout::forecast::forecast;
use crate::rollout::steps::preview;
use crate::rollout::timing;

/// Fills in the counts, the forecast and the verdict on each node.
pub(crate) fn tally(rollout: &Rollout, verdict: &mut PlanVerdict) {
    let selected = &rollout.selection.selected;
    let halted = verdict.findings.iter().any(|finding| finding.halts && finding.blocks());
    let mut stalled = vec![false; selected.len()];
    let mut blocked_by: Vec<Vec<Reason>> = vec![Vec::new(); selected.len()];
    for finding in &verdict.findings {
        let position = |name: &String| rollout.selection.position(rollout.facts.node(name)?.index);
        let places: Vec<usize> = match (finding.blocks() && finding.stalls, finding.halts) {
            (false, _) => continue,
            (true, true) => (0..selected.len()).collect(),
            (true, false) => finding.nodes.iter().filter_map(position).collect(),
        };
        for place in places {
            stalled[place] |= !rollout.has_escaped(finding, rollout.node_at(place));
            blocked_by[place].push(finding.reason);
        }
    }

    let count = |wanted: Progress| selected.iter().filter(|(_, progress)| *progress == wanted).count();
    verdict.counts = Counts {
        selected: selected.len(),
        upgraded: count(Progress::Upgraded),
        applying: count(Progress::Applying),
        blocked: blocked_by.iter().filter(|reasons| !reasons.is_empty()).count(),
    };
    verdict.confirmed = rollout.confirmed();
    verdict.left_out = rollout.selection.disabled.iter().map(|at| rollout.facts.nodes[*at].name().into()).collect();
    (verdict.versions, verdict.timing) = (rollout.versions(), timing::timing(rollout, halted));
    if rollout.facts.is_draft() {
        return;
    }
    let unrendered = |path: &&str| rollout.plan.is_unrendered(path);
    let unknown = ["spec.nodeSelector", "spec.tolerations", "spec.concurrency"].iter().any(unrendered);
    if !unknown && !rollout.facts.nodes.is_empty() {
        verdict.forecast = Some(forecast(rollout, &stalled, halted));
        verdict.preview = rollout.facts.options.preview.then(|| preview(rollout, &verdict.findings));
    }
    if rollout.facts.policy.node_verdicts {
        verdict.nodes = node_verdicts(rollout, blocked_by);
    }
}

fn node_verdicts(rollout: &Rollout, blocked_by: Vec<Vec<Reason>>) -> Vec<NodeVerdict> {
    let unsure = rollout.plan.is_unrendered("spec.tolerations");
    let verdicts = rollout.nodes().zip(blocked_by).map(|(node, mut blocked_by)| {
        let taints = barring_taints(&node, &rollout.tolerations);
        let tainted = !taints.is_empty();
        // A passing taint bars the pod even where it is no cause for alarm.
        if !unsure && taints.into_iter().any(Taint::is_lifecycle) {
            blocked_by.push(Reason::NodeUnavailable);
        }
        blocked_by.sort_unstable();
        blocked_by.dedup();
        let refused =
            blocked_by.iter().any(|reason| reason.entry().group == Group::Start && !reason.has(Trait::OfTheNode));
        let schedulable = (refused || !(tainted && unsure)).then_some(!refused && !tainted);
        NodeVerdict { name: node.name().into(), schedulable, progress: node.progress, blocked_by }
    });
    verdicts.collect()
}
