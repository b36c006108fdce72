//! `planwatch run`.

use std::io::IsTerminal;
use std::process::ExitCode;

use jiff::SignedDuration;
use planwatch_controller::Settings;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::Error;
use crate::args::{ClusterArgs, LogFormat, RunArgs};

pub async fn run(cluster: &ClusterArgs, args: &RunArgs) -> Result<ExitCode, Error> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    start_logging(args.log_format, log_levels(&std::env::var("RUST_LOG").unwrap_or_default())?);
    let settings = Settings {
        namespace: cluster.namespace.clone(),
        listen: args.listen,
        grace: args.grace.try_into().unwrap_or(SignedDuration::MAX),
        rehearse_every: args.rehearse_every,
        memory_limit: args.memory_limit.filter(|bytes| *bytes > 0),
        ignore: args.ignore.clone(),
        plan_status: args.plan_status,
        plan_columns: args.plan_columns,
        probes: args.probe.probes(),
    };
    tokio::select! {
        outcome = planwatch_controller::run(cluster.connection().open().await?, settings) => outcome?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    Ok(ExitCode::SUCCESS)
}

/// Unless asked for more, only planwatch's own lines: it says once what the client library would say at every retry.
fn log_levels(asked: &str) -> Result<Targets, Error> {
    let usual = Targets::new().with_target("planwatch", Level::INFO);
    if asked.is_empty() {
        return Ok(usual);
    }
    let levels: Targets = asked.parse().map_err(|error| Error::Input(format!("RUST_LOG={asked:?}: {error}")))?;
    // Any other word parses as a target's name, so a misspelt level would otherwise silence the log.
    Ok(if levels.default_level().is_some() { levels } else { usual.with_targets(levels) })
}

fn start_logging(format: LogFormat, levels: Targets) {
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let layer = match format {
        LogFormat::Text => {
            layer.with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed()
        }
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(levels).init();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_log_changes_only_the_levels_that_it_names() {
        let lines =
            [("planwatch_controller", Level::INFO), ("planwatch_controller", Level::DEBUG), ("kube", Level::WARN)];
        let shown = |asked| lines.map(|(target, level)| log_levels(asked).unwrap().would_enable(target, &level));
        assert_eq!(shown(""), [true, false, false]);
        assert_eq!(shown("planwatch=debug"), [true, true, false]);
        assert_eq!(shown("kube=warn"), [true, false, true]);
        assert_eq!(shown("warn"), [false, false, true]);
        assert_eq!(shown("verbose"), [true, false, false]);
        assert!(log_levels("planwatch=loud").unwrap_err().to_string().contains("RUST_LOG"));
    }
}
