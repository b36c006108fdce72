//! The Helm chart, against the plain manifests and on a real API server.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Outcome,
    api::{Api, CRD, NAMESPACES, PLAN, POD, REPORT},
    install::{has_policies, shipped, tool},
    json::Json,
    objects::{agent_plan, monitor},
    planwatch,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

const REPORT_CRD: &str = "planreports.planwatch.dev";

/// Runs helm with `CHART` standing for the chart, on the cluster or on none.
fn try_helm(cluster: Option<&Cluster>, arguments: &str) -> Result<Outcome> {
    let home = tempfile::tempdir()?;
    let mut helm = tool("helm")?;
    helm.env_clear().env("HOME", home.path());
    helm.env("KUBECONFIG", cluster.map_or_else(|| home.path().join("none"), Cluster::kubeconfig));
    helm.args(arguments.split_whitespace().map(|word| match word {
        "CHART" => shipped("manifests/chart"),
        _ => word.into(),
    }));
    Outcome::of(&mut helm)
}

pub fn helm(cluster: Option<&Cluster>, arguments: &str) -> Result<String> {
    let outcome = try_helm(cluster, arguments)?;
    ensure!(outcome.code == Some(0), "helm {arguments}: {}", outcome.stderr);
    Ok(outcome.stdout)
}

/// What an install has left on the server, by kind, namespace and name. Flags are left out: the chart spells out defaults.
fn installed(cluster: &Cluster) -> Result<BTreeMap<String, Value>> {
    let policies =
        if has_policies(cluster)? { ",validatingadmissionpolicies,validatingadmissionpolicybindings" } else { "" };
    let kinds = format!("clusterroles,clusterrolebindings,roles,rolebindings,sa,deploy,svc,crd{policies}");
    let list: Value = serde_json::from_str(
        &cluster.kubectl(&format!("get {kinds} -A -l app.kubernetes.io/name=planwatch -o json"))?,
    )?;
    // Helm deletes the roles and bindings that a manifest can only leave empty.
    let grants = |object: &&Value| match object["kind"].text() {
        "ClusterRole" => !object["rules"].items().is_empty(),
        "ClusterRoleBinding" => !object["subjects"].items().is_empty(),
        _ => true,
    };
    let entries = list["items"].items().iter().filter(grants).cloned().map(|mut object| {
        let key = format!("{} {}/{}", object["kind"].text(), object["metadata"]["namespace"].text(), object.name());
        let assigned = ["/metadata", "/status", "/secrets", "/spec/clusterIP", "/spec/clusterIPs"];
        for pointer in assigned.into_iter().chain(["/spec/template/spec/containers/0/args"]) {
            object.pointer_mut(pointer).map(Value::take);
        }
        (key, object)
    });
    Ok(entries.collect())
}

#[test]
fn the_chart_installs_the_same_rights_policies_and_pod_as_each_manifest() -> Result<()> {
    let cluster = Cluster::start_with(planwatch_e2e::Options { report_crd: false, ..Default::default() })?;
    let variants: &[_] = if has_policies(&cluster)? {
        &[("install.yaml", ""), ("install-namespaced.yaml", "--set watchNamespace=system-upgrade")]
    } else {
        &[
            ("install-below-1.30.yaml", ""),
            ("install-unconfined.yaml", "--set allowUnconfined=true"),
            ("install-reports-only.yaml", "--set planStatus=false"),
        ]
    };
    for (manifest, values) in variants {
        helm(
            Some(&cluster),
            &format!("install planwatch CHART -n planwatch --create-namespace --set crd.keep=false {values}"),
        )?;
        let by_helm = installed(&cluster)?;
        assert!(by_helm.contains_key("ClusterRole /planwatch-plans"), "{:?}", by_helm.keys());
        helm(Some(&cluster), "uninstall planwatch -n planwatch")?;
        cluster.wait_until(CRD, REPORT_CRD, "is gone", Value::is_null)?;
        assert_eq!(installed(&cluster)?, BTreeMap::new());

        let path = shipped("manifests").join(manifest);
        cluster.apply(&std::fs::read_to_string(path)?)?;
        let by_kubectl = installed(&cluster)?;
        assert_eq!(by_helm.keys().collect::<Vec<_>>(), by_kubectl.keys().collect::<Vec<_>>(), "{manifest}");
        for (key, object) in &by_kubectl {
            assert_eq!(&by_helm[key], object, "{key} in {manifest}");
            let (kind, place) = key.split_once(' ').context("no kind")?;
            let (namespace, name) = place.split_once('/').context("no name")?;
            // One by one, since deleting the namespace with them would take long.
            cluster.kubectl(&format!("delete {kind} {name} --namespace={namespace}"))?;
        }
        cluster.kubectl("delete clusterroles,clusterrolebindings -l app.kubernetes.io/name=planwatch")?;
    }
    Ok(())
}

#[test]
fn a_release_in_any_namespace_works_confined_upgrades_and_keeps_the_reports_at_uninstall() -> Result<()> {
    let cluster = Cluster::start_with(planwatch_e2e::Options { report_crd: false, ..Default::default() })?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let restricted = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.api.create(NAMESPACES, &json!({"metadata": {"name": "ops", "labels": restricted}}))?;
    let values = "allowUnconfined=true,grace=3s,rehearseEvery=30m,logFormat=json,ignore={TaintDrift,NodeFull:system-upgrade/agent-plan},image.tag=dev";
    helm(Some(&cluster), &format!("install watcher CHART -n ops --set {values}"))?;

    // The program runs with the pod's own flags and identity, on a port of the harness.
    let pod =
        cluster.wait_for("the pod is admitted", || cluster.api.within("ops").list(POD)?.pop().context("no pod"))?;
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["image"], "planwatch:dev");
    let flags: Vec<_> = container["args"].items()[2..].iter().map(Json::text).collect();
    assert!(flags.contains(&"--ignore=NodeFull:system-upgrade/agent-plan"), "{flags:?}");
    assert!(flags.contains(&"--rehearse-every=30m"), "{flags:?}");
    let path = format!("/api/v1/namespaces/ops/serviceaccounts/{}/token", pod["spec"]["serviceAccountName"].text());
    let token = cluster.api.send("POST", &path, &json!({"spec": {}}))?;
    let kubeconfig = cluster.kubeconfig_with("release", &cluster.url(), token["status"]["token"].text())?;
    let controller = Controller::spawn(&cluster, &kubeconfig, &flags)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_report(&cluster, "has the incident", |report| report["history"][0]["reason"] == TAINT)?;
    assert!(controller.log()?.starts_with('{'));
    controller.terminate()?;

    let own = Api::connect(&kubeconfig)?;
    let is_refused = |why: &str| {
        cluster.wait_for(&format!("setting `applying` is refused with {why:?}"), || {
            let patch = json!({"status": {"applying": ["monitor-1"]}});
            let error = own.patch(PLAN, "agent-plan/status?dryRun=All", &patch).err().context("allowed")?;
            ensure!(format!("{error:#}").contains(why), "{error:#}");
            Ok(())
        })
    };
    if has_policies(&cluster)? {
        is_refused("ValidatingAdmissionPolicy 'planwatch-status'")?;
    }

    helm(
        Some(&cluster),
        "upgrade watcher CHART -n ops --set planStatus=false,listPods=false,accessReviews=false,readSettings=false",
    )?;
    is_refused("cannot patch resource")?;
    let mut roles: Vec<_> = installed(&cluster)?.into_keys().collect();
    roles.retain(|key| key.starts_with("ClusterRole "));
    assert_eq!(roles, ["ClusterRole /planwatch-cluster", "ClusterRole /planwatch-plans"]);

    let may_read_logs = |namespace: &str| {
        let question = "auth can-i get pods --subresource=log --as=system:serviceaccount:ops:planwatch";
        cluster.kubectl(&format!("{question} -n {namespace}"))
    };
    assert!(may_read_logs("system-upgrade").is_err());
    helm(Some(&cluster), "upgrade watcher CHART -n ops --set logNamespaces={system-upgrade}")?;
    cluster.wait_for("it may read SUC's logs", || may_read_logs("system-upgrade"))?;
    assert!(may_read_logs("ops").is_err());

    assert_eq!(planwatch(&cluster.kubeconfig(), &["cleanup"])?.code, Some(0));
    let said = helm(Some(&cluster), "uninstall watcher -n ops")?;
    assert!(said.contains(REPORT_CRD), "{said}");
    assert_eq!(
        installed(&cluster)?.into_keys().collect::<Vec<_>>(),
        [format!("CustomResourceDefinition /{REPORT_CRD}")]
    );
    assert!(cluster.api.get(PLAN, AGENTS)?.condition(SCHEDULABLE).is_null());

    helm(Some(&cluster), "install watcher CHART -n ops")?;
    assert_eq!(cluster.api.get(REPORT, AGENTS)?["status"]["history"][0]["reason"], TAINT);
    Ok(())
}

#[test]
fn the_usual_pod_values_reach_a_pod_that_is_admitted_and_whose_flags_run() -> Result<()> {
    let cluster = Cluster::start_with(planwatch_e2e::Options { report_crd: false, ..Default::default() })?;
    install_crd(&cluster, ConditionList::Map)?;
    let term = json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": ["ops"]}]});
    let values = json!({
        "podLabels": {"team": "platform"},
        "podAnnotations": {"example.com/note": "true", "example.com/text": "a: {{ b }}\n---\nc"},
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}},
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
        "priorityClassName": "system-cluster-critical",
        "podSecurityContext": {"runAsUser": null, "runAsGroup": 1000},
        "securityContext": {"readOnlyRootFilesystem": false},
        "extraArgs": ["--request-timeout", "1m"],
        "extraEnv": [{"name": "RUST_LOG", "value": "planwatch=debug"}],
        "extraVolumes": [{"name": "scratch", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    });
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, values.to_string())?;
    helm(Some(&cluster), &format!("install planwatch CHART -n ops --create-namespace -f {}", file.path().display()))?;

    let pod =
        cluster.wait_for("the pod is admitted", || cluster.api.within("ops").list(POD)?.pop().context("no pod"))?;
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    assert_eq!((pod.label("team"), pod.label("app.kubernetes.io/name")), (Some("platform"), Some("planwatch")));
    assert_eq!(pod["metadata"]["annotations"], values["podAnnotations"]);
    for field in ["affinity", "topologySpreadConstraints", "priorityClassName"] {
        assert_eq!(spec[field], values[field]);
    }
    assert_eq!(
        spec["securityContext"],
        json!({"runAsNonRoot": true, "runAsGroup": 1000, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    assert_eq!(
        container["securityContext"],
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": false, "capabilities": {"drop": ["ALL"]}})
    );
    assert_eq!(container["env"][0]["name"], "PLANWATCH_MEMORY_LIMIT");
    assert_eq!(container["env"][1], values["extraEnv"][0]);
    assert_eq!(spec["volumes"][0], values["extraVolumes"][0]);
    assert_eq!(container["volumeMounts"][0], values["extraVolumeMounts"][0]);
    let flags: Vec<_> = container["args"].items()[2..].iter().map(Json::text).collect();
    assert!(flags.ends_with(&["--request-timeout", "1m"]), "{flags:?}");
    Controller::start(&cluster, &flags).map(drop)
}

#[test]
fn policies_and_the_right_to_the_crd_begin_with_kubernetes_1_30() -> Result<()> {
    for (flags, policies, columns) in [
        ("--kube-version v1.30.0-eks-1", true, true),
        ("--kube-version v1.29.4+k3s1", false, false),
        ("--kube-version v1.29.4+k3s1 --set planColumns=true,allowUnconfined=true", false, true),
    ] {
        let text = helm(None, &format!("template planwatch CHART {flags}"))?;
        assert_eq!(text.contains("kind: ValidatingAdmissionPolicy"), policies, "{flags}");
        assert_eq!(text.contains("name: planwatch-columns"), columns, "{flags}");
        assert!(text.contains(&format!("--plan-columns={columns}")), "{flags}");
    }
    Ok(())
}

#[test]
fn the_prometheus_objects_are_optional_and_keep_their_own_templates() -> Result<()> {
    assert!(!helm(None, "template planwatch CHART")?.contains("monitoring.coreos.com"));
    let values = "serviceMonitor.enabled=true,prometheusRule.enabled=true,prometheusRule.labels.release=mine";
    let text = helm(None, &format!("template planwatch CHART -n ops -s templates/prometheus.yaml --set {values}"))?;
    for expected in ["kind: ServiceMonitor", "kind: PrometheusRule", "release: mine", "{{ $labels.plan }}"] {
        assert!(text.contains(expected), "no {expected} in {text}");
    }
    let own = "prometheusRule.enabled=true,prometheusRule.runbookUrl=https://example.com/runbook";
    let linked = helm(None, &format!("template planwatch CHART --set {own}"))?;
    assert!(linked.contains("https://example.com/runbook#planwatchstale") && !linked.contains("OWNER"), "{linked}");
    assert_eq!(text.matches("namespace: ops").count(), 2, "{text}");
    Ok(())
}

#[test]
fn bad_values_are_refused_by_name_and_every_reason_can_be_ignored() -> Result<()> {
    for value in [
        "grace=soon",
        "grace=",
        "rehearseEvery=hourly",
        "logFormat=xml",
        "planStatus=no",
        "planColumns=true --kube-version v1.29.4",
        "planColumns=true,planStatus=false",
        "watchNamespace=System_Upgrade",
        "watchNamespaces=a",
        "logNamespaces=true",
        "ignore={UntoleratedTaints}",
        "ignore={UntoleratedTaint:agent-plan}",
        "image.repository=planwatch:0.2.0",
        "resources.limits.memory=128MB",
        "podLabels.team=7",
        r"podLabels.app\.kubernetes\.io/name=other",
        "podAnnotations={a}",
        "affinity.nodeAfinity.a=b",
        "priorityClassName=Urgent",
        "extraArgs=--probe",
        "extraArgs={--grace=1m}",
        "extraEnv[0].value=debug",
        "prometheusRule.runbookUrl=wiki",
    ] {
        let outcome = try_helm(None, &format!("template planwatch CHART --set {value}"))?;
        let name = value.split(['=', '.', '[']).next().context("no name")?;
        assert!(outcome.code == Some(1) && outcome.stderr.contains(name), "{value}: {}", outcome.stderr);
    }

    let refusal = planwatch(&shipped("none"), &["check", "--ignore=Nothing"])?.stderr;
    let reasons =
        refusal.split_once("the reasons are ").and_then(|(_, rest)| rest.lines().next()).context("no list")?;
    helm(None, &format!("template planwatch CHART --set ignore={{{}}}", reasons.replace(' ', ""))).map(drop)
}
