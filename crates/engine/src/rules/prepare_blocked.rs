//! `prepare NAME` waits for three things: Plan NAME exists, its `status.applying` is empty, and every control-plane
//! node runs the waiting Plan's version.

use crate::distribution::{Distribution, Release};
use crate::model::{Plan, label};
use crate::subject::{Selected, Selection, Subject};
use crate::{Finding, Fix, Key, Kind, PlanVerdict, Reason, Severity, Snapshot, patched, text};

fn finding(subject: &Subject, detail: String) -> Finding {
    Finding::new(Reason::PrepareBlocked, detail).on(subject.remaining().map(Selected::name))
}

fn awaited<'a>(snapshot: &'a Snapshot, plan: &Plan) -> Option<&'a Plan> {
    snapshot.plans.get(&Key::new(plan.namespace(), plan.waits_for()?)).map(|found| &**found)
}

/// Whether any pod of the Plan is still to wait. Without Nodes that cannot be ruled out.
fn will_wait(subject: &Subject) -> bool {
    subject.remaining().next().is_some() || subject.world.nodes.is_empty()
}

/// The faults that show without knowing how the awaited Plan fares.
pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (plan, snapshot) = (subject.plan, subject.world.snapshot);
    let Some(name) = plan.waits_for().filter(|_| will_wait(subject)) else { return Vec::new() };
    if awaited(snapshot, plan).is_none() {
        return missing(subject, name).into_iter().collect();
    }
    let mut path = vec![plan.name()];
    let mut current = plan;
    while let Some(next) = awaited(snapshot, current) {
        let seen = path.contains(&next.name());
        path.push(next.name());
        if next.name() == plan.name() {
            return vec![finding(subject, format!("The Plans wait for each other in prepare: {}.", path.join(" → ")))];
        } else if seen {
            break;
        }
        current = next;
    }
    Vec::new()
}

fn missing(subject: &Subject, name: &str) -> Option<Finding> {
    let (plan, snapshot) = (subject.plan, subject.world.snapshot);
    let key = Key::new(plan.namespace(), name);
    if snapshot.undecodable.contains_key(&(Kind::Plan, key.clone()))
        || snapshot.plans.keys().any(|other| other.name.contains("${"))
    {
        return None;
    }
    let mut peers = snapshot.plans.values().filter(|peer| {
        peer.namespace() == plan.namespace() && Distribution::of_plan(peer).is_some() && peer.waits_for().is_none()
    });
    let only = peers.next().filter(|_| peers.next().is_none());
    let fix = only.map(|peer| Fix::set("To wait for the server Plan", "prepare.args", ["prepare", peer.name()]));
    let certain = snapshot.is_complete_in(Kind::Plan, plan.namespace());
    let (state, severity) =
        if certain { ("does not exist", Severity::Error) } else { ("is not in the input", Severity::Warning) };
    Some(finding(subject, format!("prepare waits for Plan {key}, which {state}.")).severity(severity).fix(fix))
}

/// Gives each Plan that waits for a blocked one the root cause, through any depth.
pub(crate) fn follow_chains(subjects: &[Subject], verdicts: &mut [PlanVerdict]) {
    let follow_one = |(start, subject): (usize, &Subject)| {
        let has_own = verdicts[start].findings.iter().any(|own| own.reason == Reason::PrepareBlocked);
        if has_own { None } else { follow(subjects, verdicts, start, subject) }
    };
    let found: Vec<Option<Finding>> = subjects.iter().enumerate().map(follow_one).collect();
    for (start, found) in found.iter().enumerate().filter(|(start, _)| subjects[*start].plan.waits_for().is_some()) {
        withdraw_patches(subjects, verdicts, start, found.as_ref());
    }
    for (verdict, finding) in verdicts.iter_mut().zip(found) {
        verdict.findings.extend(finding);
    }
}

/// A patch is first proven on its Plan alone. One that would leave the Plan waiting for ever, where it does not
/// already, is no fix.
fn withdraw_patches(subjects: &[Subject], verdicts: &mut [PlanVerdict], start: usize, chained: Option<&Finding>) {
    let subject = &subjects[start];
    let mut findings = std::mem::take(&mut verdicts[start].findings);
    let own = findings.iter().find(|own| own.reason == Reason::PrepareBlocked && own.blocks()).cloned();
    let before = chained.or(own.as_ref());
    // A taint's patches add no node and change no version, and there may be two for each of many pools.
    for finding in findings.iter_mut().filter(|finding| finding.reason != Reason::UntoleratedTaint) {
        let known = before.filter(|_| finding.reason != Reason::PrepareBlocked);
        finding.fixes.retain(|fix| {
            let Some(plan) = fix.patch.as_ref().and_then(|patch| patched(subject.plan, patch)) else { return true };
            let selection = Selection::new(&plan, &subject.world.nodes);
            let after = follow(subjects, verdicts, start, &Subject::new(subject.world, &plan, &selection));
            after.is_none_or(|after| known.is_some_and(|known| after.nodes.iter().all(|node| known.names(node))))
        });
    }
    verdicts[start].findings = findings;
}

/// `subject` is the Plan at `start`, or that Plan with a patch on trial.
fn follow(subjects: &[Subject], verdicts: &[PlanVerdict], start: usize, subject: &Subject) -> Option<Finding> {
    if subject.remaining().next().is_none() || subject.plan.is_unrendered("spec.prepare") {
        return None;
    }
    let next = |at: usize| {
        let plan = if at == start { subject.plan } else { subjects[at].plan };
        let wanted = (plan.namespace(), plan.waits_for()?);
        subjects.binary_search_by_key(&wanted, |other| (other.plan.namespace(), other.plan.name())).ok()
    };
    let first = next(start)?;
    let lagging = lagging_servers(subject);
    let mut root: Option<(usize, &Finding)> = None;
    let mut path = Vec::new();
    let mut at = Some(first);
    while let Some(here) = at.filter(|here| *here != start && !path.contains(here)) {
        path.push(here);
        let upstream = &subjects[here];
        let stops = |cause: &&Finding| {
            let stalls = cause.nodes.iter().any(|node| upstream.selected(node).is_some_and(|node| !node.is_upgraded()));
            let never_starts = cause.halts && upstream.remaining().any(|node| !is_on_version(subject, &node));
            let misses =
                !lagging.is_empty() && matches!(cause.reason, Reason::LegacyRoleLabel | Reason::NoNodesSelected);
            cause.blocks() && (stalls || never_starts || misses)
        };
        // The deepest cause is the root, but an accepted one hides none that is not.
        if let Some(cause) = verdicts[here].findings.iter().find(stops)
            && root.is_none_or(|(_, nearer)| cause.severity >= nearer.severity)
        {
            root = Some((path.len(), cause));
        }
        // A Plan with nothing left to do waits for nobody.
        at = next(here).filter(|_| upstream.remaining().next().is_some());
    }

    if let Some((depth, cause)) = root {
        let names: Vec<&str> = path[..depth].iter().map(|at| subjects[*at].plan.name()).collect();
        let detail = format!(
            "prepare waits for {}, which is blocked by {} ({})",
            names.join(", which waits for "),
            cause.reason,
            cause.message.trim_end_matches('.')
        );
        // To accept a cause is to accept the wait for it.
        let Finding { severity, accepted, urgent, .. } = *cause;
        return Some(Finding { severity, accepted, urgent, ..finding(subject, detail + ".") });
    }
    let version = Release::parse(&subject.plan.version()).filter(|_| !lagging.is_empty())?;
    let detail = format!(
        "prepare waits for every server to run {version}, and no other Plan takes {} there.",
        text::some(&lagging, 3)
    );
    Some(finding(subject, detail))
}

fn is_on_version(subject: &Subject, node: &Selected) -> bool {
    node.kubelet.is_some() && node.kubelet == Release::parse(&subject.plan.version())
}

/// The control-plane nodes that are off the Plan's version, and that no other Plan may bring to it.
fn lagging_servers<'a>(subject: &Subject<'a>) -> Vec<&'a str> {
    let plan = subject.plan;
    let unsure = subject
        .world
        .snapshot
        .plans
        .values()
        .any(|other| other.is_unrendered("spec.nodeSelector") || other.is_unrendered("spec.upgrade"));
    let Some(version) = Release::parse(&plan.version()).filter(|_| !unsure) else { return Vec::new() };
    let may_install = |other: &&Plan| {
        other.metadata.key() != plan.metadata.key()
            && Release::installed_by(other).is_none_or(|installed| installed == version)
    };
    let servers = subject.world.nodes.iter().filter(|node| node.server && node.has_label(label::CONTROL_PLANE));
    let off = servers.filter(|node| node.kubelet.as_ref().is_some_and(|kubelet| *kubelet != version));
    off.filter(|node| !node.kubernetes_plans.iter().any(may_install)).map(|node| node.name()).collect()
}
