//! Why a node does not take a pod, and how to say so.

use planwatch_cluster::model::{Taint, Toleration, label};
use planwatch_cluster::{Facts, PodId};

use crate::resources::show;

#[derive(Clone, Debug, PartialEq)]
pub enum Objection<'a> {
    /// The part of the pod's node selector or node affinity that the node fails.
    Selector(String),
    Cordoned,
    Taint(&'a Taint),
    /// The node lacks this topology label, or has no pod that the affinity asks for in its domain.
    Affinity {
        key: &'a str,
        has_label: bool,
    },
    /// `own` tells the pod's term from the holder's.
    AntiAffinity {
        holder: PodId,
        key: &'a str,
        own: bool,
    },
    /// The node lacks this topology label, or its domain already holds `count` of the pods.
    Spread {
        key: &'a str,
        count: Option<i64>,
    },
    /// The volume to which a claim is bound cannot be used on the node.
    Volume {
        claim: &'a str,
        volume: &'a str,
    },
    /// A claim has no volume, and can get none there.
    Claim {
        claim: &'a str,
        why: &'static str,
    },
    /// The amounts are in thousandths.
    Shortage {
        resource: &'a str,
        wanted: i128,
        free: i128,
    },
    HostPort {
        holder: PodId,
        number: i64,
        protocol: &'a str,
    },
}

impl Objection<'_> {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Selector(_) => "NodeSelectorMismatch",
            Self::Cordoned => "Cordoned",
            Self::Taint(_) => "UntoleratedTaint",
            Self::Affinity { .. } => "PodAffinity",
            Self::AntiAffinity { .. } => "PodAntiAffinity",
            Self::Spread { .. } => "TopologySpread",
            Self::Volume { .. } => "VolumeNodeConflict",
            Self::Claim { .. } => "UnboundClaim",
            Self::Shortage { .. } => "InsufficientResources",
            Self::HostPort { .. } => "HostPortInUse",
        }
    }

    /// Whether it comes from the other pods, and so may end when they move.
    pub fn is_crowding(&self) -> bool {
        !matches!(
            self,
            Self::Selector(_)
                | Self::Cordoned
                | Self::Taint(_)
                | Self::Volume { .. }
                | Self::Claim { .. }
                | Self::Spread { count: None, .. }
        )
    }

    /// `tolerations` are the pod's as they were written.
    pub fn message(&self, facts: &Facts, tolerations: &[Toleration]) -> String {
        match *self {
            Self::Selector(ref term) => format!("The node does not match {term}."),
            Self::Cordoned => "The node is cordoned.".into(),
            Self::Taint(taint) => {
                format!(
                    "The pod does not tolerate the taint {taint}.{}",
                    near_miss(taint, tolerations).unwrap_or_default()
                )
            }
            Self::Affinity { key, has_label: false } => {
                format!("The node has no {key} label, which the pod's affinity needs.")
            }
            Self::Affinity { key, .. } => format!("No pod that its affinity asks for is on the same {key}."),
            Self::AntiAffinity { holder, key, own } => {
                let whose = if own { "Its own" } else { "That pod's" };
                format!("Pod {} is on the same {key}. {whose} anti-affinity forbids that.", facts.pods[holder].key())
            }
            Self::Spread { key, count: None } => {
                format!("The node has no {key} label, which the pod's topology spread needs.")
            }
            Self::Spread { key, count: Some(count) } => {
                format!("Its {key} already has {count} of these pods, and one more would pass the spread's maxSkew.")
            }
            Self::Volume { claim, volume } => {
                format!("Claim {claim} is bound to volume {volume}, which the node cannot reach.")
            }
            Self::Claim { claim, why } => format!("Claim {claim} {why}."),
            Self::Shortage { resource: "pods", .. } => "The node has no pod slot left.".into(),
            Self::Shortage { resource, wanted, free } => {
                format!(
                    "The pod requests {} of {resource}, and {} is free.",
                    show(resource, wanted),
                    show(resource, free.max(0))
                )
            }
            Self::HostPort { holder, number, protocol } => {
                format!("Pod {} has host port {number}/{protocol}.", facts.pods[holder].key())
            }
        }
    }
}

/// A sentence, with a space before it, on the toleration that was probably meant for this taint.
pub fn near_miss(taint: &Taint, tolerations: &[Toleration]) -> Option<String> {
    const SERVER_ROLES: [&str; 3] = [label::MASTER, label::CONTROL_PLANE, "node-role.kubernetes.io/controlplane"];
    let same_key = tolerations.iter().find(|near| near.key == taint.key).map(|near| match &*near.value {
        _ if near.accepts(&taint.value) => format!("has the effect {}, not {}", near.effect, taint.effect),
        "" => format!("has no value, so it does not match the value {}", taint.value),
        value if taint.value.is_empty() => format!("has the value {value}, and the taint has none"),
        value => format!("has the value {value}, not {}", taint.value),
    });
    if let Some(difference) = same_key {
        return Some(format!(" Its toleration of {} {difference}.", taint.key));
    }
    let renamed = |key: &str| SERVER_ROLES.contains(&key) && SERVER_ROLES.contains(&&*taint.key);
    let near = tolerations.iter().find(|near| renamed(&near.key) || near.key.eq_ignore_ascii_case(&taint.key))?;
    Some(format!(" It tolerates {}, which is not the same key.", near.key))
}
