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
    start_logging(args.log_format);
    let settings = Settings {
        namespace: cluster.namespace.clone(),
        listen: args.listen,
        grace: args.grace.try_into().unwrap_or(SignedDuration::MAX),
        ignore: args.ignore.clone(),
        plan_status: args.plan_status,
        plan_columns: args.plan_columns,
    };
    tokio::select! {
        outcome = planwatch_controller::run(cluster.connection().open().await?, settings) => outcome?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    Ok(ExitCode::SUCCESS)
}

/// Only planwatch's own lines: it says once what the client library would say at every retry.
fn start_logging(format: LogFormat) {
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let layer = match format {
        LogFormat::Text => {
            layer.with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed()
        }
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("planwatch", Level::INFO)).init();
}
