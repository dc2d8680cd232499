//! Label selectors as objects write them, with `matchLabels` and `matchExpressions`.

use super::subject::stands_in;
use crate::data::kube::pods::list;
use crate::data::yaml::{Entry, Node};

/// The server gives every Namespace this label.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// What is known of an object's labels.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    /// The map of labels, if the object has one.
    Known(Option<&'a Node>),
    /// No unit produces the Namespace of this name, so only its name label is known.
    OfUnseenNamespace(&'a str),
}

enum Label<'a> {
    Absent,
    Is(&'a str),
    Unknown,
}

impl<'a> Labels<'a> {
    /// `holder` is an object or a pod template.
    pub fn of(holder: &'a Node) -> Self {
        Self::Known(holder.at(&["metadata", "labels"]))
    }

    fn get(self, key: &str) -> Label<'a> {
        match self {
            Self::Known(labels) => match labels.and_then(|labels| labels.get(key)) {
                Some(value) if stands_in(value.text()) => Label::Unknown,
                Some(value) => Label::Is(value.text()),
                None => Label::Absent,
            },
            Self::OfUnseenNamespace(name) if key == NAMESPACE_NAME_LABEL => Label::Is(name),
            Self::OfUnseenNamespace(_) => Label::Unknown,
        }
    }
}

/// `None` if the answer depends on a label that only the cluster knows.
pub fn matches(selector: &Node, labels: Labels) -> Option<bool> {
    let pairs = selector.get("matchLabels").map_or(&[][..], Node::entries);
    let of_expressions = list(selector, "matchExpressions").iter().map(|expression| {
        holds(labels.get(expression.text_at(&["key"])), expression.text_at(&["operator"]), list(expression, "values"))
    });
    all_hold(of_expressions.chain([has_all(pairs, labels)]))
}

/// Whether `labels` has each key of `pairs` with its value. `None` as for [`matches`].
pub fn has_all(pairs: &[Entry], labels: Labels) -> Option<bool> {
    all_hold(pairs.iter().map(|pair| holds(labels.get(&pair.key), "In", std::slice::from_ref(&pair.value))))
}

fn all_hold(requirements: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut answer = Some(true);
    for requirement in requirements {
        match requirement {
            Some(true) => {}
            Some(false) => return Some(false),
            None => answer = None,
        }
    }
    answer
}

fn holds(label: Label, operator: &str, values: &[Node]) -> Option<bool> {
    if values.iter().any(|value| stands_in(value.text())) {
        return None;
    }
    let value = match label {
        Label::Absent => None,
        Label::Is(value) => Some(value),
        Label::Unknown => return None,
    };
    let is_listed = values.iter().any(|listed| Some(listed.text()) == value);
    match operator {
        "In" => Some(is_listed),
        "NotIn" => Some(!is_listed),
        "Exists" => Some(value.is_some()),
        "DoesNotExist" => Some(value.is_none()),
        _ => None,
    }
}
