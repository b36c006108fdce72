//! The loop behind the parts that the harness plays.

use std::{
    fs::File,
    io::Write,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::Result;

use crate::{api::Api, json::now};

/// The pause between passes grows with the time since the last write, as polling is most of what a scenario costs.
const SHORTEST: Duration = Duration::from_millis(150);
const LONGEST: Duration = Duration::from_millis(500);

/// Repeats a pass until dropped. Errors are logged and the next pass tries again, since conflicts
/// and a restarting API server are ordinary.
pub(crate) struct Ticker {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Ticker {
    /// A pass returns one result for each object, so that one failure does not starve the rest.
    pub fn start(api: Api, mut log: File, mut pass: impl FnMut() -> Result<Vec<Result<()>>> + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout((api.quiet_for() / 2).clamp(SHORTEST, LONGEST)) == Err(RecvTimeoutError::Timeout)
            {
                let results = pass().unwrap_or_else(|error| vec![Err(error)]);
                for error in results.into_iter().filter_map(Result::err) {
                    let _ = writeln!(log, "{} {error:#}", now());
                }
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
