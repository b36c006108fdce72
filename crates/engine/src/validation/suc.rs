//! What SUC itself refuses, as it validates a Plan, resolves its version and selects its nodes.

use planwatch_cluster::Unknown;
use planwatch_suc::{DAYS, go_duration, hash, time_of_day, time_zone, weekday};
use serde_json::json;

use crate::causes::cause::Receiver::Suc;
use crate::causes::cause::Receiver::Window;
use crate::causes::problem::{Form, Problem};
use crate::model::{MOST_LABEL_BYTES, Plan, Selector, is_subdomain};
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::meant;
use crate::validation::subject::{Subject, string};
use crate::wording::not_checked;

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let (plan, spec) = (subject.plan, &subject.plan.spec);
    let mut faults = [selectors(plan), window(plan), secrets(rollout)].concat();
    faults.extend(version_source(plan));
    if plan.name().len() > MOST_LABEL_BYTES {
        faults.push(Fault::new(Suc, "metadata.name", Problem::NameTooLong));
    }
    if spec
        .drain
        .as_ref()
        .is_some_and(|drain| drain.delete_local_data.is_some() && drain.delete_emptydir_data.is_some())
    {
        let fault = Fault::new(Suc, "spec.drain.deleteLocalData", Problem::BothDeleteOptions);
        faults.push(fault.patched(Some(Fix::spec(
            Purpose::RemoveDeleteLocalData,
            [],
            json!({ "drain": { "deleteLocalData": null } }),
        ))));
    }
    if go_duration(&spec.post_complete_delay).is_some_and(|delay| delay.is_negative()) {
        let fault = Fault::new(Suc, "spec.postCompleteDelay", Problem::Negative);
        faults.push(fault.meaning(spec.post_complete_delay.strip_prefix('-')));
    }
    faults
}

fn version_source(plan: &Plan) -> Option<Fault> {
    let channel = Some(&plan.spec.channel).filter(|_| plan.spec.version.is_empty())?;
    if channel.is_empty() {
        return Some(Fault::new(Suc, "spec.version", Problem::NoVersion));
    }
    let (scheme, rest) = channel.split_once("://").unwrap_or_default();
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_url = meant::respelled(scheme, &["http", "https"]).is_some_and(|known| known.len() == scheme.len())
        && !host.is_empty()
        && !host.contains(' ')
        && !channel.contains(|c: char| c.is_ascii_control());
    (!is_url).then(|| Fault::new(Suc, "spec.channel", Problem::NoUrl))
}

fn selectors(plan: &Plan) -> Vec<Fault> {
    let pods = plan.spec.drain.as_ref().and_then(|drain| drain.pod_selector.as_ref());
    let selectors = [("spec.nodeSelector", plan.spec.node_selector.as_ref()), ("spec.drain.podSelector", pods)];
    let faults = selectors.into_iter().filter_map(|(field, selector)| {
        let selector = selector?;
        let problem = Problem::InvalidSelector(selector.fault()?);
        Some(Fault::new(Suc, field, problem).meaning(respell_operators(selector)))
    });
    faults.collect()
}

fn respell_operators(selector: &Selector) -> Option<Selector> {
    let mut fixed = selector.clone();
    for term in &mut fixed.match_expressions {
        term.operator = match meant::respelled(&term.operator, &["Equal", "Equals", "=", "=="]) {
            Some(_) => "In".into(),
            None => meant::respelled(&term.operator, &["In", "NotIn", "Exists", "DoesNotExist"])?.into(),
        };
    }
    fixed.fault().is_none().then_some(fixed)
}

fn window(plan: &Plan) -> Vec<Fault> {
    let window = &plan.spec.window;
    let mut faults = Vec::new();
    if !window.is_object() {
        return faults;
    }
    let days: Vec<&str> =
        window["days"].as_array().into_iter().flatten().map(string).filter(|day| !day.is_empty()).collect();
    if let Some(day) = days.iter().find(|day| weekday(day).is_none()) {
        faults.push(Fault::new(Suc, "spec.window.days", Problem::UnknownDay((*day).into())));
    } else if days.is_empty() {
        faults.push(Fault::new(Window, "spec.window.days", Problem::NoDays).meaning(Some(DAYS)));
    }
    let zone = string(&window["timeZone"]);
    if time_zone(zone).is_none() {
        faults.push(Fault::malformed(Suc, "spec.window.timeZone", zone, Form::TimeZone).meaning(meant::zone(zone)));
    }
    let [start, end] = [("startTime", "00:00"), ("endTime", "23:59:59")].map(|(name, default)| {
        let text = string(&window[name]);
        let time = time_of_day(text);
        if time.is_none() {
            let fault = Fault::malformed(Suc, format!("spec.window.{name}"), text, Form::Time);
            faults.push(fault.meaning(if text.is_empty() { Some(default.into()) } else { meant::time(text) }));
        }
        time
    });
    if let Some(Ok(read)) = planwatch_suc::Window::of(plan).filter(|_| start == end) {
        let (time, zone) = (start.unwrap_or_default(), read.zone().iana_name().unwrap_or("UTC"));
        let problem = Problem::WindowOfOneSecond { time, zone: zone.into() };
        let fault = Fault::new(Window, "spec.window.endTime", problem);
        faults.push(fault.meaning((start == time_of_day("0")).then_some("23:59:59")));
    }
    faults
}

/// SUC reads each Secret that it hashes. planwatch reads none, so only SUC's word confirms that they exist.
fn secrets(rollout: &Rollout) -> Vec<Fault> {
    let plan = rollout.plan;
    let names = hash::hashed_secrets(&plan.spec);
    let has_answered = plan.condition("Validated").is_some_and(|validated| validated.is_true() || validated.is_false());
    if !names.is_empty() && !has_answered {
        let why = not_checked::unconfirmed_secrets(&names);
        rollout.unknowns.add(Unknown::of_plan("Secrets", why));
    }
    let hashed = plan.spec.secrets.iter().enumerate().filter(|(_, secret)| !secret.ignore_updates);
    let impossible = hashed.filter(|(_, secret)| !is_subdomain(&secret.name));
    impossible
        .map(|(index, secret)| {
            Fault::malformed(Suc, format!("spec.secrets.{index}.name"), &secret.name, Form::Subdomain)
        })
        .collect()
}
