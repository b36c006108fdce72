use planwatch_cluster::{Distribution, Release, Unknown, split_image};
use planwatch_suc::Selected;
use serde_json::json;

use crate::causes::cause::Cause;
use crate::fixes::leave_out::with_term;
use crate::fixes::settings;
use crate::model::{Plan, Requirement, Step, label};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};
use crate::wording::not_checked;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let Some(image) = plan.distribution() else { return no_kubectl_for_windows(rollout) };
    let windows = rollout.nodes().filter(|node| node.windows).map(|node| ((), node.view));
    let mut findings = by_pool(windows, |(), _| {
        let fix = with_term(rollout, Requirement::new(label::OS, "NotIn", ["windows"]));
        Finding::new(Cause::WindowsNode { image }).at("spec.nodeSelector").fix(fix)
    });

    let linux = || rollout.nodes().filter(|node| !node.windows);
    let version = split_image(&plan.spec.upgrade.image).1.map_or_else(|| plan.version(), String::from);
    if let Some(other) = Distribution::of_version(&version).filter(|other| *other != image) {
        findings.push(
            Finding::new(Cause::VersionOfOtherDistribution { image, version, other })
                .on(linux().map(Selected::name))
                .fix([switch(plan, image, other)]),
        );
    } else if let Some(fault) = no_such_tag(rollout, image) {
        findings.push(fault.on(linux().map(Selected::name)));
    } else {
        let others = linux()
            .filter_map(|node| Some((node.distribution.filter(|distribution| *distribution != image)?, node.view)));
        findings
            .extend(by_pool(others, |other, _| Finding::new(Cause::NodeOfOtherDistribution { image, node: other })));
    }
    findings
}

fn no_kubectl_for_windows(rollout: &Rollout) -> Vec<Finding> {
    let waiting: Vec<Selected> = rollout.remaining().filter(|node| node.windows).collect();
    // A Job shows that the running SUC accepts Windows nodes, whatever its settings say now.
    if waiting.is_empty() || waiting.iter().any(|node| rollout.job_on(node.name()).is_some()) {
        return Vec::new();
    }
    let refuses = rollout.settings().and_then(|settings| settings.refuses_windows());
    let unknown = || Unknown::of_plan("Windows nodes", not_checked::WINDOWS_SUPPORT);
    if rollout.ask(refuses.ok_or_else(unknown)) != Some(true) {
        return Vec::new();
    }
    let finding = Finding::new(Cause::NoKubectlForWindows).at("spec.nodeSelector");
    vec![finding.on(waiting.into_iter().map(Selected::name)).fix(settings::kubectl_image(rollout, Step::Drain, true))]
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
    let fix = Release::parse(&meant).map(|_| Fix::set(Purpose::InstallFirstBuild, "version", &meant));
    Some(Finding::new(Cause::MisspelledVersion { image, version }).at(field).fix(fix))
}

fn switch(plan: &Plan, from: Distribution, to: Distribution) -> Fix {
    let swap = |image: &str| image.replace(from.image(), to.image());
    let image = swap(&plan.spec.upgrade.image);
    let mut spec = json!({ "upgrade": { "image": image } });
    if let Some(prepare) = &plan.spec.prepare {
        spec["prepare"] = json!({ "image": swap(&prepare.image) });
    }
    Fix::spec(Purpose::UseImageOf(to), [format!("image: {image}")], spec)
}
