//! What a Plan's ServiceAccount may do, by the API server's access reviews.
//!
//! A right may be granted everywhere, in a namespace, or for one object by name. So a question starts wide, and is
//! narrowed only after a refusal: a sound ServiceAccount costs one review for each right.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Facts, Known, NodeView, Unknown};
use crate::model::Plan;
use crate::{Answer, Key, Need, Options, Snapshot, evaluate_with};

/// The `check` of what could not be reviewed.
pub(crate) const CHECK: &str = "RightsMissing";
/// The nodes of a Plan that are asked about one by one.
pub(crate) const MOST_NODES: usize = 50;

/// A request that a cordon, a drain or the `prepare` of k3s or RKE2 makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Right {
    GetPlans,
    ListNodes,
    GetNodes,
    PatchNodes,
    ListPods,
    GetDaemonSets,
    EvictPods,
    DeletePods,
    GetPods,
}

impl Right {
    const ALL: [Self; 9] = [
        Self::GetPlans,
        Self::ListNodes,
        Self::GetNodes,
        Self::PatchNodes,
        Self::ListPods,
        Self::GetDaemonSets,
        Self::EvictPods,
        Self::DeletePods,
        Self::GetPods,
    ];

    /// Its verb, API group and resource, as a role spells them.
    pub fn rule(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::GetPlans => ("get", "upgrade.cattle.io", "plans"),
            Self::ListNodes => ("list", "", "nodes"),
            Self::GetNodes => ("get", "", "nodes"),
            Self::PatchNodes => ("patch", "", "nodes"),
            Self::ListPods => ("list", "", "pods"),
            Self::GetDaemonSets => ("get", "apps", "daemonsets"),
            Self::EvictPods => ("create", "", "pods/eviction"),
            Self::DeletePods => ("delete", "", "pods"),
            Self::GetPods => ("get", "", "pods"),
        }
    }

    /// Whether a drain needs it only for the pods that it finds.
    pub(crate) fn depends_on_pods(self) -> bool {
        matches!(self, Self::GetDaemonSets | Self::EvictPods | Self::DeletePods | Self::GetPods)
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, _, resource) = self.rule();
        write!(f, "{verb} {resource}")
    }
}

/// The question of one `SubjectAccessReview`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub account_namespace: String,
    pub account: String,
    pub right: Right,
    /// Empty for every namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Empty for every object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

impl Plan {
    /// The ServiceAccount that its pods run as.
    pub(crate) fn account(&self) -> Key {
        let name = &self.spec.service_account_name;
        Key::new(self.namespace(), if name.is_empty() { "default" } else { name })
    }
}

impl Facts<'_> {
    /// Whether the account has the right on an object, a namespace or, with neither, everywhere.
    pub fn review(&self, account: &Key, right: Right, namespace: &str, name: &str) -> Known<bool> {
        let Key { namespace: account_namespace, name: account } = account.clone();
        let need =
            Need::Access(Access { account_namespace, account, right, namespace: namespace.into(), name: name.into() });
        let known = match self.answer(&need) {
            Some(Answer::Allowed(allowed)) => Ok(*allowed),
            Some(Answer::Unavailable(why)) => Err(Unknown::new(CHECK, why)),
            _ => Err(Unknown::new(CHECK, "the input does not say what the Plan's ServiceAccount may do")),
        };
        self.needs.borrow_mut().insert(need);
        known
    }

    /// Whether an account that lacks the right at large has it for each of these objects. An object without a name
    /// stands for a list.
    pub fn may_each(&self, account: &Key, right: Right, objects: &[Key]) -> Known<bool> {
        let ask = |namespace: &str, name: &str| self.review(account, right, namespace, name);
        // Every question of one width is asked before an unknown ends this, so that one round fetches them all.
        let by_namespace: Vec<_> = objects.iter().map(|object| ask(&object.namespace, "")).collect();
        let by_namespace = by_namespace.into_iter().collect::<Known<Vec<bool>>>()?;
        let mut rest = objects.iter().zip(by_namespace).filter(|(_, allowed)| !allowed).map(|(object, _)| object);
        // Grants by name are rare, so one refusal usually settles it.
        if let Some(first) = rest.next()
            && !ask(&first.namespace, &first.name)?
        {
            return Ok(false);
        }
        let by_name: Vec<_> = rest.map(|object| ask(&object.namespace, &object.name)).collect();
        if by_name.contains(&Ok(false)) { Ok(false) } else { by_name.into_iter().try_fold(true, |_, next| next) }
    }

    /// Whether the files may grant the account more than the cluster does.
    pub fn is_bound_in_files(&self, account: &Key) -> bool {
        self.layers[0].bound_in_files.contains(&account.name)
    }

    /// The objects on which the Plan's steps use a right while they upgrade this node.
    pub fn objects_of(&self, right: Right, plan: &Plan, node: &NodeView) -> Vec<Key> {
        let drain = plan.spec.drain.as_ref();
        match right {
            Right::GetPlans => plan.waits_for().map(|name| Key::new(plan.namespace(), name)).into_iter().collect(),
            Right::ListNodes | Right::ListPods => vec![Key::default()],
            Right::PatchNodes if node.spec.unschedulable => Vec::new(),
            Right::GetNodes | Right::PatchNodes => vec![Key::new("", node.name())],
            // kubectl looks up the DaemonSet of a running pod even when it is told to leave such pods alone.
            Right::GetDaemonSets => {
                let daemons = self.pods_on(node).filter(|pod| pod.is_selected_by(drain) && pod.is_daemon());
                daemons.map(|pod| Key::new(&pod.namespace, pod.workload().1)).collect()
            }
            Right::EvictPods | Right::DeletePods | Right::GetPods => {
                self.pods_on(node).filter(|pod| pod.is_evicted_by(drain)).map(|pod| pod.key()).collect()
            }
        }
    }
}

/// The access reviews that a saved snapshot should hold: those that its Plans ask for, and those that they would ask
/// for after an edit that adds a step or starts a rollout. The answers in `gathered` can raise more.
pub fn access_needs(snapshot: &Snapshot, gathered: &Snapshot, now: Timestamp) -> BTreeSet<Need> {
    let options = Options::default();
    let mut needs = evaluate_with(snapshot, gathered, &options, now).needs;
    let facts = Facts::new(snapshot, gathered, &options, now);
    for plan in facts.plans() {
        let account = plan.account();
        let peers = facts.plans_in(plan.namespace()).take(MOST_NODES).map(|peer| peer.metadata.key());
        let peers: Vec<Key> = peers.collect();
        for right in Right::ALL.into_iter().filter(|right| facts.review(&account, *right, "", "") == Ok(false)) {
            let cases: Vec<Vec<Key>> = match right {
                Right::GetPlans => peers.iter().map(|peer| vec![peer.clone()]).collect(),
                _ => facts.nodes.iter().take(MOST_NODES).map(|node| facts.objects_of(right, plan, node)).collect(),
            };
            for objects in cases {
                let _ = facts.may_each(&account, right, &objects);
            }
        }
    }
    needs.extend(facts.needs());
    needs.retain(|need| matches!(need, Need::Access(_)));
    needs
}
