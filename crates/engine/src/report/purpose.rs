//! What a fix does, as data. `wording/` makes its description.

use planwatch_cluster::{Distribution, Key, Release};
use planwatch_releases as releases;

use crate::causes::problem::Form;

#[derive(Clone, Debug)]
#[rustfmt::skip]
pub enum Purpose {
    // Where to look
    SeeWhy, SeeWhyUnready, SeeEvents, SeeKubeletError, SeeHelmError, ReadLog, CheckConsole,
    SeeWhyPodDiffers { pod: String },
    SeeWhatHoldsPod { pod: String },
    ReadJournal { units: String },
    CheckService { node: String },

    // SUC itself
    FindSuc, SeeWhetherSucRuns, ReadSucLog, StartSuc, RestartSuc, ClearRefusal, MoveSuc, CorrectSucImage,
    CorrectSucAffinity, UncordonForSuc, TolerateForSuc,
    SetKubectlImage { windows: bool, place: Option<SettingPlace> },
    RaiseDeadlineMax { seconds: i64, place: Option<SettingPlace> },

    // Which nodes the Plan selects
    SelectEveryNode, ReplaceMasterTerm, LeaveOut, Tolerate, RewriteToleration, ChooseOneManager, EditInRancher,

    // Nodes
    Uncordon, SkipNodes, RestoreMember, MarkOutOfService, DeleteNode,
    RestoreMembers { nodes: Vec<String> },
    RemoveTaint { roles: Vec<String> },

    // What the upgrade pod needs
    AdmitUpgradePods, GrantPermissions, UseSucAccount, Preempt, RemovePriorityClass, ShortenPlanName,
    CreateSecrets { names: Vec<String> },
    AskMirror { host: String },

    // Versions
    InstallFirstBuild, InstallLaterBuild, KeepNewestVersion, UnpinImage, RestoreSnapshot,
    UseImageOf(Distribution),
    SaveSnapshot(Distribution),
    FollowRoute(Vec<Release>),
    AvoidRisk { risk: &'static releases::Risk, stops: Option<Vec<Release>> },
    CorrectSetting(releases::Refused, Distribution),
    RestoreImage { node: String },

    // Pace and order
    UpgradeOneAtATime, RestartFewer, Pause, Resume, WaitForServerPlan, WaitForServers, SeparateWindows, ShareWindow,
    EditInWindow, FitInWindow,
    PauseOtherPlan { plan: String },

    // Deadlines
    AllowForUpgrade, AllowForStop, AllowForWait, RemoveDeadline,

    // Jobs
    Retry, DeleteJobAndRetry, RetryNowTaintIsGone, DeleteStaleJobs, DeleteEarlierJob,
    UpgradeAgain { nodes: Vec<String> },

    // Refused values
    CorrectValue, CorrectWhatSucNames, CorrectVolumeNames, AddVolume, RewriteLabel, RemoveDeleteLocalData,
    CorrectOtherPlans { plans: Vec<String> },
    Rewrite { field: String, wanted: Form },
}

/// Where SUC takes one of its settings from.
#[derive(Clone, Debug)]
pub enum SettingPlace {
    ConfigMap(Key),
    Deployment(Key),
}
