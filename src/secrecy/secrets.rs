//! Which of one unit's variables and texts are secret.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::tokenize::SHORTEST_SOUGHT;
use super::{Derived, Generated, View, fields};
use crate::diag::{Diagnostic, MASK, Span, Str};
use crate::flux::{Secrecy, Substituted, Variable};
use crate::kube::Manifest;
use crate::kustomize::Event;
use crate::remote::mask_words;

/// What is secret in the spec of a unit that another unit produced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inherited {
    /// Names under `postBuild.substitute`.
    pub variables: Vec<(Str, Secrecy)>,
    /// Values in its patches and other fields, which only their text tells.
    pub texts: Vec<Str>,
}

impl Inherited {
    /// A message about the unit may quote any part of its spec, such as its path.
    pub fn hide_in(&self, diagnostic: &mut Diagnostic) {
        let mut secrets: Vec<_> = self.texts.iter().filter(|text| !text.is_empty()).map(Str::to_string).collect();
        // One may hold another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let (long, short) = secrets.split_at(secrets.partition_point(|secret| secret.len() >= SHORTEST_SOUGHT));
        let diagnostic = &mut **diagnostic;
        let labels = diagnostic.related.iter_mut().map(|(_, label)| label);
        for text in [&mut diagnostic.message].into_iter().chain(&mut diagnostic.help).chain(labels) {
            *text = mask_words(&long.iter().fold(text.clone(), |text, secret| text.replace(secret, MASK)), short);
        }
    }
}

/// The secrets of one unit.
#[derive(Default)]
pub struct Secrets {
    /// Values that were copied from a Secret or inherited.
    pub(super) texts: Vec<Str>,
    /// Whole values that a chart made of a secret.
    pub(super) derived: HashSet<Str>,
    pub generated: Generated,
    /// Some variable came from a Secret, or is unknown.
    has_hidden_origin: bool,
    /// The keys, in the unit's objects, of variables that a unit below puts only into Secrets.
    pub(super) places: HashSet<Span>,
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

    pub fn add_derived(&mut self, Derived { parts, wholes }: Derived) {
        self.texts.extend(parts);
        // Children compare what they inherit.
        self.texts.sort();
        self.derived = wholes;
    }

    /// Whether a secret can be anywhere in the unit's objects but in the fields that are made for one.
    pub fn can_spread(&self) -> bool {
        self.has_hidden_origin || !self.texts.is_empty() || !self.derived.is_empty()
    }

    /// `text`, unless it holds a value that was copied or inherited.
    pub fn screen(&self, text: &str) -> Str {
        if self.is_in(text) { MASK } else { text }.into()
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.derived.contains(text) || self.texts.iter().any(|secret| text.contains(secret.as_str()))
    }

    /// Hides the values of the entries whose keys are written at `keys`.
    pub fn hide_entries(&mut self, keys: impl IntoIterator<Item = Span>) {
        self.places.extend(keys.into_iter().filter(|key| !key.is_none()));
        self.bound_for_secrets.take();
    }

    /// By origin and by destination. `substituted` and `manifests` are those of this unit.
    pub fn of_variable(&self, variable: &Variable, substituted: &Substituted, manifests: &[Manifest]) -> Secrecy {
        let bound = self.bound_for_secrets.get_or_init(|| self.find_bound(substituted, manifests));
        match variable.setting.secrecy {
            Secrecy::Plain if bound.contains(&variable.setting.name) => Secrecy::Secret,
            secrecy => secrecy,
        }
    }

    /// A variable that some plain field shows is no secret, though a Secret has it too.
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

    /// The values that came from Secrets, to be sought where no trace leads.
    pub fn values<'a>(&'a self, substituted: &'a Substituted) -> impl Iterator<Item = &'a Str> {
        let secret = substituted.used_variables().filter(|variable| variable.setting.secrecy == Secrecy::Secret);
        secret.map(|variable| &variable.value).chain(&self.texts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_loses_each_inherited_secret_whole_and_nothing_else() {
        let inherited =
            Inherited { texts: ["", "hunter2", "hunter2-tail", "pin"].map(Str::from).into(), ..Inherited::default() };
        let mut error = Diagnostic::general("cannot read `x/hunter2-tail/pin`: it is not pinned");
        inherited.hide_in(&mut error);
        assert_eq!(error.message, "cannot read `x/***/***`: it is not pinned");
    }
}
