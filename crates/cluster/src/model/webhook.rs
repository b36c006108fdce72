//! Admission webhooks, and the Services that lead to their pods. A webhook's URL and certificates are not read.

use crate::api_structs;
use crate::model::meta::{Labels, Meta, Present};
use crate::model::selector::Selector;

api_structs! {
    /// A `ValidatingWebhookConfiguration` or a `MutatingWebhookConfiguration`.
    pub struct WebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: String,
        pub client_config: WebhookClient,
        pub rules: Vec<WebhookRule>,
        pub failure_policy: String,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
        /// They are CEL expressions, which are not evaluated.
        pub match_conditions: Vec<Present>,
    }

    pub struct WebhookClient {
        pub service: Option<ServiceName>,
    }

    pub struct ServiceName {
        pub namespace: String,
        pub name: String,
    }

    pub struct WebhookRule {
        pub operations: Vec<String>,
        pub api_groups: Vec<String>,
        pub resources: Vec<String>,
        pub scope: String,
    }

    pub struct Service {
        pub metadata: Meta,
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        pub selector: Labels,
    }
}

impl WebhookConfiguration {
    /// Keeps only the webhooks that bear on a drain.
    pub fn prune(&mut self) {
        self.metadata = self.metadata.identity();
        self.webhooks.retain(|webhook| webhook.guards_pod_creation() || webhook.handles_evictions());
    }
}

impl Webhook {
    fn creation_rules(&self) -> impl Iterator<Item = &WebhookRule> {
        self.rules.iter().filter(|rule| {
            has(&rule.operations, &["CREATE", "*"]) && has(&rule.api_groups, &["", "*"]) && rule.scope != "Cluster"
        })
    }

    /// Whether the API server refuses the pods that it selects while it does not answer.
    pub fn guards_pod_creation(&self) -> bool {
        self.failure_policy != "Ignore" && self.creation_rules().any(|rule| has(&rule.resources, &["pods", "*", "*/*"]))
    }

    /// Whether it is made for evictions. A policy engine also sees them, among all resources, and moves no pod.
    pub fn handles_evictions(&self) -> bool {
        self.creation_rules().any(|rule| has(&rule.resources, &["pods/eviction"]) && !has(&rule.resources, &["*"]))
    }
}

fn has(values: &[String], any_of: &[&str]) -> bool {
    values.iter().any(|value| any_of.contains(&value.as_str()))
}
