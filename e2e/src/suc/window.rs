//! A Plan's maintenance window.

use anyhow::Result;
use jiff::{Timestamp, civil::Time};
use serde_json::Value;

use crate::json::Json;

/// An absent window is always open. One that ends before it starts runs past midnight.
pub(super) fn is_open(window: &Value, at: Timestamp) -> Result<bool> {
    if window.is_null() {
        return Ok(true);
    }
    let local = at.in_tz(window["timeZone"].as_str().unwrap_or("UTC"))?;
    let time = |field: &str, default| window[field].as_str().map_or(Ok(default), str::parse::<Time>);
    let (start, end) = (time("startTime", Time::MIN)?, time("endTime", Time::MAX)?);
    let (days, weekday) = (window["days"].items(), local.strftime("%A").to_string().to_lowercase());
    let listed = days.is_empty() || days.iter().any(|day| weekday.starts_with(&day.text().to_lowercase()));
    let (started, ended) = (local.time() >= start, local.time() > end);
    Ok(listed && if start <= end { started && !ended } else { started || !ended })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_open_only_on_its_days_and_between_its_times() -> Result<()> {
        let window = serde_json::json!({"days": ["mon"], "startTime": "22:00", "endTime": "02:00"});
        for (time, open) in [("01T23:00", true), ("01T01:00", true), ("01T12:00", false), ("02T23:00", false)] {
            assert_eq!(is_open(&window, format!("2024-01-{time}Z").parse()?)?, open, "{time}");
        }
        Ok(())
    }
}
