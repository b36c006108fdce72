//! What the CRD stores and Go cannot decode. SUC lists a namespace's Plans as one document, so one stops them all.

use std::collections::BTreeMap;

use planwatch_cluster::{Key, Kind};
use planwatch_suc::go_duration;

use crate::causes::cause::Receiver::Decoder;
use crate::causes::cause::{Cause, Receiver};
use crate::causes::problem::{Form, Problem};
use crate::context::Context;
use crate::model::{Plan, Scalar};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::validation::fault::Fault;
use crate::validation::subject::{Subject, string};
use crate::validation::{api_server, meant, schema};

pub(super) fn faults(subject: &Subject) -> Vec<Fault> {
    let spec = &subject.plan.spec;
    let mut faults = schema::past_int32(subject, Decoder);
    if subject.is_stored {
        faults.extend(schema::mistyped(subject, Decoder));
    } else if !faults.is_empty() && subject.is_at_least(36) {
        faults.clear();
    }
    let delay = &spec.post_complete_delay;
    if delay.is_set() && go_duration(delay).is_none() {
        let fault = Fault::new(Decoder, "spec.postCompleteDelay", Problem::NoDuration(delay.to_string()));
        faults.push(fault.meaning(if delay.is_empty() { Some("0s".into()) } else { meant::duration(delay) }));
    }
    if let Some(&Scalar::Number(number)) = spec.drain.as_ref().and_then(|drain| drain.timeout.as_ref())
        && schema::is_integer(number)
        && !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number)
    {
        let fault = Fault::new(Decoder, "spec.drain.timeout", Problem::TimeoutPastInt32(number));
        faults.push(fault.meaning(meant::duration(&(number / 1e9).to_string())));
    }
    for (step, container) in subject.steps() {
        for (index, env) in container.envs.iter().enumerate() {
            let divisor = string(&env.value_from["resourceFieldRef"]["divisor"]);
            let exponent = schema::split_quantity(divisor).and_then(|(_, suffix)| suffix.strip_prefix(['e', 'E']));
            if exponent.is_some_and(|exponent| !matches!(exponent, "" | "i") && exponent.parse::<i64>().is_err()) {
                let field = format!("{step}.envs.{index}.valueFrom.resourceFieldRef.divisor");
                faults.push(Fault::malformed(Decoder, field, divisor, Form::Quantity));
            }
        }
    }
    faults
}

/// The Plans that stop SUC, by namespace and name, each with the field that does it.
fn undecodable_by_suc(facts: &Context) -> BTreeMap<String, BTreeMap<String, String>> {
    let decoded = facts.plans().filter_map(|plan| {
        let subject = Subject::new(facts, plan);
        let fault = faults(&subject).into_iter().find(|fault| !plan.is_unrendered(&fault.field))?;
        // A Plan that the API server refuses never reaches SUC.
        let is_refused = api_server::faults(&subject).iter().any(|fault| !plan.is_unrendered(&fault.field));
        (!is_refused).then(|| (plan.metadata.key(), fault.field))
    });
    let broken = facts
        .undecodable()
        .filter(|(kind, key, why)| *kind == Kind::Plan && facts.is_stored_plan(key) && is_in_spec(why));
    let mut outages = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (key, field) in decoded.chain(broken.map(|(_, key, why)| (key.clone(), field_of(why).to_owned()))) {
        outages.entry(key.namespace).or_default().insert(key.name, field);
    }
    outages
}

/// What a Plan suffers from the others of its namespace. One that stops SUC itself has its own finding.
pub(crate) fn stopped_by_others(facts: &Context, plan: &Plan) -> Option<Finding> {
    let all = facts.undecodable_by_suc.get_or_init(|| undecodable_by_suc(facts));
    let culprits = all.get(plan.namespace()).filter(|culprits| !culprits.contains_key(plan.name()))?;
    let fix = Fix::advice(Purpose::CorrectOtherPlans { plans: culprits.keys().cloned().collect() });
    Some(Finding::new(Cause::OtherPlansUndecodable { fields: culprits.clone() }).halting().fix([fix]))
}

fn field_of(why: &str) -> &str {
    why.split_once(": ").map_or("spec", |(path, _)| path)
}

/// In the spec the model's types are no stricter than SUC's. In the status they are.
fn is_in_spec(why: &str) -> bool {
    why.starts_with("spec.") || why.starts_with("spec: ")
}

/// The finding on a Plan that planwatch cannot decode either.
pub(crate) fn undecodable(facts: &Context, key: &Key, why: &str) -> Finding {
    let field = field_of(why);
    let receiver = match (facts.is_stored_plan(key), is_in_spec(why)) {
        (false, _) => Some(Receiver::ApiServer),
        (true, true) => Some(Decoder),
        (true, false) => None,
    };
    let wanted = match why.rsplit_once("expected ").map_or("", |(_, expected)| expected) {
        // Quotes alone would turn a number that is refused into a string that stops SUC.
        _ if matches!(field, "spec.postCompleteDelay" | "spec.drain.timeout") => Form::Duration,
        "i32" | "i64" | "u32" | "u64" => Form::Integer,
        "a boolean" => Form::Boolean,
        "a sequence" => Form::YamlList,
        expected if expected.starts_with("a string") => Form::Text,
        expected if expected == "a map" || expected.starts_with("struct ") => Form::YamlMap,
        _ => Form::OfTheSchema,
    };
    let fix = Fix::advice(Purpose::Rewrite { field: field.into(), wanted });
    Finding::new(Cause::Undecodable { error: why.into(), receiver }).at(field).halting().fix([fix])
}
