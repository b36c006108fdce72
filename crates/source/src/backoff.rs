//! The pause before something is tried again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Pauses that double from `first` up to `last`.
#[derive(Debug)]
pub struct Backoff {
    first: Duration,
    last: Duration,
    pauses: ExponentialBackoff,
    /// The latest pause, and when it ends.
    current: Option<(Duration, Instant)>,
}

impl Backoff {
    pub fn new(first: Duration, last: Duration) -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(first).with_max_delay(last).without_max_times().build();
        Self { first, last, pauses, current: None }
    }

    /// Starts over after a success.
    pub fn reset(&mut self) {
        *self = Self::new(self.first, self.last);
    }

    /// Starts the next, longer pause, and gives its length.
    pub fn lengthen(&mut self) -> Duration {
        let pause = self.pauses.next().unwrap_or(self.last);
        self.current = Some((pause, Instant::now() + pause));
        pause
    }

    /// The length of the latest pause: zero until something fails.
    pub fn pause(&self) -> Duration {
        self.current.map_or(Duration::ZERO, |(pause, _)| pause)
    }

    pub fn is_over(&self) -> bool {
        self.current.is_none_or(|(_, until)| Instant::now() >= until)
    }

    /// Sleeps through the next pause. An attempt that outlasted the longest pause, as a sound watch does, counts as a
    /// success.
    pub async fn wait(&mut self) {
        if self.current.is_some_and(|(_, until)| until.elapsed() > self.last) {
            self.reset();
        }
        tokio::time::sleep(self.lengthen()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_last_and_start_over_after_a_success() {
        let mut backoff = Backoff::new(Duration::from_hours(1), Duration::from_hours(5));
        assert!(backoff.is_over());
        assert_eq!([(); 5].map(|()| backoff.lengthen()), [1, 2, 4, 5, 5].map(Duration::from_hours));
        assert!(!backoff.is_over());
        backoff.reset();
        assert!(backoff.is_over() && backoff.pause().is_zero());
        assert_eq!(backoff.lengthen(), Duration::from_hours(1));
    }
}
