//! A finished object.

use super::{History, Id, Step};
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, Str};
use crate::data::yaml::{self, Entry, Node, Size, Trip};

/// Where a ConfigMap or Secret has its values.
pub const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];
/// The annotation in which client-side apply keeps a copy of the whole object.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object as it is printed. `id` and `text` always agree with `node`.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub id: Id,
    /// The name as the object's file or generator gives it. A patch can always select the object by this name.
    pub original_name: Str,
    /// The tree, already in its printed form (see `yaml::settle`).
    pub node: Node,
    /// The YAML, ending in a newline.
    pub text: String,
    /// The tree that went into substitution, if substitution changed it.
    pub unsubstituted: Option<Node>,
    /// A generator added a hash of the object's data to the object's name.
    pub is_hashed: bool,
    pub is_generated: bool,
    /// Empty unless the build records history.
    pub history: History,
}

impl Manifest {
    /// Brings `id` and `text` in line with a changed `node`.
    pub fn reprint(&mut self) -> Result<()> {
        yaml::settle(&mut self.node, Trip::Output).map_err(|error| error.in_object(&self.id))?;
        let id = Id::of(&self.node);
        let keeps_scope = self.id.is_cluster_scoped && id.kind == self.id.kind;
        self.id = Id { is_cluster_scoped: id.is_cluster_scoped || keeps_scope, ..id };
        self.text = yaml::emit(&self.node);
        Size { bytes: self.text.len(), ..Size::default() }.check(self.span())
    }

    /// Charges the lines and bytes by which the text is longer than the text that it has replaced.
    pub fn charge(&self, replaced: &str, account: &Account) -> Result<()> {
        let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        account.keep(self.text.len().saturating_sub(replaced.len()), lines(&self.text).saturating_sub(lines(replaced)))
    }

    /// Notes `step` in the history, if there is one and the step changed anything.
    pub fn record(&mut self, step: Step) {
        if !self.history.is_empty() {
            self.history.record(step, &self.node);
        }
    }

    /// Counts a change of `node` as part of the last step of the history.
    pub fn amend_history(&mut self) {
        self.history.amend(&self.node);
    }

    /// The entries of a ConfigMap or Secret.
    pub fn data(&self) -> impl Iterator<Item = &Entry> {
        DATA_FIELDS.into_iter().filter_map(|field| self.node.get(field)).flat_map(Node::entries)
    }

    /// The id before substitution.
    pub fn written_id(&self) -> Id {
        self.unsubstituted.as_ref().map_or_else(|| self.id.clone(), Id::of)
    }

    /// Where the name is written.
    pub fn span(&self) -> Span {
        self.node.at(&["metadata", "name"]).map_or(Span::NONE, |name| name.span).or(self.node.span)
    }
}
