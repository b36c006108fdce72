//! What the caller decides about an evaluation.

use std::str::FromStr;

use planwatch_cluster::{Key, text};
use planwatch_releases::Risk;

use crate::causes::cause::Cause;
use crate::report::catalogue::{Reason, Severity};
use crate::report::finding::{Finding, sort_by_cause};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub ignore: Vec<Ignore>,
    /// Set by a caller that evaluates again and again, and lets each finding stand for its grace.
    pub watching: bool,
    /// With `watching`: the caller is not the controller, but a command that waits for a rollout's end.
    pub following: bool,
    /// Whether each Plan's verdict has its `preview`.
    pub preview: bool,
    /// Whether the drains of a finished Plan are rehearsed for its next version.
    pub next_version: bool,
}

/// A finding that the operator has accepted: `REASON` or `REASON:NAMESPACE/PLAN`. `KnownRisk/ID` in place of
/// the reason accepts one risk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignore {
    reason: Reason,
    risk: Option<&'static str>,
    plan: Option<Key>,
}

#[derive(Debug, thiserror::Error)]
pub enum IgnoreError {
    #[error("{0:?} is not a reason; the reasons are {all}", all = text::list(Reason::ALL))]
    Reason(String),
    #[error("{0:?} is not NAMESPACE/PLAN")]
    Plan(String),
    #[error("{0:?} is not a known risk; the risks are {all}", all = text::list(Risk::all().iter().map(|risk| &risk.id)))]
    Risk(String),
}

impl FromStr for Ignore {
    type Err = IgnoreError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, plan) = text.split_once(':').map_or((text, None), |(name, plan)| (name, Some(plan)));
        let (name, risk) = match name.split_once('/') {
            Some((name, id)) if name == Reason::KnownRisk.name() => {
                (name, Some(Risk::find(id).ok_or_else(|| IgnoreError::Risk(id.into()))?.id.as_str()))
            }
            _ => (name, None),
        };
        let reason = Reason::ALL.iter().find(|reason| reason.name() == name);
        let plan = plan.map(|plan| match plan.split_once('/') {
            Some((namespace, name)) if !namespace.is_empty() && !name.is_empty() => Ok(Key::new(namespace, name)),
            _ => Err(IgnoreError::Plan(plan.into())),
        });
        Ok(Self { reason: *reason.ok_or_else(|| IgnoreError::Reason(name.into()))?, risk, plan: plan.transpose()? })
    }
}

impl Ignore {
    fn covers(&self, reason: Reason, plan: Option<&Key>) -> bool {
        self.reason == reason && (self.plan.is_none() || self.plan.as_ref() == plan)
    }

    /// Why it can match nothing among these Plans, if it cannot.
    pub fn fault(&self, plans: &[Key]) -> Option<String> {
        let (reason, plan) = (self.reason, self.plan.as_ref()?);
        let why = if reason.is_of_no_plan() {
            format!("{reason} belongs to no one Plan, so leave out what follows the colon")
        } else if plans.contains(plan) {
            return None;
        } else {
            let known: Vec<String> = plans.iter().map(Key::to_string).collect();
            let known = if known.is_empty() { "there is none".into() } else { text::some(&known, 10) };
            format!("what follows the colon must be a Plan ({known})")
        };
        Some(format!("--ignore {reason}:{plan} matches nothing: {why}"))
    }
}

impl Options {
    /// Applies `--ignore`, and puts the root cause first.
    pub(crate) fn rank(&self, findings: &mut [Finding], plan: Option<&Key>) {
        let is_accepted = |found: &Finding| {
            let is_its_risk = |rule: &Ignore| rule.risk.is_none_or(|id| found.cause == Cause::KnownRisk { id });
            self.ignore.iter().any(|rule| rule.covers(found.reason, plan) && is_its_risk(rule))
        };
        for finding in findings.iter_mut().filter(|found| found.severity > Severity::Info && is_accepted(found)) {
            finding.accepted = Some(std::mem::replace(&mut finding.severity, Severity::Info));
        }
        sort_by_cause(findings, |finding| (finding.severity, finding.reason, &finding.nodes));
    }

    pub(crate) fn accepts(&self, reason: Reason, plan: Option<&Key>) -> bool {
        self.ignore.iter().any(|rule| rule.covers(reason, plan) && rule.risk.is_none())
    }
}
