//! A Plan's rollout as the rules see it, and what follows from their findings.

pub(crate) mod base;
pub(crate) mod chains;
pub(crate) mod channels;
pub(crate) mod forecast;
pub(crate) mod lasting;
pub(crate) mod prepare;
pub(crate) mod prepare_deadline;
pub(crate) mod risks;
pub(crate) mod slots;
pub(crate) mod standing;
pub(crate) mod steps;
pub(crate) mod stopping;
pub(crate) mod tally;
pub(crate) mod timing;
pub(crate) mod uptake;
