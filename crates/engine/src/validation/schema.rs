//! The CRD's types, for the parts of a Plan that the model keeps as plain JSON.

use planwatch_cluster::text;
use serde_json::Value;

use crate::causes::cause::Receiver;
use crate::model::Scalar;
use crate::validation::fault::{Fault, quoted};
use crate::validation::meant;
use crate::validation::subject::{Subject, items};

use Shape::{Flag, Integer, List, Object, Quantity, Text};

enum Shape {
    Text,
    Flag,
    Integer,
    Quantity,
    List(&'static Shape),
    Object(&'static [(&'static str, Shape)]),
}

const TEXTS: Shape = List(&Text);
const WINDOW: Shape = Object(&[("days", TEXTS), ("startTime", Text), ("endTime", Text), ("timeZone", Text)]);
const SOURCE: Shape = Object(&[("name", Text), ("optional", Flag)]);
const ENV_FROM: Shape = List(&Object(&[("prefix", Text), ("configMapRef", SOURCE), ("secretRef", SOURCE)]));
const KEY: Shape = Object(&[("name", Text), ("key", Text), ("optional", Flag)]);
const VALUE_FROM: Shape = Object(&[
    ("configMapKeyRef", KEY),
    ("secretKeyRef", KEY),
    ("fileKeyRef", Object(&[("volumeName", Text), ("path", Text), ("key", Text), ("optional", Flag)])),
    ("fieldRef", Object(&[("apiVersion", Text), ("fieldPath", Text)])),
    ("resourceFieldRef", Object(&[("containerName", Text), ("resource", Text), ("divisor", Quantity)])),
]);
const PROFILE: Shape = Object(&[("type", Text), ("localhostProfile", Text)]);
const SECURITY_CONTEXT: Shape = Object(&[
    ("allowPrivilegeEscalation", Flag),
    ("appArmorProfile", PROFILE),
    ("capabilities", Object(&[("add", TEXTS), ("drop", TEXTS)])),
    ("privileged", Flag),
    ("procMount", Text),
    ("readOnlyRootFilesystem", Flag),
    ("runAsGroup", Integer),
    ("runAsNonRoot", Flag),
    ("runAsUser", Integer),
    ("seLinuxOptions", Object(&[("level", Text), ("role", Text), ("type", Text), ("user", Text)])),
    ("seccompProfile", PROFILE),
    (
        "windowsOptions",
        Object(&[
            ("gmsaCredentialSpec", Text),
            ("gmsaCredentialSpecName", Text),
            ("hostProcess", Flag),
            ("runAsUserName", Text),
        ]),
    ),
]);

/// The values of a wrong type. Today's CRD refuses them, and SUC cannot decode one that a looser CRD has stored.
pub(super) fn mistyped(subject: &Subject, receiver: Receiver) -> Vec<Fault> {
    let spec = &subject.plan.spec;
    let mut faults = Vec::new();
    let mut hold = |field: String, value: &Value, shape: &Shape| shape.hold(receiver, &field, value, &mut faults);
    hold("spec.window".into(), &spec.window, &WINDOW);
    hold("spec.imagePullSecrets".into(), &spec.image_pull_secrets, &List(&Object(&[("name", Text)])));
    for (step, container) in subject.steps() {
        hold(format!("{step}.envFrom"), &container.env_from, &ENV_FROM);
        hold(format!("{step}.securityContext"), &container.security_context, &SECURITY_CONTEXT);
        for (index, env) in container.envs.iter().enumerate() {
            hold(format!("{step}.envs.{index}.valueFrom"), &env.value_from, &VALUE_FROM);
        }
    }
    if let Some(Scalar::Number(number)) = spec.drain.as_ref().and_then(|drain| drain.timeout.as_ref())
        && !is_integer(*number)
    {
        faults.push(Fault::malformed(receiver, "spec.drain.timeout", &number.to_string(), meant::DURATION));
    }
    faults
}

/// The API server takes `1.0` for an integer too.
pub(super) fn is_integer(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= 2_f64.powi(63)
}

impl Shape {
    fn hold(&self, receiver: Receiver, field: &str, value: &Value, faults: &mut Vec<Fault>) {
        let (fits, wanted) = match self {
            Text => (value.is_string(), "a string, in quotes"),
            Flag => (value.is_boolean(), "true or false, without quotes"),
            Integer => (value.as_f64().is_some_and(is_integer), "a whole number, without quotes"),
            Quantity => (
                value.as_f64().is_some_and(is_integer)
                    || value.as_str().is_some_and(|text| split_quantity(text).is_some()),
                "a quantity, such as `1m` or `1Mi`",
            ),
            List(_) => (value.is_array(), "a list"),
            Object(_) => (value.is_object(), "a map"),
        };
        if !fits && !value.is_null() {
            let problem = format!("is {}, which has the wrong type", quoted(&text::json(value)));
            faults.push(Fault::new(receiver, field, problem, format!("Write {wanted}")));
        } else if let List(shape) = self {
            items(field, value).for_each(|(field, item)| shape.hold(receiver, &field, item, faults));
        } else if let Object(fields) = self {
            for (name, shape) in fields.iter().filter(|(name, _)| !value[*name].is_null()) {
                shape.hold(receiver, &format!("{field}.{name}"), &value[*name], faults);
            }
        }
    }
}

/// A quantity's number and suffix, if it fits the CRD's pattern.
pub(super) fn split_quantity(text: &str) -> Option<(f64, &str)> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| !text.contains(char::is_alphabetic));
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let is_unit =
        ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].contains(&suffix);
    (is_unit || suffix.strip_prefix(['e', 'E']).and_then(number).is_some()).then_some((number(digits)?, suffix))
}
