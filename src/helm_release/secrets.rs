//! Follows secret values through the templates, by probes in which they are changed.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::probes::Differences;
use super::{Installation, Release};
use crate::diag::{Diagnostic, MASK, Str};
use crate::environment::Environment;
use crate::helm::{Package, Role};
use crate::kube::Id;
use crate::secrecy::Derived;
use crate::yaml::{self, Dialect, Node};

/// Each costs a run of the templates.
const MOST_PROBES: usize = 256;
/// A shorter value that cannot be changed is a setting, such as a number of replicas.
const SHORTEST_CREDENTIAL: usize = 6;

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
        let secrets = Vec::from_iter(self.installation.secrets());
        let mut search = Search { release: self, environment, derived: Derived::default(), probes_left: MOST_PROBES };
        if secrets.is_empty() {
            return search.derived;
        }
        secrets.iter().flat_map(spellings).for_each(|form| search.derived.add_value(&form));
        match search.probe(&secrets, scrambled).filter(|found| !found.is_reshaped) {
            Some(found) => found.texts.values().for_each(|(real, other)| search.derived.add_difference(real, other)),
            None => {
                secrets.iter().for_each(|secret| search.derived.add_whole(secret));
                if !search.follow_apart(&secrets) || search.probes_left == 0 {
                    search.hide_all_values();
                }
            }
        }
        search.derived
    }
}

/// A value that steers the templates would hide what became of the others, and its steering part what became of the
/// rest of it. So what cannot be changed at once is changed by halves. One such probe shows only some of what is secret
/// in a field, so the field is hidden as a whole.
struct Search<'a> {
    release: &'a Release,
    environment: &'a Environment,
    derived: Derived,
    probes_left: usize,
}

impl Search<'_> {
    /// `secrets` are sorted.
    fn probe(&mut self, secrets: &[Str], change: impl Fn(&str) -> Str) -> Option<Differences> {
        self.probes_left = self.probes_left.checked_sub(1)?;
        let installation = &self.release.installation;
        let values = installation.values.varied(|layer, node| {
            let found = layer.secrets_in(node).into_iter().filter(|secret| secrets.binary_search(secret).is_ok());
            found.fold(node.text().into(), |text: Str, secret| text.replace(&secret, &change(&secret)))
        });
        self.release.probe(values, installation.entropy, self.environment)
    }

    /// Whether the probe has a counterpart of each field.
    fn hide(&mut self, found: Option<Differences>) -> bool {
        let Some(found) = found else { return false };
        found.texts.values().for_each(|(real, _)| self.derived.add_whole(real));
        !found.is_reshaped
    }

    /// `false` if there is no telling what became of one of `secrets`.
    fn follow_apart(&mut self, secrets: &[Str]) -> bool {
        if let [secret] = secrets {
            return self.follow_one(secret);
        }
        let (first, second) = secrets.split_at(secrets.len() / 2);
        [first, second].into_iter().all(|half| {
            let found = if half.len() > 1 { self.probe(half, scrambled) } else { None };
            self.hide(found.filter(|found| !found.is_reshaped)) || self.follow_apart(half)
        })
    }

    fn follow_one(&mut self, secret: &Str) -> bool {
        let found = self.probe(std::slice::from_ref(secret), scrambled);
        self.hide(found)
            || is_quoted_in(&self.release.installation.chart.chart.root, secret)
            || self.follow_halves(secret, 0..secret.len())
            || secret.len() < SHORTEST_CREDENTIAL
    }

    /// Whether any of `part` could be changed.
    fn follow_halves(&mut self, secret: &Str, part: Range<usize>) -> bool {
        let letters = Vec::from_iter(secret[part.clone()].match_indices(char::is_alphanumeric).map(|(at, _)| at));
        if letters.len() < 2 || self.probes_left == 0 {
            return false;
        }
        let middle = part.start + letters[letters.len() / 2];
        let followed = [part.start..middle, middle..part.end].map(|half| {
            let change =
                |text: &str| [&text[..half.start], &scrambled(&text[half.clone()]), &text[half.end..]].concat();
            let found = self.probe(std::slice::from_ref(secret), |text| change(text).into());
            self.hide(found) || self.follow_halves(secret, half)
        });
        followed.contains(&true)
    }

    /// All but those that say which object it is.
    fn hide_all_values(&mut self) {
        let documents = self.release.documents().filter(|(document, _)| document.role != Role::Crd);
        let objects = documents.filter_map(|(it, start)| yaml::parse_first(&it.text, start, Dialect::Config).ok());
        let objects = Vec::from_iter(objects);
        let ids = objects.iter().map(Id::of).flat_map(|id| [id.api_version, id.kind, id.name, id.namespace]);
        let shown = BTreeSet::from_iter(ids.chain(["", "true", "false"].map(Str::from)));
        let mut pending: Vec<&Node> = objects.iter().collect();
        while let Some(node) = pending.pop() {
            pending.extend(node.children());
            if !shown.contains(node.text()) {
                self.derived.add_whole(&node.text().into());
            }
        }
    }
}

/// A word that the templates compare a value with is no secret from those who can read them.
fn is_quoted_in(package: &Package, secret: &str) -> bool {
    let quoted = format!("\"{}\"", secret.to_lowercase());
    package.templates.iter().any(|file| file.text().to_lowercase().contains(&quoted))
        || package.subcharts.iter().any(|subchart| is_quoted_in(subchart, secret))
}

/// The forms in which a secret is sought even where no probe leads.
fn spellings(secret: &Str) -> impl Iterator<Item = Str> + use<> {
    let decoded = BASE64_STANDARD.decode(secret.as_bytes()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    [secret.trim().into(), BASE64_STANDARD.encode(secret.as_bytes())].into_iter().chain(decoded).map(Str::from)
}

/// Each letter and digit gives way to the next, so that the text keeps its form. Hexadecimal stays so.
fn scrambled(text: &str) -> Str {
    let next = |c: char| match c {
        'f' => 'a',
        'F' => 'A',
        'z' => 'g',
        'Z' => 'G',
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
