//! Parses and formats Go's `time.Duration`, which counts nanoseconds.

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;

/// Reads text such as `-1h30.5m`.
pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i64 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?;
        let fraction = format!("0.{fraction}0").parse::<f64>().ok()? * unit as f64;
        total = total.checked_add(whole)?.checked_add(fraction.round() as i64)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}

pub fn format(nanoseconds: i64) -> String {
    let size = nanoseconds.unsigned_abs();
    let decimal = |value: u64, digits: u32| {
        let unit = 10_u64.pow(digits);
        let text = format!("{}.{:02$}", value / unit, value % unit, digits as usize);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (hours, minutes, seconds) = (size / HOUR as u64, size / MINUTE as u64 % 60, decimal(size % MINUTE as u64, 9));
    let text = match size {
        0 => "0s".into(),
        1..1_000 => format!("{size}ns"),
        1_000..1_000_000 => decimal(size, 3) + "µs",
        1_000_000..1_000_000_000 => decimal(size, 6) + "ms",
        _ if hours > 0 => format!("{hours}h{minutes}m{seconds}s"),
        _ if minutes > 0 => format!("{minutes}m{seconds}s"),
        _ => seconds + "s",
    };
    if nanoseconds < 0 { format!("-{text}") } else { text }
}
