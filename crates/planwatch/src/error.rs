//! Why a command failed.

/// Anything that prevents a command from giving an answer. It always means exit code 2.
#[derive(Debug, thiserror::Error)]
pub enum Error {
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
