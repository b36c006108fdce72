//! The registries that must not be asked for a while.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, sleep_until};

/// A probe waits for the end of a pause that is no longer than this.
const SHORT: Duration = Duration::from_secs(3);
/// After a failure that does not say when to ask again.
pub(super) const USUAL: Duration = Duration::from_mins(1);
const LONGEST: Duration = Duration::from_hours(24);

/// By host: when the pause ends, and its reason.
#[derive(Default)]
pub(super) struct Pauses(Mutex<BTreeMap<String, (Instant, String)>>);

impl Pauses {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, (Instant, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self, host: &str, length: Duration, why: &str) {
        let (now, mut pauses) = (Instant::now(), self.lock());
        pauses.retain(|_, (end, _)| *end > now);
        let pause = (now + length.min(LONGEST), why.to_owned());
        if pauses.get(host).is_none_or(|other| *other < pause) {
            pauses.insert(host.into(), pause);
        }
    }

    /// Waits for the end of a short pause, and fails with the reason for a long one.
    pub async fn wait(&self, host: &str) -> Result<(), String> {
        loop {
            let pause = self.lock().get(host).filter(|(end, _)| *end > Instant::now()).cloned();
            match pause {
                None => return Ok(()),
                Some((end, why)) if end > Instant::now() + SHORT => return Err(why),
                Some((end, _)) => sleep_until(end).await,
            }
        }
    }
}

/// How long the server asks to be left alone, if it does.
pub(super) fn requested(response: &Response) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    let stated = header.and_then(|value| retry_after(value, Timestamp::now()));
    match response.status() {
        StatusCode::TOO_MANY_REQUESTS => stated.or(Some(USUAL)),
        StatusCode::SERVICE_UNAVAILABLE => stated,
        _ => None,
    }
}

/// The header has a number of seconds or a date.
fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    let until = |date: Timestamp| Duration::try_from(date.duration_since(now)).unwrap_or_default();
    let seconds = value.trim().parse().ok().map(Duration::from_secs);
    seconds.or_else(|| DateTimeParser::new().parse_timestamp(value).ok().map(until))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        let values = ["120", "Thu, 01 Jan 2026 12:05:00 GMT", "Thu, 01 Jan 2026 11:00:00 GMT", "-1", "soon"];
        let seconds = values.map(|value| retry_after(value, now).map(|length| length.as_secs()));
        assert_eq!(seconds, [Some(120), Some(300), Some(0), None, None]);
    }
}
