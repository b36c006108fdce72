//! What `explain` says where a live comparison cannot reach: partial input, and pods that have a past.

use planwatch_engine::{Eviction, Explanation, Key, Kind, explain};

use crate::cluster::{Cluster, now};

const FULL: &str = "{Node/worker-1: {status: {allocatable: {pods: '1'}}}, AppPod/db-0: {}}";
const DOWN: &str = "Node/worker-1: {status: {conditions: [{type: Ready, status: Unknown}]}}";

/// Explains a workload called `db`, which owns the `AppPod`s.
fn workload(cluster: Cluster, kind: Kind, pod: &str) -> Explanation {
    let spec = format!("{{selector: {{matchLabels: {{app: db}}}}, template: {{spec: {pod}}}}}");
    let cluster = cluster.with(&format!("{}/db: {{metadata: {{namespace: shop}}, spec: {spec}}}", kind.name()));
    explain(&cluster.snapshot(), kind, &Key::new("shop", "db"), now()).unwrap()
}

fn node(cluster: &Cluster) -> Explanation {
    explain(&cluster.snapshot(), Kind::Node, &Key::new("", "worker-1"), now()).unwrap()
}

#[test]
fn a_verdict_that_depends_on_what_the_input_lacks_is_null() {
    let term = |kind: &str, rest: &str| {
        let term = format!("{{labelSelector: {{}}, topologyKey: kubernetes.io/hostname, {rest}}}");
        format!("{{affinity: {{{kind}: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}}}")
    };
    let mut notes = Vec::new();
    for (others, pod) in [
        ("{}", "{nodeSelector: {pool: '${POOL}'}}"),
        ("{}", "{containers: [{resources: {requests: {cpu: '{{ .Values.cpu }}'}}}]}"),
        (FULL, "{priorityClassName: system-node-critical}"),
        ("AppPod/db-0: {spec: {resources: {requests: {cpu: 9}}}}", "{}"),
        ("AppPod/db-0: {}", &term("podAntiAffinity", "namespaceSelector: {matchLabels: {team: a}}")),
        ("{}", &term("podAffinity", "namespaces: [other]")),
    ] {
        let told = workload(Cluster::healthy().with(others), Kind::StatefulSet, pod);
        assert_eq!((told.nodes[0].fits, told.stuck), (None, false), "{pod}");
        notes.push(told.nodes[0].notes.join(" "));
    }
    let fits = |others, pod| workload(Cluster::healthy().with(others), Kind::StatefulSet, pod).nodes[0].fits;
    assert_eq!(fits("{}", "{containers: [{image: '${IMAGE}'}]}"), Some(true));
    assert_eq!(fits(FULL, "{}"), Some(false));
    let daemons = workload(Cluster::healthy(), Kind::DaemonSet, "{tolerations: [{key: '${KEY}'}]}");
    assert_eq!(daemons.nodes[0].fits, None);
    assert!(daemons.not_checked.iter().any(|entry| entry.check == "Unrendered values"));
    insta::assert_snapshot!("doubts", notes.join("\n"));
}

#[test]
fn a_daemon_set_that_names_a_node_belongs_only_there_and_an_older_pod_elsewhere_is_noted() {
    let cluster = Cluster::healthy().with("{Node/worker-2: {}, AppPod/db-x: {}}");
    let nodes = workload(cluster, Kind::DaemonSet, "{nodeName: worker-2}").nodes;
    assert_eq!((nodes[0].fits, nodes[1].fits), (Some(false), Some(true)));
    assert_eq!((nodes[0].notes.len(), nodes[1].notes.len()), (1, 0));
    insta::assert_snapshot!("older_pod", nodes[0].notes[0]);
}

#[test]
fn a_workload_whose_template_fits_is_stuck_if_one_of_its_pods_is() {
    let told = |pod: &str| workload(Cluster::healthy().with(DOWN).with(pod), Kind::StatefulSet, "{}");
    let fine = told("AppPod/db-0: {spec: {nodeName: null}}");
    assert_eq!((fine.stuck, fine.fixes.len(), fine.pods.len()), (false, 0, 0));
    let older = told("AppPod/db-0: {spec: {nodeName: null, nodeSelector: {pool: gone}}}");
    assert_eq!((older.stuck, older.fixes[0].command.as_deref()), (true, Some("planwatch explain -n shop pod/db-0")));
    let leaving = told("AppPod/db-0: {metadata: {deletionTimestamp: '2026-01-01T11:00:00Z'}}");
    assert_eq!((leaving.stuck, leaving.pods[0].eviction), (true, Eviction::StuckTerminating));
}

#[test]
fn a_finalizer_is_named_even_on_a_pod_that_has_ended_and_a_taint_that_is_there_is_not_advised() {
    let held = Cluster::healthy().with(DOWN).with(
        "AppPod/db-0: {metadata: {deletionTimestamp: '2026-01-01T11:00:00Z', finalizers: [a.example/b]}, status: {phase: Failed}}",
    );
    let released = held
        .clone()
        .with("Node/worker-1: {spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}}");
    for (told, awaits_kubelet) in [(node(&held), true), (node(&released), false)] {
        let message = &told.pods[0].message;
        assert!(told.stuck && message.contains("a.example/b"), "{told:?}");
        assert_eq!(told.fixes[0].command.as_ref().unwrap().contains("out-of-service"), awaits_kubelet);
    }
    insta::assert_snapshot!(
        "finalizer",
        [held, released].map(|cluster| node(&cluster).pods.remove(0).message).join("\n")
    );
}

#[test]
fn only_a_server_is_noted_for_having_no_taint() {
    let nodes = workload(Cluster::healthy().with("Server/server-1: {}"), Kind::DaemonSet, "{}").nodes;
    assert_eq!((&*nodes[0].name, nodes[0].notes.len(), nodes[1].notes.len()), ("server-1", 1, 0));
    insta::assert_snapshot!("untainted_server", nodes[0].notes[0]);
}
