//! Kubernetes' quantities and semantic versions, which share their methods of comparison.

use std::rc::Rc;

use super::Answer;
use crate::base::go::semver::Version;
use crate::data::cel::eval::Evaluator;
use crate::data::cel::value::Value::{self, Bool, Int, Quantity, Semver, String as Text};
use crate::data::cel::{Evaluated, Fault, failed, or_fail};
use crate::data::kube::quantity;

pub fn call(_: &mut Evaluator, name: &str, arguments: &[Value]) -> Answer {
    let whole = |amount: &i128| i64::try_from(amount / 1000).ok().filter(|_| amount % 1000 == 0);
    Ok(Some(match (name, arguments) {
        ("isQuantity", [Text(text)]) => quantity::is_valid(text).into(),
        ("quantity", [Text(text)]) => Quantity(thousandths(text)?),
        ("sign", [Quantity(amount)]) => Int(amount.signum() as i64),
        ("isInteger", [Quantity(amount)]) => whole(amount).is_some().into(),
        ("asInteger", [Quantity(amount)]) => Int(or_fail(whole(amount), "the quantity is no integer")?),
        ("asApproximateFloat", [Quantity(amount)]) => Value::Double(*amount as f64 / 1000.0),
        ("add" | "sub", [Quantity(amount), other]) => {
            let other = match other {
                Quantity(other) => *other,
                Int(other) => i128::from(*other) * 1000,
                _ => return Ok(None),
            };
            Quantity(if name == "add" { amount.saturating_add(other) } else { amount.saturating_sub(other) })
        }
        ("isSemver", [Text(text), loose @ ..]) => version(text, loose).is_some().into(),
        ("semver", [Text(text), loose @ ..]) => Semver(Rc::new(or_fail(version(text, loose), "it is no version")?)),
        ("major", [Semver(version)]) => Int(version.major as i64),
        ("minor", [Semver(version)]) => Int(version.minor as i64),
        ("patch", [Semver(version)]) => Int(version.patch as i64),
        ("compareTo" | "isLessThan" | "isGreaterThan", [one, other]) => {
            let order = or_fail(one.compare(other), "no such overload")?;
            match name {
                "isLessThan" => order.is_lt().into(),
                "isGreaterThan" => order.is_gt().into(),
                _ => Int(order as i64),
            }
        }
        _ => return Ok(None),
    }))
}

fn thousandths(text: &str) -> Evaluated<i128> {
    if !quantity::is_valid(text) {
        return failed("it is no quantity");
    }
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let amount = quantity::thousandths(unsigned).and_then(|amount| i128::try_from(amount).ok());
    match amount {
        Some(amount) if !text.ends_with(['n', 'u']) => Ok(sign * amount),
        _ => Err(Fault::Unsupported("so large or so fine a quantity".into())),
    }
}

/// Parses a version. If the CEL call's second argument is `true`, a leading `v` and missing numbers are allowed.
fn version(text: &str, loose: &[Value]) -> Option<Version> {
    Version::parse(text).filter(|version| matches!(loose, [Bool(true)]) || version.to_string() == text)
}
