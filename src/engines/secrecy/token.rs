//! Tokens stand for secret and generated values in a diff. Two tokens are equal if their values are, and no token is
//! ever printed.

use std::borrow::Cow;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use super::marks::GENERATED;
use crate::base::diag::{MASK, Str};
use crate::data::yaml::Node;
use crate::engines::template::marks::Recipe;

/// Makes a token one plain word of YAML, wherever it stands.
const PREFIX: &str = "unitizeSecret";
const DIGITS: usize = 24;
/// The first digit of a generated value's token. All other digits are in lower case.
const GENERATED_DIGIT: char = 'F';

pub fn of(value: impl AsRef<[u8]>) -> String {
    format!("{PREFIX}{}", &format!("{:x}", Sha256::digest(value))[..DIGITS])
}

/// The token of a generated value stands for its recipe, since its text is new in each installation.
pub(super) fn of_generated(recipe: &Recipe) -> String {
    format!("{PREFIX}{GENERATED_DIGIT}{}", &data_encoding::HEXLOWER.encode(&recipe.digest)[..DIGITS - 1])
}

pub fn is_token(text: &str) -> bool {
    all_in(text).next().is_some_and(|(_, token)| token == text)
}

/// Each token in `text`, with its offset.
pub fn all_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let token_at = |(at, _)| Some((at, text.get(at..at + PREFIX.len() + DIGITS)?));
    let is_token = |(_, token): &(usize, &str)| token[PREFIX.len()..].bytes().all(|byte| byte.is_ascii_hexdigit());
    text.match_indices(PREFIX).filter_map(token_at).filter(is_token)
}

/// Puts a mask in the place of each token. A token that only one side has is labelled `(before)` or `(after)`.
#[derive(Default)]
pub struct Masker<'a> {
    other_side: Option<(HashSet<&'a str>, &'static str)>,
}

impl<'a> Masker<'a> {
    /// How a field of a diff is shown on the old side and on the new one.
    pub fn pair(old: Option<&'a str>, new: Option<&'a str>) -> [Self; 2] {
        [(new, " (before)"), (old, " (after)")].map(|(other, label)| Self {
            other_side: other.map(|text| (all_in(text).map(|(_, token)| token).collect(), label)),
        })
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let (mut masked, mut copied) = (String::new(), 0);
        for (at, token) in all_in(text) {
            let label = self.other_side.as_ref().filter(|(tokens, _)| !tokens.contains(token));
            let mask = if token[PREFIX.len()..].starts_with(GENERATED_DIGIT) { GENERATED } else { MASK };
            masked.extend([&text[copied..at], mask, label.map_or("", |(_, label)| label)]);
            copied = at + token.len();
        }
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
    }

    pub fn tree(&self, node: &Node) -> Node {
        let mut node = node.clone();
        node.for_each_mut(&mut |node| {
            let keys = node.as_map_mut().into_iter().flat_map(|map| map.items_mut()).map(|entry| &mut entry.key);
            keys.for_each(|key| self.in_place(key));
            node.as_scalar_mut().into_iter().for_each(|scalar| self.in_place(&mut scalar.text));
        });
        node
    }

    fn in_place(&self, text: &mut Str) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked.into();
        }
    }
}

pub fn masked(text: &str) -> String {
    Masker::default().text(text).into_owned()
}
