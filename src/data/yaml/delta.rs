//! The difference between two trees, for keeping many versions of a large one.

use std::ops::Range;

use super::collection::{Collection, CollectionStyle};
use super::{Data, Entry, Node};
use crate::base::diag::Span;

/// How many items ahead the search for an item's counterpart goes. If it finds none, the item is merely stored twice.
const FARTHEST: usize = 256;

/// The changes that turn one tree into another, spans included. A delta holds only the parts in which the trees differ.
#[derive(Clone, Debug)]
pub enum Delta {
    Whole(Node),
    List(Parts<Node>),
    Map(Parts<Entry>),
}

/// A list or map, described as changes to the items of another list or map.
#[derive(Clone, Debug)]
pub struct Parts<T> {
    span: Span,
    style: CollectionStyle,
    parts: Vec<Part<T>>,
}

#[derive(Clone, Debug)]
enum Part<T> {
    Kept(Range<usize>),
    Changed(usize, Delta),
    New(T),
}

/// An item of a list or an entry of a map.
trait Item: Clone {
    /// Whether the two items are the same apart from their values.
    fn is_counterpart(&self, other: &Self) -> bool;
    fn value(&self) -> &Node;
    fn with_value(&self, value: Node) -> Self;
}

impl Item for Node {
    fn is_counterpart(&self, other: &Self) -> bool {
        self.span == other.span
    }

    fn value(&self) -> &Node {
        self
    }

    fn with_value(&self, value: Node) -> Self {
        value
    }
}

impl Item for Entry {
    fn is_counterpart(&self, other: &Self) -> bool {
        self.key_span == other.key_span && self.key_is_string == other.key_is_string && self.key == other.key
    }

    fn value(&self) -> &Node {
        &self.value
    }

    fn with_value(&self, value: Node) -> Self {
        Self { key: self.key.clone(), value, ..*self }
    }
}

impl Delta {
    /// The delta that turns `from` into `to`, or `None` if the trees do not differ.
    pub fn between(from: &Node, to: &Node) -> Option<Self> {
        let has_same_frame = from.span == to.span && from.collection_style() == to.collection_style();
        match (&from.data, &to.data) {
            (Data::Scalar(old), Data::Scalar(new)) if has_same_frame && old == new && old.style == new.style => None,
            (Data::List(old), Data::List(new)) if has_same_frame && old.is_shared_with(new) => None,
            (Data::Map(old), Data::Map(new)) if has_same_frame && old.is_shared_with(new) => None,
            (Data::List(old), Data::List(new)) => {
                Some(Parts::between(old, new, to.span)).filter(|parts| !parts.keep(from)).map(Self::List)
            }
            (Data::Map(old), Data::Map(new)) => {
                Some(Parts::between(old, new, to.span)).filter(|parts| !parts.keep(from)).map(Self::Map)
            }
            _ => Some(Self::Whole(to.clone())),
        }
    }

    /// Rebuilds the other tree. `from` must be the tree that this delta was made from.
    pub fn apply(&self, from: &Node) -> Node {
        match self {
            Self::Whole(node) => node.clone(),
            Self::List(parts) => Node { data: Data::List(parts.apply(from.items())), span: parts.span },
            Self::Map(parts) => Node { data: Data::Map(parts.apply(from.entries())), span: parts.span },
        }
    }
}

impl<T> Parts<T> {
    fn between(from: &[T], to: &Collection<T>, span: Span) -> Self
    where
        T: Item,
    {
        let (mut parts, mut next) = (Vec::new(), 0);
        for item in to.iter() {
            let Some(skipped) = from[next..].iter().take(FARTHEST).position(|old| old.is_counterpart(item)) else {
                parts.push(Part::New(item.clone()));
                continue;
            };
            let at = next + skipped;
            next = at + 1;
            match (Delta::between(from[at].value(), item.value()), parts.last_mut()) {
                (None, Some(Part::Kept(range))) if range.end == at => range.end = next,
                (None, _) => parts.push(Part::Kept(at..next)),
                (Some(delta), _) => parts.push(Part::Changed(at, delta)),
            }
        }
        Self { span, style: to.style, parts }
    }

    /// Whether these parts reproduce `from` unchanged.
    fn keep(&self, from: &Node) -> bool {
        let length = from.items().len() + from.entries().len();
        let has_all = match &self.parts[..] {
            [] => length == 0,
            [Part::Kept(range)] => range.len() == length,
            _ => false,
        };
        has_all && self.span == from.span && self.style == from.collection_style()
    }

    fn apply(&self, from: &[T]) -> Collection<T>
    where
        T: Item,
    {
        let mut collection = Collection::default();
        collection.style = self.style;
        let items = collection.vec_mut();
        items.reserve(from.len());
        for part in &self.parts {
            match part {
                Part::Kept(range) => items.extend_from_slice(&from[range.clone()]),
                Part::Changed(at, delta) => items.push(from[*at].with_value(delta.apply(from[*at].value()))),
                Part::New(item) => items.push(item.clone()),
            }
        }
        collection
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    fn spans(node: &Node) -> Vec<Span> {
        let keys = node.entries().iter().map(|entry| entry.key_span);
        [node.span].into_iter().chain(keys).chain(node.children().flat_map(spans)).collect()
    }

    #[test]
    fn any_tree_can_be_made_from_any_other() {
        let texts = ["a", "[]", "[a, b]", "[b, a, c]", "{}", "{a: 1, b: [x]}", "{a: 2, b: [x, y]}", "{b: {}, a: 1}"];
        for (from, to) in texts.iter().flat_map(|from| texts.map(|to| (node(from), node(to)))) {
            let made = Delta::between(&from, &to).map_or_else(|| from.clone(), |delta| delta.apply(&from));
            assert_eq!((&made, spans(&made)), (&to, spans(&to)));
        }
    }

    #[test]
    fn what_both_have_is_not_held() {
        let from = node(&(0..1000).map(|at| format!("k{at}: [v]\n")).collect::<String>());
        let mut to = from.clone();
        to.ensure_map(&[]).remove("k3");
        to.ensure_map(&["k900"]);
        let Some(Delta::Map(Parts { parts, .. })) = Delta::between(&from, &to) else { panic!("both are maps") };
        assert!(matches!(parts[..], [Part::Kept(_), Part::Kept(_), Part::Changed(900, _), Part::Kept(_)]));
    }
}
