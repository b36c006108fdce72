//! Events, as evidence of what happened to a pod that is gone or was never made.

use jiff::Timestamp;

use crate::api_structs;
use crate::model::meta::Meta;

api_structs! {
    /// Reads both `v1` and `events.k8s.io/v1`.
    pub struct Event {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: Involved,
        pub reason: String,
        #[serde(rename = "type")]
        pub severity: String,
        #[serde(alias = "reportingController")]
        pub reporting_component: String,
        #[serde(alias = "note")]
        pub message: String,
        #[serde(alias = "deprecatedFirstTimestamp")]
        pub first_timestamp: Option<Timestamp>,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Timestamp>,
    }

    pub struct Involved {
        pub kind: String,
        pub name: String,
        pub uid: String,
        pub field_path: String,
    }
}

impl Event {
    pub fn time(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.metadata.creation_timestamp)
    }

    /// The container that the kubelet is speaking of.
    pub fn container(&self) -> Option<&str> {
        self.involved_object.field_path.split_once('{')?.1.strip_suffix('}')
    }

    /// The pod that a Job has made. This is the only link left between the two once the pod is deleted.
    pub fn created_pod(&self) -> Option<&str> {
        self.message.strip_prefix("Created pod: ")
    }
}
