//! What the marks in a chart's output say of a release's objects and values.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Release;
use super::installation::{Installation, Printed};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Span, Str};
use crate::data::kube::Manifest;
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::helm::{Role, SchemaValidation};
use crate::engines::secrecy::{self, Redactor};
use crate::engines::template::marks::{NodeMarks, Source};
use crate::files::environment::Environment;

impl Release {
    /// The marks of the keys and values of `manifests`, which are this release's finished objects.
    pub fn marks_of(&self, manifests: &[Manifest]) -> NodeMarks {
        let mut found = NodeMarks::default();
        for (document, start) in self.documents().filter(|(document, _)| !document.marks.is_empty()) {
            // The engine has parsed this text already, so it cannot fail.
            if let Ok(tree) = yaml::parse_first(&document.text, start, Dialect::Config) {
                found.extend(NodeMarks::of_parsed(&document.text, &document.marks, &tree));
            }
        }
        found.follow_changes(manifests.iter().map(|manifest| &manifest.node));
        found
    }

    /// Masks an error about the chart's output, which may quote any part of it.
    pub(super) fn redact(&self, error: &mut Diagnostic) {
        let printed = self.documents().flat_map(|(document, _)| document.marks.secret_parts(document.text.as_bytes()));
        let mut redactor = Redactor::from_iter(printed);
        redactor.add_all(&self.installation.values.redactor());
        redactor.diagnostic(error);
    }

    /// The places of the keys under `spec.values` whose values go only into Secrets.
    pub fn inline_secrets(&self, environment: &Environment) -> Vec<Span> {
        fn add_keys(node: &Node, key: Span, secrets: &BTreeSet<Str>, keys: &mut Vec<Span>) {
            if secrets.contains(node.text()) {
                keys.push(key);
            }
            node.items().iter().for_each(|item| add_keys(item, key, secrets, keys));
            node.entries().iter().for_each(|entry| add_keys(&entry.value, entry.key_span, secrets, keys));
        }
        let mut keys = Vec::new();
        add_keys(&self.installation.values.inline.node, Span::NONE, self.values_for_secrets(environment), &mut keys);
        keys
    }

    /// The inline values that go only into Secrets. Another thread may look for them at the same time, since waiting
    /// for it could deadlock.
    pub fn values_for_secrets(&self, environment: &Environment) -> &BTreeSet<Str> {
        self.printed.values_for_secrets.get().unwrap_or_else(|| {
            let found = self.follow_inline_values(environment);
            self.printed.values_for_secrets.get_or_init(|| found)
        })
    }

    /// Marks on every value would slow each release down. So the inline values are marked in a run of their own, which
    /// is made only if the chart has printed a Secret.
    fn follow_inline_values(&self, environment: &Environment) -> BTreeSet<Str> {
        let may_print_secret = self.documents().any(|(document, _)| secrecy::may_print_secret(&document.text));
        let given = &self.installation.values;
        if !may_print_secret || given.inline.node.is_empty() && given.flags.is_empty() {
            return BTreeSet::new();
        }
        let (mut shown, mut has_secret_field) = (HashSet::default(), false);
        for (_, tree) in parse(&self.printed) {
            secrecy::for_each_field(&tree, &mut |_, text, visibility| match visibility {
                secrecy::Visibility::Hidden => has_secret_field = true,
                secrecy::Visibility::Shown => shown.extend([text.clone()]),
            });
        }
        let (mut values, mut follows_any) = (given.clone(), false);
        for layer in values.flags.iter_mut().chain([&mut values.inline]) {
            follows_any |= layer.follow_values(|text| !shown.contains(text));
        }
        if !has_secret_field || !follows_any {
            return BTreeSet::new();
        }
        let followed =
            Installation { values, schema_validation: SchemaValidation::Skipped, ..self.installation.clone() };
        followed
            .print(environment, &Account::default())
            .map(|printed| inputs_in_secrets_only(&printed))
            .unwrap_or_default()
    }
}

/// Each document that a template printed, with the marks of its nodes.
fn parse(printed: &Printed) -> impl Iterator<Item = (NodeMarks, Node)> {
    printed.documents.iter().filter(|document| document.role != Role::Crd).filter_map(|document| {
        let tree = yaml::parse_first(&document.text, Span::NONE, Dialect::Config).ok()?;
        Some((NodeMarks::of_parsed(&document.text, &document.marks, &tree), tree))
    })
}

/// A value counts as shown where a plain field spells it out. A checksum of a Secret does not show its values.
fn inputs_in_secrets_only(printed: &Printed) -> BTreeSet<Str> {
    let (mut hidden, mut shown) = (BTreeSet::new(), BTreeSet::new());
    for (marks, tree) in parse(printed) {
        secrecy::for_each_field(&tree, &mut |span, text, visibility| {
            let marks = marks.get(span, text).into_iter().flat_map(|marks| marks.iter());
            for source in marks.flat_map(|(_, mark)| mark.sources()) {
                let Source::Input(value) = source else { continue };
                if visibility == secrecy::Visibility::Hidden {
                    hidden.insert(value.clone());
                } else if text.contains(value.as_str()) {
                    shown.insert(value.clone());
                }
            }
        });
    }
    &hidden - &shown
}
