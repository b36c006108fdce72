//! An upgrade that restarts its node ends its own pod. That is no failure until it keeps happening.

use crate::model::Pod;

/// Whether something outside the container ended it: a reboot, an orderly shutdown, or the restart of its runtime.
pub(super) fn was_cut_off(pod: &Pod) -> bool {
    const SIGNALLED: [i64; 2] = [128 + 9, 128 + 15];
    let ended =
        pod.statuses().find(|status| !status.has_succeeded()).and_then(|status| status.state.terminated.as_ref());
    let is_shutdown = matches!(&*pod.status.reason, "Terminated" | "Shutdown" | "NodeShutdown");
    is_shutdown
        || ended.is_some_and(|ended| match &*ended.reason {
            "Unknown" | "ContainerStatusUnknown" => pod.status.reason != "Evicted",
            "" | "Error" => SIGNALLED.contains(&ended.exit_code) && pod.status.reason != "Evicted",
            _ => false,
        })
}
