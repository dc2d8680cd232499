//! CEL as CustomResourceDefinitions and admission policies use it, with the libraries that Kubernetes adds.
//!
//! The `cel` crate parses. Evaluation is ours, since the crate's has no cost limit and does not know that a schema
//! makes a list a set, or a text a duration. Types are not checked ahead: the server has done that for the CRD.

pub mod admission;
mod eval;
mod library;
mod macros;
mod operators;
mod patterns;
mod rules;
#[cfg(test)]
mod tests;
mod value;

pub use patterns::{BadPattern, Patterns};
pub use rules::{Validator, Verdict, Violation, broken_transitions, has_rules};

/// Why an expression has no value. A fault holds no value from the object.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Fault {
    /// The server would fail too, and refuse the object.
    Failed(String),
    /// The named feature is not supported here, although the API server may support it.
    Unsupported(String),
    /// The expression reads a value that only the cluster has.
    Unknown,
    TooCostly,
}

type Evaluated<T = value::Value> = Result<T, Fault>;

fn failed<T>(reason: impl Into<String>) -> Evaluated<T> {
    Err(Fault::Failed(reason.into()))
}

/// `value`, or a failure for `reason`.
fn or_fail<T>(value: Option<T>, reason: &str) -> Evaluated<T> {
    value.map_or_else(|| failed(reason), Ok)
}
