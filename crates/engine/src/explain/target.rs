//! Chooses how to explain an object.

use jiff::Timestamp;
use planwatch_cluster::{Key, Kind, Mode, Scope};

use crate::context::Context;
use crate::evaluate::report;
use crate::explain::explanation::Explanation;
use crate::explain::{node, plan, workload};
use crate::model::label;
use crate::objects::basis::{Answers, Basis};
use crate::objects::table::Objects;
use crate::options::Options;
use crate::report::verdict::Report;

/// Explains an object, or gives `None` if the snapshot does not hold it.
pub fn explain(objects: &Objects, kind: Kind, key: &Key, now: Timestamp) -> Option<Explanation> {
    explain_with(Basis { objects, answers: &Answers::default(), mode: Mode::default(), now }, kind, key)
}

/// The same, with what was fetched for the needs of an earlier explanation.
pub fn explain_with(basis: Basis, kind: Kind, key: &Key) -> Option<Explanation> {
    let options = Options::default();
    let facts = Context::new(basis, &options);
    let is_upgrade =
        kind == Kind::Job && basis.objects.jobs.get(key).is_some_and(|job| job.metadata.label(label::PLAN).is_some());
    let report = if is_upgrade || matches!(kind, Kind::Plan | Kind::Node) { report(&facts) } else { Report::default() };
    let mut explanation = match kind {
        Kind::Plan => plan::explain(&facts, report, key)?,
        Kind::Node => node::explain(&facts, &report, facts.node(&key.name)?),
        _ => workload::explain(&facts, report, kind, key)?,
    };
    if kind != Kind::Plan {
        let daemons = (kind == Kind::Node).then(|| facts.all(Kind::DaemonSet, Scope::Cluster));
        let answers = [facts.has_nodes(), facts.all(Kind::Pod, Scope::Cluster)].into_iter().chain(daemons);
        let unknowns = answers.filter_map(Result::err).chain(facts.unread());
        explanation.not_checked.extend(unknowns.map(|unknown| facts.not_checked(&unknown, None)));
    }
    explanation.not_checked.sort();
    explanation.not_checked.dedup();
    explanation.needs = facts.needs();
    options.rank(&mut explanation.findings, None);
    Some(explanation)
}
