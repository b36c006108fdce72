//! Every finding's reason, severity and documentation.
//!
//! The order is the order of causes: of two findings with one severity, the earlier is the root.

use std::fmt;

use planwatch_suc::model::Step::{Drain, Prepare, Upgrade};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::Trait::{
    AwaitsRetry, Harm, KeepsOldVersion, Logged, MayStall, MissesNodes, NeedsJob, NormalInRestart, OfOneField,
    OfTheFile, OfTheNode, OnlyBarsNewPods, StopsSuc, Symptom,
};
use crate::model::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The upgrade cannot start on the node. These decide `NodesSchedulable`.
    Start,
    /// The wrong nodes are selected.
    Selection,
    /// The rollout cannot finish.
    Rollout,
    /// A Job went wrong otherwise.
    Job,
}

/// What the code outside `rules/` may know of a reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Only a Job shows it, although it is not in the group of Jobs.
    NeedsJob,
    /// A change to a node can cause it under a Plan that nobody edited. The node's taints decide whether the pod is
    /// scheduled, and this finding does not.
    OfTheNode,
    /// The rollout waits for nothing but the command in its fix.
    AwaitsRetry,
    /// It is dropped when another finding explains the same nodes.
    Symptom,
    /// It explains why SUC makes no progress on any node of the Plan.
    StopsSuc,
    /// A pod that is already on the node is not affected, and a fix for one pool changes nothing for the others.
    OnlyBarsNewPods,
    /// A healthy node shows it while it restarts.
    NormalInRestart,
    /// The Plan ends without the nodes that it should have upgraded.
    MissesNodes,
    /// The Job succeeds, and the node keeps its old version.
    KeepsOldVersion,
    /// It is about one field. Two fields are two findings, even on the same nodes.
    OfOneField,
    /// It holds even if the field that it names is still a placeholder.
    OfTheFile,
    /// As a warning, it means that the node may stall.
    MayStall,
    /// It is harm that the rollout has done, and stands even when every Job has succeeded.
    Harm,
    /// The log of a step in this range says more about it.
    Logged(Step, Step),
}

#[derive(Debug)]
pub struct Entry {
    pub traits: &'static [Trait],
    pub group: Group,
    /// The usual one. `meaning` says when a rule gives another.
    pub severity: Severity,
    /// It follows from the Plan's spec and lasting labels and taints alone, so the controller gives it no grace.
    pub urgent: bool,
    /// The Plan's field that it is usually about.
    pub field: &'static str,
    /// The fix in a few words, for a condition's message.
    pub hint: &'static str,
    pub meaning: &'static str,
    pub fix: &'static str,
}

macro_rules! catalogue {
    ($($reason:ident $(by $rule:ident)? $(across $wide:ident)? {
        $group:ident, $severity:ident, urgent: $urgent:literal, at $field:literal, $(traits: [$($trait:expr),*],)?
        hint: $hint:literal, meaning: $meaning:literal, fix: $fix:literal
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum Reason { $($reason),* }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$reason),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$reason => stringify!($reason)),* }
            }

            /// Whether only a rule that judges the whole cluster raises it.
            pub(crate) fn is_of_no_plan(self) -> bool {
                match self { $(Self::$reason => stringify!($($rule)?).is_empty() && !stringify!($($wide)?).is_empty()),* }
            }

            pub fn entry(self) -> &'static Entry {
                match self {$(
                    Self::$reason => &Entry {
                        traits: &[$($($trait),*)?], group: Group::$group,
                        severity: Severity::$severity,
                        urgent: $urgent,
                        field: $field,
                        hint: $hint,
                        meaning: $meaning,
                        fix: $fix,
                    }
                ),*}
            }
        }
    };
}

impl Reason {
    pub fn has(self, wanted: Trait) -> bool {
        self.entry().traits.contains(&wanted)
    }

    /// Whether only a Job can show it, so that its absence proves nothing while there is none.
    pub fn needs_a_job(self) -> bool {
        self.entry().group == Group::Job || self.has(NeedsJob)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Hands the entries to another macro. `by` names the file in `rules/` that judges one Plan, and `across` one that
/// judges the cluster. An entry with neither is a cause that only a Job can show.
#[rustfmt::skip]
macro_rules! entries { ($then:ident) => { $then! {
    InvalidPlan by invalid_plan {
        Start, Error, urgent: true, at "spec", traits: [OfOneField],
        hint: "Change the value that the message quotes to the form that it asks for.",
        meaning: "A value in the Plan is refused by a program that receives it. If that is the API server, SUC or the Job \
            API, no Job is made. If it is the kubelet (an image reference), `kubectl drain` (a timeout, which as a \
            number is nanoseconds) or the Node API (`postCompleteLabels`), the first node never finishes. A value that \
            SUC cannot decode, such as `postCompleteDelay: 1d`, stops every Plan of the namespace, and is named on each. \
            planwatch reads no Secret: one that SUC has not confirmed is listed as not checked.",
        fix: "Correct the field that the message names. Where the meant value is plain, the finding has a patch."
    }
    ControllerUnavailable by controller_unavailable {
        Rollout, Error, urgent: false, at "", traits: [StopsSuc],
        hint: "Describe SUC's pod: no Plan moves until it is ready.",
        meaning: "SUC's Deployment in the Plan's namespace has no ready pod. It is a warning when a live cluster has no \
            such Deployment and the Plan has no status: one SUC serves only its own namespace. A pod that an upgrade \
            is rebooting or restarting is no finding, and one that is only starting gets the grace.",
        fix: "The finding has a command for each cause, and the last lines of a pod that crashes. \
            SUC's pod does not tolerate a cordon, so a failed upgrade of the only server \
            can lock it out: uncordon that node."
    }
    PlanNotResolved by plan_not_resolved {
        Rollout, Error, urgent: false, at "spec.channel",
        hint: "Check that SUC can reach it, or set spec.version.",
        meaning: "SUC cannot get a version from the Plan's channel. Once a Plan has a version, only an Event shows a \
            failed poll, and nothing shows a later success. So the Event counts once it has gone on for five \
            minutes, or in plain files, which have no age.",
        fix: "Check the URL, and DNS, proxy and certificates from SUC's pod. Or set `spec.version`."
    }
    StaleJob by stale_job {
        Rollout, Error, urgent: false, at "",
        hint: "Delete the Job and uncordon its node.",
        meaning: "An unfinished Job installs a version that the Plan no longer has. SUC does not delete such a Job when \
            the version changes, so it can still drain its node and install that version. The controller reports it \
            after ten seconds, or after the grace period if its upgrade step is already running.",
        fix: "Run the command that the finding gives. It deletes those Jobs, and uncordons each node that SUC is not \
            upgrading again. Every fix that changes a Plan's version does the same."
    }
    LegacyRoleLabel by legacy_role_label {
        Selection, Error, urgent: true, at "spec.nodeSelector", traits: [MissesNodes],
        hint: "Select on node-role.kubernetes.io/control-plane.",
        meaning: "The selector tests `node-role.kubernetes.io/master`, and some control-plane nodes lack that label \
            (k3s stopped setting it in 1.34). A server Plan misses them and an agent Plan takes them.",
        fix: "Test `node-role.kubernetes.io/control-plane`. Do not add a toleration: it would run the agent Plan on a server."
    }
    NoNodesSelected by no_nodes_selected {
        Selection, Error, urgent: true, at "spec.nodeSelector", traits: [MissesNodes],
        hint: "Correct spec.nodeSelector.",
        meaning: "The selector is absent or contradicts itself, so SUC reports Complete having done nothing. It is info \
            when a sound selector merely matches no node today, as with an idle opt-in Plan.",
        fix: "Correct the term that the message names. `nodeSelector: {}` selects every node."
    }
    ZeroConcurrency by zero_concurrency {
        Selection, Error, urgent: true, at "spec.concurrency",
        hint: "Set spec.concurrency.",
        meaning: "`concurrency` is absent or below 1, so SUC starts no Job and reports Complete. Once a rollout has \
            begun, `concurrency: 0` is how it is paused, and this is info.",
        fix: "Set `spec.concurrency` to 1 or more."
    }
    PlatformMismatch by platform_mismatch {
        Selection, Error, urgent: true, at "spec.upgrade.image", traits: [StopsSuc],
        hint: "Make the image, the version and the nodes agree.",
        meaning: "A k3s or RKE2 upgrade image selects a Windows node; or the image, the version's suffix and the \
            kubelets disagree on k3s or RKE2; or the version is not spelled as any tag of the image is. Or any other \
            Plan selects a Windows node, and SUC (from v0.19.0) has no `SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE_WINDOWS`.",
        fix: "Use the image and version of the nodes' distribution, and leave Windows nodes out."
    }
    ImageNotFound by image_not_found {
        Rollout, Error, urgent: false, at "spec.upgrade.image",
        hint: "Use a tag that is published for the node's platform.",
        meaning: "With `--probe`: the registry lacks the tag of a step's image, or a selected node's platform, and the \
            node does not hold the image. The Job would fail to pull it, with the node already cordoned.",
        fix: "Correct the image or the version, or wait until the release's image is published. If the nodes pull \
            from a mirror, name it with `--registry`. See [probes](probes.md)."
    }
    VersionDowngrade by version_downgrade {
        Rollout, Error, urgent: true, at "spec.version", traits: [Logged(Prepare, Upgrade)],
        hint: "Choose a version that is not older.",
        meaning: "A k3s or RKE2 Plan installs an older Kubernetes version than a node runs. k3s' image refuses, \
            after the node has been cordoned. RKE2's installs it. k3s also refuses a build from an earlier month, even \
            of a later minor version.",
        fix: "Set a version, or a channel, at or above the one that the nodes run. To go back a minor version, restore \
            an etcd snapshot."
    }
    ConfigurationRefused by configuration_refused {
        Rollout, Error, urgent: true, at "spec.version",
        hint: "Correct the node's configuration before it is upgraded.",
        meaning: "The node's `node-args` annotation has a flag or feature gate that the new minor version has removed, \
            a gate that it has locked to the other value, or a value that it no longer takes. The node would not come back.",
        fix: "Change the setting on the node and restart k3s or RKE2, which updates the annotation."
    }
    UpgradeNotApplied by upgrade_not_applied {
        Rollout, Error, urgent: false, at "spec.version", traits: [KeepsOldVersion],
        hint: "Find out why the Job changed nothing, then have the node upgraded again.",
        meaning: "SUC marks a node done when its Job succeeds, whatever the kubelet runs. A k3s or RKE2 node is marked \
            done, has had five minutes to restart, and is still older than the Plan's version; or a tag on the upgrade \
            image makes that certain. Of any other image, planwatch knows only that the Job succeeded.",
        fix: "Remove the tag, or see on the node whether the service restarted. Then run the command that has SUC \
            upgrade those nodes again."
    }
    ServiceAccountMissing by service_account_missing {
        Start, Error, urgent: false, at "spec.serviceAccountName",
        hint: "Create it or correct spec.serviceAccountName.",
        meaning: "The Plan's ServiceAccount is not in its namespace, so the Job can create no pod.",
        fix: "Create the ServiceAccount or name the one that SUC runs as. Changing the name changes the Plan's hash, so \
            every node is upgraded again."
    }
    PriorityClassMissing by priority_class_missing {
        Start, Error, urgent: false, at "spec.priorityClassName",
        hint: "Create it or correct spec.priorityClassName.",
        meaning: "The Plan's PriorityClass does not exist, so the Job can create no pod.",
        fix: "Create the class, or remove `spec.priorityClassName`."
    }
    PodSecurityViolation by pod_security_violation {
        Start, Error, urgent: true, at "metadata.namespace",
        hint: "Let the namespace run privileged pods.",
        meaning: "The namespace enforces a Pod Security level below `privileged`. An upgrade pod always mounts the host \
            and shares its namespaces. planwatch cannot see exemptions in the API server's configuration, and stays \
            quiet only while a pod or a finished Job proves one.",
        fix: "Label the namespace `pod-security.kubernetes.io/enforce=privileged`."
    }
    WebhookDeadlock by webhook_deadlock {
        Rollout, Error, urgent: false, at "spec.drain",
        hint: "Exempt the webhook's own namespace from it.",
        meaning: "The drains evict every pod of an admission webhook that fails closed, and it must admit its own \
            replacement or the next upgrade pod. It is an error when that is certain or has happened, and a warning \
            when it depends on the scheduler, on timing or on the webhook's `matchConditions`.",
        fix: "Run the webhook on two or more nodes with a PodDisruptionBudget, or exclude its own namespace in its \
            `namespaceSelector`. Once it is down, set its `failurePolicy` to `Ignore` until its pod is ready."
    }
    PodRejected by pod_rejected {
        Start, Error, urgent: false, at "", traits: [NeedsJob],
        hint: "Exempt upgrade pods from that rule.",
        meaning: "The API server refuses the Job's pod for another reason, such as a quota or a webhook. \
            `check --probe` finds that beforehand, by a dry run.",
        fix: "Exempt SUC's namespace from the quota or policy that the message quotes."
    }
    HostnameMismatch by hostname_mismatch {
        Start, Error, urgent: true, at "spec.nodeSelector", traits: [OfTheNode, StopsSuc],
        hint: "Make the hostname label equal the node's name.",
        meaning: "A node's name differs from its `kubernetes.io/hostname` label, or two nodes share that label. SUC \
            deletes such a node's Job as soon as it makes it. It is a warning when the label is missing, as SUC then \
            passes the node over.",
        fix: "Make the kubelet's node name and hostname agree, or leave the node out of the Plan."
    }
    UntoleratedTaint by untolerated_taint {
        Start, Error, urgent: true, at "spec.tolerations", traits: [OfTheNode, OnlyBarsNewPods],
        hint: "Add a toleration or narrow the selector.",
        meaning: "A selected node has a lasting NoSchedule or NoExecute taint that the Plan does not tolerate. Its pod \
            stays Pending until the Job's deadline, and the node keeps its slot. A node that is already upgraded counts, \
            because it will stop the next version.",
        fix: "Tolerate the taint to upgrade the pool with this Plan, or narrow the selector to leave it out."
    }
    NodeDidNotReturn by node_did_not_return {
        Rollout, Error, urgent: false, at "", traits: [Harm],
        hint: "Pause the rollout, and look at the node.",
        meaning: "A node went down during its own upgrade step, or within five minutes of its Job's end, and has stayed \
            down for the grace. A node that goes down earlier, such as in its drain, is `NodeUnavailable`.",
        fix: "Pause the rollout with `spec.concurrency: 0`, and find out on the node why it does not start. Do not skip \
            the node: the next one would get the same image."
    }
    NodeUnavailable by node_unavailable {
        Start, Error, urgent: false, at "", traits: [OfTheNode],
        hint: "Restore the node or take it out of the Plan.",
        meaning: "A selected node is not Ready, or has an untolerated taint that Kubernetes, an autoscaler or a CNI set \
            in passing, or is under disk or PID pressure, where the kubelet rejects every pod that is not critical. It is info on a node with nothing left to upgrade, and is not raised while an upgrade pod runs there.",
        fix: "Bring the node back, delete it, or label it `plan.upgrade.cattle.io/PLAN=disabled`. A toleration only binds \
            the pod to a node that cannot run it."
    }
    NodeFull by node_full {
        Start, Error, urgent: false, at "",
        hint: "Free a pod slot or give the Plan a priority.",
        meaning: "A selected node runs as many pods as it may, or lacks the room that admission made the upgrade pod \
            request, and that pod can preempt none of them.",
        fix: "Set `spec.priorityClassName`, move a pod away, or raise the kubelet's `maxPods`."
    }
    RightsMissing by rights_missing {
        Rollout, Error, urgent: false, at "spec.serviceAccountName", traits: [Logged(Prepare, Drain)],
        hint: "Grant it the missing rule.",
        meaning: "An access review says that the Plan's ServiceAccount may not do what its cordon, its drain or the \
            `prepare` step of a k3s or RKE2 image needs on a node that is still to be upgraded. Rights granted in a \
            namespace or by name count. It is a warning when the step gets through all the same: without `patch` on \
            the Node it is upgraded uncordoned, and without `get` on pods the drain needs several tries. It is \
            also one when the files that are checked bind a role to that ServiceAccount, which no review can count. \
            A missing `get` on pods becomes an error once the drain has failed twice.",
        fix: "Run the command that the finding gives, which adds the missing rules in a ClusterRole of their own. A Job \
            that has not failed yet then goes on by itself."
    }
    PrepareBlocked by prepare_blocked {
        Rollout, Error, urgent: false, at "spec.prepare", traits: [Logged(Prepare, Prepare)],
        hint: "Fix the Plan that it waits for first, or correct the name in spec.prepare.args.",
        meaning: "The `prepare` step of a k3s or RKE2 image waits, with no timeout, for a Plan that is blocked, is \
            missing or waits in a cycle, or for a version that some server will never reach or spell that way; \
            or it names no Plan, or the cluster has no control-plane node. The message names the root \
            cause through any depth. A missing Plan is a warning when the input is files alone. It is also raised when \
            the awaited Plan's window or `postCompleteDelay` outlasts the waiting Job's deadline; a deadline that is only \
            assumed makes that a warning, and in the controller info.",
        fix: "Clear the root cause in the Plan that it names, or correct the name in `spec.prepare.args`. Against a \
            deadline, give both Plans the same window, or raise `spec.jobActiveDeadlineSecs`."
    }
    DrainBlocked by drain_blocked {
        Rollout, Error, urgent: false, at "spec.drain", traits: [MayStall, Logged(Drain, Drain)],
        hint: "Let the PodDisruptionBudget allow an eviction, or make room for its pods.",
        meaning: "`kubectl drain` cannot empty a node: a PodDisruptionBudget allows no eviction, cannot be computed, or stays closed because \
            a replacement fits nowhere; an operator does not release its budget; a pod is under two budgets, has no \
            controller and `force` is off, is stuck Terminating, or has a preStop sleep that outlasts the Job's deadline; or the drain's options forbid removing a DaemonSet's \
            pod or local data. It is an error when [the rehearsal](rehearsal.md) proves the stall or a drain has waited \
            five minutes, and a warning when it depends on the scheduler's choices or on something temporary.",
        fix: "Each fix has been tried in the rehearsal, and its caution says what that showed. The safest comes first. \
            A budget is never widened or bypassed while one of its pods is failing, and never bypassed where it protects data."
    }
    ImagePullFailed {
        Job, Error, urgent: false, at "spec.upgrade.image",
        hint: "Correct the image, or the node's access to its registry.",
        meaning: "The node cannot pull the image of a step. The message tells a missing tag from a missing platform, \
            refused credentials, a rate limit, an untrusted certificate and no route. A release's upgrade image is often published hours after \
            the release.",
        fix: "Check the tag, the registry and `spec.imagePullSecrets`. The kubelet keeps trying until the Job's deadline. \
            After a change of version, delete the old Job: SUC leaves it, and its pod keeps the new one off the node."
    }
    ContainerFailed {
        Job, Error, urgent: false, at "", traits: [NormalInRestart],
        hint: "Read the step's log, remove the cause, then retry.",
        meaning: "A step's container cannot start, or ended with an error and no retry is running, or has failed three times. \
            A pod that a reboot or the restart of k3s ended counts only from the third time.",
        fix: "Read the last lines of its log, which the finding holds if planwatch may read them. For the lines that \
            kubectl and the k3s and RKE2 images print, the message says what they mean."
    }
    DeadlineExceeded {
        Job, Error, urgent: false, at "spec.jobActiveDeadlineSecs", traits: [Symptom, Logged(Prepare, Upgrade)],
        hint: "Raise spec.jobActiveDeadlineSecs if the step is only slow.",
        meaning: "The pod started, and the Job's deadline passed during the step that the message names.",
        fix: "Raise `spec.jobActiveDeadlineSecs`, or find out why the step hangs."
    }
    RetryNeeded by retry_needed {
        Job, Error, urgent: false, at "", traits: [AwaitsRetry],
        hint: "Retry once the cause is gone.",
        meaning: "A node holds a slot and its failed Job has been cleaned up. From v0.15.0 SUC makes no new Job until the \
            Plan changes or SUC restarts, even when the cause is gone.",
        fix: "Clear the cause, then run the command that the finding gives. It starts the Job at once, whatever the window."
    }
    RolloutStalled by rollout_stalled {
        Rollout, Error, urgent: false, at "", traits: [Symptom],
        hint: "Read SUC's log.",
        meaning: "SUC has owed a move for five minutes, and no other finding explains it: a changed spec is not picked \
            up, a free slot not filled, a Job left paused, or a finished Job not marked. The finding quotes SUC's last \
            Warning on the Plan. Plain files have no age, so it needs a cluster or a snapshot.",
        fix: "Read SUC's log with the command that the finding gives. If it shows no error, restart SUC."
    }
    QuorumAtRisk by quorum_at_risk {
        Rollout, Error, urgent: true, at "spec.concurrency",
        hint: "Restart fewer members at once, with all of them up.",
        meaning: "With the members that are down, and the Plans that run beside it, the rollout can take etcd below its \
            quorum. The members are the nodes labelled `node-role.kubernetes.io/etcd`. One or two have no safe way, and \
            get no finding. It is an error when the concurrency of a k3s or RKE2 Plan alone restarts too many, and \
            otherwise a warning. It is info for an unknown image with no cordon or drain, which may restart nothing.",
        fix: "Bring the members back first, lower `spec.concurrency`, or keep the Plans apart. Any other fix after which \
            quorum is at risk says so."
    }
    UnknownField by unknown_field {
        Rollout, Warning, urgent: true, at "spec", traits: [OfTheFile],
        hint: "Rename, move or remove it.",
        meaning: "A Plan's file has a field that the Plan's schema does not know, such as `toleration`, or `tolerations` \
            indented under `upgrade`. The API server drops or refuses it. Only `check -f` can see this.",
        fix: "Use the name and place that the message suggests."
    }
    UnintendedReach by unintended_reach {
        Selection, Warning, urgent: true, at "spec.nodeSelector",
        hint: "Leave the servers out.",
        meaning: "A Plan that waits for the servers also selects a server or etcd node without asking for that role. In \
            `explain`: a workload reaches tainted control-plane nodes only through a toleration without a key.",
        fix: "Leave that role out of the selector, or replace the wildcard with the tolerations that are meant."
    }
    OverlappingPlans by overlapping_plans {
        Selection, Warning, urgent: true, at "spec.nodeSelector",
        hint: "Give each node to one Plan.",
        meaning: "Two k3s or RKE2 Plans select one node, so it is upgraded twice, perhaps at once.",
        fix: "Narrow one of the selectors."
    }
    UncoveredNodes across uncovered_nodes {
        Selection, Warning, urgent: false, at "",
        hint: "Select them with a Plan.",
        meaning: "No k3s or RKE2 Plan selects a node that is off the target version. It is info when an opt-in label, a \
            `disabled` label or an exclusion by name shows that this is meant. It belongs to no one Plan.",
        fix: "Widen a selector, or add a Plan for the pool."
    }
    VersionSkew by version_skew {
        Rollout, Warning, urgent: true, at "spec.version",
        hint: "Upgrade the servers first.",
        meaning: "An agent would be a minor version ahead of a server that no Plan takes there, which Kubernetes does not \
            support. It is info when a Plan does, and this one merely does not wait for it.",
        fix: "Give the server Plan the same version, and the agent Plan a `prepare` step that waits for it."
    }
    VersionSkip by version_skip {
        Rollout, Error, urgent: true, at "spec.version",
        hint: "Upgrade one minor version at a time.",
        meaning: "A k3s or RKE2 Plan takes a node forward by more than one minor version, which Kubernetes does not support. \
            An agent that catches up with the servers may.",
        fix: "Upgrade through each minor version in turn. The finding lists the releases, with any that etcd needs on the way."
    }
    KnownRisk by known_risk {
        Rollout, Warning, urgent: false, at "spec.version",
        hint: "Read the risk's source before you upgrade.",
        meaning: "The step to the new version has a [known hazard](rehearsal.md#the-versions-risks), and this cluster is \
            exposed to it. The message has the risk's id and its source.",
        fix: "Take the way round that the finding gives, or accept that one risk with `--ignore KnownRisk/ID`."
    }
    NoRecentBackup by no_recent_backup {
        Rollout, Warning, urgent: false, at "spec.version",
        hint: "Take an etcd snapshot.",
        meaning: "The Plan takes a member of the embedded etcd to another minor version, and no ETCDSnapshotFile from the \
            last 24 hours is ready to use. A backup that another tool makes is not seen.",
        fix: "Run `k3s etcd-snapshot save` or `rke2 etcd-snapshot save` on a server."
    }
    EvictedMidUpgrade by evicted_mid_upgrade {
        Rollout, Warning, urgent: true, at "spec.tolerations",
        hint: "Remove tolerationSeconds.",
        meaning: "The Plan tolerates a node's lasting NoExecute taint for less time than the Job's deadline, so the pod \
            can be evicted halfway.",
        fix: "Remove `tolerationSeconds` from that toleration."
    }
    DeadlineTooShort by deadline_too_short {
        Rollout, Warning, urgent: true, at "spec.drain.timeout",
        hint: "Raise the deadline or shorten the timeout.",
        meaning: "The drain's timeout is not under the Job's deadline, so a slow drain uses up the whole Job. When the \
            Plan sets no deadline and neither a Job nor SUC's settings show it, SUC's stock 900 s is assumed, and in the controller it \
            is then info.",
        fix: "Raise `spec.jobActiveDeadlineSecs` or shorten `spec.drain.timeout`."
    }
    OutsideWindow by outside_window {
        Rollout, Warning, urgent: false, at "spec.window",
        hint: "Lengthen the window, or apply the edit inside it.",
        meaning: "A window holds up only the start of a rollout. This one cannot end inside it, by `postCompleteDelay` or \
            (on the command line) by the last rollout's times; or an edit will start at once, because a node holds a slot.",
        fix: "Lengthen the window or shorten the rollout. Apply an edit inside the window, or when no node holds a slot."
    }
    Unexplained {
        Job, Warning, urgent: false, at "", traits: [Symptom, NormalInRestart],
        hint: "Describe the Job and its pod.",
        meaning: "A Job is stuck or has failed, and the objects show no cause that planwatch knows. The finding quotes \
            what evidence there is. It is an error once the Job has failed or has waited for five minutes, since the node \
            keeps its slot.",
        fix: "Read the evidence, and `kubectl describe` the Job."
    }
    AddonFailed by addon_failed {
        Rollout, Error, urgent: false, at "", traits: [Harm],
        hint: "Read the log of its helm-install pod.",
        meaning: "The `helm-install` Job of a chart that ships with k3s or RKE2 has not succeeded for the grace, since \
            the servers reached one version. Before that, a few failures are normal.",
        fix: "Read the pod's log for Helm's error. A HelmChartConfig with values for the old chart is a common cause."
    }
    WorkloadRegressed by workload_regressed {
        Rollout, Error, urgent: false, at "", traits: [Harm],
        hint: "Pause the rollout, and look at its pods.",
        meaning: "A workload was ready until the rollout evicted its pods or upgraded their node, and a pod has stayed \
            unready for the grace. A workload that was already broken, or whose template is being rolled out, is not \
            blamed. It is a warning where nothing shows whether the workload was ready before.",
        fix: "Pause the rollout with `spec.concurrency: 0` if nodes are left, and find out why the pod is not ready."
    }
    NodeLeftCordoned by node_left_cordoned across cordoned_by_deleted_plan {
        Job, Warning, urgent: false, at "",
        hint: "Retry the upgrade or uncordon it.",
        meaning: "A node's Job failed, or its Plan was deleted during its upgrade, and the node is still cordoned. SUC \
            uncordons only after a success.",
        fix: "Retry the upgrade, or `kubectl uncordon` the node once it is sound."
    }
    ExclusiveWait {
        Job, Info, urgent: false, at "spec.exclusive",
        hint: "It starts when that pod ends.",
        meaning: "The pod waits because another upgrade pod holds the node: one of an exclusive Plan, or an earlier one \
            of this Plan. The Job's deadline runs meanwhile. It is an error once it has waited five minutes for an \
            earlier version's Job that has not reached its upgrade step.",
        fix: "None is needed unless the other pod never ends. The finding has the command that deletes an earlier \
            version's Job, where that is safe."
    }
    PodLost by pod_lost {
        Rollout, Warning, urgent: true, at "spec.drain.force",
        hint: "Let the pod finish first, or run it under a Deployment or a Job.",
        meaning: "The drain's `force` option deletes a running pod that has no controller, so nothing creates it again. \
            With `--probe`, it is also an evicted pod whose image is no longer in its registry, so that its replacement \
            cannot start on another node. The rollout goes on.",
        fix: "Let the pod finish before the rollout, or run it under a Deployment or a Job. If it is not needed, delete it. \
            Push a missing image again, or change the workload to one that exists."
    }
    WorkloadOutage by workload_outage {
        Rollout, Info, urgent: true, at "spec.drain",
        hint: "Add a replica on another node if that matters.",
        meaning: "A drain takes every replica of a workload down at once, or leaves pods with nowhere to go until their \
            node is uncordoned. The rollout goes on.",
        fix: "Run a second replica on another node, with a disruption budget; or choose a window in which the outage is \
            acceptable."
    }
    TaintDrift across taint_drift {
        Selection, Info, urgent: true, at "",
        hint: "Taint peers alike.",
        meaning: "A node's lasting taints differ from those of its peers with the same roles. It names the minority, or \
            all of them on a tie, and belongs to no one Plan.",
        fix: "Add or remove the taint, and put it in the node's configuration so that new nodes get it too."
    }
}}}
pub(crate) use entries;

entries!(catalogue);
