//! The `index.yaml` of a chart repository.
//!
//! An index can have tens of megabytes, of which a run needs a few charts. So it is cut into one part for each chart,
//! and only those parts are parsed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;

use super::RemoteError;
use crate::diag::{Span, did_you_mean};
use crate::yaml::{self, Dialect, Node};

/// One version of a chart.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Listed {
    pub version: String,
    pub urls: Vec<String>,
    pub digest: String,
    pub created: String,
}

pub enum Index {
    /// YAML in the block layout that every tool writes, with the place of each chart in it.
    Cut(String, BTreeMap<String, Range<usize>>),
    Parsed(BTreeMap<String, Vec<Listed>>),
}

impl Index {
    pub fn read(bytes: &[u8]) -> Result<Self, RemoteError> {
        #[derive(Deserialize)]
        struct Json {
            entries: BTreeMap<String, Vec<Listed>>,
        }
        if let Ok(Json { entries }) = serde_json::from_slice(bytes) {
            return Ok(Self::Parsed(entries));
        }
        let text = String::from_utf8_lossy(bytes).into_owned();
        match cut(&text) {
            Some(parts) => Ok(Self::Cut(text, parts)),
            None => parse_whole(&text).map(Self::Parsed),
        }
    }

    pub fn versions(&self, chart: &str) -> Result<Vec<Listed>, RemoteError> {
        let (found, names): (_, Vec<_>) = match self {
            Self::Parsed(charts) => (charts.get(chart).cloned(), charts.keys().collect()),
            Self::Cut(text, parts) => {
                let parse = |part: &Range<usize>| match parse(&text[part.clone()]) {
                    Ok(part) => Ok(part.children().flat_map(versions_in).collect()),
                    // It may have an alias of an anchor in another part.
                    Err(_) => parse_whole(text).map(|mut charts| charts.remove(chart).unwrap_or_default()),
                };
                (parts.get(chart).map(parse).transpose()?, parts.keys().collect())
            }
        };
        found.ok_or_else(|| RemoteError {
            help: did_you_mean(chart, names.into_iter().map(String::as_str)),
            ..RemoteError::new("the repository has no such chart")
        })
    }
}

fn parse(text: &str) -> Result<Node, RemoteError> {
    let malformed = |reason: &str| RemoteError::new(format!("the repository's index is malformed: {reason}"));
    yaml::parse_first(text, Span::NONE, Dialect::Config).map_err(|error| malformed(&error.message))
}

fn parse_whole(text: &str) -> Result<BTreeMap<String, Vec<Listed>>, RemoteError> {
    let index = parse(text)?;
    let charts = index.get("entries").ok_or_else(|| RemoteError::new("the repository's index has no `entries`"))?;
    Ok(charts.entries().iter().map(|chart| (chart.key.to_string(), versions_in(&chart.value).collect())).collect())
}

fn versions_in(list: &Node) -> impl Iterator<Item = Listed> {
    list.items().iter().map(|item| Listed {
        version: item.text_at(&["version"]).into(),
        urls: item.get("urls").into_iter().flat_map(Node::items).map(|url| url.text().into()).collect(),
        digest: item.text_at(&["digest"]).into(),
        created: item.text_at(&["created"]).into(),
    })
}

/// Where each key under `entries` stands, with its value. `None` if the layout is another.
fn cut(text: &str) -> Option<BTreeMap<String, Range<usize>>> {
    let mut lines =
        text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    lines.find(|(_, line)| line.trim_end() == "entries:")?;
    let (mut starts, mut key_indent, mut end) = (Vec::new(), None, text.len());
    for (start, line) in lines {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if key_indent.is_some_and(|keys| indent > keys) || content.trim().is_empty() || content.starts_with('#') {
            continue;
        } else if indent == 0 {
            end = start;
            break;
        } else if indent < *key_indent.get_or_insert(indent) {
            return None;
        } else if !content.starts_with('-') {
            starts.push((content.trim_end().strip_suffix(':')?.trim_matches(['"', '\'']).to_owned(), start));
        }
    }
    let ends: Vec<_> = starts.iter().skip(1).map(|(_, start)| *start).chain([end]).collect();
    Some(starts.into_iter().zip(ends).map(|((name, start), end)| (name, start..end)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_gives_the_same_versions() {
        for text in [
            "apiVersion: v1\nentries:\n  db:\n  - version: 9.0.0\n\n  'web':\n  - version: 1.0.0\n    notes: |\n      db:\n  - version: 2.0.0\ngenerated: x\n",
            "entries:\n    db:\n      - &first {version: 1.0.0}\n    web:\n      - *first\n      - version: 2.0.0",
            "entries:\n  web: [{version: 1.0.0}, {version: 2.0.0}]\n",
            r#"{"entries": {"web": [{"version": "1.0.0"}, {"version": "2.0.0", "name": "web"}]}}"#,
        ] {
            let index = Index::read(text.as_bytes()).unwrap();
            let versions: Vec<_> = index.versions("web").unwrap().into_iter().map(|listed| listed.version).collect();
            assert_eq!(versions, ["1.0.0", "2.0.0"], "{text}");
            assert_eq!(index.versions("wed").err().unwrap().help.unwrap(), "did you mean `web`?");
        }
    }
}
