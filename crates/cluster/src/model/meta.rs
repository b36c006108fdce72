//! What every object has: a name, labels, owners and conditions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api_structs;
use crate::key::Key;
use crate::model::map::SmallMap;
use crate::model::node_args::NodeArgs;

pub type Labels = SmallMap<String>;

/// Label keys with a meaning to Kubernetes.
pub mod label {
    pub const HOSTNAME: &str = "kubernetes.io/hostname";
    pub const OS: &str = "kubernetes.io/os";
    pub const NAMESPACE: &str = "kubernetes.io/metadata.name";
    pub const ROLE: &str = "node-role.kubernetes.io/";
    pub const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
    pub const MASTER: &str = "node-role.kubernetes.io/master";
    pub const ETCD: &str = "node-role.kubernetes.io/etcd";
    pub const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";
}

api_structs! {
    pub struct Meta {
        pub name: String,
        pub namespace: String,
        pub uid: String,
        pub generation: Option<i64>,
        pub labels: Labels,
        #[serde(rename = "annotations", skip_serializing_if = "NodeArgs::is_absent")]
        pub node_args: NodeArgs,
        pub owner_references: Vec<Owner>,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
        pub finalizers: Vec<String>,
    }

    /// A field of which only the presence matters.
    pub struct Present {}

    pub struct Resources {
        pub requests: SmallMap<Scalar>,
        pub limits: SmallMap<Scalar>,
    }

    pub struct Owner {
        pub kind: String,
        pub name: String,
        pub uid: String,
        pub controller: Option<bool>,
    }

    /// An object of which only the metadata matters.
    pub struct Named {
        pub metadata: Meta,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        pub kind: String,
        pub status: String,
        pub reason: String,
        pub message: String,
        pub last_transition_time: Option<Timestamp>,
        pub last_update_time: Option<Timestamp>,
    }
}

/// A value that the API takes as a number or as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number or a string")]
pub enum Scalar {
    Number(f64),
    Text(String),
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Only its name and namespace.
    #[must_use]
    pub fn identity(&self) -> Self {
        Self { name: self.name.clone(), namespace: self.namespace.clone(), ..Self::default() }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }

    /// The object that generates this one, and would overwrite an edit of it.
    pub fn owner(&self) -> Option<&Owner> {
        self.controller().or(self.owner_references.first())
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Whether a reference means this object, and not an earlier one of the same name.
    pub fn is(&self, name: &str, uid: &str) -> bool {
        self.name == name && (uid.is_empty() || self.uid.is_empty() || self.uid == uid)
    }
}

pub fn condition<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.kind == kind)
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }

    pub fn redact(&mut self) {
        crate::redact::in_place(&mut self.message);
    }

    /// The condition in its owner's words, without its times.
    pub fn quote(&self) -> String {
        let why: Vec<&str> =
            [&self.reason, &self.message].into_iter().filter(|s| !s.is_empty()).map(|s| &**s).collect();
        let why = if why.is_empty() { String::new() } else { format!(" ({})", why.join(": ").trim_end_matches('.')) };
        format!("{}={}{why}", self.kind, self.status)
    }
}

impl Scalar {
    /// The value as a resource quantity, in thousandths and rounded up, as the scheduler counts CPU.
    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates, far above any real quantity")]
    pub fn milli(&self) -> Option<i128> {
        const SUFFIXES: [(&str, f64); 15] = [
            ("Ki", 1024.0),
            ("Mi", 1_048_576.0),
            ("Gi", 1_073_741_824.0),
            ("Ti", 1_099_511_627_776.0),
            ("Pi", 1_125_899_906_842_624.0),
            ("Ei", 1_152_921_504_606_846_976.0),
            ("n", 1e-9),
            ("u", 1e-6),
            ("m", 1e-3),
            ("k", 1e3),
            ("M", 1e6),
            ("G", 1e9),
            ("T", 1e12),
            ("P", 1e15),
            ("E", 1e18),
        ];
        let value = match self {
            Self::Number(number) => *number,
            Self::Text(text) => {
                let suffixed = SUFFIXES.iter().find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, *scale)));
                let (digits, scale) = suffixed.unwrap_or((text, 1.0));
                digits.parse::<f64>().ok()? * scale
            }
        };
        // The subtraction keeps binary rounding from turning 100m into 101m.
        Some((value.clamp(0.0, 1e21) * 1000.0 - 1e-6).ceil() as i128)
    }
}
