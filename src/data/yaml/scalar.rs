//! Scalars, and how go-yaml types their text.

use super::timestamp;
use crate::base::diag::Str;
use crate::base::go::strconv::format_float32;

/// A scalar's type, written out or implied by its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// Set by a transformer that gave no type: the style and text decide when it is printed.
    None,
    Str,
    Int,
    Float,
    Bool,
    /// `yes`, `off` and the like, read as YAML 1.1.
    OldBool,
    Null,
    Timestamp,
    Binary,
    /// An application's own tag, which leaves the text a string.
    Custom,
}

/// The five ways to write a scalar. `Literal` is `|` and `Folded` is `>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

/// How a scalar is written. In kustomize the style outlives the value: patching `"1"` with `2` gives `"2"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub quote: Quote,
    /// The tag was written out.
    pub is_tagged: bool,
}

/// Ties together scalars of one object that are a single node in kustomize. See `kube::links`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Link(u16);

impl Link {
    const REWRITTEN: u16 = 1 << 15;

    /// The next link, or `None` once the links run out. No object that an API server accepts needs nearly that many.
    pub fn next(self) -> Option<Self> {
        Some(Self(self.0 + 1)).filter(|next| !next.is_rewritten())
    }

    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    pub fn rewritten(self) -> Self {
        if self.is_none() { self } else { Self(self.0 | Self::REWRITTEN) }
    }

    pub fn is_rewritten(self) -> bool {
        self.0 & Self::REWRITTEN != 0
    }

    pub fn group(self) -> Self {
        Self(self.0 & !Self::REWRITTEN)
    }
}

/// A single value. Its text, type and style change independently, as those of go-yaml's `Node` do.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Str,
    pub tag: Tag,
    pub style: Style,
    pub link: Link,
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag && self.text == other.text
    }
}

impl Scalar {
    pub fn new(text: impl Into<Str>, tag: Tag, quote: Quote) -> Self {
        Self { text: text.into(), tag, style: Style { quote, is_tagged: false }, link: Link::default() }
    }

    pub fn is_string(&self) -> bool {
        matches!(self.tag, Tag::Str | Tag::None)
    }

    /// The value by the scalar's tag. `None` if the text does not fit the tag.
    pub fn value(&self) -> Option<Value> {
        match self.tag {
            Tag::Str | Tag::None | Tag::Custom | Tag::Binary => Some(Value::Str),
            Tag::OldBool => old_bool(&self.text).map(Value::Bool),
            tag => match Value::of(&self.text) {
                // go-yaml's `resolve` widens a signed integer to a float, but not an unsigned one.
                Value::Int(integer) if tag == Tag::Float && i64::try_from(integer).is_ok() => {
                    Some(Value::Float(integer as f64))
                }
                value => Some(value).filter(|value| value.tag() == tag),
            },
        }
    }
}

/// What a scalar means. Strings and times are left in its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Str,
    /// From `i64::MIN` to `u64::MAX`.
    Int(i128),
    Float(f64),
    Bool(bool),
    Null,
    Timestamp,
}

impl Value {
    /// What plain text means to go-yaml v3, which reads resources.
    #[inline]
    pub fn of(text: &str) -> Self {
        match text.as_bytes().first() {
            None => Self::Null,
            Some(b'0'..=b'9' | b'+' | b'-' | b'.') => numeric(text),
            Some(b't' | b'T' | b'f' | b'F' | b'n' | b'N' | b'~') => match text {
                "true" | "True" | "TRUE" => Self::Bool(true),
                "false" | "False" | "FALSE" => Self::Bool(false),
                "~" | "null" | "Null" | "NULL" => Self::Null,
                _ => Self::Str,
            },
            Some(_) => Self::Str,
        }
    }

    pub fn tag(self) -> Tag {
        match self {
            Self::Str => Tag::Str,
            Self::Int(_) => Tag::Int,
            Self::Float(_) => Tag::Float,
            Self::Bool(_) => Tag::Bool,
            Self::Null => Tag::Null,
            Self::Timestamp => Tag::Timestamp,
        }
    }
}

/// The booleans that only YAML 1.1 has.
#[inline]
pub fn old_bool(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn numeric(text: &str) -> Value {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Value::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Value::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => return Value::Float(f64::NEG_INFINITY),
        _ if text.starts_with('.') => return float(text).map_or(Value::Str, Value::Float),
        _ if timestamp::to_rfc3339(text).is_some() => return Value::Timestamp,
        _ => {}
    }
    let without_underscores = text.contains('_').then(|| text.replace('_', ""));
    let digits = without_underscores.as_deref().unwrap_or(text);
    integer(digits).map(Value::Int).or_else(|| float(digits).map(Value::Float)).unwrap_or(Value::Str)
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    // Rust would accept a second sign here.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    // Only a number without a sign may go beyond i64.
    (unsigned.len() == text.len() || i64::try_from(value).is_ok()).then_some(value)
}

fn float(text: &str) -> Option<f64> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    is_decimal.then(|| text.parse().ok()).flatten().filter(|value: &f64| value.is_finite())
}

/// The text that Go's YAML-to-JSON conversion gives a value where it needs a string.
pub fn coerced_text(scalar: &Scalar) -> Str {
    match scalar.value() {
        Some(Value::Int(integer)) => integer.to_string().into(),
        Some(Value::Bool(boolean)) => boolean.to_string().into(),
        Some(Value::Float(float)) if float.is_finite() => format_float32(float as f32).into(),
        _ => scalar.text.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_plain_text_as_go_does() {
        use Value::*;
        for (text, expected) in [
            ("0755", Int(493)),
            ("0789", Float(789.0)),
            ("-0x1_f", Int(-31)),
            ("18446744073709551615", Int(u64::MAX.into())),
            ("1e3", Float(1000.0)),
            ("2001-2-3", Timestamp),
            ("2001-02-30", Str),
            ("1e999", Str),
            ("yes", Str),
            ("-", Str),
        ] {
            assert_eq!(Value::of(text), expected, "{text}");
        }
    }
}
