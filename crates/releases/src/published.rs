//! Each release's date and components.

use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use planwatch_cluster::{Distribution, Minor, Release};
use semver::Version;
use serde::Deserialize;

use crate::table::rows;

const TABLE: &str = include_str!("../data/releases.txt");

/// How long before its release a binary is taken to have been built, at most.
const BUILD_LEAD_DAYS: i64 = 10;

static ALL: LazyLock<Vec<Published>> = LazyLock::new(|| rows(TABLE).filter_map(|row| Published::parse(&row)).collect());

#[derive(Debug, PartialEq, Eq)]
pub struct Published {
    pub release: Release,
    pub distribution: Distribution,
    pub date: Date,
    etcd: Option<Version>,
    containerd: Option<Version>,
    traefik: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Component {
    Kubernetes,
    Etcd,
    Containerd,
    Traefik,
}

impl Published {
    fn parse(row: &[&str]) -> Option<Self> {
        let [release, date, etcd, containerd, traefik] = row else { return None };
        Some(Self {
            release: Release::parse(release)?,
            distribution: Distribution::of_version(release)?,
            date: date.parse().ok()?,
            etcd: etcd.parse().ok(),
            containerd: containerd.parse().ok(),
            traefik: traefik.parse().ok(),
        })
    }

    /// Oldest version first.
    pub fn all(distribution: Distribution) -> impl DoubleEndedIterator<Item = &'static Self> {
        ALL.iter().filter(move |known| known.distribution == distribution)
    }

    pub fn of_minor(distribution: Distribution, minor: Minor) -> impl DoubleEndedIterator<Item = &'static Self> {
        Self::all(distribution).filter(move |known| known.release.minor() == minor)
    }

    pub fn find(release: &Release) -> Option<&'static Self> {
        ALL.iter().find(|known| known.release == *release)
    }

    /// The day on which the data about a distribution ends.
    pub fn last_date(distribution: Distribution) -> Option<Date> {
        Self::all(distribution).map(|known| known.date).max()
    }

    pub fn version_of(&self, component: Component) -> Option<Version> {
        let (major, minor, patch) = self.release.number();
        match component {
            Component::Kubernetes => Some(Version::new(major, minor, patch)),
            Component::Etcd => self.etcd.clone(),
            Component::Containerd => self.containerd.clone(),
            Component::Traefik => self.traefik.clone(),
        }
    }
}

/// Whether `target` was built in an earlier month than `running`. Only the days of the releases are known, so near the
/// start of a month there may be no answer.
pub fn is_build_of_earlier_month(target: &Published, running: &Published) -> Option<bool> {
    let latest = |known: &Published| known.date.first_of_month();
    let earliest = |known: &Published| known.date.saturating_sub(BUILD_LEAD_DAYS.days()).first_of_month();
    if target.date >= running.date || earliest(target) >= latest(running) {
        return Some(false);
    }
    (latest(target) < earliest(running)).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_in_order() {
        assert_eq!(ALL.len(), rows(TABLE).count());
        assert!(ALL.is_sorted_by_key(|known| (known.distribution, &known.release)));
        assert!(ALL.iter().all(|known| known.etcd.is_some() && known.containerd.is_some()));
    }

    #[test]
    fn a_release_just_after_the_start_of_a_month_may_have_been_built_before_it() {
        let find = |version| Published::find(&Release::parse(version).unwrap()).unwrap();
        let answer = |target, running| is_build_of_earlier_month(find(target), find(running));
        assert_eq!(answer("v1.34.1+k3s1", "v1.33.5+k3s1"), Some(false));
        assert_eq!(answer("v1.34.1+k3s1", "v1.33.6+k3s1"), Some(true));
        assert_eq!(answer("v1.34.4+k3s1", "v1.33.9+k3s1"), None);
    }
}
