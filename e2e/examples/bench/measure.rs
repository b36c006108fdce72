//! Timing, memory, and the verdict on each goal. Memory is read from `/proc`, so the benchmark needs Linux.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::AsyncReadExt;
use planwatch_e2e::Cluster;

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

    pub fn judge_size(&mut self, what: &str, mebibytes: f64, most: f64) {
        self.judge(mebibytes <= most, what, &format!("{mebibytes:.1} MiB"), &format!("{most} MiB"));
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

    fn mean(&self) -> f64 {
        let (sum, count) = self.0.iter().fold((0.0, 0.0), |(sum, count), sample| (sum + sample, count + 1.0));
        sum / count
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

/// What one run of a command costs.
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub mebibytes: f64,
}

/// The CPU time of the child processes that have ended, which Linux counts in hundredths of a second.
fn cpu_of_children() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    after_name.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

/// The exit code shows that the command has done the work.
pub fn run(command: &mut Command, code: i32) -> Result<Cost> {
    let (cpu_before, start, mut child) = (cpu_of_children()?, Instant::now(), command.spawn()?);
    let pid = child.id();
    let sampler = std::thread::spawn(move || {
        let samples = std::iter::from_fn(|| memory(pid, "VmHWM").ok());
        samples.inspect(|_| std::thread::sleep(Duration::from_millis(5))).last()
    });
    let (status, seconds) = (child.wait()?, start.elapsed().as_secs_f64());
    ensure!(status.code() == Some(code), "{command:?} ended with {status}");
    let mebibytes = sampler.join().ok().flatten().context("no sample of its memory")?;
    Ok(Cost { seconds, cpu_seconds: cpu_of_children()? - cpu_before, mebibytes })
}

/// The mean CPU time of a command on some input, and on ten times as much.
///
/// A shared machine's speed changes by the second. So each long run stands in the middle of six short ones.
pub fn cpu_by_turns([mut small, mut large]: [Command; 2], code: i32) -> Result<[f64; 2]> {
    let (mut short, mut long) = (Vec::new(), Vec::new());
    for turn in 0..18 {
        if turn % 6 == 3 {
            long.push(run(&mut large, code)?.cpu_seconds);
        }
        short.push(run(&mut small, code)?.cpu_seconds);
    }
    Ok([short, long].map(|runs| Spread::of(runs).mean()))
}

/// Pairs each run of a command with its baseline, taken just before it.
pub struct Race {
    pub baseline: Spread,
    pub own: Spread,
    /// Its own time over the baseline's.
    pub ratio: Spread,
}

impl Race {
    pub fn of(count: usize, baseline: impl Fn() -> Result<()>, command: &mut Command, code: i32) -> Result<Self> {
        let pairs =
            (0..count).map(|_| Ok((seconds(&baseline)?, run(command, code)?.seconds))).collect::<Result<Vec<_>>>()?;
        let spread = |of: fn(&(f64, f64)) -> f64| Spread::of(pairs.iter().map(of));
        Ok(Self { baseline: spread(|pair| pair.0), own: spread(|pair| pair.1), ratio: spread(|pair| pair.1 / pair.0) })
    }
}

/// Reads a list from the API server, and discards it.
pub fn fetch(cluster: &Cluster, path: &str) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let request = http::Request::get(path).body(Vec::new())?;
        let mut body = std::pin::pin!(crate::latency::connect(cluster).await?.request_stream(request).await?);
        let mut buffer = vec![0; 1 << 16];
        while body.read(&mut buffer).await? > 0 {}
        Ok(())
    })
}
