//! The result of a probe.

use planwatch_engine::Probed;

/// What the probe found, or why it failed.
pub(crate) type Outcome = Result<Probed, String>;
