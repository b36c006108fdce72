//! Near misses, the order of findings, and `--ignore`.

use planwatch_engine::{Cause, Options, Reason, Severity};

use crate::cluster::Cluster;

#[test]
fn a_toleration_that_nearly_matches_is_named() {
    let cases = [
        ("{key: gpu, value: a100, effect: NoExecute}", "gpu", Some("NoExecute")),
        ("{key: gpu, value: h100}", "gpu", Some("h100")),
        ("{key: gpu}", "gpu", Some("a100")),
        ("{key: GPU, operator: Exists}", "gpu", Some("GPU")),
        ("{key: node-role.kubernetes.io/master}", "node-role.kubernetes.io/control-plane", Some("master")),
        ("{key: db, operator: Exists}", "gpu", None),
    ];
    for (toleration, key, named) in cases {
        let cluster = Cluster::healthy()
            .with(&format!("Plan/agents: {{spec: {{tolerations: [{toleration}]}}}}"))
            .with(&format!("Node/worker-1: {{spec: {{taints: [{{key: {key}, value: a100, effect: NoSchedule}}]}}}}"));
        let cause = cluster.finding(Reason::UntoleratedTaint).cause;
        let Cause::Untolerated { near_misses, .. } = &cause else { panic!("{cause:?}") };
        assert!(named.map_or(near_misses.0.is_empty(), |word| near_misses.0.concat().contains(word)), "{cause:?}");
    }
}

#[test]
fn a_taint_gets_the_narrowest_toleration_and_a_selector() {
    let fixes = Cluster::fixture(Reason::UntoleratedTaint).finding(Reason::UntoleratedTaint).fixes;
    assert_eq!(fixes[0].lines, ["- {key: workload, operator: Equal, value: monitoring, effect: NoSchedule}"]);
    assert_eq!(fixes[1].lines, ["- {key: node-role.kubernetes.io/monitor, operator: DoesNotExist}"]);
}

#[test]
fn a_server_taken_for_an_agent_blames_the_selector_and_gets_no_toleration() {
    let tainted = "Server/server-1: {spec: {taints: [{key: CriticalAddonsOnly, effect: NoExecute}]}}";
    let findings = Cluster::fixture(Reason::LegacyRoleLabel).with(tainted).plan("agents").findings;
    let reasons: Vec<Reason> = findings.iter().map(|found| found.reason).collect();
    assert_eq!(reasons, [Reason::LegacyRoleLabel, Reason::UntoleratedTaint]);
    let mut patches = findings.iter().flat_map(|found| &found.fixes).filter_map(|fix| fix.patch.as_ref());
    assert!(patches.all(|patch| patch["spec"].get("tolerations").is_none()));
}

#[test]
fn an_ignored_finding_is_info_and_the_verdicts_still_tell_the_truth() {
    let cluster = Cluster::fixture(Reason::UntoleratedTaint);
    let plain = cluster.plan("agents");
    for (rule, severity) in [
        ("UntoleratedTaint", Severity::Info),
        ("UntoleratedTaint:system-upgrade/agents", Severity::Info),
        ("UntoleratedTaint:system-upgrade/servers", Severity::Error),
        ("UntoleratedTaint:other/agents", Severity::Error),
        ("NodeFull", Severity::Error),
    ] {
        let report = cluster.report_with(&Options { ignore: vec![rule.parse().unwrap()], ..Options::default() });
        let plan = &report.plans[0];
        assert_eq!(plan.findings[0].severity, severity, "{rule}");
        assert_eq!((&plan.nodes, &plan.forecast), (&plain.nodes, &plain.forecast), "{rule}");
    }
}

#[test]
fn a_pool_that_is_all_of_the_plan_is_not_left_out_by_a_label_that_any_node_has() {
    let cluster = Cluster::healthy().with(
        "
Server/server-1: {metadata: {labels: {cattle.io/os: linux}}}
Node/worker-1: {metadata: {labels: {cattle.io/os: linux}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}}",
    );
    let fixes = cluster.finding(Reason::UntoleratedTaint).fixes;
    assert_eq!(fixes[1].lines, ["- {key: kubernetes.io/hostname, operator: NotIn, values: [worker-1]}"]);
}

#[test]
fn removing_a_taint_is_offered_only_if_most_nodes_of_that_role_lack_it() {
    let untaint = |clean: usize| {
        let peer =
            |at| format!("Node/peer-{at}: {{metadata: {{labels: {{node-role.kubernetes.io/monitor: 'true'}}}}}}");
        let cluster =
            (0..clean).fold(Cluster::fixture(Reason::UntoleratedTaint), |cluster, at| cluster.with(&peer(at)));
        let fixes = cluster.finding(Reason::UntoleratedTaint).fixes;
        fixes.into_iter().filter_map(|fix| fix.command).find(|command| command.starts_with("kubectl taint"))
    };
    assert_eq!([untaint(0), untaint(1)], [None, None]);
    assert_eq!(untaint(2).as_deref(), Some("kubectl taint nodes monitor-1 workload:NoSchedule-"));
}
