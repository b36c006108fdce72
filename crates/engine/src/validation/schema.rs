//! The CRD's types, for the parts of a Plan that the model keeps as plain JSON.

use planwatch_cluster::text;
use planwatch_suc::FieldType::Any;
use planwatch_suc::FieldType::Flag;
use planwatch_suc::FieldType::Integer;
use planwatch_suc::FieldType::Kubernetes;
use planwatch_suc::FieldType::List;
use planwatch_suc::FieldType::Object;
use planwatch_suc::FieldType::Quantity;
use planwatch_suc::FieldType::Text;
use planwatch_suc::{FieldType, PLAN_SCHEMA};
use serde_json::Value;

use crate::causes::cause::Receiver;
use crate::causes::problem::{Form, Problem};
use crate::model::Scalar;
use crate::validation::fault::Fault;
use crate::validation::subject::{Subject, items};

/// The values of a wrong type. Today's CRD refuses them, and SUC cannot decode one that a looser CRD has stored.
pub(super) fn mistyped(subject: &Subject, receiver: Receiver) -> Vec<Fault> {
    let spec = &subject.plan.spec;
    let mut faults = Vec::new();
    let mut hold = |field: String, value: &Value| {
        check(PLAN_SCHEMA.at(&field).unwrap_or(&Any), receiver, &field, value, &mut faults);
    };
    hold("spec.window".into(), &spec.window);
    hold("spec.imagePullSecrets".into(), &spec.image_pull_secrets);
    for (step, container) in subject.steps() {
        hold(format!("{step}.envFrom"), &container.env_from);
        hold(format!("{step}.securityContext"), &container.security_context);
        for (index, env) in container.envs.iter().enumerate() {
            hold(format!("{step}.envs.{index}.valueFrom"), &env.value_from);
        }
    }
    if let Some(Scalar::Number(number)) = spec.drain.as_ref().and_then(|drain| drain.timeout.as_ref())
        && !is_integer(*number)
    {
        faults.push(Fault::malformed(receiver, "spec.drain.timeout", &number.to_string(), Form::Duration));
    }
    faults
}

/// The API server takes `1.0` for an integer too.
pub(super) fn is_integer(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= 2_f64.powi(63)
}

/// A quantity's number and suffix, if it fits the CRD's pattern.
pub(super) fn split_quantity(text: &str) -> Option<(f64, &str)> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| !text.contains(char::is_alphabetic));
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let is_unit =
        ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].contains(&suffix);
    (is_unit || suffix.strip_prefix(['e', 'E']).and_then(number).is_some()).then_some((number(digits)?, suffix))
}

fn check(wanted: &FieldType, receiver: Receiver, field: &str, value: &Value, faults: &mut Vec<Fault>) {
    let (fits, form) = match wanted {
        Any => return,
        Kubernetes(inner) => return check(inner, receiver, field, value, faults),
        Text => (value.is_string(), Form::Text),
        Flag => (value.is_boolean(), Form::Boolean),
        Integer => (value.as_f64().is_some_and(is_integer), Form::Integer),
        Quantity => (
            value.as_f64().is_some_and(is_integer) || value.as_str().is_some_and(|text| split_quantity(text).is_some()),
            Form::Quantity,
        ),
        List(_) => (value.is_array(), Form::List),
        Object(_) => (value.is_object(), Form::Map),
    };
    if !fits && !value.is_null() {
        let problem = Problem::WrongType { json: text::json(value), wanted: form };
        faults.push(Fault::new(receiver, field, problem));
    } else if let List(shape) = wanted {
        items(field, value).for_each(|(field, item)| check(shape, receiver, &field, item, faults));
    } else if let Object(fields) = wanted {
        for (name, shape) in fields.iter().filter(|(name, _)| !value[*name].is_null()) {
            check(shape, receiver, &format!("{field}.{name}"), &value[*name], faults);
        }
    }
}

/// The numbers that are too large for their `int32`.
pub(super) fn past_int32(subject: &Subject, receiver: Receiver) -> Vec<Fault> {
    let spec = &subject.plan.spec;
    let grace = spec.drain.iter().map(|drain| ("spec.drain.gracePeriod".to_owned(), drain.grace_period, Form::Seconds));
    let secrets = spec.secrets.iter().enumerate();
    let modes = secrets.map(|(index, own)| (format!("spec.secrets.{index}.defaultMode"), own.default_mode, Form::Mode));
    let faults = grace.chain(modes).filter_map(|(field, number, wanted)| {
        let number = number.filter(|number| i32::try_from(*number).is_err())?;
        Some(Fault::new(receiver, field, Problem::PastInt32 { number, wanted }))
    });
    faults.collect()
}
