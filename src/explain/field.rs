//! The history of one field: each step that changed it.

use serde::Serialize;
use serde_json::Value as Json;

use super::variables::{Hidden, Source};
use crate::diag::{Diagnostic, Files, Location, Result, Span, Str, did_you_mean, listed};
use crate::kube::dotted_path::{PathPattern, Step, after_key};
use crate::kube::{Manifest, Revision};
use crate::render::{Rendered, Trace};
use crate::report::locate;
use crate::yaml::{self, Node, Trip, json};

#[derive(Serialize)]
pub struct History {
    pub unit: String,
    pub object: String,
    pub field: String,
    /// Oldest first.
    pub steps: Vec<Change>,
}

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

#[derive(Serialize)]
pub struct Reading {
    pub name: String,
    #[serde(flatten)]
    pub source: Option<Source>,
}

/// `field` is a JSON pointer or a dotted path. It may name a field that a patch removed.
pub fn history(unit: &Rendered, manifest: &Manifest, field: &str, files: &Files) -> Result<History> {
    let (revisions, PathPattern(path)) = (&manifest.history, PathPattern::parse(field).map_err(Diagnostic::general)?);
    let substituted_from = revisions.iter().position(|own| own.step.name == "substitution").unwrap_or(usize::MAX);
    let trace = |at: usize| Trace::of_revision(unit, manifest, &revisions[at].node, at >= substituted_from);
    let newest_first = revisions.iter().enumerate().rev();
    // An index counts in the final object, unless the item there never had the field.
    let latest = last_seen(newest_first.clone(), &trace, &path)
        .or_else(|| newest_first.clone().find_map(|alone| last_seen([alone], &trace, &path)));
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
        let trace = trace(at);
        // A value that a patch brought is at its line of the patch. A transformer's is where it is asked for.
        let earlier = at.checked_sub(1).and_then(|at| nodes[at]);
        let own = node.map_or(Span::NONE, |node| node.span);
        let is_new = step.name != "replacements" && earlier.is_none_or(|earlier| earlier.span != own);
        steps.push(Change {
            step: step.name,
            place: locate(if is_new { own.or(step.span) } else { step.span.or(own) }, files),
            value: node.map(|node| as_json(&trace.masked(node))),
            variables: node
                .filter(|_| at == substituted_from)
                .map(|node| readings(&trace, node, files))
                .unwrap_or_default(),
        });
    }
    Ok(History {
        unit: unit.unit.name.to_string(),
        object: Trace::new(unit, manifest).id().to_string(),
        field: nodes[latest].map(|node| trace(latest).path(node)).unwrap_or_default(),
        steps,
    })
}

fn as_json(node: &Node) -> Json {
    let mut settled = node.clone();
    // A tree in the middle of a build need not be printable.
    json::to_json(if yaml::settle(&mut settled, Trip::Output).is_ok() { &settled } else { node })
}

fn readings(trace: &Trace, node: &Node, files: &Files) -> Vec<Reading> {
    let is_within = |inner: &Node, outer: &Node| {
        std::iter::successors(Some(inner), |node| trace.parent_of(node)).any(|node| std::ptr::eq(node, outer))
    };
    let changes = trace.changes().iter().filter(|change| is_within(change.node, node) || is_within(node, change.node));
    let read: std::collections::BTreeMap<_, _> =
        changes.flat_map(|change| trace.unit.read_by(&change.written)).collect();
    let hidden = Hidden::of(trace.unit);
    let reading = |(name, variable): (&str, Option<_>)| Reading {
        name: name.to_owned(),
        source: variable.map(|variable| Source::winner(variable, &hidden, files)),
    };
    read.into_iter().map(reading).collect()
}

/// One step down a tree: a map or list, and the index of its child.
type Turn<'a> = (&'a Node, usize);

/// The latest revision that has the field, and the way to it there. As far as the path leads in the newest, it
/// is followed back, so that an index keeps its item when the list shifts.
fn last_seen<'a>(
    newest_first: impl IntoIterator<Item = (usize, &'a Revision)>,
    trace: &impl Fn(usize) -> Trace<'a>,
    mut steps: &[Step],
) -> Option<(usize, Vec<Turn<'a>>)> {
    let mut way = Vec::new();
    for (at, revision) in newest_first {
        let reached = follow(&mut way, &revision.node)?;
        steps = descend(&trace(at), reached, steps, &mut way).1;
        if steps.is_empty() {
            return Some((at, way));
        }
    }
    None
}

/// Goes down from `node` as far as `steps` lead, and adds each turn to `way`. Gives the node there and the steps left.
fn descend<'a, 's>(
    trace: &Trace,
    mut node: &'a Node,
    mut steps: &'s [Step],
    way: &mut Vec<Turn<'a>>,
) -> (&'a Node, &'s [Step]) {
    while let Some((step, rest)) = steps.split_first() {
        let after =
            |entry: &yaml::Entry| after_key(&entry.key, steps).or_else(|| after_key(&trace.show_key(entry), steps));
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
        let is_respelled = |own: &yaml::Entry| {
            own.key_span == entry.key_span
                && (own.key.contains('$') || entry.key.contains('$'))
                && known.get(&own.key).is_none()
        };
        return other.as_map()?.position(&entry.key).or_else(|| other.entries().iter().position(is_respelled));
    }
    let (item, items) = (known.items().get(index)?, other.items());
    let name = item.text_at(&["name"]);
    let find = |fits: &dyn Fn(&Node) -> bool| {
        items.get(index).is_some_and(fits).then_some(index).or_else(|| items.iter().position(fits))
    };
    find(&|own| !name.is_empty() && own.text_at(&["name"]) == name)
        .or_else(|| find(&|own| own == item))
        .or_else(|| find(&|own| own.span == item.span && !known.items().contains(own)))
        .or_else(|| (items.len() == known.items().len()).then_some(index))
}

fn absent(unit: &Rendered, manifest: &Manifest, field: &str, steps: &[Step]) -> Diagnostic {
    let trace = Trace::new(unit, manifest);
    let (nearest, left) = descend(&trace, &manifest.node, steps, &mut Vec::new());
    let help = left.first().map(|step| {
        let keys: Vec<_> = nearest.entries().iter().map(|entry| trace.show_key(entry)).collect();
        let holds = match nearest.as_list() {
            Some(list) => format!("is a list of {}", list.len()),
            None if keys.is_empty() => format!("is {}", nearest.describe()),
            None => format!("has {}", listed(&keys)),
        };
        let slip = if let Step::Name(name) = step { did_you_mean(name, keys.iter().map(Str::as_str)) } else { None };
        slip.unwrap_or_else(|| match trace.path(nearest) {
            path if path.is_empty() => format!("the object {holds}"),
            path => format!("`{path}` {holds}"),
        })
    });
    let error = Diagnostic::general(format!("the object has no field `{field}`, before or after any step"));
    error.with_optional_help(help).in_unit(&unit.unit.name).in_object(trace.id())
}
