//! The releases to go through on the way to a later one.

use planwatch_cluster::{Distribution, Minor, Release};

use crate::published::{Published, is_build_of_earlier_month};
use crate::risks::Risk;

/// The stops after `from`: the newest known release of each minor version in between, a stepping stone for each of
/// `risks` that has one, and the end. The end is the newest release of `minor` unless k3s would install `exact`.
///
/// `None` if the data lacks a release that the route needs.
pub fn route(from: &'static Published, minor: Minor, exact: Option<&Release>, risks: &[&Risk]) -> Option<Vec<Release>> {
    let (distribution, mut stops) = (from.distribution, vec![from]);
    let newest = |minor| Published::of_minor(distribution, minor).next_back();
    let up_to_exact = |known: &&Published| exact.is_none_or(|exact| known.release <= *exact);
    let end = Published::of_minor(distribution, minor).rfind(up_to_exact)?;
    let between = (from.release.minor().1 + 1..minor.1).map(|number| newest(Minor(minor.0, number)));
    for next in between.chain([Some(end)]) {
        let next = next?;
        for risk in risks {
            let last = *stops.last()?;
            let is_stone = |stop: &&Published| {
                last.release < stop.release && stop.release < next.release && risk.is_avoided_by(stop)
            };
            if risk.is_in_step(last, next) {
                let in_own_minor = Published::of_minor(distribution, last.release.minor()).rfind(is_stone);
                stops.push(in_own_minor.or_else(|| Published::all(distribution).rfind(is_stone))?);
            }
        }
        stops.push(next);
    }
    stops.pop();
    let is_too_old = distribution == Distribution::K3s && is_build_of_earlier_month(end, stops.last()?) != Some(false);
    let end = if is_too_old { &newest(minor)?.release } else { exact.unwrap_or(&end.release) };
    Some(stops[1..].iter().map(|stop| &stop.release).chain([end]).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops(from: &str, to: &str, risks: &[&str]) -> Vec<String> {
        let (from, to) = (Published::find(&Release::parse(from).unwrap()).unwrap(), Release::parse(to).unwrap());
        let risks: Vec<&Risk> = risks.iter().map(|id| Risk::find(id).unwrap()).collect();
        route(from, to.minor(), Some(&to), &risks).unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_route_stops_at_each_minor_version_and_at_each_stepping_stone() {
        assert_eq!(stops("v1.32.3+rke2r1", "v1.34.1+rke2r1", &[]), ["v1.33.13+rke2r2", "v1.34.1+rke2r1"]);
        assert_eq!(
            stops("v1.32.3+rke2r1", "v1.34.1+rke2r1", &["etcd-3.6"]),
            ["v1.32.13+rke2r1", "v1.33.13+rke2r2", "v1.34.1+rke2r1"]
        );
    }

    #[test]
    fn a_route_of_k3s_never_ends_on_an_older_build_than_its_last_stop() {
        assert_eq!(stops("v1.33.5+k3s1", "v1.34.3+k3s1", &["etcd-3.6"]), ["v1.33.10+k3s1", "v1.34.12+k3s1"]);
    }
}
