//! Reads the API server's refusal of a pod or a Plan.

use planwatch_cluster::text;
use serde::Serialize;

use crate::report::catalogue::Reason;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Refusal {
    pub reason: Reason,
    /// The API server's words, without the object's name or a quota's changing figures. `None` if it is the pod's
    /// name that is invalid, since each try has another.
    pub error: Option<String>,
}

impl Refusal {
    pub(crate) fn of(message: &str) -> Self {
        let message = message.trim_start_matches("Error creating: ");
        let is_invalid = message.starts_with("Pod \"") && message.contains(" is invalid: ");
        let marks =
            if is_invalid { [" is invalid: ", " is forbidden: "] } else { [" is forbidden: ", " is invalid: "] };
        let error = marks.iter().find_map(|mark| message.split_once(mark)).map_or(message, |(_, error)| error);
        let error = error.split_once(", requested: ").map_or(error, |(steady, _)| steady).trim_end_matches('.');
        let reason = match error {
            _ if is_invalid => Reason::InvalidPlan,
            _ if error.starts_with("error looking up service account") => Reason::ServiceAccountMissing,
            _ if error.starts_with("no PriorityClass with name") => Reason::PriorityClassMissing,
            _ if error.starts_with("violates PodSecurity") => Reason::PodSecurityViolation,
            _ => Reason::PodRejected,
        };
        let is_of_the_name =
            is_invalid && ["metadata.name:", "metadata.generateName:"].iter().any(|field| error.contains(field));
        Self { reason, error: (!is_of_the_name).then(|| text::clip(error, 240)) }
    }
}
