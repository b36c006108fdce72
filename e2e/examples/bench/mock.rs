//! An API server that lists a generated cluster from memory. Every other request goes to a real one.
//!
//! A real API server would take longer to admit so many objects than the whole benchmark takes.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use http::Uri;
use planwatch_e2e::Cluster;
use planwatch_e2e::api::{NODE, PLAN, REPORT};
use planwatch_e2e::json::Json;
use planwatch_e2e::proxy::Proxy;
use serde_json::json;

use crate::fleet::CANARY;
use crate::shapes::Shape;

#[derive(Default)]
struct Lists {
    /// By the plural of their kind, then by namespace.
    objects: HashMap<&'static str, BTreeMap<String, Vec<String>>>,
    /// The real API server's resourceVersion, from which a watch goes on.
    version: String,
    /// How often the last page of the pods has been read.
    pod_lists_read: AtomicUsize,
}

impl Lists {
    fn page(&self, uri: &Uri) -> Option<String> {
        let query: HashMap<_, _> = form_urlencoded::parse(uri.query()?.as_bytes()).collect();
        if ["watch", "labelSelector", "fieldSelector"].iter().any(|key| query.contains_key(*key)) {
            return None;
        }
        let (scope, plural) = uri.path().rsplit_once('/')?;
        let by_namespace = self.objects.get(plural)?;
        let all: Vec<&str> = match scope.split_once("/namespaces/") {
            Some((_, namespace)) => by_namespace.get(namespace)?.iter().map(String::as_str).collect(),
            None => by_namespace.values().flatten().map(String::as_str).collect(),
        };
        let number = |key: &str| query.get(key).and_then(|value| value.parse::<usize>().ok());
        let start = number("continue").unwrap_or(0);
        let end = number("limit").map_or(all.len(), |limit| all.len().min(start + limit));
        let mut metadata = json!({"resourceVersion": self.version});
        if end < all.len() {
            (metadata["continue"], metadata["remainingItemCount"]) = (end.to_string().into(), (all.len() - end).into());
        } else if plural == "pods" {
            self.pod_lists_read.fetch_add(1, Ordering::Relaxed);
        }
        Some(format!(r#"{{"metadata":{metadata},"items":[{}]}}"#, all[start..end].join(",")))
    }
}

pub struct Mock {
    pub kubeconfig: PathBuf,
    lists: Arc<Lists>,
    _proxy: Proxy,
}

impl Mock {
    /// Also has the cluster's Plan drain the nodes, as many at a time as the shape says.
    pub fn start(cluster: &Cluster, shape: Shape, nodes: usize) -> Result<Self> {
        let spec = json!({"drain": {"force": true}, "concurrency": shape.concurrency});
        cluster.api.patch(PLAN, CANARY, &json!({"spec": spec}))?;
        cluster.api.delete(REPORT, "")?;
        let version = cluster.api.select_whole(NODE, "")?["metadata"]["resourceVersion"].text().into();
        let mut lists = Lists { version, ..Lists::default() };
        shape.generate(nodes, |plural, object| {
            let namespace = object["metadata"]["namespace"].text().into();
            lists.objects.entry(plural).or_default().entry(namespace).or_default().push(object.to_string());
        });
        let (lists, proxy) = (Arc::new(lists), Proxy::start(cluster)?);
        let served = Arc::clone(&lists);
        proxy.answer_with(move |uri| served.page(uri));
        let name = format!("mock-{nodes}");
        Ok(Self { kubeconfig: cluster.kubeconfig_through(&name, &proxy.url)?, lists, _proxy: proxy })
    }

    pub fn lists_of_pods(&self) -> usize {
        self.lists.pod_lists_read.load(Ordering::Relaxed)
    }
}
