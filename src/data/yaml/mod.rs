//! YAML as kustomize reads and prints it.
//!
//! A tree goes through three states. First it is as parsed, with its source styles. Then it is *settled* (see
//! [`settle`]): changed as kustomize's conversions to YAML text and JSON would change it. Last it is printed.

mod collection;
mod compose;
pub mod decode;
mod delta;
mod emit;
mod emit_styled;
mod folded;
pub mod json;
#[allow(unsafe_code)]
mod libyaml;
mod node;
mod order;
mod oversights;
pub mod quick;
mod quoting;
mod scalar;
mod settle;
mod size;
mod stream;
mod timestamp;

pub use crate::base::go::strconv::format_float;
pub use collection::{CollectionStyle, List, Map};
pub use compose::Dialect;
pub use delta::Delta;
pub use emit::emit;
pub use emit_styled::{can_emit_styled, emit_pretty, emit_styled};
pub use node::{Data, Entry, Node};
pub use oversights::{repeated_keys, unread_document};
pub use quoting::{looks_typed, reads_as_non_string};
pub use scalar::{Link, Quote, Scalar, Style, Tag, Value};
pub use settle::{Trip, forget_styles, is_lost_in_output, settle};
pub use size::Size;
pub use stream::{parse_all, parse_first, parse_resources};

#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::base::diag::Span;

    pub fn node(text: &str) -> Node {
        parse_first(text, Span::NONE, Dialect::Resource).unwrap()
    }

    pub fn printed(mut node: Node) -> String {
        settle(&mut node, Trip::Output).unwrap();
        emit(&node)
    }
}
