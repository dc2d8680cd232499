//! The history of one field: each step that changed it.

use serde::Serialize;
use serde_json::Value as Json;

use super::variables::{Source, ValueRead};
use crate::base::diag::{Diagnostic, Files, Location, Result, Span, Str, did_you_mean, listed};
use crate::data::kube::dotted_path::{PathPattern, Step, after_key};
use crate::data::kube::{self, Manifest, Revision};
use crate::data::yaml::{self, Node, Trip, json};
use crate::engines::flux::Trace;
use crate::engines::secrecy::Screen;
use crate::engines::secrecy::View;
use crate::render::Rendered;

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
    #[serde(skip)]
    pub(super) span: Span,
    pub place: Option<Location>,
    /// Absent if the step removed the field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    pub variables: Vec<Reading>,
    /// The values that a template read for the part of the field that this step added.
    pub values: Vec<ValueRead>,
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
    let PathPattern(path) = PathPattern::parse(field).map_err(Diagnostic::general)?;
    let substituted_from = manifest.history.steps().position(|step| step.name == "substitution");
    let tracer = Tracer { unit, manifest, files, substituted_from: substituted_from.unwrap_or(usize::MAX) };
    let newest_first = || manifest.history.newest_first();
    // A list index refers to the final object. If the item at that index never had the field, the index is tried in
    // each revision separately.
    let latest = tracer
        .last_seen(newest_first(), &path)
        .or_else(|| newest_first().find_map(|alone| tracer.last_seen([alone], &path)));
    let Some(latest) = latest else { return Err(absent(unit, manifest, field, &path)) };

    let mut steps = tracer.changes_until(latest.clone());
    steps.extend(tracer.changes_after(latest.clone()));
    Ok(History {
        unit: unit.unit.label.to_string(),
        object: unit.view(manifest).id().to_string(),
        field: latest.field().map(|node| tracer.view(latest.at, &latest.revision).path(node)).unwrap_or_default(),
        steps,
    })
}

/// One step down a tree: a map or list, and the index of its child.
type Turn = (Node, usize);

/// The field as it is in one revision. Each revision is rebuilt from its neighbour, and at most two are held at a time.
#[derive(Clone)]
struct Sighting {
    at: usize,
    revision: Revision,
    /// The path to the field. If this revision lacks the field, this is the path to where the field last was.
    way: Vec<Turn>,
    is_there: bool,
}

impl Sighting {
    /// The same field in a neighbouring revision.
    fn followed_to(&self, at: usize, revision: Revision) -> Self {
        let mut way = self.way.clone();
        let is_there = follow(&mut way, &revision.node).is_some();
        Self { at, revision, way, is_there }
    }

    fn field(&self) -> Option<&Node> {
        if !self.is_there {
            return None;
        }
        self.way.iter().try_fold(&self.revision.node, |node, (_, index)| node.children().nth(*index))
    }
}

/// Follows a field through the revisions of one object.
struct Tracer<'a> {
    unit: &'a Rendered,
    manifest: &'a Manifest,
    files: &'a Files,
    substituted_from: usize,
}

impl Tracer<'_> {
    fn view<'r>(&'r self, at: usize, revision: &'r Revision) -> View<'r> {
        let Self { unit, manifest, .. } = self;
        let unsubstituted = if at >= self.substituted_from { manifest.unsubstituted.as_ref() } else { None };
        View::of_trace(&unit.secrets, manifest, Trace::new(&unit.substituted, &revision.node, unsubstituted))
    }

    /// Finds the latest revision that has the field. The path is resolved as far as possible in the newest revision and
    /// then followed back, so that an index keeps naming the same item when the list shifts.
    fn last_seen(
        &self,
        newest_first: impl IntoIterator<Item = (usize, Revision)>,
        mut steps: &[Step],
    ) -> Option<Sighting> {
        let mut way = Vec::new();
        for (at, revision) in newest_first {
            let reached = follow(&mut way, &revision.node)?;
            steps = descend(&self.view(at, &revision), reached, steps, &mut way).1;
            if steps.is_empty() {
                return Some(Sighting { at, revision, way, is_there: true });
            }
        }
        None
    }

    fn changes_until(&self, mut newer: Sighting) -> Vec<Change> {
        let (mut changes, end) = (Vec::new(), newer.at);
        for (at, revision) in self.manifest.history.newest_first().skip_while(|(at, _)| *at >= end) {
            let older = newer.followed_to(at, revision);
            changes.extend(self.change(older.field(), &newer));
            newer = older;
        }
        changes.extend(self.change(None, &newer));
        changes.reverse();
        changes
    }

    fn changes_after(&self, mut older: Sighting) -> Vec<Change> {
        // A history can be read only newest first. So the later revisions are copied into a reversed history, which
        // then yields them oldest first.
        let mut backwards = kube::History::default();
        let later = self.manifest.history.newest_first().take_while(|(at, _)| *at > older.at);
        later.for_each(|(_, revision)| backwards.push(revision));
        let mut changes = Vec::new();
        for (_, revision) in backwards.newest_first() {
            let newer = older.followed_to(older.at + 1, revision);
            changes.extend(self.change(older.field(), &newer));
            older = newer;
        }
        changes
    }

    /// What the step of `now` did to the field, or `None` if the field still has the value `earlier`.
    fn change(&self, earlier: Option<&Node>, now: &Sighting) -> Option<Change> {
        let (node, step, Self { unit, files, .. }) = (now.field(), now.revision.step, self);
        if node == earlier || node.map(as_json) == earlier.map(as_json) {
            return None;
        }
        let view = self.view(now.at, &now.revision);
        // A value from a patch is located at its line in the patch. A value from a transformer is located where the
        // kustomization asks for the transformer.
        let written = node.map_or(Span::NONE, |node| node.span);
        let is_new = step.name != "replacements" && earlier.is_none_or(|earlier| earlier.span != written);
        let known: foldhash::HashSet<_> = earlier.into_iter().flat_map(scalar_spans).collect();
        let new_parts = node.into_iter().flat_map(scalar_spans).filter(|span| !known.contains(span));
        let span = if is_new { written.or(step.span) } else { step.span.or(written) };
        Some(Change {
            step: step.name,
            span,
            place: Screen::locate(span, files),
            value: node.map(|node| as_json(&view.masked(node))),
            variables: match node {
                Some(node) if now.at == self.substituted_from => readings(unit, &view, node, files),
                _ => Vec::new(),
            },
            values: ValueRead::all_at(unit, new_parts, files),
        })
    }
}

fn scalar_spans(node: &Node) -> Vec<Span> {
    if node.as_scalar().is_some() { vec![node.span] } else { node.children().flat_map(scalar_spans).collect() }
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

/// Goes down from `node` as far as `steps` lead, and adds each turn to `way`. Gives the node there and the steps left.
fn descend<'a, 's>(
    view: &View,
    mut node: &'a Node,
    mut steps: &'s [Step],
    way: &mut Vec<Turn>,
) -> (&'a Node, &'s [Step]) {
    while let Some((step, rest)) = steps.split_first() {
        let after =
            |entry: &yaml::Entry| after_key(&entry.key, steps).or_else(|| after_key(&view.show_key(entry), steps));
        let in_map = node.entries().iter().enumerate().find_map(|(at, entry)| Some((at, after(entry)?)));
        let in_list = || node.items().iter().enumerate().position(|(at, item)| step.selects(at, item));
        let Some((index, left)) = in_map.or_else(|| Some((in_list()?, rest))) else { break };
        way.push((node.clone(), index));
        (node, steps) = (node.children().nth(index).unwrap_or(node), left);
    }
    (node, steps)
}

/// Finds the same field in a neighbouring revision, where items may have moved and keys changed. `way` is updated to
/// point into that revision.
fn follow<'a>(way: &mut [Turn], root: &'a Node) -> Option<&'a Node> {
    way.iter_mut().try_fold(root, |node, turn| {
        let index = counterpart(&turn.0, turn.1, node)?;
        *turn = (node.clone(), index);
        node.children().nth(index)
    })
}

fn counterpart(known: &Node, index: usize, other: &Node) -> Option<usize> {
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
        let suggestion =
            if let Step::Name(name) = step { did_you_mean(name, keys.iter().map(Str::as_str)) } else { None };
        suggestion.unwrap_or_else(|| match view.path(nearest) {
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
    use crate::data::yaml::testing::node;

    fn moved(index: usize, before: &str, after: &str) -> Option<usize> {
        counterpart(&node(before), index, &node(after))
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
