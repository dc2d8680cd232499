//! The kinds of Flux and flux-operator, for a repository that does not hold their CRDs.

use std::sync::{LazyLock, OnceLock};

use crate::base::diag::Span;
use crate::data::yaml::{Node, json};

/// One API version of a kind of Flux or flux-operator.
pub struct FluxKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub is_cluster_scoped: bool,
    /// The first release of Flux that no longer has this API version.
    pub removed_in: Option<&'static str>,
    text: &'static str,
    definition: OnceLock<Node>,
}

impl FluxKind {
    /// The definition of this version, in the form of an item of a CRD's `versions`.
    pub fn definition(&self) -> &Node {
        self.definition.get_or_init(|| json::parse(self.text, Span::NONE).unwrap_or(Node::null(Span::NONE)))
    }
}

pub fn flux_kinds() -> impl Iterator<Item = &'static FluxKind> {
    static TABLE: LazyLock<Vec<FluxKind>> = LazyLock::new(|| {
        let lines = include_str!("flux_kinds.txt").lines().filter(|line| !line.starts_with('#'));
        let read = |line: &'static str| {
            let mut words = line.splitn(5, ' ');
            let [api_version, kind, scope, removed_in, text] =
                std::array::from_fn(|_| words.next().unwrap_or_default());
            let (is_cluster_scoped, removed_in) = (scope == "cluster", (removed_in != "-").then_some(removed_in));
            FluxKind { api_version, kind, is_cluster_scoped, removed_in, text, definition: OnceLock::new() }
        };
        lines.map(read).collect()
    });
    TABLE.iter()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_has_a_schema() {
        assert!(super::flux_kinds().count() > 40);
        for kind in super::flux_kinds() {
            assert!(crate::data::kube::crd::schema_of(kind.definition()).is_some(), "{}", kind.kind);
        }
    }
}
