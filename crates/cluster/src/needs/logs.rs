//! The last lines of a container's log. They may hold secrets: only `Finding::log` may carry them on.

use serde::{Deserialize, Serialize};

use crate::model::{ContainerStatus, Pod};
use crate::{redact, text};

const MOST_LINES: usize = 10;
const MOST_LINE_BYTES: usize = 400;

/// One run of a container.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LogSource {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// The run before the present one.
    pub previous: bool,
    /// It may still print, so an answer says nothing of how it ends.
    pub running: bool,
}

impl LogSource {
    /// The run that tells the most, or `None` for a container that never ran.
    pub fn of(pod: &Pod, status: &ContainerStatus) -> Option<Self> {
        let state = &status.state;
        // The runtime reports a container that it could not start as one that ended.
        let never_ran = |reason: &str| matches!(reason, "StartError" | "ContainerCannotRun" | "ContainerStatusUnknown");
        let has_run = match (&state.waiting, &state.terminated) {
            (Some(waiting), _) => waiting.reason == "CrashLoopBackOff",
            (_, Some(ended)) => !never_ran(&ended.reason),
            _ => state.running.is_some(),
        };
        // While it waits to start again, the kubelet serves the last run as the present one.
        let previous = state.running.is_some() && status.restart_count > 0;
        has_run.then(|| Self {
            namespace: pod.metadata.namespace.clone(),
            pod: pod.metadata.name.clone(),
            container: status.name.clone(),
            previous,
            running: state.running.is_some() && !previous,
        })
    }

    /// The command that prints all of it.
    pub fn command(&self) -> String {
        let [namespace, pod, container] =
            [&self.namespace, &format!("pod/{}", self.pod), &self.container].map(|word| text::shell(word));
        format!("kubectl -n {namespace} logs {pod} -c {container}{}", if self.previous { " --previous" } else { "" })
    }
}

pub fn log_tail(log: &str) -> Vec<String> {
    let lines = log.lines().map(str::trim_end).filter(|line| !line.is_empty()).rev().enumerate();
    // A shell's trace would crowd out what the script said. Its very last line may be the command that failed.
    let said = lines.filter(|(back, line)| !is_trace(line) || (*back == 0 && !line.starts_with("+ exit")));
    let plain = |line: &str| text::plain(&text::clip(&redact::text(line), MOST_LINE_BYTES).replace('\t', " "));
    let mut tail: Vec<String> =
        said.take(MOST_LINES).map(|(_, line)| text::clip(&plain(line), MOST_LINE_BYTES)).collect();
    tail.reverse();
    tail
}

fn is_trace(line: &str) -> bool {
    line.starts_with('+') && line.trim_start_matches('+').starts_with(' ')
}
