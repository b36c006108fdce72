//! The `planwatch` binary, which is also the kubectl plugin: arguments and rendering.

mod args;
mod check;
mod console;
mod render;
mod run;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;

/// Whatever keeps a command from giving an answer. It always means exit code 2.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Cluster(#[from] planwatch_source::Error),
    #[error(transparent)]
    Files(#[from] planwatch_source::files::Error),
    #[error(transparent)]
    Controller(#[from] planwatch_controller::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Input(String),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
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

async fn dispatch(cli: &Cli) -> Result<ExitCode, Error> {
    match &cli.command {
        Command::Run(args) => run::run(&cli.cluster, args).await,
        Command::Check(args) => check::check(&cli.cluster, args).await,
    }
}
