//! Replaces each secret value in an object by a token.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::pairing::Object;
use super::token;
use crate::diag::{Diagnostic, Result, Span, Str};
use crate::flux::{self, sops};
use crate::kube::{LAST_APPLIED, Manifest};
use crate::subst;
use crate::yaml::{self, Dialect, Entry, Node, Quote, Scalar, Tag, Trip};

/// A shorter value, such as `true`, is masked where it is substituted but not wherever else it occurs.
const SHORTEST_SOUGHT: usize = 6;

/// The values that either side substituted from a Secret.
pub struct Secrets {
    values: BTreeSet<Str>,
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub fn new(values: BTreeSet<Str>) -> Result<Self> {
        let sought: Vec<_> = values.iter().filter(|value| value.trim().len() >= SHORTEST_SOUGHT).collect();
        let build = || {
            let patterns = sought.iter().map(|value| value.trim());
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns)
        };
        let finder = (!sought.is_empty()).then(build).transpose();
        let finder = finder.map_err(|_| Diagnostic::general("there are too many secret values to mask"))?;
        Ok(Self { values, finder })
    }

    /// Catches a value that came by another way: through a parent's patch, or as a literal on the other side.
    pub fn in_text(&self, text: &str) -> Option<String> {
        let finder = self.finder.as_ref().filter(|finder| finder.is_match(text))?;
        let mut hidden = String::new();
        finder.replace_all_with(text, &mut hidden, |_, value, out| {
            out.push_str(&token::of(value));
            true
        });
        Some(hidden)
    }

    /// The object, settled, with tokens.
    pub fn hide(&self, object: Object) -> Node {
        let Manifest { id, node: real, .. } = object.manifest;
        let mut node = self.substituted_again(object).unwrap_or_else(|| real.clone());
        let known = &object.rendered.secret_texts;
        if self.finder.is_some() || !known.is_empty() {
            let fields = node.ensure_map(&[]).items_mut().iter_mut();
            for field in fields.filter(|field| field.key != "apiVersion" && field.key != "kind") {
                self.hide_known_values(&mut field.value, known);
            }
        }
        if id.is_secret() {
            hide_data(&mut node, real);
        }
        node
    }

    /// `own` are known to have been put into this unit's objects, so they are sought however short they are.
    fn hide_known_values(&self, node: &mut Node, own: &[Str]) {
        node.for_each_mut(&mut |node| {
            let whole =
                || own.iter().any(|secret| node.text().contains(secret.as_str())).then(|| token::of(node.text()));
            if let Some(hidden) = self.in_text(node.text()).or_else(whole) {
                *node = string(hidden);
            }
        });
    }

    /// Repeats the substitution with a token for each expression that reads a secret. `None` if none does.
    fn substituted_again(&self, Object { rendered, manifest }: Object) -> Option<Node> {
        let (template, variables) = (manifest.unsubstituted.as_ref()?, &rendered.variables);
        // A parent may have handed a secret down as a plain variable.
        let is_handed_down =
            |value: &Str| rendered.parent.is_some() && !value.is_empty() && self.values.contains(value);
        let secret =
            |name: &str| variables.get(name).filter(|found| found.setting.is_secret || is_handed_down(&found.value));
        rendered.used.iter().find_map(|name| secret(name))?;
        let printed = yaml::emit(template);
        let expansion = subst::expand(&printed, rendered.unit.syntax, &|name| variables.value(name)).ok()?;
        let (mut text, mut copied, mut uses) = (String::new(), 0, expansion.uses.iter().peekable());
        for (source, result) in &expansion.replaced {
            let inside = std::iter::from_fn(|| uses.next_if(|reading| reading.expression.end <= source.end));
            let secrets: Vec<_> = inside.filter_map(|reading| secret(&printed[reading.name.clone()])).collect();
            if !secrets.is_empty() {
                // Every encrypted value is substituted as the same word, so its ciphertext has to count.
                let encrypted = secrets.iter().filter(|secret| secret.setting.is_encrypted);
                let mut value = expansion.text.as_bytes()[result.clone()].to_vec();
                value.extend(encrypted.flat_map(|secret| secret.setting.given.bytes()));
                text.push_str(&String::from_utf8_lossy(&expansion.text.as_bytes()[copied..result.start]));
                text.push_str(&token::of(value));
                copied = result.end;
            }
        }
        if text.is_empty() {
            return None;
        }
        text.push_str(&String::from_utf8_lossy(&expansion.text.as_bytes()[copied..]));
        let reread = || -> Option<Node> {
            let node =
                yaml::parse_first(&text, Span::NONE, Dialect::Config).ok().filter(|node| node.as_map().is_some())?;
            let mut again = Manifest { node, ..manifest.clone() };
            yaml::settle(&mut again.node, Trip::Json).and_then(|()| again.reprint()).ok()?;
            flux::add_common_metadata(&mut again, &rendered.unit.spec.common_metadata).ok()?;
            Some(again.node)
        };
        // The YAML needs some quote or bracket of a secret value. So the placeholders stay.
        Some(reread().unwrap_or_else(|| {
            let mut node = template.clone();
            node.ensure_map(&[]).put(Entry::with_string_key("(substituted)", string(token::of(&expansion.text[..]))));
            node
        }))
    }
}

fn string(text: String) -> Node {
    let mut node = Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), Span::NONE);
    // This picks the quotes. If it fails, double quotes can print any text.
    yaml::settle(&mut node, Trip::Output).ok();
    node
}

/// A token stands for the decoded value, so that `data` and `stringData` compare.
fn hide_data(secret: &mut Node, real: &Node) {
    let root = secret.ensure_map(&[]);
    // It changes with every edit of the file, and is never applied.
    root.remove("sops");
    for field in ["data", "stringData"] {
        let Some(values) = root.get_mut(field).filter(|values| !values.is_empty()) else { continue };
        let Some(map) = values.as_map_mut() else {
            *values = string(token::of(yaml::emit(values)));
            continue;
        };
        let real = real.get(field).and_then(Node::as_map).map(yaml::Map::index);
        for entry in map.items_mut() {
            let known = real.as_ref().and_then(|real| real.get(&entry.key));
            let value = known.filter(|value| !value.text().contains(sops::MASK)).unwrap_or(&entry.value);
            let text = value.as_str().map_or_else(|| yaml::emit(value), String::from);
            let decoded = (field == "data").then(|| BASE64_STANDARD.decode(text.replace('\n', "")).ok()).flatten();
            entry.value = string(token::of(decoded.unwrap_or(text.into_bytes())));
        }
    }
    if let Some(copy) =
        root.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations")?.get_mut(LAST_APPLIED))
    {
        *copy = string(token::of(yaml::emit(copy)));
    }
}
