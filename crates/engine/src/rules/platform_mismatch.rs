use serde_json::json;

use crate::distribution::{Distribution, split_image};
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
    } else {
        let others = linux().filter_map(|node| Some((node.distribution.filter(|own| *own != image)?, node.view)));
        findings.extend(by_pool(others, |other, _| {
            finding(format!("The node runs {other}, and the image upgrades {image}."))
        }));
    }
    findings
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
