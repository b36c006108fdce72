//! What each command and the controller cost on one cluster, to be held against a cluster of a tenth the size.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use planwatch_e2e::{Cluster, Controller};
use tempfile::NamedTempFile;

use crate::fleet;
use crate::measure::{self, Cost, Goals, command, cost, costs_by_turns, memory, seconds};

pub struct Footprint {
    /// Each command's arguments, and what it costs on the live cluster.
    live: Vec<(Vec<&'static str>, Cost)>,
    saved: NamedTempFile,
    kubeconfig: PathBuf,
    code: i32,
    /// Its peak memory.
    pub controller: f64,
    /// The slowest answer of `/healthz` from its start until it had settled, in seconds.
    pub healthz: f64,
}

/// A snapshot of the cluster, and the memory that writing it took.
pub fn snapshot(cluster: &Cluster, format: &str) -> Result<(NamedTempFile, f64)> {
    let saved = NamedTempFile::new()?;
    let mut snapshot = command(&cluster.kubeconfig(), &["snapshot", "-o", format])?;
    let (_, mebibytes) = measure::run(snapshot.stdout(File::create(&saved)?), 0)?;
    Ok((saved, mebibytes))
}

impl Footprint {
    /// `explain` is what to explain, and `code` is the exit code of all three commands.
    pub fn of(cluster: &Cluster, explain: &[&'static str], code: i32) -> Result<Self> {
        let (saved, kubeconfig, mut live) = (snapshot(cluster, "yaml")?.0, cluster.kubeconfig(), Vec::new());
        for arguments in [vec!["check"], vec!["preview"], [&["explain"], explain].concat()] {
            let cost = cost(command(&kubeconfig, &arguments)?, code)?;
            live.push((arguments, cost));
        }
        let controller = fleet::fresh_controller(cluster)?;
        let healthz = slowest_healthz(&controller, || fleet::settle(cluster, &controller))?;
        Ok(Self { live, saved, kubeconfig, code, controller: memory(controller.pid(), "VmHWM")?, healthz })
    }

    /// The peak memory of `check` on the live cluster.
    pub fn check(&self) -> f64 {
        self.live[0].1.mebibytes
    }

    fn offline(&self, arguments: &[&str]) -> Result<Command> {
        command(&self.kubeconfig, &[arguments, &["--offline", "-f", &self.saved.path().to_string_lossy()]].concat())
    }

    pub fn judge_against(&self, smaller: &Self, what: &str, goals: &mut Goals) -> Result<()> {
        for ((arguments, small), (_, large)) in smaller.live.iter().zip(&self.live) {
            judge_growth(&format!("{} live, {what}", arguments[0]), small, large, goals);
            let (small, large) = costs_by_turns(smaller.offline(arguments)?, self.offline(arguments)?, self.code)?;
            judge_growth(&format!("{} offline, {what}", arguments[0]), &small, &large, goals);
        }
        let ratio = self.controller / smaller.controller;
        let figure = format!("{ratio:.1} times, {:.1} MiB against {:.1}", self.controller, smaller.controller);
        goals.judge(ratio <= 12.0, &format!("controller's memory, {what}"), &figure, "at most 12 times");
        let figure = format!("{:.3} s", self.healthz);
        goals.judge(self.healthz <= 1.0, &format!("slowest /healthz, {what}"), &figure, "1 s");
        Ok(())
    }
}

fn judge_growth(what: &str, small: &Cost, large: &Cost, goals: &mut Goals) {
    let (time, room) = (large.seconds / small.seconds, large.mebibytes / small.mebibytes);
    let figure = format!(
        "time {time:.1} times, {:.3} s against {:.3}; memory {room:.1} times, {:.0} MiB against {:.0}",
        large.seconds, small.seconds, large.mebibytes, small.mebibytes
    );
    goals.judge(time.max(room) <= 12.0, what, &figure, "at most 12 times");
}

fn slowest_healthz(controller: &Controller, work: impl FnOnce() -> Result<()> + Send) -> Result<f64> {
    std::thread::scope(|scope| {
        let (work, mut slowest) = (scope.spawn(work), 0.0);
        while !work.is_finished() {
            let taken = seconds(|| {
                ensure!(controller.get("/healthz")?.0 == 200);
                Ok(())
            })?;
            slowest = taken.max(slowest);
            std::thread::sleep(Duration::from_millis(20));
        }
        work.join().map_err(|_| anyhow::anyhow!("the wait panicked"))?.map(|()| slowest)
    })
}
