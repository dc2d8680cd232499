//! Slash-separated paths that say which fields of which kinds a transformer touches.

use std::sync::{Arc, OnceLock};

use super::field_path::{check_length, split_escaped};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::data::kube::Change;
use crate::data::kube::{Growth, Gvk};
use crate::data::yaml::decode::{Decode, Rules, record};
use crate::data::yaml::{Data, Entry, Node, Size, Tag};

/// One row of a transformer's table: a field of the kinds that `gvk` selects.
#[derive(Clone, Debug, Default)]
pub struct FieldSpec {
    pub gvk: Gvk,
    pub path: Str,
    pub if_missing: IfMissing,
    pub span: Span,
    /// The parts of `path`, split on first use. A build uses few of the hundreds of default specs, and splitting them
    /// all took half the time of a small build.
    segments: OnceLock<Arc<[Segment]>>,
}

#[derive(Debug)]
struct Segment {
    key: Str,
    /// The segment is written `key[]`. A missing list is never created, but a null in its place becomes an empty list.
    is_list: bool,
    /// The segment is an index, a filter or `*`. kustomize's `fieldspec` filter refuses those, because it always walks
    /// every item of a list.
    selects_items: bool,
}

impl Segment {
    fn new(part: Str) -> Self {
        let key = part.strip_suffix("[]").unwrap_or(&part).trim();
        let selects_items =
            matches!(key, "*" | "-") || key.parse::<i64>().is_ok() || key.starts_with('[') && key.ends_with(']');
        Self { key: key.into(), is_list: part.ends_with("[]"), selects_items }
    }
}

/// A field spec's `create`: what a transformer does where the field is not there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfMissing {
    #[default]
    Skip,
    Create,
}

/// What to put at the end of a path that is created.
#[derive(Clone, Copy)]
pub enum Leaf {
    /// The transformer only changes fields that exist.
    Existing,
    Map,
    Scalar(Tag),
}

record! {
    struct Written {
        ..gvk: Gvk;
        "path" path: Str,
        "create" creates: bool,
    }
}

impl Decode for FieldSpec {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        let Written { gvk, path, creates } = Written::decode(node, rules)?;
        let if_missing = if creates { IfMissing::Create } else { IfMissing::Skip };
        Ok(Self { span: node.span, ..Self::new(gvk, &path, if_missing) })
    }
}

impl FieldSpec {
    pub fn new(gvk: Gvk, path: &str, if_missing: IfMissing) -> Self {
        Self { gvk, path: path.into(), if_missing, span: Span::NONE, segments: OnceLock::new() }
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        self.span == other.span
            && self.if_missing == other.if_missing
            && self.path == other.path
            && self.gvk == other.gvk
    }

    fn segments(&self) -> &[Segment] {
        self.segments.get_or_init(|| split_escaped(&self.path, '/').into_iter().map(Segment::new).collect())
    }

    /// Applies `change` to each field on the path, through any lists on the way. `None` if nothing changed.
    /// What is created is attributed to `span`.
    pub fn update(
        &self,
        root: &Node,
        leaf: Leaf,
        span: Span,
        growth: &Growth,
        change: &mut Change,
    ) -> Result<Option<Node>> {
        let leaf = if self.if_missing == IfMissing::Create { leaf } else { Leaf::Existing };
        check_length(self.segments().len(), self.span.or(span))?;
        Walk { spec: self, leaf, span, growth, change }.visit(root, self.segments())
    }

    /// Like [`Self::update`], for each of `specs` in turn.
    pub fn update_all<'a>(
        specs: impl IntoIterator<Item = &'a FieldSpec>,
        root: &Node,
        leaf: Leaf,
        span: Span,
        growth: &Growth,
        change: &mut Change,
    ) -> Result<Option<Node>> {
        let mut changed = None;
        for spec in specs {
            changed = spec.update(changed.as_ref().unwrap_or(root), leaf, span, growth, change)?.or(changed);
        }
        Ok(changed)
    }
}

struct Walk<'a, 'c> {
    spec: &'a FieldSpec,
    leaf: Leaf,
    span: Span,
    growth: &'a Growth,
    change: &'a mut Change<'c>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, node: &Node, path: &[Segment]) -> Result<Option<Node>> {
        let Some((segment, rest)) = path.split_first() else { return self.growth.change(node, self.change) };
        let map = match &node.data {
            Data::Map(map) => map,
            Data::List(_) => return node.map_children(|_, item| self.visit(item, path)),
            Data::Scalar(_) if node.is_null() => return Ok(None),
            Data::Scalar(_) => {
                return Err(node.expected(&format!("a map or list on the way to `{}`", self.spec.path)));
            }
        };
        if segment.key.is_empty() {
            bail!(self.spec.span.or(self.span), "the path `{}` has an empty part", self.spec.path);
        }
        if segment.selects_items {
            bail!(self.spec.span.or(self.span), "in the path `{}`, `{}` cannot be a key", self.spec.path, segment.key);
        }
        let position = map.position(&segment.key);
        let existing = position.map(|at| &map[at].value);
        let made = match existing {
            Some(field) if !field.is_null() => None,
            _ => self.make(existing, segment, rest),
        };
        if made.is_some() {
            self.growth.add(Size { nodes: 1, bytes: segment.key.len(), depth: 0 })?;
        }
        let Some(field) = made.as_ref().or(existing) else { return Ok(None) };
        let Some(new) = self.visit(field, rest)?.or(made) else { return Ok(None) };
        let mut map = map.clone();
        match position {
            Some(at) => map.items_mut()[at].value = new,
            None => map.vec_mut().push(Entry::new(segment.key.clone(), new)),
        }
        Ok(Some(Node { data: Data::Map(map), span: node.span }))
    }

    /// The node to create for a field that is absent, or whose value is the node in `null`. `None` creates nothing.
    fn make(&self, null: Option<&Node>, segment: &Segment, rest: &[Segment]) -> Option<Node> {
        match (self.leaf, null) {
            _ if segment.is_list => null.map(|null| Node::list([], null.span)),
            (Leaf::Existing, _) => None,
            (Leaf::Scalar(_), None) if rest.is_empty() => Some(Node::untyped("", self.span)),
            (Leaf::Scalar(tag), Some(null)) if rest.is_empty() => {
                let mut retagged = null.clone();
                retagged.as_scalar_mut()?.tag = tag;
                Some(retagged)
            }
            _ => Some(Node::map([], self.span)),
        }
    }
}

/// `field` with the value of `new`, for a field that must be a scalar.
pub fn overwritten(field: &Node, new: Node) -> Result<Option<Node>> {
    if field.as_scalar().is_none() {
        return Err(field.expected("a single value"));
    }
    let mut field = field.clone();
    field.overwrite(new);
    Ok(Some(field))
}

/// Adds each of `incoming` to `specs`, unless `specs` already has an equal or narrower spec for that path.
pub fn merge_specs(specs: &mut Vec<FieldSpec>, incoming: &[FieldSpec]) -> Result<()> {
    // Most lists start with the same defaults, which need no search.
    let shared = specs.iter().zip(incoming).take_while(|(a, b)| a.is_copy_of(b)).count();
    for new in &incoming[shared..] {
        match specs.iter().find(|old| old.path == new.path && new.gvk.covers(&old.gvk)) {
            None => specs.push(new.clone()),
            Some(old) if old.if_missing == new.if_missing => {}
            Some(old) => {
                let error =
                    Diagnostic::error(new.span, format!("two field specs for `{}` disagree on `create`", new.path));
                return Err(error.with_related(old.span, "the other one"));
            }
        }
    }
    Ok(())
}
