//! Go's `fmt.Sprintf`, which reports a wrong verb or count in its result.

use std::io::Write;

use super::budget::{BYTE, Budget, ITEM, fits};
use super::print::{check_printable, write_parts};
use super::value::Value;
use crate::base::go::strconv::{self, Unescaped};
use crate::base::go::strings::{push_char, runes};

const WIDEST: usize = 1_000_000;

/// What stands between a `%` and its verb.
#[derive(Clone, Copy, Default)]
struct Spec {
    has_plus: bool,
    has_minus: bool,
    has_sharp: bool,
    has_space: bool,
    has_zero: bool,
    width: usize,
    precision: Option<usize>,
}

pub fn printf(format: &[u8], arguments: &[Value], budget: &Budget) -> Result<Vec<u8>, String> {
    let out = Vec::with_capacity(format.len() + 48);
    let mut reader = Reader { rest: format, arguments, next: 0, is_reordered: false, has_bad_index: false, out };
    while let Some(at) = reader.rest.iter().position(|byte| *byte == b'%') {
        reader.out.extend_from_slice(&reader.rest[..at]);
        reader.rest = &reader.rest[at + 1..];
        reader.directive(budget)?;
        fits(reader.out.len())?;
    }
    let Reader { rest, next, is_reordered, mut out, .. } = reader;
    out.extend_from_slice(rest);
    if !is_reordered && next < arguments.len() {
        for (index, extra) in arguments[next..].iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"%!(EXTRA " } else { b", " });
            Spec::default().typed(extra, budget, &mut out)?;
        }
        out.push(b')');
    }
    Ok(out)
}

struct Reader<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    is_reordered: bool,
    has_bad_index: bool,
    out: Vec<u8>,
}

impl Reader<'_> {
    fn take(&mut self, wanted: u8) -> bool {
        let is_next = self.rest.first() == Some(&wanted);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn digits(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        str::from_utf8(digits).ok()?.parse().ok().filter(|number| *number <= WIDEST)
    }

    /// `[n]`
    fn index(&mut self) {
        if self.take(b'[') {
            self.is_reordered = true;
            match (self.digits(), self.take(b']')) {
                (Some(number), true) if (1..=self.arguments.len()).contains(&number) => self.next = number - 1,
                _ => self.has_bad_index = true,
            }
        }
    }

    /// The argument that a `*` stands for.
    fn star(&mut self, complaint: &str) -> Option<i64> {
        let argument = self.arguments.get(self.next).inspect(|_| self.next += 1);
        match argument {
            Some(Value::Int(number, _)) if number.unsigned_abs() <= WIDEST as u64 => return Some(*number),
            _ => self.out.extend_from_slice(complaint.as_bytes()),
        }
        None
    }

    fn spec(&mut self) -> Spec {
        let mut spec = Spec::default();
        while let Some((flag, rest)) = self.rest.split_first() {
            match flag {
                b'+' => spec.has_plus = true,
                b'-' => spec.has_minus = true,
                b'#' => spec.has_sharp = true,
                b' ' => spec.has_space = true,
                b'0' => spec.has_zero = true,
                b's' | b'v' | b'd' => return spec,
                _ => break,
            }
            self.rest = rest;
        }
        self.index();
        if self.take(b'*') {
            let width = self.star("%!(BADWIDTH)").unwrap_or(0);
            spec.has_minus |= width < 0;
            spec.width = width.unsigned_abs() as usize;
        } else {
            spec.width = self.digits().unwrap_or(0);
        }
        if self.rest.len() > 1 && self.take(b'.') {
            self.index();
            spec.precision = match self.take(b'*') {
                true => self.star("%!(BADPREC)").and_then(|precision| precision.try_into().ok()),
                false => self.digits().or(Some(0)),
            };
        }
        self.index();
        spec
    }

    fn directive(&mut self, budget: &Budget) -> Result<(), String> {
        self.has_bad_index = false;
        let spec = self.spec();
        let (verb, length) = bstr::decode_utf8(self.rest);
        let verb = verb.unwrap_or(char::REPLACEMENT_CHARACTER);
        self.rest = &self.rest[length..];
        let _ = match self.arguments.get(self.next) {
            _ if length == 0 => write!(self.out, "%!(NOVERB)"),
            _ if verb == '%' => write!(self.out, "%"),
            _ if self.has_bad_index => write!(self.out, "%!{verb}(BADINDEX)"),
            None => write!(self.out, "%!{verb}(MISSING)"),
            Some(argument) => {
                self.next += 1;
                return spec.value(verb, argument, 0, budget, &mut self.out);
            }
        };
        Ok(())
    }
}

impl Spec {
    fn value(self, verb: char, value: &Value, depth: usize, budget: &Budget, out: &mut Vec<u8>) -> Result<(), String> {
        budget.visit(depth)?;
        budget.spend(ITEM + (self.width + self.precision.unwrap_or(0)) * BYTE)?;
        check_printable(value)?;
        match (value, verb) {
            (_, 'T') => self.pad(value.type_name().as_bytes(), out),
            (Value::Nil(_), 'v') if self.has_sharp && depth > 0 => out.extend_from_slice(b"interface {}(nil)"),
            (Value::Nil(_), _) if depth > 0 => out.extend_from_slice(b"<nil>"),
            (Value::Nil(_), 'v') => self.pad(b"<nil>", out),
            (Value::Bool(flag), 'v' | 't') => self.pad(flag.to_string().as_bytes(), out),
            (Value::Int(number, _), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
                self.integer(verb, *number, out);
            }
            (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => self.float(verb, *number, out),
            (Value::Text(text), 'v' | 's' | 'q' | 'x' | 'X') | (Value::Bytes(text), 's' | 'q' | 'x' | 'X') => {
                budget.spend(text.len() * BYTE * if matches!(verb, 'v' | 's') { 1 } else { 16 })?;
                self.string(verb, text, out);
            }
            (Value::List(..) | Value::Map(..), 'v') if self.has_sharp => self.source(value, depth, budget, out)?,
            (Value::Bytes(_) | Value::List(..) | Value::Map(..) | Value::Object(_), _) => {
                write_parts(value, budget, out, &mut |part, out| self.value(verb, part, depth + 1, budget, out))?;
            }
            _ => {
                let _ = write!(out, "%!{verb}(");
                self.typed(value, budget, out)?;
                out.push(b')');
            }
        }
        Ok(())
    }

    /// Writes a value with its type, such as `int=1`, as in the error markers that Go's `fmt` prints.
    fn typed(self, value: &Value, budget: &Budget, out: &mut Vec<u8>) -> Result<(), String> {
        if value.is_nil() {
            out.extend_from_slice(b"<nil>");
            return Ok(());
        }
        let _ = write!(out, "{}=", value.type_name());
        Self { has_sharp: false, ..self }.value('v', value, 0, budget, out)
    }

    /// `%#v` of a list or map.
    fn source(self, value: &Value, depth: usize, budget: &Budget, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend_from_slice(value.type_name().as_bytes());
        if value.is_nil_collection() {
            out.extend_from_slice(b"(nil)");
            return Ok(());
        }
        out.push(b'{');
        let entries = value.as_map().map(|map| map.entries());
        let items = if let Value::List(items, _) = value { &**items } else { &[] };
        let keyed = entries.iter().flat_map(|entries| entries.iter()).map(|entry| (Some(&entry.key), &entry.value));
        for (index, (key, part)) in keyed.chain(items.iter().map(|item| (None, item))).enumerate() {
            out.extend_from_slice(if index > 0 { b", " } else { b"" });
            if let Some(key) = key {
                self.value('v', &key.clone().into(), depth, budget, out)?;
                out.push(b':');
            }
            self.value('v', part, depth + 1, budget, out)?;
            fits(out.len())?;
        }
        out.push(b'}');
        Ok(())
    }

    fn pad(self, text: &[u8], out: &mut Vec<u8>) {
        let room = if self.width == 0 { 0 } else { self.width.saturating_sub(runes(text).count()) };
        let (before, after) = if self.has_minus { (0, room) } else { (room, 0) };
        out.resize(out.len() + before, if self.has_zero { b'0' } else { b' ' });
        out.extend_from_slice(text);
        out.resize(out.len() + after, b' ');
    }

    /// With `%v`, a plus asks for field names and not for a sign.
    fn sign(self, verb: char, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Self { has_plus: true, .. } if verb != 'v' => "+",
            Self { has_space: true, .. } => " ",
            _ => "",
        }
    }

    fn zero_padded_width(self, sign: &str) -> usize {
        if self.has_zero && !self.has_minus { self.width.saturating_sub(sign.len()) } else { 0 }
    }

    fn pad_number(self, prefix: &str, least_digits: usize, digits: &str, out: &mut Vec<u8>) {
        let text = [prefix, &"0".repeat(least_digits.saturating_sub(digits.len())), digits].concat();
        Self { has_zero: false, ..self }.pad(text.as_bytes(), out);
    }

    fn integer(self, verb: char, number: i64, out: &mut Vec<u8>) {
        let size = number.unsigned_abs();
        let (prefix, digits) = match verb {
            'c' | 'q' => {
                let mut text = Vec::new();
                let c = number.try_into().ok().and_then(char::from_u32);
                push_char(&mut text, c.unwrap_or(char::REPLACEMENT_CHARACTER));
                return if verb == 'c' { self.pad(&text, out) } else { self.quoted(&text, b'\'', out) };
            }
            'U' => return self.pad_number("U+", self.precision.unwrap_or(0).max(4), &format!("{number:X}"), out),
            'b' => ("0b", format!("{size:b}")),
            'o' => (if size == 0 { "" } else { "0" }, format!("{size:o}")),
            'O' => ("0o", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        if self.precision == Some(0) && number == 0 {
            return self.pad_number("", 0, "", out);
        }
        let sign = self.sign(verb, number < 0);
        let prefix = [sign, if self.has_sharp || verb == 'O' { prefix } else { "" }].concat();
        self.pad_number(&prefix, self.precision.unwrap_or(self.zero_padded_width(sign)), &digits, out);
    }

    fn float(self, verb: char, number: f64, out: &mut Vec<u8>) {
        if !number.is_finite() {
            return self.pad_number("", 0, &strconv::format_float(number), out);
        }
        // Rust's formatting accepts no greater precision, and a float has no more digits.
        let precision = self.precision.map(|precision| precision.min(1100));
        let size = number.abs();
        let digits = match (verb, precision) {
            ('f' | 'F', _) => format!("{size:.*}", precision.unwrap_or(6)),
            ('e' | 'E', _) => {
                let (digits, exponent) = scientific(size, precision.unwrap_or(6));
                format!("{digits}e{exponent:+03}")
            }
            (_, None) => strconv::format_float(size),
            (_, Some(precision)) => general(size, precision.max(1)),
        };
        let digits = if verb.is_uppercase() { digits.to_uppercase() } else { digits };
        let sign = self.sign(verb, number.is_sign_negative());
        self.pad_number(sign, self.zero_padded_width(sign), &digits, out);
    }

    fn string(self, verb: char, text: &[u8], out: &mut Vec<u8>) {
        let kept = |precision| runes(text).take(precision).map(|(_, bytes)| bytes.len()).sum();
        let shown = &text[..self.precision.map_or(text.len(), kept)];
        let fits_backticks = |(c, _): (Option<char>, _)| c.is_some_and(|c| c == '\t' || !c.is_control() && c != '`');
        match verb {
            'q' if self.has_sharp && runes(shown).all(fits_backticks) => self.pad(&[b"`", shown, b"`"].concat(), out),
            'q' => self.quoted(shown, b'"', out),
            'v' if self.has_sharp => self.quoted(shown, b'"', out),
            'x' | 'X' => {
                let prefix = if self.has_sharp { "0x" } else { "" };
                let mut digits = String::new();
                for byte in text.iter().take(self.precision.unwrap_or(usize::MAX)) {
                    let lead = if digits.is_empty() { ["", prefix] } else { [" ", prefix] };
                    digits.extend(if digits.is_empty() || self.has_space { lead } else { ["", ""] });
                    digits += &format!("{byte:02x}");
                }
                self.pad(if verb == 'X' { digits.to_uppercase() } else { digits }.as_bytes(), out);
            }
            _ => self.pad(shown, out),
        }
    }

    fn quoted(self, text: &[u8], mark: u8, out: &mut Vec<u8>) {
        let mut quoted = Vec::new();
        strconv::quote(text, mark, if self.has_plus { Unescaped::Ascii } else { Unescaped::Printable }, &mut quoted);
        self.pad(&quoted, out);
    }
}

fn scientific(size: f64, decimals: usize) -> (String, i64) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// `%g` with a precision, which counts all digits.
fn general(size: f64, precision: usize) -> String {
    let trimmed = |text: String| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text,
    };
    let (digits, exponent) = scientific(size, precision - 1);
    if exponent < -4 || exponent >= precision as i64 {
        return format!("{}e{exponent:+03}", trimmed(digits));
    }
    trimmed(format!("{size:.*}", (precision as i64 - 1 - exponent) as usize))
}
