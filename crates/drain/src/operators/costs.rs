//! What an operator does in place of an eviction, where that changes what the drain costs.

use crate::eviction::{Drains, Fate};
use crate::operators::{kubevirt, zalando};
use crate::outcome::{Effect, Impact};

pub(crate) fn correct(drains: &Drains, effects: &mut Vec<Effect>) {
    let facts = drains.facts;
    if drains.round.options.disable_eviction {
        return;
    }
    effects.retain(|effect| !kubevirt::migrates(facts, &facts.pods[effect.pod]));
    let is_deleted = |id| {
        matches!(drains.fate(id), Fate::Operated(_))
            && facts.pods[id].is_ready()
            && zalando::is_only_instance(facts, &facts.pods[id])
    };
    let deleted = drains.pods().filter(|(_, id)| is_deleted(*id));
    effects.extend(deleted.map(|(node, pod)| Effect::new(drains.facts, &[pod], Impact::Down, node.index)));
}
