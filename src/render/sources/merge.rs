//! The `Merge` strategy of an ArtifactGenerator, which merges two files as Helm merges values.

use serde_json::Value as Json;

use crate::base::diag::{Result, Span};
use crate::data::yaml::{self, Dialect, Node, Trip, json};
use crate::files::vfs::SourceText;

/// The merged text, and for the offset of each key and value in it, where that is written. The second file wins.
pub fn merged([weaker, stronger]: &[SourceText; 2]) -> Result<(String, Vec<(u32, Span)>)> {
    let (weaker, stronger) = (read(weaker)?, read(stronger)?);
    let mut values = json::to_json(&weaker);
    merge(&mut values, json::to_json(&stronger));
    let mut tree = json::from_json(&values, stronger.span);
    yaml::forget_styles(&mut tree);
    yaml::settle(&mut tree, Trip::Output)?;
    let text = yaml::emit(&tree);
    let mut origins = Vec::new();
    trace(&yaml::parse_first(&text, Span::NONE, Dialect::Config)?, &[&stronger, &weaker], &mut origins);
    Ok((text, origins))
}

fn read(source: &SourceText) -> Result<Node> {
    match yaml::parse_first(&source.text, source.start, Dialect::Config)? {
        empty if empty.is_null() => Ok(Node::map([], source.start)),
        values if values.as_map().is_some() => Ok(values),
        other => Err(other.expected("a map of values to merge")),
    }
}

fn merge(weaker: &mut Json, stronger: Json) {
    match (weaker, stronger) {
        (Json::Object(weaker), Json::Object(stronger)) => {
            stronger.into_iter().for_each(|(key, value)| merge(weaker.entry(key).or_insert(Json::Null), value));
        }
        (weaker, stronger) => *weaker = stronger,
    }
}

/// Records where each part of `printed` came from. `written` has the nodes at the same path in the files, strongest
/// first.
fn trace(printed: &Node, written: &[&Node], origins: &mut Vec<(u32, Span)>) {
    let Some(winner) = written.first() else { return };
    origins.push((printed.span.offset, winner.span));
    printed.items().iter().zip(winner.items()).for_each(|(printed, item)| trace(printed, &[item], origins));
    let maps: Vec<_> = written.iter().filter_map(|node| node.as_map()).map(|map| (map, map.index())).collect();
    for entry in printed.entries() {
        let found: Vec<_> = maps.iter().filter_map(|(map, index)| Some(&map[index.position(&entry.key)?])).collect();
        origins.extend(found.first().map(|first| (entry.key_span.offset, first.key_span)));
        trace(&entry.value, &found.iter().map(|found| &found.value).collect::<Vec<_>>(), origins);
    }
}
