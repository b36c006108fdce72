//! The public Rust names of 0.1.0, with their fields and methods. It is a test that this file compiles.
#![allow(deprecated, unused_imports, dead_code, clippy::pedantic)]

fn engine() {
    use planwatch_engine::{
        Change, Changed, Counts, Coverage, Entry, Eviction, Explanation, Finding, Fit, Fix, Forecast, Group, Ignore,
        JobReport, JobState, Key, Kind, Location, NodeVerdict, NotChecked, Object, Options, Outcome, Page, PlanVerdict,
        PodFate, Progress, Reason, Report, Severity, Snapshot, Step, Why, changes, depends_on_time, evaluate, explain,
        patched, retry_command, sort_by_cause, wants_pods,
    };
    let _ = Reason::ALL;
    let _ = Reason::name;
    let _ = Reason::entry;
    let _ = Reason::needs_a_job;
    let _ = |it: Entry| (it.group, it.severity, it.urgent, it.field, it.hint, it.meaning, it.fix);
    let _ = |it: Change| {
        (
            it.plan,
            it.created,
            it.nodes_gained,
            it.nodes_lost,
            it.findings_new,
            it.findings_gone,
            it.findings_not_checked,
        )
    };
    let _ = |it: Changed| (it.reason, it.severity, it.nodes);
    let _ = |it: PodFate| (it.namespace, it.name, it.eviction, it.message);
    let _ = |it: Explanation| {
        (it.summary, it.nodes, it.workloads, it.pods, it.fixes, it.jobs, it.findings, it.not_checked, it.stuck)
    };
    let _ = |it: Fit| (it.name, it.fits, it.reasons, it.notes);
    let _ = |it: Why| (it.reason, it.message);
    let _ = |it: Forecast| (it.will_upgrade, it.stalls_on, it.never_reached, it.best, it.worst);
    let _ = |it: Outcome| (it.will_upgrade, it.never_reached);
    let _ = |it: JobReport| (it.name, it.uid, it.node, it.state, it.step, it.cause, it.message);
    let _ = |it: Options| (it.ignore, it.watching);
    let _ = Snapshot::overlay;
    let _ = Report::all_findings;
    let _ = PlanVerdict::key;
    let _ = Finding::names;
    let _ = Finding::is_error;
    let _ = Finding::own_severity;
    let _ = Finding::blocks;
    let _ = |it: Report| (it.plans, it.findings, it.not_checked, it.changes);
    let _ = |it: Location| (it.file, it.line, it.text);
    let _ = |it: PlanVerdict| (it.namespace, it.name, it.counts, it.nodes, it.findings, it.jobs, it.forecast);
    let _ = |it: Counts| (it.selected, it.upgraded, it.applying, it.blocked);
    let _ = |it: NodeVerdict| (it.name, it.schedulable, it.progress, it.blocked_by);
    let _ = |it: Finding| {
        (
            it.reason,
            it.severity,
            it.nodes,
            it.message,
            it.evidence,
            it.fixes,
            it.accepted,
            it.field,
            it.location,
            it.detail,
            it.urgent,
            it.root_nodes,
            it.halts,
        )
    };
    let _ = |it: Fix| (it.description, it.lines, it.patch, it.command, it.caution);
    let _ = |it: NotChecked| (it.check, it.why, it.plan);
    let _ = Key::new;
    let _ = Kind::ALL;
    let _ = Kind::name;
    let _ = Kind::api_version;
    let _ = Kind::plural;
    let _ = Kind::is_namespaced;
    let _ = Object::kind;
    let _ = Object::metadata;
    let _ = Object::metadata_mut;
    let _ = Snapshot::insert;
    let _ = Snapshot::remove;
    let _ = Snapshot::keys;
    let _ = Snapshot::to_json;
    let _ = Kind::group;
    let _ = Snapshot::is_complete;
    let _ = Snapshot::is_complete_in;
    let _ = Snapshot::insert_undecodable;
    let _ = |it: Key| (it.namespace, it.name);
    let _ = |it: Snapshot| (it.undecodable, it.coverage, it.namespace, it.remembered);
}

fn engine_model() {
    use planwatch_engine::model::{
        Affinity, Budget, BudgetSpec, BudgetStatus, Condition, Container, ContainerState, ContainerStatus, Drain,
        Event, Involved, Job, JobSpec, JobStatus, Labels, Meta, Named, Node, NodeAffinity, NodeInfo, NodeSpec,
        NodeStatus, NodeTerm, NodeTerms, Owner, Plan, PlanContainer, PlanSecret, PlanSpec, PlanStatus, Pod,
        PodAffinity, PodSpec, PodStatus, PodTemplate, PodTerm, Port, Present, PriorityClass, Requirement, Resources,
        Scalar, Selector, Spread, StateDetail, Taint, Toleration, UnknownField, Volume, Workload, WorkloadSpec,
        WorkloadStatus, admitted, condition, label, untolerated,
    };
    let _ = Event::time;
    let _ = Event::container;
    let _ = Event::is_evidence;
    let _ = |it: Event| (it.metadata, it.involved_object, it.reason, it.message, it.first_timestamp, it.last_timestamp);
    let _ = |it: Involved| (it.kind, it.name, it.uid, it.field_path);
    let _ = Job::node;
    let _ = Job::is_current;
    let _ = Job::is_paused;
    let _ = Job::failure;
    let _ = Job::succeeded;
    let _ = Job::finish;
    let _ = |it: Job| (it.metadata, it.spec, it.status);
    let _ = |it: JobSpec| (it.parallelism, it.active_deadline_seconds, it.ttl_seconds_after_finished, it.template);
    let _ = |it: JobStatus| (it.active, it.conditions);
    let _ = Meta::key;
    let _ = Meta::label;
    let _ = Meta::controller;
    let _ = Meta::is_deleting;
    let _ = Meta::is;
    let _ = Condition::is_true;
    let _ = Condition::is_false;
    let _ = Condition::quote;
    let _ = Scalar::milli;
    let _ = |it: Meta| {
        (
            it.name,
            it.namespace,
            it.uid,
            it.generation,
            it.labels,
            it.owner_references,
            it.creation_timestamp,
            it.deletion_timestamp,
            it.finalizers,
        )
    };
    let _ = |it: Owner| (it.kind, it.name, it.uid, it.controller);
    let _ = |it: Named| (it.metadata,);
    let _ = |it: Condition| (it.kind, it.status, it.reason, it.message, it.last_transition_time, it.last_update_time);
    let _ = Node::name;
    let _ = Node::has_label;
    let _ = Node::not_ready;
    let _ = Node::is_server;
    let _ = Node::roles;
    let _ = Node::allocatable;
    let _ = Node::change_since;
    let _ = |it: Node| (it.metadata, it.spec, it.status);
    let _ = |it: NodeSpec| (it.taints, it.unschedulable);
    let _ = |it: NodeStatus| (it.allocatable, it.conditions, it.node_info);
    let _ = |it: NodeInfo| (it.kubelet_version,);
    let _ = Plan::SUC_CONDITIONS;
    let _ = Plan::name;
    let _ = Plan::namespace;
    let _ = Plan::condition;
    let _ = Plan::version;
    let _ = Plan::hash;
    let _ = Plan::hash_label;
    let _ = Plan::pod_tolerations;
    let _ = Plan::waits_for;
    let _ = Plan::is_unrendered;
    let _ = Plan::is_judged_like;
    let _ = |it: Plan| (it.metadata, it.spec, it.status, it.unrendered, it.unknown_fields);
    let _ = |it: UnknownField| (it.path, it.likely);
    let _ = |it: PlanSpec| {
        (
            it.concurrency,
            it.node_selector,
            it.tolerations,
            it.version,
            it.channel,
            it.service_account_name,
            it.priority_class_name,
            it.job_active_deadline_secs,
            it.exclusive,
            it.cordon,
            it.drain,
            it.prepare,
            it.upgrade,
            it.secrets,
            it.window,
            it.image_pull_secrets,
        )
    };
    let _ = |it: Drain| {
        (
            it.timeout,
            it.force,
            it.disable_eviction,
            it.ignore_daemon_sets,
            it.delete_local_data,
            it.delete_emptydir_data,
            it.skip_wait_for_delete_timeout,
            it.pod_selector,
        )
    };
    let _ = |it: PlanContainer| (it.image, it.args);
    let _ = |it: PlanSecret| (it.name, it.path);
    let _ = |it: PlanStatus| (it.conditions, it.latest_version, it.latest_hash, it.applying);
    let _ = PodSpec::all_containers;
    let _ = PodSpec::unmet_node_terms;
    let _ = ContainerStatus::has_succeeded;
    let _ = Pod::is_finished;
    let _ = Pod::is_live;
    let _ = Pod::is_bound;
    let _ = Pod::has_started;
    let _ = Pod::statuses;
    let _ = Pod::is_owned_by;
    let _ = Pod::is_mirror;
    let _ = |it: Pod| (it.metadata, it.spec, it.status);
    let _ = |it: PodTemplate| (it.metadata, it.spec);
    let _ = |it: PodSpec| {
        (
            it.node_name,
            it.node_selector,
            it.affinity,
            it.tolerations,
            it.init_containers,
            it.containers,
            it.overhead,
            it.resources,
            it.host_network,
            it.priority,
            it.priority_class_name,
            it.service_account_name,
            it.scheduler_name,
            it.runtime_class_name,
            it.volumes,
            it.topology_spread_constraints,
            it.resource_claims,
            it.scheduling_gates,
        )
    };
    let _ = |it: Container| (it.name, it.image, it.restart_policy, it.resources, it.ports);
    let _ = |it: Resources| (it.requests, it.limits);
    let _ = |it: Port| (it.container_port, it.host_port, it.host_ip, it.protocol);
    let _ = |it: Volume| (it.persistent_volume_claim, it.ephemeral, it.empty_dir);
    let _ = |it: Spread| (it.when_unsatisfiable,);
    let _ = |it: Affinity| (it.node_affinity, it.pod_affinity, it.pod_anti_affinity);
    let _ = |it: NodeAffinity| (it.required,);
    let _ = |it: NodeTerms| (it.node_selector_terms,);
    let _ = |it: NodeTerm| (it.match_expressions, it.match_fields);
    let _ = |it: PodAffinity| (it.required,);
    let _ = |it: PodTerm| {
        (
            it.label_selector,
            it.namespaces,
            it.namespace_selector,
            it.topology_key,
            it.match_label_keys,
            it.mismatch_label_keys,
        )
    };
    let _ = |it: PodStatus| {
        (it.phase, it.reason, it.message, it.conditions, it.init_container_statuses, it.container_statuses)
    };
    let _ = |it: ContainerStatus| (it.name, it.state, it.restart_count);
    let _ = |it: ContainerState| (it.waiting, it.running, it.terminated);
    let _ = |it: StateDetail| (it.reason, it.message, it.exit_code);
    let _ = Selector::matches;
    let _ = Selector::terms;
    let _ = Selector::fault;
    let _ = Requirement::matches;
    let _ = Requirement::accepts;
    let _ = Requirement::requires_label;
    let _ = |it: Selector| (it.match_labels, it.match_expressions);
    let _ = |it: Requirement| (it.key, it.operator, it.values);
    let _ = Taint::CORDON;
    let _ = Taint::NOT_READY;
    let _ = Taint::UNREACHABLE;
    let _ = Taint::blocks;
    let _ = Taint::evicts;
    let _ = Taint::is_lifecycle;
    let _ = Taint::is_lasting;
    let _ = Taint::narrowest_toleration;
    let _ = Toleration::exists;
    let _ = Toleration::tolerates;
    let _ = Toleration::accepts;
    let _ = Toleration::compares;
    let _ = Toleration::fault;
    let _ = |it: Taint| (it.key, it.value, it.effect, it.time_added);
    let _ = |it: Toleration| (it.key, it.operator, it.value, it.effect, it.toleration_seconds);
    let _ = Workload::is_upgrade_controller;
    let _ = |it: Workload| (it.metadata, it.spec, it.status);
    let _ = |it: WorkloadSpec| (it.replicas, it.selector, it.template, it.volume_claim_templates);
    let _ = |it: WorkloadStatus| (it.observed_generation, it.replicas, it.ready_replicas, it.conditions);
    let _ = |it: Budget| (it.metadata, it.spec, it.status);
    let _ = |it: BudgetSpec| (it.selector, it.unhealthy_pod_eviction_policy);
    let _ = |it: BudgetStatus| (it.disruptions_allowed, it.current_healthy, it.desired_healthy);
    let _ = |it: PriorityClass| (it.metadata, it.value, it.global_default, it.preemption_policy);
}

fn engine_model_label() {
    use planwatch_engine::model::label::{
        CONTROL_PLANE, CONTROLLER, ETCD, EXCLUSIVE, HASH, HOSTNAME, MASTER, NAMESPACE, NODE, OS, PLAN, POD_SECURITY,
        ROLE, VERSION,
    };
}

fn engine_text() {
    use planwatch_engine::text::{clip, count, flow, json, list, plain, shell, some};
}

fn source() {
    use planwatch_source::{Cache, Cached, Cluster, Connection, Error, Query, Wire, path, watch, without_spec};
    let _ = Cached::stale;
    let _ = Cached::plan;
    let _ = Cache::start;
    let _ = Cache::lock;
    let _ = Cache::relist;
    let _ = |it: Cached| (it.snapshot, it.broken_plans, it.node_changes, it.dirty);
    let _ = |it: Cache| (it.changed,);
    let _ = Error::code;
    let _ = Connection::open;
    let _ = Cluster::default_namespace;
    let _ = Cluster::with_timeout;
    let _ = Cluster::get;
    let _ = Cluster::get_text;
    let _ = Cluster::create;
    let _ = Cluster::replace;
    let _ = Cluster::patch;
    let _ = |it: Connection| (it.kubeconfig, it.context, it.request_timeout);
    let _ = Query::all;
    let _ = Query::upgrades;
    let _ = Query::labelled;
    let _ = Query::with_fields;
    let _ = Query::lack;
    let _ = |it: Query| (it.kind, it.namespace, it.labels, it.fields, it.keep);
    let _ = Wire::json;
    let _ = Wire::key;
}

fn source_files() {
    use planwatch_source::files::{Assembled, Error, Input, Origins, read, save};
    let _ = Input::assemble;
    let _ = Origins::has;
    let _ = Origins::locate;
    let _ = |it: Assembled| (it.snapshot, it.before, it.taken_at, it.origins);
    let _ = |it: Origins| (it.skipped,);
    let _ = Input::has_plan;
    let _ = Input::has_snapshot;
    let _ = Input::add;
}

fn source_list() {
    use planwatch_source::list::{Extent, Listed, list, probe, snapshot};
}

fn controller() {
    use planwatch_controller::{Cleaned, Error, Settings, cleanup, run};
    let _ = |it: Cleaned| (it.plans, it.held, it.columns);
    let _ = |it: Settings| (it.namespace, it.listen, it.grace, it.ignore, it.plan_status, it.plan_columns);
}
