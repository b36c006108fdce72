//! A heartbeat from every node, faster than the API server can take them in on a small machine.
//!
//! Taking one in costs the API server far more than passing it on. So each node sends one the usual way, and then its
//! stored form from before that is put back straight into etcd. To a watch, that is one more heartbeat.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use planwatch_e2e::api::NODE;
use planwatch_e2e::json::Json;
use planwatch_e2e::{Cluster, Controller};
use serde_json::json;

use crate::measure::{Goals, seconds};
use crate::{fleet, stamp};

const EVALUATIONS: &str = "planwatch_evaluations_total";

pub fn run(cluster: &Cluster, controller: &Controller, nodes: usize, goals: &mut Goals) -> Result<()> {
    let (api, etcd) = (&cluster.api, cluster.etcd()?);
    let read = |index| {
        let key = BASE64_STANDARD.encode(format!("/registry/minions/{}", fleet::node_name(index)));
        let mut answer = etcd.send("POST", "/v3/kv/range", &json!({"key": key}))?;
        anyhow::Ok(json!({"request_put": {"key": key, "value": answer["kvs"][0]["value"].take()}}))
    };
    let stored = (0..nodes).map(read).collect::<Result<Vec<_>>>()?;
    let last_beat = || anyhow::Ok(api.get(NODE, &fleet::node_name(nodes - 1))?.condition("Ready").clone());
    let activity = || anyhow::Ok((controller.counter("planwatch_writes_total")?, controller.counter(EVALUATIONS)?));
    fleet::wait_for_quiet(cluster, controller)?;
    let (before, first_beat) = (activity()?, last_beat()?);

    let sending = seconds(|| {
        fleet::in_parallel(0..nodes, |index| {
            let status = json!({"status": {"conditions": fleet::conditions()}});
            api.patch(NODE, &format!("{}/status", fleet::node_name(index)), &status).map(drop)
        })
    })?;
    ensure!(last_beat()? != first_beat, "the heartbeats changed nothing");
    // The clock stops once the controller has answered a change that follows the last heartbeat through its watch.
    let replaying = seconds(|| {
        stamp::put(&etcd, &stored)?;
        let evaluated = controller.counter(EVALUATIONS)?;
        api.patch(NODE, &fleet::node_name(0), &json!({"metadata": {"labels": {"sentinel": "passed"}}}))?;
        cluster.wait_for("the controller has caught up", || {
            ensure!(controller.counter(EVALUATIONS)? > evaluated, "it has not evaluated");
            Ok(())
        })
    })?;
    ensure!(last_beat()? == first_beat, "the API server does not show what was put into etcd");
    fleet::wait_for_quiet(cluster, controller)?;

    let after = activity()?;
    let (writes, evaluations) = (after.0 - before.0, after.1 - before.1 - 1);
    let count = f64::from(u32::try_from(nodes)?);
    let figure = format!(
        "{writes} writes and {evaluations} evaluations, at {:.0} a second through the API and {:.0} through etcd",
        count / sending,
        count / replaying
    );
    let met = (writes, evaluations) == (0, 0) && count / replaying >= 500.0;
    goals.judge(met, &format!("twice {nodes} heartbeats"), &figure, "none, at 500 a second");
    Ok(())
}
