//! When a write that failed is tried again.

use std::time::Duration;

use planwatch_engine::text;
use planwatch_source::{Backoff, Error};

use crate::serve::Metrics;

const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(10);

pub struct Retry(pub Backoff);

impl Default for Retry {
    fn default() -> Self {
        Self(Backoff::new(FIRST_RETRY, LAST_RETRY))
    }
}

impl Retry {
    pub fn is_due(&self) -> bool {
        self.0.is_over()
    }

    /// Whether the last write failed.
    pub fn is_owed(&self) -> bool {
        !self.0.pause().is_zero()
    }

    /// Notes how a write went. A conflict is a lost race, which the next pass runs again.
    pub fn note<T>(
        &mut self,
        outcome: Result<T, Error>,
        what: &'static str,
        about: &str,
        metrics: &Metrics,
    ) -> Option<T> {
        match &outcome {
            Ok(_) => self.0.reset(),
            Err(error) => {
                self.0.lengthen();
                if error.code() != Some(409) {
                    metrics.failed(what);
                    tracing::warn!(
                        about,
                        "cannot write the {what}, and will try again: {}",
                        text::plain(&error.to_string())
                    );
                }
            }
        }
        outcome.ok()
    }
}
