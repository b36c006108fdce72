//! What a refused value was meant to be, where that is plain.

use jiff::tz::TimeZoneDatabase;
use planwatch_suc::{DAYS, go_duration, time_of_day, weekday};

/// The one of `known` that differs from the word only in case.
pub(super) fn respelled<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    known.iter().copied().find(|known| known.eq_ignore_ascii_case(word.trim()))
}

/// `1d` is `24h`, `300` is `300s` and `5 min` is `5m`.
pub(super) fn duration(text: &str) -> Option<String> {
    let text = text.to_lowercase().replace(char::is_whitespace, "");
    let mut rest = text.strip_prefix("pt").unwrap_or(&text);
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !in_number(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        let (factor, unit) = match unit {
            "" if parts.is_empty() => (1.0, 's'),
            "s" | "sec" | "secs" | "second" | "seconds" => (1.0, 's'),
            "m" | "min" | "mins" | "minute" | "minutes" => (1.0, 'm'),
            "h" | "hr" | "hrs" | "hour" | "hours" => (1.0, 'h'),
            "d" | "day" | "days" => (24.0, 'h'),
            "w" | "week" | "weeks" => (168.0, 'h'),
            _ => return None,
        };
        parts.push(format!("{}{unit}", number.parse::<f64>().ok()? * factor));
        rest = after;
    }
    Some(parts.concat()).filter(|meant| go_duration(meant).is_some())
}

/// `7:30 PM` is `07:30pm`, `0900` is `09:00`, and `24:00` is the day's last second.
pub(super) fn time(text: &str) -> Option<String> {
    let text = text.to_lowercase().replace(' ', "").replace(['.', 'h'], ":");
    if matches!(&*text, "24" | "24:00" | "24:00:00" | "2400") {
        return Some("23:59:59".into());
    }
    let with_colon =
        text.split_at_checked(2).filter(|_| text.len() == 4).map(|(hour, minute)| format!("{hour}:{minute}"));
    [Some(format!("0{text}")), with_colon, Some(text)].into_iter().flatten().find(|meant| time_of_day(meant).is_some())
}

/// `Monday` is `monday`, and `mon-wed` is three days.
pub(super) fn days(text: &str) -> Option<Vec<&'static str>> {
    let number = |word: &str| {
        let word = word.trim().to_lowercase();
        let begun = || DAYS.iter().position(|day| word.len() > 1 && day.starts_with(&word));
        weekday(&word).or_else(begun).or((word == "7").then_some(0))
    };
    let mut days = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last) = (number(first)?, number(last)?);
        days.extend(DAYS.iter().cycle().skip(first).take((last + 7 - first) % 7 + 1));
    }
    Some(days)
}

/// The one zone that is a slip of the hand away, or that has this city.
pub(super) fn zone(text: &str) -> Option<String> {
    let text = text.trim().to_lowercase().replace(' ', "_");
    let city = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    let distance = |name: &str| {
        let name = name.to_lowercase();
        if name == text {
            Some(0)
        } else if text.len() > 64 || text.contains(|c: char| c.is_ascii_digit()) {
            // One digit more or less is another offset, and the sign of `Etc/GMT+2` is the reverse of what most expect.
            None
        } else if city(&name) == city(&text) {
            Some(1)
        } else {
            Some(1 + strsim::damerau_levenshtein(&name, &text)).filter(|slips| text.contains('/') && *slips <= 3)
        }
    };
    let database = TimeZoneDatabase::bundled();
    let mut near: Vec<_> =
        database.available().filter_map(|name| Some((distance(name.as_str())?, name.to_string()))).collect();
    near.sort_unstable();
    let is_tie = near.get(1).is_some_and(|second| second.0 == near[0].0);
    near.into_iter().next().filter(|_| !is_tie).map(|(_, name)| name)
}
