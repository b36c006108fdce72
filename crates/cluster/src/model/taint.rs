//! Taints and tolerations, as the scheduler and the API server treat them.

use std::fmt;

use jiff::Timestamp;

use crate::api_structs;
use crate::model::selector::{is_key, is_value};

/// Taints that come and go with a node's health or its place in the cluster. A trailing `/` makes a prefix.
const LIFECYCLE: [&str; 17] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cluster.x-k8s.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/unregistered",
    "node.cilium.io/agent-not-ready",
    "cni.istio.io/not-ready",
    "ebs.csi.aws.com/agent-not-ready",
    "efs.csi.aws.com/agent-not-ready",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
    "weave.works/kured-node-reboot",
];

api_structs! {
    pub struct Taint {
        pub key: String,
        pub value: String,
        pub effect: String,
        pub time_added: Option<Timestamp>,
    }

    pub struct Toleration {
        #[serde(skip_serializing_if = "String::is_empty")]
        pub key: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        pub operator: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        pub value: String,
        #[serde(skip_serializing_if = "String::is_empty")]
        pub effect: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub toleration_seconds: Option<i64>,
    }
}

impl Taint {
    pub const CORDON: &str = "node.kubernetes.io/unschedulable";
    pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
    pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

    pub fn blocks(&self) -> bool {
        self.effect == "NoSchedule" || self.evicts()
    }

    pub fn evicts(&self) -> bool {
        self.effect == "NoExecute"
    }

    pub fn is_lifecycle(&self) -> bool {
        LIFECYCLE
            .iter()
            .any(|known| if known.ends_with('/') { self.key.starts_with(known) } else { self.key == *known })
    }

    /// Whether it says that the node is down.
    pub fn is_outage(&self) -> bool {
        [Self::NOT_READY, Self::UNREACHABLE].contains(&&*self.key)
    }

    /// Whether it keeps pods off and someone put it there to stay.
    pub fn is_lasting(&self) -> bool {
        self.blocks() && !self.is_lifecycle()
    }

    /// The toleration that admits this taint and no other.
    pub fn narrowest_toleration(&self) -> Toleration {
        let (key, value, effect) = (self.key.clone(), self.value.clone(), self.effect.clone());
        Toleration { key, operator: "Equal".into(), value, effect, toleration_seconds: None }
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl Toleration {
    pub fn exists(key: &str, effect: &str) -> Self {
        Self { key: key.into(), operator: "Exists".into(), effect: effect.into(), ..Self::default() }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.covers(&taint.key, &taint.effect) && self.accepts(&taint.value)
    }

    fn covers(&self, key: &str, effect: &str) -> bool {
        (self.key.is_empty() || self.key == key) && (self.effect.is_empty() || self.effect == effect)
    }

    pub fn accepts(&self, value: &str) -> bool {
        let numbers = || Some((value.parse::<i64>().ok()?, self.value.parse::<i64>().ok()?));
        match self.operator.as_str() {
            "Exists" => true,
            "" | "Equal" => self.value == value,
            "Gt" => numbers().is_some_and(|(taint, bound)| taint > bound),
            "Lt" => numbers().is_some_and(|(taint, bound)| taint < bound),
            _ => false,
        }
    }

    /// Whether it uses an operator that needs Kubernetes 1.35 and a feature gate.
    pub fn compares(&self) -> bool {
        matches!(self.operator.as_str(), "Gt" | "Lt")
    }

    /// Why the API server refuses a pod with this toleration, if it does.
    pub fn fault(&self) -> Option<&'static str> {
        let exists = self.operator == "Exists";
        let faults = [
            (!matches!(&*self.operator, "" | "Equal" | "Exists" | "Gt" | "Lt"), "the operator must be Equal or Exists"),
            (exists && !self.value.is_empty(), "Exists takes no value"),
            (!exists && self.key.is_empty(), "an empty key needs the operator Exists"),
            (!self.key.is_empty() && !is_key(&self.key), "the key is malformed"),
            (
                if self.compares() { self.value.parse::<i64>().is_err() } else { !is_value(&self.value) },
                "the value is malformed",
            ),
            (
                !matches!(&*self.effect, "" | "NoSchedule" | "PreferNoSchedule" | "NoExecute"),
                "the effect must be NoSchedule, PreferNoSchedule or NoExecute",
            ),
            (
                self.toleration_seconds.is_some() && self.effect != "NoExecute",
                "tolerationSeconds needs the effect NoExecute",
            ),
        ];
        faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::flow(self))
    }
}

/// A pod template's tolerations after admission, which lets every pod outlast a node's outage for five minutes.
pub fn admitted(mut tolerations: Vec<Toleration>) -> Vec<Toleration> {
    for key in [Taint::NOT_READY, Taint::UNREACHABLE] {
        if !tolerations.iter().any(|toleration| toleration.covers(key, "NoExecute")) {
            tolerations.push(Toleration { toleration_seconds: Some(300), ..Toleration::exists(key, "NoExecute") });
        }
    }
    tolerations
}

/// The taints that keep a pod with these tolerations off a node.
pub fn untolerated<'a>(taints: &'a [Taint], tolerations: &[Toleration]) -> impl Iterator<Item = &'a Taint> {
    taints.iter().filter(|taint| taint.blocks() && !tolerations.iter().any(|toleration| toleration.tolerates(taint)))
}
