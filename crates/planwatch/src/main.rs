//! The `planwatch` binary, which is also the kubectl plugin: arguments and rendering.

mod args;
mod can_drain;
mod check;
mod cleanup;
mod clusters;
mod console;
mod error;
mod explain;
mod history;
mod input;
mod names;
mod render;
mod run;
mod snapshot;
mod timeline;
mod wait;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, FromArgMatches};
use error::Error;

fn main() -> ExitCode {
    let command = Cli::command();
    let command = if is_plugin() { command.bin_name("kubectl planwatch") } else { command };
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::from).and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(&cli));
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(|error| {
        console::say(&format!("error: {error}"));
        ExitCode::from(2)
    })
}

fn is_plugin() -> bool {
    std::env::args_os().next().is_some_and(|program| std::path::Path::new(&program).ends_with("kubectl-planwatch"))
}

async fn dispatch(cli: &Cli) -> Result<ExitCode, Error> {
    if cli.cluster.contexts().len() > 1 && !matches!(cli.command, Command::Check(_) | Command::Preview(_)) {
        return Err(Error::Input("only check and preview take more than one --context".into()));
    }
    match &cli.command {
        Command::Run(args) => run::run(&cli.cluster, args).await,
        Command::Check(args) => check::check(&cli.cluster, args, render::View::Findings, None).await,
        Command::Preview(args) => {
            check::check(&cli.cluster, &args.check, render::View::Steps, args.affecting.as_deref()).await
        }
        Command::CanDrain(args) => can_drain::can_drain(&cli.cluster, args).await,
        Command::Wait(args) => wait::wait(&cli.cluster, args).await,
        Command::History(args) => history::history(&cli.cluster, args).await,
        Command::Explain(args) => explain::explain(&cli.cluster, args).await,
        Command::Snapshot(args) => snapshot::snapshot(&cli.cluster, args).await,
        Command::Cleanup => cleanup::cleanup(&cli.cluster).await,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "planwatch", &mut script);
            console::print(&String::from_utf8_lossy(&script), false)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
