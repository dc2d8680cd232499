//! Go's `strconv` package: parses and formats numbers and quoted strings.

use std::fmt::{Display, LowerExp};
use std::io::Write;

use super::strings::{push_char, runes};

/// The shortest `%g`, which is also `%v`. A million is `1e+06`, to the surprise of many Helm users.
pub fn format_float(value: f64) -> String {
    shortest(value)
}

pub fn format_float32(value: f32) -> String {
    shortest(value)
}

fn shortest(value: impl LowerExp + Display) -> String {
    let scientific = format!("{value:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.replace("-inf", "-Inf").replace("inf", "+Inf");
    };
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..6 => value.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

/// An integer as Go source writes it: with a sign, a prefix for its base, and underscores between digits.
pub fn parse_int(text: &str) -> Option<i64> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if unsigned.split('_').any(str::is_empty) || digits.starts_with(['-', '+']) {
        return None;
    }
    i64::from_str_radix(&[sign, &digits.replace('_', "")].concat(), radix).ok()
}

/// `ParseFloat`, which also reads hexadecimal, as in `0x1.8p10`.
pub fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let Some(hexadecimal) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) else {
        return text.parse().ok();
    };
    let (digits, exponent) = hexadecimal.split_once(['p', 'P']).filter(|(digits, _)| !digits.contains('+'))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    let size = mantissa * 2_f64.powi(i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32);
    Some(if text.starts_with('-') { -size } else { size })
}

/// Rust's debug escaping and Go's `IsPrint` agree, once a combining mark has a letter to combine with.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    c.is_alphanumeric() || String::from_iter(['a', c]).escape_debug().count() == 2
}

/// Which characters are left unescaped inside quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unescaped {
    Printable,
    Ascii,
}

/// Quotes `text` as Go's `%q` does, with `mark` as the quotation mark.
pub fn quote(text: &[u8], mark: u8, unescaped: Unescaped, out: &mut Vec<u8>) {
    out.reserve(text.len() + 2);
    out.push(mark);
    for (c, bytes) in runes(text) {
        let first = bytes[0];
        let _ = match c {
            _ if first == mark || first == b'\\' => out.write_all(&[b'\\', first]),
            Some(' '..='~') => out.write_all(bytes),
            Some('\x07'..='\r') => out.write_all(&[b'\\', b"abtnvfr"[usize::from(first) - 7]]),
            None | Some(..='\x7F') => write!(out, "\\x{first:02x}"),
            Some(c) if unescaped == Unescaped::Printable && is_printable(c) => out.write_all(bytes),
            Some(c @ ..='\u{FFFF}') => write!(out, "\\u{:04x}", u32::from(c)),
            Some(c) => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push(mark);
}

/// Decodes the escapes in `text`, which stood between two quotation marks of the kind `mark`.
pub fn unquote(mut text: &[u8], mark: u8) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..at]);
        let rest = &text[at + 1..];
        let code = |digits: std::ops::Range<usize>, radix| {
            rest.get(digits)?.iter().try_fold(0, |code, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))
        };
        let letter = *rest.first()?;
        let length = match letter {
            b'x' | b'0'..=b'7' => {
                out.push(if letter == b'x' { code(1..3, 16) } else { code(0..3, 8) }?.try_into().ok()?);
                3
            }
            b'u' | b'U' => {
                let length = if letter == b'u' { 5 } else { 9 };
                push_char(&mut out, char::from_u32(code(1..length, 16)?)?);
                length
            }
            _ if letter == mark || letter == b'\\' => {
                out.push(letter);
                1
            }
            _ => {
                out.push(7 + b"abtnvfr".iter().position(|known| *known == letter)? as u8);
                1
            }
        };
        text = &rest[length..];
    }
    out.extend_from_slice(text);
    Some(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_floats_as_go_does() {
        let floats = [1e20, 1234567.5, 1e-5, 0.25, f64::NEG_INFINITY];
        assert_eq!(floats.map(format_float), ["1e+20", "1.2345675e+06", "1e-05", "0.25", "-Inf"]);
    }

    #[test]
    fn any_bytes_come_back_from_quotes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..random.usize(..8)).map(|_| random.u8(..)).collect();
            let mut quoted = Vec::new();
            quote(&bytes, b'"', Unescaped::Printable, &mut quoted);
            assert_eq!(unquote(&quoted[1..quoted.len() - 1], b'"'), Some(bytes));
        }
    }
}
