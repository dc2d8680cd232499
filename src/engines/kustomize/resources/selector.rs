//! The `target` of a patch, and the like.

use std::fmt;

use super::facets::{Clue, Facet};
use super::{Object, ObjectSet};
use crate::base::diag::Result;
use crate::data::kube::{Id, LabelSelector, Pattern};
use crate::data::yaml::decode::{Text, record};

record! {
    /// Which objects are meant, as written. An empty field selects all.
    pub struct Selector {
        "group" group: Text,
        "version" version: Text,
        "kind" kind: Text,
        "name" name: Text,
        "namespace" namespace: Text,
        "labelSelector" labels: Text,
        "annotationSelector" annotations: Text,
    }
}

impl Selector {
    /// The fields that are set, by their keys.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &Text)> {
        let all = [
            ("group", &self.group),
            ("version", &self.version),
            ("kind", &self.kind),
            ("name", &self.name),
            ("namespace", &self.namespace),
            ("labelSelector", &self.labels),
            ("annotationSelector", &self.annotations),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty())
    }

    pub fn compile(&self) -> Result<Matcher> {
        let pattern = |text: &Text| (!text.is_empty()).then(|| Pattern::anchored(text, text.span)).transpose();
        Ok(Matcher {
            group: pattern(&self.group)?,
            version: pattern(&self.version)?,
            kind: pattern(&self.kind)?,
            name: pattern(&self.name)?,
            namespace: pattern(&self.namespace)?,
            labels: LabelSelector::parse(&self.labels),
            annotations: LabelSelector::parse(&self.annotations),
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<_> = self.fields().map(|(key, value)| format!("{key}: {value}")).collect();
        write!(f, "{{{}}}", fields.join(", "))
    }
}

/// A [`Selector`] with its regexes and label selectors parsed.
pub struct Matcher {
    group: Option<Pattern>,
    version: Option<Pattern>,
    kind: Option<Pattern>,
    name: Option<Pattern>,
    namespace: Option<Pattern>,
    /// kustomize reports a bad selector only when an object gets as far as being tested by it.
    labels: Result<LabelSelector>,
    annotations: Result<LabelSelector>,
}

fn fits(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.matches_whole(text))
}

impl Matcher {
    pub fn literal_name(&self) -> Option<&str> {
        self.name.as_ref()?.literal()
    }

    pub fn is_valid(&self) -> bool {
        self.labels.is_ok() && self.annotations.is_ok()
    }

    /// The conditions that every matching object meets, by its current id or an earlier one.
    pub fn clues(&self) -> Vec<Clue<'_>> {
        let mut clues = Vec::from_iter(self.name.as_ref().map(|name| Clue::Matches(Facet::Name, name)));
        if let (Ok(labels), Ok(annotations)) = (&self.labels, &self.annotations) {
            clues.extend(Facet::Labels.clues(labels).chain(Facet::Annotations.clues(annotations)));
        }
        clues.extend(self.namespace.as_ref().map(|namespace| Clue::Matches(Facet::Namespace, namespace)));
        clues.extend(self.kind.as_ref().map(|kind| Clue::Matches(Facet::Kind, kind)));
        clues
    }

    fn matches_type(&self, id: &Id) -> bool {
        fits(&self.kind, &id.kind) && fits(&self.group, id.group()) && fits(&self.version, id.version())
    }

    /// Whether this one id matches. Its namespace is compared as written, with no default.
    pub fn matches_id(&self, id: &Id) -> bool {
        self.matches_type(id) && fits(&self.name, &id.name) && fits(&self.namespace, &id.namespace)
    }

    pub fn tests_id(&self) -> bool {
        [&self.group, &self.version, &self.kind, &self.name, &self.namespace].iter().any(|pattern| pattern.is_some())
    }

    pub fn tests_metadata(&self) -> bool {
        [&self.labels, &self.annotations].iter().any(|selector| !selector.as_ref().is_ok_and(LabelSelector::is_empty))
    }

    pub fn matches_metadata(&self, object: &Object) -> Result<bool> {
        let test = |selector: &Result<LabelSelector>, field| match selector {
            Ok(selector) => Ok(selector.is_empty() || selector.matches(object.node().at(&["metadata", field]))),
            Err(error) => Err(error.clone()),
        };
        Ok(test(&self.labels, "labels")? && test(&self.annotations, "annotations")?)
    }

    /// The positions of the objects that match by their current or original name and namespace.
    pub fn select(&self, objects: &mut ObjectSet) -> Result<Vec<usize>> {
        let by_id = objects.find_by(&self.clues(), |object| {
            let ids = [object.id(), object.original_id()];
            self.matches_type(object.id())
                && ids.iter().any(|id| fits(&self.name, &id.name))
                && ids.iter().any(|id| fits(&self.namespace, id.effective_namespace()))
        });
        let mut selected = Vec::with_capacity(by_id.len());
        for (at, object) in by_id.into_iter().filter_map(|at| Some((at, objects.get(at)?))) {
            selected.extend(self.matches_metadata(object)?.then_some(at));
        }
        Ok(selected)
    }
}
