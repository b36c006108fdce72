//! From a snapshot to a report.

use jiff::Timestamp;

use crate::distribution::Distribution;
use crate::model::{Plan, label, untolerated};
use crate::not_checked::not_checked;
use crate::rollout::chains;
use crate::rollout::forecast::forecast;
use crate::rollout::subject::{Selection, Subject};
use crate::world::World;
use crate::{
    Counts, Finding, Group, Key, Kind, NodeVerdict, Options, PlanVerdict, Progress, Reason, Report, Severity, Snapshot,
    fixes, jobs, rules, sort_by_cause,
};

/// Judges every Plan in the snapshot.
pub fn evaluate(snapshot: &Snapshot, options: &Options, now: Timestamp) -> Report {
    let plans: Vec<&Plan> = snapshot.plans.values().map(|plan| &**plan).collect();
    let mut world = World::new(snapshot, options, now);
    let selections = Selection::of_each(&plans, &world.nodes);
    for (plan, selection) in plans.iter().zip(&selections).filter(|(plan, _)| Distribution::of_plan(plan).is_some()) {
        for (index, _) in &selection.selected {
            world.nodes[*index].kubernetes_plans.push(plan);
        }
    }
    let subjects: Vec<Subject> =
        plans.iter().zip(&selections).map(|(plan, nodes)| Subject::new(&world, plan, nodes)).collect();

    let mut verdicts: Vec<PlanVerdict> = subjects.iter().map(judge).collect();
    chains::follow_chains(&subjects, &mut verdicts);
    for (subject, verdict) in subjects.iter().zip(&mut verdicts) {
        chains::blame_prepare(verdict);
        rank(&mut verdict.findings, options, Some(&subject.plan.metadata.key()));
        tally(subject, verdict);
    }
    let broken = snapshot.undecodable.iter().filter(|((kind, _), _)| *kind == Kind::Plan);
    verdicts.extend(broken.map(|((_, key), why)| undecodable(key, why, options)));
    verdicts.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));

    let mut findings = rules::check_cluster(&world, &subjects);
    rank(&mut findings, options, None);
    let not_checked = not_checked(&world, &subjects);
    for verdict in &mut verdicts {
        let own = Some(verdict.key().to_string());
        let of = |check| not_checked.iter().find(|gap| gap.check == check && (gap.plan.is_none() || gap.plan == own));
        verdict.gaps = crate::Gaps { nodes: of("Nodes").cloned(), jobs: of("Jobs").cloned() };
    }
    Report { plans: verdicts, findings, not_checked, changes: None }
}

/// Whether the same snapshot may get another report later: a few rules wait for something to last.
pub fn depends_on_time(snapshot: &Snapshot) -> bool {
    let is_waiting = |plan: &Plan| {
        let own = snapshot.jobs.values().filter(|job| job.metadata.label(label::PLAN) == Some(plan.name()));
        let unresolved = !plan.spec.channel.is_empty() && plan.condition("Validated").is_none();
        unresolved || own.filter(|job| !job.succeeded()).count() < plan.status.applying.len()
    };
    snapshot.plans.values().any(|plan| is_waiting(plan))
        || snapshot.events.values().any(|event| event.reason == "ResolveFailed")
        || snapshot.jobs.values().any(|job| job.spec.active_deadline_seconds.is_none() && job.finish().is_none())
        || snapshot.pods.values().any(|pod| pod.metadata.is_deleting() && pod.metadata.label(label::PLAN).is_none())
}

/// What can be said of a Plan without knowing how the others fare.
fn judge(subject: &Subject) -> PlanVerdict {
    let mut findings = rules::check(subject);
    fixes::prove(subject, &mut findings);
    let jobs = jobs::diagnose(subject, &mut findings);
    rules::drain_blocked::withhold_predictions(subject, &mut findings);
    let key = subject.plan.metadata.key();
    rank(&mut findings, subject.world.options, Some(&key));
    PlanVerdict { namespace: key.namespace, name: key.name, findings, jobs, ..PlanVerdict::default() }
}

fn undecodable(key: &Key, why: &str, options: &Options) -> PlanVerdict {
    let field = why.split_once(": ").map_or("spec", |(path, _)| path);
    let mut findings =
        vec![Finding::new(Reason::InvalidPlan, format!("The Plan does not decode: {why}.")).at(field).halting()];
    rank(&mut findings, options, Some(key));
    PlanVerdict { namespace: key.namespace.clone(), name: key.name.clone(), findings, ..PlanVerdict::default() }
}

/// Applies `--ignore`, and puts the root cause first.
pub(crate) fn rank(findings: &mut [Finding], options: &Options, plan: Option<&Key>) {
    for finding in
        findings.iter_mut().filter(|found| found.severity > Severity::Info && options.accepts(found.reason, plan))
    {
        finding.accepted = Some(std::mem::replace(&mut finding.severity, Severity::Info));
    }
    sort_by_cause(findings, |finding| (finding.severity, finding.reason, &finding.nodes));
}

/// Fills in the counts, the forecast and the verdict on each node.
fn tally(subject: &Subject, verdict: &mut PlanVerdict) {
    let selected = &subject.selection.selected;
    let halted = verdict.findings.iter().any(|finding| finding.halts && finding.blocks());
    let mut blocked = vec![false; selected.len()];
    let mut blocked_by: Vec<Vec<Reason>> = vec![Vec::new(); selected.len()];
    for finding in &verdict.findings {
        let position = |name: &String| subject.selection.position(subject.world.node(name)?.index);
        let places: Vec<usize> = match (finding.blocks(), finding.halts) {
            (false, _) => continue,
            (true, true) => (0..selected.len()).collect(),
            (true, false) => finding.nodes.iter().filter_map(position).collect(),
        };
        for place in places {
            blocked[place] = true;
            blocked_by[place].push(finding.reason);
        }
    }

    let count = |wanted: Progress| selected.iter().filter(|(_, progress)| *progress == wanted).count();
    verdict.counts = Counts {
        selected: selected.len(),
        upgraded: count(Progress::Upgraded),
        applying: count(Progress::Applying),
        blocked: blocked.iter().filter(|blocked| **blocked).count(),
    };
    let unrendered = |path: &&str| subject.plan.is_unrendered(path);
    let unknown = ["spec.nodeSelector", "spec.tolerations", "spec.concurrency"].iter().any(unrendered);
    if !unknown && !subject.world.nodes.is_empty() {
        verdict.forecast = Some(forecast(subject, &blocked, halted));
    }
    if !subject.world.options.watching {
        verdict.nodes = node_verdicts(subject, blocked_by);
    }
}

fn node_verdicts(subject: &Subject, blocked_by: Vec<Vec<Reason>>) -> Vec<NodeVerdict> {
    let unsure = subject.plan.is_unrendered("spec.tolerations");
    let verdicts = subject.nodes().zip(blocked_by).map(|(node, mut blocked_by)| {
        let mut taints = untolerated(&node.spec.taints, &subject.tolerations).peekable();
        let tainted = taints.peek().is_some();
        // A passing taint bars the pod even where it is no cause for alarm.
        if !unsure && taints.any(crate::model::Taint::is_lifecycle) {
            blocked_by.push(Reason::NodeUnavailable);
        }
        blocked_by.sort_unstable();
        blocked_by.dedup();
        // Taints are judged above, against today's Plan; with the other two, the scheduler binds the pod all the same.
        let judged = [Reason::UntoleratedTaint, Reason::NodeUnavailable, Reason::HostnameMismatch];
        let refused = blocked_by.iter().any(|reason| reason.entry().group == Group::Start && !judged.contains(reason));
        let schedulable = (refused || !(tainted && unsure)).then_some(!refused && !tainted);
        NodeVerdict { name: node.name().into(), schedulable, progress: node.progress, blocked_by }
    });
    verdicts.collect()
}
