//! Kubernetes quantities, such as `500m` and `1Gi`.

/// The number, and the powers of two and of ten that its unit stands for.
fn split(text: &str) -> Option<(&str, i32, i32)> {
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    if text.is_empty() || number.matches('.').count() > 1 {
        return None;
    }
    let place = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i32);
    let binary = place(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|at| (number, 10 * at, 0));
    let decimal = || place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|at| (number, 0, 3 * at - 9));
    let exponent = || Some((number, 0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into()));
    binary.or_else(decimal).or_else(exponent)
}

pub fn is_valid(text: &str) -> bool {
    split(text.strip_prefix(['+', '-']).unwrap_or(text)).is_some()
}

/// The amount in thousandths, rounded up as the API server does. `None` if it is malformed, negative or huge.
pub fn thousandths(text: &str) -> Option<u128> {
    let (number, twos, tens) = split(text.strip_prefix('+').unwrap_or(text))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(1 << twos)?;
    let tens: i32 = tens + 3 - i32::from(u8::try_from(fraction.len()).ok()?);
    let scale = 10u128.checked_pow(tens.unsigned_abs())?;
    if tens < 0 { Some(digits.div_ceil(scale)) } else { digits.checked_mul(scale) }
}

/// The spelling that the server stores: `500m` for `0.5`, and `1Gi` for `1024Mi`. `None` as for [`thousandths`].
pub fn canonical(text: &str) -> Option<String> {
    let mut amount = thousandths(text)?;
    if amount == 0 {
        return Some("0".into());
    }
    let is_binary = text.ends_with('i') && amount % 1000 == 0 && amount >= 1024 * 1000;
    let has_exponent = text.contains(['e', 'E']) && text.ends_with(|c: char| c.is_ascii_digit());
    let (step, suffixes) = if is_binary {
        amount /= 1000;
        (1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][..])
    } else if has_exponent {
        (1000, &["e-3", "", "e3", "e6", "e9", "e12", "e15", "e18"][..])
    } else {
        (1000, &["m", "", "k", "M", "G", "T", "P", "E"][..])
    };
    let mut at = 0;
    while amount % step == 0 && at + 1 < suffixes.len() {
        amount /= step;
        at += 1;
    }
    Some(format!("{amount}{}", suffixes[at]))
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
