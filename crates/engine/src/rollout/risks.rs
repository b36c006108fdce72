//! The known risks of a Plan's version that its nodes are exposed to.

use std::collections::BTreeMap;

use planwatch_cluster::{Distribution, Kind, Known, NodeView, Release, Scope, Unknown};
use planwatch_releases::{Exposure, Published, Risk, route};

use crate::causes::cause::Target;
use crate::model::label;
use crate::report::verdict::RisksPassed;
use crate::rollout::base::Rollout;
use crate::wording::not_checked;

/// Each risk with a node that is exposed to it, and whether every risk could be judged on every node.
pub(crate) fn assess<'a>(rollout: &'a Rollout) -> Option<(Vec<(&'static Risk, &'a NodeView<'a>)>, bool)> {
    let (distribution, target) = (rollout.plan.distribution()?, rollout.known_target()?);
    let mut by_version: BTreeMap<&Release, Vec<&NodeView>> = BTreeMap::new();
    for node in rollout.remaining() {
        if let Some(running) = node.view.kubelet.as_ref().filter(|running| is_behind(running, &target)) {
            by_version.entry(running).or_default().push(node.view);
        }
    }
    if by_version.is_empty() {
        return None;
    }
    let unlisted = target.exact.iter().chain(by_version.keys().copied()).find(|own| Published::find(own).is_none());
    if let Some(release) = unlisted {
        rollout.unknowns.add(not_in_data("KnownRisk", release, distribution));
    }
    let (mut exposed, mut is_complete) = (Vec::new(), unlisted.is_none() && target.exact.is_some());
    // In place of a release that is not listed, take the next one inside the step: its risks are certain.
    let is_within = |known: &&Published| target.exact.as_ref().is_none_or(|exact| known.release <= *exact);
    let to = Published::of_minor(distribution, target.minor).rfind(is_within)?;
    for (running, nodes) in by_version {
        let Some(from) = at_or_after(running, distribution) else { continue };
        for risk in Risk::of(distribution).filter(|risk| risk.is_in_step(from, to)) {
            for node in &nodes {
                let answer = rollout.ask(is_exposed(rollout, risk, node));
                is_complete &= answer.is_some();
                exposed.extend((answer == Some(true)).then_some((risk, *node)));
            }
        }
    }
    Some((exposed, is_complete))
}

/// What may be said if there is a step, and it was judged in full and found free of the known risks.
pub(crate) fn passed(rollout: &Rollout) -> Option<RisksPassed> {
    assess(rollout).filter(|(exposed, is_complete)| exposed.is_empty() && *is_complete)?;
    let distribution = rollout.plan.distribution()?;
    Some(RisksPassed { known: Risk::of(distribution).count(), as_of: Published::last_date(distribution)? })
}

/// The releases to go through from `running`, with the stepping stones that this cluster needs.
pub(crate) fn route_from(rollout: &Rollout, running: &Release) -> Option<Vec<Release>> {
    let (distribution, target) = (rollout.plan.distribution()?, rollout.known_target()?);
    let has_etcd = !rollout.facts.labelled(label::ETCD).is_empty();
    let risks = Risk::of(distribution).filter(|risk| has_etcd && matches!(risk.exposure, Exposure::EtcdMember));
    let from = Published::of_minor(distribution, running.minor()).rfind(|known| known.release <= *running);
    let from = from.or_else(|| at_or_after(running, distribution))?;
    route(from, target.minor, target.exact.as_ref(), &risks.collect::<Vec<_>>())
}

pub(crate) fn not_in_data(check: &'static str, version: &impl ToString, distribution: Distribution) -> Unknown {
    Unknown::new(check, not_checked::unlisted_release(&version.to_string(), Published::last_date(distribution)))
}

fn at_or_after(running: &Release, distribution: Distribution) -> Option<&'static Published> {
    Published::of_minor(distribution, running.minor()).find(|known| known.release >= *running)
}

fn is_behind(running: &Release, target: &Target) -> bool {
    target.exact.as_ref().map_or(running.minor() < target.minor, |exact| running < exact)
}

fn is_exposed(rollout: &Rollout, risk: &Risk, node: &NodeView) -> Known<bool> {
    let facts = rollout.facts;
    match &risk.exposure {
        Exposure::EtcdMember => Ok(node.has_label(label::ETCD)),
        Exposure::ChartConfig { .. } if !node.server => Ok(false),
        Exposure::ChartConfig { names, key } => {
            let listed = facts.all(Kind::HelmChartConfig, Scope::Cluster);
            let is_found = facts.each(|layer| &layer.chart_configs).any(|config| {
                config.metadata.namespace == "kube-system"
                    && names.contains(&config.metadata.name)
                    && key.as_ref().is_none_or(|key| config.has_key(key))
            });
            if is_found { Ok(true) } else { listed.map(|()| false) }
        }
        Exposure::OperatingSystem { names, unless_off } => {
            let is_off = node.metadata.node_args.arguments().into_iter().flatten().any(|own| {
                own.program == "kubelet" && own.name.trim_start_matches('-') == unless_off && own.value == "false"
            });
            Ok(!is_off && names.iter().any(|name| node.status.node_info.os_image.starts_with(name)))
        }
    }
}
