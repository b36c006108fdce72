//! The Job that SUC builds from a Plan.

use super::image::{ImageReference, is_tag};
use crate::Step;
use crate::model::Plan;

/// The reference that `prepare` and `upgrade` each pull. A step whose tag is a version not yet resolved is left out.
pub(crate) fn step_images(plan: &Plan) -> Vec<(Step, String)> {
    let version = plan.version();
    let prepare = plan.spec.prepare.iter().map(|prepare| (Step::Prepare, &prepare.image));
    let steps = prepare.chain([(Step::Upgrade, &plan.spec.upgrade.image)]);
    let images = steps.filter_map(|(step, image)| match ImageReference::parse(image) {
        Ok(reference) if !reference.is_pinned() && version.is_empty() => None,
        Ok(reference) if !reference.is_pinned() && is_tag(&version) => Some((step, format!("{image}:{version}"))),
        // SUC only logs that it cannot add the tag.
        _ => Some((step, image.clone())),
    });
    images.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn images(version: &str) -> Vec<(Step, String)> {
        let spec = json!({ "version": version, "prepare": { "image": "a:1" }, "upgrade": { "image": "host:5000/b" } });
        step_images(&serde_json::from_value(json!({ "spec": spec })).unwrap())
    }

    #[test]
    fn the_version_is_the_tag_of_an_image_that_has_none() {
        let prepare = || (Step::Prepare, "a:1".to_owned());
        assert_eq!(images("v1+k3s1"), [prepare(), (Step::Upgrade, "host:5000/b:v1-k3s1".into())]);
        assert_eq!(images("no tag"), [prepare(), (Step::Upgrade, "host:5000/b".into())]);
        assert_eq!(images(""), [prepare()]);
    }
}
