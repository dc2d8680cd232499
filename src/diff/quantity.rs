//! Kubernetes quantities, such as `500m` and `1Gi`.

/// The amount in thousandths, rounded up as the API server does. `None` if it is malformed or huge.
pub fn thousandths(text: &str) -> Option<u128> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let place = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i32);
    let (twos, tens) = match place(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        Some(at) => (10 * at, 0),
        None => match place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            Some(at) => (0, 3 * at - 9),
            None => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
        },
    };
    let digits = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(1 << twos)?;
    let tens: i32 = tens + 3 - i32::from(u8::try_from(fraction.len()).ok()?);
    let scale = 10u128.checked_pow(tens.unsigned_abs())?;
    if tens < 0 { Some(digits.div_ceil(scale)) } else { digits.checked_mul(scale) }
}

#[cfg(test)]
mod tests {
    use super::thousandths;

    #[test]
    fn reads_every_spelling() {
        for (text, amount) in
            [("1", 1000), ("1000m", 1000), (".5", 500), ("1.5Ki", 1_536_000), ("2e3", 2_000_000), ("1n", 1)]
        {
            assert_eq!(thousandths(text), Some(amount), "{text}");
        }
        for text in ["", "m", "1x", "1.2.3", "1e99", "-1"] {
            assert_eq!(thousandths(text), None, "{text}");
        }
    }
}
