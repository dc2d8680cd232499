//! Finds what became of a secret or of chance, whatever functions it went through: the templates run again with that
//! input changed, and the fields that differ depend on it.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;

use super::{Installation, Layers, Release};
use crate::diag::{Diagnostic, MASK, Span, Str};
use crate::environment::Environment;
use crate::flux::unknown::{self, Unknown};
use crate::helm::{Role, SchemaValidation};
use crate::kube::Manifest;
use crate::secrecy::{Derived, Generated};
use crate::template::Entropy;
use crate::yaml::{self, Data, Dialect, Node};

/// Each costs a run of the templates.
const MOST_SINGLE_PROBES: usize = 200;

/// How the output of a second run differs.
#[derive(Default)]
struct Differences {
    /// By the place of a key or a value in the real output: its text there, and in the second run.
    texts: HashMap<Span, (Str, Str)>,
    /// The second run lacks some object, key or item.
    is_reshaped: bool,
}

impl Installation {
    /// The secret texts among the values.
    pub(super) fn secrets(&self) -> BTreeSet<Str> {
        self.values.scalars().into_iter().flat_map(|(layer, node)| layer.secrets_in(node)).collect()
    }

    /// A template can put any value into its error.
    pub fn without_secrets(&self, mut error: Diagnostic) -> Diagnostic {
        const SHORTEST: usize = 4;
        let mut forms: Vec<_> =
            self.secrets().iter().flat_map(spellings).filter(|form| form.len() >= SHORTEST).collect();
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        let mask = |text: &str| forms.iter().fold(text.to_owned(), |text, form| text.replace(form.as_str(), MASK));
        (error.message, error.help) = (mask(&error.message), error.help.as_deref().map(mask));
        error
    }
}

impl Release {
    /// The secret values, and all that the templates made of them.
    pub fn derived_secrets(&self, environment: &Environment) -> Derived {
        let (secrets, mut derived) = (self.installation.secrets(), Derived::default());
        if secrets.is_empty() {
            return derived;
        }
        secrets.iter().flat_map(spellings).for_each(|form| derived.add_value(&form));
        let probe = |chosen: Option<&Str>, change: fn(&str) -> Str| {
            let values = self.installation.values.varied(|layer, node| {
                let found = layer.secrets_in(node).into_iter().filter(|secret| chosen.is_none_or(|it| it == secret));
                found.fold(node.text().into(), |text: Str, secret| text.replace(&secret, &change(&secret)))
            });
            self.probe(values, self.installation.entropy, environment)
        };
        match probe(None, scrambled).filter(|found| !found.is_reshaped) {
            Some(found) => found.texts.values().for_each(|(real, other)| derived.add_difference(real, other)),
            // Some value steers the templates, and would hide what became of the others.
            None => {
                for secret in secrets.iter().take(MOST_SINGLE_PROBES) {
                    let found = probe(Some(secret), scrambled).filter(|found| !found.is_reshaped);
                    let found = found.or_else(|| probe(Some(secret), with_other_end)).unwrap_or_default();
                    found.texts.values().for_each(|(real, _)| derived.add_whole(real));
                    derived.add_whole(secret);
                }
            }
        }
        derived
    }

    /// The values that are random or tell the time.
    pub fn generated(&self, environment: &Environment) -> Generated {
        let mut generated = Generated::default();
        if !self.printed.dependence.uses_entropy {
            return generated;
        }
        // Two fixed runs, so that which part counts as generated does not itself depend on chance.
        let [one, other] = [Entropy::FIXED, Entropy::OTHER].map(|entropy| {
            let entropy = entropy.for_part(&[&self.namespace, &self.name]);
            let is_real_run = entropy == self.installation.entropy;
            let found =
                if is_real_run { None } else { self.probe(self.installation.values.clone(), entropy, environment) };
            found.unwrap_or_default().texts
        });
        for (span, (real, _)) in one.iter().chain(&other) {
            generated.add(*span, real, [&one, &other].map(|run| run.get(span).map_or(real, |(_, text)| text).as_str()));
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
    fn probe(&self, values: Layers, entropy: Entropy, environment: &Environment) -> Option<Differences> {
        let schema_validation = SchemaValidation::Skipped;
        let printed =
            Installation { values, entropy, schema_validation, ..self.installation.clone() }.print(environment).ok()?;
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

/// The forms in which a secret is sought even where no probe leads.
fn spellings(secret: &Str) -> impl Iterator<Item = Str> + use<> {
    let decoded = BASE64_STANDARD.decode(secret.as_bytes()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    [secret.trim().into(), BASE64_STANDARD.encode(secret.as_bytes())].into_iter().chain(decoded).map(Str::from)
}

/// Each letter and digit gives way to the next, so that the text keeps its form.
fn scrambled(text: &str) -> Str {
    let next = |c: char| match c {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        _ if c.is_ascii_alphanumeric() => char::from(c as u8 + 1),
        _ if c.is_ascii() => c,
        _ => 'x',
    };
    match text.chars().map(next).collect::<Str>() {
        same if same == text => same + "x",
        other => other,
    }
}

/// A smaller change, for a value that the templates parse.
fn with_other_end(text: &str) -> Str {
    let last = text.rfind(|c: char| c.is_ascii_alphanumeric());
    last.map_or_else(
        || scrambled(text),
        |at| [&text[..at], &scrambled(&text[at..=at]), &text[at + 1..]].concat().into(),
    )
}
