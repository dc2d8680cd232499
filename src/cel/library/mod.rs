//! The functions of CEL, and those that Kubernetes adds. Each file answers the calls that it knows.

mod conversions;
mod lists;
mod network;
mod quantities;
mod strings;

pub use lists::sorted;

use super::eval::Evaluator;
use super::value::Value;
use super::{Evaluated, Fault};

/// `None` if a file has no such function for such arguments.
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
    // The server has checked the types of a rule, but for those that only the object decides.
    if matches!(name, "size" | "matches" | "startsWith" | "endsWith" | "contains" | "duration" | "quantity") {
        return super::failed(format!("no such overload of `{name}`"));
    }
    let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
    Err(Fault::Unsupported(format!("the function `{name}({})`", types.join(", "))))
}
