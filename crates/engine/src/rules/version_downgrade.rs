use planwatch_cluster::{Distribution, Release, Unknown};
use planwatch_releases::{Published, is_build_of_earlier_month};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};
use crate::wording::not_checked;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (exact, refuses) = (rollout.target(), rollout.plan.distribution() == Some(Distribution::K3s));
    let Some(target) = rollout.known_target() else { return Vec::new() };
    let minor = target.minor;
    let kubelets = || rollout.remaining().filter_map(|node| Some((node.view.kubelet.as_ref()?, node.view)));
    let is_newer =
        |kubelet: &Release| exact.as_ref().map_or(kubelet.minor() > minor, |exact| kubelet.number() > exact.number());
    let newer = || kubelets().filter(|(kubelet, _)| is_newer(kubelet));
    let newest = newer().map(|(kubelet, _)| kubelet).max();
    let mut findings = by_pool(newer(), |kubelet, _| {
        let cause = Cause::Downgrade { running: kubelet.clone(), target: target.clone(), is_refused: refuses };
        let fix = newest.map(|newest| Fix::set(Purpose::KeepNewestVersion, "version", newest.to_string()));
        let restore = (kubelet.minor() > minor).then(|| Fix::advice(Purpose::RestoreSnapshot));
        Finding { stalls: refuses, ..Finding::new(cause) }.at(rollout.version_field()).fix(fix).fix(restore)
    });
    // Each month has a release of every minor version, so only a step between two can go back in time.
    let Some(exact) = exact.as_ref().filter(|_| refuses) else { return findings };
    let later = kubelets().filter(|(kubelet, _)| kubelet.minor() < minor && is_built_after(rollout, kubelet, exact));
    findings.extend(by_pool(later, |kubelet, _| {
        let newest = Published::of_minor(Distribution::K3s, minor).next_back();
        let fix = newest.map(|newest| Fix::set(Purpose::InstallLaterBuild, "version", newest.release.to_string()));
        let cause = Cause::OlderBuild { running: kubelet.clone(), target: exact.clone() };
        Finding::new(cause).at(rollout.version_field()).fix(fix)
    }));
    findings
}

fn is_built_after(rollout: &Rollout, running: &Release, target: &Release) -> bool {
    let dates = Published::find(target).zip(Published::find(running));
    let answer = dates
        .and_then(|(target, running)| is_build_of_earlier_month(target, running))
        .ok_or_else(|| Unknown::new("VersionDowngrade", not_checked::build_dates(running, target)));
    rollout.ask(answer) == Some(true)
}
