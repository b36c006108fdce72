//! Room on a node: requests, pod slots and host ports.

use std::collections::BTreeMap;

use super::Why;
use crate::model::{Container, Node, Pod, PodSpec};

/// In thousandths, by resource.
type Amounts<'a> = BTreeMap<&'a str, i128>;

fn is_sidecar(container: &Container) -> bool {
    container.restart_policy == "Always"
}

/// What the scheduler reserves for a pod: the larger of its running containers and its hungriest init step.
fn requests(spec: &PodSpec) -> Amounts<'_> {
    fn add<'a>(total: &mut Amounts<'a>, container: &'a Container) {
        // A limit without a request is the request too.
        let own: BTreeMap<_, _> = container.resources.limits.iter().chain(&container.resources.requests).collect();
        for (name, quantity) in own {
            *total.entry(name).or_default() += quantity.milli().unwrap_or(0);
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
        *total.entry(name).or_default() += quantity.milli().unwrap_or(0);
    }
    total.insert("pods", 1000);
    total
}

fn show(resource: &str, milli: i128) -> String {
    const MEBIBYTE: i128 = 1000 << 20;
    match milli {
        _ if milli >= MEBIBYTE && resource != "cpu" => format!("{}Mi", milli / MEBIBYTE),
        _ if milli % 1000 == 0 => (milli / 1000).to_string(),
        _ => format!("{milli}m"),
    }
}

pub(super) fn shortages(spec: &PodSpec, node: &Node, others: &[&Pod]) -> Vec<Why> {
    let taken: Vec<Amounts> = others.iter().map(|pod| requests(&pod.spec)).collect();
    // A Node written by hand may have no status at all.
    let wanted = requests(spec).into_iter().filter(|(_, amount)| *amount > 0 && !node.status.allocatable.is_empty());
    let short = wanted.filter_map(|(name, amount)| {
        let free = node.allocatable(name).unwrap_or(0) - taken.iter().filter_map(|pod| pod.get(name)).sum::<i128>();
        (amount > free).then(|| match name {
            "pods" => "The node has no pod slot left.".into(),
            _ => format!("The pod requests {} of {name}, and {} is free.", show(name, amount), show(name, free.max(0))),
        })
    });
    short.map(|message| Why::new("InsufficientResources", message)).collect()
}

/// Port, protocol and address. An empty address is all of them.
fn host_ports(spec: &PodSpec) -> impl Iterator<Item = (i64, &str, &str)> {
    let running = spec.init_containers.iter().filter(|container| is_sidecar(container)).chain(&spec.containers);
    running.flat_map(|container| &container.ports).filter_map(|port| {
        let number = if port.host_port == 0 && spec.host_network { port.container_port } else { port.host_port };
        let protocol = if port.protocol.is_empty() { "TCP" } else { &port.protocol };
        (number > 0).then_some((number, protocol, if port.host_ip == "0.0.0.0" { "" } else { &port.host_ip }))
    })
}

pub(super) fn port_clashes(spec: &PodSpec, others: &[&Pod]) -> Vec<Why> {
    let clashes = host_ports(spec).filter_map(|(number, protocol, address)| {
        let clashes = |(n, p, a): (i64, &str, &str)| {
            (n, p) == (number, protocol) && (a == address || a.is_empty() || address.is_empty())
        };
        let holder = others.iter().find(|pod| host_ports(&pod.spec).any(clashes))?;
        Some(Why::new("HostPortInUse", format!("Pod {} has host port {number}/{protocol}.", holder.metadata.key())))
    });
    clashes.collect()
}
