//! Which of one unit's variables and texts are secret.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::marks::GENERATED;
use super::{Redactor, View, fields};
use crate::base::diag::{MASK, Span, Str};
use crate::base::redactor::is_short;
use crate::data::kube::Manifest;
use crate::data::yaml::Node;
use crate::engines::flux::{Secrecy, Substituted, Variable};
use crate::engines::kustomize::Event;
use crate::engines::template::marks::{NodeMarks, Source};

/// What is secret in the spec of a unit that another unit produced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inherited {
    /// Names under `postBuild.substitute`.
    pub variables: Vec<(Str, Secrecy)>,
    /// The secret values in its patches and other fields. They are known only by their text.
    pub texts: Vec<Str>,
}

impl Inherited {
    /// A message about the unit may quote any part of its spec, such as its path.
    pub fn redactor(&self) -> Redactor {
        self.texts.iter().collect()
    }
}

/// The secrets of one unit.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Values that were copied from a Secret or inherited, and what templates made of such values.
    pub(super) texts: Vec<Str>,
    /// Where the keys and values that templates printed came from.
    marks: NodeMarks,
    /// The whole text of each of those keys and values that has a secret part.
    marked_texts: HashSet<Str>,
    has_generated: bool,
    /// Some variable came from a Secret, or is unknown.
    has_hidden_origin: bool,
    /// The keys, in the unit's objects, of variables and values that a unit below puts only into Secrets.
    pub(super) places: HashSet<Span>,
    /// For a release: the keys under its own `spec.values` whose values go only into Secrets.
    pub inline_secrets: Vec<Span>,
    /// Those values, and any others in the unit's definition that its charts put only into Secrets.
    pub inline_secret_texts: Vec<Str>,
    /// The variables that are read only in secret fields.
    bound_for_secrets: OnceLock<HashSet<Str>>,
}

impl Secrets {
    pub fn new(substituted: &Substituted, events: &[Event], inherited: &Inherited) -> Self {
        let mut texts = inherited.texts.clone();
        for event in events {
            if let Event::SecretCopied(text) = event {
                texts.push(text.value.clone());
                texts.extend(substituted.expand(text).map(|expansion| expansion.text.as_ref().into()));
            }
        }
        texts.retain(|text| !text.is_empty());
        let has_hidden_origin = substituted.variables.iter().any(|variable| variable.setting.secrecy != Secrecy::Plain);
        Self { texts, has_hidden_origin, ..Self::default() }
    }

    /// `marks` are the marks of the unit's `manifests`, which templates have printed.
    pub fn set_marks(&mut self, marks: NodeMarks, manifests: &[Manifest]) {
        for (_, text, marks) in marks.iter() {
            self.has_generated |= marks.has_generated();
            if marks.has(&Source::Secret) {
                self.marked_texts.insert(text.clone());
            }
        }
        // Keys are left out. They are often common words, which must not be sought everywhere.
        let mut pending: Vec<_> = manifests.iter().map(|manifest| &manifest.node).collect();
        while let Some(node) = pending.pop().filter(|_| !self.marked_texts.is_empty()) {
            pending.extend(node.children());
            for (range, mark) in marks.of_node(node).into_iter().flat_map(|marks| marks.iter()) {
                let part = node.text().get(range).filter(|part| mark.is_secret() && !is_short(part));
                self.texts.extend(part.filter(|_| mark.recipe().is_none()).map(Str::from));
            }
        }
        self.texts.sort();
        self.texts.dedup();
        self.marks = marks;
    }

    pub fn marks(&self) -> &NodeMarks {
        &self.marks
    }

    /// Whether any key or value of the unit is random or tells the time.
    pub fn has_generated(&self) -> bool {
        self.has_generated
    }

    /// The text of `node` with [`GENERATED`] for each part that is random or tells the time, if it has such a part.
    pub fn generated_pattern(&self, node: &Node) -> Option<Str> {
        self.pattern_at(node.span, &node.as_scalar()?.text)
    }

    pub(super) fn pattern_at(&self, span: Span, text: &Str) -> Option<Str> {
        let marks = self.marks.get(span, text).filter(|marks| marks.has_generated())?;
        let pattern = marks.replace(text.as_bytes(), |_, mark| mark.recipe().map(|_| GENERATED));
        Some(String::from_utf8_lossy(&pattern).as_ref().into())
    }

    /// Whether a secret can be anywhere in the unit's objects other than in the fields that are meant for secrets.
    pub fn can_spread(&self) -> bool {
        self.has_hidden_origin || !self.texts.is_empty() || !self.marked_texts.is_empty()
    }

    /// `text`, unless it holds a secret that is known by its text.
    pub fn screen(&self, text: &str) -> Str {
        if self.marked_texts.contains(text) || self.is_in(text) { MASK } else { text }.into()
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.texts.iter().any(|secret| text.contains(secret.as_str()))
    }

    /// Whether the scalar `node` holds a secret, by its text or by its marks.
    pub(super) fn is_in_node(&self, node: &Node) -> bool {
        self.is_in(node.text()) || self.marks.of_node(node).is_some_and(|marks| marks.has(&Source::Secret))
    }

    /// Hides the values of the entries whose keys are written at `keys`.
    pub fn hide_entries(&mut self, keys: impl IntoIterator<Item = Span>) {
        self.places.extend(keys.into_iter().filter(|key| !key.is_none()));
        self.bound_for_secrets.take();
    }

    /// Judges a variable by its origin and by its destination. `substituted` and `manifests` are those of this unit.
    pub fn of_variable(&self, variable: &Variable, substituted: &Substituted, manifests: &[Manifest]) -> Secrecy {
        let bound = self.bound_for_secrets.get_or_init(|| self.find_bound(substituted, manifests));
        match variable.setting.secrecy {
            Secrecy::Plain if bound.contains(&variable.setting.name) => Secrecy::Secret,
            secrecy => secrecy,
        }
    }

    /// Finds the variables that go only into secret fields. A variable that some plain field shows is not secret, even
    /// if a Secret has it too.
    fn find_bound(&self, substituted: &Substituted, manifests: &[Manifest]) -> HashSet<Str> {
        let (mut in_secrets, mut elsewhere) = (HashSet::default(), HashSet::default());
        let changed = manifests.iter().filter(|manifest| manifest.unsubstituted.is_some());
        let (likely, others): (Vec<_>, Vec<_>) = changed
            .partition(|manifest| !self.places.is_empty() || fields::may_hold_secret(&manifest.node, &manifest.text));
        for manifests in [likely, others] {
            for view in manifests.into_iter().map(|manifest| View::new(self, substituted, manifest)) {
                for change in view.changes() {
                    let is_secret = !change.is_key && view.is_in_secret_field(change.node);
                    let names = if is_secret { &mut in_secrets } else { &mut elsewhere };
                    names.extend(substituted.read_by(&change.written).into_iter().map(|(name, _)| Str::from(name)));
                }
            }
            if in_secrets.is_empty() {
                break;
            }
        }
        &in_secrets - &elsewhere
    }

    /// The values that came from Secrets, for callers that have to seek them by their text.
    pub fn values<'a>(&'a self, substituted: &'a Substituted) -> impl Iterator<Item = &'a Str> {
        let secret = substituted.used_variables().filter(|variable| variable.setting.secrecy == Secrecy::Secret);
        secret.map(|variable| &variable.value).chain(&self.texts)
    }
}
