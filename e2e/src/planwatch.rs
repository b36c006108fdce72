//! The program under test.

use std::{
    env,
    io::{Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpStream},
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::{Cluster, Outcome, process::Process, sandbox::free_port};

/// Runs a command of planwatch, such as `["check", "-o", "json"]`, to its end.
pub fn planwatch(kubeconfig: &Path, arguments: &[&str]) -> Result<Outcome> {
    Outcome::of(&mut command(kubeconfig, arguments)?)
}

fn command(kubeconfig: &Path, arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(binary()?);
    // The developer's own settings must not reach the program.
    command.env_clear().args(arguments).arg("--kubeconfig").arg(kubeconfig);
    Ok(command)
}

/// Where the program is.
pub fn binary() -> Result<PathBuf> {
    if let Some(path) = env::var_os("PLANWATCH_BIN").filter(|path| !path.is_empty()) {
        return Ok(path::absolute(path)?);
    }
    // It lies in cargo's profile directory, and the demo and the tests one level below.
    let this = env::current_exe()?;
    let mut candidates = this.ancestors().skip(1).take(2).map(|dir| dir.join("planwatch"));
    candidates.find(|path| path.is_file()).context("planwatch is not built: run `make build`, or set PLANWATCH_BIN")
}

/// A command that runs beside a scenario. Dropping it kills it.
pub struct Running(Process);

impl Running {
    /// A command of planwatch, as an administrator.
    pub fn planwatch(cluster: &Cluster, arguments: &[&str]) -> Result<Self> {
        Self::spawn(cluster, &mut command(&cluster.kubeconfig(), arguments)?)
    }

    pub fn spawn(cluster: &Cluster, command: &mut Command) -> Result<Self> {
        Ok(Self(cluster.sandbox().spawn("command", command)?))
    }

    /// Waits until it has printed this, and gives all that it has printed.
    pub fn wait_for(&self, cluster: &Cluster, words: &str) -> Result<String> {
        cluster.wait_for(&format!("the command prints {words:?}"), || {
            let output = self.0.log()?;
            ensure!(output.contains(words), "{output}");
            Ok(output)
        })
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.0.child.try_wait()?.is_some())
    }

    /// Waits for its end, and gives its exit code and all that it printed.
    pub fn finish(mut self, cluster: &Cluster) -> Result<(i32, String)> {
        let code = cluster.wait_for("the command ends", || {
            self.0.child.try_wait()?.and_then(|status| status.code()).context(self.0.log()?)
        })?;
        Ok((code, self.0.log()?))
    }
}

/// A running `planwatch run`. Dropping it kills it.
pub struct Controller {
    process: Process,
    address: SocketAddr,
}

impl Controller {
    /// Starts it as an administrator, and waits until it is ready.
    pub fn start(cluster: &Cluster, flags: &[&str]) -> Result<Self> {
        let controller = Self::spawn(cluster, &cluster.kubeconfig(), flags)?;
        controller.wait_until_ready(cluster)?;
        Ok(controller)
    }

    pub fn spawn(cluster: &Cluster, kubeconfig: &Path, flags: &[&str]) -> Result<Self> {
        Self::spawn_command(cluster, command(kubeconfig, &["run"])?.args(flags))
    }

    /// Starts a command that ends in `planwatch run` and its flags.
    pub(crate) fn spawn_command(cluster: &Cluster, command: &mut Command) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        command.arg(format!("--listen={address}"));
        Ok(Self { process: cluster.sandbox().spawn("planwatch", command)?, address })
    }

    pub fn wait_until_ready(&self, cluster: &Cluster) -> Result<()> {
        cluster.wait_for("planwatch is ready", || {
            let (status, body) = self.get("/readyz")?;
            ensure!(status == 200, "{status} {body}");
            Ok(())
        })
    }

    /// The status code and body of one of its endpoints.
    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        let mut stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("not an HTTP answer")?;
        Ok((head.split(' ').nth(1).context("no status code")?.parse()?, body.into()))
    }

    /// The sum of a counter over its labels.
    pub fn counter(&self, name: &str) -> Result<u64> {
        let metrics = self.get("/metrics")?.1;
        let series = metrics.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let values: Vec<u64> =
            series.filter_map(|line| line.rsplit(' ').next()).map(str::parse).collect::<Result<_, _>>()?;
        ensure!(!values.is_empty(), "no {name} in:\n{metrics}");
        Ok(values.iter().sum())
    }

    pub fn log(&self) -> Result<String> {
        self.process.log()
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn terminate(mut self) -> Result<ExitStatus> {
        self.process.terminate()
    }
}
