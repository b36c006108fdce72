//! The rules, through `evaluate` alone. `../fixtures/templates.yaml` explains how a cluster is written.
#![cfg(test)]

mod chains;
mod cluster;
mod docs;
mod forecast;
mod patches;
mod reasons;
mod verdicts;
