//! Makes fields that name an object follow its renaming, by the rules of kustomize's `api/filters/nameref`.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::tables::Tables;
use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::data::kube::{Growth, Gvk, Id};
use crate::data::yaml::{Data, Node};
use crate::engines::kustomize::resources::field_spec::{Leaf, overwritten};
use crate::engines::kustomize::resources::{Lineage, Object, ObjectSet};

pub fn update(objects: &mut ObjectSet, tables: &Tables, growth: &Growth) -> Result<()> {
    let index = Index::new(objects);
    objects.edit_all(|object| {
        let mut changed = None;
        let referrer = Referrer { index: &index, object, subject_namespaces: subject_namespaces(object)? };
        for (target, spec) in tables.references_from(object.original_id()) {
            let role = spec.path.ends_with("roleRef/name").then(|| role_kind(object.node())).flatten();
            let reference = Reference { referrer: &referrer, target, role };
            let node = changed.as_ref().unwrap_or(object.node());
            let result = spec.update(node, Leaf::Existing, Span::NONE, growth, &mut |field| reference.update(field));
            changed = result.map_err(|error| error.in_object(object.id()))?.or(changed);
        }
        object.update(|_| Ok(changed))
    })
}

struct Renamed {
    id: Id,
    lineage: Lineage,
    span: Span,
}

/// The objects that have an earlier id. Only references to such objects can need an update.
#[derive(Default)]
struct Index {
    renamed: Vec<Renamed>,
    /// Positions in `renamed`. Each list is sorted by the current namespace, since many tenants may share one name.
    by_earlier_name: HashMap<Str, Vec<usize>>,
    /// For each original namespace, the namespaces that its objects are in now.
    moves: HashMap<Str, HashSet<Str>>,
}

impl Index {
    fn new(objects: &ObjectSet) -> Self {
        let mut index = Self::default();
        for object in objects.iter().filter(|object| !object.lineage.previous.is_empty()) {
            for earlier in &object.lineage.previous {
                let positions = index.by_earlier_name.entry(earlier.name.clone()).or_default();
                if positions.last() != Some(&index.renamed.len()) {
                    positions.push(index.renamed.len());
                }
            }
            index.renamed.push(Renamed {
                id: object.id().clone(),
                lineage: object.lineage.clone(),
                span: object.span(),
            });
        }
        for positions in index.by_earlier_name.values_mut() {
            positions.sort_by_key(|at| index.renamed[*at].id.effective_namespace());
        }
        for object in objects.iter().filter(|object| !index.renamed.is_empty() && !object.id().is_cluster_scoped) {
            index
                .moves
                .entry(object.original_id().effective_namespace().into())
                .or_default()
                .insert(object.id().namespace.clone());
        }
        index
    }
}

/// A RoleBinding can also reach into the namespaces of its ServiceAccount subjects.
fn subject_namespaces(object: &Object) -> Result<Vec<&str>> {
    if object.id().kind != "RoleBinding" {
        return Ok(Vec::new());
    }
    let subjects = object.node().get("subjects").map_or(&[][..], Node::items);
    let accounts = subjects.iter().filter(|subject| subject.text_at(&["kind"]) == "ServiceAccount");
    let namespaces = accounts.filter_map(|subject| subject.get("namespace"));
    namespaces
        .map(|namespace| namespace.as_str().ok_or_else(|| namespace.expected("a namespace").in_object(object.id())))
        .collect()
}

fn role_kind(binding: &Node) -> Option<Gvk> {
    Some(Gvk::new(binding.at(&["roleRef", "apiGroup"])?.text(), "", binding.at(&["roleRef", "kind"])?.text()))
}

/// An object whose fields may name others.
struct Referrer<'a> {
    index: &'a Index,
    object: &'a Object,
    subject_namespaces: Vec<&'a str>,
}

impl Referrer<'_> {
    fn shares_namespace(&self, namespace: &str) -> bool {
        let id = self.object.id();
        id.is_cluster_scoped || id.effective_namespace() == if namespace.is_empty() { "default" } else { namespace }
    }

    fn sees(&self, namespace: &str) -> bool {
        self.shares_namespace(namespace) || self.subject_namespaces.contains(&namespace)
    }

    /// The candidates in `named` that are cluster-scoped or in a namespace that the referrer can refer to.
    fn narrowed(&self, named: &[usize]) -> Vec<usize> {
        let id = self.object.id();
        if id.is_cluster_scoped || named.len() == 1 {
            return named.to_vec();
        }
        let namespace_at = |at: &usize| self.index.renamed[*at].id.effective_namespace();
        let subjects =
            self.subject_namespaces.iter().map(|namespace| if namespace.is_empty() { "default" } else { namespace });
        let in_sight: BTreeSet<_> = subjects.chain([id.effective_namespace(), Id::NO_NAMESPACE]).collect();
        let run = |namespace| {
            named[named.partition_point(|at| namespace_at(at) < namespace)..]
                .iter()
                .take_while(move |at| namespace_at(at) == namespace)
        };
        in_sight.into_iter().flat_map(run).copied().collect()
    }

    fn reaches(&self, id: &Id) -> bool {
        id.is_cluster_scoped
            || if id.kind == "ServiceAccount" { self.sees(&id.namespace) } else { self.shares_namespace(&id.namespace) }
    }

    /// Whether the referrer and `other` were given the same outermost prefixes and suffixes.
    fn shares_affixes(&self, other: &Lineage, no_affix: NoAffix) -> bool {
        let agree = |a: &[Str], b: &[Str]| {
            if a.is_empty() || b.is_empty() {
                no_affix == NoAffix::MatchesAny || a.len() == b.len()
            } else {
                a.ends_with(b) || b.ends_with(a)
            }
        };
        agree(&self.object.lineage.prefixes, &other.prefixes) && agree(&self.object.lineage.suffixes, &other.suffixes)
    }
}

/// How a reference is written.
#[derive(Clone, Copy)]
enum Form<'a> {
    Name,
    /// A map with `name` and perhaps `namespace`. Both fields are rewritten.
    Map {
        namespace: Option<&'a str>,
    },
}

/// Whether an object with no prefix or suffix agrees with one that has some.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NoAffix {
    MatchesAny,
    MatchesNone,
}

/// One field spec of one referrer, and the kind that it names.
struct Reference<'a> {
    referrer: &'a Referrer<'a>,
    target: &'a Gvk,
    role: Option<Gvk>,
}

impl Reference<'_> {
    fn update(&self, field: &Node) -> Result<Option<Node>> {
        if field.as_list().is_some() {
            field.map_children(|_, item| self.update_one(item))
        } else {
            self.update_one(field)
        }
    }

    fn update_one(&self, field: &Node) -> Result<Option<Node>> {
        match &field.data {
            Data::Scalar(_) if field.is_null() => Ok(None),
            Data::Scalar(name) => match self.find(field, Form::Name)? {
                Some(found) if found.name != name.text => {
                    overwritten(field, Node::untyped(found.name.clone(), field.span))
                }
                _ => Ok(None),
            },
            Data::Map(_) => self.update_map(field),
            Data::List(_) => Err(field.expected("a name")),
        }
    }

    fn update_map(&self, field: &Node) -> Result<Option<Node>> {
        let name = field.get("name").ok_or_else(|| Diagnostic::error(field.span, "this reference has no `name`"))?;
        let form = Form::Map { namespace: field.get("namespace").map(Node::text) };
        let Some(found) = self.find(name, form)? else { return Ok(None) };
        if found.name == name.text() && found.namespace.is_empty() {
            return Ok(None);
        }
        let mut field = field.clone();
        for (key, value) in
            [("name", &found.name), ("namespace", &found.namespace)].into_iter().filter(|(_, value)| !value.is_empty())
        {
            super::transform::set_untyped(&mut field, key, value.clone(), name.span);
        }
        Ok(Some(field))
    }

    fn find(&self, name: &Node, form: Form) -> Result<Option<&Id>> {
        let (namespace, needs_one_namespace) = match form {
            Form::Name => (None, false),
            Form::Map { namespace } => (namespace, true),
        };
        let (referrer, index) = (self.referrer, self.referrer.index);
        let Some(named) = index.by_earlier_name.get(name.text()) else { return Ok(None) };
        // A namespace in the reference means the target's original namespace, if any object that the referrer can refer
        // to started in that namespace.
        let means_original = namespace
            .and_then(|namespace| index.moves.get(namespace))
            .is_some_and(|now| now.iter().any(|now| referrer.sees(now)));
        let fits = |candidate: &&Renamed| {
            let was = |gvk: &Gvk| candidate.lineage.previous.iter().any(|id| gvk.selects(id));
            let compared = if means_original { &candidate.lineage.previous[0] } else { &candidate.id };
            referrer.reaches(&candidate.id)
                && was(self.target)
                && self.role.as_ref().is_none_or(was)
                && namespace
                    .is_none_or(|namespace| !compared.is_cluster_scoped && compared.effective_namespace() == namespace)
        };
        let mut candidates: Vec<_> =
            referrer.narrowed(named).into_iter().map(|at| &index.renamed[at]).filter(fits).collect();
        // Ties are broken by prefixes and suffixes: first leniently, then strictly.
        for no_affix in [NoAffix::MatchesAny, NoAffix::MatchesNone] {
            if candidates.len() > 1 {
                candidates.retain(|candidate| referrer.shares_affixes(&candidate.lineage, no_affix));
            }
        }
        let Some(first) = candidates.first() else { return Ok(None) };
        let differs = |other: &&&Renamed| {
            other.id.name != first.id.name || needs_one_namespace && other.id.namespace != first.id.namespace
        };
        match candidates.iter().find(differs) {
            None => Ok(Some(&first.id)),
            Some(other) => {
                let error = Diagnostic::error(
                    name.span,
                    format!("`{}` could mean `{}` or `{}`", name.text(), first.id, other.id),
                );
                Err(error.with_related(first.span, "one of them").with_related(other.span, "the other"))
            }
        }
    }
}
