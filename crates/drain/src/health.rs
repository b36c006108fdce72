//! Whether a pod counts as ready for a drain that is still to come.

use jiff::SignedDuration;
use planwatch_cluster::{Clock, Facts, PodInfo};

/// How long a pod may take to become ready before it counts as failing.
const STARTUP: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Health {
    Ready,
    /// Not ready, but new and without an error, as in a rolling update.
    Starting,
    Unready,
}

pub(crate) fn health(facts: &Facts, pod: &PodInfo) -> Health {
    if pod.is_ready() {
        return Health::Ready;
    }
    let is_new = |since| facts.clock != Clock::Nobody && !facts.is_older(since, STARTUP);
    let is_starting = pod.trouble().is_none() && pod.unready_since().or(pod.created()).is_some_and(is_new);
    if is_starting { Health::Starting } else { Health::Unready }
}
