//! Finds what became of a secret or of chance, whatever functions it went through: the templates run again with that
//! input changed, and the fields that differ depend on it.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;

use super::{Installation, Layers, Release};
use crate::diag::{Diagnostic, Span, Str};
use crate::environment::Environment;
use crate::flux::unknown::{self, Unknown};
use crate::helm::{Role, SchemaValidation};
use crate::kube::Manifest;
use crate::secrecy::Generated;
use crate::template::Entropy;
use crate::yaml::{self, Data, Dialect, Node};

/// How the output of a second run differs.
#[derive(Default)]
pub(super) struct Differences {
    /// By the place of a key or a value in the real output: its text there, and in the second run.
    pub texts: HashMap<Span, (Str, Str)>,
    /// The second run lacks some object, key or item.
    pub is_reshaped: bool,
}

impl Release {
    /// The values that are random or tell the time.
    pub fn generated(&self, environment: &Environment) -> Generated {
        let mut generated = Generated::default();
        if !self.printed.dependence.uses_entropy {
            return generated;
        }
        // Fixed runs, so that which part counts as generated does not itself depend on chance. Of only two, the random
        // words would too often start or end alike.
        let (one, other) = (Entropy::FIXED, Entropy::OTHER);
        let runs = [one, other, one.for_part(&[]), other.for_part(&[])].map(|entropy| {
            let entropy = entropy.for_part(&[&self.namespace, &self.name]);
            let is_real_run = entropy == self.installation.entropy;
            let found =
                if is_real_run { None } else { self.probe(self.installation.values.clone(), entropy, environment) };
            found.unwrap_or_default().texts
        });
        let places: HashMap<_, _> = runs.iter().flatten().map(|(span, (real, _))| (span, real)).collect();
        for (span, real) in places {
            generated.add(
                *span,
                real,
                &runs.each_ref().map(|run| run.get(span).map_or(real, |(_, text)| text).as_str()),
            );
        }
        generated
    }

    /// Masks what a function made of the stand-in for a value that only the cluster has, such as its base64.
    pub fn mask_unknown(&self, manifests: &mut [Manifest], environment: &Environment) -> Result<(), Diagnostic> {
        if self.installation.values.unknown_places().is_empty() {
            return Ok(());
        }
        let values = self.installation.values.varied(|_, node| node.text().replace("-masked-", "-hidden-").into());
        let mut found = self.probe(values, self.installation.entropy, environment).unwrap_or_default().texts;
        found.retain(|_, (real, _)| !unknown::is_in(real));
        for manifest in manifests.iter_mut().filter(|_| !found.is_empty()) {
            let encoded =
                Vec::from_iter(manifest.node.get("data").into_iter().flat_map(Node::children).map(|it| it.span));
            let (is_secret, mask) = (manifest.id.is_secret(), Unknown::MadeInCluster.mask());
            manifest.node.for_each_mut(&mut |node| {
                if found.get(&node.span).is_some_and(|(real, _)| real == node.text()) {
                    let is_encoded = is_secret && encoded.contains(&node.span);
                    *node =
                        Node::string(if is_encoded { BASE64_STANDARD.encode(mask) } else { mask.into() }, node.span);
                }
            });
            manifest.reprint()?;
        }
        Ok(())
    }

    /// `None` if the templates refuse these values.
    pub(super) fn probe(&self, values: Layers, entropy: Entropy, environment: &Environment) -> Option<Differences> {
        self.compare_with(Installation { values, entropy, ..self.installation.clone() }, environment)
    }

    pub(super) fn compare_with(&self, other: Installation, environment: &Environment) -> Option<Differences> {
        let printed = Installation { schema_validation: SchemaValidation::Skipped, ..other }.print(environment).ok()?;
        let mut others = HashMap::<_, Vec<_>>::default();
        printed.documents.iter().rev().for_each(|other| others.entry(&other.source).or_default().push(&other.text));
        let mut differences = Differences::default();
        for (document, start) in self.documents().filter(|(document, _)| document.role != Role::Crd) {
            let parse = |text: &str| yaml::parse_first(text, start, Dialect::Config).ok();
            match others.get_mut(&document.source).and_then(Vec::pop) {
                Some(other) if *other == document.text => {}
                Some(other) => differences.compare(&parse(&document.text)?, &parse(other)?),
                None => differences.is_reshaped = true,
            }
        }
        Some(differences)
    }
}

impl Differences {
    fn compare(&mut self, real: &Node, other: &Node) {
        match (&real.data, &other.data) {
            (Data::Scalar(one), Data::Scalar(two)) => self.compare_texts(real.span, &one.text, &two.text),
            (Data::List(one), Data::List(two)) if one.len() == two.len() => {
                one.iter().zip(two.iter()).for_each(|(one, two)| self.compare(one, two));
            }
            (Data::Map(one), Data::Map(two)) => {
                let mut renamed = two.iter().filter(|entry| one.len() == two.len() && one.get(&entry.key).is_none());
                for entry in one.iter() {
                    match two.entry(&entry.key).or_else(|| renamed.next()) {
                        Some(twin) => {
                            self.compare_texts(entry.key_span, &entry.key, &twin.key);
                            self.compare(&entry.value, &twin.value);
                        }
                        None => self.is_reshaped = true,
                    }
                }
            }
            _ => self.is_reshaped = true,
        }
    }

    fn compare_texts(&mut self, span: Span, real: &Str, other: &Str) {
        if real != other {
            self.texts.insert(span, (real.clone(), other.clone()));
        }
    }
}
