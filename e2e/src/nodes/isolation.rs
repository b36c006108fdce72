//! The user and network namespace that real nodes live in.
//!
//! The network has no way out, and the namespace's root is an unprivileged user outside, so a privileged pod can
//! change nothing but its node's folder. A thread cannot enter a namespace without `unsafe`, so a test runs itself
//! again in there, as a process.

use std::{env, fs, os::unix::fs::MetadataExt, path::PathBuf, process::Command, thread, time::Duration};

use anyhow::{Context, Result, ensure};

use crate::{process::Process, sandbox::Sandbox};

/// Who the namespace's root is outside.
pub(super) const OUTER_ID: u32 = 100_000;
/// The process that keeps the namespaces alive.
const HOLDER: &str = "PLANWATCH_E2E_NAMESPACE_HOLDER";

/// Proof that this process is in the closed network.
pub(crate) struct Isolation {
    holder: String,
}

impl Isolation {
    /// None in the process that cargo started.
    pub(super) fn current() -> Result<Option<Self>> {
        let Ok(holder) = env::var(HOLDER) else { return Ok(None) };
        let interfaces = fs::read_to_string("/proc/self/net/dev")?;
        let routes = fs::read_to_string("/proc/self/net/route")?;
        ensure!(
            network("self")? == network(&holder)? && routes.lines().count() <= 1,
            "{HOLDER} is set outside the closed network:\n{interfaces}{routes}"
        );
        Ok(Some(Self { holder }))
    }

    /// Runs its further arguments as the namespace's root, as the first process of a machine. Killing the command
    /// ends every process of that machine, and with the last of them go its mounts.
    pub(super) fn machine(&self) -> Command {
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command.args(["--target", &self.holder, "--user", "unshare"]);
        command.args(["--mount", "--pid", "--uts", "--ipc", "--cgroup", "--kill-child"]);
        command
    }
}

pub(super) fn require_root() -> Result<()> {
    let user = fs::metadata("/proc/self").context("real nodes need Linux")?.uid();
    ensure!(user == 0, "real nodes need root, to map a range of users into their namespace: `make test` needs none");
    Ok(())
}

/// Runs the calling test again in new namespaces, and gives its result.
pub(super) fn rerun_test() -> Result<()> {
    let test = thread::current().name().context("the test's thread has no name")?.to_owned();
    let sandbox = Sandbox::new()?;
    let holder = hold_namespaces(&sandbox)?;
    let id = holder.child.id().to_string();

    let mut command = Command::new("nsenter");
    command.args(["--target", &id, "--net"]).arg(env::current_exe()?).args(["--exact", &test, "--nocapture"]);
    let mut again = sandbox.spawn("test", command.env(HOLDER, &id))?;
    let status = again.child.wait()?;
    let output = again.log()?;
    println!("{output}");
    // A name that matches no test would succeed too.
    ensure!(status.success() && output.contains(" 1 passed;"), "the test failed in its namespace, as printed above");
    Ok(())
}

fn hold_namespaces(sandbox: &Sandbox) -> Result<Process> {
    let mut holder = sandbox.spawn("holder", Command::new("unshare").args(["--user", "--net", "sleep", "infinity"]))?;
    let id = holder.child.id().to_string();
    let own = network("self")?;
    while !network(&id).is_ok_and(|network| network != own) {
        ensure!(holder.child.try_wait()?.is_none(), "cannot create the namespaces: {}", holder.log()?);
        thread::sleep(Duration::from_millis(10));
    }
    for map in ["uid_map", "gid_map"] {
        fs::write(format!("/proc/{id}/{map}"), format!("0 {OUTER_ID} 65536"))
            .with_context(|| format!("cannot write {map}"))?;
    }
    Ok(holder)
}

fn network(process: &str) -> Result<PathBuf> {
    Ok(fs::read_link(format!("/proc/{process}/ns/net"))?)
}
