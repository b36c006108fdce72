use std::collections::BTreeMap;

use planwatch_cluster::{ImageReference, NodeView, Platform, Probe, Probed};
use planwatch_suc::{kubectl_images, step_images};

use crate::causes::cause::{Aside, Cause};
use crate::fixes::settings;
use crate::model::{Step, label};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

const ARCH: &str = "kubernetes.io/arch";

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let spec = &rollout.plan.spec;
    // No registry is asked about a patch that nobody has chosen yet.
    if rollout.trial || rollout.ask(rollout.facts.probing()).is_none() || !rollout.has_work() {
        return Vec::new();
    }
    // One finding for an image, at the last step that pulls it. Only kubectl's is for one operating system.
    let mut images: BTreeMap<(String, Option<bool>), Step> = BTreeMap::new();
    let kubectl = kubectl_images(rollout).filter(|_| spec.cordon || spec.drain.is_some());
    images.extend(kubectl.map(|(step, image, windows)| ((image.into(), Some(windows)), step)));
    // A placeholder makes no tag, and `latest` is not what the rendered Plan will pull.
    let is_known = |(_, image): &(Step, String)| {
        !rollout.plan.is_unrendered("spec.version") || ImageReference::parse(image).is_ok_and(|own| own.is_pinned())
    };
    images.extend(step_images(rollout.plan).into_iter().filter(is_known).map(|(step, image)| ((image, None), step)));
    images.iter().flat_map(|((image, windows), step)| check_image(rollout, *step, image, *windows)).collect()
}

fn check_image(rollout: &Rollout, step: Step, image: &str, windows: Option<bool>) -> Vec<Finding> {
    let Ok(reference) = ImageReference::parse(image) else { return Vec::new() };
    let policy = rollout.settings().and_then(|settings| settings.pull_policy());
    if policy == Some("Never") {
        return Vec::new();
    }
    let probe = Probe::image(&reference);
    let name = probe.to_string();
    let pulls = |node: &&NodeView| {
        windows.is_none_or(|windows| windows == node.windows)
            && (policy == Some("Always") || !node.status.images.contains(&name))
    };
    let nodes: Vec<&NodeView> = rollout.remaining().map(|node| node.view).filter(pulls).collect();
    if nodes.is_empty() && !rollout.facts.nodes.is_empty() {
        return Vec::new();
    }
    let finding = |cause: Cause| {
        let mirror = Purpose::AskMirror { host: reference.host.clone() };
        let field = match step {
            Step::Prepare => "spec.prepare.image",
            Step::Upgrade => "spec.upgrade.image",
            _ => "",
        };
        let setting = settings::kubectl_image(rollout, step, windows == Some(true));
        Finding::new(cause).at(field).fix(setting).fix([Fix::advice(mirror)])
    };
    match rollout.ask(rollout.facts.probe(probe)) {
        Some(Probed::NoImage) => {
            vec![finding(Cause::NoSuchImage { step, image: image.into() }).on(nodes.iter().map(|node| node.name()))]
        }
        Some(Probed::Image(built)) if !built.is_empty() => {
            let platforms = nodes.into_iter().filter_map(|node| Some((platform(node)?, node)));
            by_pool(platforms.filter(|(own, _)| !built.iter().any(|built| runs(own, built))), |own, _| {
                let built: Vec<String> = built.iter().map(ToString::to_string).collect();
                finding(Cause::NoSuchPlatform {
                    step,
                    image: image.into(),
                    platform: own.to_string(),
                    built: Aside(built),
                })
            })
        }
        _ => Vec::new(),
    }
}

fn platform(node: &NodeView) -> Option<Platform> {
    Some(Platform { os: node.metadata.label(label::OS)?.into(), architecture: node.metadata.label(ARCH)?.into() })
}

/// containerd takes other spellings of an architecture, and falls back to its 32-bit form.
fn runs(node: &Platform, built: &Platform) -> bool {
    let others: &[&str] = match &*node.architecture {
        "amd64" => &["x86_64", "x86-64", "386", "i386"],
        "arm64" => &["aarch64", "arm", "armhf", "armel"],
        "arm" => &["armhf", "armel"],
        _ => &[],
    };
    node.os == built.os && (node.architecture == built.architecture || others.contains(&&*built.architecture))
}
