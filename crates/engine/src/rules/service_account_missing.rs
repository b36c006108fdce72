use planwatch_suc::Selected;

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let (namespace, name) = (plan.namespace(), plan.spec.service_account_name.as_str());
    if matches!(name, "" | "default") || rollout.ask(facts.has_service_account(namespace, name)) != Some(false) {
        return Vec::new();
    }
    let exists = |name: &str| facts.has_service_account(namespace, name) == Ok(true);
    let controllers = facts.upgrade_controllers(namespace).unwrap_or_default();
    let own = controllers.iter().map(|controller| controller.spec.template.spec.service_account_name.as_str());
    let fix = own.chain(["system-upgrade", "system-upgrade-controller"]).find(|name| exists(name));
    let fix = fix.map(|name| Fix::set(Purpose::UseSucAccount, "serviceAccountName", name));
    vec![
        Finding::new(Cause::NoServiceAccount { account: plan.account() })
            .on(rollout.nodes().map(Selected::name))
            .fix(fix),
    ]
}
