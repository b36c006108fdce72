//! What the API server refuses, going by SUC's CRD.

use planwatch_suc::{DAYS, weekday};

use crate::causes::cause::Receiver::ApiServer;
use crate::causes::problem::{Form, Problem};
use crate::model::{Condition, is_key, is_subdomain, is_value};
use crate::validation::fault::Fault;
use crate::validation::names::is_dns_label;
use crate::validation::subject::{Subject, string};
use crate::validation::{meant, schema};

pub(super) fn faults(subject: &Subject) -> Vec<Fault> {
    if subject.is_stored {
        return Vec::new();
    }
    let mut faults: Vec<Fault> = days(subject).into_iter().collect();
    let mut mistyped = schema::mistyped(subject, ApiServer);
    mistyped.retain(|fault| !faults.iter().any(|days| days.overlaps(fault)));
    faults.extend([mistyped, metadata(subject), missing_fields(subject)].concat());
    let past_int32 = schema::past_int32(subject, ApiServer);
    // Before 1.36 the API server ignores the format of a number.
    if !past_int32.is_empty() && subject.is_at_least(36) {
        faults.extend(past_int32);
    }
    faults
}

fn metadata(subject: &Subject) -> Vec<Fault> {
    let meta = &subject.plan.metadata;
    let mut faults = Vec::new();
    if !is_subdomain(&meta.name) {
        faults.push(Fault::malformed(ApiServer, "metadata.name", &meta.name, Form::Subdomain));
    }
    if !meta.namespace.is_empty() && !is_dns_label(&meta.namespace) {
        faults.push(Fault::malformed(ApiServer, "metadata.namespace", &meta.namespace, Form::DnsLabel));
    }
    for (key, value) in meta.labels.iter().filter(|(key, value)| !key.contains("${") && !value.contains("${")) {
        let field = format!("metadata.labels.{key}");
        if !is_key(key) {
            faults.push(Fault::new(ApiServer, field, Problem::MalformedKey));
        } else if !is_value(value) {
            faults.push(Fault::malformed(ApiServer, field, value, Form::LabelValue));
        }
    }
    faults
}

/// The required fields that may be empty. The others are refused later all the same, whichever CRD is installed.
fn missing_fields(subject: &Subject) -> Vec<Fault> {
    let plan = subject.plan;
    let mut faults = Vec::new();
    // Older CRDs let a Secret go without a path.
    let accepted = plan.condition("Validated").is_some_and(Condition::is_true);
    for (index, _) in plan.spec.secrets.iter().enumerate().filter(|(_, secret)| !secret.has_path && !accepted) {
        faults.push(Fault::new(ApiServer, format!("spec.secrets.{index}.path"), Problem::NoSecretPath));
    }
    for (step, container) in subject.steps() {
        for (index, _) in container.volumes.iter().enumerate().filter(|(_, volume)| !volume.source.is_set()) {
            let field = format!("{step}.volumes.{index}.source");
            faults.push(Fault::new(ApiServer, field, Problem::NoVolumeSource));
        }
    }
    faults
}

fn days(subject: &Subject) -> Option<Fault> {
    const FIELD: &str = "spec.window.days";
    let written = &subject.plan.spec.window["days"];
    let Some(days) = written.as_array() else {
        let text = written.as_str()?;
        return Some(Fault::new(ApiServer, FIELD, Problem::DaysAreNoList).meaning(meant::days(text)));
    };
    if days.is_empty() {
        return Some(Fault::malformed(ApiServer, FIELD, "", Form::Days).meaning(Some(DAYS)));
    }
    let is_listed =
        |day: &str| weekday(day).is_some() && (day.len() == 1 || day.chars().all(|c| c.is_ascii_lowercase()));
    let text = |day: &serde_json::Value| day.as_str().map_or_else(|| day.to_string(), String::from);
    let refused = days.iter().find(|day| !is_listed(string(day)))?;
    let meant: Option<Vec<_>> = days.iter().map(|day| meant::days(&text(day))).collect();
    let problem = Problem::UnlistedDay(refused.to_string());
    Some(Fault::new(ApiServer, FIELD, problem).meaning(meant.map(|days| days.concat())))
}
