//! What passes the Job API, and keeps a step's container from starting.

use planwatch_cluster::{Distribution, ImageReference, Unknown};
use planwatch_suc::Selected;

use crate::causes::cause::Receiver::Kubelet;
use crate::causes::problem::{Form, Problem};
use crate::model::{PlanContainer, PlanSpec};
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::subject::{Subject, items, string};
use crate::wording::not_checked;

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (step, container) in subject.steps() {
        faults.extend(image(step, &container.image));
        faults.extend(security(step, container));
        for (index, env) in container.envs.iter().enumerate() {
            let name = string(&env.value_from["resourceFieldRef"]["containerName"]);
            if !name.is_empty() && !has_container(&subject.plan.spec, name) {
                let field = format!("{step}.envs.{index}.valueFrom.resourceFieldRef.containerName");
                faults.push(Fault::new(Kubelet, field, Problem::NoSuchContainer(name.into())));
            }
        }
        // One upgraded node shows that the step can start.
        for why in doubts(step, container).into_iter().filter(|_| !rollout.nodes().any(Selected::is_upgraded)) {
            rollout.unknowns.add(Unknown::of_plan("InvalidPlan", why));
        }
    }
    faults
}

fn has_container(spec: &PlanSpec, name: &str) -> bool {
    match name {
        "prepare" => spec.prepare.is_some(),
        "cordon" => spec.cordon && spec.drain.is_none(),
        "drain" => spec.drain.is_some(),
        _ => name == "upgrade",
    }
}

fn image(step: &str, image: &str) -> Option<Fault> {
    let why = ImageReference::parse(image).err().filter(|_| !image.is_empty())?;
    let bare = image.trim().trim_start_matches("https://").trim_start_matches("http://").replace('+', "-");
    // A tag keeps its case.
    let (name, tag) = bare.split_at(bare.rfind(':').filter(|at| !bare[*at..].contains('/')).unwrap_or(bare.len()));
    let meant = Some(format!("{}{tag}", name.to_lowercase())).filter(|meant| ImageReference::parse(meant).is_ok());
    let problem = Problem::NoImageReference { image: image.into(), why };
    Some(Fault::new(Kubelet, format!("{step}.image"), problem).meaning(meant))
}

fn security(step: &str, container: &PlanContainer) -> Vec<Fault> {
    let context = &container.security_context;
    let mut faults = Vec::new();
    let by_image = context["runAsUser"].is_null() && Distribution::of_image(&container.image).is_some();
    if context["runAsNonRoot"] == true && (context["runAsUser"] == 0 || by_image) {
        let field = format!("{step}.securityContext.runAsNonRoot");
        faults.push(Fault::new(Kubelet, field, Problem::RunsAsRoot).meaning(Some(false)));
    }
    if context["seccompProfile"]["type"] == "Localhost" && context["seccompProfile"]["localhostProfile"] == "" {
        let field = format!("{step}.securityContext.seccompProfile.localhostProfile");
        faults.push(Fault::malformed(Kubelet, field, "", Form::ProfilePath));
    }
    faults
}

/// What the kubelet will ask for, and planwatch cannot see.
fn doubts(step: &str, container: &PlanContainer) -> Vec<String> {
    let keys =
        container.envs.iter().flat_map(|env| [&env.value_from["secretKeyRef"], &env.value_from["configMapKeyRef"]]);
    let whole = items("", &container.env_from).flat_map(|(_, source)| [&source["secretRef"], &source["configMapRef"]]);
    let needed = keys.chain(whole).filter(|source| source["optional"] != true);
    let mut names: Vec<&str> = needed.filter_map(|source| source["name"].as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let mut doubts = Vec::new();
    if !names.is_empty() {
        doubts.push(not_checked::sources_of_env(step, &names));
    }
    let context = &container.security_context;
    if context["runAsNonRoot"] == true
        && context["runAsUser"].is_null()
        && Distribution::of_image(&container.image).is_none()
    {
        doubts.push(not_checked::user_of_image(step));
    }
    doubts
}
