//! The functions of CEL, and the functions that Kubernetes adds. Each submodule answers the calls that it knows.

mod conversions;
mod lists;
mod network;
mod quantities;
mod strings;

pub use lists::sorted;

use super::eval::Evaluator;
use super::value::Value;
use super::{Evaluated, Fault};

/// The result of a call, or `None` if the submodule has no function of that name for those arguments.
type Answer = Evaluated<Option<Value>>;

pub fn call(evaluator: &mut Evaluator, name: &str, arguments: &[Value]) -> Evaluated {
    if name != "size" {
        evaluator.spend(arguments.first().map_or(0, Value::weight))?;
    }
    for library in [strings::call, lists::call, conversions::call, quantities::call, network::call] {
        if let Some(value) = library(evaluator, name, arguments)? {
            return Ok(value);
        }
    }
    // The API server has type-checked the rule, except for the types that depend on the object. So a mismatch in one of
    // these functions would fail on the server too.
    if matches!(name, "size" | "matches" | "startsWith" | "endsWith" | "contains" | "duration" | "quantity") {
        return super::failed(format!("no such overload of `{name}`"));
    }
    let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
    Err(Fault::Unsupported(format!("the function `{name}({})`", types.join(", "))))
}
