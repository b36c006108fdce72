//! The containers of an upgrade pod, and what they mount.

use serde_json::{Value, json};

use super::CONTROLLER_LABEL;
use crate::json::Json;

pub const KUBECTL_IMAGE: &str = "rancher/kubectl:v1.30.3";

pub(super) fn before_upgrade(plan: &Value, node: &Value) -> Vec<Value> {
    let spec = &plan["spec"];
    let kubectl = |verb: &str, options: Vec<String>| {
        let args = [vec![verb.to_owned(), node.name().to_owned()], options].concat();
        container(plan, verb, &json!({"image": KUBECTL_IMAGE, "args": args, "volumes": spec["upgrade"]["volumes"]}))
    };
    let mut steps = Vec::new();
    if spec["prepare"].is_object() {
        steps.push(container(plan, "prepare", &spec["prepare"]));
    }
    if spec["drain"].is_object() {
        steps.push(kubectl("drain", drain_options(&spec["drain"])));
    } else if spec["cordon"] == true {
        steps.push(kubectl("cordon", Vec::new()));
    }
    steps
}

pub(super) fn upgrade(plan: &Value) -> Value {
    let mut upgrade = container(plan, "upgrade", &plan["spec"]["upgrade"]);
    if upgrade["securityContext"].is_null() {
        upgrade["securityContext"] = json!({"privileged": true});
    }
    upgrade
}

/// Only the upgrade step's volumes are declared, also where `prepare` mounts others.
pub(super) fn volumes(plan: &Value) -> Vec<Value> {
    let own = plan["spec"]["upgrade"]["volumes"].items().iter();
    let own = own.map(|volume| json!({"name": volume["name"], "hostPath": {"path": volume["source"]}}));
    [json!({"name": "host-root", "hostPath": {"path": "/"}})].into_iter().chain(own).collect()
}

fn drain_options(drain: &Value) -> Vec<String> {
    let mut options = vec!["--pod-selector".to_owned(), format!("!{CONTROLLER_LABEL}")];
    let switches = [
        ("--ignore-daemonsets", drain["ignoreDaemonSets"] != false),
        ("--delete-emptydir-data", drain["deleteLocalData"] != false && drain["deleteEmptydirData"] != false),
        ("--force", drain["force"] == true),
        ("--disable-eviction=true", drain["disableEviction"] == true),
    ];
    options.extend(switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()));
    for (flag, field, unit) in [
        ("--timeout", "timeout", "ns"),
        ("--grace-period", "gracePeriod", ""),
        ("--skip-wait-for-delete-timeout", "skipWaitForDeleteTimeout", ""),
    ] {
        match &drain[field] {
            Value::String(text) => options.extend([flag.to_owned(), text.clone()]),
            Value::Number(number) => options.extend([flag.to_owned(), format!("{number}{unit}")]),
            _ => {}
        }
    }
    options
}

/// An image without a tag gets the Plan's version.
fn container(plan: &Value, name: &str, step: &Value) -> Value {
    let (image, version) = (step["image"].text(), plan["status"]["latestVersion"].text());
    let tagged = version.is_empty() || image.rsplit('/').next().is_some_and(|name| name.contains(':'));
    let image = if tagged { image.to_owned() } else { format!("{image}:{version}") };

    let about_pod = [("NODE_NAME", "spec.nodeName"), ("POD_NAME", "metadata.name"), ("POD_UID", "metadata.uid")];
    let mut env = Vec::from(about_pod.map(|(name, path)| {
        json!({"name": format!("SYSTEM_UPGRADE_{name}"), "valueFrom": {"fieldRef": {"fieldPath": path}}})
    }));
    env.extend_from_slice(step["envs"].items());
    let about_plan =
        [("NAME", plan.name()), ("LATEST_HASH", plan["status"]["latestHash"].text()), ("LATEST_VERSION", version)];
    env.extend(about_plan.map(|(name, value)| json!({"name": format!("SYSTEM_UPGRADE_PLAN_{name}"), "value": value})));

    let mut mounts = vec![json!({"name": "host-root", "mountPath": "/host"})];
    let own = step["volumes"].items().iter();
    mounts.extend(own.map(|volume| json!({"name": volume["name"], "mountPath": volume["destination"]})));
    json!({"name": name, "image": image, "command": step["command"], "args": step["args"], "env": env,
           "envFrom": step["envFrom"], "securityContext": step["securityContext"], "volumeMounts": mounts})
}
