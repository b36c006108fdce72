//! The sentences about a version's refused settings, risks and route.

use planwatch_cluster::model::Argument;
use planwatch_cluster::{Distribution, Minor, Release};
use planwatch_releases::{Refused, Risk, Verdict};

pub(super) fn refusal(setting: &Refused, target: Minor) -> String {
    let Refused { program, name, verdict, was_tried } = setting;
    let why = match verdict {
        Verdict::Removed if Argument::is_gate(name) => format!("the feature gate {name}, which has been removed"),
        Verdict::Removed => format!("the flag {name}, which has been removed"),
        Verdict::LockedTo(value) => format!("the feature gate {name}={}, which is locked to {value}", !value),
        Verdict::NotAlone(value) => format!("{value} as the only value of {name}"),
    };
    let evidence = if *was_tried { "" } else { " This is known from its source or release notes, and was not tried." };
    format!("In {target}, {program} does not start with this node's arguments: they have {why}.{evidence}")
}

pub(super) fn correction(setting: &Refused, distribution: Distribution) -> String {
    let Refused { program, name, verdict, .. } = setting;
    let (name, service) = (name.trim_start_matches('-'), command(distribution));
    let change = match verdict {
        Verdict::NotAlone(value) => format!("Replace {value}, or add a second value, in {name}"),
        _ => format!("Remove {name} from {program}-arg"),
    };
    format!(
        "{change} in the node's configuration (usually /etc/rancher/{service}/config.yaml), and restart {service} \
         before the upgrade"
    )
}

pub(super) fn risk(id: &str) -> String {
    let known = Risk::find(id).map(|risk| format!(" {} See {}", risk.summary, risk.source));
    format!("Risk {id}:{}", known.unwrap_or_default())
}

pub(super) fn route(stops: &[Release]) -> String {
    stops.iter().map(ToString::to_string).collect::<Vec<_>>().join(", then ")
}

pub(super) fn command(distribution: Distribution) -> &'static str {
    match distribution {
        Distribution::K3s => "k3s",
        Distribution::Rke2 => "rke2",
    }
}
