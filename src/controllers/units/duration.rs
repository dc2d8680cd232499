//! Lengths of time, as in `90`, `90s` or `1h30m`.

const SHAPE: &str = "expected a time of a second or more, such as 90s, 10m or 1h30m";

/// A number with no unit counts seconds.
pub fn seconds(text: &str) -> Result<u32, &'static str> {
    let total = text.parse().ok().or_else(|| with_units(text));
    total.filter(|total| (1..=i32::MAX.unsigned_abs()).contains(total)).ok_or(SHAPE)
}

fn with_units(text: &str) -> Option<u32> {
    let mut total = 0_u32;
    for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let (count, factor) = [('h', 3600), ('m', 60), ('s', 1)]
            .into_iter()
            .find_map(|(unit, factor)| Some((part.strip_suffix(unit)?, factor)))?;
        total = total.checked_add(count.parse::<u32>().ok()?.checked_mul(factor)?)?;
    }
    Some(total)
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn parts_add_up() {
        assert_eq!(["90", "90s", "10m", "1h30m5s"].map(seconds), [Ok(90), Ok(90), Ok(600), Ok(5405)]);
        for text in ["", "0", "0s", "-5", "m", "1h30", "1.5h", "5 m", "1d", "10ms", "é", "9999999h"] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }
}
