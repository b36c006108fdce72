//! What was seen of a pod or a node, and what a known log line or a failed pull means.

use std::fmt;

use planwatch_cluster::{NodeView, PodInfo, text};

use crate::causes::logs::Meaning;
use crate::causes::pull::PullFailure;
use crate::model::label::HOSTNAME;
use crate::report::fix::Fix;
use crate::report::job::{AwaitedPod, JobReport};

impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meaning = match self {
            Self::WrongArchitecture => "the image was built for another architecture than the node's",
            Self::DiskFull => "a disk of the node is full",
            Self::ServiceNotRunning => {
                "the service that it should upgrade does not run on the node. Start it, or leave the node out"
            }
            Self::SeveralProcesses => "several k3s processes run on the node. Stop all but the service's own",
            Self::BinaryNotFound => "it cannot find the file that the running k3s or RKE2 was started from",
            Self::NoNewBinary => "the image lacks the new binary. Check spec.upgrade.image",
            Self::BinaryUnreadable => "it cannot read the old or the new binary",
            Self::OlderBuild => {
                "the node runs a k3s build from a later month than the Plan's. Choose a release of that month or later"
            }
            Self::OlderVersion => "the node runs a newer version than the Plan's, and k3s does not downgrade",
            Self::ReadOnlyBinary => "the binary is on a read-only file system. Upgrade the node by its own means",
            Self::BinaryBusy => "the running binary cannot be overwritten",
            Self::NoPlanNamed => "it was given no Plan to wait for. Set spec.prepare.args to [prepare, NAME]",
            Self::PlanNotFound => "the Plan that it waits for does not exist, or its ServiceAccount may not get it",
            Self::ServersOnOtherVersion => "it waits for every server to run this Plan's version",
            Self::ServersBusy => "it waits for the servers' Plan to finish",
            Self::StepForbidden => "its ServiceAccount lacks a permission that it needs",
            Self::PodWithoutController => "a pod has no controller. Remove the pod, or set spec.drain.force",
            Self::DaemonSetPod => "a DaemonSet has a pod there. Set spec.drain.ignoreDaemonSets",
            Self::EmptyDir => "a pod has an emptyDir, which spec.drain does not let it discard",
            Self::SeveralBudgets => "a pod is under several disruption budgets",
            Self::BudgetRefuses => "a disruption budget refuses an eviction",
            Self::WebhookRefuses => "an admission webhook refuses it",
            Self::DrainTimedOut => "spec.drain.timeout passed before the pods were gone",
            Self::UnknownFlag => "its kubectl does not know an option of spec.drain. Give SUC a newer kubectl image",
            Self::InvalidFlag => "kubectl refuses a value in spec.drain",
            Self::SucForbidden => "its ServiceAccount lacks a permission. Apply SUC's roles again",
            Self::LeaseLost => "it lost its lease, as it does when the API server is slow or away",
            Self::SettingMissing => "a setting that it needs is missing. Check the Deployment's env and ConfigMap",
            Self::SettingInvalid => "one of its settings has a value that it cannot read. Check its ConfigMap",
            Self::NoCredentials => "it has no credentials. Let its pod mount the ServiceAccount's token",
            Self::WatchesFail => "it cannot start its watches",
            Self::ApiServerUnreachable => {
                "it cannot reach the API server. Check the route from its node to the kubernetes Service"
            }
            Self::CertificateRefused => "it does not accept the API server's certificate. Check the node's clock too",
            Self::TokenRefused => "the API server does not accept its token",
        };
        write!(f, "Its log says that {meaning}.")
    }
}

impl fmt::Display for PullFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoPlatform => "the image is not published for the node's platform",
            Self::RateLimited => "the registry limits the rate of pulls",
            Self::Untrusted => "the node does not trust the registry's connection",
            Self::Unreachable => "the node cannot reach the registry",
            Self::Denied => "the registry refuses the node's credentials, or has no such repository",
            Self::InvalidName => "that is no valid image name",
            Self::NeverPull => "the node lacks it, and the pull policy is Never",
            Self::NoTag => "the registry has no such tag",
        })
    }
}

impl PullFailure {
    pub(crate) fn fix(self) -> Fix {
        Fix::advice(match self {
            Self::NoPlatform => "Use an image that is built for the node's architecture and operating system",
            Self::RateLimited => {
                "Wait for the limit to pass, sign in with an image pull secret, or pull through a mirror"
            }
            Self::Untrusted => {
                "Give the node the registry's CA, or its plain HTTP address, in registries.yaml, and check its clock"
            }
            Self::Unreachable => {
                "Check the node's DNS, route, proxy and registries.yaml, or import the image on the node"
            }
            Self::Denied => {
                "Check the repository's name, then the image pull secret or the credentials in registries.yaml"
            }
            Self::InvalidName => "Correct the image's name and tag",
            Self::NeverPull => "Import the image on the node, or change the pull policy",
            Self::NoTag => {
                "Use a tag that is published, or wait for this one: an image can follow its release by hours"
            }
        })
    }
}

/// Why the first of a workload's pods is not ready.
pub(crate) fn unready(pod: Option<&PodInfo>) -> String {
    pod.map_or("it has no pods".into(), |pod| format!("pod {}: {}", pod.name, pod.why_unready()))
}

pub(crate) fn hostname(node: &NodeView) -> String {
    format!("{} has {HOSTNAME}={}", node.name(), node.hostname.unwrap_or_default())
}

pub(crate) fn held_drain(job: &JobReport) -> Option<String> {
    job.awaited().map(|pods| format!("the drain of {} waited for {pods}", job.node))
}

impl JobReport {
    /// The pods that its drain waits for, as a clause.
    pub fn awaited(&self) -> Option<String> {
        let pods = text::list(self.waits_for.iter().map(|AwaitedPod { pod, why }| format!("{pod} ({why})")));
        let more = if self.omitted_pods > 0 { format!(" and {} more", self.omitted_pods) } else { String::new() };
        (!pods.is_empty()).then(|| format!("pod {pods}{more}"))
    }
}
