//! One pod's way through its containers, and what those containers would have done.

use anyhow::Result;
use serde_json::{Value, json};

use super::Behaviour;
use crate::{
    api::{Api, Kind, NODE, PLAN, POD},
    json::{Json, now},
    objects::CONTROL_PLANE,
};

pub(super) fn advance(api: &Api, pod: &Value, behaviour: &mut Behaviour) -> Result<()> {
    if *behaviour == Behaviour::Dead {
        return Ok(());
    }
    let finished = matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed");
    if finished && pod.is_deleting() {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
        return api.delete_with(POD, pod.name(), &options);
    }
    let mut run = Run::of(pod);
    let Some(step) = run.current().filter(|_| !finished) else { return Ok(()) };
    let is_main = step >= run.inits;

    if pod.is_deleting() {
        run.exit(step, 143);
    } else if *behaviour == Behaviour::FailMount {
        return fail_mount(api, pod);
    } else if run.states[step]["running"].is_null() {
        let last = if is_main { run.states.len() } else { step + 1 };
        run.states[step..last].fill(json!({"running": {"startedAt": now()}}));
    } else if (is_main && (*behaviour == Behaviour::Hold || pod["spec"]["restartPolicy"] == "Always"))
        || (*behaviour == Behaviour::HoldDrain && run.containers[step]["name"] == "drain")
    {
        return Ok(());
    } else if is_main && *behaviour == Behaviour::Fail {
        run.exit(step, 1);
    } else if is_main && *behaviour == Behaviour::FailOnce {
        run.exit(step, 1);
        write(api, &run)?;
        *behaviour = Behaviour::Succeed;
        return Ok(());
    } else if perform(api, pod, run.containers[step])? {
        run.exit(step, 0);
    } else {
        return Ok(());
    }
    write(api, &run)
}

fn fail_mount(api: &Api, pod: &Value) -> Result<()> {
    const CORE_EVENT: Kind = Kind::namespaced("/api/v1", "events");
    if api.get(CORE_EVENT, pod.name())?.is_object() {
        return Ok(());
    }
    let own = &pod["metadata"];
    let about = json!({"kind": "Pod", "name": own["name"], "namespace": own["namespace"], "uid": own["uid"]});
    let event = json!({"metadata": {"name": pod.name()}, "involvedObject": about, "type": "Warning",
                       "reason": "FailedMount", "message": "MountVolume.SetUp failed", "lastTimestamp": now()});
    api.create(CORE_EVENT, &event).map(drop)
}

fn write(api: &Api, run: &Run) -> Result<()> {
    let version = &run.pod["metadata"]["resourceVersion"];
    let patch = json!({"metadata": {"resourceVersion": version}, "status": run.status()});
    api.patch(POD, &format!("{}/status", run.pod.name()), &patch).map(drop)
}

/// Does the container's work, and says whether it is done.
fn perform(api: &Api, pod: &Value, container: &Value) -> Result<bool> {
    let node = pod["spec"]["nodeName"].text();
    let (repository, tag) = container["image"].text().rsplit_once(':').unwrap_or_default();
    let upgrades_kubernetes = repository.ends_with("k3s-upgrade") || repository.ends_with("rke2-upgrade");
    let version = tag.replace("-k3s", "+k3s").replace("-rke2", "+rke2");
    match container["args"][0].text() {
        "cordon" | "drain" => {
            api.patch(NODE, node, &json!({"spec": {"unschedulable": true}}))?;
        }
        "prepare" if upgrades_kubernetes && container["args"][1].is_string() => {
            let awaited = api.get(PLAN, container["args"][1].text())?;
            let servers = api.select(NODE, CONTROL_PLANE)?;
            return Ok(awaited.is_object()
                && awaited["status"]["applying"].items().is_empty()
                && servers.iter().all(|server| server["status"]["nodeInfo"]["kubeletVersion"] == version));
        }
        _ if upgrades_kubernetes && container["name"] == "upgrade" => {
            api.patch(NODE, &format!("{node}/status"), &json!({"status": {"nodeInfo": {"kubeletVersion": version}}}))?;
        }
        _ => {}
    }
    Ok(true)
}

/// A pod's containers, the init containers first, each with its state.
struct Run<'a> {
    pod: &'a Value,
    containers: Vec<&'a Value>,
    states: Vec<Value>,
    inits: usize,
}

impl<'a> Run<'a> {
    fn of(pod: &'a Value) -> Self {
        let inits = pod["spec"]["initContainers"].items();
        let containers: Vec<_> = inits.iter().chain(pod["spec"]["containers"].items()).collect();
        let state = |container: &&Value| {
            ["initContainerStatuses", "containerStatuses"]
                .iter()
                .find_map(|list| pod["status"][list].find("name", container["name"].text()).get("state").cloned())
                .unwrap_or_else(|| json!({"waiting": {"reason": "PodInitializing"}}))
        };
        Self { pod, states: containers.iter().map(state).collect(), containers, inits: inits.len() }
    }

    fn current(&self) -> Option<usize> {
        self.states.iter().position(|state| state["terminated"]["exitCode"] != 0)
    }

    fn exit(&mut self, step: usize, code: u8) {
        let reason = if code == 0 { "Completed" } else { "Error" };
        let started = &self.states[step]["running"]["startedAt"];
        self.states[step] =
            json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": now()}});
    }

    fn phase(&self) -> &'static str {
        match self.current() {
            None => "Succeeded",
            Some(step) if self.states[step]["terminated"].is_object() => "Failed",
            Some(step) if step < self.inits => "Pending",
            Some(step) if self.states[step]["running"].is_null() => "Pending",
            Some(_) => "Running",
        }
    }

    fn status(&self) -> Value {
        let phase = self.phase();
        let statuses: Vec<_> = (self.containers.iter().zip(&self.states))
            .map(|(container, state)| {
                let running = state["running"].is_object();
                json!({"name": container["name"], "image": container["image"], "imageID": "", "state": state,
                       "restartCount": 0, "started": running, "ready": running && phase == "Running"})
            })
            .collect();
        let initialized = self.current().is_none_or(|step| step >= self.inits);
        let ready = phase == "Running";
        let conditions =
            [("PodScheduled", true), ("Initialized", initialized), ("ContainersReady", ready), ("Ready", ready)].map(
                |(kind, holds)| {
                    let (status, old) = (if holds { "True" } else { "False" }, self.pod.condition(kind));
                    if old["status"] == status {
                        old.clone()
                    } else {
                        json!({"type": kind, "status": status, "lastTransitionTime": now()})
                    }
                },
            );
        let (inits, mains) = statuses.split_at(self.inits);
        let start = self.pod["status"]["startTime"].as_str().map_or_else(now, String::from);
        json!({"phase": phase, "startTime": start, "conditions": conditions, "initContainerStatuses": inits, "containerStatuses": mains})
    }
}
