//! The Job that SUC builds from a Plan.

use jiff::SignedDuration;
use planwatch_cluster::{ImageReference, is_tag};
use sha2::{Digest, Sha256};

use crate::duration::go_duration;
use crate::model::{Drain, Plan, PlanSecret, Scalar, Step};

/// The volumes that SUC mounts in every container, each with its path.
pub const OWN_MOUNTS: [(&str, &str); 2] = [("host-root", "/host"), ("pod-info", "/run/system-upgrade/pod")];

/// The name of a Secret's volume.
pub fn secret_volume(secret: &PlanSecret) -> String {
    shortened(format!("secret-{}", secret.name))
}

/// The name of the Job that upgrades a node in the Plan's current rollout.
pub fn job_name(plan: &Plan, node: &str) -> String {
    let host = node.split('.').next().unwrap_or(node);
    shortened(format!("apply-{}-on-{host}-with-{}", plan.name(), plan.status.latest_hash))
}

/// SUC cuts a long name short, and ends it with a digest.
fn shortened(name: String) -> String {
    if name.len() < 64 {
        return name;
    }
    let digest = Sha256::digest(&name);
    let digest = format!("{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]);
    let kept = if matches!(name.as_bytes()[56], b'a'..=b'z' | b'0'..=b'9') { 57 } else { 56 };
    format!("{}-{}", &name[..name.floor_char_boundary(kept)], &digest[..62 - kept])
}

/// Where a Secret is mounted. A relative path is cleaned, and an absolute one is left as it is.
pub fn secret_mount(secret: &PlanSecret) -> String {
    if secret.path.starts_with('/') {
        return secret.path.clone();
    }
    let mut parts = vec!["run", "system-upgrade", "secrets"];
    for part in if secret.path.is_empty() { &secret.name } else { &secret.path }.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The drain's `--timeout`, if it has one that SUC and kubectl can read. A number is nanoseconds, in 32 bits.
pub fn drain_timeout(drain: &Drain) -> Option<SignedDuration> {
    match drain.timeout.as_ref()? {
        Scalar::Number(number) => Some(SignedDuration::from_nanos(number.to_string().parse::<i32>().ok()?.into())),
        Scalar::Text(text) => go_duration(text),
    }
}

/// The reference that `prepare` and `upgrade` each pull. A step whose tag is a version not yet resolved is left out.
pub fn step_images(plan: &Plan) -> Vec<(Step, String)> {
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
