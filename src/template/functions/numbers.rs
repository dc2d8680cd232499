//! Arithmetic and conversions. As in Sprig, what is no number counts as 0, and integers wrap.

use super::{Call, Function, Outcome, at_least, exactly};
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "int", |call| Ok(Value::int(to_int(&call.arguments[0])))),
    exactly(1, "int64", |call| Ok(Value::int64(to_int(&call.arguments[0])))),
    exactly(1, "float64", |call| Ok(Value::Float(to_float(&call.arguments[0])))),
    exactly(1, "atoi", |call| Ok(Value::int(call.text(0)?.parse().unwrap_or(0)))),
    exactly(1, "toDecimal", |call| {
        Ok(Value::int64(i64::from_str_radix(&call.arguments[0].to_string(), 8).unwrap_or(0)))
    }),
    at_least(0, "add", |call| Ok(fold(call, i64::wrapping_add))),
    exactly(1, "add1", |call| Ok(Value::int64(to_int(&call.arguments[0]).wrapping_add(1)))),
    exactly(2, "sub", |call| Ok(fold(call, i64::wrapping_sub))),
    at_least(1, "mul", |call| Ok(fold(call, i64::wrapping_mul))),
    exactly(2, "div", |call| divide(call, i64::wrapping_div)),
    exactly(2, "mod", |call| divide(call, i64::wrapping_rem)),
    at_least(1, "max biggest", |call| Ok(fold(call, i64::max))),
    at_least(1, "min", |call| Ok(fold(call, i64::min))),
    at_least(1, "maxf", |call| Ok(Value::Float(call.arguments.iter().map(to_float).fold(f64::MIN, f64::max)))),
    at_least(1, "minf", |call| Ok(Value::Float(call.arguments.iter().map(to_float).fold(f64::MAX, f64::min)))),
    exactly(1, "floor", |call| Ok(Value::Float(to_float(&call.arguments[0]).floor()))),
    exactly(1, "ceil", |call| Ok(Value::Float(to_float(&call.arguments[0]).ceil()))),
    at_least(2, "round", |call| {
        let scale = 10_f64.powf(call.int(1)? as f64);
        let scaled = to_float(&call.arguments[0]) * scale;
        let threshold = call.arguments.get(2).map_or(0.5, to_float);
        Ok(Value::Float(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale))
    }),
];

pub fn to_int(value: &Value) -> i64 {
    match value {
        Value::Bool(flag) => i64::from(*flag),
        Value::Int(number, _) => *number,
        Value::Float(number) => *number as i64,
        Value::Text(text) => parse_go_int(text).unwrap_or(0),
        _ => 0,
    }
}

/// Reads a Go integer literal, with a sign and perhaps a fraction of zeros.
fn parse_go_int(text: &str) -> Option<i64> {
    let whole = match text.split_once('.') {
        Some((whole, zeros)) if !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') => whole,
        _ => text,
    };
    let (sign, unsigned) = whole.split_at(usize::from(whole.starts_with(['-', '+'])));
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
    i64::from_str_radix(&format!("{sign}{}", digits.replace('_', "")), radix).ok()
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Text(text) => text.parse().unwrap_or(0.0),
        other => to_int(other) as f64,
    }
}

fn fold(call: &Call, operation: fn(i64, i64) -> i64) -> Value {
    Value::int64(call.arguments.iter().map(to_int).reduce(operation).unwrap_or(0))
}

fn divide(call: &Call, operation: fn(i64, i64) -> i64) -> Outcome {
    if to_int(&call.arguments[1]) == 0 { Err("division by zero".into()) } else { Ok(fold(call, operation)) }
}
