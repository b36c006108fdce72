use serde_json::json;

use crate::distribution::{Distribution, Release, split_image};
use crate::fixes::leave_out::with_term;
use crate::model::{Plan, Requirement, label};
use crate::rollout::{Rollout, Selected, by_pool};
use crate::{Finding, Fix, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let Some(image) = Distribution::of_plan(plan) else { return Vec::new() };
    let finding = |detail: String| Finding::new(Reason::PlatformMismatch, detail);

    let windows = rollout.nodes().filter(|node| node.windows).map(|node| ((), node.view));
    let mut findings = by_pool(windows, |(), _| {
        let fix = with_term(rollout, Requirement::new(label::OS, "NotIn", ["windows"]));
        finding(format!("The node runs Windows, and the {image} upgrade image is for Linux."))
            .at("spec.nodeSelector")
            .fix(fix)
    });

    let linux = || rollout.nodes().filter(|node| !node.windows);
    let version = split_image(&plan.spec.upgrade.image).1.map_or_else(|| plan.version(), String::from);
    if let Some(other) = Distribution::of_version(&version).filter(|other| *other != image) {
        let detail = format!("The image is for {image} and version {version} is for {other}, so no such tag exists.");
        findings.push(finding(detail).on(linux().map(Selected::name)).fix([switch(plan, image, other)]));
    } else if let Some(fault) = no_such_tag(rollout, image) {
        findings.push(fault.on(linux().map(Selected::name)));
    } else {
        let others = linux().filter_map(|node| Some((node.distribution.filter(|own| *own != image)?, node.view)));
        findings.extend(by_pool(others, |other, _| {
            finding(format!("The node runs {other}, and the image upgrades {image}."))
        }));
    }
    findings
}

/// Every tag of Rancher's upgrade images is a whole version. Someone else's build may have any.
fn no_such_tag(rollout: &Rollout, image: Distribution) -> Option<Finding> {
    let (plan, version) = (rollout.plan, rollout.plan.version());
    let (repository, pinned) = split_image(&plan.spec.upgrade.image);
    let is_ranchers = repository.strip_suffix(image.image()).is_some_and(|owner| owner.ends_with("rancher/"));
    let bare = ["-amd64", "-arm64", "-arm", "-s390x"].iter().find_map(|arch| version.strip_suffix(arch));
    if !is_ranchers || pinned.is_some() || version.is_empty() || image.has_release(bare.unwrap_or(&version)) {
        return None;
    }
    let (suffix, field) = (image.suffix(), rollout.version_field());
    let number = version.trim_start_matches(['v', 'V']).split('-').next().unwrap_or_default();
    let meant = format!("v{number}+{suffix}1");
    let fix = Release::parse(&meant).map(|_| Fix::set("To install its first build", "version", &meant));
    let detail = format!("The {image} upgrade image has no tag {version}: a version looks like v1.34.3+{suffix}1.");
    Some(Finding::new(Reason::PlatformMismatch, detail).at(field).fix(fix))
}

fn switch(plan: &Plan, from: Distribution, to: Distribution) -> Fix {
    let swap = |image: &str| image.replace(from.image(), to.image());
    let image = swap(&plan.spec.upgrade.image);
    let mut spec = json!({ "upgrade": { "image": image } });
    if let Some(prepare) = &plan.spec.prepare {
        spec["prepare"] = json!({ "image": swap(&prepare.image) });
    }
    Fix::spec(&format!("Use the {to} image in spec.upgrade and spec.prepare"), [format!("image: {image}")], spec)
}
