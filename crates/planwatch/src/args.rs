//! The command line.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, ArgGroup, Args, Parser, Subcommand, ValueEnum};
use jiff::SignedDuration;
use planwatch_engine::model::Selector;
use planwatch_engine::{Ignore, Severity, drain};
use planwatch_source::{Connection, Impersonation, Mirror, Probes};

use crate::names::PlanName;

/// Says which nodes a system-upgrade-controller Plan will not upgrade, why, and what to change.
#[derive(Parser)]
#[command(name = "planwatch", version, max_term_width = 110)]
#[command(after_help = "Exit codes: 0 nothing found, 1 findings, 2 could not check.")]
pub struct Cli {
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The kubeconfig to use, instead of KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, env = "PLANWATCH_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use. Repeatable for check and preview
    #[arg(long, global = true, env = "PLANWATCH_CONTEXT", value_name = "NAME")]
    context: Vec<String>,
    /// Act as this user, or as system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", global = true, env = "PLANWATCH_AS", value_name = "USER")]
    as_user: Option<String>,
    /// Act as a member of this group. Repeatable
    #[arg(long, global = true, env = "PLANWATCH_AS_GROUP", value_name = "GROUP")]
    as_group: Vec<String>,
    /// Act as the user with this UID
    #[arg(long, global = true, env = "PLANWATCH_AS_UID", value_name = "UID")]
    as_uid: Option<String>,
    /// Only this namespace
    #[arg(short, long, global = true, env = "PLANWATCH_NAMESPACE", value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// Every namespace, which is the default; for those whose fingers type it
    #[arg(short = 'A', long, global = true, hide = true, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// How long to wait for each request; 0 waits for ever
    #[arg(long, global = true, env = "PLANWATCH_REQUEST_TIMEOUT", value_name = "TIME", default_value = "20s", value_parser = duration)]
    request_timeout: Duration,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge the cluster's Plans, or Plans in files. Needs no controller
    #[command(after_help = "Examples:
  # Which nodes will the cluster's Plans not upgrade?
  planwatch check

  # The same with a command for each fix, and a line for each node
  planwatch check -o wide

  # What would this change do to the cluster?
  kustomize build . | planwatch check -f -

  # Where does each of my clusters stand?
  planwatch check --all-contexts

  # A change in CI, with no credentials
  planwatch check --offline -f snapshot.yaml -f plans/ -o github")]
    Check(CheckArgs),
    /// Rehearse the rollout node by node: when it starts, what goes down, and where it stalls
    #[command(after_help = "Examples:
  # Will tonight's upgrade finish, and what will it break?
  planwatch preview

  # The same for a version that is not merged yet
  planwatch preview -f plans/

  # A change ticket for one team
  planwatch preview --affecting shop -o markdown")]
    Preview(PreviewArgs),
    /// Rehearse kubectl drain on some nodes, and change nothing. Needs no Plan and no controller
    #[command(after_help = "Examples:
  # Can I take this node down for maintenance?
  planwatch can-drain worker-1

  # Will kured get through every node?
  planwatch can-drain --all

  # Can the other nodes take over a whole zone?
  planwatch can-drain -l topology.kubernetes.io/zone=a --keep-cordoned")]
    CanDrain(CanDrainArgs),
    /// Follow the rollout until it is done on the current spec, or stalls. Needs no controller
    #[command(after_help = "Exit codes: 0 done, 1 stalled or proven to stall, 2 could not check, 3 --timeout passed.

Examples:
  # Apply a new version, and fail the pipeline if it does not reach every node
  kubectl apply -f plans/ && planwatch wait --timeout 2h")]
    Wait(WaitArgs),
    /// Show past rollouts and incidents, as the controller recorded them
    #[command(after_help = "Examples:
  # What went wrong last Saturday, and for how long?
  planwatch history agent-plan")]
    History(HistoryArgs),
    /// Say why a Plan, Job, pod or workload does or does not land on each node, or what leaves a node
    #[command(after_help = "Examples:
  # Why is this DaemonSet on the control plane?
  planwatch explain ds/longhorn-manager -n longhorn-system

  # Which nodes does the Plan leave out, and why?
  planwatch explain plan/agent-plan

  # When do the pods leave this stopped node?
  planwatch explain node/worker-3")]
    Explain(ExplainArgs),
    /// Print what --offline needs of the cluster, with no env values, Secrets or annotations
    #[command(after_help = "Examples:
  planwatch snapshot > snapshot.yaml")]
    Snapshot(SnapshotArgs),
    /// Remove planwatch's conditions and columns. Stop the controller first, or it puts them back
    #[command(after_help = "A Plan is left alone, with exit code 1, while a write to it would make SUC start a Job.

Examples:
  kubectl -n planwatch scale deployment/planwatch --replicas=0
  planwatch cleanup")]
    Cleanup,
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  source <(planwatch completion bash)")]
    Completion { shell: clap_complete::Shell },
    /// Run the controller, which writes conditions, PlanReports, Events and metrics
    #[command(after_help = "Examples:
  # Accept a taint that is there on purpose
  planwatch run --ignore UntoleratedTaint:system-upgrade/agent-plan

  # Never write to a Plan or its CRD
  planwatch run --plan-status=false")]
    Run(RunArgs),
}

#[derive(Args)]
#[command(mut_arg("probe", |arg| arg.env("PLANWATCH_PROBE").help("Also ask registries and channels")))]
#[command(mut_arg("registry", |arg| arg.env("PLANWATCH_REGISTRY")))]
pub struct RunArgs {
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, env = "PLANWATCH_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    pub listen: SocketAddr,
    /// How long a temporary fault, such as a node that is not Ready, must last before it is reported
    #[arg(long, env = "PLANWATCH_GRACE", value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub grace: Duration,
    /// Turn a finding into info, for every Plan or for one. Repeatable
    #[arg(long, env = "PLANWATCH_IGNORE", value_name = "REASON[:NAMESPACE/PLAN]", value_delimiter = ',')]
    pub ignore: Vec<Ignore>,
    /// How often to rehearse the drains of a finished Plan for its next version; 0 never does
    #[arg(long, env = "PLANWATCH_REHEARSE_EVERY", value_name = "TIME", default_value = "1h", value_parser = duration)]
    pub rehearse_every: Duration,
    /// The container's memory limit. If the cluster's pods do not fit in it, drains are not rehearsed
    #[arg(long, env = "PLANWATCH_MEMORY_LIMIT", value_name = "BYTES")]
    pub memory_limit: Option<usize>,
    /// Write the two conditions to each Plan
    #[arg(long, env = "PLANWATCH_PLAN_STATUS", value_name = "BOOL", default_value_t = true)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub plan_status: bool,
    /// Keep the columns on the Plan CRD [default: true from Kubernetes 1.30]
    #[arg(long, env = "PLANWATCH_PLAN_COLUMNS", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub plan_columns: Option<bool>,
    /// How to write the log, on standard error
    #[arg(long, env = "PLANWATCH_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    #[command(flatten)]
    pub probe: ProbeArgs,
}

#[derive(Args)]
pub struct ProbeArgs {
    /// Also ask registries and channels, and admission by a dry run
    #[arg(long)]
    probe: bool,
    /// With --probe, ask this mirror in place of HOST, as a node's registries.yaml does. Repeatable
    #[arg(long, value_name = "HOST=URL", value_delimiter = ',', requires = "probe")]
    registry: Vec<Mirror>,
}

impl ProbeArgs {
    pub fn probes(&self) -> Option<Probes> {
        self.probe.then(|| Probes { mirrors: self.registry.clone() })
    }
}

#[derive(Args)]
pub struct LogArgs {
    /// Print the last lines of a failed step's log even when the output is not a terminal. They may hold secrets
    #[arg(long, env = "PLANWATCH_SHOW_LOGS")]
    show_logs: bool,
}

impl LogArgs {
    /// Output that is not a terminal usually ends up in a CI log or a file, which others read.
    pub fn are_shown(&self) -> bool {
        self.show_logs || std::io::stdout().is_terminal()
    }
}

#[derive(Args)]
pub struct InputArgs {
    /// A file or folder to lay over the cluster, or - for standard input. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-")]
    pub files: Vec<PathBuf>,
    /// Use the files alone, and no cluster
    #[arg(long, requires = "files")]
    pub offline: bool,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub logs: LogArgs,
    /// Show only these Plans, each as NAME or NAMESPACE/NAME
    #[arg(value_name = "PLAN")]
    pub plans: Vec<PlanName>,
    /// Ask the cluster of every context in the kubeconfig
    #[arg(long, conflicts_with = "offline")]
    pub all_contexts: bool,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub probe: ProbeArgs,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    /// The least severity that gives exit code 1
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    pub fail_on: FailOn,
    /// Turn a finding into info, for every Plan or for one. Repeatable
    #[arg(long, value_name = "REASON[:NAMESPACE/PLAN]", value_delimiter = ',')]
    pub ignore: Vec<Ignore>,
}

#[derive(Args)]
pub struct PreviewArgs {
    /// Show the effects on this namespace's workloads only
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace)]
    pub affecting: Option<String>,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    /// Annotations for GitHub Actions
    Github,
    /// For a pull request's comment or a job summary; of preview and can-drain, a change ticket
    Markdown,
    /// The change ticket of preview or can-drain with a timeline, as one file
    Html,
}

#[derive(Args)]
#[command(group = ArgGroup::new("choice").required(true).args(["nodes", "selector", "all"]))]
pub struct CanDrainArgs {
    /// The nodes, in the order in which they are drained
    #[arg(value_name = "NODE")]
    pub nodes: Vec<String>,
    /// The nodes that match this label selector, by name
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// Every node, by name
    #[arg(long)]
    all: bool,
    /// How many nodes are drained at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub concurrency: NonZeroUsize,
    /// Do not uncordon a node before the next is drained
    #[arg(long)]
    pub keep_cordoned: bool,
    #[command(flatten)]
    pub input: InputArgs,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    /// The least severity that gives exit code 1
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    pub fail_on: FailOn,
    /// Turn a finding into info. Repeatable
    #[arg(long, value_name = "REASON", value_delimiter = ',')]
    pub ignore: Vec<Ignore>,
    #[command(flatten)]
    pub drain: DrainArgs,
}

/// The flags of `kubectl drain`, with the defaults that SUC gives them.
#[derive(Args)]
#[command(next_help_heading = "As for kubectl drain")]
pub struct DrainArgs {
    /// Delete pods that have no controller
    #[arg(long, value_name = "BOOL", default_value_t = false)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    force: bool,
    /// Leave the pods of DaemonSets running
    #[arg(long, value_name = "BOOL", default_value_t = true)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ignore_daemonsets: bool,
    /// Evict pods that have an emptyDir
    #[arg(long, value_name = "BOOL", default_value_t = true)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    delete_emptydir_data: bool,
    /// Delete pods, whatever their disruption budgets allow
    #[arg(long, value_name = "BOOL", default_value_t = false)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    disable_eviction: bool,
    /// Do not wait for a pod that has been terminating for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    skip_wait_for_delete_timeout: i64,
    /// The time that each pod gets to stop; a negative one leaves each pod its own
    #[arg(long, value_name = "SECONDS", default_value_t = -1, allow_negative_numbers = true)]
    grace_period: i64,
    /// Evict only the pods that match this label selector
    #[arg(long, value_name = "SELECTOR")]
    pod_selector: Option<Selector>,
    /// Accepted so that a drain's command line can be pasted. A drain that stalls outlasts any timeout
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

impl DrainArgs {
    pub fn options(&self) -> drain::Options {
        drain::Options {
            force: self.force,
            ignore_daemon_sets: self.ignore_daemonsets,
            delete_emptydir_data: self.delete_emptydir_data,
            disable_eviction: self.disable_eviction,
            skip_wait_for_delete_timeout: self.skip_wait_for_delete_timeout,
            grace_period: Some(self.grace_period).filter(|seconds| *seconds >= 0),
            pod_selector: self.pod_selector.clone().unwrap_or_default(),
        }
    }
}

#[derive(Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub logs: LogArgs,
    /// Wait only for these Plans, each as NAME or NAMESPACE/NAME
    #[arg(value_name = "PLAN")]
    pub plans: Vec<PlanName>,
    /// How long to wait in all; 0 waits for ever
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = duration)]
    pub timeout: Duration,
    /// How long a temporary fault, such as a node that is down or a tight budget, must last before it ends the wait
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub grace: Duration,
    /// Keep waiting despite a finding, for every Plan or for one. Repeatable
    #[arg(long, value_name = "REASON[:NAMESPACE/PLAN]", value_delimiter = ',')]
    pub ignore: Vec<Ignore>,
}

#[derive(Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    pub logs: LogArgs,
    /// Show only these Plans, each as NAME or NAMESPACE/NAME
    #[arg(value_name = "PLAN")]
    pub plans: Vec<PlanName>,
    /// The format of the history
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: HistoryFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum HistoryFormat {
    Table,
    Wide,
    Json,
    Yaml,
    /// A post-mortem
    Markdown,
    /// The post-mortem with a timeline, as one file
    Html,
}

#[derive(Args)]
pub struct ExplainArgs {
    #[command(flatten)]
    pub logs: LogArgs,
    /// A plan, job, pod (po), daemonset (ds), deployment (deploy), statefulset (sts) or node (no)
    #[arg(value_name = "KIND/NAME")]
    pub target: String,
    /// The name, if it is given apart from the kind
    pub name: Option<String>,
    #[command(flatten)]
    pub input: InputArgs,
    /// The format of the explanation
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: ExplainFormat,
    /// The least severity that gives exit code 1. A stuck pod counts as an error
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    pub fail_on: FailOn,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExplainFormat {
    Table,
    Wide,
    Json,
    Yaml,
}

#[derive(Args)]
pub struct SnapshotArgs {
    /// The format of the snapshot
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    pub output: DataFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DataFormat {
    Yaml,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Never,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl FailOn {
    pub fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

impl ClusterArgs {
    /// Those that were named, each once.
    pub fn contexts(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        self.context.iter().filter(|name| seen.insert(*name)).cloned().collect()
    }

    pub fn connection(&self) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.first().cloned(),
            request_timeout: self.request_timeout,
            impersonate: Impersonation {
                user: self.as_user.clone(),
                groups: self.as_group.clone(),
                uid: self.as_uid.clone(),
            },
        }
    }
}

/// As kubectl reads them: `90s`, `5m`, `1h30m`, or a number of seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse().map(SignedDuration::from_secs).or_else(|_| text.parse::<SignedDuration>());
    parsed.ok().and_then(|signed| signed.try_into().ok()).ok_or_else(|| "expected a time such as 90s or 5m".into())
}

/// `:8080` means every interface, as it does for controllers written in Go.
fn address(text: &str) -> Result<SocketAddr, String> {
    let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    format!("{host}{text}").parse().map_err(|_| "expected an address such as 127.0.0.1:8080 or :8080".into())
}

fn namespace(text: &str) -> Result<String, String> {
    let valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if valid { Ok(text.into()) } else { Err("a namespace's name has only lower-case letters, digits and -".into()) }
}
