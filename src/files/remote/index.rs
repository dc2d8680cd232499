//! The `index.yaml` of a chart repository.
//!
//! An index can have tens of megabytes, of which a run needs a few charts. So it is cut into one part for each chart,
//! and only those parts are parsed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;

use super::RemoteError;
use crate::base::diag::{Span, did_you_mean};
use crate::base::go::semver::Version;
use crate::data::yaml::{self, Dialect, Node};

/// A valid entry of an index, which is one version of a chart.
#[derive(Clone)]
pub struct Listed {
    pub version: String,
    /// Helm and Flux use only the first of the entry's URLs.
    pub url: Option<String>,
    pub digest: String,
    pub created: Option<jiff::Timestamp>,
}

/// An entry as it is written. Go reads a `null` as a field that is absent, so every field is optional.
#[derive(Deserialize)]
struct Entry {
    name: Option<String>,
    version: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    dependencies: Option<Vec<Option<Dependency>>>,
    urls: Option<Vec<Option<String>>>,
    digest: Option<String>,
    created: Option<String>,
}

#[derive(Deserialize)]
struct Dependency {
    alias: Option<String>,
}

impl Entry {
    fn from_node(node: &Node) -> Self {
        let text = |node: &Node, key| Some(node.text_at(&[key]).to_owned());
        let items = |key| node.get(key).into_iter().flat_map(Node::items);
        let dependency = |item: &Node| item.as_map().map(|_| Dependency { alias: text(item, "alias") });
        Self {
            name: text(node, "name"),
            version: text(node, "version"),
            kind: text(node, "type"),
            dependencies: Some(items("dependencies").map(dependency).collect()),
            urls: Some(items("urls").map(|url| Some(url.text().into())).collect()),
            digest: text(node, "digest"),
            created: text(node, "created"),
        }
    }

    /// `None` if Helm's `Metadata.Validate` refuses the entry. Helm and Flux skip such an entry.
    fn validated(self) -> Option<Listed> {
        let (name, version) = (self.name?, self.version?);
        let is_alias = |alias: &str| alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let is_dependency = |listed: &Option<Dependency>| {
            listed.as_ref().is_some_and(|dependency| dependency.alias.as_deref().is_none_or(is_alias))
        };
        let is_valid = !matches!(name.as_str(), "" | "." | "..")
            && !name.contains('/')
            && Version::parse(&version).is_some()
            && matches!(self.kind.as_deref(), None | Some("" | "application" | "library"))
            && self.dependencies.iter().flatten().all(is_dependency);
        is_valid.then(|| Listed {
            version,
            url: self.urls.into_iter().flatten().next().flatten(),
            digest: self.digest.unwrap_or_default(),
            created: self.created.and_then(|time| time.parse().ok()),
        })
    }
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
            #[serde(rename = "apiVersion")]
            api_version: Option<String>,
            entries: Option<BTreeMap<String, Option<Vec<Option<Entry>>>>>,
        }
        if let Ok(Json { api_version, entries }) = serde_json::from_slice(bytes) {
            require_api_version(api_version.as_deref().unwrap_or_default())?;
            let valid =
                |entries: Vec<Option<Entry>>| entries.into_iter().flatten().filter_map(Entry::validated).collect();
            let charts =
                entries.into_iter().flatten().map(|(name, entries)| (name, valid(entries.unwrap_or_default())));
            return Ok(Self::Parsed(charts.collect()));
        }
        let text = String::from_utf8_lossy(bytes).into_owned();
        let has_api_version = text.lines().any(|line| line.trim_end() == "apiVersion: v1");
        match cut(&text) {
            Some(parts) if has_api_version => Ok(Self::Cut(text, parts)),
            _ => parse_whole(&text).map(Self::Parsed),
        }
    }

    /// The valid entries of a chart, in the order of the index.
    pub fn versions(&self, chart: &str) -> Result<Vec<Listed>, RemoteError> {
        let (found, names): (_, Vec<_>) = match self {
            Self::Parsed(charts) => (charts.get(chart).cloned(), charts.keys().collect()),
            Self::Cut(text, parts) => {
                let parse = |part: &Range<usize>| match parse(&text[part.clone()]) {
                    Ok(part) => Ok(part.children().flat_map(versions_in).collect()),
                    // The part may have an alias to an anchor in another part, so the whole index is parsed.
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
    require_api_version(index.text_at(&["apiVersion"]))?;
    let charts = index.get("entries").into_iter().flat_map(Node::entries);
    Ok(charts.map(|chart| (chart.key.to_string(), versions_in(&chart.value).collect())).collect())
}

fn require_api_version(api_version: &str) -> Result<(), RemoteError> {
    if api_version.is_empty() {
        return Err(RemoteError::new("the repository's index has no `apiVersion`")
            .with_help("check the URL; a server may have sent a page in place of the index"));
    }
    Ok(())
}

fn versions_in(list: &Node) -> impl Iterator<Item = Listed> {
    list.items().iter().filter_map(|item| Entry::from_node(item).validated())
}

/// The byte range of each key under `entries`, with its value. `None` if the index has another layout.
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
            "apiVersion: v1\nentries:\n  db:\n  - version: 9.0.0\n\n  'web':\n  - version: 1.0.0\n    name: web\n    notes: |\n      db:\n  - {name: web, version: 2.0.0}\ngenerated: x\n",
            "apiVersion: v1\nentries:\n    db:\n      - &first {name: web, version: 1.0.0}\n    web:\n      - *first\n      - {name: web, version: 2.0.0}",
            "entries:\n  web: [{name: web, version: 1.0.0}, {name: web, version: 2.0.0}]\napiVersion: 'v1'",
            r#"{"apiVersion": "v1", "entries": {"web": [{"name": "web", "version": "1.0.0"}, {"version": "2.0.0", "name": "web"}]}}"#,
        ] {
            let index = Index::read(text.as_bytes()).unwrap();
            let versions: Vec<_> = index.versions("web").unwrap().into_iter().map(|listed| listed.version).collect();
            assert_eq!(versions, ["1.0.0", "2.0.0"], "{text}");
            assert_eq!(index.versions("wed").err().unwrap().help.unwrap(), "did you mean `web`?");
        }
    }
}
