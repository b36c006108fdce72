//! Budgets that their own operator releases after a cordon, each with the rule by which it does.
//!
//! Such a budget allows no disruption on a healthy cluster, so its numbers say nothing about a drain.

pub(crate) mod cordon;
pub(crate) mod costs;
mod elasticsearch;
pub(crate) mod hold;
pub(crate) mod known;
mod kubevirt;
mod longhorn;
mod postgres;
mod presence;
mod rook;
mod strimzi;
mod zalando;
