use serde_json::Value;

use crate::causes::cause::Receiver::JobApi;
use crate::causes::problem::{Form, Problem};
use crate::model::{is_subdomain, label};
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::meant;
use crate::validation::names::steps_back;
use crate::validation::subject::{Subject, string};

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (step, container) in subject.steps().filter(|(_, container)| container.security_context.is_object()) {
        // On Windows SUC gives `prepare` a context of its own.
        if step == "spec.upgrade" || systems(rollout) != [true] {
            faults.extend(context(subject, &format!("{step}.securityContext"), &container.security_context));
        }
    }
    faults.extend(host_process(subject, rollout));
    faults
}

/// For each system among the selected nodes, whether it is Windows.
fn systems(rollout: &Rollout) -> Vec<bool> {
    let has =
        |windows: &bool| rollout.nodes().any(|node| (node.metadata.label(label::OS) == Some("windows")) == *windows);
    [false, true].into_iter().filter(has).collect()
}

fn context(subject: &Subject, field: &str, context: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    for name in ["runAsUser", "runAsGroup"] {
        if context[name].as_f64().is_some_and(|id| !(0.0..=f64::from(i32::MAX)).contains(&id)) {
            faults.push(Fault::malformed(JobApi, format!("{field}.{name}"), &context[name].to_string(), Form::Id));
        }
    }
    let adds_admin =
        context["capabilities"]["add"].as_array().is_some_and(|added| added.contains(&"CAP_SYS_ADMIN".into()));
    if context["allowPrivilegeEscalation"] == false && (context["privileged"] == true || adds_admin) {
        let fault =
            Fault::new(JobApi, format!("{field}.allowPrivilegeEscalation"), Problem::PrivilegedWithoutEscalation);
        faults.push(fault.meaning(Some(true)));
    }
    // Versions that lack one of these two fields drop it.
    if let Some(mount) = context["procMount"].as_str().filter(|mount| *mount != "Default" && subject.is_at_least(33)) {
        let fault = Fault::malformed(JobApi, format!("{field}.procMount"), mount, Form::Exactly("Default"));
        faults.push(fault.meaning(Some("Default")));
    }
    if context["appArmorProfile"].is_object() && subject.is_at_least(30) {
        let is_valid = |name: &str| (1..4096).contains(&name.len()) && name.trim() == name;
        faults.extend(profile(&format!("{field}.appArmorProfile"), &context["appArmorProfile"], is_valid));
    }
    if context["seccompProfile"].is_object() {
        let is_valid = |path: &str| !path.starts_with('/') && !steps_back(path);
        faults.extend(profile(&format!("{field}.seccompProfile"), &context["seccompProfile"], is_valid));
    }
    let windows = [
        ("gmsaCredentialSpecName", is_subdomain as fn(&str) -> bool, Form::Subdomain),
        ("gmsaCredentialSpec", |spec| (1..=65536).contains(&spec.len()), Form::CredentialSpec),
        ("runAsUserName", is_windows_user, Form::WindowsAccount),
    ];
    for (name, is_valid, wanted) in windows {
        if context["windowsOptions"][name].as_str().is_some_and(|value| !is_valid(value)) {
            faults.push(Fault::new(
                JobApi,
                format!("{field}.windowsOptions.{name}"),
                Problem::MalformedUnquoted(wanted),
            ));
        }
    }
    faults
}

fn profile(field: &str, profile: &Value, is_valid: fn(&str) -> bool) -> Option<Fault> {
    const TYPES: [&str; 3] = ["RuntimeDefault", "Unconfined", "Localhost"];
    let local = format!("{field}.localhostProfile");
    match (string(&profile["type"]), profile["localhostProfile"].as_str()) {
        (kind, _) if !TYPES.contains(&kind) => {
            let fault = Fault::malformed(JobApi, format!("{field}.type"), kind, Form::ProfileType);
            Some(fault.meaning(meant::respelled(kind, &TYPES)))
        }
        ("Localhost", name) => (!name.is_some_and(is_valid))
            .then(|| Fault::malformed(JobApi, local, name.unwrap_or_default(), Form::ProfileName)),
        (_, name) => name.map(|_| Fault::new(JobApi, local, Problem::NeedsLocalhost)),
    }
}

fn is_windows_user(name: &str) -> bool {
    let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
    let is_netbios = |own: &str| {
        (1..=15).contains(&own.chars().count()) && !own.starts_with('.') && !own.contains(|c| "/:*?\"<>|".contains(c))
    };
    domain.is_none_or(|domain| domain.len() < 256 && (is_netbios(domain) || is_subdomain(&domain.to_lowercase())))
        && user.len() <= 104
        && !user.chars().all(|c| c == '.' || c == ' ')
        && !user.contains(|c| "\"/\\:;|=,+*?<>@[]".contains(c))
        && !name.contains(|c: char| c.is_ascii_control())
}

/// Either all of a pod's containers are host processes or none is. SUC makes its own so on Windows, and only there.
fn host_process(subject: &Subject, rollout: &Rollout) -> Option<Fault> {
    let spec = &subject.plan.spec;
    let is_set = |context: &Value| context["windowsOptions"]["hostProcess"] == true;
    let (step, _) = subject.steps().filter(|(_, container)| container.security_context.is_object()).last()?;
    let is_mixed = |windows: &bool| {
        let upgrade = &spec.upgrade.security_context;
        let upgrade = if upgrade.is_object() { is_set(upgrade) } else { *windows };
        let prepare = spec.prepare.as_ref().map(|prepare| *windows || is_set(&prepare.security_context));
        let kubectl = (spec.cordon || spec.drain.is_some()).then_some(*windows);
        prepare.into_iter().chain(kubectl).any(|other| other != upgrade)
    };
    let systems = systems(rollout);
    let is_refused = if systems.is_empty() { [false, true].iter().all(is_mixed) } else { systems.iter().any(is_mixed) };
    is_refused.then(|| {
        Fault::new(JobApi, format!("{step}.securityContext.windowsOptions.hostProcess"), Problem::MixedHostProcess)
    })
}
