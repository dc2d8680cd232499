//! Stand-ins for secret values. Two are equal if the values are, and none is ever printed.

use std::borrow::Cow;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use crate::diag::{MASK, Str};
use crate::yaml::Node;

/// Makes a token one plain word of YAML, wherever it stands.
const PREFIX: &str = "unitizeSecret";
const DIGITS: usize = 24;

pub fn of(value: impl AsRef<[u8]>) -> String {
    format!("{PREFIX}{}", &format!("{:x}", Sha256::digest(value))[..DIGITS])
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

/// Puts a mask in the place of each token, and says of one that the other side lacks which side it is.
#[derive(Default)]
pub struct Masker<'a> {
    other_side: Option<(HashSet<&'a str>, &'static str)>,
}

impl<'a> Masker<'a> {
    /// For the old side and the new one.
    pub fn pair(old: Option<&'a str>, new: Option<&'a str>) -> [Self; 2] {
        [(new, " (before)"), (old, " (after)")].map(|(other, label)| Self {
            other_side: other.map(|text| (all_in(text).map(|(_, token)| token).collect(), label)),
        })
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let (mut masked, mut copied) = (String::new(), 0);
        for (at, token) in all_in(text) {
            let label = self.other_side.as_ref().filter(|(tokens, _)| !tokens.contains(token));
            masked.extend([&text[copied..at], MASK, label.map_or("", |(_, label)| label)]);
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
