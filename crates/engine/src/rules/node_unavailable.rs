use crate::aftermath::nodes::went_down_in_upgrade;
use crate::causes::node::{unavailable, under_pressure};
use crate::fixes::leave_out::strands;
use crate::model::{Toleration, label};
use crate::report::catalogue::Severity;
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let unsure = rollout.plan.is_unrendered("spec.tolerations");
    let everything = [Toleration::exists("", "")];
    let tolerations = if unsure { &everything[..] } else { &rollout.tolerations };
    let class = &rollout.plan.spec.priority_class_name;
    let faults = rollout.nodes().filter(|node| node.is_tainted_or_down).filter_map(|node| {
        let why = unavailable(&node, tolerations).or_else(|| under_pressure(rollout.facts, &node, class))?;
        // Skipping a node that its upgrade took down would send the same image to the next.
        let is_restarting = rollout.facts.is_upgrading(node.name()) || went_down_in_upgrade(rollout, node);
        (!is_restarting).then_some(((node.is_upgraded(), why), node.view))
    });
    by_pool(faults, |(upgraded, why), pool| {
        let finding = Finding::new(why);
        if upgraded {
            return finding.severity(Severity::Info);
        }
        let names = pool.iter().map(|node| node.name().into()).collect();
        let disable = Edit::LabelNodes(names, rollout.plan.hash_label(), "disabled".into());
        let skip = Fix::edit(Purpose::SkipNodes, disable).with_cautions(strands(rollout, pool));
        let member = pool.iter().any(|node| node.has_label(label::ETCD) && node.not_ready().is_some());
        finding.fix(member.then(|| Fix::advice(Purpose::RestoreMember)).into_iter().chain([skip]))
    })
}
