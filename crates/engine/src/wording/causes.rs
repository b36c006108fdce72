//! The sentence for each cause. It holds no time, progress count or Job name, so it changes only with the cause.

use std::fmt;

use planwatch_cluster::{Key, Minor, Right, text};

use crate::causes::cause::{Cause, Deadline, Receiver, StepFailure, Target};
use crate::model::label;
use crate::wording::drain::obstacle;
use crate::wording::releases;
use crate::wording::suc::{owed, quorum, suc_down};
use crate::wording::webhooks::deadlock;

impl fmt::Display for Cause {
    #[expect(clippy::too_many_lines, reason = "it is a table, with one row for each cause")]
    #[rustfmt::skip]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recorded { message, .. } => f.write_str(&message.0),
            Self::Refused { refusal, in_dry_run } => write!(f,
                "The API server refuses the upgrade pod{}: {}.", when(in_dry_run.0, " in a dry run"),
                refusal.error.as_deref().unwrap_or("its name, which SUC builds from the Plan's and the node's, is invalid")),
            Self::InvalidValue { field, receiver, problem } => write!(f, "{field} {}. {}", problem.0.predicate(), receiver.outcome()),
            Self::Undecodable { error, receiver } => write!(f,
                "The Plan does not decode: {error}.{}", optional(" ", receiver.map(Receiver::outcome))),
            Self::OtherPlansUndecodable { fields } => {
                let fields: Vec<String> = fields.iter().map(|(plan, field)| format!("{field} of Plan {plan}")).collect();
                write!(f, "SUC cannot decode {}, and so serves no Plan of this namespace.", text::some(&fields, 3))
            }
            Self::RefusedBySuc { error } => write!(f, "SUC refuses the Plan: {error}."),
            Self::PlanRefused { error } => write!(f, "The API server refuses the Plan in a dry run: {error}."),

            Self::NoSuc { namespace } => write!(f,
                "No SUC runs in namespace {namespace}, and SUC serves only its own namespace."),
            Self::NoSignOfSuc { namespace } => write!(f,
                "SUC has not reacted to the Plan's last change, and no ready pod of SUC can be found in namespace \
                 {namespace}."),
            Self::SucDown { deployment, why } => write!(f,
                "Deployment {deployment} has no ready pod{}.", optional(": ", suc_down(why))),
            Self::SucOwes { what } => f.write_str(&owed(what)),
            Self::ChannelFails { channel, has_version: true } => write!(f,
                "SUC keeps the version that it has, and has since failed to resolve the channel {channel}."),
            Self::ChannelFails { channel, .. } => write!(f, "SUC cannot resolve the channel {channel}."),
            Self::JobOfOldVersion { version, wanted, drains } => write!(f,
                "A Job of version {version} has not finished, and the Plan now has {wanted}. That Job can still \
                 {}install {version}.", when(drains.0, "drain the node and ")),
            Self::WaitsForOldVersion => write!(f, "The pod waits until the Job of the Plan's earlier version is gone."),

            Self::SelectsOnMaster { wants_servers } => write!(f,
                "The selector tests {}, which these control-plane nodes lack, so the Plan {}.", label::MASTER,
                if *wants_servers { "misses them" } else { "treats them as agents" }),
            Self::NoSelector => write!(f, "The Plan has no nodeSelector, so it selects no node and reports Complete."),
            Self::ContradictoryTerms { terms } => write!(f, "No node can ever match all of {}.", quoted(terms)),
            Self::AllDisabled { label } => write!(f, "Every node that the selector matches is labelled {label}=disabled."),
            Self::AllWithoutHostname => write!(f, "The nodes that the selector matches have no hostname label."),
            Self::UnmatchedTerms { terms, only_together } => write!(f,
                "No node matches {}{}.", when(*only_together, "all of "), quoted(terms)),
            Self::ZeroConcurrency => write!(f,
                "spec.concurrency is absent or below 1, so SUC upgrades no node and reports Complete."),
            Self::AgentPlanOnServer { awaited, role } => write!(f,
                "The Plan waits for {awaited} as an agent Plan does, yet selects this node with {role}."),
            Self::WildcardToleration { toleration } => write!(f,
                "The pod reaches these control-plane nodes only through the wildcard toleration {toleration}."),
            Self::AlsoUpgradedBy { plans, more } => write!(f,
                "Plan {}{} also upgrades Kubernetes on the node.", plans.join(", "), and_more(*more)),
            Self::AlsoUpgradedByRancher { plans, more } => write!(f,
                "Rancher also upgrades Kubernetes on the node, with its Plan {}{}.", plans.join(", "), and_more(*more)),
            Self::NoPlanSelects { target, namespace, .. } => write!(f,
                "No k3s or RKE2 Plan{} selects the node, so it will not get {target}.",
                optional(" in namespace ", namespace.as_ref())),
            Self::UnknownField { path, likely } => write!(f,
                "A Plan has no field {path}, so the API server drops or refuses it.{}",
                optional(" Did you mean ", likely.as_ref().map(|likely| format!("{likely}?")))),

            Self::WindowsNode { image } => write!(f, "The node runs Windows, and the {image} upgrade image is for Linux."),
            Self::NoKubectlForWindows => write!(f,
                "The node runs Windows, and SUC's SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE_WINDOWS is empty, so SUC stops the Plan when it reaches the node."),
            Self::VersionOfOtherDistribution { image, version, other } => write!(f,
                "The image is for {image} and version {version} is for {other}, so no such tag exists."),
            Self::NodeOfOtherDistribution { image, node } => write!(f, "The node runs {node}, and the image upgrades {image}."),
            Self::MisspelledVersion { image, version } => write!(f,
                "The {image} upgrade image has no tag {version}: a version looks like v1.34.3+{}1.", image.suffix()),
            Self::NoSuchImage { step, image } => write!(f,
                "The {} step pulls {image}, which its registry does not have.", step.container()),
            Self::NoSuchPlatform { step, image, platform, built } => write!(f,
                "The {} step pulls {image}, which is built for {} and not for {platform}.", step.container(),
                text::some(&built.0, 6)),
            Self::Downgrade { running, target, is_refused } => write!(f,
                "The node runs {running} and the Plan installs the older {target}{}.", if *is_refused {
                    ", which the upgrade image refuses"
                } else {
                    ". RKE2's image compares no versions, so it downgrades the node, which Kubernetes does not support"
                }),
            Self::OlderBuild { running, target } => write!(f,
                "The node runs {running}, and {target} was built in an earlier month, so the upgrade image refuses it."),
            Self::SettingRefused { setting, target } => f.write_str(&releases::refusal(setting, *target)),
            Self::KnownRisk { id } => f.write_str(&releases::risk(id)),
            Self::NoRecentBackup { target } => write!(f,
                "etcd has no usable snapshot from the last 24 hours. Restoring one is the only way back from {target}."),
            Self::PinnedImage { pinned, wanted } => write!(f,
                "The upgrade image is pinned to {pinned}, and SUC does not replace a tag. Each Job succeeds, and no \
                 node gets {wanted}."),
            Self::KubeletStillOld { running, wanted } => write!(f,
                "SUC has marked the node done, but its kubelet is still on {running} and not on {wanted}."),
            Self::AgentMayLead { target } => write!(f,
                "The Plan does not wait for the servers, so an agent can be on {target} before they are."),
            Self::AgentLeads { target, servers } => write!(f,
                "The Plan takes the agent to {target}, ahead of {}, which no Plan takes there first.", text::some(servers, 3)),
            Self::SkipsMinor { running, target } => write!(f,
                "The node runs {running} and the Plan installs {target}, skipping {}.", skipped(*running, target.minor)),

            Self::NoServiceAccount { account: Key { namespace, name } } => write!(f,
                "ServiceAccount {name} does not exist in namespace {namespace}, so no pod can be created."),
            Self::NoPriorityClass { name } => write!(f, "PriorityClass {name} does not exist, so no pod can be created."),
            Self::PodSecurityLevel { namespace, level } => write!(f,
                "Namespace {namespace} enforces the Pod Security level {level}, which refuses every upgrade pod."),
            Self::InjectedSelector { term } => write!(f,
                "Admission has given the upgrade pod a node selector, and the node does not match {term}."),
            Self::PermissionsMissing { account, rights, worst, drains, is_bound_in_files } => write!(f,
                "ServiceAccount {account} may not {}, so {}.{}", text::list(rights), without(*worst, *drains),
                when(is_bound_in_files.0, " A role binding in the files names it, and may fix that once it is applied.")),

            Self::SharedHostname => write!(f,
                "Another node has the same kubernetes.io/hostname label, so SUC cannot tell them apart."),
            Self::NameIsNotHostname => write!(f,
                "The node's name is not its kubernetes.io/hostname label, so SUC deletes each Job that it creates for it."),
            Self::NoHostname => write!(f, "The node has no kubernetes.io/hostname label, so SUC skips it."),
            Self::Untolerated { taints, by_job, near_misses } => write!(f,
                "The {} does not tolerate the taint{} {}.{}", if by_job.0 { "Job's pod" } else { "Plan" },
                when(taints.len() > 1, "s"), taints.join(", "), near_misses.0.concat()),
            Self::NodeNotReady { condition } => write!(f, "The node is not Ready: {}.", condition.0),
            Self::TemporaryTaints { taints, conditions } => write!(f,
                "The node accepts no new pod while it has the taint {}.{}", taints.join(", "),
                when(!conditions.0.is_empty(), &format!(" It reports {}.", conditions.0.join(", ")))),
            Self::NodePressure { condition } => write!(f,
                "The kubelet rejects every pod that is not critical while it reports {condition}."),
            Self::NodeFull { resource } => write!(f,
                "The node has {}, and no pod that the upgrade pod could preempt.", match resource.as_deref() {
                    Some("pods") => "no pod slot left".into(),
                    Some(resource) => format!("too little {resource} free for the request that admission adds"),
                    None => "a pod that keeps the upgrade pod out".into(),
                }),
            Self::LeftCordoned { after_failure: true } => write!(f, "The node is still cordoned after its upgrade failed."),
            Self::LeftCordoned { .. } => write!(f, "The node is upgraded, but still cordoned."),
            Self::CordonedByDeletedPlan { plan } => write!(f,
                "The node is still cordoned: Plan {plan} was deleted while it was upgrading the node."),
            Self::NodeDidNotReturn { condition } => write!(f,
                "The node went down during its upgrade and has not come back ({}).", condition.0),
            Self::AddonFailed { chart } => write!(f,
                "The packaged chart {chart} fails to install on the upgraded servers."),
            Self::WorkloadRegressed { kind, workload, was_ready, only_on_upgraded_nodes } => write!(f,
                "{kind} {workload} {}{}",
                if was_ready.0 { "was ready until the rollout reached its pods, and has not recovered." }
                else { "is not ready since the rollout replaced its pods. Nothing shows whether it was ready before." },
                when(only_on_upgraded_nodes.0, " It fails only on upgraded nodes, and more nodes are to come.")),
            Self::Paused => write!(f, "The rollout is paused: with spec.concurrency 0, SUC starts no further node."),
            Self::ShortToleration { taint, seconds } => write!(f,
                "The Plan tolerates {taint} for only {seconds} s, after which the upgrade pod is evicted."),
            Self::TaintsDiffer { roles, taints, usual } => write!(f,
                "The node has {}, while other {} nodes have {}.", taints_or_none(taints), roles.join("+"),
                taints_or_none(usual)),

            Self::AwaitsNoPlan => write!(f, "prepare names no Plan to wait for, so the step exits with an error."),
            Self::AwaitsMissingPlan { plan, is_certain } => write!(f,
                "prepare waits for Plan {plan}, which {}.", if *is_certain { "does not exist" } else { "is not in the input" }),
            Self::AwaitsInCycle { plans } => write!(f, "The Plans wait for each other in prepare: {}.", plans.join(" → ")),
            Self::AwaitsWithoutServers => write!(f,
                "prepare waits for the version of the nodes labelled {}, and there is none.", label::CONTROL_PLANE),
            Self::AwaitsMisspelledVersion { version, image } => write!(f,
                "prepare waits until the servers' version is exactly {version}, but a kubelet reports its version like \
                 v1.34.3+{}1.", image.suffix()),
            Self::AwaitsBlockedPlan { plans, root, root_nodes } => write!(f,
                "prepare waits for {}, which is blocked by {} ({}).", plans.join(", which waits for "), root.reason(),
                root.on(&root_nodes.0).trim_end_matches('.')),
            Self::AwaitsLaggingServers { version, servers, instead } => write!(f,
                "prepare waits for every server to run {version}, and no other Plan takes {} there.{}",
                text::some(servers, 3), match instead {
                    Some((plan, Some(installed))) => format!(" Plan {plan} installs {installed}."),
                    Some((plan, None)) => format!(" Plan {plan} counts it as upgraded, though its kubelet is not."),
                    None => String::new(),
                }),
            Self::AwaitsPastDeadline { plan, delay_seconds, deadline } => write!(f,
                "prepare waits for Plan {plan}, which {}. The waiting Job's deadline of {} s passes first{}.",
                delay_seconds.map_or("does not start before its window opens (spec.window)".into(), |delay| {
                    format!("pauses for {} after each node (spec.postCompleteDelay)", text::duration(delay))
                }), deadline.seconds, deadline.doubt()),

            Self::DrainBlocked { obstacle: what, is_certain } => write!(f,
                "The drain {} finish: {}.", if is_certain.0 { "cannot" } else { "may not" }, obstacle(what)),
            Self::WebhookDeadlock { webhook, workload, refused, evicted_by, sequel, .. } =>
                f.write_str(&deadlock(webhook, workload, *refused, evicted_by.0.as_deref(), &sequel.0)),
            Self::DrainOutlastsJob { timeout, deadline } => write!(f,
                "The drain may take {timeout} s, and the whole Job only {} s{}.", deadline.seconds, deadline.doubt()),
            Self::WavesOutlastJob { workload, pods, seconds, deadline } => write!(f,
                "{} pods of {workload} are on the node, and their PodDisruptionBudget makes the drain wait for each replacement. Going by their last start that takes {} s, and the whole Job may take only {} s{}.", pods.0, seconds.0, deadline.seconds, deadline.doubt()),
            Self::StopOutlastsJob { workload, seconds, deadline } => write!(f,
                "A pod of {workload} takes {seconds} s to stop because of its preStop sleep, and the whole Job may take only {} s{}.", deadline.seconds, deadline.doubt()),
            Self::PodsDeleted { pods } => write!(f,
                "The drain deletes pod {} for good: no controller creates it again.", text::some(pods, 8)),
            Self::ImageGone { image, workloads, is_certain } => write!(f,
                "The drain evicts {}, whose image {image} is no longer in its registry. {}", text::some(workloads, 8),
                if is_certain.0 { "A replacement cannot start on another node." }
                else { "A replacement cannot start if it goes to a node that does not hold the image." }),
            Self::AllReplicasDown { workloads } => write!(f,
                "The drain takes down every replica of {}.", text::some(workloads, 8)),
            Self::PendingUntilUncordon { workloads } => write!(f,
                "Pods of {} cannot be rescheduled until their node is uncordoned.", text::some(workloads, 8)),
            Self::QuorumAtRisk { risk, restarts_for_certain } => write!(f,
                "{} rollout {}", if *restarts_for_certain { "The" } else { "If its image restarts a node, the" }, quorum(risk)),
            Self::EditStartsAtOnce { holders } => write!(f,
                "The window is closed, but this edit starts at once and runs to the end, because a slot is held by {}.",
                text::some(holders, 3)),
            Self::OverrunsWindow { by_delay_alone } => write!(f,
                "{}. SUC does not stop when the window closes, so nodes restart outside it.", if *by_delay_alone {
                    "The rollout cannot end inside its window: postCompleteDelay alone takes longer"
                } else {
                    "If it takes as long as the last rollout, this one will not end inside its window"
                }),

            Self::PullFailed { step, image, why } => write!(f,
                "The {} step cannot pull {}{}.", step.container(), image.as_deref().unwrap_or("its image"), optional(": ", *why)),
            Self::EarlierJobCannotPull => write!(f,
                "The pod waits for the Job of the Plan's earlier spec, which cannot pull its image."),
            Self::WaitsForEarlierJob => write!(f,
                "The pod waits for the Job of the Plan's earlier spec, which has not reached its upgrade step."),
            Self::WaitsForPlan { plan } => write!(f, "The pod waits for a pod of Plan {plan} to leave the node."),
            Self::StepFailed { step, how, meaning } => write!(f,
                "The {} step {}.{}", step.container(), match how {
                    StepFailure::CannotStart(reason) => format!("cannot start ({reason})"),
                    StepFailure::Exited { code, reason: Some(reason) } => format!("exited with code {code} ({reason})"),
                    StepFailure::Exited { code, .. } => format!("exited with code {code}"),
                    StepFailure::PodFailed => "failed".into(),
                }, optional(" ", *meaning)),
            Self::DeadlinePassed { step, seconds } => write!(f,
                "The Job's deadline{} passed during the {} step.",
                optional(" of ", seconds.map(|seconds| format!("{seconds} s"))), step.container()),
            Self::JobGone { has_failed, of } => write!(f,
                "{}, and SUC creates no new one until the Plan changes or SUC restarts.", match of {
                    Some(reason) => format!("The Job that failed with {reason} is gone"),
                    None if *has_failed => "The failed Job is gone".into(),
                    None => "The node holds a slot and has no Job".into(),
                }),
            Self::PodNotStarted => write!(f, "The upgrade pod has not started."),
            Self::PodNotScheduled => write!(f, "The upgrade pod is not scheduled, and the objects do not show why."),
            Self::NoPod => write!(f, "The Job has created no pod, and no Event says why."),
            Self::FailedWithoutEvidence => write!(f, "The Job failed, and nothing that is left shows why."),
        }
    }
}

impl Cause {
    /// The sentence, after the nodes that it is about.
    pub(crate) fn on(&self, nodes: &[String]) -> String {
        if nodes.is_empty() { self.to_string() } else { format!("{}: {self}", text::some(nodes, 3)) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.exact {
            Some(exact) => exact.fmt(f),
            None => write!(f, "{} of its channel", self.minor),
        }
    }
}

impl Deadline {
    fn doubt(&self) -> &'static str {
        when(self.is_assumed.0, ", unless SUC is configured with a longer deadline than its default")
    }
}

impl Receiver {
    /// What becomes of the rollout once it has refused a value.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::ApiServer => "The API server refuses the Plan.",
            Self::Decoder => "SUC cannot decode the Plan, and so stops serving every Plan of its namespace.",
            Self::Suc => "SUC refuses it, and makes no Job.",
            Self::Window => "SUC keeps waiting for the window, and makes no Job.",
            Self::JobApi => "The Job API refuses SUC's Job, so none is made, and only SUC's log says so.",
            Self::JobController => "The Job controller fails the Job as soon as it starts.",
            Self::Kubelet => "The kubelet cannot start the step, so the Job never succeeds.",
            Self::Drain => "kubectl drain fails, so the Job never succeeds.",
            Self::NodeApi => "The Node API refuses the label, so an upgraded node is never marked done.",
        }
    }
}

fn when(condition: bool, words: &str) -> &str {
    if condition { words } else { "" }
}

fn optional(lead: &str, words: Option<impl fmt::Display>) -> String {
    words.map(|words| format!("{lead}{words}")).unwrap_or_default()
}

fn and_more(more: usize) -> String {
    optional(" and ", (more > 0).then(|| format!("{more} more")))
}

fn quoted(terms: &[String]) -> String {
    text::list(terms.iter().map(|term| format!("`{term}`")))
}

fn taints_or_none(taints: &[String]) -> String {
    if taints.is_empty() { "no permanent taint".into() } else { taints.join(", ") }
}

fn skipped(from: Minor, to: Minor) -> String {
    let minors: Vec<Minor> = (from.1 + 1..to.1).take(20).map(|minor| Minor(from.0, minor)).collect();
    let all = usize::try_from(to.1 - from.1 - 1).unwrap_or(usize::MAX);
    text::list(&minors) + &and_more(all - minors.len())
}

fn without(right: Right, drains: bool) -> &'static str {
    match right {
        Right::GetPlans | Right::ListNodes => "the prepare step waits for ever",
        Right::GetNodes if !drains => "the cordon step fails",
        Right::PatchNodes => "the node is upgraded without a cordon, and can take new pods meanwhile",
        Right::GetPods => {
            "the drain step fails until the pods that it removed are gone, which uses up the Job's retries"
        }
        _ => "the drain step fails",
    }
}
