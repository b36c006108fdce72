use planwatch_cluster::NodeView;
use planwatch_suc::Selected;

use crate::causes::cause::Cause;
use crate::model::Plan;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    // A Plan that waits for the servers never gets ahead of them.
    let Some(target) = rollout.target_minor().filter(|_| plan.waits_for().is_none()) else { return Vec::new() };
    let is_behind = |node: &NodeView| node.kubelet.as_ref().is_some_and(|kubelet| kubelet.minor() < target);
    let servers: Vec<&NodeView> = facts.servers().filter(|node| is_behind(node)).collect();
    if servers.is_empty() || facts.plans().any(|other| other.is_unrendered("spec.nodeSelector")) {
        return Vec::new();
    }
    let may_lift = |other: &&&Plan| other.installs_minor().is_none_or(|minor| minor >= target);
    let stranded: Vec<String> = servers
        .iter()
        .filter(|node| rollout.facts.kubernetes_plans(node).iter().find(may_lift).is_none())
        .map(|node| node.name().into())
        .collect();
    let finding = if stranded.is_empty() {
        let first = rollout
            .facts
            .kubernetes_plans(servers[0])
            .iter()
            .find(may_lift)
            .filter(|other| other.name() != plan.name());
        let prepare = first
            .map(|other| serde_json::json!({ "image": plan.spec.upgrade.image, "args": ["prepare", other.name()] }));
        // It is no patch, as whether the wait ends is up to the other Plan.
        let fix = prepare
            .filter(|_| plan.spec.prepare.is_none())
            .map(|prepare| Fix { patch: None, ..Fix::set(Purpose::WaitForServers, "prepare", prepare) });
        Finding::new(Cause::AgentMayLead { target }).severity(Severity::Info).fix(fix)
    } else {
        Finding::new(Cause::AgentLeads { target, servers: stranded })
    };
    let agents = rollout.remaining().filter(|node| !node.server && is_behind(node));
    Some(finding.on(agents.map(Selected::name))).filter(|found| !found.nodes.is_empty()).into_iter().collect()
}
