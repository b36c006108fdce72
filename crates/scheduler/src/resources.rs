//! Host ports, and how to print an amount of a resource.

use planwatch_cluster::is_sidecar;
use planwatch_cluster::model::PodSpec;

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
    let running = spec.init_containers.iter().filter(|container| is_sidecar(container)).chain(&*spec.containers);
    running.flat_map(|container| &container.ports).filter_map(|port| {
        let number = if port.host_port == 0 && spec.host_network { port.container_port } else { port.host_port };
        let protocol = if port.protocol.is_empty() { "TCP" } else { &port.protocol };
        (number > 0).then_some((number, protocol, if port.host_ip == "0.0.0.0" { "" } else { &port.host_ip }))
    })
}

pub(super) fn clash(one: HostPort, other: HostPort) -> bool {
    (one.0, one.1) == (other.0, other.1) && (one.2 == other.2 || one.2.is_empty() || other.2.is_empty())
}
