//! The history of one field: each step that changed it.

use serde::Serialize;
use serde_json::Value as Json;

use super::variables::Source;
use crate::diag::{Diagnostic, Files, Location, Result, Span, Str, did_you_mean, listed};
use crate::flux::Trace;
use crate::kube::dotted_path::{PathPattern, Step, after_key};
use crate::kube::{Manifest, Revision};
use crate::render::Rendered;
use crate::secrecy::Screen;
use crate::secrecy::View;
use crate::yaml::{self, Node, Trip, json};

/// The answer to `explain UNIT OBJECT FIELD`.
#[derive(Serialize)]
pub struct History {
    pub unit: String,
    pub object: String,
    pub field: String,
    /// Oldest first.
    pub steps: Vec<Change>,
}

/// What one step made of the field.
#[derive(Serialize)]
pub struct Change {
    /// `resource`, `patch`, `namePrefix`, `substitution` and so on.
    pub step: &'static str,
    pub place: Option<Location>,
    /// Absent if the step removed the field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    pub variables: Vec<Reading>,
}

/// A variable that was substituted into the field.
#[derive(Serialize)]
pub struct Reading {
    pub name: String,
    #[serde(flatten)]
    pub source: Option<Source>,
}

/// `field` is a JSON pointer or a dotted path. It may name a field that a patch removed.
pub fn history(unit: &Rendered, manifest: &Manifest, field: &str, files: &Files) -> Result<History> {
    let (revisions, PathPattern(path)) = (&manifest.history, PathPattern::parse(field).map_err(Diagnostic::general)?);
    let substituted_from =
        revisions.iter().position(|revision| revision.step.name == "substitution").unwrap_or(usize::MAX);
    let view = |at: usize| {
        let unsubstituted = if at >= substituted_from { manifest.unsubstituted.as_ref() } else { None };
        View::of_trace(&unit.secrets, manifest, Trace::new(&unit.substituted, &revisions[at].node, unsubstituted))
    };
    let newest_first = revisions.iter().enumerate().rev();
    // An index counts in the final object, unless the item there never had the field.
    let latest = last_seen(newest_first.clone(), &view, &path)
        .or_else(|| newest_first.clone().find_map(|alone| last_seen([alone], &view, &path)));
    let Some((latest, way)) = latest else { return Err(absent(unit, manifest, field, &path)) };

    let mut nodes = vec![None; revisions.len()];
    let (mut backwards, mut forwards) = (way.clone(), way);
    (0..=latest).rev().for_each(|at| nodes[at] = follow(&mut backwards, &revisions[at].node));
    (latest + 1..revisions.len()).for_each(|at| nodes[at] = follow(&mut forwards, &revisions[at].node));

    let (mut steps, mut previous) = (Vec::new(), None);
    for (at, (node, Revision { step, .. })) in nodes.iter().zip(revisions).enumerate() {
        let value = node.map(as_json);
        if value == previous {
            continue;
        }
        previous = value;
        let view = view(at);
        // A value that a patch brought is at its line of the patch. A transformer's is where it is asked for.
        let earlier = at.checked_sub(1).and_then(|at| nodes[at]);
        let written = node.map_or(Span::NONE, |node| node.span);
        let is_new = step.name != "replacements" && earlier.is_none_or(|earlier| earlier.span != written);
        steps.push(Change {
            step: step.name,
            place: Screen::locate(if is_new { written.or(step.span) } else { step.span.or(written) }, files),
            value: node.map(|node| as_json(&view.masked(node))),
            variables: match node {
                Some(node) if at == substituted_from => readings(unit, &view, node, files),
                _ => Vec::new(),
            },
        });
    }
    Ok(History {
        unit: unit.unit.label.to_string(),
        object: unit.view(manifest).id().to_string(),
        field: nodes[latest].map(|node| view(latest).path(node)).unwrap_or_default(),
        steps,
    })
}

fn as_json(node: &Node) -> Json {
    let mut settled = node.clone();
    // A tree in the middle of a build need not be printable.
    json::to_json(if yaml::settle(&mut settled, Trip::Output).is_ok() { &settled } else { node })
}

fn readings(unit: &Rendered, view: &View, node: &Node, files: &Files) -> Vec<Reading> {
    let is_within = |inner: &Node, outer: &Node| {
        std::iter::successors(Some(inner), |node| view.parent_of(node)).any(|node| std::ptr::eq(node, outer))
    };
    let changes = view.changes().iter().filter(|change| is_within(change.node, node) || is_within(node, change.node));
    let read: std::collections::BTreeMap<_, _> =
        changes.flat_map(|change| view.substituted.read_by(&change.written)).collect();
    let reading = |(name, variable): (&str, Option<_>)| Reading {
        name: name.to_owned(),
        source: variable.map(|variable| Source::winner(unit, variable, files)),
    };
    read.into_iter().map(reading).collect()
}

/// One step down a tree: a map or list, and the index of its child.
type Turn<'a> = (&'a Node, usize);

/// The latest revision that has the field, and the way to it there. As far as the path leads in the newest, it
/// is followed back, so that an index keeps its item when the list shifts.
fn last_seen<'a>(
    newest_first: impl IntoIterator<Item = (usize, &'a Revision)>,
    view: &impl Fn(usize) -> View<'a>,
    mut steps: &[Step],
) -> Option<(usize, Vec<Turn<'a>>)> {
    let mut way = Vec::new();
    for (at, revision) in newest_first {
        let reached = follow(&mut way, &revision.node)?;
        steps = descend(&view(at), reached, steps, &mut way).1;
        if steps.is_empty() {
            return Some((at, way));
        }
    }
    None
}

/// Goes down from `node` as far as `steps` lead, and adds each turn to `way`. Gives the node there and the steps left.
fn descend<'a, 's>(
    view: &View,
    mut node: &'a Node,
    mut steps: &'s [Step],
    way: &mut Vec<Turn<'a>>,
) -> (&'a Node, &'s [Step]) {
    while let Some((step, rest)) = steps.split_first() {
        let after =
            |entry: &yaml::Entry| after_key(&entry.key, steps).or_else(|| after_key(&view.show_key(entry), steps));
        let in_map = node.entries().iter().enumerate().find_map(|(at, entry)| Some((at, after(entry)?)));
        let in_list = || node.items().iter().enumerate().position(|(at, item)| step.selects(at, item));
        let Some((index, left)) = in_map.or_else(|| Some((in_list()?, rest))) else { break };
        way.push((node, index));
        (node, steps) = (node.children().nth(index).unwrap_or(node), left);
    }
    (node, steps)
}

/// The same field in a neighbouring revision, where items may have moved and keys changed. `way` moves along.
fn follow<'a>(way: &mut [Turn<'a>], root: &'a Node) -> Option<&'a Node> {
    way.iter_mut().try_fold(root, |node, turn| {
        let index = counterpart(*turn, node)?;
        *turn = (node, index);
        node.children().nth(index)
    })
}

fn counterpart((known, index): Turn, other: &Node) -> Option<usize> {
    if let Some(entry) = known.entries().get(index) {
        let is_respelled = |candidate: &yaml::Entry| {
            candidate.key_span == entry.key_span
                && (candidate.key.contains('$') || entry.key.contains('$'))
                && known.get(&candidate.key).is_none()
        };
        return other.as_map()?.position(&entry.key).or_else(|| other.entries().iter().position(is_respelled));
    }
    let (item, items) = (known.items().get(index)?, other.items());
    let name = item.text_at(&["name"]);
    let find = |fits: &dyn Fn(&Node) -> bool| {
        items.get(index).is_some_and(fits).then_some(index).or_else(|| items.iter().position(fits))
    };
    find(&|candidate| !name.is_empty() && candidate.text_at(&["name"]) == name)
        .or_else(|| find(&|candidate| candidate == item))
        .or_else(|| find(&|candidate| candidate.span == item.span && !known.items().contains(candidate)))
        .or_else(|| (items.len() == known.items().len()).then_some(index))
}

fn absent(unit: &Rendered, manifest: &Manifest, field: &str, steps: &[Step]) -> Diagnostic {
    let view = unit.view(manifest);
    let (nearest, left) = descend(&view, &manifest.node, steps, &mut Vec::new());
    let help = left.first().map(|step| {
        let keys: Vec<_> = nearest.entries().iter().map(|entry| view.show_key(entry)).collect();
        let holds = match nearest.as_list() {
            Some(list) => format!("is a list of {}", list.len()),
            None if keys.is_empty() => format!("is {}", nearest.describe()),
            None => format!("has {}", listed(&keys)),
        };
        let slip = if let Step::Name(name) = step { did_you_mean(name, keys.iter().map(Str::as_str)) } else { None };
        slip.unwrap_or_else(|| match view.path(nearest) {
            path if path.is_empty() => format!("the object {holds}"),
            path => format!("`{path}` {holds}"),
        })
    });
    let error = Diagnostic::general(format!("the object has no field `{field}`, before or after any step"));
    error.with_optional_help(help).in_unit(&unit.unit.label).in_object(view.id())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::testing::node;

    fn moved(index: usize, before: &str, after: &str) -> Option<usize> {
        counterpart((&node(before), index), &node(after))
    }

    #[test]
    fn an_item_is_followed_by_its_name_then_its_value_then_its_place() {
        assert_eq!(moved(0, "[{name: a, v: 1}]", "[{name: b}, {name: a, v: 2}]"), Some(1));
        assert_eq!(moved(1, "[x, y]", "[y]"), Some(0));
        assert_eq!(moved(1, "[x, y]", "[x, changed]"), Some(1));
        assert_eq!(moved(1, "[x, y]", "[x]"), None);
    }

    #[test]
    fn a_key_is_followed_through_substitution() {
        assert_eq!(moved(0, "${KEY}: 1", "colour: 1"), Some(0));
        assert_eq!(moved(0, "size: 1", "colour: 1"), None);
    }
}
