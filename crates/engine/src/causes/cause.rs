//! What a finding is about. Findings are grouped, compared and identified by this, and `wording/` makes the sentence.
//!
//! A PlanReport stores a digest of a cause, so renaming a variant or a field starts a new incident.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use planwatch_cluster::{Distribution, Key, Minor, Release, Right};
use planwatch_drain::Obstacle;
use planwatch_releases::Refused;
use planwatch_suc::{Move, Risk};
use serde::Serialize;
use serde_json::json;

use crate::causes::admission::Refusal;
use crate::causes::logs::Meaning;
use crate::causes::problem::Problem;
use crate::causes::pull::PullFailure;
use crate::model::Step;
use crate::report::catalogue::Reason;
use crate::report::fingerprint::Fingerprint;

/// What a rollout does once a webhook is down.
#[derive(Clone, Debug, PartialEq)]
pub enum Sequel {
    /// The webhook refuses the next upgrade pod. With that pod's node, if it is known.
    Stops(Option<String>),
    GoesOn,
    /// No Plan has drains left.
    Unknown,
}

/// Something that the message mentions, and that does not make it another cause.
#[derive(Clone, Debug, Default)]
pub struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Aside<T> {}

impl<T> PartialOrd for Aside<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Aside<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl<T> Serialize for Aside<T> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_unit()
    }
}

macro_rules! causes {
    ($($reason:ident: $($cause:ident $({ $($field:ident: $type:ty),* })?),*;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub enum Cause {
            $($($cause $({ $($field: $type),* })?,)*)*
            /// The API server refuses the upgrade pod.
            Refused { refusal: Refusal, in_dry_run: Aside<bool> },
            /// What an earlier evaluation found, when the evidence is gone.
            Recorded { reason: Reason, fingerprint: Option<Fingerprint>, message: Aside<String> },
        }

        impl Cause {
            pub fn reason(&self) -> Reason {
                match self {
                    $($(Self::$cause { .. })|* => Reason::$reason,)*
                    Self::Refused { refusal, .. } => refusal.reason,
                    Self::Recorded { reason, .. } => *reason,
                }
            }
        }
    };
}

// Taints, selector terms and conditions are in the notation of Kubernetes.
causes! {
    InvalidPlan:
        InvalidValue { field: String, receiver: Receiver, problem: Aside<Problem> },
        Undecodable { error: String, receiver: Option<Receiver> },
        OtherPlansUndecodable { fields: BTreeMap<String, String> },
        RefusedBySuc { error: String },
        PlanRefused { error: String };
    ControllerUnavailable:
        NoSuc { namespace: String },
        NoSignOfSuc { namespace: String },
        SucDown { deployment: Key, why: SucDown };
    PlanNotResolved: ChannelFails { channel: String, has_version: bool };
    StaleJob:
        JobOfOldVersion { version: String, wanted: String, drains: Aside<bool> },
        WaitsForOldVersion;
    LegacyRoleLabel: SelectsOnMaster { wants_servers: bool };
    NoNodesSelected:
        NoSelector,
        ContradictoryTerms { terms: Vec<String> },
        AllDisabled { label: String },
        AllWithoutHostname,
        UnmatchedTerms { terms: Vec<String>, only_together: bool };
    ZeroConcurrency: ZeroConcurrency, Paused;
    PlatformMismatch:
        WindowsNode { image: Distribution },
        NoKubectlForWindows,
        VersionOfOtherDistribution { image: Distribution, version: String, other: Distribution },
        NodeOfOtherDistribution { image: Distribution, node: Distribution },
        MisspelledVersion { image: Distribution, version: String };
    ImageNotFound:
        NoSuchImage { step: Step, image: String },
        NoSuchPlatform { step: Step, image: String, platform: String, built: Aside<Vec<String>> };
    VersionDowngrade:
        Downgrade { running: Release, target: Target, is_refused: bool },
        OlderBuild { running: Release, target: Release };
    ConfigurationRefused: SettingRefused { setting: Refused, target: Minor };
    UpgradeNotApplied:
        PinnedImage { pinned: Release, wanted: Release },
        KubeletStillOld { running: String, wanted: Release };
    ServiceAccountMissing: NoServiceAccount { account: Key };
    PriorityClassMissing: NoPriorityClass { name: String };
    PodSecurityViolation: PodSecurityLevel { namespace: String, level: String };
    PodRejected: InjectedSelector { term: String };
    HostnameMismatch: SharedHostname, NameIsNotHostname, NoHostname;
    UntoleratedTaint: Untolerated { taints: Vec<String>, by_job: Aside<bool>, near_misses: Aside<Vec<String>> };
    NodeDidNotReturn: NodeDidNotReturn { condition: Aside<String> };
    NodeUnavailable:
        NodeNotReady { condition: Aside<String> },
        TemporaryTaints { taints: Vec<String>, conditions: Aside<Vec<String>> },
        NodePressure { condition: String };
    NodeFull: NodeFull { resource: Option<String> };
    RightsMissing: PermissionsMissing { account: Key, rights: Vec<Right>, worst: Right, drains: bool, is_bound_in_files: Aside<bool> };
    PrepareBlocked:
        AwaitsNoPlan,
        AwaitsMissingPlan { plan: Key, is_certain: bool },
        AwaitsInCycle { plans: Vec<String> },
        AwaitsWithoutServers,
        AwaitsMisspelledVersion { version: String, image: Distribution },
        AwaitsBlockedPlan { plans: Vec<String>, root: Box<Cause>, root_nodes: Aside<Vec<String>> },
        AwaitsLaggingServers { version: Release, servers: Vec<String>, instead: Option<(String, Option<Release>)> },
        AwaitsPastDeadline { plan: String, delay_seconds: Option<i64>, deadline: Deadline };
    DrainBlocked: DrainBlocked { obstacle: Obstacle, is_certain: Aside<bool> },
        WavesOutlastJob { workload: Key, pods: Aside<usize>, seconds: Aside<i64>, deadline: Deadline },
        StopOutlastsJob { workload: Key, seconds: i64, deadline: Deadline };
    WebhookDeadlock: WebhookDeadlock {
        webhook: String,
        workload: Key,
        refused: planwatch_drain::Refused,
        is_down: bool,
        evicted_by: Aside<Option<String>>,
        sequel: Aside<Sequel>
    };
    ImagePullFailed:
        PullFailed { step: Step, image: Option<String>, why: Option<PullFailure> },
        EarlierJobCannotPull;
    ContainerFailed: StepFailed { step: Step, how: StepFailure, meaning: Option<Meaning> };
    DeadlineExceeded: DeadlinePassed { step: Step, seconds: Option<i64> };
    RetryNeeded: JobGone { has_failed: bool, of: Option<Reason> };
    RolloutStalled: SucOwes { what: Move };
    QuorumAtRisk: QuorumAtRisk { risk: Risk, restarts_for_certain: bool };
    UnknownField: UnknownField { path: String, likely: Option<String> };
    UnintendedReach:
        AgentPlanOnServer { awaited: String, role: String },
        WildcardToleration { toleration: String };
    OverlappingPlans: AlsoUpgradedBy { plans: Vec<String>, more: usize }, AlsoUpgradedByRancher { plans: Vec<String>, more: usize };
    UncoveredNodes: NoPlanSelects { target: Release, namespace: Option<String>, is_deliberate: bool };
    VersionSkew:
        AgentMayLead { target: Minor },
        AgentLeads { target: Minor, servers: Vec<String> };
    VersionSkip: SkipsMinor { running: Minor, target: Target };
    KnownRisk: KnownRisk { id: &'static str };
    NoRecentBackup: NoRecentBackup { target: Minor };
    EvictedMidUpgrade: ShortToleration { taint: String, seconds: i64 };
    DeadlineTooShort: DrainOutlastsJob { timeout: i64, deadline: Deadline };
    OutsideWindow:
        EditStartsAtOnce { holders: Vec<String> },
        OverrunsWindow { by_delay_alone: bool };
    Unexplained: PodNotStarted, PodNotScheduled, NoPod, FailedWithoutEvidence;
    NodeLeftCordoned: LeftCordoned { after_failure: bool }, CordonedByDeletedPlan { plan: Key };
    AddonFailed: AddonFailed { chart: String };
    WorkloadRegressed: WorkloadRegressed { kind: String, workload: Key, was_ready: Aside<bool>, only_on_upgraded_nodes: Aside<bool> };
    ExclusiveWait:
        WaitsForPlan { plan: String },
        WaitsForEarlierJob;
    PodLost:
        PodsDeleted { pods: Vec<Key> },
        ImageGone { image: String, workloads: Vec<Key>, is_certain: Aside<bool> };
    WorkloadOutage:
        AllReplicasDown { workloads: Vec<Key> },
        PendingUntilUncordon { workloads: Vec<Key> };
    TaintDrift: TaintsDiffer { roles: Vec<String>, taints: Vec<String>, usual: Vec<String> };
}

/// The version that a Plan installs. Of a channel that is not resolved, only the minor version may be known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Target {
    pub minor: Minor,
    pub exact: Option<Release>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Deadline {
    pub seconds: i64,
    /// It is SUC's stock value, and nothing shows what this SUC uses.
    pub is_assumed: Aside<bool>,
}

/// Who refuses a value, which decides what becomes of the rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Receiver {
    ApiServer,
    Decoder,
    Suc,
    /// SUC accepts the Plan, and waits for a window that never opens.
    Window,
    JobApi,
    JobController,
    Kubelet,
    Drain,
    NodeApi,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum StepFailure {
    /// With the kubelet's reason.
    CannotStart(String),
    Exited {
        code: i64,
        reason: Option<String>,
    },
    PodFailed,
}

/// Why SUC has no ready pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum SucDown {
    Unknown,
    ScaledToZero,
    PodRefused(String),
    NodeNotReady(String),
    PullFailed(Option<String>, Option<PullFailure>),
    Container(String),
    NoNodeMatches,
    /// Each node that its affinity allows.
    Unschedulable(Vec<(String, Unschedulable)>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Unschedulable {
    Cordoned,
    Taint(String),
    Full,
}

impl Cause {
    /// What a log or an Event adds later refines a cause, and does not make it another one.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut core = self.clone();
        let refinement = match &mut core {
            Self::Recorded { fingerprint: Some(recorded), .. } => return recorded.clone(),
            Self::StepFailed { meaning, .. } => meaning.take().map(|meaning| json!(meaning)),
            Self::PullFailed { why, .. } | Self::SucDown { why: SucDown::PullFailed(_, why), .. } => {
                why.take().map(|why| json!(why))
            }
            _ => None,
        };
        Fingerprint::new(&core, refinement.as_ref())
    }

    /// Whether the two are one cause, even if only a record is left of either.
    pub fn is(&self, other: &Self) -> bool {
        let is_recorded = |cause: &Self| matches!(cause, Self::Recorded { .. });
        self == other || ((is_recorded(self) || is_recorded(other)) && self.fingerprint() == other.fingerprint())
    }
}
