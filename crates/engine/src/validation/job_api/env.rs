//! No patch is offered here: it would replace the whole list, whose values planwatch does not keep.

use serde_json::Value;

use crate::causes::cause::Receiver::JobApi;
use crate::causes::problem::{Form, Problem};
use crate::model::{PlanEnv, is_key, is_subdomain};
use crate::validation::fault::Fault;
use crate::validation::names::is_data_key;
use crate::validation::schema;
use crate::validation::subject::{Subject, items, string};

const FIELD_PATHS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub(super) fn faults(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (step, container) in subject.steps() {
        for (index, env) in container.envs.iter().enumerate() {
            faults.extend(variable_name(subject, format!("{step}.envs.{index}.name"), &env.name));
            if env.value_from.is_object() {
                faults.extend(value_from(subject, &format!("{step}.envs.{index}.valueFrom"), env));
            }
        }
        for (field, source) in items(&format!("{step}.envFrom"), &container.env_from) {
            let prefix = Some(string(&source["prefix"])).filter(|prefix| !prefix.is_empty());
            faults.extend(prefix.and_then(|prefix| variable_name(subject, format!("{field}.prefix"), prefix)));
            faults.extend(env_from(&field, source));
        }
    }
    faults
}

fn variable_name(subject: &Subject, field: String, name: &str) -> Option<Fault> {
    let is_relaxed = !name.is_empty() && name.chars().all(|c| matches!(c, ' '..='~') && c != '=');
    let is_strict = is_data_key(name) && !name.starts_with(|c: char| c.is_ascii_digit());
    let is_refused = !is_relaxed || (!is_strict && subject.is_older_than(32));
    // A name with `=` in it may well hold the value too, which is not for a message.
    let shown = name.split_once('=').map_or_else(|| name.into(), |(name, _)| format!("{name}=…"));
    is_refused.then(|| Fault::malformed(JobApi, field, &shown, Form::VariableName))
}

/// The one of `kinds` that is set.
fn only(field: &str, value: &Value, kinds: &'static [&'static str]) -> Result<&'static str, Box<Fault>> {
    let set: Vec<&str> = kinds.iter().copied().filter(|kind| !value[kind].is_null()).collect();
    let problem = match set[..] {
        [kind] => return Ok(kind),
        [] => Problem::NoSource(kinds),
        _ => Problem::SeveralSources(kinds),
    };
    Err(Fault::new(JobApi, field, problem).into())
}

fn env_from(field: &str, source: &Value) -> Option<Fault> {
    let kind = match only(field, source, &["configMapRef", "secretRef"]) {
        Ok(kind) => kind,
        Err(fault) => return Some(*fault),
    };
    let name = string(&source[kind]["name"]);
    // The API lets a last `-` pass here. No object has such a name, so the source must be optional.
    let masked = name
        .strip_suffix('-')
        .filter(|_| source[kind]["optional"] == true)
        .and_then(|own| own.get(..own.len().checked_sub(1)?));
    let is_valid = masked.map_or_else(|| is_subdomain(name), |own| is_subdomain(&format!("{own}a")));
    (!is_valid).then(|| Fault::malformed(JobApi, format!("{field}.{kind}.name"), name, Form::Subdomain))
}

fn value_from(subject: &Subject, field: &str, env: &PlanEnv) -> Option<Fault> {
    let kind = only(field, &env.value_from, &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"]);
    // Before 1.35 the field is dropped, which leaves any other source.
    if !env.value_from["fileKeyRef"].is_null() && (kind.is_err() || subject.is_at_least(35)) {
        return Some(Fault::new(JobApi, format!("{field}.fileKeyRef"), Problem::NeedsEmptyDir));
    }
    let kind = match kind {
        Ok(kind) => kind,
        Err(fault) => return Some(*fault),
    };
    if env.has_value || !env.value.is_empty() {
        return Some(Fault::new(JobApi, field, Problem::ValueAndSource));
    }
    let source = &env.value_from[kind];
    let (name, wanted) = match kind {
        "fieldRef" => field_ref(subject, source)?,
        "resourceFieldRef" => resource_field_ref(source)?,
        _ if !is_subdomain(string(&source["name"])) => ("name", Form::Subdomain),
        _ if !is_data_key(string(&source["key"])) => ("key", Form::DataKey),
        _ => return None,
    };
    let value = if source[name].is_number() { source[name].to_string() } else { string(&source[name]).into() };
    Some(Fault::malformed(JobApi, format!("{field}.{kind}.{name}"), &value, wanted))
}

/// The field that is refused, and what it should be.
fn field_ref(subject: &Subject, source: &Value) -> Option<(&'static str, Form)> {
    if !matches!(string(&source["apiVersion"]), "" | "v1") {
        return Some(("apiVersion", Form::Exactly("v1")));
    }
    let path = string(&source["fieldPath"]);
    let is_served = |known: &&str| *known != "status.hostIPs" || !subject.is_older_than(29);
    let is_valid = match path.strip_suffix("']").and_then(|path| path.split_once("['")) {
        Some(("metadata.labels", key)) => is_key(key),
        Some(("metadata.annotations", key)) => is_key(&key.to_lowercase()),
        _ => path == "spec.host" || (FIELD_PATHS.contains(&path) && is_served(&path)),
    };
    (!is_valid).then(|| ("fieldPath", Form::FieldPath(FIELD_PATHS.into_iter().filter(is_served).collect())))
}

fn resource_field_ref(source: &Value) -> Option<(&'static str, Form)> {
    let resource = match string(&source["resource"]).split_once('.') {
        Some(("limits" | "requests", own)) if matches!(own, "cpu" | "memory" | "ephemeral-storage") => own,
        Some(("limits" | "requests", own)) if own.starts_with("hugepages-") => own,
        _ => return Some(("resource", Form::Resource)),
    };
    let divisor = &source["divisor"];
    let (number, suffix) =
        divisor.as_f64().map(|number| (number, "")).or_else(|| schema::split_quantity(string(divisor)))?;
    let place = |units: &[&str]| units.iter().zip(0..).find_map(|(unit, place)| (*unit == suffix).then_some(place));
    let binary =
        place(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).filter(|place| *place > 0).map(|place| (1024_f64, place));
    let decimal = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|place| (1000_f64, place - 3));
    // The API compares the quantity as it would print it, so `1000m` is `1`, and `1024` is not `1Ki`.
    let is_unit = binary.or(decimal).is_some_and(|(base, place)| {
        let mut powers = if resource == "cpu" { -1..=0 } else { 0..=6 };
        powers.any(|power: i32| (number / base.powi(power - place) - 1.0).abs() < 1e-12)
    });
    let wanted = if resource == "cpu" { Form::CpuDivisor } else { Form::Divisor };
    (number != 0.0 && !is_unit).then_some(("divisor", wanted))
}
