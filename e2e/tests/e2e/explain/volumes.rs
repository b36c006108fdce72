//! Pods with claims. No controller binds or provisions here, so the scheduler's choice shows in what it asks of them.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster,
    api::{CLAIM, DEPLOYMENT, Kind, POD, STATEFUL_SET, VOLUME},
    json::Json,
    objects::{HOSTNAME, bound_claim, volume, worker},
    planwatch,
};
use serde_json::{Value, json};

use super::{WORDS, reasons, workload};
use crate::support::{pick, report, same_offline, seed};

const STORAGE_CLASS: Kind = Kind::global("/apis/storage.k8s.io/v1", "storageclasses");
const ZONE: &str = "topology.kubernetes.io/zone";
const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const NODES: [&str; 5] = ["node-0", "node-1", "node-2", "node-3", "node-4"];

#[test]
fn every_fit_of_a_pod_with_generated_claims_is_the_real_schedulers() -> Result<()> {
    let seed = seed()?;
    let rng = &mut Rng::with_seed(seed);
    let cluster = Cluster::start()?;
    for (name, zone) in NODES.into_iter().zip([None, Some("a"), Some("b"), Some("c"), Some("a")]) {
        let mut node = worker(name);
        zone.inspect(|zone| node["metadata"]["labels"][ZONE] = json!(zone));
        cluster.add_nodes([node])?;
    }

    let (mut seen, mut probes) = (BTreeSet::new(), Vec::new());
    for index in 0..30 {
        let name = format!("app-{index}");
        let claims = (0..rng.usize(1..3)).map(|at| random_claim(rng, &cluster, &format!("{name}-{at}")));
        let claims: Vec<Value> = claims.collect::<Result<_>>()?;
        // The scheduler spends a claim that waits on the first pod that fits, so each node's pod has its own.
        let pod_for = |user: &str| {
            let mut names = Vec::new();
            for mut claim in claims.iter().cloned() {
                names.push(format!("{}-{user}", claim.name()));
                claim["metadata"]["name"] = json!(names.last());
                cluster.api.create(CLAIM, &claim)?;
            }
            anyhow::Ok((pod_with(&names), names))
        };
        let pods: Vec<_> = NODES.into_iter().map(pod_for).collect::<Result<_>>()?;
        cluster.api.create(DEPLOYMENT, &workload(&name, &pod_for("template")?.0, Some(0)))?;
        let said = report(&cluster, &["explain", "deploy", &name])?.1;
        for (node, (mut pod, claims)) in NODES.into_iter().zip(pods) {
            let fit = said["nodes"].find("name", node);
            seen.extend(reasons(fit).into_iter().chain((fit["fits"] == true).then_some("Fits")).map(String::from));
            pod["metadata"]["name"] = json!(format!("{name}-on-{node}"));
            pod["spec"]["nodeSelector"][HOSTNAME] = json!(node);
            cluster.api.create(POD, &pod)?;
            probes.push((pod, claims, fit.clone()));
        }
    }
    for (pod, claims, fit) in &probes {
        let is_taken = cluster.wait_for("the scheduler has judged", || is_taken(&cluster, pod.name(), claims))?;
        assert_eq!(fit["fits"], is_taken, "seed {seed}: {fit} for {pod}");
    }
    assert_eq!(Vec::from_iter(seen).join(" "), "Fits UnboundClaim VolumeNodeConflict", "seed {seed}");
    Ok(())
}

/// An error while the scheduler has not decided.
fn is_taken(cluster: &Cluster, pod: &str, claims: &[String]) -> Result<bool> {
    let pod = cluster.api.get(POD, pod)?;
    if pod.is("PodScheduled") || pod.condition("PodScheduled")["reason"] == "Unschedulable" {
        return Ok(pod.is("PodScheduled"));
    }
    for name in claims {
        let claim = cluster.api.get(CLAIM, name)?;
        let volumes = cluster.api.select(VOLUME, &format!("class={}", claim["spec"]["storageClassName"].text()))?;
        if claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string()
            || volumes.iter().any(|volume| volume["spec"]["claimRef"]["name"] == **name)
        {
            return Ok(true);
        }
    }
    anyhow::bail!("{pod}")
}

#[test]
fn a_pending_replica_gets_its_volume_as_the_cause_or_else_the_schedulers_words_and_exit_code_1() -> Result<()> {
    let cluster = Cluster::start()?;
    cluster.add_nodes([worker("node-0"), worker("node-1")])?;
    cluster.kubectl("cordon node-0")?;
    cluster.api.create(VOLUME, &volume("disk", HOSTNAME, Some("node-0")))?;
    cluster.api.create(CLAIM, &bound_claim("data-db-0", "disk"))?;
    let mut db = workload("db", &pod_with(&[]), Some(1));
    db["spec"]["volumeClaimTemplates"] = json!([bound_claim("data", "")]);
    cluster.api.create(STATEFUL_SET, &db)?;
    let mut cache = pod_with(&[]);
    let scratch = json!({"volumeClaimTemplate": {"spec": bound_claim("scratch", "")["spec"]}});
    cache["spec"]["volumes"] = json!([{"name": "scratch", "ephemeral": scratch}]);
    cluster.api.create(STATEFUL_SET, &workload("cache", &cache, Some(1)))?;
    for pod in ["db-0", "cache-0"] {
        cluster.wait_until(POD, pod, "is refused", |pod| pod.condition("PodScheduled")["reason"] == "Unschedulable")?;
    }

    for target in ["pod/db-0", "sts/db"] {
        let (code, said) = same_offline(&cluster, &["explain", target])?;
        let causes: Vec<_> = said["nodes"].items().iter().flat_map(reasons).collect();
        assert_eq!((code, causes), (1, vec!["Cordoned", "VolumeNodeConflict"]), "{said:#}");
    }
    for target in ["pod/cache-0", "sts/cache"] {
        let (code, said) = same_offline(&cluster, &["explain", target])?;
        assert_eq!((code, &said["nodes"][1]["fits"]), (1, &Value::Null), "{said:#}");
        let words = said["scheduler"].as_str().with_context(|| format!("{said:#}"))?;
        let table = planwatch(&cluster.kubeconfig(), &["explain", target])?.stdout;
        ensure!(words.contains("cache-0-scratch") && table.contains("cache-0-scratch"), "{table}");
    }
    Ok(())
}

fn pod_with(claims: &[String]) -> Value {
    let volumes: Value =
        claims.iter().map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}})).collect();
    json!({"spec": {"containers": [{"name": "main", "image": "example.com/app"}], "volumes": volumes}})
}

/// Creates the class and the volumes that go with the claim, all under its name.
fn random_claim(rng: &mut Rng, cluster: &Cluster, name: &str) -> Result<Value> {
    let bound = match rng.u8(..10) {
        0 => volume(name, HOSTNAME, Some(pick(rng, &NODES))),
        1 => volume(name, ZONE, Some(pick(rng, &WORDS))),
        2 | 3 => {
            let mut labelled = volume(name, ZONE, None);
            labelled["metadata"]["labels"][pick(rng, &[ZONE, OLD_ZONE])] = json!(pick(rng, &["a", "b", "a__c"]));
            labelled
        }
        _ => return unbound_claim(rng, cluster, name),
    };
    cluster.api.create(VOLUME, &bound)?;
    Ok(bound_claim(name, name))
}

fn unbound_claim(rng: &mut Rng, cluster: &Cluster, name: &str) -> Result<Value> {
    let zones = json!([{"matchLabelExpressions": [{"key": ZONE, "values": [pick(rng, &WORDS)]}]}]);
    let class = json!({
        "metadata": {"name": name},
        "provisioner": pick(rng, &["kubernetes.io/no-provisioner", "example.com/disks"]),
        "volumeBindingMode": if rng.u8(..8) == 0 { "Immediate" } else { "WaitForFirstConsumer" },
        "allowedTopologies": (rng.u8(..3) > 0).then_some(zones),
    });
    cluster.api.create(STORAGE_CLASS, &class)?;
    for node in NODES {
        let mut free = volume(&format!("{name}-{node}"), HOSTNAME, Some(node));
        free["metadata"]["labels"] = json!({"class": name, "tier": pick(rng, &["a", "a", "b"])});
        free["spec"]["storageClassName"] = json!(name);
        let mut phase = "Available";
        match rng.u8(..12) {
            0 => free["spec"]["capacity"]["storage"] = json!("1G"),
            1 => free["spec"]["accessModes"] = json!(["ReadOnlyMany"]),
            2 => free["spec"]["volumeMode"] = json!("Block"),
            3 => free["spec"]["claimRef"] = json!({"namespace": "default", "name": "other"}),
            4 => phase = "Failed",
            5 | 6 => continue,
            _ => {}
        }
        cluster.api.create(VOLUME, &free)?;
        cluster.api.patch(VOLUME, &format!("{}/status", free.name()), &json!({"status": {"phase": phase}}))?;
    }
    let mut claim = bound_claim(name, "");
    claim["spec"]["storageClassName"] = json!(name);
    claim["spec"]["selector"] = json!((rng.u8(..4) == 0).then(|| json!({"matchLabels": {"tier": "a"}})));
    Ok(claim)
}
