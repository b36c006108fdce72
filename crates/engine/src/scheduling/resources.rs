//! Room on a node: requests, pod slots and host ports.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::model::{Container, PodSpec};

/// In thousandths, by resource.
pub(crate) type Amounts = BTreeMap<Resource, i128>;

pub(crate) type Resource = Cow<'static, str>;

/// A resource's name, without a copy of the usual ones.
pub(super) fn resource(name: &str) -> Resource {
    ["cpu", "memory", "pods"].into_iter().find(|usual| *usual == name).map_or_else(|| name.to_owned().into(), Cow::from)
}

fn is_sidecar(container: &Container) -> bool {
    container.restart_policy == "Always"
}

/// What the scheduler reserves for a pod: the larger of its running containers and its hungriest init step.
pub(crate) fn requests(spec: &PodSpec) -> Amounts {
    fn add(total: &mut Amounts, container: &Container) {
        // A limit without a request is the request too.
        let own: BTreeMap<_, _> = container.resources.limits.iter().chain(&container.resources.requests).collect();
        for (name, quantity) in own {
            *total.entry(resource(name)).or_default() += quantity.milli().unwrap_or(0);
        }
    }
    let (mut total, mut steps) = (Amounts::new(), Vec::new());
    for container in &spec.init_containers {
        let mut step = total.clone();
        add(&mut step, container);
        if is_sidecar(container) { total = step } else { steps.extend(step) }
    }
    spec.containers.iter().for_each(|container| add(&mut total, container));
    for (name, amount) in steps {
        total.entry(name).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
    }
    for (name, quantity) in &spec.overhead {
        *total.entry(resource(name)).or_default() += quantity.milli().unwrap_or(0);
    }
    total.insert("pods".into(), 1000);
    total
}

pub(super) fn show(resource: &str, milli: i128) -> String {
    const MEBIBYTE: i128 = 1000 << 20;
    match milli {
        _ if milli >= MEBIBYTE && resource != "cpu" => format!("{}Mi", milli / MEBIBYTE),
        _ if milli % 1000 == 0 => (milli / 1000).to_string(),
        _ => format!("{milli}m"),
    }
}

/// Port, protocol and address. An empty address is all of them.
pub(super) type HostPort<'a> = (i64, &'a str, &'a str);

pub(super) fn host_ports(spec: &PodSpec) -> impl Iterator<Item = HostPort<'_>> {
    let running = spec.init_containers.iter().filter(|container| is_sidecar(container)).chain(&spec.containers);
    running.flat_map(|container| &container.ports).filter_map(|port| {
        let number = if port.host_port == 0 && spec.host_network { port.container_port } else { port.host_port };
        let protocol = if port.protocol.is_empty() { "TCP" } else { &port.protocol };
        (number > 0).then_some((number, protocol, if port.host_ip == "0.0.0.0" { "" } else { &port.host_ip }))
    })
}

pub(super) fn clash(one: HostPort, other: HostPort) -> bool {
    (one.0, one.1) == (other.0, other.1) && (one.2 == other.2 || one.2.is_empty() || other.2.is_empty())
}
