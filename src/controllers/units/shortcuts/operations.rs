//! Building blocks of the shortcuts' patches.

use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::base::go::regex::escape_pattern;
use crate::data::yaml::decode::{Raw, Text};
use crate::data::yaml::{self, Node, Quote, Scalar, Tag};
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::{Object, Selector};

/// A string whatever it looks like.
pub fn quoted(text: impl Into<Str>, span: Span) -> Node {
    Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), span)
}

pub fn quoted_text(text: &Text) -> Node {
    quoted(text.value.clone(), text.span)
}

pub fn list_of(items: &Spanned<Vec<Raw>>) -> Node {
    Node::list(items.iter().filter_map(|item| item.0.clone()), items.span)
}

fn operation(name: &str, path: &str, operand: Option<(&str, Node)>, span: Span) -> Node {
    let fields = [("op", Node::string(name, span)), ("path", Node::string(path, span))];
    Node::record(fields.into_iter().chain(operand), span)
}

/// A JSON patch `add`, which also replaces an existing value.
pub fn add(path: &str, value: Node, span: Span) -> Node {
    operation("add", path, Some(("value", value)), span)
}

pub fn remove(path: &str, span: Span) -> Node {
    operation("remove", path, None, span)
}

pub fn move_to(path: &str, from: &str, span: Span) -> Node {
    operation("move", path, Some(("from", Node::string(from, span))), span)
}

/// Adds `items` to the list at `path`, which is `existing` now.
pub fn append(path: &str, existing: Option<&Node>, items: Vec<Node>, span: Span) -> Vec<Node> {
    match existing.and_then(Node::as_list) {
        Some(_) => items.into_iter().map(|item| add(&format!("{path}/-"), item, span)).collect(),
        None => vec![add(path, Node::list(items, span), span)],
    }
}

pub fn json_patch(object: &Object, operations: Vec<Node>, span: Span) -> Spanned<Patch> {
    let operations = Some(Node::list(operations, span));
    Spanned::new(Patch { patch: Text::default(), target: Some(target(object, span)), operations }, span)
}

pub fn deletion(object: &Object, span: Span) -> Spanned<Patch> {
    let id = object.id();
    let text = format!("$patch: delete\napiVersion: {}\nkind: {}\nmetadata:\n  name: any\n", id.api_version, id.kind);
    Spanned::new(Patch { patch: Text::new(text, span), target: Some(target(object, span)), operations: None }, span)
}

/// Patches run before the top prefix and namespace, and a target also matches an object's original id.
fn target(object: &Object, span: Span) -> Spanned<Selector> {
    let (original, text) = (object.original_id(), |text: &str| Text::new(escape_pattern(text), span));
    let mut target = Selector { kind: text(&object.id().kind), ..Selector::default() };
    // A Job is selected by its kind alone, since a unit whose Job is patched has only one Job.
    if object.id().is("batch", "Job") {
        target.group = text("batch");
    } else {
        let namespace = if original.is_cluster_scoped { "" } else { &original.namespace };
        (target.name, target.namespace) = (text(&original.name), text(namespace));
    }
    Spanned::new(target, span)
}

/// The only object that `fits`. `what` describes it, for the shortcut `key` at `span`.
pub fn the_one<'a>(
    objects: &'a [Object],
    fits: impl Fn(&Object) -> bool,
    what: &str,
    key: &str,
    span: Span,
) -> Result<&'a Object> {
    let mut found = objects.iter().filter(|object| fits(object));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => bail!(span, "`{key}` has nothing to act on: the unit has no {what}"),
        (Some(first), Some(second)) => {
            let error = Diagnostic::error(span, format!("`{key}` needs exactly one {what}, and the unit has several"));
            Err(error
                .with_related(first.span(), "one")
                .with_related(second.span(), "another")
                .with_help("use a patch instead"))
        }
    }
}

/// `locate` gives the span of an offset in `text`.
pub fn check_printable(text: &str, what: &str, locate: impl Fn(usize) -> Span) -> Result<()> {
    match text.char_indices().find(|(_, c)| yaml::is_lost_in_output(*c)) {
        Some((at, c)) => {
            bail!(locate(at), "kustomize cannot carry the character U+{:04X} in this {what}", u32::from(c))
        }
        None => Ok(()),
    }
}
