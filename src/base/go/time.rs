//! `time`'s layouts, which spell out one moment: `Mon Jan 2 15:04:05 MST 2006`.

use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

pub const RFC_3339: &str = "2006-01-02T15:04:05.999999999Z07:00";

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Year,
    ShortYear,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourOfHalfDay,
    Minute,
    Second,
    Weekday,
}

/// One element of a layout. Its text says how it is padded or spelled.
#[derive(Clone, Copy)]
enum Element {
    Number(Field),
    Name(Field),
    HalfDay,
    ZoneName,
    ZoneOffset,
    Fraction,
    Literal,
}

/// The element that `layout` starts with, and its text.
fn element(layout: &str) -> Option<(Element, &str)> {
    use {Element::*, Field::*};
    let first = layout.chars().next()?;
    let is_word = |length: usize| !layout[length..].starts_with(|c: char| c.is_ascii_lowercase());
    let (element, length) = match layout.as_bytes() {
        _ if layout.starts_with("January") => (Name(Month), 7),
        _ if layout.starts_with("Monday") => (Name(Weekday), 6),
        [b'J', b'a', b'n', ..] if is_word(3) => (Name(Month), 3),
        [b'M', b'o', b'n', ..] if is_word(3) => (Name(Weekday), 3),
        [b'M', b'S', b'T', ..] => (ZoneName, 3),
        [b'P', b'M', ..] | [b'p', b'm', ..] => (HalfDay, 2),
        [b'2', b'0', b'0', b'6', ..] => (Number(Year), 4),
        [b'_', b'2', b'0', b'0', b'6', ..] => (Literal, 1),
        [b'0', b'0', b'2', ..] | [b'_', b'_', b'2', ..] => (Number(DayOfYear), 3),
        [b'_', b'2', ..] => (Number(Day), 2),
        [b'1', b'5', ..] => (Number(Hour), 2),
        [b'0', digit @ b'1'..=b'6', ..] | [digit @ b'1'..=b'5', ..] => {
            let field = [Month, Day, HourOfHalfDay, Minute, Second, ShortYear][usize::from(digit - b'1')];
            (Number(field), 1 + usize::from(first == '0'))
        }
        [b'-' | b'Z', b'0', b'7', ..] => {
            let forms = ["0000", ":00:00", "00", ":00"];
            (ZoneOffset, 3 + forms.iter().find(|form| layout[3..].starts_with(**form)).map_or(0, |form| form.len()))
        }
        [b'.' | b',', digit @ (b'0' | b'9'), ..] => {
            let after = layout[1..].trim_start_matches(char::from(*digit));
            let is_fraction = !after.starts_with(|c: char| c.is_ascii_digit());
            if is_fraction { (Fraction, layout.len() - after.len()) } else { (Literal, 1) }
        }
        _ => (Literal, first.len_utf8()),
    };
    Some((element, &layout[..length]))
}

fn elements(mut layout: &str) -> impl Iterator<Item = (Element, &str)> {
    std::iter::from_fn(move || element(layout).inspect(|(_, text)| layout = &layout[text.len()..]))
}

/// The names of the months or weekdays, each with its number. An element of three letters gets names of three letters.
fn names(field: Field, element: &str) -> impl Iterator<Item = (i32, &'static str)> {
    let (first, names) = if field == Field::Month { (1, MONTHS) } else { (0, WEEKDAYS) };
    let is_short = element.len() == 3;
    (first..).zip(names.split(' ').map(move |name| if is_short { &name[..3] } else { name }))
}

fn value(time: &ZonedDateTime, field: Field) -> i32 {
    match field {
        Field::Year => time.year().into(),
        Field::ShortYear => (time.year() % 100).into(),
        Field::Month => time.month().into(),
        Field::Day => time.day().into(),
        Field::DayOfYear => time.day_of_year().into(),
        Field::Hour => time.hour().into(),
        Field::HourOfHalfDay => ((time.hour() + 11) % 12 + 1).into(),
        Field::Minute => time.minute().into(),
        Field::Second => time.second().into(),
        Field::Weekday => time.weekday().to_sunday_zero_offset().into(),
    }
}

pub fn format(time: &ZonedDateTime, layout: &str) -> String {
    let piece = |(element, text): (Element, &str)| match element {
        Element::Literal => text.to_owned(),
        Element::Number(field) if text.starts_with('_') => format!("{:1$}", value(time, field), text.len()),
        Element::Number(field) => format!("{:01$}", value(time, field), text.len()),
        Element::Name(field) => {
            names(field, text).filter(|(number, _)| *number == value(time, field)).map(|(_, name)| name).collect()
        }
        Element::HalfDay if time.hour() < 12 => text.replace('P', "A").replace('p', "a"),
        Element::HalfDay => text.to_owned(),
        Element::ZoneName => match time.time_zone().to_fixed_offset() {
            Ok(offset) if !offset.is_zero() => format_offset(offset, "-0700"),
            _ => time.time_zone().to_offset_info(time.timestamp()).abbreviation().to_owned(),
        },
        Element::ZoneOffset => format_offset(time.offset(), text),
        Element::Fraction => {
            let digits = format!("{}{:09}", &text[..1], time.subsec_nanosecond());
            let digits = &digits[..text.len().min(digits.len())];
            if text.ends_with('9') { digits.trim_end_matches('0').trim_end_matches(['.', ',']) } else { digits }.into()
        }
    };
    elements(layout).map(piece).collect()
}

fn format_offset(offset: Offset, form: &str) -> String {
    if offset.is_zero() && form.starts_with('Z') {
        return "Z".into();
    }
    let (sign, size) = (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs());
    let colon = if form.contains(':') { ":" } else { "" };
    let whole = format!("{sign}{:02}{colon}{:02}{colon}{:02}", size / 3600, size / 60 % 60, size % 60);
    whole[..form.len()].to_owned()
}

/// Parses `text` by a Go layout. A time that names no offset is taken to be in `zone`.
pub fn parse(layout: &str, text: &str, zone: TimeZone) -> Option<ZonedDateTime> {
    let mut reader = Reader { rest: text, fields: [None; 10], nanosecond: 0, is_afternoon: None, zone };
    let mut elements = elements(layout).peekable();
    while let Some((element, text)) = elements.next() {
        reader.read(element, text)?;
        // Go accepts a fraction after the seconds even if the layout has none.
        if matches!(element, Element::Number(Field::Second)) && !matches!(elements.peek(), Some((Element::Fraction, _)))
        {
            reader.read(Element::Fraction, ".9")?;
        }
    }
    reader.finish()
}

struct Reader<'a> {
    rest: &'a str,
    fields: [Option<i32>; 10],
    nanosecond: i32,
    is_afternoon: Option<bool>,
    zone: TimeZone,
}

impl<'a> Reader<'a> {
    fn take(&mut self, least: usize, most: usize, fits: fn(&u8) -> bool) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(fits).count());
        (taken.len() >= least).then_some(taken)
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        self.take(least, most, u8::is_ascii_digit)?.parse().ok()
    }

    fn read(&mut self, element: Element, text: &str) -> Option<()> {
        match element {
            Element::Literal if text == " " => self.rest = self.rest.trim_start_matches(' '),
            Element::Literal => self.rest = self.rest.strip_prefix(text)?,
            Element::Number(field) => {
                self.take(0, text.matches('_').count(), |byte| *byte == b' ');
                let least = if text.starts_with('_') || field == Field::Hour { 1 } else { text.len() };
                self.fields[field as usize] = Some(self.number(least, text.len().max(2))?);
            }
            Element::Name(field) => {
                let is_next =
                    |name: &str| self.rest.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name));
                let (number, name) = names(field, text).find(|(_, name)| is_next(name))?;
                (self.fields[field as usize], self.rest) = (Some(number), &self.rest[name.len()..]);
            }
            Element::HalfDay => {
                let word = self.take(2, 2, u8::is_ascii_alphabetic)?;
                self.is_afternoon = Some(word == text);
                (word == text || word.replace('A', "P").replace('a', "p") == text).then_some(())?;
            }
            Element::ZoneName => {
                if self.take(3, 5, u8::is_ascii_uppercase)? == "UTC" {
                    self.zone = TimeZone::UTC;
                }
            }
            Element::ZoneOffset => self.zone = self.offset(text)?,
            Element::Fraction => {
                let is_there = matches!(self.rest.as_bytes(), [b'.' | b',', b'0'..=b'9', ..]);
                if !is_there {
                    return text.ends_with('9').then_some(());
                }
                self.rest = &self.rest[1..];
                let (least, most) =
                    if text.ends_with('9') { (1, usize::MAX) } else { (text.len() - 1, text.len() - 1) };
                self.nanosecond = format!("{:0<9.9}", self.take(least, most, u8::is_ascii_digit)?).parse().ok()?;
            }
        }
        Some(())
    }

    fn offset(&mut self, form: &str) -> Option<TimeZone> {
        let sign = self.take(1, 1, |byte| b"Z+-".contains(byte))?;
        if sign == "Z" {
            return form.starts_with('Z').then_some(TimeZone::UTC);
        }
        let mut seconds = 0;
        for unit in [3600, 60, 1].into_iter().take(form.matches(|c: char| c.is_ascii_digit()).count() / 2) {
            if unit < 3600 && form.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            seconds += unit * self.number(2, 2)?;
        }
        Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok().map(TimeZone::fixed)
    }

    fn finish(self) -> Option<ZonedDateTime> {
        let field = |field: Field| self.fields[field as usize];
        let short_year = field(Field::ShortYear).map(|year| year + if year >= 69 { 1900 } else { 2000 });
        let hour = match (field(Field::Hour).or(field(Field::HourOfHalfDay)).unwrap_or(0), self.is_afternoon) {
            (hour @ ..12, Some(true)) => hour + 12,
            (12, Some(false)) => 0,
            (hour, _) => hour,
        };
        let small = |name, default| field(name).unwrap_or(default) as i8;
        let year = field(Field::Year).or(short_year).unwrap_or(0) as i16;
        let (month, day) = (small(Field::Month, 1), small(Field::Day, 1));
        let (minute, second) = (small(Field::Minute, 0), small(Field::Second, 0));
        let mut time = DateTime::new(year, month, day, hour as i8, minute, second, self.nanosecond).ok()?;
        if let Some(day) = field(Field::DayOfYear) {
            time = time.with().day_of_year(day as i16).build().ok()?;
        }
        if self.rest.is_empty() { time.to_zoned_datetime(self.zone).ok() } else { None }
    }
}
