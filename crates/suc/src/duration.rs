//! Durations as Go's `time.ParseDuration` reads them, which is how SUC and kubectl do.

use jiff::SignedDuration;

const SECOND: i128 = 1_000_000_000;

/// `None` if Go refuses the text.
pub fn go_duration(text: &str) -> Option<SignedDuration> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        total = total.checked_add(nanoseconds(number, unit)?)?;
        if after.is_empty() {
            return i64::try_from(sign * total).ok().map(SignedDuration::from_nanos);
        }
        rest = after;
    }
}

fn nanoseconds(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let whole: i128 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let part = fraction.bytes().rev().fold(0, |part, digit| (part + i128::from(digit - b'0') * unit) / 10);
    whole.checked_mul(unit)?.checked_add(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_go_reads_has_the_same_length() {
        for (text, nanoseconds) in [
            ("0", 0),
            ("-0", 0),
            ("+5s", 5_000_000_000),
            ("-1.5h", -5_400_000_000_000),
            (".5s", 500_000_000),
            ("1.s", 1_000_000_000),
            ("1s1h1s", 3_602_000_000_000),
            ("1µs1μs1us1ms1ns", 1_003_001),
            ("0.9ns", 0),
            ("9223372036854775807ns", i64::MAX),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(go_duration(text), Some(SignedDuration::from_nanos(nanoseconds)), "{text}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for text in [
            "", "-", "00", "300", "1d", "5M", "5min", "1h 5m", " 1h", "1h5", ".s", "1.2.3s", "PT5M", "1e3s", "2562048h",
        ] {
            assert_eq!(go_duration(text), None, "{text}");
        }
    }
}
