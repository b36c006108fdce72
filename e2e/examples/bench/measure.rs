//! Timing, memory, and the verdict on each goal. Memory is read from `/proc`, so the benchmark needs Linux.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Goals {
    pub met: usize,
    pub missed: usize,
}

impl Goals {
    pub fn judge(&mut self, met: bool, what: &str, figure: &str, goal: &str) {
        *if met { &mut self.met } else { &mut self.missed } += 1;
        println!("{:6}  {what}: {figure}; goal: {goal}", if met { "met" } else { "MISSED" });
    }
}

/// Samples, shown as their median and range.
pub struct Spread(Vec<f64>);

impl Spread {
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut samples: Vec<f64> = samples.into_iter().collect();
        samples.sort_by(f64::total_cmp);
        Self(samples)
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        write!(f, "{:.digits$} ({:.digits$} to {:.digits$})", self.median(), self.0[0], self.0[self.0.len() - 1])
    }
}

pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// A line of `/proc/PID/status`, such as `VmHWM`, in MiB.
pub fn memory(pid: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
    Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? / 1024.0)
}

pub fn command(kubeconfig: &Path, arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(std::env::var_os("PLANWATCH_BIN").context("PLANWATCH_BIN is not set")?);
    command.args(arguments).arg("--kubeconfig").arg(kubeconfig).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}

/// The seconds that a `check` takes. It must find the tainted pools, or it has not done the work.
pub fn time_check(command: &mut Command) -> Result<f64> {
    seconds(|| {
        let status = command.status()?;
        ensure!(status.code() == Some(1), "{command:?} ended with {status}");
        Ok(())
    })
}

/// What one `check` costs.
pub struct Cost {
    pub seconds: Spread,
    pub mebibytes: f64,
}

pub fn cost(mut command: Command) -> Result<Cost> {
    let seconds = Spread::of((0..5).map(|_| time_check(&mut command)).collect::<Result<Vec<_>>>()?);
    // Sampling takes time of its own, so memory gets a separate run.
    let (mut child, mut mebibytes) = (command.spawn()?, 0.0);
    while child.try_wait()?.is_none() {
        mebibytes = memory(child.id(), "VmHWM").unwrap_or(mebibytes);
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(Cost { seconds, mebibytes })
}
