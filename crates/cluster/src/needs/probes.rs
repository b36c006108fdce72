//! What only a registry, a channel or the API server's admission can say.

use std::fmt;

use crate::image::ImageReference;
use crate::key::Key;
use crate::redact::SecretUrl;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    /// An image in its registry. `reference` is a tag or a digest.
    Image { host: String, repository: String, reference: String },
    /// Whether a workload's image is still in its registry. Its platforms are not read.
    Presence { host: String, repository: String, reference: String },
    /// A channel's version. `latest` is the one that SUC has, so no answer is used that is older than SUC's.
    Channel { url: SecretUrl, latest: String },
    /// A dry run of a Plan from a file: of an edit if the cluster has the Plan, and else of its creation.
    Plan { key: Key, exists: bool },
    /// A dry run of this pod, given as JSON.
    Pod { namespace: String, pod: String },
}

/// What a [`Probe`] found.
#[derive(Clone, Debug, PartialEq)]
pub enum Probed {
    /// The image is there, for these platforms. With none named it is for any.
    Image(Vec<Platform>),
    NoImage,
    /// Spelled as an image tag.
    Version(String),
    Admitted,
    /// In the API server's words.
    Refused(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(default)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

impl Probe {
    pub fn image(image: &ImageReference) -> Self {
        Self::Image { host: image.host.clone(), repository: image.repository.clone(), reference: reference(image) }
    }

    pub fn presence(image: &ImageReference) -> Self {
        Self::Presence { host: image.host.clone(), repository: image.repository.clone(), reference: reference(image) }
    }
}

fn reference(image: &ImageReference) -> String {
    image.digest.as_deref().or(image.tag.as_deref()).unwrap_or("latest").into()
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image { host, repository, reference } | Self::Presence { host, repository, reference } => {
                write!(f, "{host}/{repository}{}{reference}", if reference.contains(':') { '@' } else { ':' })
            }
            // Its URL may hold a password.
            Self::Channel { .. } => f.write_str("the channel"),
            Self::Plan { key, .. } => write!(f, "Plan {key}"),
            Self::Pod { namespace, .. } => write!(f, "an upgrade pod in {namespace}"),
        }
    }
}
