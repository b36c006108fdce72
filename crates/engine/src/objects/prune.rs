//! What is kept of each object.

use planwatch_cluster::{Read, redact};
use planwatch_releases::Risk;
use planwatch_suc::upgrade_label;
use planwatch_suc::{is_evidence, is_upgrade_controller};

use crate::model::Condition;
use crate::objects::table::Object;

impl Object {
    /// Whether it is among what is read without being asked for.
    pub fn bears_on_upgrades(&self) -> bool {
        match self {
            Self::Event(event) => is_evidence(event),
            Self::Deployment(deployment) => is_upgrade_controller(deployment),
            other => {
                let (kind, labels) = (other.kind(), &other.metadata().labels);
                kind.read() != Read::OnDemand && upgrade_label(kind).is_none_or(|key| labels.contains_key(key))
            }
        }
    }

    pub(super) fn pruned(mut self) -> Self {
        match &mut self {
            Self::Node(node) => node.prune(),
            Self::Plan(plan) => plan.prune(),
            Self::PlanReport(report) => report.prune(),
            Self::Pod(pod) => pod.prune(),
            Self::PodDisruptionBudget(budget) => budget.prune(),
            Self::PersistentVolumeClaim(claim) => claim.prune(),
            Self::PersistentVolume(volume) => volume.prune(),
            Self::Replica(replica) => replica.metadata = replica.metadata.identity(),
            Self::ETCDSnapshotFile(snapshot) => snapshot.metadata = snapshot.metadata.identity(),
            Self::HelmChartConfig(config) => config.prune(Risk::chart_keys()),
            Self::Volume(volume) => volume.metadata = volume.metadata.identity(),
            Self::Cluster(database) => database.metadata = database.metadata.identity(),
            Self::Service(service) => service.metadata = service.metadata.identity(),
            Self::VirtualMachineInstance(machine) => machine.prune(),
            Self::ValidatingWebhookConfiguration(own) | Self::MutatingWebhookConfiguration(own) => own.prune(),
            Self::Setting(setting) => setting.prune(),
            Self::ServiceAccount(account) => account.metadata = account.metadata.identity(),
            _ => {}
        }
        self.redact_messages();
        self
    }

    /// Other components quote URLs, with their credentials, in their messages. A Plan redacts itself as it is decoded.
    fn redact_messages(&mut self) {
        match self {
            Self::Event(event) => redact::in_place(&mut event.message),
            Self::Job(job) => job.status.conditions.iter_mut().for_each(Condition::redact),
            Self::Node(node) => node.status.conditions.iter_mut().for_each(Condition::redact),
            Self::Pod(pod) => {
                let status = &mut pod.status;
                redact::in_place(&mut status.message);
                status.conditions.iter_mut().for_each(Condition::redact);
                let containers = status.init_container_statuses.iter_mut().chain(&mut status.container_statuses);
                for waiting in containers.filter_map(|container| container.state.waiting.as_mut()) {
                    redact::in_place(&mut waiting.message);
                }
            }
            _ => {}
        }
    }
}
