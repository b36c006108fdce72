//! The control plane, and waiting on it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::{
    api::{Api, CRD, Kind, NAMESPACE, NAMESPACES, NODE, SERVICE_ACCOUNT},
    binaries::{Binaries, KUBERNETES_VERSION},
    json::Json,
    nodes::Isolation,
    process::{Process, run},
    sandbox::{Sandbox, free_port},
};

const PATIENCE: Duration = Duration::from_secs(90);
const SHORTEST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_millis(400);

/// The node lifecycle controller is left out: with no heartbeats it would declare every node dead.
const CONTROLLERS: &str = "job,ttl-after-finished,garbagecollector,namespace,serviceaccount,serviceaccount-token,\
                           deployment,replicaset,daemonset,statefulset,disruption,resourcequota";

pub struct Options {
    /// Such as `1.29.4`. By default `K8S_VERSION`, else what is installed, else the pinned one.
    pub version: Option<String>,
    /// Whether to install the CRD of planwatch's reports.
    pub report_crd: bool,
    /// Users who can sign in and have no rights until a test binds a role.
    pub users: Vec<String>,
    pub api_server_flags: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        let version = env::var("K8S_VERSION").ok().filter(|version| !version.is_empty());
        Self { version, report_crd: true, users: Vec::new(), api_server_flags: Vec::new() }
    }
}

pub struct Cluster {
    /// An administrator's client in SUC's namespace.
    pub api: Api,
    api_server: Mutex<Process>,
    processes: Vec<Process>,
    site: Site,
}

/// What stays the same when the API server is restarted.
struct Site {
    options: Options,
    binaries: Binaries,
    /// Whether real kubelets will join, in a network that holds nothing but this cluster.
    real_nodes: bool,
    port: u16,
    etcd_url: String,
    /// Part of every token, so that other users of the machine cannot guess one.
    secret: u128,
    sandbox: Sandbox,
}

impl Cluster {
    pub fn start() -> Result<Self> {
        Self::start_with(Options::default())
    }

    pub fn start_with(options: Options) -> Result<Self> {
        Self::launch(options, false)
    }

    /// With no proxy for Services, pods reach the API server only if it listens at its Service's address and port.
    pub(crate) fn start_for_real_nodes(_: &Isolation) -> Result<Self> {
        Self::launch(Options { version: Some(KUBERNETES_VERSION.into()), ..Options::default() }, true)
    }

    fn launch(options: Options, real_nodes: bool) -> Result<Self> {
        let site = Site {
            binaries: Binaries::locate(options.version.as_deref())?,
            options,
            real_nodes,
            port: if real_nodes { 443 } else { free_port()? },
            etcd_url: format!("http://127.0.0.1:{}", free_port()?),
            secret: fastrand::u128(..),
            sandbox: Sandbox::new()?,
        };
        site.write_tokens()?;
        let etcd = site.start_etcd()?;
        let (api_server, api) = site.start_api_server()?;
        let mut cluster = Self { api, api_server: Mutex::new(api_server), processes: vec![etcd], site };
        cluster.start_component("kube-scheduler", &[])?;
        let controllers = format!("--controllers={}", if real_nodes { "*" } else { CONTROLLERS });
        let flags = [
            &controllers,
            "--service-account-private-key-file=certs/apiserver.key",
            "--root-ca-file=certs/apiserver.crt",
            "--node-monitor-grace-period=20s",
        ];
        cluster.start_component("kube-controller-manager", &flags)?;

        cluster.api.create(NAMESPACES, &json!({"metadata": {"name": NAMESPACE}}))?;
        cluster.api.create(SERVICE_ACCOUNT, &json!({"metadata": {"name": NAMESPACE}}))?;
        cluster.grant_step_rights()?;
        if cluster.site.options.report_crd {
            cluster.install_report_crd()?;
        }
        cluster.wait_until(SERVICE_ACCOUNT, "default", "is made by the controller manager", Value::is_object)?;
        Ok(cluster)
    }

    /// Lets SUC's ServiceAccount cordon, drain and wait for a Plan, as a stock install does.
    fn grant_step_rights(&self) -> Result<()> {
        let rule =
            |group, resource, verbs: &[&str]| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        let rules = [
            rule("", "nodes", &["get", "list", "patch"]),
            rule("", "pods", &["get", "list", "delete"]),
            rule("", "pods/eviction", &["create"]),
            rule("apps", "daemonsets", &["get", "list"]),
            rule("upgrade.cattle.io", "plans", &["get", "list"]),
        ];
        let (rbac, name) = ("/apis/rbac.authorization.k8s.io/v1", "system-upgrade-steps");
        self.api.send("POST", &format!("{rbac}/clusterroles"), &json!({"metadata": {"name": name}, "rules": rules}))?;
        let binding = json!({
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": NAMESPACE}],
        });
        self.api.send("POST", &format!("{rbac}/clusterrolebindings"), &binding).map(drop)
    }

    pub fn install_report_crd(&self) -> Result<()> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../config/crd/planreports.yaml");
        self.apply(&fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?)?;
        self.wait_for_crd("planreports.planwatch.dev")
    }

    pub fn add_nodes(&self, nodes: impl IntoIterator<Item = Value>) -> Result<()> {
        nodes.into_iter().try_for_each(|node| self.api.create(NODE, &node).map(drop))
    }

    /// Applies YAML or JSON of any kind.
    pub fn apply(&self, manifest: &str) -> Result<()> {
        run(self.kubectl_command()?.args(["apply", "--validate=false", "-f", "-"]), manifest).map(drop)
    }

    /// Runs the real kubectl in SUC's namespace. `arguments` are split as a shell would.
    pub fn kubectl(&self, arguments: &str) -> Result<String> {
        let words = shlex::split(arguments).with_context(|| format!("unbalanced quotes in {arguments}"))?;
        run(self.kubectl_command()?.args(words), "")
    }

    /// Runs a line in `sh` as a user would paste it, with `kubectl` meaning the real one on this cluster.
    pub fn shell(&self, line: &str) -> Result<String> {
        let script = format!("kubectl() {{ \"$0\" \"$@\"; }}\n{line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(self.kubectl_command()?.get_program());
        run(shell.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.sandbox().path("kubectl")), "")
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.site.sandbox.path("admin.kubeconfig")
    }

    /// A kubeconfig for one of [`Options::users`]. Any other name gets a token that is refused.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.kubeconfig_with(user, &self.url(), &self.site.token(user))
    }

    /// An administrator's kubeconfig for another address, such as a proxy's.
    pub fn kubeconfig_through(&self, name: &str, server: &str) -> Result<PathBuf> {
        self.kubeconfig_with(name, server, &self.site.token("admin"))
    }

    /// A kubeconfig for another token, or for another address such as a proxy's. An empty token sends none.
    pub fn kubeconfig_with(&self, name: &str, server: &str, token: &str) -> Result<PathBuf> {
        self.site.write_kubeconfig(name, server, token)
    }

    pub fn url(&self) -> String {
        self.site.url()
    }

    /// A client of etcd's JSON gateway.
    pub fn etcd(&self) -> Result<Api> {
        Api::connect(&self.kubeconfig_with("etcd", &self.site.etcd_url, "")?)
    }

    /// Ends the scheduler and the controller manager, for a scenario that writes every status itself.
    pub fn stop_components(&mut self) {
        self.processes.truncate(1);
    }

    /// Kills the API server, runs `meanwhile`, and starts it again on the same address and data.
    pub fn restart_api_server(&self, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut server = self.api_server.lock().unwrap_or_else(PoisonError::into_inner);
        server.kill();
        meanwhile()?;
        *server = self.site.start_api_server()?.0;
        Ok(())
    }

    /// Polls until `probe` succeeds. On timeout, gives its last error and the end of every log.
    pub fn wait_for<T>(&self, what: &str, probe: impl FnMut() -> Result<T>) -> Result<T> {
        self.site.wait_for(what, probe)
    }

    /// Polls one object, null while it is absent, and returns it once `holds`.
    pub fn wait_until(&self, kind: Kind, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        self.wait_for(&format!("{name} {what}"), || {
            let mut object = self.api.get(kind, name)?;
            if holds(&object) {
                return Ok(object);
            }
            object.pointer_mut("/metadata/managedFields").map(Value::take);
            bail!("{object:#}")
        })
    }

    pub(crate) fn wait_for_crd(&self, name: &str) -> Result<()> {
        self.wait_until(CRD, name, "is established", |crd| crd.is("Established")).map(drop)
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.site.sandbox
    }

    pub(crate) fn kubectl_command(&self) -> Result<Command> {
        let mut kubectl = self.site.binaries.command("kubectl")?;
        kubectl.env("KUBECONFIG", self.kubeconfig()).arg("--cache-dir").arg(self.sandbox().path("kubectl"));
        Ok(kubectl)
    }

    fn start_component(&mut self, name: &str, flags: &[&str]) -> Result<()> {
        let mut command = self.site.binaries.command(name)?;
        command.args([
            "--kubeconfig=admin.kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
        ]);
        self.processes.push(self.site.sandbox.spawn(name, command.args(flags))?);
        Ok(())
    }
}

impl Site {
    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    fn token(&self, user: &str) -> String {
        format!("{user}-{:x}", self.secret)
    }

    fn write_tokens(&self) -> Result<()> {
        let mut lines = vec![format!("{},admin,admin,system:masters", self.token("admin"))];
        lines.extend(self.options.users.iter().map(|user| format!("{},{user},{user}", self.token(user))));
        Ok(fs::write(self.sandbox.path("tokens.csv"), lines.join("\n"))?)
    }

    fn write_kubeconfig(&self, name: &str, server: &str, token: &str) -> Result<PathBuf> {
        let authority = self.sandbox.path("certs/apiserver.crt");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "e2e",
            "clusters": [{"name": "e2e", "cluster": {"server": server, "certificate-authority": authority}}],
            "users": [{"name": name, "user": {"token": (!token.is_empty()).then_some(token)}}],
            "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": name, "namespace": NAMESPACE}}],
        });
        let path = self.sandbox.path(&format!("{name}.kubeconfig"));
        fs::write(&path, format!("{config:#}"))?;
        Ok(path)
    }

    fn start_etcd(&self) -> Result<Process> {
        let peer = format!("http://127.0.0.1:{}", free_port()?);
        let mut etcd = self.binaries.command("etcd")?;
        etcd.args(["--data-dir=etcd", "--unsafe-no-fsync", "--heartbeat-interval=50", "--election-timeout=250"]);
        etcd.args(["--listen-client-urls", &self.etcd_url, "--advertise-client-urls", &self.etcd_url]);
        etcd.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        etcd.arg(format!("--initial-cluster=default={peer}"));
        if env::consts::ARCH == "aarch64" {
            etcd.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        self.sandbox.spawn("etcd", &mut etcd)
    }

    fn start_api_server(&self) -> Result<(Process, Api)> {
        let mut command = self.binaries.command("kube-apiserver")?;
        command.arg(format!("--etcd-servers={}", self.etcd_url)).arg(format!("--secure-port={}", self.port));
        command.args([
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.43.0.0/16",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            // The server makes its own TLS key before it reads these, so no other key is needed.
            "--service-account-key-file=certs/apiserver.key",
            "--service-account-signing-key-file=certs/apiserver.key",
            "--service-account-issuer=https://kubernetes.default.svc",
        ]);
        command.args(if self.real_nodes {
            ["--bind-address=0.0.0.0", "--kubelet-preferred-address-types=InternalIP"]
        } else {
            // That plugin taints every new Node as not ready, and nothing here would remove the taint.
            ["--bind-address=127.0.0.1", "--disable-admission-plugins=TaintNodesByCondition"]
        });
        let mut server = self.sandbox.spawn("kube-apiserver", command.args(&self.options.api_server_flags))?;
        let kubeconfig = self.write_kubeconfig("admin", &self.url(), &self.token("admin"))?;
        let api = self.wait_for("the API server is ready", || {
            if server.child.try_wait()?.is_some() {
                return Ok(None);
            }
            let api = Api::connect(&kubeconfig)?;
            api.send("GET", "/readyz", &Value::Null)?;
            Ok(Some(api))
        })?;
        let api = api.with_context(|| format!("the API server exited\n{}", self.sandbox.log_tails()))?;
        Ok((server, api))
    }

    fn wait_for<T>(&self, what: &str, mut probe: impl FnMut() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            match probe() {
                Ok(value) => return Ok(value),
                Err(_) if start.elapsed() < PATIENCE => {
                    thread::sleep((start.elapsed() / 8).clamp(SHORTEST_POLL, LONGEST_POLL));
                }
                Err(last) => {
                    bail!("waited {PATIENCE:?} until {what}\nlast seen: {last:#}\n{}", self.sandbox.log_tails())
                }
            }
        }
    }
}
