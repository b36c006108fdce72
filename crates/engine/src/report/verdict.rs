//! The report, and the verdict on each Plan.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::Date;
use planwatch_cluster::{Key, Need};
use planwatch_suc::{Progress, Versions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::causes::cause::Cause;
use crate::objects::cluster_name::ClusterName;
use crate::report::catalogue::Reason;
use crate::report::change::Change;
use crate::report::finding::Finding;
use crate::report::forecast::{Forecast, Timing};
use crate::report::job::JobReport;
use crate::report::not_checked::{Gaps, NotChecked};
use crate::report::past::{Aftermath, RecordedOutage, Visit};
use crate::report::preview::Preview;
use crate::report::standing::Standing;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Which cluster it is of, where the caller says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterName>,
    /// When the snapshot that it is of was taken, where the caller says.
    #[serde(skip)]
    pub taken_at: Option<Timestamp>,
    pub plans: Vec<PlanVerdict>,
    /// Those that belong to no one Plan.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// The drains of `can-drain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// What the files do to the cluster that they were laid over, if they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    /// What the rules asked for beyond what is always read, whether or not they got it.
    #[serde(skip)]
    pub needs: BTreeSet<Need>,
    /// When the same objects may get another report, as a few rules wait for something to last.
    #[serde(skip)]
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanVerdict {
    pub namespace: String,
    pub name: String,
    pub counts: Counts,
    pub versions: Versions,
    /// Set if the step to the new version was held against every known risk, and is exposed to none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risks_passed: Option<RisksPassed>,
    pub timing: Timing,
    /// How many of the upgraded nodes run the Plan's version. `None` if all that can be known is that a Job succeeded.
    pub confirmed: Option<usize>,
    /// The selected nodes, without the `disabled` ones.
    pub nodes: Vec<NodeVerdict>,
    /// The `disabled` ones.
    #[serde(skip)]
    pub left_out: Vec<String>,
    /// Root cause first.
    pub findings: Vec<Finding>,
    pub jobs: Vec<JobReport>,
    pub forecast: Option<Forecast>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// Only for a caller that is `following`, and a Plan that decodes.
    #[serde(skip)]
    pub standing: Option<Standing>,
    #[serde(skip)]
    pub gaps: Gaps,
    /// For the next evaluation to remember.
    #[serde(skip)]
    pub aftermath: Aftermath,
    /// What its Jobs show of the nodes' turns, for a caller that is `watching`.
    #[serde(skip)]
    pub visits: Vec<Visit>,
    /// The same for the pods, and each workload's latest outage.
    #[serde(skip)]
    pub outages: Vec<RecordedOutage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RisksPassed {
    pub known: usize,
    /// The day of the newest release in the data.
    pub as_of: Date,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    pub selected: usize,
    pub upgraded: usize,
    pub applying: usize,
    pub blocked: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeVerdict {
    pub name: String,
    /// Whether the API server would admit the pod and the scheduler bind it. `None` is "could not tell".
    pub schedulable: Option<bool>,
    pub progress: Progress,
    pub blocked_by: Vec<Reason>,
}

impl Report {
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.plans.iter().flat_map(|plan| &plan.findings).chain(&self.findings)
    }

    /// Removes every line of a container's log.
    pub fn hide_logs(&mut self) {
        for plan in &mut self.plans {
            let obstacles = plan.standing.iter_mut().flat_map(|standing| &mut standing.obstacles);
            plan.findings.iter_mut().chain(obstacles).for_each(Finding::hide_log);
        }
    }

    /// Leaves out the effects on other namespaces. What blocks a rollout concerns every namespace, and stays.
    pub fn keep_affecting(&mut self, namespace: &str) {
        for plan in &mut self.plans {
            plan.preview.iter_mut().for_each(|preview| preview.keep_namespace(namespace));
            plan.findings.retain(|finding| match &finding.cause {
                Cause::PodsDeleted { pods: keys } | Cause::ImageGone { workloads: keys, .. } => {
                    keys.iter().any(|key| key.namespace == namespace)
                }
                // It lists the workloads of every namespace, and the steps have the same facts.
                _ => finding.reason != Reason::WorkloadOutage,
            });
        }
    }

    /// Leaves out what it says of the Plans that are not `wanted`. They have had their part in the verdicts.
    pub fn narrow(&mut self, wanted: impl Fn(&Key) -> bool) {
        let others: BTreeSet<String> =
            self.plans.extract_if(.., |plan| !wanted(&plan.key())).map(|plan| plan.key().to_string()).collect();
        let is_wanted = |plan: &Option<String>| plan.as_ref().is_none_or(|plan| !others.contains(plan));
        self.not_checked.retain(|entry| is_wanted(&entry.plan));
        self.changes.iter_mut().for_each(|changes| changes.retain(|change| is_wanted(&change.plan)));
    }
}

impl PlanVerdict {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}
