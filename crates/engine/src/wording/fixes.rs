//! The description and the cautions of each fix that is no remedy of a drain.

use std::fmt;

use planwatch_cluster::text;
use planwatch_suc::{DEADLINE_MAX, kubectl_image_variable};

use crate::report::caution::Caution;
use crate::report::purpose::{Purpose, SettingPlace};
use crate::wording::releases::{command, correction, route};
use crate::wording::suc::quorum;

impl fmt::Display for Purpose {
    #[expect(clippy::too_many_lines, reason = "it is a table, with one row for each purpose")]
    #[rustfmt::skip]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SeeWhy => write!(f, "To see why"),
            Self::SeeWhyUnready => write!(f, "To see why the pod is not ready"),
            Self::SeeEvents => write!(f, "To see its Events"),
            Self::SeeKubeletError => write!(f, "It never ran, so it has no log. To see what the kubelet says"),
            Self::SeeHelmError => write!(f, "To see Helm's error"),
            Self::ReadLog => write!(f, "To read its log"),
            Self::CheckConsole => write!(f,
                "Look at the node's console, and boot its previous system if the new one does not start"),
            Self::SeeWhyPodDiffers { pod } => write!(f,
                "Pod {pod} differs from the template, and fits nowhere. To see why"),
            Self::SeeWhatHoldsPod { pod } => write!(f,
                "A retry waits for pod {pod} again, if it is still there. To see what holds it"),
            Self::ReadJournal { units } => write!(f,
                "On the node, see why it does not start: journalctl -e -u {units}"),
            Self::CheckService { node } => write!(f,
                "On {node}, see whether the service restarted, and whether it runs the binary that the Job replaced"),

            Self::FindSuc => write!(f,
                "Move the Plan to SUC's namespace, or install SUC in this one. To find where it runs"),
            Self::SeeWhetherSucRuns => write!(f, "To see whether SUC is running"),
            Self::ReadSucLog => write!(f, "To read SUC's log"),
            Self::StartSuc => write!(f, "To start it, and with it every rollout that is due"),
            Self::RestartSuc => write!(f, "If that shows no error, restart SUC"),
            Self::ClearRefusal => write!(f, "Clear that refusal. Then, to try again at once"),
            Self::MoveSuc => write!(f,
                "Bring the node back. Or, once it is sure to be off, to start SUC on another server"),
            Self::CorrectSucImage => write!(f, "To correct the image"),
            Self::CorrectSucAffinity => write!(f, "To make its affinity name a label that the servers have"),
            Self::UncordonForSuc => write!(f, "To let it run again"),
            Self::TolerateForSuc => write!(f, "Free one of those nodes. Or, to give it a toleration"),
            Self::SetKubectlImage { windows, place } => f.write_str(&set_in_suc(kubectl_image_variable(*windows),
                if *windows { "a kubectl image for Windows" } else { "a kubectl image that the node can pull" },
                place.as_ref())),
            Self::RaiseDeadlineMax { seconds, place } =>
                f.write_str(&set_in_suc(DEADLINE_MAX, &format!("at least {seconds}"), place.as_ref())),

            Self::SelectEveryNode => write!(f, "To select every node"),
            Self::ReplaceMasterTerm => write!(f, "In spec.nodeSelector, replace the master term with"),
            Self::LeaveOut => write!(f, "To leave them out, add to spec.nodeSelector.matchExpressions"),
            Self::Tolerate => write!(f, "To upgrade them with this Plan, add to spec.tolerations"),
            Self::RewriteToleration => write!(f, "In spec.tolerations, write it as"),
            Self::ChooseOneManager => write!(f,
                "Turn off version management for this cluster in Rancher, or delete the Plan that Rancher does not \
                 manage"),
            Self::EditInRancher => write!(f,
                "Rancher manages this Plan and undoes edits to it. To change it, edit the cluster in Rancher"),

            Self::Uncordon => write!(f, "If the node is fit to run pods"),
            Self::SkipNodes => write!(f, "To let the rollout go on without them"),
            Self::RestoreMember => write!(f, "Bring the node back: it is an etcd member"),
            Self::MarkOutOfService => write!(f,
                "Bringing the node back is safest. Otherwise make sure that it is powered off, or two copies of a \
                 pod may write to one volume. Then, to release its pods and volumes (remove the taint before it \
                 returns)"),
            Self::DeleteNode => write!(f, "If it is off for good, and for pods that tolerate every taint"),
            Self::RestoreMembers { nodes } => write!(f,
                "Bring {} back before the rollout goes on", text::some(nodes, 3)),
            Self::RemoveTaint { roles } => write!(f,
                "Most {} nodes do not have the taint. If it is left over, remove it", roles.join("+")),

            Self::AdmitUpgradePods => write!(f, "To admit upgrade pods"),
            Self::GrantPermissions => write!(f, "To grant what is missing, cluster-wide"),
            Self::UseSucAccount => write!(f, "To run as SUC does (every node is then upgraded again)"),
            Self::Preempt => write!(f, "To let the upgrade pod preempt another"),
            Self::RemovePriorityClass => write!(f, "Remove spec.priorityClassName"),
            Self::ShortenPlanName => write!(f,
                "Delete the Plan, and create it again with a shorter name that has no dot"),
            Self::CreateSecrets { names } => write!(f,
                "Create the Secret {} in the Plan's namespace, or correct spec.secrets", text::list(names)),
            Self::AskMirror { host } => write!(f,
                "A node's registries.yaml or an air-gap import may supply it all the same. To ask a mirror, add \
                 --registry {host}=URL"),

            Self::InstallFirstBuild => write!(f, "To install its first build"),
            Self::InstallLaterBuild => write!(f, "To install a later build"),
            Self::KeepNewestVersion => write!(f, "To stay on the newest version in use"),
            Self::UnpinImage => write!(f, "To let spec.version choose the tag"),
            Self::RestoreSnapshot => write!(f,
                "To go back a minor version, do not use a Plan: install the older version on the servers and \
                 restore an etcd snapshot, or a backup of the database, from before the upgrade"),
            Self::UseImageOf(to) => write!(f, "Use the {to} image in spec.upgrade and spec.prepare"),
            Self::SaveSnapshot(distribution) => write!(f,
                "Run `{} etcd-snapshot save` on a server", command(*distribution)),
            Self::FollowRoute(stops) => write!(f, "Upgrade every node to {}", route(stops)),
            Self::AvoidRisk { risk, stops: Some(stops) } => write!(f,
                "{}: upgrade to {}", risk.way_round, route(stops)),
            Self::AvoidRisk { risk, stops: None } => f.write_str(&risk.way_round),
            Self::CorrectSetting(setting, distribution) => f.write_str(&correction(setting, *distribution)),

            Self::UpgradeOneAtATime => write!(f, "To upgrade one node at a time"),
            Self::RestartFewer => write!(f, "To restart fewer at once"),
            Self::Pause => write!(f, "To pause the rollout before it reaches another node"),
            Self::Resume => write!(f, "To resume one node at a time"),
            Self::WaitForServerPlan => write!(f, "To wait for the server Plan"),
            Self::WaitForServers => write!(f, "To wait for them"),
            Self::SeparateWindows => write!(f,
                "Give the Plans windows that do not overlap, or change one of them at a time"),
            Self::ShareWindow => write!(f, "To start together with that Plan"),
            Self::EditInWindow => write!(f, "Apply the edit inside the window, or once the present rollout is over"),
            Self::FitInWindow => write!(f,
                "Lengthen spec.window, or raise spec.concurrency where that is safe, or shorten \
                 spec.postCompleteDelay"),
            Self::PauseOtherPlan { plan } => write!(f, "To pause Plan {plan}, which installs the same version"),

            Self::RestoreImage { node } => write!(f, "Before the drain, change to an image that exists, or push this one again from the cache of {node}"),
            Self::AllowForUpgrade => write!(f, "To leave time for the upgrade"),
            Self::AllowForStop => write!(f, "To leave time for the drain"),
            Self::AllowForWait => write!(f, "To wait long enough"),
            Self::RemoveDeadline => write!(f, "Or, to wait without a deadline (from SUC v0.15.3)"),

            Self::Retry => write!(f, "Once the cause is gone, retry"),
            Self::DeleteJobAndRetry => write!(f, "Once the cause is gone, delete the failed Job and retry"),
            Self::RetryNowTaintIsGone => write!(f,
                "No taint bars the Plan there any more, so delete the failed Job and retry"),
            Self::DeleteStaleJobs => write!(f, "To delete those Jobs and their cordons"),
            Self::DeleteEarlierJob => write!(f, "SUC leaves that Job until its deadline. To let the new one start"),
            Self::UpgradeAgain { nodes } => write!(f,
                "Once the cause is gone, have SUC upgrade {} again", text::some(nodes, 3)),

            Self::CorrectValue => write!(f, "To correct it"),
            Self::CorrectWhatSucNames => write!(f,
                "Change the value that SUC names. It then validates the Plan again by itself"),
            Self::CorrectVolumeNames => write!(f, "To correct the names, set in spec"),
            Self::AddVolume => write!(f, "To make it"),
            Self::RewriteLabel => write!(f, "In spec.postCompleteLabels, write it as"),
            Self::RemoveDeleteLocalData => write!(f, "Remove spec.drain.deleteLocalData"),
            Self::CorrectOtherPlans { plans } => write!(f,
                "Correct or delete Plan {}. This Plan needs no change", text::some(plans, 3)),
            Self::Rewrite { field, wanted } => write!(f, "For {field}, write {wanted}"),
        }
    }
}

impl fmt::Display for Caution {
    #[rustfmt::skip]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owned = |owner: &str| format!("{owner} owns this Plan and may undo a patch: change it there.");
        match self {
            Self::Owned { owner } => f.write_str(&owned(owner)),
            Self::OwnedByRancherTool => f.write_str(&owned("Fleet, Rancher or a k3s add-on")),
            Self::AppliesToEveryPlan => write!(f,
                "This applies to every Plan. If Helm or Rancher installed SUC, set it in the chart's values."),
            Self::AdmitsOtherPods => write!(f, "Any other pod can then be scheduled there too."),
            Self::QuorumAtRisk(risk) => write!(f, "This puts quorum at risk: the rollout then {}", quorum(risk)),
            Self::StrandsPlan { server, plan } => write!(f,
                "If {server} is left out, Plan {plan} waits until that node is upgraded by hand or deleted."),
            Self::RestartsJobs => write!(f, "The edit restarts the Plan's current Jobs, whatever its window."),
            Self::InterruptsUpgrade { nodes } => write!(f,
                "This interrupts the upgrade step on {}. Check which version runs there afterwards.",
                text::some(nodes, 3)),
            Self::OnlyPauses { concurrency } => write!(f,
                "A node in progress goes on. To resume, set spec.concurrency back to {concurrency}."),
            Self::WriteRetries { nodes } => write!(f,
                "Like any write to a Plan, this makes SUC retry a failed Job that has been cleaned up. That can \
                 restart the upgrade of {}.", text::some(nodes, 3)),
            Self::RestartRetries => write!(f,
                "A restart also retries every node whose failed Job is gone, whatever the window."),
            Self::RetryIgnoresWindow => write!(f,
                "The retry starts at once, even outside the Plan's window, because the node holds a slot."),
            Self::WaitsForWindow => write!(f, "It waits for the Plan's window."),
            Self::IgnoresWindowWhileSlotIsHeld => write!(f,
                "While another node holds a slot, it does not wait for the Plan's window."),
        }
    }
}

/// The description of a patch that sets one field.
pub(crate) fn by_setting(purpose: &impl fmt::Display, path: &str) -> String {
    format!("{purpose}, set spec.{path}")
}

fn set_in_suc(variable: &str, value: &str, place: Option<&SettingPlace>) -> String {
    let place = match place {
        Some(SettingPlace::ConfigMap(key)) => format!("ConfigMap {key}"),
        Some(SettingPlace::Deployment(key)) => format!("the env of Deployment {key}"),
        None => "SUC's ConfigMap or Deployment".into(),
    };
    format!("Set {variable} to {value} in {place}, and restart SUC")
}
