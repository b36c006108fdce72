//! How the CPU time of `check` grows when the cluster is ten times as large.

use std::io::Write;
use std::process::Command;

use anyhow::Result;
use planwatch_e2e::objects::{self, HOSTNAME};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::fleet;
use crate::measure::{Goals, command, cpu_by_turns};
use crate::mock::Mock;
use crate::shapes::{FULL, Shape};

const SHAPES: [Shape; 9] = [
    FULL,
    Shape { replicas: 1, ..FULL },
    Shape { replicas: 2, has_zone_spread: true, ..FULL },
    Shape { replicas: 3, has_volumes: true, ..FULL },
    Shape { replicas: 3, has_zone_spread: true, concurrency: 10, ..FULL },
    Shape { replicas: 2, has_spare_pool: true, ..FULL },
    Shape { replicas: 2, has_stalls: true, ..FULL },
    Shape { replicas: 2, percent_full: 90, has_zone_spread: true, ..FULL },
    Shape { replicas: 2, percent_full: 30, has_zone_spread: true, ..FULL },
];

pub fn run(goals: &mut Goals) -> Result<()> {
    let cluster = fleet::start_for_mocks()?;
    for shape in SHAPES {
        let (small, large) = (Mock::start(&cluster, shape, 60)?, Mock::start(&cluster, shape, 600)?);
        let checks = [command(&small.kubeconfig, &["check"])?, command(&large.kubeconfig, &["check"])?];
        judge(&format!("60 to 600 nodes, {shape}"), checks, shape.has_stalls.into(), 15.0, goals)?;
    }
    let (few, many) = (plans_in_one_file(60)?, plans_in_one_file(600)?);
    let check = |file: &NamedTempFile| {
        command(&cluster.kubeconfig(), &["check", "--offline", "-f", &file.path().to_string_lossy()])
    };
    judge("60 to 600 Plans in one file", [check(&few)?, check(&many)?], 1, 12.0, goals)
}

fn judge(what: &str, checks: [Command; 2], code: i32, most: f64, goals: &mut Goals) -> Result<()> {
    let [small, large] = cpu_by_turns(checks, code)?;
    let figure = format!("{:.1} times, {large:.2} s against {small:.3}", large / small);
    goals.judge(large / small <= most, what, &figure, &format!("at most {most} times"));
    Ok(())
}

/// One YAML file of Plans, each with a tainted node of its own, and so with a finding to point at its line.
fn plans_in_one_file(plans: usize) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    for name in (0..plans).map(|index| format!("pool-{index}")) {
        let labels = json!({HOSTNAME: name});
        let mut plan = objects::plan(&name, &json!({}));
        plan["spec"]["nodeSelector"] = json!({"matchLabels": labels});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}});
        writeln!(file, "---\n{plan:#}\n---\n{node:#}")?;
    }
    Ok(file)
}
