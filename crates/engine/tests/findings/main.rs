//! The rules, through `evaluate` alone. `../fixtures/templates.yaml` explains how a cluster is written.
#![cfg(test)]

mod aftermath;
mod budgets;
mod chains;
mod cluster;
mod costs;
mod docs;
mod explain;
mod forecast;
mod invalid;
mod last_words;
mod look_alikes;
mod needs;
mod operators;
mod outages;
mod patches;
mod probes;
mod progress;
mod quorum;
mod reasons;
mod rehearsal;
mod risks;
mod running_drains;
mod safety;
mod settings;
mod suc_restarts;
mod timing;
mod verdicts;
mod versions;
mod webhooks;
