//! What an evaluation would like to know beyond what is always read.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::key::Key;
use crate::kinds::Kind;
use crate::model::{SettingValues, settings_of_config_map};
use crate::needs::access::Access;
use crate::needs::logs::{LogSource, log_tail};
use crate::needs::probes::{Probe, Probed};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Need {
    /// What only `--probe` asks. No snapshot keeps it.
    #[serde(skip)]
    Probe(Probe),
    /// Objects that are not always read: pods, budgets, workloads and volumes.
    List(Kind, Scope),
    /// How full each node is. It takes the list of every pod, which a caller may find too dear for this alone.
    Occupancy,
    /// Whether a ServiceAccount has a permission.
    Access(Access),
    /// The last lines that a container printed.
    Log(LogSource),
    /// SUC's settings in this ConfigMap. ConfigMaps are never listed.
    Settings { namespace: String, name: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    Cluster,
    Namespace(String),
    /// The pods that are bound to a node.
    Node(String),
}

impl Need {
    pub fn settings(Key { namespace, name }: Key) -> Self {
        Self::Settings { namespace, name }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Probe(probe) => probe.fmt(f),
            Self::List(kind, Scope::Cluster) => write!(f, "the cluster's {}", kind.plural()),
            Self::List(kind, Scope::Namespace(name)) => write!(f, "the {} of namespace {name}", kind.plural()),
            Self::List(kind, Scope::Node(name)) => write!(f, "the {} on node {name}", kind.plural()),
            Self::Settings { namespace, name } => write!(f, "ConfigMap {namespace}/{name}"),
            Self::Occupancy => f.write_str("the pods on each node"),
            Self::Log(source) => write!(f, "the log of pod {}/{}", source.namespace, source.pod),
            Self::Access(access) => write!(f, "whether ServiceAccount {} may {}", access.account, access.right),
        }
    }
}

/// What came of a [`Need`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    #[serde(skip)]
    Probed(Probed),
    /// The objects were fetched.
    Listed,
    /// The verdict of an access review.
    Allowed(bool),
    /// Made by [`Answer::tail`].
    Log(Vec<String>),
    /// Made by [`Answer::settings`].
    Settings(SettingValues),
    /// It cannot be had, for this reason.
    Unavailable(String),
}

impl Answer {
    /// SUC's settings in a ConfigMap, given as JSON.
    pub fn settings(config_map: &str) -> Self {
        let malformed = || Self::Unavailable("a value in SUC's ConfigMap is not a string".into());
        settings_of_config_map(config_map).map_or_else(malformed, Self::Settings)
    }

    /// The last lines of a log, as plain text of a bounded size, whatever the bytes are.
    pub fn tail(log: &[u8]) -> Self {
        Self::Log(log_tail(&String::from_utf8_lossy(log)))
    }
}
