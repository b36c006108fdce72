//! The access reviews of a snapshot.

use std::collections::BTreeSet;

use planwatch_cluster::{Key, Need, Right};
use planwatch_suc::MOST_NODES;

use crate::context::Context;
use crate::evaluate::evaluate_with;
use crate::objects::basis::Basis;
use crate::options::Options;

/// The access reviews that a saved snapshot should hold: those that its Plans ask for, and those that they would ask
/// for after an edit that adds a step or starts a rollout. The answers can raise more. It holds SUC's settings too.
pub fn access_needs(basis: Basis) -> BTreeSet<Need> {
    let options = Options::default();
    let mut needs = evaluate_with(basis, &options).needs;
    let facts = Context::new(basis, &options);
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
    let config_maps = basis.objects.deployments.values().filter_map(|deployment| deployment.settings_config_map());
    needs.extend(config_maps.map(Need::settings));
    needs
}
