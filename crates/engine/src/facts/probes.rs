//! What only a registry, a channel or the API server's admission can say.

use std::fmt;

use super::{Facts, Known, Unknown};
use crate::redact::SecretUrl;
use crate::rollout::image::ImageReference;
use crate::{Answer, Key, Need};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    /// An image in its registry. `reference` is a tag or a digest.
    Image { host: String, repository: String, reference: String },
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
    pub(crate) fn image(image: &ImageReference) -> Self {
        let reference = image.digest.as_deref().or(image.tag.as_deref()).unwrap_or("latest").into();
        Self::Image { host: image.host.clone(), repository: image.repository.clone(), reference }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image { host, repository, reference } => {
                write!(f, "{host}/{repository}{}{reference}", if reference.contains(':') { '@' } else { ':' })
            }
            // Its URL may hold a password.
            Self::Channel { .. } => f.write_str("the channel"),
            Self::Plan { key, .. } => write!(f, "Plan {key}"),
            Self::Pod { namespace, .. } => write!(f, "an upgrade pod in {namespace}"),
        }
    }
}

impl Facts<'_> {
    /// Whether the caller probes at all. If not, one line says so for every probe of every Plan.
    pub fn probing(&self) -> Known<()> {
        let is_on = self.layers.iter().any(|layer| layer.probing);
        is_on.then_some(()).ok_or_else(|| Unknown::new("Images, channels and admission", "add --probe to ask"))
    }

    pub fn probe(&self, probe: Probe) -> Known<&Probed> {
        self.probing()?;
        let need = Need::Probe(probe);
        self.needs.borrow_mut().insert(need.clone());
        let why = match self.answer(&need) {
            Some(Answer::Probed(found)) => return Ok(found),
            Some(Answer::Unavailable(why)) => why,
            _ => "no answer yet",
        };
        Err(match need {
            Need::Probe(Probe::Image { .. }) => Unknown::new("ImageNotFound", format!("{need}: {why}")),
            Need::Probe(Probe::Channel { .. }) => Unknown::of_plan("The channel", why),
            _ => Unknown::new("Admission", why),
        })
    }
}
