//! The API server and its watches fail.

use std::fs;

use anyhow::{Result, ensure};
use planwatch_e2e::{
    api::{Api, Kind, NODE, REPORT},
    json::Json,
    proxy::Fault,
};
use serde_json::{Value, json};

use super::world::{World, agent};
use crate::support::*;

const SECRET: Kind = Kind::namespaced("/api/v1", "secrets");

#[test]
fn outages_broken_watches_and_a_rotated_token_are_admitted_to_and_leave_no_trace() -> Result<()> {
    let mut world = World::bare()?;
    // The controller reads the file again within a minute, which the other faults fill.
    let (old_token, revoke) = revocable_token(&world)?;
    fs::write(&world.token_file, &old_token)?;
    world.restart()?;
    world.populate()?;
    fs::write(&world.token_file, &world.token)?;

    missed_deletes(&mut world)?;
    for fault in [Fault::Refuse(500), Fault::Refuse(429), Fault::Refuse(401), Fault::Silence] {
        world.proxy.inject(fault, |_| true);
        world.wait_until_unready()?;
        world.flip()?;
        // The outage lasts until the watches have started over, and met it again.
        world.wait_for_hits(10)?;
        world.wait_until_unready()?;
        world.proxy.heal();
        world.check(&format!("{fault:?}"))?;
    }

    world.proxy.inject(Fault::Refuse(500), |call| call.method != "GET");
    let failures = world.controller()?.counter("planwatch_write_failures_total")?;
    world.flip()?;
    world.wait_for_hits(6)?;
    assert!(world.controller()?.counter("planwatch_write_failures_total")? > failures);
    world.proxy.heal();
    world.check("refused writes")?;

    revoke()?;
    let revoked = Api::connect(&world.cluster.kubeconfig_with("revoked", &world.cluster.url(), &old_token)?)?;
    world.cluster.wait_for("the old token is refused", || {
        ensure!(revoked.list(NODE).is_err(), "it still works");
        Ok(())
    })?;
    world.flip()?;
    world.check("a rotated token")?;

    world.cluster.restart_api_server(|| world.wait_until_unready().map(drop))?;
    world.flip()?;
    world.check("a restart of the API server")
}

/// Another token of the same ServiceAccount, which lasts as long as a Secret does.
fn revocable_token(world: &World) -> Result<(String, impl FnOnce() -> Result<()> + use<>)> {
    let review = json!({"spec": {"token": world.token}});
    let review = world.cluster.api.send("POST", "/apis/authentication.k8s.io/v1/tokenreviews", &review)?;
    let user: Vec<&str> = review["status"]["user"]["username"].text().split(':').collect();
    let [_, _, namespace, name] = user[..] else { anyhow::bail!("not a ServiceAccount: {review}") };
    let api = world.cluster.api.within(namespace);
    api.create(SECRET, &json!({"metadata": {"name": "anchor"}}))?;
    let request = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}}});
    let issued = api.send("POST", &format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"), &request)?;
    Ok((issued["status"]["token"].text().into(), move || api.delete(SECRET, "anchor")))
}

fn missed_deletes(world: &mut World) -> Result<()> {
    world.cluster.add_nodes([agent("worker-2")])?;
    wait_for_report(&world.cluster, "counts the new node", |report| report["nodes"]["selected"] == 2)?;
    for (kind, name, plural) in [(NODE, "worker-2", "/nodes"), (REPORT, AGENTS, "/planreports")] {
        world.proxy.inject(Fault::MissDeletes, move |call| call.is("GET", plural));
        world.cluster.api.delete(kind, name)?;
        world.wait_for_hits(1)?;
        assert_eq!(world.cluster.api.get(kind, name)?, Value::Null);
        world.proxy.inject(Fault::Expire, move |call| call.watch && call.is("GET", plural));
        world.wait_for_hits(1)?;
        world.proxy.heal();
        world.check(&format!("a missed delete in {plural}, and an expired watch"))?;
    }
    Ok(())
}
