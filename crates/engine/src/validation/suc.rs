//! What SUC itself refuses, as it validates a Plan, resolves its version and selects its nodes.

use planwatch_cluster::{Unknown, text};
use planwatch_suc::{DAYS, go_duration, hash, time_of_day, time_zone, weekday};
use serde_json::json;

use crate::causes::cause::Receiver::Suc;
use crate::causes::cause::Receiver::Window;
use crate::model::{MOST_LABEL_BYTES, Plan, Selector, is_subdomain};
use crate::report::fix::Fix;
use crate::rollout::base::Rollout;
use crate::validation::fault::{Fault, quoted};
use crate::validation::meant;
use crate::validation::names::SUBDOMAIN;
use crate::validation::subject::{Subject, string};

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let (plan, spec) = (subject.plan, &subject.plan.spec);
    let mut faults = [selectors(plan), window(plan), secrets(rollout)].concat();
    faults.extend(version_source(plan));
    if plan.name().len() > MOST_LABEL_BYTES {
        let problem = format!("goes into a label, which holds {MOST_LABEL_BYTES} characters");
        faults.push(Fault::new(
            Suc,
            "metadata.name",
            problem,
            "Delete the Plan, and make it again with a shorter name",
        ));
    }
    if spec
        .drain
        .as_ref()
        .is_some_and(|drain| drain.delete_local_data.is_some() && drain.delete_emptydir_data.is_some())
    {
        let advice = "Remove spec.drain.deleteLocalData";
        let fault = Fault::new(Suc, "spec.drain.deleteLocalData", "is set beside deleteEmptydirData", advice);
        faults.push(fault.patched(Some(Fix::spec(advice, [], json!({ "drain": { "deleteLocalData": null } })))));
    }
    if go_duration(&spec.post_complete_delay).is_some_and(|delay| delay.is_negative()) {
        let fault = Fault::new(Suc, "spec.postCompleteDelay", "is negative", "Remove the minus sign");
        faults.push(fault.meaning(spec.post_complete_delay.strip_prefix('-')));
    }
    faults
}

fn version_source(plan: &Plan) -> Option<Fault> {
    let channel = Some(&plan.spec.channel).filter(|_| plan.spec.version.is_empty())?;
    if channel.is_empty() {
        let advice = "Write the version to upgrade to, or a channel's URL in spec.channel";
        return Some(Fault::new(Suc, "spec.version", "is missing, and so is spec.channel", advice));
    }
    let (scheme, rest) = channel.split_once("://").unwrap_or_default();
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_url = meant::respelled(scheme, &["http", "https"]).is_some_and(|known| known.len() == scheme.len())
        && !host.is_empty()
        && !host.contains(' ')
        && !channel.contains(|c: char| c.is_ascii_control());
    let advice = "Write the channel's whole URL, beginning with https://";
    (!is_url).then(|| Fault::new(Suc, "spec.channel", "is no HTTP or HTTPS URL", advice))
}

fn selectors(plan: &Plan) -> Vec<Fault> {
    let pods = plan.spec.drain.as_ref().and_then(|drain| drain.pod_selector.as_ref());
    let selectors = [("spec.nodeSelector", plan.spec.node_selector.as_ref()), ("spec.drain.podSelector", pods)];
    let faults = selectors.into_iter().filter_map(|(field, selector)| {
        let selector = selector?;
        let problem = format!("is no valid selector: {}", selector.fault()?);
        let advice = "Write each term with a label's key, and either In or NotIn and a label's values, \
            or Exists or DoesNotExist and none";
        Some(Fault::new(Suc, field, problem, advice).meaning(respell_operators(selector)))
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
    let advice = "Write a list of days, such as `[saturday, sunday]`";
    if let Some(day) = days.iter().find(|day| weekday(day).is_none()) {
        faults.push(Fault::new(Suc, "spec.window.days", format!("cannot hold {}", quoted(day)), advice));
    } else if days.is_empty() {
        faults.push(
            Fault::new(Window, "spec.window.days", "is missing, which means no day at all", advice).meaning(Some(DAYS)),
        );
    }
    let zone = string(&window["timeZone"]);
    if time_zone(zone).is_none() {
        let wanted = "a name from the IANA database, in its own case, such as `Europe/Berlin` or `UTC`";
        faults.push(Fault::malformed(Suc, "spec.window.timeZone", zone, wanted).meaning(meant::zone(zone)));
    }
    let [start, end] = [("startTime", "00:00"), ("endTime", "23:59:59")].map(|(name, default)| {
        let text = string(&window[name]);
        let time = time_of_day(text);
        if time.is_none() {
            let fault =
                Fault::malformed(Suc, format!("spec.window.{name}"), text, "a time from \"00:00\" to \"23:59:59\"");
            faults.push(fault.meaning(if text.is_empty() { Some(default.into()) } else { meant::time(text) }));
        }
        time
    });
    if let Some(Ok(read)) = planwatch_suc::Window::of(plan).filter(|_| start == end) {
        let (time, zone) = (start.unwrap_or_default(), read.zone().iana_name().unwrap_or("UTC"));
        let problem =
            format!("equals startTime, so the window is only the second {time} {zone}, and SUC looks once a minute");
        let fault =
            Fault::new(Window, "spec.window.endTime", problem, "For the whole day write \"00:00\" and \"23:59:59\"");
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
        let why = format!("planwatch reads no Secret, and SUC has not confirmed {}", text::some(&names, 3));
        rollout.unknowns.add(Unknown::of_plan("Secrets", why));
    }
    let hashed = plan.spec.secrets.iter().enumerate().filter(|(_, secret)| !secret.ignore_updates);
    let impossible = hashed.filter(|(_, secret)| !is_subdomain(&secret.name));
    impossible
        .map(|(index, secret)| Fault::malformed(Suc, format!("spec.secrets.{index}.name"), &secret.name, SUBDOMAIN))
        .collect()
}
