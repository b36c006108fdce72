//! The pod that SUC would build, for admission to judge. It has no command, argument or env, which may be secret.

use serde_json::{Value, json};

use crate::job::{secret_mount, secret_volume, step_images};
use crate::model::{PlanContainer, Step, UpgradeJob, label};
use crate::selection::Selected;
use crate::state::PlanState;

/// The pod for the first node that is left. There is none while the upgrade's image is not known.
pub fn upgrade_pod(state: &PlanState) -> Option<Value> {
    let (plan, spec, images) = (state.plan, &state.plan.spec, step_images(state.plan));
    let image = |step: Step| images.iter().find(|(own, _)| *own == step).map(|(_, image)| image.as_str());
    let (upgrade_image, node) = (image(Step::Upgrade)?, state.remaining().next());
    let host_process = node
        .filter(|node| node.windows)
        .map(|_| json!({ "windowsOptions": { "hostProcess": true, "runAsUserName": "NT AUTHORITY\\SYSTEM" } }));

    let mut before = Vec::new();
    if let Some(prepare) = &spec.prepare {
        let context = host_process.as_ref().unwrap_or(&prepare.security_context);
        before.push(container(state, "prepare", image(Step::Prepare)?, prepare, context));
    }
    if spec.cordon || spec.drain.is_some() {
        // A guess at SUC's kubectl image could meet a policy that the real one does not.
        let windows = node.is_some_and(|node| node.windows);
        let image =
            kubectl_images(state).find(|(.., own)| *own == windows).map_or(upgrade_image, |(_, image, _)| image);
        let name = if spec.drain.is_some() { "drain" } else { "cordon" };
        before.push(container(state, name, image, &spec.upgrade, host_process.as_ref().unwrap_or(&Value::Null)));
    }
    let privileged = json!({ "privileged": true, "capabilities": { "add": ["CAP_SYS_BOOT"] } });
    let own = Some(&spec.upgrade.security_context).filter(|own| !own.is_null());
    let context = own.or(host_process.as_ref()).unwrap_or(&privileged);

    let name = format!("apply-{}-dry-run", plan.name());
    let hostname = node.and_then(|node| node.view.hostname).unwrap_or("node");
    let term = json!({ "matchExpressions": [{ "key": label::HOSTNAME, "operator": "In", "values": [hostname] }] });
    let owner = json!({ "apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": true,
        "uid": "00000000-0000-0000-0000-000000000000" });
    let cordon = json!({ "key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule" });
    let tolerations: Vec<Value> =
        [cordon].into_iter().chain(spec.tolerations.iter().map(|toleration| json!(toleration))).collect();
    Some(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "labels": labels(state, node), "ownerReferences": [owner] },
        "spec": {
            "hostIPC": true,
            "hostPID": true,
            "hostNetwork": true,
            "dnsPolicy": "ClusterFirstWithHostNet",
            "restartPolicy": "Never",
            "serviceAccountName": spec.service_account_name,
            "priorityClassName": spec.priority_class_name,
            "imagePullSecrets": spec.image_pull_secrets,
            "affinity": { "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [term] } } },
            "tolerations": tolerations,
            "volumes": volumes(state),
            "initContainers": before,
            "containers": [container(state, "upgrade", upgrade_image, &spec.upgrade, context)],
        },
    }))
}

/// Each image of the cordon or drain, and whether it is for Windows: that of the Jobs, or else of SUC's settings.
pub fn kubectl_images<'a>(state: &PlanState<'a>) -> impl Iterator<Item = (Step, &'a str, bool)> {
    let facts = state.facts;
    let shown = state.jobs.iter().filter_map(move |&job| {
        let mut containers = job.spec.template.spec.init_containers.iter();
        let kubectl = containers.find(|container| matches!(&*container.name, "cordon" | "drain"))?;
        let windows = facts.node(job.node()).is_some_and(|node| node.windows);
        Some((Step::of_container(&kubectl.name), kubectl.image.as_str(), windows))
    });
    let mut images: Vec<_> = shown.collect();
    let step = Step::of_container(if state.plan.spec.drain.is_some() { "drain" } else { "cordon" });
    for windows in [false, true] {
        let is_needed = state.remaining().any(|node| node.windows == windows) || (!windows && facts.nodes.is_empty());
        if is_needed && !images.iter().any(|(.., own)| *own == windows) {
            images.extend(state.settings().and_then(|own| own.kubectl_image(windows)).map(|own| (step, own, windows)));
        }
    }
    images.into_iter()
}

fn labels(state: &PlanState, node: Option<Selected>) -> Value {
    let plan = state.plan;
    let mut labels = json!({
        label::CONTROLLER: "system-upgrade-controller",
        label::PLAN: plan.name(),
        "upgrade.cattle.io/exclusive": plan.spec.exclusive.to_string(),
        "upgrade.cattle.io/node": node.map_or("node", Selected::name),
        "upgrade.cattle.io/version": plan.version(),
        plan.hash_label(): plan.hash().unwrap_or_default(),
    });
    for (key, value) in plan.metadata.labels.iter().filter(|(key, _)| !key.contains("cattle.io/")) {
        labels[key] = json!(value);
    }
    labels
}

fn volumes(state: &PlanState) -> Vec<Value> {
    let spec = &state.plan.spec;
    let own_labels = json!({ "path": "labels", "fieldRef": { "fieldPath": "metadata.labels" } });
    let mut volumes = vec![
        json!({ "name": "host-root", "hostPath": { "path": "/", "type": "Directory" } }),
        json!({ "name": "pod-info", "downwardAPI": { "items": [own_labels] } }),
    ];
    let secrets = spec.secrets.iter();
    volumes.extend(secrets.map(|own| json!({ "name": secret_volume(own), "secret": { "secretName": own.name } })));
    volumes
        .extend(spec.upgrade.volumes.iter().map(|own| json!({ "name": own.name, "hostPath": { "path": own.source } })));
    volumes
}

fn container(state: &PlanState, name: &str, image: &str, step: &PlanContainer, context: &Value) -> Value {
    let mut mounts = vec![
        json!({ "name": "host-root", "mountPath": "/host" }),
        json!({ "name": "pod-info", "mountPath": "/run/system-upgrade/pod", "readOnly": true }),
    ];
    for secret in &state.plan.spec.secrets {
        mounts.push(json!({ "name": secret_volume(secret), "mountPath": secret_mount(secret), "readOnly": true }));
    }
    mounts.extend(step.volumes.iter().map(|own| json!({ "name": own.name, "mountPath": own.destination })));
    let policy = state.settings().and_then(|settings| settings.pull_policy()).unwrap_or("Always");
    json!({ "name": name, "image": image, "imagePullPolicy": policy, "securityContext": context, "volumeMounts": mounts })
}
