//! Why a node cannot pull an image, by the words of its container runtime.

use planwatch_suc::Upgrades;
use serde::Serialize;

use crate::model::{ContainerStatus, Pod, StateDetail};

const WAITING_REASONS: [&str; 6] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "RegistryUnavailable",
    "ImageInspectError",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum PullFailure {
    NoPlatform,
    RateLimited,
    Untrusted,
    Unreachable,
    Denied,
    InvalidName,
    NeverPull,
    NoTag,
}

/// The first that matches wins. containerd ends a missing platform with "not found", and calls a token server that it
/// cannot reach a failure to authorize.
const PHRASES: [(PullFailure, &[&str]); 8] = [
    (
        PullFailure::NoPlatform,
        &[
            "no match for platform",
            "no matching manifest",
            "no image found in manifest list",
            "no image found in image index",
        ],
    ),
    (PullFailure::RateLimited, &["too many requests", "toomanyrequests"]),
    (PullFailure::Untrusted, &["x509:", "http response to https client"]),
    (
        PullFailure::Unreachable,
        &["dial tcp", "no such host", "i/o timeout", "handshake timeout", "connection re", "proxyconnect"],
    ),
    (
        PullFailure::Denied,
        &[
            "access denied",
            "401 unauthorized",
            "403 forbidden",
            "unauthorized:",
            "authorization failed",
            "no basic auth",
        ],
    ),
    (PullFailure::InvalidName, &["invalid reference format", "couldn't parse image"]),
    (PullFailure::NeverPull, &["pull policy of never"]),
    (PullFailure::NoTag, &[": not found", "manifest unknown", "404 not found"]),
];

impl PullFailure {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        PHRASES.iter().map(|(failure, _)| *failure)
    }

    /// `message` is the container runtime's.
    pub(crate) fn of(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        PHRASES
            .iter()
            .find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)))
            .map(|(failure, _)| *failure)
    }
}

/// The container's state, if it waits for an image that does not come.
pub(crate) fn failure(status: &ContainerStatus) -> Option<&StateDetail> {
    status.state.waiting.as_ref().filter(|waiting| WAITING_REASONS.contains(&&*waiting.reason))
}

/// The runtime's own words. Before Kubernetes 1.32 a back-off says only that it is one, and an Event has the error.
pub(crate) fn evidence<'a>(facts: &Upgrades<'a>, pod: &'a Pod, container: &str, waiting: &'a StateDetail) -> &'a str {
    let events = facts.events_of(&pod.metadata).into_iter().rev();
    let mut own = events.filter(|event| event.container().is_none_or(|named| named == container));
    let error = own.find(|event| event.message.starts_with("Failed to pull"));
    error.filter(|_| PullFailure::of(&waiting.message).is_none()).map_or(&waiting.message, |event| &event.message)
}
