//! k3s and RKE2: telling them apart, and reading their versions.

use std::fmt;

use semver::Version;
use serde::Serialize;

use crate::image::split_image;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Distribution {
    K3s,
    Rke2,
}

impl Distribution {
    pub fn of_image(image: &str) -> Option<Self> {
        [Self::K3s, Self::Rke2].into_iter().find(|own| split_image(image).0.ends_with(own.image()))
    }

    pub fn of_version(version: &str) -> Option<Self> {
        [("k3s", Self::K3s), ("rke2", Self::Rke2)]
            .into_iter()
            .find_map(|(mark, own)| version.contains(mark).then_some(own))
    }

    /// What follows the number in each of its versions, before the count of its builds.
    pub fn suffix(self) -> &'static str {
        if self == Self::K3s { "k3s" } else { "rke2r" }
    }

    /// Whether this is one of its versions, spelled as SUC spells it for a tag: `v1.34.1-k3s1` or `v1.34.1-rc1-k3s1`.
    pub fn has_release(self, tag: &str) -> bool {
        let is_count = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let build = tag.rsplit_once('-').and_then(|(_, build)| build.strip_prefix(self.suffix()));
        tag.starts_with('v') && build.is_some_and(is_count) && Release::parse(tag).is_some()
    }

    pub fn image(self) -> &'static str {
        match self {
            Self::K3s => "k3s-upgrade",
            Self::Rke2 => "rke2-upgrade",
        }
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::K3s { "k3s" } else { "RKE2" })
    }
}

/// A Kubernetes release, whether it is spelled `v1.34.1+k3s1` or, as a tag, `v1.34.1-k3s1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(Version);

impl Release {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text).replace("-k3s", "+k3s").replace("-rke2", "+rke2");
        text.parse().ok().map(Self)
    }

    pub fn minor(&self) -> Minor {
        Minor(self.0.major, self.0.minor)
    }

    /// Major, minor and patch: the part that the upgrade scripts compare.
    pub fn number(&self) -> (u64, u64, u64) {
        (self.0.major, self.0.minor, self.0.patch)
    }
}

/// A major and a minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Minor(pub u64, pub u64);

impl Minor {
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0, self.1.saturating_add(1))
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}", self.0, self.1)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Serialize for Release {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
