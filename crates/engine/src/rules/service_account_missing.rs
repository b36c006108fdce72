use crate::rollout::subject::{Selected, Subject};
use crate::{Finding, Fix, Key, Kind, Reason, Snapshot};

/// Whether a missing ServiceAccount proves anything. Every namespace has `default`, so a dump does too.
pub(crate) fn knows_accounts(snapshot: &Snapshot, namespace: &str) -> bool {
    snapshot.is_complete_in(Kind::ServiceAccount, namespace)
        || snapshot.service_accounts.contains_key(&Key::new(namespace, "default"))
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (snapshot, plan) = (subject.world.snapshot, subject.plan);
    let (namespace, name) = (plan.namespace(), plan.spec.service_account_name.as_str());
    let exists = |name: &str| snapshot.service_accounts.contains_key(&Key::new(namespace, name));
    if matches!(name, "" | "default") || exists(name) || !knows_accounts(snapshot, namespace) {
        return Vec::new();
    }
    let controllers = super::upgrade_controllers(snapshot, namespace);
    let own = controllers.iter().map(|controller| controller.spec.template.spec.service_account_name.as_str());
    let fix = own.chain(["system-upgrade", "system-upgrade-controller"]).find(|name| exists(name));
    let fix =
        fix.map(|name| Fix::set("To run as SUC does (every node is then upgraded again)", "serviceAccountName", name));
    let detail = format!("ServiceAccount {name} does not exist in namespace {namespace}, so no pod can be created.");
    vec![Finding::new(Reason::ServiceAccountMissing, detail).on(subject.nodes().map(Selected::name)).fix(fix)]
}
