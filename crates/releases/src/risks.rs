//! The known hazards of a step from one release to another.

use std::sync::LazyLock;

use planwatch_cluster::Distribution;
use semver::Version;
use serde::{Deserialize, Deserializer, de};

use crate::published::{Component, Published};

const LIST: &str = include_str!("../data/risks.yaml");

static ALL: LazyLock<Vec<Risk>> = LazyLock::new(|| serde_saphyr::from_str(LIST).unwrap_or_default());

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Risk {
    pub id: String,
    /// Without one, both have the risk.
    distribution: Option<String>,
    component: Component,
    #[serde(deserialize_with = "version")]
    below: Version,
    #[serde(deserialize_with = "version")]
    reaches: Version,
    pub exposure: Exposure,
    pub summary: String,
    pub way_round: String,
    pub source: String,
}

/// How to tell whether a risk concerns a node.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Exposure {
    EtcdMember,
    /// It is a server, and one of these packaged charts has a `HelmChartConfig`, with this key if one is given.
    ChartConfig {
        names: Vec<String>,
        key: Option<String>,
    },
    /// Its `osImage` starts with one of these names, and it does not set this flag of the kubelet to false.
    OperatingSystem {
        names: Vec<String>,
        unless_off: String,
    },
}

fn version<'de, D: Deserializer<'de>>(from: D) -> Result<Version, D::Error> {
    String::deserialize(from)?.parse().map_err(de::Error::custom)
}

impl Risk {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        ALL.iter().find(|risk| risk.id == id)
    }

    pub fn of(distribution: Distribution) -> impl Iterator<Item = &'static Self> {
        let is_own = move |name: &str| Distribution::of_version(name) == Some(distribution);
        ALL.iter().filter(move |risk| risk.distribution.as_deref().is_none_or(is_own))
    }

    /// The keys of chart values that any risk looks for.
    pub fn chart_keys() -> impl Iterator<Item = &'static str> {
        ALL.iter().filter_map(|risk| match &risk.exposure {
            Exposure::ChartConfig { key, .. } => key.as_deref(),
            _ => None,
        })
    }

    /// Only old release notes leave a component out, so a missing version counts as an old one.
    pub fn is_in_step(&self, from: &Published, to: &Published) -> bool {
        from.version_of(self.component).is_none_or(|version| version < self.below)
            && to.version_of(self.component).is_some_and(|version| version >= self.reaches)
    }

    /// Whether a stop at this release avoids the risk.
    pub fn is_avoided_by(&self, stop: &Published) -> bool {
        stop.version_of(self.component).is_some_and(|version| self.below <= version && version < self.reaches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_risk_is_read_and_has_its_own_id_and_a_step_that_runs_into_it() {
        for risk in serde_saphyr::from_str::<Vec<Risk>>(LIST).unwrap() {
            assert_eq!(ALL.iter().filter(|other| other.id == risk.id).count(), 1);
            let spans = |distribution| {
                let (oldest, newest) = (Published::all(distribution).next(), Published::all(distribution).next_back());
                Risk::of(distribution).any(|own| own.id == risk.id) && risk.is_in_step(oldest.unwrap(), newest.unwrap())
            };
            assert!(spans(Distribution::K3s) || spans(Distribution::Rke2), "{}", risk.id);
        }
    }
}
