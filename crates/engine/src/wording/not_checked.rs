//! What was checked, and why something was not.

use std::fmt;

use jiff::civil::Date;
use planwatch_cluster::{Release, text};

use crate::report::not_checked::NotChecked;
use crate::report::verdict::RisksPassed;

pub(crate) const NO_AGE: &str = "plain files have no age: check the cluster, or a snapshot";
pub(crate) const NO_START: &str = "the objects do not say since when";
pub(crate) const NO_TIME_OF_READING: &str = "plain files do not say when they were read";
pub(crate) const NO_NODE_ARGS: &str = "a node has no node-args annotation";
pub(crate) const UNKNOWN_VERSION: &str = "the version that it installs is not resolved, or is not a Kubernetes version";
pub(crate) const UNKNOWN_IMAGE: &str = "the pod's image is not known yet";
pub(crate) const REDACTED_URL: &str =
    "its URL is redacted in the input: add the Plan's file with -f, or check the cluster";
pub(crate) const WINDOWS_SUPPORT: &str = "SUC's version or its kubectl image for Windows is not known";
pub(crate) const PODS_OF_A_REVIEW: &str =
    "a permission of the drain is not granted cluster-wide, and the pods that need it are not all known";
pub(crate) const COMPARING_TOLERATION: &str =
    "the operators Gt and Lt need a feature gate, whose state planwatch cannot read";
pub(crate) const UNRENDERED_POD: &str =
    "the pod has a `${…}` or `{{ }}` where its place is decided: render the file first";

impl fmt::Display for NotChecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = self.plan.as_ref().map(|plan| format!(" of {plan}")).unwrap_or_default();
        write!(f, "{}{scope}: {}", self.check, self.why)
    }
}

impl fmt::Display for RisksPassed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exposed to none of {} known risks, as of {}", self.known, self.as_of)
    }
}

pub(crate) fn unrendered_fields(fields: &[String]) -> String {
    format!("${{…}} is not filled in at {}", text::some(fields, 5))
}

pub(crate) fn malformed_node_args(nodes: &[&str]) -> String {
    format!("the node-args annotation of {} is not a JSON array of strings", text::some(nodes, 3))
}

pub(crate) fn unlisted_release(version: &str, data_ends: Option<Date>) -> String {
    let end = data_ends.map(|date| format!(", which ends on {date}")).unwrap_or_default();
    format!("{version} is not in planwatch's release data{end}")
}

pub(crate) fn build_dates(running: &Release, target: &Release) -> String {
    format!(
        "k3s refuses a build from an earlier month, and the release data does not show whether {target} is older \
             than {running}"
    )
}

pub(crate) fn dry_run_stopped(why: &str) -> String {
    format!("the pod's dry run got no further than this: {why}")
}

pub(crate) fn unconfirmed_secrets(names: &[impl fmt::Display]) -> String {
    format!("planwatch reads no Secret, and SUC has not confirmed {}", text::some(names, 3))
}

pub(crate) fn sources_of_env(step: &str, names: &[&str]) -> String {
    format!("planwatch reads no Secret or ConfigMap, and {step} needs {}", text::some(names, 3))
}

pub(crate) fn user_of_image(step: &str) -> String {
    format!("{step} sets runAsNonRoot, and the user of its image is not known")
}

pub(crate) fn many_workloads(most: usize) -> String {
    format!("only the {most} workloads that have been down longest are listed")
}

pub(crate) fn many_reviews(most: usize) -> String {
    format!("the permissions that are not granted cluster-wide are reviewed for {most} nodes at a time")
}

pub(crate) fn many_logs(most: usize) -> String {
    format!("only the logs of the first {most} failed Jobs are read")
}

pub(crate) fn many_unscheduled_pods(most: usize, all: usize) -> String {
    format!("only the first {most} of {all} are compared with the template")
}
