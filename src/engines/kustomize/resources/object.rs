//! An object during a build: its tree, its identity, and what kustomize remembers about it.

use ecow::EcoVec;

use super::links;
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, Str};
use crate::data::kube::Manifest;
use crate::data::kube::{History, Id, Step};
use crate::data::yaml::{self, Entry, Link, Node, Quote, Scalar, Tag};

/// kustomize's `Resource`. Its id always agrees with its tree, which changes only through [`Object::edit`].
#[derive(Clone, Debug)]
pub struct Object {
    node: Node,
    id: Id,
    pub lineage: Lineage,
    /// The `vars` that read from this object.
    pub var_names: EcoVec<Str>,
    /// Empty unless the build records history.
    pub history: History,
    last_link: Link,
}

/// How an object got its name, which is needed to update references to the object. kustomize keeps this in annotations
/// until the end of a build (api/resource/resource.go).
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The object's earlier ids, oldest first, each with its effective namespace.
    pub previous: EcoVec<Id>,
    pub prefixes: EcoVec<Str>,
    pub suffixes: EcoVec<Str>,
    pub is_generated: bool,
    pub needs_hash: bool,
    pub is_from_helm: bool,
}

impl Lineage {
    /// Whether kustomize would have no bookkeeping annotation on the object.
    fn is_blank(&self) -> bool {
        self.previous.is_empty() && !self.is_generated && !self.is_from_helm
    }
}

impl Object {
    pub fn new(node: Node) -> Self {
        let (lineage, var_names, history, last_link) = Default::default();
        Self { id: Id::of(&node), node, lineage, var_names, history, last_link }
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn into_node(self) -> Node {
        self.node
    }

    pub fn id(&self) -> &Id {
        &self.id
    }

    pub fn original_id(&self) -> &Id {
        self.lineage.previous.first().unwrap_or(&self.id)
    }

    /// Earlier ids and the current one.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.lineage.previous.iter().chain([&self.id])
    }

    /// Where the name is written.
    pub fn span(&self) -> Span {
        self.node.at(&["metadata", "name"]).map_or(Span::NONE, |name| name.span).or(self.node.span)
    }

    pub fn mark_cluster_scoped(&mut self) {
        self.id.is_cluster_scoped = true;
    }

    pub fn remember_id(&mut self) {
        let (id, previous) =
            (Id { namespace: self.id.effective_namespace().into(), ..self.id.clone() }, &self.lineage.previous);
        if previous.last() != Some(&id) {
            // The list is rebuilt at its exact size. It is shared with a cached base, so a push would copy it anyway.
            self.lineage.previous = previous.iter().cloned().chain([id]).collect();
        }
    }

    /// The only way to change the tree, so that the identity stays true. An error names the object.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Node) -> Result<T>) -> Result<T> {
        let result = change(&mut self.node).map_err(|error| error.in_object(&self.id))?;
        if !self.last_link.is_none() {
            links::propagate(&mut self.node);
        }
        let mut id = Id::of(&self.node);
        if id.api_version != self.id.api_version {
            // kustomize does not remember an earlier group or version, so the earlier ids take the new `apiVersion`.
            for previous in self.lineage.previous.make_mut() {
                *previous = Id::new(&id.api_version, &previous.kind, &previous.name, &previous.namespace);
            }
        } else if id.kind == self.id.kind {
            id.is_cluster_scoped = self.id.is_cluster_scoped;
        }
        self.id = id;
        Ok(result)
    }

    /// Edits by a function that gives a new tree only if something changes.
    pub fn update(&mut self, change: impl FnOnce(&Node) -> Result<Option<Node>>) -> Result<()> {
        let Some(new) = change(&self.node).map_err(|error| error.in_object(&self.id))? else { return Ok(()) };
        self.edit(|node| {
            *node = new;
            Ok(())
        })
    }

    /// A link that no scalar of this object has yet.
    pub fn new_link(&mut self) -> Link {
        let link = self.last_link.next();
        self.last_link = link.unwrap_or(self.last_link);
        link.unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.node.at(&["metadata", "annotations", key]).map(Node::text)
    }

    /// Turns the values of `labels` or `annotations` into strings of their text, applies `change`, and
    /// removes the map if it is left empty. That is what kyaml's `SetLabels` and `SetAnnotations` do.
    pub fn rewrite_metadata_map(&mut self, field: &str, change: impl FnOnce(&mut Vec<Entry>)) {
        let old = self.node.at(&["metadata", field]);
        let as_string = |entry: &Entry| {
            let text = entry.value.as_scalar().map(|scalar| scalar.text.clone()).unwrap_or_default();
            Entry { key_is_string: false, value: string_field(text, entry.value.span), ..entry.clone() }
        };
        let mut entries: Vec<Entry> = old.map_or(&[][..], Node::entries).iter().map(as_string).collect();
        change(&mut entries);
        if old.is_none() && entries.is_empty() && self.node.get("metadata").is_some() {
            return;
        }
        // Of two equal keys the later one stays.
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        let span = old.map_or(self.node.span, |old| old.span);
        let metadata = self.node.ensure_map(&["metadata"]);
        if entries.is_empty() {
            metadata.remove(field);
        } else {
            *metadata.get_or_insert(field, || Node::null(span)) = Node::map(entries, span);
        }
    }

    /// kustomize keeps its bookkeeping in annotations, so a step can find that map where the source has none.
    pub fn expose_annotations(&mut self) {
        if !self.lineage.is_blank() && self.node.at(&["metadata", "annotations"]).is_none_or(Node::is_null) {
            self.node.ensure_map(&["metadata", "annotations"]);
        }
    }

    pub fn set_annotation(&mut self, key: &str, value: &str, span: Span) {
        self.rewrite_metadata_map("annotations", |entries| entries.push(Entry::new(key, string_field(value, span))));
    }

    /// The finished object, with its text.
    pub fn print(mut self, account: &Account) -> Result<Manifest> {
        let (is_hashed, is_generated) = (self.lineage.needs_hash, self.lineage.is_generated);
        let (id, history) = (self.id().clone(), std::mem::take(&mut self.history));
        let mut manifest = Manifest {
            id,
            original_name: self.original_id().name.clone(),
            node: self.into_node(),
            text: String::new(),
            unsubstituted: None,
            is_hashed,
            is_generated,
            history,
        };
        account.check()?;
        manifest.reprint()?;
        manifest.charge("", account)?;
        Ok(manifest)
    }

    /// Notes `step` in the history, if it changed anything.
    pub fn record(&mut self, step: Step) {
        self.history.record(step, &self.node);
    }
}

/// A string as kustomize sets one in a new field: quoted if YAML 1.1 would read it as something else.
pub fn string_field(text: impl Into<Str>, span: Span) -> Node {
    let text = text.into();
    let quote = if text.contains('\n') {
        Quote::Literal
    } else if yaml::reads_as_non_string(&text) {
        Quote::Double
    } else {
        Quote::Plain
    };
    Node::scalar(Scalar::new(text, Tag::Str, quote), span)
}
