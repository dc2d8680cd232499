//! A finished object.

use std::sync::atomic::{AtomicUsize, Ordering};

use ecow::EcoVec;

use super::{Id, Object, Revision, Step};
use crate::diag::{Result, Span, Str, bail};
use crate::limits;
use crate::yaml::{self, Node, Trip};

#[derive(Clone, Debug)]
pub struct Manifest {
    pub id: Id,
    /// As its file or generator gives it: the name that a patch can always select it by.
    pub original_name: Str,
    /// Settled.
    pub node: Node,
    /// The YAML, ending in a newline.
    pub text: String,
    /// The tree that went into substitution, if substitution changed it.
    pub unsubstituted: Option<Node>,
    /// A generator added a hash of its data to its name.
    pub is_hashed: bool,
    pub is_generated: bool,
    /// Empty unless the build recorded.
    pub history: EcoVec<Revision>,
}

impl Manifest {
    pub fn print(mut object: Object, budget: &OutputBudget) -> Result<Self> {
        let (is_hashed, is_generated) = (object.lineage.needs_hash, object.lineage.is_generated);
        let (id, history) = (object.id().clone(), std::mem::take(&mut object.history));
        let mut manifest = Self {
            id,
            original_name: object.original_id().name.clone(),
            node: object.into_node(),
            text: String::new(),
            unsubstituted: None,
            is_hashed,
            is_generated,
            history,
        };
        budget.spend(0, manifest.span())?;
        manifest.reprint()?;
        budget.spend(manifest.text.len(), manifest.span())?;
        Ok(manifest)
    }

    /// Brings `id` and `text` in line with a changed `node`.
    pub fn reprint(&mut self) -> Result<()> {
        yaml::settle(&mut self.node, Trip::Output).map_err(|error| error.in_object(&self.id))?;
        let id = Id::of(&self.node);
        let keeps_scope = self.id.is_cluster_scoped && id.kind == self.id.kind;
        self.id = Id { is_cluster_scoped: id.is_cluster_scoped || keeps_scope, ..id };
        self.text = yaml::emit(&self.node);
        Ok(())
    }

    /// Notes `step` in the history, if there is one and the step changed anything.
    pub fn record(&mut self, step: Step) {
        if self.history.last().is_some_and(|last| last.node != self.node) {
            self.history.push(Revision { step, node: self.node.clone() });
        }
    }

    /// Where the name is written.
    pub fn span(&self) -> Span {
        self.node.at(&["metadata", "name"]).map_or(Span::NONE, |name| name.span).or(self.node.span)
    }
}

/// How much one build has printed, across threads.
#[derive(Default)]
pub struct OutputBudget(AtomicUsize);

impl OutputBudget {
    /// Which object crosses the limit depends on the threads, so the caller reports it once, by this.
    pub fn check(&self) -> Result<()> {
        self.spend(0, Span::NONE)
    }
    pub fn spend(&self, bytes: usize, span: Span) -> Result<()> {
        if self.0.fetch_add(bytes, Ordering::Relaxed) + bytes > limits::OUTPUT_BYTES {
            bail!(span, "the output grows past the limit of {} MiB", limits::in_mib(limits::OUTPUT_BYTES));
        }
        Ok(())
    }
}
