//! The finding for a wait in `prepare`.

use planwatch_suc::{Selected, waiting};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(crate) fn finding(rollout: &Rollout, cause: Cause) -> Finding {
    Finding::new(cause).on(waiting(rollout).map(Selected::name))
}
