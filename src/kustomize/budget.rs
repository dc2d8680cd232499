//! Bounds the work of one build, which bases that are used several times can make exponential.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::diag::{Result, Span, bail};
use crate::kube::ObjectSet;
use crate::limits;

/// What one build has used so far of its limits, across threads.
#[derive(Default)]
pub struct BuildBudget {
    kustomizations: AtomicUsize,
    repeated_nodes: AtomicUsize,
}

impl BuildBudget {
    pub fn count_kustomization(&self, span: Span) -> Result<()> {
        if self.kustomizations.fetch_add(1, Ordering::Relaxed) >= limits::KUSTOMIZATIONS {
            bail!(span, "the build is past the limit of {} kustomizations", limits::KUSTOMIZATIONS);
        }
        self.add_nodes(0, span)
    }

    /// For the objects of a base that the build has met before.
    pub fn count_repeats(&self, objects: &ObjectSet) -> Result<()> {
        // An earlier id takes about the memory of two nodes, with its prefix and its place in the indexes.
        let weights = objects.iter().map(|object| object.node().size().nodes + 2 * object.lineage.previous.len());
        self.add_nodes(weights.sum(), Span::NONE)
    }

    fn add_nodes(&self, nodes: usize, span: Span) -> Result<()> {
        if self.repeated_nodes.fetch_add(nodes, Ordering::Relaxed) + nodes > limits::REPEATED_NODES {
            bail!(span, "bases that are used several times grow past the limit of {} values", limits::REPEATED_NODES);
        }
        Ok(())
    }
}
