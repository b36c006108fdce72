use std::collections::{BTreeMap, BTreeSet};

use planwatch_cluster::{Facts, Key};

use crate::causes::cause::{Aside, Cause};
use crate::drains::cached_images::MissingImage;
use crate::drains::findings::lost_pods;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let drains = rollout.rehearsed().filter(|_| !(rollout.is_looking_ahead() && rollout.facts.options.watching));
    let Some(drains) = drains else { return Vec::new() };
    let mut images: BTreeMap<(&str, &str), Vec<&MissingImage>> = BTreeMap::new();
    for missing in &drains.missing_images {
        images.entry((&rollout.facts.pods[missing.pod].namespace, &missing.image)).or_default().push(missing);
    }
    let mut findings = lost_pods(rollout.facts, &drains.rehearsal);
    findings.extend(images.values().map(|pods| image_gone(rollout.facts, pods)));
    findings
}

/// `pods` have one image and one namespace.
fn image_gone(facts: &Facts, pods: &[&MissingImage]) -> Finding {
    let MissingImage { image, registry, node, .. } = pods[0];
    let workloads: BTreeSet<Key> = pods.iter().map(|own| facts.pods[own.pod].workload_key()).collect();
    let is_certain = Aside(pods.iter().all(|own| own.is_certain));
    let restore = Purpose::RestoreImage { node: facts.nodes[*node].name().into() };
    let mirror = Purpose::AskMirror { host: registry.clone() };
    Finding::new(Cause::ImageGone { image: image.clone(), workloads: Vec::from_iter(workloads), is_certain })
        .at("spec.drain")
        .on(pods.iter().map(|own| facts.nodes[own.node].name()))
        .fix([Fix::advice(restore), Fix::advice(mirror)])
}
