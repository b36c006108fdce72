//! A Plan's window, as SUC reads it with kured's `timewindow` package.

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::model::Plan;

pub const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// Two weeks, as a change of the clocks can swallow one week's window.
const HORIZON_DAYS: i64 = 15;

#[derive(Clone, Debug)]
pub struct Window {
    /// From Sunday.
    days: [bool; 7],
    start: Time,
    /// The whole of this second is inside.
    end: Time,
    zone: TimeZone,
}

/// The first field of `spec.window` that SUC refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowFault {
    Days,
    TimeZone,
    StartTime,
    EndTime,
}

impl Window {
    /// `None` if the Plan has no window.
    pub fn of(plan: &Plan) -> Option<Result<Self, WindowFault>> {
        let window = &plan.spec.window;
        let text = |field: &str| window[field].as_str().unwrap_or_default();
        window.is_object().then(|| {
            let mut days = [false; 7];
            for day in window["days"].as_array().into_iter().flatten().filter(|day| **day != "") {
                days[day.as_str().and_then(weekday).ok_or(WindowFault::Days)?] = true;
            }
            let zone = time_zone(text("timeZone")).ok_or(WindowFault::TimeZone)?;
            let start = time_of_day(text("startTime")).ok_or(WindowFault::StartTime)?;
            let end = time_of_day(text("endTime")).ok_or(WindowFault::EndTime)?;
            Ok(Self { days, start, end, zone })
        })
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The day that counts is the moment's own, so a window over midnight closes then unless the next day is listed.
    pub fn contains(&self, moment: Timestamp) -> bool {
        let date = self.zone.to_datetime(moment).date();
        let Some((start, end)) = self.bounds(date) else { return false };
        let (second, day) = (moment.as_second(), 24 * 3600);
        let range = match (self.start > self.end, second < end) {
            (false, _) => start..end,
            (true, true) => start - day..end,
            (true, false) => start..end + day,
        };
        self.days[usize::from(date.weekday().to_sunday_zero_offset().unsigned_abs())] && range.contains(&second)
    }

    /// The first moment inside the window, from this one on: itself, if the window is open. `None` if it never opens.
    pub fn next_opening(&self, from: Timestamp) -> Option<Timestamp> {
        self.edges(from).find(|&edge| self.contains(edge))
    }

    /// The first moment outside the window, from this one on: itself, if the window is shut. `None` if it never shuts.
    pub fn closing(&self, from: Timestamp) -> Option<Timestamp> {
        self.edges(from).find(|&edge| !self.contains(edge))
    }

    /// The Unix times of the start on this date, and of the first second after the end.
    fn bounds(&self, date: Date) -> Option<(i64, i64)> {
        Some((self.instant(date, self.start)?.as_second(), self.instant(date, self.end)?.as_second() + 1))
    }

    /// As Go's `time.Date`, whose choice for a time that the clocks skip or repeat depends on the side of Greenwich.
    fn instant(&self, date: Date, time: Time) -> Option<Timestamp> {
        let local = date.at(time.hour(), time.minute(), time.second(), 0);
        let guess = self.zone.to_offset(Offset::UTC.to_timestamp(local).ok()?);
        self.zone.to_offset(guess.to_timestamp(local).ok()?).to_timestamp(local).ok()
    }

    /// `from`, and then in order each moment at which `contains` may change.
    fn edges(&self, from: Timestamp) -> impl Iterator<Item = Timestamp> {
        let mut seconds = Vec::new();
        for date in self.zone.to_datetime(from).date().series(1.day()).take(16) {
            seconds.extend(self.instant(date, Time::midnight()).map(Timestamp::as_second));
            seconds.extend(
                self.bounds(date).into_iter().flat_map(|(start, end)| [start, end, start - 86400, end + 86400]),
            );
        }
        seconds.extend(self.zone.following(from).take(2).map(|change| change.timestamp().as_second()));
        seconds.sort_unstable();
        let horizon = SignedDuration::from_hours(24 * HORIZON_DAYS);
        let edges = seconds.into_iter().filter_map(|second| Timestamp::from_second(second).ok());
        [from].into_iter().chain(edges.filter(move |&edge| edge > from && edge.duration_since(from) < horizon))
    }
}

/// The day's number, from Sunday. The CRD is stricter than this.
pub fn weekday(text: &str) -> Option<usize> {
    if let Ok(number) = text.parse::<i64>() {
        return usize::try_from(number).ok().filter(|&number| number < 7);
    }
    DAYS.iter().position(|day| [&day[..2], &day[..3], day].iter().any(|name| name.eq_ignore_ascii_case(text)))
}

/// The zone that Go loads under this name. SUC's image has no zone of its own, so `Local` is UTC.
pub fn time_zone(name: &str) -> Option<TimeZone> {
    if matches!(name, "" | "UTC" | "Local") {
        return Some(TimeZone::UTC);
    }
    // Go opens a file of that name, so its case counts and a doubled slash does not.
    let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let file = parts.strip_prefix(&["posix"]).or_else(|| parts.strip_prefix(&["right"])).unwrap_or(&parts).join("/");
    let zone = TimeZoneDatabase::bundled().get(&file).ok().filter(|zone| zone.iana_name() == Some(&file));
    zone.filter(|_| !name.starts_with('/') && !name.ends_with(['/', '.']))
}

/// A time in one of Go's layouts `15:04`, `15:04:05`, `03:04pm`, `15` and `3pm`.
pub fn time_of_day(text: &str) -> Option<Time> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let number = |text: &str, least: usize| {
        text.parse::<i8>().ok().filter(|_| is_digits(text) && (least..=2).contains(&text.len()))
    };
    let twelve = [("am", 0), ("pm", 12)].iter().find_map(|(half, hours)| Some((text.strip_suffix(half)?, hours)));
    if let Some((clock, hours)) = twelve {
        let (hour, minute) = match clock.split_once(':') {
            Some((hour, minute)) => (number(hour, 2)?, number(minute, 2)?),
            None => (number(clock, 1)?, 0),
        };
        return Time::new(hour % 12 + hours, minute, 0, 0).ok().filter(|_| hour <= 12);
    }
    let mut parts = text.splitn(3, ':');
    let (hour, minute, second) = (parts.next()?, parts.next().unwrap_or("00"), parts.next().unwrap_or("00"));
    let (second, fraction) = second.split_once(['.', ',']).unwrap_or((second, "0"));
    let nanoseconds = format!("{fraction:0<9.9}").parse().ok().filter(|_| is_digits(fraction))?;
    Time::new(number(hour, 1)?, number(minute, 2)?, number(second, 2)?, nanoseconds).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(days: &[&str], start: &str, end: &str, zone: &str) -> Result<Window, WindowFault> {
        let window = json!({ "days": days, "startTime": start, "endTime": end, "timeZone": zone });
        Window::of(&serde_json::from_value(json!({ "spec": { "window": window } })).unwrap()).unwrap()
    }

    /// The next stretch, as `opening closing` in UTC.
    fn stretch(days: &[&str], start: &str, end: &str, zone: &str, from: &str) -> String {
        let window = read(days, start, end, zone).unwrap();
        let opening = window.next_opening(format!("{from}Z").parse().unwrap());
        let moments = [opening, opening.and_then(|opening| window.closing(opening))];
        moments.map(|moment| moment.map_or("never".into(), |moment| moment.strftime("%m-%dT%T").to_string())).join(" ")
    }

    #[test]
    fn times_are_read_in_the_layouts_of_go() {
        let good = [("9", "09:00:00"), ("9:05", "09:05:00"), ("23:59:59", "23:59:59"), ("1:02:03,5", "01:02:03.5")];
        let twelve = [("12am", "00:00:00"), ("0pm", "12:00:00"), ("07:30pm", "19:30:00"), ("7pm", "19:00:00")];
        for (text, time) in good.into_iter().chain(twelve) {
            assert_eq!(time_of_day(text).unwrap().to_string(), time);
        }
        for text in ["", "24:00", "9:5", "7:30pm", "7PM", "7 pm", "13pm", "0900", "+9", "9:00:60", "9:00:00.", "9.30"] {
            assert_eq!(time_of_day(text), None, "{text}");
        }
    }

    #[test]
    fn the_refused_field_is_named() {
        assert_eq!(read(&["7"], "1", "2", "").unwrap_err(), WindowFault::Days);
        assert_eq!(read(&["Mon"], "", "2", "Local").unwrap_err(), WindowFault::StartTime);
        assert_eq!(read(&["mo"], "1", "24", "CET").unwrap_err(), WindowFault::EndTime);
        for zone in ["europe/berlin", "utc", "CEST", "+02:00", "Etc/Unknown", "/UTC", "UTC/"] {
            assert_eq!(read(&["mo"], "1", "2", zone).unwrap_err(), WindowFault::TimeZone, "{zone}");
        }
        assert_eq!(read(&["mo"], "1", "2", "US/Eastern").unwrap().zone().iana_name(), Some("US/Eastern"));
    }

    #[test]
    fn a_window_over_midnight_is_open_at_both_ends_of_a_listed_day() {
        assert_eq!(stretch(&["sa"], "22", "4", "", "2026-01-02T23:00"), "01-03T00:00:00 01-03T04:00:01");
        assert_eq!(stretch(&["sa"], "22", "4", "", "2026-01-03T12:00"), "01-03T22:00:00 01-04T00:00:00");
        assert_eq!(stretch(&["sa", "su"], "22", "4", "", "2026-01-03T23:00"), "01-03T23:00:00 01-04T04:00:01");
    }

    #[test]
    fn a_window_may_never_open_or_never_shut() {
        assert_eq!(stretch(&[], "1", "2", "", "2026-01-01T00:00"), "never never");
        assert_eq!(stretch(&DAYS, "0", "23:59:59", "Europe/Berlin", "2026-03-25T00:00"), "03-25T00:00:00 never");
    }

    #[test]
    fn a_skipped_or_repeated_time_falls_where_go_puts_it() {
        let (berlin, york) = ("Europe/Berlin", "America/New_York");
        assert_eq!(stretch(&["su"], "2:30", "5", berlin, "2026-03-28T00:00"), "03-29T01:30:00 03-29T03:00:01");
        assert_eq!(stretch(&["su"], "2:30", "5", york, "2026-03-07T00:00"), "03-08T06:30:00 03-08T09:00:01");
        assert_eq!(stretch(&["su"], "2:30", "5", berlin, "2026-10-24T00:00"), "10-25T01:30:00 10-25T04:00:01");
        assert_eq!(stretch(&["su"], "1:30", "5", york, "2026-10-31T00:00"), "11-01T05:30:00 11-01T10:00:01");
        assert_eq!(stretch(&["su"], "2:30", "3:15", berlin, "2026-03-28T00:00"), "04-05T00:30:00 04-05T01:15:01");
    }
}
