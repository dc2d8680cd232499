//! Arithmetic, comparison and indexing.

use std::cmp::Ordering;

use cel::common::ast::operators as names;
use jiff::Timestamp;

use super::eval::{Evaluator, field_of};
use super::value::{ListOrder, Value};
use super::{Evaluated, failed, or_fail};

pub fn apply(evaluator: &mut Evaluator, name: &str, operands: &[Value]) -> Evaluated {
    let (left, right) = match (name, operands) {
        (names::LOGICAL_NOT, [operand]) => return Ok((!operand.to_bool()?).into()),
        (names::NEGATE, [Value::Double(double)]) => return Ok(Value::Double(-double)),
        (names::NEGATE, [Value::Duration(_)]) => {
            return arithmetic(names::SUBSTRACT, &Value::Duration(0), &operands[0]);
        }
        (names::NEGATE, [operand]) => return arithmetic(names::SUBSTRACT, &Value::Int(0), operand),
        (_, [left, right]) => (left, right),
        _ => return failed("no such overload"),
    };
    let mut ordered = |accepts: fn(Ordering) -> bool| {
        evaluator.spend(left.weight().min(right.weight()))?;
        Ok(accepts(or_fail(left.compare(right), "no such overload")?).into())
    };
    match name {
        names::LESS => ordered(Ordering::is_lt),
        names::LESS_EQUALS => ordered(Ordering::is_le),
        names::GREATER => ordered(Ordering::is_gt),
        names::GREATER_EQUALS => ordered(Ordering::is_ge),
        names::EQUALS => Ok(evaluator.equal(left, right)?.into()),
        names::NOT_EQUALS => Ok((!evaluator.equal(left, right)?).into()),
        names::IN => match right {
            Value::List(items, _) => Ok(evaluator.position(items.iter(), left)?.is_some().into()),
            Value::Map(map) => Ok(map.contains_key(&left.to_key()?).into()),
            other => other.unexpected("a list or a map"),
        },
        names::OPT_SELECT => Ok(Value::optional(field_of(left, right.to_text()?)?)),
        names::INDEX if !matches!(left, Value::Optional(_)) => or_fail(item_of(left, right)?, "no such key or index"),
        names::INDEX | names::OPT_INDEX => Ok(Value::optional(item_of(left, right)?)),
        _ => {
            // `map` and `filter` add to a list once for each item, which costs the server next to nothing.
            let weight = left.weight() + right.weight();
            evaluator.spend(if matches!(left, Value::List(..)) { weight / 10 } else { weight })?;
            arithmetic(name, left, right)
        }
    }
}

fn item_of(holder: &Value, index: &Value) -> Evaluated<Option<Value>> {
    match holder {
        Value::List(items, _) => {
            let at = or_fail(index.as_integer(), "no such overload")?;
            Ok(usize::try_from(at).ok().and_then(|at| items.get(at)).cloned())
        }
        Value::Map(map) => Ok(map.get(&index.to_key()?).cloned()),
        Value::Optional(inner) => inner.as_ref().map_or(Ok(None), |inner| item_of(inner, index)),
        other => other.unexpected("a list or a map"),
    }
}

pub fn arithmetic(name: &str, left: &Value, right: &Value) -> Evaluated {
    use Value::{Bytes, Double, Duration, Int, List, String, Uint};
    let whole = |one: i128, other: i128| {
        let result = match name {
            names::ADD => one.checked_add(other),
            names::SUBSTRACT => one.checked_sub(other),
            names::MULTIPLY => one.checked_mul(other),
            names::DIVIDE => one.checked_div(other),
            _ => one.checked_rem(other),
        };
        or_fail(result, "division by zero, or overflow")
    };
    let moment = |nanoseconds| Timestamp::from_nanosecond(nanoseconds).ok().map(Value::Timestamp);
    let result = match (left, right) {
        (Int(one), Int(other)) => whole((*one).into(), (*other).into())?.try_into().ok().map(Int),
        (Uint(one), Uint(other)) => whole((*one).into(), (*other).into())?.try_into().ok().map(Uint),
        (Duration(one), Duration(other)) => whole((*one).into(), (*other).into())?.try_into().ok().map(Duration),
        (Value::Timestamp(one), Value::Timestamp(other)) => {
            whole(one.as_nanosecond(), other.as_nanosecond())?.try_into().ok().map(Duration)
        }
        (Value::Timestamp(time), Duration(length)) | (Duration(length), Value::Timestamp(time)) => {
            moment(whole(time.as_nanosecond(), (*length).into())?)
        }
        (Double(one), Double(other)) => Some(Double(match name {
            names::ADD => one + other,
            names::SUBSTRACT => one - other,
            names::MULTIPLY => one * other,
            _ => one / other,
        })),
        (String(one), String(other)) => Some(String(one.clone() + other.as_str())),
        (Bytes(one), Bytes(other)) => Some(Bytes([&one[..], &other[..]].concat().into())),
        (List(one, order), List(other, _)) => Some(List(one.iter().chain(other.iter()).cloned().collect(), *order)),
        (Value::Unknown, _) | (_, Value::Unknown) => Some(Value::Unknown),
        _ => return failed("no such overload"),
    };
    or_fail(result, "overflow")
}

impl Evaluator<'_> {
    pub fn equal(&mut self, left: &Value, right: &Value) -> Evaluated<bool> {
        use Value::{Cidr, Format, Ip, List, Map, Null, Optional, Type, Unknown, Url};
        self.spend(left.weight().min(right.weight()))?;
        Ok(match (left, right) {
            (Unknown, _) | (_, Unknown) => return Err(super::Fault::Unknown),
            (List(one, _), List(other, _)) if one.len() != other.len() => false,
            (List(one, ListOrder::Ignored), List(other, _)) => {
                self.all_equal(one.iter().zip(other.iter()))? || self.includes(one, other)?
            }
            (List(one, _), List(other, _)) => self.all_equal(one.iter().zip(other.iter()))?,
            (Map(one), Map(other)) => {
                one.keys().eq(other.keys()) && self.all_equal(one.values().zip(other.values()))?
            }
            (Optional(Some(one)), Optional(Some(other))) => self.equal(one, other)?,
            (Null, Null) | (Optional(None), Optional(None)) => true,
            (Type(one), Type(other)) => one == other,
            (Format(one), Format(other)) => one == other,
            (Url(one), Url(other)) => one.text() == other.text(),
            (Ip(one), Ip(other)) => one == other,
            (Cidr(one, length), Cidr(other, other_length)) => (one, length) == (other, other_length),
            _ => left.compare(right) == Some(Ordering::Equal),
        })
    }

    fn all_equal<'v>(&mut self, pairs: impl Iterator<Item = (&'v Value, &'v Value)>) -> Evaluated<bool> {
        for (one, other) in pairs {
            self.spend(1)?;
            if !self.equal(one, other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn position<'v>(
        &mut self,
        items: impl IntoIterator<Item = &'v Value>,
        wanted: &Value,
    ) -> Evaluated<Option<usize>> {
        for (at, item) in items.into_iter().enumerate() {
            self.spend(1)?;
            if self.equal(item, wanted)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether `items` has each of `wanted`.
    pub fn includes(&mut self, items: &[Value], wanted: &[Value]) -> Evaluated<bool> {
        for one in wanted {
            if self.position(items, one)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
