//! What a chart's templates made of chance or the clock, as runs with different entropy show it.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;

use super::varying::varying_parts;
use crate::diag::{Span, Str};
use crate::yaml::Node;

/// Stands for a value that is random or tells the time.
const GENERATED: &str = "**GENERATED**";

/// The values of a release that differ from one installation to the next, by their places.
#[derive(Default)]
pub struct Generated(HashMap<Span, Masked>);

struct Masked {
    real: Str,
    /// With [`GENERATED`] for each such part. Of base64, this is the decoded text.
    pattern: Str,
    is_encoded: bool,
}

impl Generated {
    /// `runs` are the texts that several runs gave in place of `real`.
    pub fn add(&mut self, span: Span, real: &Str, runs: &[&str]) {
        let (texts, is_encoded): (Vec<_>, _) = match runs.iter().copied().map(decoded).collect() {
            Some(texts) => (texts, true),
            None => (runs.iter().copied().map(str::to_owned).collect(), false),
        };
        let Some((first, others)) = texts.split_first() else { return };
        let (mut pattern, mut parts) = (first.clone(), varying_parts(first, others));
        parts.extend(parts.is_empty().then_some(0..pattern.len()));
        parts.into_iter().rev().for_each(|part| pattern.replace_range(part, GENERATED));
        self.0.insert(span, Masked { real: real.clone(), pattern: pattern.into(), is_encoded });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, node: &Node) -> Option<&Masked> {
        self.0.get(&node.span).filter(|masked| masked.real == node.text())
    }

    pub fn is_in(&self, tree: &Node) -> bool {
        !self.is_empty() && (self.find(tree).is_some() || tree.children().any(|child| self.is_in(child)))
    }

    /// What to show and compare in place of `node`, if it is generated.
    pub fn pattern_of(&self, node: &Node) -> Option<&Str> {
        self.find(node).map(|masked| &masked.pattern)
    }

    /// Whether another run could have given `other` in place of the tree `node`.
    pub fn could_give(&self, node: &Node, other: &Node) -> bool {
        if let Some(Masked { pattern, is_encoded, .. }) = self.find(node) {
            let text = if *is_encoded { decoded(other.text()) } else { Some(other.text().to_owned()) };
            return other.as_scalar().is_some() && text.is_some_and(|text| fits(pattern, &text));
        }
        let has_same_shape = node.describe() == other.describe()
            && node.text() == other.text()
            && node.items().len() == other.items().len()
            && node.entries().iter().map(|entry| &entry.key).eq(other.entries().iter().map(|entry| &entry.key));
        has_same_shape && node.children().zip(other.children()).all(|(node, other)| self.could_give(node, other))
    }
}

fn decoded(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

fn fits(pattern: &str, text: &str) -> bool {
    let mut literals = Vec::from_iter(pattern.split(GENERATED)).into_iter();
    let (first, last) = (literals.next().unwrap_or_default(), literals.next_back().unwrap_or_default());
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_that_differ_are_generated() {
        let key = |body: &str| format!("-----BEGIN KEY-----\n{body}\n-----END KEY-----\n");
        let keys = ["MIab\nAAAA\ncd==", "MIef\nAAAA\ngh==", "MIij\nkl"].map(key);
        let ids = ["0a1b2c3d-0a1b-4c3d-8a1b-0a1b2c3d0a1b", "4e5f6a7b-4e5f-4a7b-8e5f-4e5f6a7b4e5f"];
        let ids = ids.map(|id| format!("{{a:{id},b:1,c:{id}}}"));
        for (runs, expected) in [
            (&["db://u:aB3x@host", "db://u:aZZx@host", "db://u:k7pq@host"][..], "db://u:?@host"),
            (&["BEGIN\nab\ncd==\nEND\n", "BEGIN\nef\ngh==\nEND\n"], "BEGIN\n?\nEND\n"),
            (&["BEGIN\nab\ncd\nEND\n", "BEGIN\nef\nEND\n"], "BEGIN\n?\nEND\n"),
            (&["a: é1\nb: 2\nc: 3", "a: è4\nb: 2\nc: 5"], "a: ?\nb: 2\nc: ?"),
            (&["cHc6IDEyMw==", "cHc6IDQ1Ng=="], "pw: ?"),
            (&["mq://ab@host/cd", "mq://ef@host/gh"], "mq://?@host/?"),
            (&["ab-1-cd", "ef-1-gh"], "?-1-?"),
            (&["v1abc", "v1def"], "v1?"),
            (&["at 2026-01-01", "at 2037-11-28"], "at ?"),
            (&["k: abQ==", "k: cdQ=="], "k: ?"),
            (&[&ids[0], &ids[1]], "{a:?,b:1,c:?}"),
            (&[&keys[0], &keys[1]], &key("?")),
            (&[&keys[0], &keys[2]], &key("?")),
        ] {
            let (mut generated, node) = (Generated::default(), |text| Node::string(text, Span::NONE));
            generated.add(Span::NONE, &runs[0].into(), runs);
            assert_eq!(generated.pattern_of(&node(runs[0])).unwrap(), &expected.replace('?', GENERATED));
            assert!(generated.could_give(&node(runs[0]), &node(runs[1])), "{runs:?}");
            assert!(!generated.could_give(&node(runs[0]), &node("else")), "{runs:?}");
        }
    }
}
