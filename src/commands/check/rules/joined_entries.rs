//! `joined-entries`

use crate::base::diag::Diagnostic;
use crate::commands::check::Rule;
use crate::data::yaml::decode::Text;

/// YAML joins an item that is indented deeper to the one before it, and `a - ../../b` is a path that may exist.
pub fn check(entry: &Text) -> Option<Diagnostic> {
    let (first, rest) = entry.split_once(" - ").filter(|(_, rest)| rest.starts_with("../"))?;
    let message = format!("`{first}` is not applied: it and `{rest}` are read as one entry");
    Some(Rule::JoinedEntries.error(entry.span, message).with_help("indent the two lines alike"))
}
