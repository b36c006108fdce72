//! The table of the kinds that planwatch reads.

use serde::{Deserialize, Serialize};

/// When the objects of a kind that bear on upgrades are read. Any others are read when a rule asks for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// The controller watches them, and a command lists them first.
    Always,
    /// The same, in the namespaces that have Plans.
    BesidePlans,
    OnDemand,
}

/// Passes the table to another macro. `extra` rows go first, for kinds that a layer above this crate models.
#[macro_export]
macro_rules! for_each_kind {
    ($then:ident $(, $($extra:tt)*)?) => { $then! {
        $($($extra)*)?
        Node(Node) in nodes {
            "v1", "nodes", namespaced: false, read: Always, checks: "Nodes"
        }
        Job(Job) in jobs {
            "batch/v1", "jobs", namespaced: true, read: Always, checks: "Jobs"
        }
        Pod(Pod) in pods {
            "v1", "pods", namespaced: true, read: Always, checks: "Pods (NodeFull, DrainBlocked, the causes of Jobs)"
        }
        Event(Event) in events {
            "v1", "events", namespaced: true, read: BesidePlans, checks: "Events (PodRejected, PlanNotResolved)"
        }
        Namespace(Named) in namespaces {
            "v1", "namespaces", namespaced: false, read: Always, checks: "PodSecurityViolation"
        }
        ServiceAccount(Named) in service_accounts {
            "v1", "serviceaccounts", namespaced: true, read: Always, checks: "ServiceAccountMissing"
        }
        PriorityClass(PriorityClass) in priority_classes {
            "scheduling.k8s.io/v1", "priorityclasses", namespaced: false, read: Always, checks: "PriorityClassMissing"
        }
        PodDisruptionBudget(Budget) in budgets {
            "policy/v1", "poddisruptionbudgets", namespaced: true, read: OnDemand, checks: "DrainBlocked"
        }
        Deployment(Workload) in deployments {
            "apps/v1", "deployments", namespaced: true, read: Always, checks: "ControllerUnavailable"
        }
        DaemonSet(Workload) in daemon_sets {
            "apps/v1", "daemonsets", namespaced: true, read: OnDemand, checks: "Workloads"
        }
        StatefulSet(Workload) in stateful_sets {
            "apps/v1", "statefulsets", namespaced: true, read: OnDemand, checks: "Workloads"
        }
        PersistentVolumeClaim(Claim as HeldClaim) in claims {
            "v1", "persistentvolumeclaims", namespaced: true, read: OnDemand, checks: "Volumes"
        }
        PersistentVolume(PersistentVolume as HeldVolume) in volumes {
            "v1", "persistentvolumes", namespaced: false, read: OnDemand, checks: "Volumes"
        }
        StorageClass(StorageClass) in storage_classes {
            "storage.k8s.io/v1", "storageclasses", namespaced: false, read: OnDemand, checks: "Volumes"
        }
        ETCDSnapshotFile(EtcdSnapshot) in etcd_snapshots {
            "k3s.cattle.io/v1", "etcdsnapshotfiles", namespaced: false, read: OnDemand, checks: "NoRecentBackup"
        }
        HelmChartConfig(ChartConfig) in chart_configs {
            "helm.cattle.io/v1", "helmchartconfigs", namespaced: true, read: OnDemand, checks: "KnownRisk"
        }
        Replica(Replica as HeldReplica) in longhorn_replicas {
            "longhorn.io/v1beta2", "replicas", namespaced: true, read: OnDemand, checks: "Longhorn's budgets"
        }
        Volume(LonghornVolume) in longhorn_volumes {
            "longhorn.io/v1beta2", "volumes", namespaced: true, read: OnDemand, checks: "Longhorn's budgets"
        }
        Setting(Setting) in longhorn_settings {
            "longhorn.io/v1beta2", "settings", namespaced: true, read: OnDemand, checks: "Longhorn's budgets"
        }
        Cluster(PostgresCluster) in postgres_clusters {
            "postgresql.cnpg.io/v1", "clusters", namespaced: true, read: OnDemand, checks: "CloudNativePG's budgets"
        }
        VirtualMachineInstance(VirtualMachine) in virtual_machines {
            "kubevirt.io/v1", "virtualmachineinstances", namespaced: true, read: OnDemand, checks: "KubeVirt's migrations"
        }
        ValidatingWebhookConfiguration(WebhookConfiguration) in validating_webhooks {
            "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", namespaced: false, read: OnDemand, checks: "WebhookDeadlock"
        }
        MutatingWebhookConfiguration(WebhookConfiguration) in mutating_webhooks {
            "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", namespaced: false, read: OnDemand, checks: "WebhookDeadlock"
        }
        Service(Service) in services {
            "v1", "services", namespaced: true, read: OnDemand, checks: "WebhookDeadlock"
        }
    }};
}

macro_rules! kinds {
    ($($kind:ident$(($($model:tt)*) in $field:ident)? {
        $api_version:literal, $plural:literal, namespaced: $namespaced:literal, read: $read:ident, checks: $checks:literal
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind)),* }
            }

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$kind => $api_version),* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$kind => $plural),* }
            }

            pub fn is_namespaced(self) -> bool {
                match self { $(Self::$kind => $namespaced),* }
            }

            pub fn read(self) -> Read {
                match self { $(Self::$kind => Read::$read),* }
            }

            /// The checks that lapse without it.
            pub fn checks(self) -> &'static str {
                match self { $(Self::$kind => $checks),* }
            }
        }
    };
}

// This crate knows only the names of these two.
for_each_kind! {
    kinds,
    Plan { "upgrade.cattle.io/v1", "plans", namespaced: true, read: Always, checks: "Plans" }
    PlanReport { "planwatch.dev/v1alpha1", "planreports", namespaced: true, read: OnDemand, checks: "PlanReports" }
}

impl Kind {
    /// Whether a cluster has it only if someone installed its CRD.
    pub fn is_custom(self) -> bool {
        self.group().contains('.') && !self.group().ends_with(".k8s.io")
    }

    /// The API group, empty for the core one.
    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }
}
