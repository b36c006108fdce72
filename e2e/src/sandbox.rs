//! A directory and a process group that cannot outlive their owner.
//!
//! Destructors do not run on Ctrl-C or SIGKILL, but the kernel always closes a dead process's
//! pipes. So a shell outside the terminal's process group waits for the end of a pipe, and then
//! kills the group and removes the directory.

use std::{
    collections::BTreeSet,
    fmt::Write,
    fs::{self, File},
    net::{Ipv4Addr, TcpListener},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};

use crate::process::Process;

const WATCHDOG: &str = r#"read -r _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }"#;
const TAIL_LINES: usize = 12;
const TAIL_WIDTH: usize = 300;

pub(crate) struct Sandbox {
    dir: PathBuf,
    /// Leads the group, so that its id stays taken while members come and go.
    leader: Child,
    watchdog: Child,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("planwatch-e2e-").tempdir()?;
        let leader = shell("read -r _").spawn()?;
        let watchdog = shell(WATCHDOG).arg(leader.id().to_string()).arg(dir.path()).spawn()?;
        Ok(Self { dir: dir.keep(), leader, watchdog })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// A new log file. A program that is started again gets another, so old lines prove nothing.
    pub fn new_log(&self, name: &str) -> Result<(PathBuf, File)> {
        (1..1000)
            .map(|run| self.path(&format!("{name}.{run}.log")))
            .find_map(|path| File::create_new(&path).ok().map(|file| (path, file)))
            .with_context(|| format!("cannot create a log in {}", self.dir.display()))
    }

    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let (log, file) = self.new_log(name)?;
        let child = command
            .current_dir(&self.dir)
            .process_group(self.leader.id().try_into()?)
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Process { child, log })
    }

    pub fn log_tails(&self) -> String {
        let files = fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let logs: BTreeSet<_> = files.filter(|path| path.extension().is_some_and(|end| end == "log")).collect();
        let mut tails = String::new();
        for path in logs {
            let log = fs::read_to_string(&path).unwrap_or_default();
            let _ = writeln!(tails, "--- {}", path.file_name().unwrap_or_default().display());
            for line in log.lines().skip(log.lines().count().saturating_sub(TAIL_LINES)) {
                let _ = writeln!(tails, "{line:.TAIL_WIDTH$}");
            }
        }
        tails
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the child's stdin first, which is the watchdog's signal.
        let _ = self.watchdog.wait();
        let _ = self.leader.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// A free loopback port that this process has not handed out before. It lies below the ephemeral
/// range, so no outgoing connection takes it while its server starts or restarts.
pub(crate) fn free_port() -> Result<u16> {
    static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
    (0..1000)
        .map(|_| fastrand::u16(15_000..30_000))
        .find(|&port| taken.insert(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no free port on loopback")
}
