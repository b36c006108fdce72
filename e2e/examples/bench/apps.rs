//! What runs on the nodes: 30 pods on each, of about 5 kB, with their budgets and volumes.
//!
//! Every 20 nodes are a team's. It has 200 Deployments of 1 to 4 replicas and 5 stateful sets of 4, each replica of those
//! with a Longhorn volume. Each node also has three daemon pods, and Longhorn's instance manager under a budget of its own.

use std::ops::Range;

use anyhow::Result;
use planwatch_e2e::api::{BUDGET, CLAIM, DEPLOYMENT, Kind, NAMESPACES, POD, SERVICE_ACCOUNT, STATEFUL_SET, VOLUME};
use planwatch_e2e::json::{Json, hex_digest};
use planwatch_e2e::objects::{self, HOSTNAME};
use planwatch_e2e::{Cluster, longhorn};
use serde_json::{Value, json};
use sha2::Sha224;

use crate::fleet;
use crate::stamp::{Stamp, put};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const LONG_NAME: &str = "warehouse-inventory-synchronizer-east";
const TEAM_NODES: usize = 20;
const MANAGER: &str = "longhorn.io/component";
const DAEMON_SET: Kind = Kind::namespaced("/apis/apps/v1", "daemonsets");
const DAEMONS: [&str; 3] = ["cni", "logs", "longhorn-manager"];
const LONGHORN: &str = "longhorn-system";
const LONG_AGO: &str = "2026-01-01T00:00:00Z";

// The words that differ from copy to copy.
const TEAM: &str = "b0b0";
const APP: &str = "i0i0";
const REPLICA: &str = "r0r0";
const ORDINAL: &str = "-set-9";
const NODE: &str = "node-99999.eu-north-1.compute.internal";

pub fn template(app: &str) -> Value {
    let env: Vec<Value> =
        (0..8).map(|at| json!({"name": format!("SETTING_{at}"), "value": format!("{at:024}")})).collect();
    let container = json!({
        "name": "app", "image": format!("registry.example.com/{app}:v1.2.3"), "env": env, "ports": [{"containerPort": 8080}],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    });
    let labels = json!({"app": app, "app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/version": "1.2.3",
                        "app.kubernetes.io/instance": format!("{app}-live"), "helm.sh/chart": format!("{app}-1.2.3")});
    json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}})
}

pub fn workload(namespace: &str, name: &str, replicas: usize, template: &Value) -> Value {
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

fn pod(namespace: &str, name: &str, owner: (&str, &str), template: &Value) -> Value {
    let mut pod = template.clone();
    (pod["metadata"]["namespace"], pod["metadata"]["name"]) = (namespace.into(), name.into());
    let uid = hex_digest::<Sha224>(format!("{namespace}/{}", owner.1))[..36].to_owned();
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": owner.0, "name": owner.1, "uid": uid, "controller": true}]);
    pod["spec"]["nodeName"] = NODE.into();
    let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": LONG_AGO}));
    let state = json!({"name": "app", "image": "app", "imageID": "", "ready": true, "restartCount": 0,
                       "state": {"running": {"startedAt": LONG_AGO}}});
    pod["status"] = json!({"phase": "Running", "conditions": conditions, "containerStatuses": [state]});
    pod
}

/// A pod of a Deployment.
pub fn replica(namespace: &str, deployment: &str, suffix: &str, template: &Value) -> Value {
    let owner = format!("{deployment}-7c9f8d6b5");
    let mut pod = pod(namespace, &format!("{owner}-{suffix}"), ("ReplicaSet", &owner), template);
    pod["metadata"]["labels"]["pod-template-hash"] = "7c9f8d6b5".into();
    pod
}

/// A pod of a StatefulSet, whose claim is `data-NAME`.
pub fn stateful_pod(namespace: &str, name: &str, set: &str, template: &Value) -> Value {
    let mut pod = pod(namespace, name, ("StatefulSet", set), template);
    let labels = &mut pod["metadata"]["labels"];
    labels["controller-revision-hash"] = format!("{set}-7c9f8d6b5").into();
    labels["statefulset.kubernetes.io/pod-name"] = name.into();
    labels["apps.kubernetes.io/pod-index"] = name.rsplit('-').next().into();
    pod["spec"]["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{name}")}}]);
    pod
}

/// An affinity that allows one of the app's pods for each value of a node label.
pub fn apart(app: &str, key: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

pub fn zone_spread(app: &str) -> Value {
    json!([{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": ZONE, "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule"}])
}

pub fn budget(namespace: &str, name: &str, labels: &Value, pods: usize, spare: usize) -> Value {
    json!({
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"minAvailable": pods - spare, "selector": {"matchLabels": labels}},
        "status": {"observedGeneration": 1, "expectedPods": pods, "currentHealthy": pods, "desiredHealthy": pods - spare,
                   "disruptionsAllowed": spare},
    })
}

fn add_namespace(cluster: &Cluster, name: &str) -> Result<()> {
    cluster.api.create(NAMESPACES, &json!({"metadata": {"name": name}}))?;
    cluster.api.within(name).create(SERVICE_ACCOUNT, &json!({"metadata": {"name": "default"}})).map(drop)
}

/// The objects of which all the others are copies. The cluster's controllers must be stopped.
pub struct Apps {
    /// For Deployments of 1 to 4 replicas: the pod, and the Deployment with any budget.
    web: Vec<(Stamp, Vec<Stamp>)>,
    per_database: [Stamp; 2],
    per_instance: [Stamp; 3],
    replica: Stamp,
    per_node: Vec<Stamp>,
}

impl Apps {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        let (team, web, set) = (&*format!("team-{TEAM}"), &*format!("{LONG_NAME}-{APP}"), &*format!("db-{APP}-set"));
        [team, LONGHORN].iter().try_for_each(|name| add_namespace(cluster, name))?;
        longhorn::install_crds(cluster)?;
        let stamp = |kind: Kind, object: Value| Stamp::of(cluster, kind, kind.plural, &object);

        // One replica has no rule and no budget. Two and four keep apart, and three spread over the zones.
        let webs = (1..=4).map(|replicas| {
            let mut template = template(web);
            match replicas {
                1 => {}
                3 => template["spec"]["topologySpreadConstraints"] = zone_spread(web),
                _ => template["spec"]["affinity"] = apart(web, HOSTNAME),
            }
            let mut own = vec![stamp(DEPLOYMENT, workload(team, web, replicas, &template))?];
            if replicas > 1 {
                own.push(stamp(BUDGET, budget(team, web, &json!({"app": web}), replicas, 1))?);
            }
            Ok((stamp(POD, replica(team, web, REPLICA, &template))?, own))
        });

        let (instance, volume) = (format!("db-{APP}{ORDINAL}"), format!("pvc-{TEAM}-{APP}{ORDINAL}"));
        let database = stateful_pod(team, &instance, set, &template(set));
        let mut claim = objects::bound_claim(&format!("data-{instance}"), &volume);
        claim["metadata"]["namespace"] = team.into();
        let copy = json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Replica",
            "metadata": {"namespace": LONGHORN, "name": format!("{volume}-{NODE}")},
            "spec": {"volumeName": volume, "nodeID": NODE, "healthyAt": LONG_AGO, "failedAt": "", "desireState": "running"}});

        let (manager, mut template_of_manager) = (format!("instance-manager-{NODE}"), template("longhorn"));
        let labels = json!({MANAGER: "instance-manager", "longhorn.io/node": NODE});
        template_of_manager["metadata"]["labels"] = labels.clone();
        let mut per_node = vec![
            stamp(POD, pod(LONGHORN, &manager, ("InstanceManager", &manager), &template_of_manager))?,
            stamp(BUDGET, budget(LONGHORN, &manager, &labels, 1, 0))?,
        ];
        for name in DAEMONS {
            let mut template = template(name);
            cluster.api.within(LONGHORN).create(DAEMON_SET, &workload(LONGHORN, name, 0, &template))?;
            let tie = json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NODE]}]}]});
            template["spec"]["affinity"] =
                json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": tie}});
            per_node.push(stamp(POD, pod(LONGHORN, &format!("{name}-{NODE}"), ("DaemonSet", name), &template))?);
        }
        Ok(Self {
            web: webs.collect::<Result<_>>()?,
            per_database: [
                stamp(STATEFUL_SET, workload(team, set, 4, &template(set)))?,
                stamp(BUDGET, budget(team, set, &json!({"app": set}), 4, 1))?,
            ],
            per_instance: [
                stamp(POD, database)?,
                stamp(CLAIM, claim)?,
                stamp(VOLUME, objects::volume(&volume, "", None))?,
            ],
            replica: Stamp::of(cluster, longhorn::REPLICA, "longhorn.io/replicas", &copy)?,
            per_node,
        })
    }

    /// Fills these nodes, and waits until the API server's cache has the last pod.
    pub fn fill(&self, cluster: &Cluster, nodes: Range<usize>) -> Result<()> {
        let (etcd, [.., last_daemon]) = (cluster.etcd()?, DAEMONS);
        for team in nodes.start / TEAM_NODES..nodes.end / TEAM_NODES {
            let namespace = format!("team-{team:04}");
            add_namespace(cluster, &namespace)?;
            put(&etcd, &self.of_team(team)?)?;
            cluster.wait_for("the cache has caught up", || {
                let last = cluster
                    .api
                    .within(LONGHORN)
                    .get(POD, &format!("{last_daemon}-{}?resourceVersion=0", node(team, 19)))?;
                anyhow::ensure!(last.is("Ready"));
                Ok(())
            })?;
        }
        Ok(())
    }

    fn of_team(&self, team: usize) -> Result<Vec<Value>> {
        let (mut copies, mut placed) = (Vec::new(), 0);
        for app in 0..200 {
            let ((pod, own), replicas) = (&self.web[app % 4], app % 4 + 1);
            copies.extend((0..replicas).map(|replica| pod.copy(&words(team, app, replica, placed + replica))));
            copies.extend(own.iter().map(|stamp| stamp.copy(&words(team, app, 0, 0))));
            placed += replicas;
        }
        for at in 0..TEAM_NODES {
            let on = |step: usize| words(team, at / 4, at % 4, at + step);
            let per_database = self.per_database.iter().filter(|_| at % 4 == 0);
            copies.extend(per_database.chain(&self.per_instance).chain(&self.per_node).map(|stamp| stamp.copy(&on(0))));
            copies.extend((0..3).map(|step| self.replica.copy(&on(step))));
        }
        copies.into_iter().collect()
    }
}

fn node(team: usize, at: usize) -> String {
    fleet::node_name(team * TEAM_NODES + at % TEAM_NODES)
}

fn words(team: usize, app: usize, replica: usize, at: usize) -> [(&'static str, String); 5] {
    let [own, app, number] = [team, app, replica].map(|number| format!("{number:04}"));
    [(TEAM, own), (APP, app), (REPLICA, number), (ORDINAL, format!("-set-{replica}")), (NODE, node(team, at))]
}
