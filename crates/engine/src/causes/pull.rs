//! Why a node cannot pull an image, by the words of its container runtime.

use crate::Fix;
use crate::facts::Facts;
use crate::model::{ContainerStatus, Pod, StateDetail};

const WAITING_REASONS: [&str; 6] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "RegistryUnavailable",
    "ImageInspectError",
];

pub(crate) struct Cause {
    /// Any of these in the runtime's message shows it.
    phrases: &'static [&'static str],
    pub why: &'static str,
    advice: &'static str,
}

/// The first that matches wins. containerd ends a missing platform with "not found", and calls a token server that it
/// cannot reach a failure to authorize.
const CAUSES: [Cause; 8] = [
    Cause {
        phrases: &[
            "no match for platform",
            "no matching manifest",
            "no image found in manifest list",
            "no image found in image index",
        ],
        why: "the image is not published for the node's platform",
        advice: "Use an image that is built for the node's architecture and operating system",
    },
    Cause {
        phrases: &["too many requests", "toomanyrequests"],
        why: "the registry limits the rate of pulls",
        advice: "Wait for the limit to pass, sign in with an image pull secret, or pull through a mirror",
    },
    Cause {
        phrases: &["x509:", "http response to https client"],
        why: "the node does not trust the registry's connection",
        advice: "Give the node the registry's CA, or its plain HTTP address, in registries.yaml, and check its clock",
    },
    Cause {
        phrases: &["dial tcp", "no such host", "i/o timeout", "handshake timeout", "connection re", "proxyconnect"],
        why: "the node cannot reach the registry",
        advice: "Check the node's DNS, route, proxy and registries.yaml, or import the image on the node",
    },
    Cause {
        phrases: &[
            "access denied",
            "401 unauthorized",
            "403 forbidden",
            "unauthorized:",
            "authorization failed",
            "no basic auth",
        ],
        why: "the registry refuses the node's credentials, or has no such repository",
        advice: "Check the repository's name, then the image pull secret or the credentials in registries.yaml",
    },
    Cause {
        phrases: &["invalid reference format", "couldn't parse image"],
        why: "that is no valid image name",
        advice: "Correct the image's name and tag",
    },
    Cause {
        phrases: &["pull policy of never"],
        why: "the node lacks it, and the pull policy is Never",
        advice: "Import the image on the node, or change the pull policy",
    },
    Cause {
        phrases: &[": not found", "manifest unknown", "404 not found"],
        why: "the registry has no such tag",
        advice: "Use a tag that is published, or wait for this one: an image can follow its release by hours",
    },
];

impl Cause {
    pub fn of(message: &str) -> Option<&'static Self> {
        let message = message.to_lowercase();
        CAUSES.iter().find(|cause| cause.phrases.iter().any(|phrase| message.contains(phrase)))
    }

    /// The cause that an earlier finding named.
    pub fn named_in(detail: &str) -> Option<&'static Self> {
        CAUSES.iter().find(|cause| detail.contains(cause.why))
    }

    pub fn fix(&self) -> Fix {
        Fix { description: self.advice.into(), ..Fix::default() }
    }
}

/// The container's state, if it waits for an image that does not come.
pub(crate) fn failure(status: &ContainerStatus) -> Option<&StateDetail> {
    status.state.waiting.as_ref().filter(|waiting| WAITING_REASONS.contains(&&*waiting.reason))
}

/// The runtime's own words. Before Kubernetes 1.32 a back-off says only that it is one, and an Event has the error.
pub(crate) fn evidence<'a>(facts: &Facts<'a>, pod: &'a Pod, container: &str, waiting: &'a StateDetail) -> &'a str {
    let events = facts.events_of(&pod.metadata).into_iter().rev();
    let mut own = events.filter(|event| event.container().is_none_or(|named| named == container));
    let error = own.find(|event| event.message.starts_with("Failed to pull"));
    error.filter(|_| Cause::of(&waiting.message).is_none()).map_or(&waiting.message, |event| &event.message)
}
