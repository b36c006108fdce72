//! After each way of installing, planwatch's token cannot choose what SUC runs.

use std::fs;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Options, Suc,
    api::{Api, CRD, DEPLOYMENT, EVENT, JOB, PLAN},
    install::{has_policies, shipped, sign_in, tool},
    json::Json,
    objects::monitor,
    planwatch,
    suc::PLAN_CRD,
};
use serde_json::{Value, json};

use crate::{chart::helm, rights::ROLE, support::*};

const BY_RBAC: &str = "cannot patch resource";
const LABEL: &str = "app.kubernetes.io/name=planwatch";

fn start(version: &str) -> Result<(Cluster, Suc)> {
    let cluster =
        Cluster::start_with(Options { version: Some(version.into()), report_crd: false, ..Options::default() })?;
    let suc = Suc::start(&cluster)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;
    Ok((cluster, suc))
}

/// Below 1.30 kubectl reports that it cannot create the policies, and creates the rest.
fn apply(cluster: &Cluster, manifest: &str) -> Result<()> {
    match cluster.apply(manifest) {
        Err(error) if !has_policies(cluster)? && format!("{error:#}").contains("ValidatingAdmissionPolicy") => Ok(()),
        outcome => outcome,
    }
}

fn apply_file(cluster: &Cluster, name: &str) -> Result<()> {
    apply(cluster, &fs::read_to_string(shipped("manifests").join(name))?)
}

/// Renders a folder of `config/` with a prefix, a suffix and another namespace, by kustomize and by the cluster's kubectl.
fn renamed(cluster: &Cluster, base: &str) -> Result<[String; 2]> {
    let folder = tempfile::tempdir()?;
    std::os::unix::fs::symlink(shipped("config"), folder.path().join("config"))?;
    let overlay =
        json!({"resources": [format!("config/{base}")], "namePrefix": "ops-", "nameSuffix": "-b", "namespace": "ops"});
    fs::write(folder.path().join("kustomization.yaml"), overlay.to_string())?;
    let built = tool("kustomize")?.arg("build").arg(folder.path()).output()?;
    ensure!(built.status.success(), "{built:?}");
    Ok([String::from_utf8(built.stdout)?, cluster.kubectl(&format!("kustomize {}", folder.path().display()))?])
}

/// Removes an install as docs/install.md says, except for its namespace.
fn uninstall(cluster: &Cluster) -> Result<()> {
    let policies =
        if has_policies(cluster)? { ",validatingadmissionpolicybindings,validatingadmissionpolicies" } else { "" };
    assert_eq!(planwatch(&cluster.kubeconfig(), &["cleanup"])?.code, Some(0));
    let kinds =
        format!("deployments,services,serviceaccounts,clusterrolebindings,rolebindings,clusterroles,roles{policies}");
    cluster.kubectl(&format!("delete {kinds} -A -l {LABEL}")).map(drop)
}

/// The installed Deployment's token, and its flags.
struct Pod {
    api: Api,
    kubeconfig: std::path::PathBuf,
    flags: Vec<String>,
}

impl Pod {
    fn find(cluster: &Cluster) -> Result<Self> {
        let deployment = cluster.api.within("").select(DEPLOYMENT, LABEL)?.pop().context("no Deployment")?;
        let (namespace, spec) = (deployment["metadata"]["namespace"].text(), &deployment["spec"]["template"]["spec"]);
        let kubeconfig = sign_in(cluster, namespace, spec["serviceAccountName"].text())?.kubeconfig;
        let flags = spec["containers"][0]["args"].items()[2..].iter().map(|flag| flag.text().to_owned()).collect();
        Ok(Self { api: Api::connect(&kubeconfig)?, kubeconfig, flags })
    }

    fn run(&self, cluster: &Cluster) -> Result<Controller> {
        let flags: Vec<&str> = self.flags.iter().map(String::as_str).collect();
        let controller = Controller::spawn(cluster, &self.kubeconfig, &flags)?;
        controller.wait_until_ready(cluster)?;
        Ok(controller)
    }

    fn set_applying(&self) -> Result<Value> {
        self.api.patch(PLAN, "agent-plan/status?dryRun=All", &json!({"status": {"applying": ["monitor-1"]}}))
    }

    /// Waits until the API server refuses both a change to `applying` and a default in the Plan's schema, in these words.
    fn wait_until_refused(&self, cluster: &Cluster, of_status: &str, of_crd: &str) -> Result<()> {
        let mut versions = cluster.api.get(CRD, PLAN_CRD)?["spec"]["versions"].take();
        versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["channel"] =
            json!({"type": "string", "default": "https://example.com"});
        let patch = json!({"spec": {"versions": versions}});
        cluster.wait_for("the token is refused", || {
            let schema = self.api.patch(CRD, &format!("{PLAN_CRD}?dryRun=All"), &patch);
            for (answer, why) in [(self.set_applying(), of_status), (schema, of_crd)] {
                let error = format!("{:#}", answer.err().context("it is allowed")?);
                ensure!(error.contains(why), "expected {why}, got {error}");
            }
            Ok(())
        })
    }

    fn wait_until_unconfined(&self, cluster: &Cluster) -> Result<()> {
        cluster.wait_for("the token can set `applying`", || self.set_applying().map(drop))
    }
}

fn wait_for_conditions_and_columns(cluster: &Cluster) -> Result<()> {
    wait_for_verdict(cluster, AGENTS, TAINT)?;
    cluster.wait_until(CRD, PLAN_CRD, "has the columns", |crd| crd["spec"].to_string().contains("Diagnosis")).map(drop)
}

fn wait_for_reports_only(cluster: &Cluster, why: &str) -> Result<Value> {
    wait_for_report(cluster, &format!("says {why}"), |report| {
        report["diagnosis"] == TAINT && report["reportsOnly"].text().contains(why)
    })
}

#[test]
fn on_1_34_a_renamed_install_and_the_chart_are_confined_and_keep_conditions_and_columns() -> Result<()> {
    let (cluster, _suc) = start("1.34.3")?;
    helm(Some(&cluster), "install planwatch CHART -n planwatch --create-namespace")?;
    Pod::find(&cluster)?.wait_until_refused(&cluster, "Policy 'planwatch-status'", "Policy 'planwatch-columns'")?;
    uninstall(&cluster)?;

    for manifest in renamed(&cluster, "default")? {
        apply(&cluster, &manifest)?;
        let pod = Pod::find(&cluster)?;
        pod.wait_until_refused(&cluster, "Policy 'ops-planwatch-status-b'", "Policy 'ops-planwatch-columns-b'")?;
        cluster.wait_for("it cannot report in another's name", || {
            let event = json!({
                "metadata": {"name": "probe"}, "regarding": {"kind": "Plan", "name": AGENTS, "namespace": "system-upgrade"},
                "type": "Normal", "reason": "Probe", "action": "Probe", "eventTime": "2020-01-01T00:00:00.000000Z",
                "reportingController": "example.com/other", "reportingInstance": "other",
            });
            let path = "/apis/events.k8s.io/v1/namespaces/system-upgrade/events?dryRun=All";
            let error = pod.api.send("POST", path, &event).err().context("it is allowed")?;
            ensure!(format!("{error:#}").contains("in its own name"), "{error:#}");
            Ok(())
        })?;
        let controller = pod.run(&cluster)?;
        wait_for_conditions_and_columns(&cluster)?;
        drop(controller);
        uninstall(&cluster)?;
    }

    // A wildcard grants the verb that marks planwatch, and must not be confined by it.
    apply_file(&cluster, "install.yaml")?;
    let pod = Pod::find(&cluster)?;
    pod.wait_until_refused(&cluster, "Policy 'planwatch-status'", "Policy 'planwatch-columns'")?;
    cluster.kubectl("create clusterrolebinding suc --clusterrole=cluster-admin --user=suc")?;
    let patch = r#"patch plan agent-plan --subresource=status --type=merge -p '{"status":{"latestHash":"0"}}'"#;
    cluster.wait_for("an administrator is not confined", || {
        cluster.kubectl(&format!("{patch} --dry-run=server --as=suc"))
    })?;

    // The roles of 0.2.0 lack that verb, and their ServiceAccount is confined by its name.
    for role in ["plans", "status", "columns"].map(|role| format!("planwatch-{role}")) {
        let mut rules = cluster.api.get(ROLE, &role)?["rules"].items().to_vec();
        rules.retain(|rule| rule["verbs"] != json!(["confine"]));
        cluster.api.patch(ROLE, &role, &json!({"rules": rules}))?;
    }
    cluster.wait_for("the verb is gone", || {
        let rules = cluster.kubectl("auth can-i --list --as=system:serviceaccount:planwatch:planwatch")?;
        ensure!(!rules.contains("confine"), "{rules}");
        Ok(())
    })?;
    pod.wait_until_refused(&cluster, "Policy 'planwatch-status'", "Policy 'planwatch-columns'")?;

    cluster.kubectl("delete validatingadmissionpolicybinding planwatch-status")?;
    pod.wait_until_unconfined(&cluster)?;
    let _controller = pod.run(&cluster)?;
    pod.wait_until_refused(&cluster, BY_RBAC, BY_RBAC)?;
    wait_for_reports_only(&cluster, "gave up its permissions")?;
    assert!(cluster.api.get(PLAN, AGENTS)?.condition(HEALTHY).is_null());

    apply_file(&cluster, "install.yaml")?;
    wait_for_report(&cluster, "writes conditions again", |report| report["reportsOnly"].is_null())?;
    wait_for_verdict(&cluster, AGENTS, TAINT).map(drop)
}

#[test]
fn on_1_29_no_install_keeps_an_unconfined_permission_unless_it_was_asked_for() -> Result<()> {
    let (cluster, _suc) = start("1.29.4")?;
    helm(Some(&cluster), "install planwatch CHART -n planwatch --create-namespace")?;
    let pod = Pod::find(&cluster)?;
    cluster.wait_for("the roles are in force", || pod.api.list(PLAN))?;
    pod.wait_until_refused(&cluster, BY_RBAC, BY_RBAC)?;
    helm(Some(&cluster), "upgrade planwatch CHART -n planwatch --set allowUnconfined=true,planColumns=true")?;
    let pod = Pod::find(&cluster)?;
    pod.wait_until_unconfined(&cluster)?;
    let controller = pod.run(&cluster)?;
    wait_for_conditions_and_columns(&cluster)?;
    drop(controller);
    uninstall(&cluster)?;

    apply_file(&cluster, "install-unconfined.yaml")?;
    let pod = Pod::find(&cluster)?;
    let controller = pod.run(&cluster)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    pod.wait_until_unconfined(&cluster)?;
    drop(controller);
    apply_file(&cluster, "install-below-1.30.yaml")?;
    pod.wait_until_refused(&cluster, BY_RBAC, BY_RBAC)?;

    let gives_up = |manifest: &str| {
        apply(&cluster, manifest)?;
        let pod = Pod::find(&cluster)?;
        pod.wait_until_unconfined(&cluster)?;
        let controller = pod.run(&cluster)?;
        pod.wait_until_refused(&cluster, BY_RBAC, BY_RBAC)?;
        ensure!(controller.log()?.contains("running with reports only"), "{}", controller.log()?);
        anyhow::Ok(controller)
    };
    drop(gives_up(&fs::read_to_string(shipped("manifests/install-namespaced.yaml"))?)?);
    assert!(cluster.api.get(PLAN, AGENTS)?.condition(HEALTHY).is_null(), "it left conditions to go stale");
    let controller = gives_up(&fs::read_to_string(shipped("manifests/install.yaml"))?)?;
    wait_for_reports_only(&cluster, "no ValidatingAdmissionPolicies")?;
    // A GitOps tool applies it again, with no restart.
    apply_file(&cluster, "install.yaml")?;
    cluster.wait_for("the bindings are deleted again", || {
        let bindings = cluster.kubectl(&format!("get clusterrolebindings -o name -l {LABEL}"))?;
        ensure!(!bindings.contains("planwatch-status") && !bindings.contains("planwatch-columns"), "{bindings}");
        Ok(())
    })?;
    drop(controller);
    for manifest in renamed(&cluster, "default")? {
        uninstall(&cluster)?;
        drop(gives_up(&manifest)?);
    }
    Ok(())
}

#[test]
fn switching_manifests_is_a_plain_apply_that_keeps_the_history_and_no_wider_permission() -> Result<()> {
    let (cluster, _suc) = start("1.34.3")?;
    apply_file(&cluster, "install.yaml")?;
    let pod = Pod::find(&cluster)?;
    pod.wait_until_refused(&cluster, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicy")?;
    let controller = pod.run(&cluster)?;
    wait_for_conditions_and_columns(&cluster)?;
    let history =
        wait_for_report(&cluster, "has the incident", |report| report["history"][0].is_object())?["history"].take();
    let refusal = pod.api.send(
        "DELETE",
        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/cluster-admin?dryRun=All",
        &Value::Null,
    );
    assert!(format!("{refusal:?}").contains("cannot delete resource"), "{refusal:?}");
    drop(controller);

    apply_file(&cluster, "install-namespaced.yaml")?;
    pod.wait_until_refused(&cluster, "ValidatingAdmissionPolicy", BY_RBAC)?;
    cluster.wait_for("it sees no other namespace", || {
        let other = pod.api.within("default");
        let status = format!("{:?}", other.patch(PLAN, "any/status", &json!({})));
        ensure!(other.list(JOB).is_err() && status.contains(BY_RBAC), "{status}");
        Ok(())
    })?;

    apply_file(&cluster, "install-reports-only.yaml")?;
    pod.wait_until_refused(&cluster, BY_RBAC, BY_RBAC)?;
    let controller = Pod::find(&cluster)?.run(&cluster)?;
    let report = wait_for_reports_only(&cluster, "--plan-status=false")?;
    assert!(report["staleConditions"].text().ends_with("planwatch cleanup"), "{report:#}");
    assert_eq!(wait_for_event(&cluster, "Plan", "ConditionsStale")?["note"], report["staleConditions"]);
    assert_eq!(planwatch(&cluster.kubeconfig(), &["cleanup"])?.code, Some(0));
    wait_for_report(&cluster, "has no stale conditions", |report| report["staleConditions"].is_null())?;
    assert_eq!(cluster.api.list(EVENT)?.iter().filter(|event| event["reason"] == "ConditionsStale").count(), 1);
    drop(controller);

    apply_file(&cluster, "install.yaml")?;
    let controller = Pod::find(&cluster)?.run(&cluster)?;
    wait_for_conditions_and_columns(&cluster)?;
    drop(controller);
    uninstall(&cluster)?;
    assert_eq!(wait_for_report(&cluster, "is still there", Value::is_object)?["history"], history);
    Ok(())
}
