//! The PlanReports whose Plan is gone: records the deletion in them, and deletes them after 30 days.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use planwatch_engine::{Key, text};
use planwatch_source::{Backoff, Cache, Cluster, Error};
use tokio::sync::Notify;

use super::plans;
use super::reports::{self, Stored};
use crate::record::note_deletion;
use crate::serve::Metrics;

const CHECK_EVERY: Duration = Duration::from_hours(1);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_mins(1);

pub struct Retention {
    pub cluster: Cluster,
    pub namespace: Option<String>,
    pub cache: Arc<Cache>,
    pub metrics: Arc<Metrics>,
    /// Fires when a Plan may have been deleted.
    pub wake: Arc<Notify>,
}

impl Retention {
    pub async fn run(self) {
        let (mut retry, mut last_error) = (Backoff::new(FIRST_RETRY, LAST_RETRY), String::new());
        loop {
            let pause = match self.check_all().await {
                Ok(()) => {
                    retry.reset();
                    last_error.clear();
                    CHECK_EVERY
                }
                Err(error) => {
                    let message = text::plain(&error.to_string());
                    if error.code() != Some(409) && message != last_error {
                        tracing::warn!("cannot update the reports of deleted Plans, and will try again: {message}");
                        last_error = message;
                    }
                    retry.lengthen()
                }
            };
            _ = tokio::time::timeout(pause, self.wake.notified()).await;
        }
    }

    /// One report that fails holds up no other.
    async fn check_all(&self) -> Result<(), Error> {
        let (mut all, mut outcome) = (pin!(reports::load_all(&self.cluster, self.namespace.as_deref())), Ok(()));
        while let Some(report) = all.next().await {
            let checked = match report {
                Ok((key, stored)) => self.check(&key, &stored).await,
                Err(error) => Err(error),
            };
            match checked {
                Err(error) if error.code() != Some(404) => outcome = Err(error),
                _ => {}
            }
        }
        outcome
    }

    async fn check(&self, key: &Key, stored: &Stored) -> Result<(), Error> {
        if self.cache.lock().plan(key).is_some_and(|plan| !plan.metadata.is_deleting()) {
            return Ok(());
        }
        let (mut record, now) = (stored.record.clone(), Timestamp::now());
        note_deletion(&mut record, now);
        let is_due = record.has_expired(now) || record != stored.record || stored.needs_migration();
        if !is_due || plans::live_uid(&self.cluster, key).await?.is_some() {
            return Ok(());
        }
        if record.has_expired(now) {
            reports::delete(&self.cluster, key, stored).await?;
            tracing::info!(plan = %key, "deleted the report, 30 days after its Plan");
        } else {
            reports::store(&self.cluster, key, Some(stored), &record).await?;
            self.metrics.wrote("report");
            tracing::info!(plan = %key, "the Plan is deleted; keeping its report for 30 days");
        }
        Ok(())
    }
}
