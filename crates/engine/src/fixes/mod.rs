//! The fixes that several rules share, and the trial of every fix.

pub(crate) mod commands;
pub(crate) mod leave_out;
pub(crate) mod old_jobs;
pub(crate) mod pause;
pub(crate) mod prove;
pub(crate) mod quorum;
pub(crate) mod retry;
pub(crate) mod settings;
mod trials;
