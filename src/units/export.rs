//! A unit as a plain Flux Kustomization.

use super::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, UnitEntry};
use crate::diag::{Result, Span, Spanned};
use crate::flux::{self, Layer, Patch, SourceRef, Variables};
use crate::yaml::decode::Text;
use crate::yaml::{self, Entry, Node, Quote, Scalar, Tag, Trip};

fn string(text: &str) -> Node {
    Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), Span::NONE)
}

/// `patches` and `variables` are those that the unit was rendered with, and `path` is relative to the root.
pub fn export(
    unit: &UnitEntry,
    path: &str,
    patches: &[Spanned<Patch>],
    variables: &Variables,
    source: Option<&SourceRef>,
) -> Result<String> {
    let span = unit.name.span;
    let mut spec = unit.spec_node.clone();
    let frozen = variables.iter().filter(|variable| !matches!(variable.setting.layer, Layer::Source { .. }));
    let frozen = Node::record(frozen.map(|variable| (variable.setting.name.as_str(), string(&variable.value))), span);
    spec.ensure_map(&["postBuild"]).put(Entry::with_string_key("substitute", frozen));

    let map = spec.ensure_map(&[]);
    map.put(Entry::with_string_key("path", string(path)));
    let source_node = |kind: &str, name: &str| Node::record([("kind", string(kind)), ("name", string(name))], span);
    source
        .into_iter()
        .for_each(|source| map.put(Entry::with_string_key("sourceRef", source_node(&source.kind, &source.name))));
    // Flux requires these three.
    map.get_or_insert("sourceRef", || source_node("GitRepository", "flux-system"));
    map.get_or_insert("interval", || string("10m"));
    map.get_or_insert("prune", || Node::untyped("true", span));
    for patch in patches {
        let list = map.get_or_insert("patches", || Node::list([], span)).as_list_mut();
        let written = written_patch(patch)?;
        list.into_iter().for_each(|list| list.vec_mut().push(written.clone()));
    }

    // Without this, a parent Kustomization would expand the placeholders in the patches.
    let mut annotations = vec![(flux::DISABLING_KEY, string("disabled"))];
    for (key, words) in [(ALLOW_ANNOTATION, &unit.allow), (EXTERNAL_ANNOTATION, &unit.external)]
        .into_iter()
        .filter(|(_, words)| !words.is_empty())
    {
        annotations.push((key, string(&words.iter().map(Text::to_string).collect::<Vec<_>>().join(", "))));
    }
    let metadata = [
        ("name", string(&unit.name)),
        ("namespace", string(&unit.namespace)),
        ("annotations", Node::record(annotations, span)),
    ];
    let api_version = string(&format!("{}/v1", flux::API_GROUP));
    print(Node::record(
        [
            ("apiVersion", api_version),
            ("kind", string("Kustomization")),
            ("metadata", Node::record(metadata, span)),
            ("spec", spec),
        ],
        span,
    ))
}

fn print(mut node: Node) -> Result<String> {
    yaml::settle(&mut node, Trip::Output).map(|()| yaml::emit(&node))
}

fn written_patch(patch: &Spanned<Patch>) -> Result<Node> {
    let text = crate::patch::as_inline(patch.operations.clone().map_or(Ok(String::new()), print)?);
    let target = patch.target.iter().flat_map(|target| target.fields()).map(|(key, value)| (key, string(value)));
    Ok(Node::record([("patch", string(&text)), ("target", Node::record(target, patch.span))], patch.span))
}
