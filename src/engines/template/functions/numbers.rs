//! Arithmetic and conversions. As in Sprig, a value that is not a number counts as 0, and integers wrap.

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::{Call, Function, Outcome, at_least, exactly};
use crate::base::go::strconv;
use crate::engines::template::budget::ITEM;
use crate::engines::template::value::Value;

/// No number is longer than this, and reading a longer text would have to be charged to the budget.
const LONGEST_NUMBER: usize = 400;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "int", |call| Ok(Value::int(to_int(&call.arguments[0])))),
    exactly(1, "int64", |call| Ok(Value::int64(to_int(&call.arguments[0])))),
    exactly(1, "float64", |call| Ok(Value::Float(to_float(&call.arguments[0])))),
    exactly(1, "atoi", |call| {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        Ok(Value::int(call.string(0)?.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
            PosOverflow => i64::MAX,
            NegOverflow => i64::MIN,
            _ => 0,
        })))
    }),
    exactly(1, "toDecimal", |call| {
        Ok(Value::int64(i64::from_str_radix(&String::from_utf8_lossy(&call.printed(0)?), 8).unwrap_or(0)))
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
    at_least(0, "addf", |call| fold_decimals(call, call.arguments, |a, b| Some(a + b))),
    exactly(1, "add1f", |call| fold_decimals(call, &[call.arguments[0].clone(), Value::int(1)], |a, b| Some(a + b))),
    at_least(1, "subf", |call| fold_decimals(call, call.arguments, |a, b| Some(a - b))),
    at_least(1, "mulf", |call| fold_decimals(call, call.arguments, |a, b| Some(a * b))),
    // Sprig's decimals keep 16 places of a quotient.
    at_least(1, "divf", |call| {
        let divide = |a: BigDecimal, b: BigDecimal| (!b.is_zero()).then(|| a / b);
        fold_decimals(call, call.arguments, |a, b| Some(divide(a, b)?.with_scale_round(16, RoundingMode::HalfUp)))
    }),
    exactly(1, "floor", |call| Ok(Value::Float(to_float(&call.arguments[0]).floor()))),
    exactly(1, "ceil", |call| Ok(Value::Float(to_float(&call.arguments[0]).ceil()))),
    at_least(2, "round", |call| {
        let scale = 10_f64.powi(call.int(1)?.clamp(-400, 400) as i32);
        let scaled = to_float(&call.arguments[0]) * scale;
        let threshold = call.arguments.get(2).map_or(0.5, to_float);
        Ok(Value::Float(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale))
    }),
];

fn number_text(value: &Value) -> Option<&str> {
    if matches!(value, Value::Text(text) if text.len() <= LONGEST_NUMBER) { value.as_str() } else { None }
}

pub fn to_int(value: &Value) -> i64 {
    let value = value.plain();
    match value {
        Value::Bool(flag) => i64::from(*flag),
        Value::Int(number, _) => *number,
        Value::Float(number) => *number as i64,
        _ => number_text(value).map(without_zero_fraction).and_then(strconv::parse_int).unwrap_or(0),
    }
}

fn without_zero_fraction(text: &str) -> &str {
    match text.split_once('.') {
        Some((whole, zeros)) if !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') => whole,
        _ => text,
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Text(_) => number_text(value).and_then(strconv::parse_float).unwrap_or(0.0),
        other => to_int(other) as f64,
    }
}

fn fold(call: &Call, operation: fn(i64, i64) -> i64) -> Value {
    Value::int64(call.arguments.iter().map(to_int).reduce(operation).unwrap_or(0))
}

fn divide(call: &Call, operation: fn(i64, i64) -> i64) -> Outcome {
    if to_int(&call.arguments[1]) == 0 { Err("division by zero".into()) } else { Ok(fold(call, operation)) }
}

/// In decimal, so that 0.1 and 0.2 make 0.3. `operation` gives `None` for a division by zero.
fn fold_decimals(
    call: &Call,
    operands: &[Value],
    operation: impl Fn(BigDecimal, BigDecimal) -> Option<BigDecimal>,
) -> Outcome {
    let decimal = |value| format!("{:e}", to_float(value)).parse::<BigDecimal>().map_err(|_| "a number is not finite");
    let mut result = operands.first().map_or(Ok(BigDecimal::zero()), decimal)?;
    for operand in operands.iter().skip(1) {
        result = operation(result, decimal(operand)?).ok_or("division by zero")?;
        let digits = (result.digits() + result.fractional_digit_count().unsigned_abs()) as usize;
        call.spend(100 * ITEM + digits.saturating_mul(digits))?;
    }
    Ok(Value::Float(result.to_scientific_notation().parse().unwrap_or(0.0)))
}
