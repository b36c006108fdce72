//! What a preview costs each workload, as every format shows it.

use planwatch_engine::{Length, Loss, NodeStep, Preview, Reboot, Role, StepOutcome, text};

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Down,
    Lost,
    MayBeDown,
    Degraded,
}

pub struct Row<'a> {
    pub harm: Harm,
    /// A workload or a pod, as `NAMESPACE/NAME`.
    pub name: &'a str,
    pub effect: String,
    pub node: &'a str,
    pub length: Length,
    pub note: String,
    role: Option<Role>,
}

impl Row<'_> {
    /// Empty without evidence.
    pub fn duration(&self) -> String {
        self.length.seconds.map(|seconds| format!("about {}", text::duration(seconds))).unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }
}

fn of_step(step: &NodeStep) -> Vec<Row<'_>> {
    let row = |harm, name, effect: &str, role: Option<Role>, length: Length, why: Option<&str>| {
        let notes = [
            role.map(|role| match role {
                Role::ClusterDns => "cluster DNS",
                Role::Ingress => "ingress",
                Role::Webhook => "admission webhook",
            }),
            why,
            match step.reboot {
                Some(Reboot::Certain) => Some("while the node reboots"),
                Some(Reboot::Possible) => Some("if the upgrade reboots the node"),
                None => length.waits_for_node.then_some("until the uncordon"),
            },
            (step.outcome == StepOutcome::NeverReached).then_some("once this node is reached"),
        ];
        let note = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        Row { harm, name, effect: effect.into(), node: &step.node, length, note, role }
    };
    let mut rows = Vec::new();
    for own in &step.down {
        let why = (own.replicas > 1 && step.reboot.is_none()).then_some("all replicas are evicted together");
        rows.push(row(Harm::Down, own.workload.as_str(), "down", own.role, own.length, why));
    }
    for own in &step.may_be_down {
        let why = step.reboot.is_none().then_some("depends on scheduling");
        rows.push(row(Harm::MayBeDown, own.workload.as_str(), "may be down", own.role, own.length, why));
    }
    for own in &step.degraded {
        let effect = format!("{} of {} ready", own.ready, own.replicas);
        rows.push(row(Harm::Degraded, own.workload.as_str(), &effect, own.role, own.length, None));
    }
    for lost in &step.lost {
        let (effect, why) = match lost.what {
            Loss::Pod => ("deleted for good", Some("the pod has no controller")),
            Loss::Image => ("cannot start again", Some("its image is gone from the registry")),
            Loss::JobRun => ("Job interrupted", None),
            Loss::EmptyDir => ("emptyDir wiped", None),
        };
        rows.push(row(Harm::Lost, lost.pod.as_str(), effect, None, Length::default(), why));
    }
    rows
}

/// Cluster DNS, ingress and webhooks come first, because other workloads depend on them.
pub fn rows(preview: &Preview) -> Vec<Row<'_>> {
    let mut rows: Vec<Row> = preview.steps.iter().flat_map(of_step).collect();
    rows.sort_by_key(|row| (row.role.is_none(), row.role, row.harm, row.name));
    rows
}
