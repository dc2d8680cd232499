//! The CRDs of Argo CD, for a repository that does not hold them.

use std::sync::LazyLock;

use crate::base::diag::Span;
use crate::data::yaml::{Node, json};

pub fn argocd_crds() -> &'static [Node] {
    static CRDS: LazyLock<Vec<Node>> = LazyLock::new(|| {
        let (mut parts, mut crds) = (Vec::new(), Vec::new());
        for (word, text) in include_str!("argocd_crds.txt").lines().filter_map(|line| line.split_once(' ')) {
            let Some(node) = json::parse(text, Span::NONE) else { continue };
            let whole = with_parts(&node, &parts);
            if word == "part" { parts.push(whole) } else { crds.push(whole) }
        }
        crds
    });
    &CRDS
}

/// Puts each part in the place of its reference. Trees share their nodes, so that copies nothing.
fn with_parts(node: &Node, parts: &[Node]) -> Node {
    if let Some(number) = node.text().strip_prefix('@').and_then(|digits| digits.parse::<usize>().ok()) {
        return parts[number].clone();
    }
    let filled = node.map_children(|_, child| Ok(Some(with_parts(child, parts))));
    filled.ok().flatten().unwrap_or_else(|| node.clone())
}
