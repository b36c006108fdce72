//! Tells SUC's own objects from everyone else's.

use planwatch_cluster::Kind;

use crate::model::{Event, Workload, label};

/// The label that marks SUC's own objects of this kind.
pub fn upgrade_label(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Job => Some(label::PLAN),
        Kind::Pod => Some(label::CONTROLLER),
        _ => None,
    }
}

/// Whether it warns of something, and is not planwatch's own echo.
pub fn is_warning_of_suc(event: &Event) -> bool {
    event.severity == "Warning" && !event.reporting_component.starts_with("planwatch.dev/")
}

/// Whether any rule reads it.
pub fn is_evidence(event: &Event) -> bool {
    let upgrade = event.involved_object.name.starts_with("apply-");
    match event.involved_object.kind.as_str() {
        "Plan" => event.reason == "ResolveFailed" || is_warning_of_suc(event),
        "Job" => {
            upgrade
                && matches!(
                    &*event.reason,
                    "FailedCreate" | "SuccessfulCreate" | "DeadlineExceeded" | "BackoffLimitExceeded"
                )
        }
        // SUC's own pod, by the name of its stock Deployment.
        "Pod" if event.involved_object.name.contains("system-upgrade") && !upgrade => event.reason == "Failed",
        "Pod" => upgrade && matches!(&*event.reason, "Scheduled" | "Started" | "Failed" | "FailedMount"),
        _ => false,
    }
}

/// Whether it runs SUC. Only the pod template is sure to carry the label.
pub fn is_upgrade_controller(deployment: &Workload) -> bool {
    deployment.spec.template.metadata.labels.contains_key(label::CONTROLLER)
}
