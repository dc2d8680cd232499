//! Replaces each secret value in an object by a token, so that two versions can be compared and printed.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::fields::is_secret_like;
use super::{View, token};
use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::base::redactor::is_short;
use crate::data::yaml::{self, Data, Entry, Node, Quote, Scalar, Tag, Trip};
use crate::engines::flux::{Change, Secrecy, Variable, sops, unknown};

/// Makes the tokens for both sides of a comparison.
pub struct Tokenizer {
    finder: Option<AhoCorasick>,
}

impl Tokenizer {
    /// `values` came from Secrets on either side. They are searched for everywhere, since the other side may have them
    /// as plain text.
    pub fn new<'a>(values: impl Iterator<Item = &'a Str>) -> Result<Self> {
        let sought: BTreeSet<_> = values.map(|value| value.trim()).filter(|value| !is_short(value)).collect();
        if sought.is_empty() {
            return Ok(Self { finder: None });
        }
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(sought);
        Ok(Self { finder: Some(finder.map_err(|_| Diagnostic::general("there are too many secret values to mask"))?) })
    }

    /// `text` with a token for each value that is sought. `None` if it has none.
    pub fn in_text(&self, text: &str) -> Option<String> {
        let finder = self.finder.as_ref().filter(|finder| finder.is_match(text))?;
        let mut hidden = String::new();
        finder.replace_all_with(text, &mut hidden, |_, value, out| {
            out.push_str(&token::of(value));
            true
        });
        Some(hidden)
    }

    /// The versions of one object, with tokens. A field that is secret in one is hidden in both.
    pub fn pair(&self, versions: [Option<View>; 2]) -> [Option<Node>; 2] {
        let mut trees = versions.each_ref().map(|view| view.as_ref().map(|view| self.object(view)));
        if let ([Some(old), Some(new)], [Some(before), Some(after)]) = (&mut trees, &versions) {
            if before.secrets.can_spread() && after.secrets.can_spread() {
                self.tell_unknowns_apart([before, after], [before.root, after.root], [old, new]);
            }
            hide_counterparts(old, new);
            hide_counterparts(new, old);
        }
        for (tree, view) in trees.iter_mut().flatten().zip(versions.iter().flatten()) {
            if is_secret_like(view.root) || sops::has_envelope(view.root) {
                // The `sops` field changes with every edit of the file, and is never applied.
                tree.ensure_map(&[]).remove("sops");
            }
        }
        trees
    }

    /// All unknown values look alike. Where only the placeholder of such a value changed, each side shows the
    /// placeholder as written.
    fn tell_unknowns_apart(&self, views: [&View; 2], [old, new]: [&Node; 2], shown: [&mut Node; 2]) {
        let [old_shown, new_shown] = shown;
        if let (Some(before), Some(after)) = (views[0].hidden_change(old), views[1].hidden_change(new)) {
            let is_other = unknown_expressions(views[0], before) != unknown_expressions(views[1], after);
            if is_other && old_shown.text() == new_shown.text() {
                for (view, change, shown) in [(views[0], before, old_shown), (views[1], after, new_shown)] {
                    let written = change.written.as_str();
                    let is_secret = token::is_token(shown.text()) || view.secrets.is_in(written);
                    *shown = string(if is_secret {
                        token::of(written)
                    } else {
                        self.in_text(written).unwrap_or(written.into())
                    });
                }
            }
        } else if let (Some(olds), Some(news)) = (old_shown.as_list_mut(), new_shown.as_list_mut()) {
            let shown = olds.items_mut().iter_mut().zip(news.items_mut());
            for ((old, new), (old_shown, new_shown)) in old.items().iter().zip(new.items()).zip(shown) {
                self.tell_unknowns_apart(views, [old, new], [old_shown, new_shown]);
            }
        } else if let (Some(olds), Some(news)) = (old_shown.as_map_mut(), new_shown.as_map_mut()) {
            // Entries are paired by position, since a key may have become a token.
            let (Some(keys), olds) = (old.as_map().map(|map| map.index()), olds.items_mut()) else { return };
            for (entry, new_shown) in new.entries().iter().zip(news.items_mut()) {
                if let Some(at) = keys.position(&entry.key)
                    && let Some(old_shown) = olds.get_mut(at)
                {
                    let nodes = [&old.entries()[at].value, &entry.value];
                    self.tell_unknowns_apart(views, nodes, [&mut old_shown.value, &mut new_shown.value]);
                }
            }
        }
    }

    fn object(&self, view: &View) -> Node {
        let mut object = self.node(view, view.root);
        let fields = object.ensure_map(&[]);
        // `apiVersion` and `kind` are never hidden. Effects depend on them, and showing a kind that happens to equal a
        // password reveals nothing.
        for key in ["apiVersion", "kind"] {
            if let Some(entry) = view.root.as_map().and_then(|map| map.entry(key))
                && view.hidden_change(&entry.value).is_none()
            {
                fields.put(entry.clone());
            }
        }
        object
    }

    fn node(&self, view: &View, node: &Node) -> Node {
        if let Some(change) = view.hidden_change(node) {
            return string(substituted_again(view, change, node));
        }
        if let Some(hidden) = node.as_scalar().and_then(|scalar| self.marked(view, node.span, &scalar.text)) {
            return string(hidden);
        }
        match &node.data {
            Data::Scalar(scalar) if sops::is_ciphertext(&scalar.text) => string(token::of(scalar.text.as_str())),
            Data::Scalar(scalar) => match self.in_text(&scalar.text) {
                Some(hidden) => string(hidden),
                // The unit's own secret texts are known to be in its objects, so they are hidden however short they
                // are.
                None if view.secrets.is_in(&scalar.text) => string(token::of(scalar.text.as_str())),
                None => node.clone(),
            },
            Data::List(list) => Node::list(list.iter().map(|item| self.node(view, item)), node.span),
            Data::Map(map) => {
                let hide = |entry: &Entry| {
                    let is_secret = view.holds_secret(node, entry) && !entry.value.is_empty();
                    let value = if is_secret { self.secret_field(view, entry) } else { self.node(view, &entry.value) };
                    Entry { key: self.key(view, entry), value, ..entry.clone() }
                };
                Node::map(map.iter().map(hide), node.span)
            }
        }
    }

    /// `text` with a token for each range that a template marked as secret or generated. `None` if it has no such range.
    fn marked(&self, view: &View, span: Span, text: &Str) -> Option<String> {
        let marks = view.secrets.marks().get(span, text)?;
        let (mut hidden, mut copied, mut has_short_secret) = (String::new(), 0, false);
        let mut plain = |part: &str| {
            let shown = self.in_text(part);
            has_short_secret |= shown.is_none() && view.secrets.is_in(part);
            shown.unwrap_or_else(|| part.to_owned())
        };
        for (range, mark) in marks.iter() {
            let token = match mark.recipe() {
                Some(recipe) => token::of_generated(recipe),
                None if mark.is_secret() => token::of(&text[range.clone()]),
                None => continue,
            };
            hidden.extend([plain(&text[copied..range.start]), token]);
            copied = range.end;
        }
        hidden += &plain(&text[copied..]);
        (copied > 0).then(|| if has_short_secret { token::of(hidden) } else { hidden })
    }

    fn key(&self, view: &View, entry: &Entry) -> Str {
        match view.hidden_key_change(entry) {
            Some(change) => substituted_again(view, change, &Node::string(entry.key.clone(), Span::NONE)).into(),
            None => {
                let hidden = self.marked(view, entry.key_span, &entry.key).or_else(|| self.in_text(&entry.key));
                hidden.map_or_else(|| entry.key.clone(), Str::from)
            }
        }
    }

    /// The keys of a map stay, so that it shows which of them changed.
    fn secret_field(&self, view: &View, field: &Entry) -> Node {
        let (Some(map), None) = (field.value.as_map(), view.hidden_change(&field.value)) else {
            return string(whole(view, &field.value));
        };
        let hide = |entry: &Entry| {
            // A token stands for the decoded value, so that `data` and `stringData` compare.
            let decoded = || BASE64_STANDARD.decode(entry.value.as_str()?.replace('\n', "")).ok();
            let bytes = match view.secrets.marks().of_node(&entry.value).filter(|marks| marks.has_generated()) {
                Some(marks) => Some(marks.with_recipes(entry.value.text().as_bytes())),
                None if field.key == "data" => decoded(),
                None => None,
            };
            let value = string(bytes.map_or_else(|| whole(view, &entry.value), token::of));
            let is_stray = view.may_be_stray_value(entry);
            let key = if is_stray { token::of(entry.key.as_str()).into() } else { self.key(view, entry) };
            Entry { key, value, ..entry.clone() }
        };
        Node::map(map.iter().map(hide), field.value.span)
    }
}

/// One token for all of `node`.
fn whole(view: &View, node: &Node) -> String {
    let text = node.as_str().map_or_else(|| yaml::emit(node), String::from);
    token::of(text + &view.change_of(node).map(|change| ciphertext_read_by(view, &change.written)).unwrap_or_default())
}

/// The placeholders of `change` that read an unknown value.
fn unknown_expressions<'c>(view: &View, change: &'c Change) -> Vec<&'c str> {
    let uses = view.substituted.expand(&change.written).map(|expansion| expansion.uses).unwrap_or_default();
    let is_unknown =
        |name| view.substituted.variables.get(name).is_some_and(|found| found.setting.secrecy == Secrecy::Unknown);
    let unknown = uses.into_iter().filter(|used| is_unknown(&change.written[used.name.clone()]));
    unknown.map(|used| &change.written[used.expression]).collect()
}

/// Every encrypted value is substituted as the same word, so its ciphertext must go into the token to show a change.
fn ciphertext_read_by(view: &View, written: &str) -> String {
    let read = view.substituted.read_by(written).into_iter().filter_map(|(_, variable)| variable);
    let unknown = read.filter(|variable| variable.setting.secrecy == Secrecy::Unknown);
    unknown.map(|variable| variable.setting.given.as_str()).collect()
}

/// The text of `result`, with a token for each expression that read a secret.
fn substituted_again(view: &View, change: &Change, result: &Node) -> String {
    // The mask of an unknown value holds no secret, and says more than a token. Only ciphertext needs a token, to show
    // that it changed.
    let read = view.substituted.read_by(&change.written).into_iter().filter_map(|(_, variable)| variable);
    let is_hidden = |variable: &Variable| {
        variable.setting.secrecy == Secrecy::Secret || sops::is_ciphertext(&variable.setting.given)
    };
    if result.as_str().is_some() && view.secrecy_of(change) == Secrecy::Unknown && !read.into_iter().any(is_hidden) {
        return result.text().to_owned();
    }
    let expansion = view.substituted.expand(&change.written);
    // If the result is not just the expanded text, YAML has reinterpreted it, and its parts cannot be told apart.
    let Some(expansion) = expansion.filter(|expansion| result.as_str() == Some(&unknown::with_masks(&expansion.text)))
    else {
        return whole(view, result);
    };
    let (bytes, mut text, mut copied) = (expansion.text.as_bytes(), Vec::new(), 0);
    for (source, value) in &expansion.replaced {
        let expression = &change.written[source.clone()];
        let mut read = view.substituted.read_by(expression).into_iter().filter_map(|(_, variable)| variable);
        if read.any(|variable| variable.setting.secrecy != Secrecy::Plain) {
            let secret = [&bytes[value.clone()], ciphertext_read_by(view, expression).as_bytes()].concat();
            text.extend([&bytes[copied..value.start], token::of(secret).as_bytes()].concat());
            copied = value.end;
        }
    }
    text.extend(&bytes[copied..]);
    String::from_utf8_lossy(&text).into_owned()
}

/// Hides each value of `node` that stands where `other` has nothing but a token.
fn hide_counterparts(node: &mut Node, other: &Node) {
    match (&mut node.data, &other.data) {
        (Data::Scalar(scalar), Data::Scalar(hidden))
            if token::is_token(&hidden.text)
                && !scalar.text.is_empty()
                && token::all_in(&scalar.text).next().is_none() =>
        {
            *node = string(token::of(scalar.text.as_str()));
        }
        (Data::Map(map), Data::Map(others)) => {
            let others = others.index();
            for entry in map.items_mut() {
                if let Some(other) = others.get(&entry.key) {
                    hide_counterparts(&mut entry.value, other);
                }
            }
        }
        (Data::List(list), Data::List(others)) if list.len() == others.len() => {
            list.items_mut().iter_mut().zip(others.iter()).for_each(|(item, other)| hide_counterparts(item, other));
        }
        _ => {}
    }
}

fn string(text: String) -> Node {
    let mut node = Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), Span::NONE);
    // `settle` picks the quotes. If it fails, the strings keep their double quotes, which can print any text.
    yaml::settle(&mut node, Trip::Output).ok();
    node
}
