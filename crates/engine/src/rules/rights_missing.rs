//! Which refusal stops a step follows `kubectl drain`, and the `prepare` of the k3s and RKE2 images.

use std::collections::{BTreeMap, BTreeSet};

use planwatch_cluster::{ACCESS_CHECK, Key, Kind, Known, NodeView, Right, Scope, Unknown, text};
use planwatch_suc::{MOST_NODES, Progress, Selected, waiting};
use serde_json::{Value, json};

use crate::causes::cause::{Aside, Cause};
use crate::model::{ContainerStatus, Plan};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::wording::not_checked;

/// The nodes whose pods are worth a list of their own, where the cluster's pods are not read as a whole.
const MOST_LISTS: usize = 3;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let account = plan.account();
    let is_absent =
        account.name != "default" && facts.has_service_account(plan.namespace(), &account.name) == Ok(false);
    if is_absent || plan.is_unrendered("spec.serviceAccountName") {
        return Vec::new();
    }
    let refusals = needed(plan).into_iter().map(|right| (right, refused_on(rollout, &account, right)));
    let missing: BTreeMap<Right, Vec<&str>> = refusals.filter(|(_, nodes)| !nodes.is_empty()).collect();
    let keeps_failing =
        missing.get(&Right::GetPods).is_some_and(|nodes| nodes.iter().any(|node| drain_keeps_failing(rollout, node)));
    let stops = |right: Right| always_stops(right) || (right == Right::GetPods && keeps_failing);
    let Some(worst) = missing.keys().copied().min_by_key(|right| !stops(*right)) else { return Vec::new() };

    let may_change = facts.objects.bound_in_files.contains(&account.name);
    let cause = Cause::PermissionsMissing {
        account: account.clone(),
        rights: missing.keys().copied().collect(),
        worst,
        drains: plan.spec.drain.is_some(),
        is_bound_in_files: Aside(may_change),
    };
    let nodes = missing.iter().filter(|(right, _)| stops(**right) == stops(worst)).flat_map(|(_, nodes)| nodes);
    let finding = Finding::new(cause).on(nodes.copied());
    let severity = if stops(worst) && !may_change { Severity::Error } else { Severity::Warning };
    vec![finding.severity(severity).fix([grant(&account, missing.into_keys())])]
}

fn needed(plan: &Plan) -> BTreeSet<Right> {
    let mut rights = BTreeSet::new();
    // With a kubeconfig of its own, the step does not act as the ServiceAccount.
    let signs_in = plan.spec.prepare.iter().flat_map(|step| &step.envs).any(|env| env.name == "KUBECONFIG");
    if plan.waits_for().is_some() && !signs_in {
        rights.extend([Right::GetPlans, Right::ListNodes]);
    }
    if plan.spec.cordon || plan.spec.drain.is_some() {
        rights.extend([Right::GetNodes, Right::PatchNodes]);
    }
    if let Some(drain) = &plan.spec.drain {
        let remove = if drain.disable_eviction { Right::DeletePods } else { Right::EvictPods };
        rights.extend([Right::ListPods, Right::GetDaemonSets, remove, Right::GetPods]);
    }
    rights
}

/// The nodes whose upgrade will be refused this permission.
fn refused_on<'a>(rollout: &Rollout<'a>, account: &Key, right: Right) -> Vec<&'a str> {
    let facts = rollout.facts;
    let mut nodes: Vec<Selected> = match right {
        Right::GetPlans | Right::ListNodes => waiting(rollout).collect(),
        _ => rollout.remaining().collect(),
    };
    if nodes.is_empty() || rollout.ask(facts.review(account, right, "", "")) != Some(false) {
        return Vec::new();
    }
    let is_by_node = right.depends_on_pods() || matches!(right, Right::GetNodes | Right::PatchNodes);
    nodes.sort_by_key(|node| node.progress != Progress::Applying);
    if is_by_node && nodes.len() > MOST_NODES {
        let why = not_checked::many_reviews(MOST_NODES);
        rollout.unknowns.add(Unknown::of_plan(ACCESS_CHECK, why));
        nodes.truncate(MOST_NODES);
    }
    let may = |at: usize, node: &NodeView| {
        if right.depends_on_pods() {
            has_pods(rollout, at, node)?;
        }
        facts.may_each(account, right, &facts.objects_of(right, rollout.plan, node))
    };
    let refused = nodes.into_iter().enumerate().filter(|(at, node)| rollout.ask(may(*at, node.view)) == Some(false));
    refused.map(|(_, node)| node.name()).collect()
}

fn has_pods(rollout: &Rollout, at: usize, node: &NodeView) -> Known<()> {
    let facts = rollout.facts;
    let listed = facts.occupancy().or_else(|unknown| {
        if at < MOST_LISTS { facts.all(Kind::Pod, Scope::Node(node.name().into())) } else { Err(unknown) }
    });
    listed.map_err(|_| Unknown::of_plan(ACCESS_CHECK, not_checked::PODS_OF_A_REVIEW))
}

/// One failed try is expected without `get` on pods. After that the evicted pods should be gone.
fn drain_keeps_failing(rollout: &Rollout, node: &str) -> bool {
    let Some(job) = rollout.job_on(node).filter(|job| !job.succeeded()) else { return false };
    let pods = rollout.facts.pods_of(job);
    let drains = || pods.iter().flat_map(|pod| pod.statuses()).filter(|step| step.name == "drain");
    let failed = drains().filter(|step| step.state.terminated.is_some()).count();
    let tries = job.status.failed.and_then(|count| usize::try_from(count).ok()).unwrap_or_default().max(failed);
    failed > 0 && !drains().any(ContainerStatus::has_succeeded) && (tries > 1 || job.failure().is_some())
}

/// kubectl prints a refused cordon and goes on. A drain that may not wait for a pod has evicted it all the same.
fn always_stops(right: Right) -> bool {
    !matches!(right, Right::PatchNodes | Right::GetPods)
}

/// `auth reconcile` only adds, so the command can run twice, or again later for another permission.
fn grant(account: &Key, rights: impl Iterator<Item = Right>) -> Fix {
    const GROUP: &str = "rbac.authorization.k8s.io";
    let rule = |(verb, group, resource)| json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
    let rules: Vec<Value> = rights.map(Right::rule).map(rule).collect();
    let (version, name) = (format!("{GROUP}/v1"), format!("upgrade-steps:{}:{}", account.namespace, account.name));
    let role = json!({"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules});
    let binding = json!({
        "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
        "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
    });
    let [role, binding] = [role, binding].map(|object| text::json(&object).replace('\'', r"'\''"));
    let command = format!("printf '%s\\n' '{role}' '{binding}' | kubectl auth reconcile -f -");
    Fix::command(Purpose::GrantPermissions, command)
}
