//! Changes to try on a copy of the cluster.

use crate::facts::base::Facts;
use crate::key::Key;
use crate::layer::Layer;
use crate::model::{Budget, Node, PodStatus, Workload};
use crate::pods::index::PodView;

#[derive(Default)]
pub struct Edits {
    /// They replace the objects of the same name, or are added.
    pub objects: Layer,
    pub deleted_pods: Vec<Key>,
}

impl Edits {
    /// The budget loses its status, which describes the old spec.
    pub fn budget(&mut self, facts: &Facts, key: &Key, change: impl FnOnce(&mut Budget)) {
        let Some(budget) = facts.get(|layer| &layer.budgets, key) else { return };
        let edited = self.objects.budgets.entry(key.clone()).or_insert_with(|| budget.clone().into());
        edited.status = None;
        change(edited);
    }

    pub fn node(&mut self, facts: &Facts, name: &str, change: impl FnOnce(&mut Node)) {
        let Some(view) = facts.node(name) else { return };
        change(self.objects.nodes.entry(Key::new("", name)).or_insert_with(|| view.node.clone().into()));
    }

    /// Scales a Deployment or a StatefulSet up. The new pods are Pending, and otherwise like `replica`.
    pub fn add_replicas(&mut self, facts: &Facts, workload: &Workload, replica: &PodView, replicas: i64) {
        let (mut scaled, key) = (workload.clone(), workload.metadata.key());
        let ordinals = scaled.spec.replicas.replace(replicas).unwrap_or(1)..replicas;
        for ordinal in ordinals.filter_map(|ordinal| usize::try_from(ordinal).ok()) {
            let mut pod = replica.to_pod();
            pod.metadata.name = format!("{}-{ordinal}", key.name);
            (pod.spec.node_name, pod.spec.volumes) = (String::new(), workload.pod(ordinal).spec.volumes);
            pod.status = PodStatus { phase: "Pending".into(), ..PodStatus::default() };
            self.objects.pods.insert(pod.metadata.key(), pod.into());
        }
        for at in facts.budgets_over(replica) {
            self.budget(facts, &facts.budgets[*at].metadata.key(), |_| {});
        }
        let is_stateful = replica.is_owned_by("StatefulSet");
        let of_kind = if is_stateful { &mut self.objects.stateful_sets } else { &mut self.objects.deployments };
        of_kind.insert(key, scaled.into());
    }
}

impl<'a> Facts<'a> {
    /// A copy of the cluster with the edits applied. It has the same nodes, in the same order.
    pub fn with<'e>(&self, edits: &'e Edits) -> Facts<'e>
    where
        'a: 'e,
    {
        self.edited(&edits.objects, &Vec::from_iter(&edits.deleted_pods))
    }
}
