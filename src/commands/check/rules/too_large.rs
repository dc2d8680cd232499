//! `too-large`

use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::controllers::Applier;
use crate::data::kube::LAST_APPLIED;
use crate::data::yaml::{Node, json};

const MOST_DATA: usize = 1 << 20;
/// Client-side apply keeps the whole object, as JSON, in one annotation.
const MOST_ANNOTATIONS: usize = 256 << 10;
/// JSON writes `<` as six bytes, and no byte grows more than that.
const MOST_GROWTH: usize = 6;

pub fn check(subject: &Subject) {
    let (manifest, root) = (subject.manifest, subject.root);
    if manifest.text.len() * MOST_GROWTH < MOST_ANNOTATIONS {
        return;
    }
    let values = data_sizes(subject);
    let data: usize = values.iter().map(|(size, _)| size).sum();
    let entries = root.at(&["metadata", "annotations"]).map_or(&[][..], Node::entries);
    let annotations: usize = entries.iter().map(|entry| entry.key.len() + entry.value.text().len()).sum();
    let largest =
        values.iter().max_by_key(|(size, _)| *size).map_or(manifest.span(), |(_, node)| subject.key_span(node));
    let unit = &subject.unit.unit;
    let is_sent_client_side = unit.description().lifecycle.applies_client_side(unit.definition(), root);
    let finding = if data > MOST_DATA {
        let message = format!("the data has {data} bytes, and the limit is {MOST_DATA}");
        Rule::TooLarge.error(largest, message).with_help("split it, or put it into an image or a volume")
    } else if annotations > MOST_ANNOTATIONS {
        let message = format!("the annotations have {annotations} bytes, and the limit is {MOST_ANNOTATIONS}");
        Rule::TooLarge.error(manifest.span(), message).with_help("move the text into a ConfigMap")
    } else if subject.applier() != Applier::Kubectl && !is_sent_client_side {
        return;
    } else {
        // kubectl adds an empty map of annotations, and a line break.
        let added = if entries.is_empty() { r#""annotations":{},"#.len() } else { 0 } + 1;
        let applied =
            annotations + LAST_APPLIED.len() + crate::base::go::json::marshal(&json::to_json(root)).len() + added;
        if applied <= MOST_ANNOTATIONS {
            return;
        }
        let message =
            format!("client-side apply would need {applied} bytes of annotations, and the limit is {MOST_ANNOTATIONS}");
        if is_sent_client_side {
            Rule::TooLarge.error(largest, message).with_help("add the sync option `ServerSideApply=true`")
        } else {
            Rule::TooLarge.warning(largest, message).with_help("use `kubectl apply --server-side`, as Flux does")
        }
    };
    subject.report(finding);
}

/// The decoded size of each value of a ConfigMap or Secret.
fn data_sizes<'a>(subject: &Subject<'a>) -> Vec<(usize, &'a Node)> {
    let (plain, encoded) = match (subject.manifest.id.group(), subject.manifest.id.kind.as_str()) {
        ("", "ConfigMap") => ("data", "binaryData"),
        ("", "Secret") => ("stringData", "data"),
        _ => return Vec::new(),
    };
    let values = |field| subject.root.get(field).into_iter().flat_map(Node::children);
    let decoded = |node: &Node| node.text().bytes().filter(|byte| !b"=\r\n".contains(byte)).count() * 3 / 4;
    let plain = values(plain).map(|node| (node.text().len(), node));
    plain.chain(values(encoded).map(|node| (decoded(node), node))).collect()
}
