//! The plain scalars that go-yaml reads as times.

use std::ops::RangeInclusive;

/// The time as Go's JSON encoder writes it, if `text` is one.
#[inline]
pub fn to_rfc3339(text: &str) -> Option<String> {
    if text.as_bytes().get(4) == Some(&b'-') { read(&mut Cursor(text)) } else { None }
}

fn read(cursor: &mut Cursor) -> Option<String> {
    let year = cursor.number(4..=4, 0..=9999)?;
    let month = cursor.after('-')?.number(1..=2, 1..=12)?;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    let day = cursor.after('-')?.number(1..=2, 1..=days)?;
    let date = format!("{year:04}-{month:02}-{day:02}");
    if cursor.0.is_empty() {
        return Some(format!("{date}T00:00:00Z"));
    }
    let has_zone = cursor.0.starts_with(['T', 't']);
    cursor.0 = if has_zone { &cursor.0[1..] } else { cursor.after(' ')?.0.trim_start_matches(' ') };
    let hour = cursor.number(1..=2, 0..=23)?;
    let minute = cursor.after(':')?.number(1..=2, 0..=59)?;
    let second = cursor.after(':')?.number(1..=2, 0..=59)?;
    let fraction = cursor.fraction();
    let zone = if has_zone { cursor.zone()? } else { "Z" };
    cursor.0.is_empty().then(|| format!("{date}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}"))
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn after(&mut self, separator: char) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(separator)?;
        Some(self)
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    fn number(&mut self, width: RangeInclusive<usize>, range: RangeInclusive<u32>) -> Option<u32> {
        let digits = self.digits(*width.end());
        digits.parse().ok().filter(|number| width.contains(&digits.len()) && range.contains(number))
    }

    fn fraction(&mut self) -> String {
        let [b'.' | b',', b'0'..=b'9', ..] = self.0.as_bytes() else { return String::new() };
        self.0 = &self.0[1..];
        let digits = self.digits(usize::MAX);
        let kept = digits[..digits.len().min(9)].trim_end_matches('0');
        if kept.is_empty() { String::new() } else { format!(".{kept}") }
    }

    fn zone(&mut self) -> Option<&'a str> {
        let whole = self.0;
        if self.after('Z').is_some() {
            return Some("Z");
        }
        self.0 = self.0.strip_prefix(['+', '-'])?;
        let offset = self.number(2..=2, 0..=24)? + self.after(':')?.number(2..=2, 0..=60)?;
        Some(if offset == 0 { "Z" } else { &whole[..6] })
    }
}
