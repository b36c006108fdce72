//! The pod's volumes are SUC's own two, one for each Secret, and those of `upgrade`. `prepare` only mounts.

use std::collections::BTreeMap;

use planwatch_cluster::text;
use planwatch_suc::{OWN_MOUNTS, secret_mount, secret_volume};

use crate::causes::cause::Receiver::JobApi;
use crate::causes::problem::{Claim, Form, Problem};
use crate::model::{PlanContainer, is_subdomain};
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::validation::fault::Fault;
use crate::validation::names::{dashed, is_dns_label, steps_back};
use crate::validation::subject::Subject;

/// The names or paths that are in use, each with the field that gives it. SUC's own have none.
#[derive(Clone)]
struct Taken(BTreeMap<String, Option<String>>);

impl Taken {
    fn by_suc(values: [&str; 2]) -> Self {
        Self(values.map(|value| (value.into(), None)).into())
    }

    fn claim(&mut self, field: String, what: Claim, value: &str) -> Option<Fault> {
        let owner = self.0.entry(value.into()).or_insert_with(|| Some(field.clone()));
        let problem = Problem::Taken { what, value: value.into(), by: owner.clone() };
        (owner.as_ref() != Some(&field)).then(|| Fault::new(JobApi, field, problem))
    }
}

pub(super) fn faults(subject: &Subject) -> Vec<Fault> {
    let spec = &subject.plan.spec;
    let mut names = Taken::by_suc(OWN_MOUNTS.map(|(name, _)| name));
    let mut paths = Taken::by_suc(OWN_MOUNTS.map(|(_, path)| path));
    let mut faults = secrets(subject, &mut names, &mut paths);
    for (index, volume) in spec.upgrade.volumes.iter().enumerate() {
        let field = |name: &str| format!("spec.upgrade.volumes.{index}.{name}");
        if is_dns_label(&volume.name) {
            faults.extend(names.claim(field("name"), Claim::VolumeName, &volume.name));
        } else {
            names.0.insert(volume.name.clone(), Some(field("name")));
            faults
                .push(Fault::malformed(JobApi, field("name"), &volume.name, Form::DnsLabel).patched(renamed(subject)));
        }
        if volume.source.is_empty() || steps_back(&volume.source) {
            faults.push(Fault::malformed(JobApi, field("source"), &volume.source, Form::HostPath));
        }
    }
    for (step, container) in subject.steps() {
        let mut paths = paths.clone();
        for (index, volume) in container.volumes.iter().enumerate() {
            let field = |name: &str| format!("{step}.volumes.{index}.{name}");
            if !names.0.contains_key(&volume.name) && !names.0.keys().any(|name| name.contains("${")) {
                let problem = Problem::UnmadeVolume(volume.name.clone());
                let all: Vec<_> = spec.upgrade.volumes.iter().chain([volume]).collect();
                let is_free = spec.upgrade.volumes.iter().all(|own| own.destination != volume.destination);
                let patch = (is_free && is_dns_label(&volume.name))
                    .then(|| Fix::set(Purpose::AddVolume, "upgrade.volumes", all));
                faults.push(Fault::new(JobApi, field("name"), problem).patched(patch));
            }
            if volume.destination.is_empty() {
                faults.push(Fault::malformed(JobApi, field("destination"), "", Form::ContainerPath));
            } else {
                faults.extend(paths.claim(field("destination"), Claim::MountPath, &volume.destination));
            }
        }
    }
    faults
}

/// A patch that respells every volume's name, alike in both steps.
fn renamed(subject: &Subject) -> Option<Fix> {
    let volumes = |container: &PlanContainer| {
        let mut volumes = container.volumes.clone();
        for volume in &mut volumes {
            volume.name = Some(dashed(&volume.name.to_lowercase(), "-")).filter(|name| is_dns_label(name))?;
        }
        Some(volumes)
    };
    let (mut patch, mut lines) = (serde_json::json!({}), Vec::new());
    for (step, container) in subject.steps().filter(|(_, container)| !container.volumes.is_empty()) {
        let (step, volumes) = (step.trim_start_matches("spec."), volumes(container)?);
        lines.extend([format!("{step}:"), format!("  volumes: {}", text::flow(&volumes))]);
        patch[step] = serde_json::json!({ "volumes": volumes });
    }
    subject.plan.unrendered.is_empty().then(|| Fix::spec(Purpose::CorrectVolumeNames, lines, patch))
}

fn secrets(subject: &Subject, names: &mut Taken, paths: &mut Taken) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (index, secret) in subject.plan.spec.secrets.iter().enumerate() {
        let field = |name: &str| format!("spec.secrets.{index}.{name}");
        let volume = secret_volume(secret);
        if is_dns_label(&volume) {
            faults.extend(names.claim(field("name"), Claim::VolumeName, &volume));
        } else {
            names.0.insert(volume.clone(), Some(field("name")));
            // SUC has already refused a Secret that it must read and that cannot exist.
            if secret.ignore_updates || is_subdomain(&secret.name) {
                let problem = Problem::MalformedSecretVolume(volume);
                faults.push(Fault::new(JobApi, field("name"), problem));
            }
        }
        faults.extend(paths.claim(field("path"), Claim::MountPath, &secret_mount(secret)));
        // A mode past 32 bits does not get this far.
        if let Some(mode) = secret.default_mode.filter(|mode| !(0..=0o777).contains(mode)) {
            let meant = i64::from_str_radix(&mode.to_string(), 8).ok().filter(|meant| (0..=0o777).contains(meant));
            let meant = meant.unwrap_or(0o644);
            let problem = Problem::InvalidMode { mode, meant };
            faults.push(Fault::new(JobApi, field("defaultMode"), problem));
        }
    }
    faults
}
