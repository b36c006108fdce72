//! A real Prometheus on loopback that scrapes the controller.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{Cluster, Controller, api::Api, install::tool, json::Json, process::Process, sandbox::free_port};

pub struct Prometheus {
    api: Api,
    _process: Process,
}

impl Prometheus {
    /// The target gets the `namespace` label that the Prometheus Operator gives it.
    pub fn start(cluster: &Cluster, controller: &Controller, rules: &str, honor_labels: bool) -> Result<Self> {
        let sandbox = cluster.sandbox();
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{
                "job_name": "planwatch", "honor_labels": honor_labels,
                "static_configs": [{"targets": [controller.address()], "labels": {"namespace": "planwatch"}}],
            }],
        });
        fs::write(sandbox.path("prometheus.yaml"), config.to_string())?;
        fs::write(sandbox.path("rules.yaml"), rules)?;
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = tool("prometheus")?;
        command.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", "--web.listen-address", &address]);
        let process = sandbox.spawn("prometheus", &mut command)?;
        // The JSON client serves any HTTP server that a kubeconfig names.
        let api = Api::connect(&cluster.kubeconfig_with("prometheus", &format!("http://{address}"), "")?)?;
        Ok(Self { api, _process: process })
    }

    /// The `data` that a path under `/api/v1` answers.
    pub fn get(&self, path: &str, parameters: &[(&str, &str)]) -> Result<Value> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let mut answer = self.api.send("GET", &format!("/api/v1/{path}?{query}"), &Value::Null)?;
        ensure!(answer["status"] == "success", "{answer}");
        Ok(answer["data"].take())
    }

    /// The samples that an expression has now.
    pub fn query(&self, expression: &str) -> Result<Vec<Value>> {
        Ok(self.get("query", &[("query", expression)])?["result"].items().to_vec())
    }
}
