//! Paths of fields, such as `spec.containers[name=app].image`: as messages print them and users write them.

use crate::data::yaml::{Data, Entry, Node};

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn push_key(path: &mut String, key: &str) {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_/$".contains(c));
    if is_bare {
        path.extend([if path.is_empty() { "" } else { "." }, key]);
    } else {
        path.extend(["[", &quoted(key), "]"]);
    }
}

/// `KEY=VALUE`, as it stands between brackets.
pub fn condition(key: &str, value: &str) -> String {
    let is_bare = !value.contains(|c: char| c.is_control() || "[],\"".contains(c));
    format!("{key}={}", if is_bare { value.into() } else { quoted(value) })
}

/// Whether `path` is `outer` or lies below it.
pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A key, or the index of an item.
    Name(String),
    Where(Vec<(String, String)>),
    Any,
}

impl Step {
    /// Whether this step selects `item`, which is at index `at` of its list.
    pub fn selects(&self, at: usize, item: &Node) -> bool {
        match self {
            Self::Any => true,
            Self::Name(name) => name.parse() == Ok(at),
            Self::Where(all) => all.iter().all(|(key, value)| item.get(key).is_some_and(|own| own.text() == value)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PathPattern(pub Vec<Step>);

const SHAPE: &str = "expected a path such as metadata.labels, spec.containers[name=app].image or /spec/replicas";

impl PathPattern {
    /// Parses a path as messages print it. A JSON pointer and kustomize's dotted paths are accepted too.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let named = |name: String| if name == "*" { Step::Any } else { Step::Name(name) };
        if let Some(pointer) = text.strip_prefix('/') {
            return Ok(Self(
                pointer.split('/').map(|part| named(part.replace("~1", "/").replace("~0", "~"))).collect(),
            ));
        }
        let (mut steps, mut rest) = (Vec::new(), text);
        while steps.is_empty() || !rest.is_empty() {
            rest = rest.strip_prefix('.').unwrap_or(rest);
            let step;
            (step, rest) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside).ok_or(SHAPE)?,
                None => {
                    let is_end = |(at, _): &(usize, &str)| !rest[..*at].ends_with('\\');
                    let end = rest.match_indices(['.', '[']).find(is_end).map_or(rest.len(), |(at, _)| at);
                    let name = Some(rest[..end].replace("\\.", ".")).filter(|name| !name.is_empty());
                    (named(name.ok_or(SHAPE)?), &rest[end..])
                }
            };
            steps.push(step);
        }
        Ok(Self(steps))
    }

    /// Removes what the pattern matches, and each map or list that this leaves empty.
    pub fn remove_from(&self, node: &mut Node, items: ListItems) {
        remove(node, &self.0, items);
    }
}

/// Whether removing a field may take an item out of a list, which shifts the later items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListItems {
    Kept,
    Removed,
}

/// Parses a step in brackets. `text` starts after the `[`. Also returns the text after the `]`.
fn bracketed(text: &str) -> Option<(Step, &str)> {
    let (first, mut rest) = word(text, &['=', ']'])?;
    if let Some(rest) = rest.strip_prefix(']') {
        return Some((
            if text.starts_with("*]") || text.starts_with(']') { Step::Any } else { Step::Name(first) },
            rest,
        ));
    }
    let (mut conditions, mut key) = (Vec::new(), first);
    loop {
        let (value, after) = word(rest.strip_prefix('=')?, &[',', ']'])?;
        conditions.push((key, value));
        if let Some(rest) = after.strip_prefix(']') {
            return Some((Step::Where(conditions), rest));
        }
        (key, rest) = word(after.strip_prefix(',')?, &['='])?;
    }
}

/// A string in quotes, or the text up to one of `ends`.
fn word<'a>(text: &'a str, ends: &[char]) -> Option<(String, &'a str)> {
    if text.starts_with('"') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        return Some((values.next()?.ok()?, &text[values.byte_offset()..]));
    }
    if let Some(inside) = text.strip_prefix('\'') {
        return inside.split_once('\'').map(|(word, rest)| (word.to_owned(), rest));
    }
    text.find(ends).map(|end| (text[..end].to_owned(), &text[end..]))
}

/// Removes what `steps` match below `node`. Returns whether the caller must remove `node` itself.
fn remove(node: &mut Node, steps: &[Step], items: ListItems) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    if node.is_empty() {
        return false;
    }
    match &mut node.data {
        Data::Scalar(_) => return false,
        Data::Map(map) => {
            let kept = |entry: &Entry| {
                let mut entry = entry.clone();
                let goes = after_key(&entry.key, steps).is_some_and(|rest| remove(&mut entry.value, rest, items));
                (!goes).then_some(entry)
            };
            *map = map.iter().filter_map(kept).collect();
        }
        Data::List(list) => {
            let kept = |(at, item): (usize, &Node)| {
                let (is_match, mut item) = (step.selects(at, item), item.clone());
                (!(is_match && remove(&mut item, rest, items)) || items == ListItems::Kept).then_some(item)
            };
            *list = list.iter().enumerate().filter_map(kept).collect();
        }
    }
    node.is_empty()
}

/// The steps that are left after matching `key`. A key with dots in it may have been written as several steps.
pub fn after_key<'a>(key: &str, steps: &'a [Step]) -> Option<&'a [Step]> {
    match steps.split_first()? {
        (Step::Any, rest) => Some(rest),
        (Step::Name(name), rest) if name == key => Some(rest),
        (Step::Name(name), rest) if rest.first() != Some(&Step::Any) => {
            after_key(key.strip_prefix(name.as_str())?.strip_prefix('.')?, rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::{node, printed};

    #[test]
    fn every_spelling_finds_the_field() {
        for path in [
            r#"a[name=x].m["k.io/v"]"#,
            r#"a[name="x",id=1].m['k.io/v']"#,
            "a.[name=x].m.[k.io/v]",
            r"a[0].m.k\.io/v",
            ".a.0.m.k.io/v",
            "a[*].m",
            "*.*.m.*",
            "/a/0/m/k.io~1v",
        ] {
            let mut tree = node("a: [{name: x, id: 1, m: {k.io/v: 1}}, {name: z}]\nb: {}");
            PathPattern::parse(path).unwrap().remove_from(&mut tree, ListItems::Removed);
            assert_eq!(printed(tree), "a:\n- id: 1\n  name: x\n- name: z\nb: {}\n", "{path}");
        }
    }

    #[test]
    fn refuses_a_malformed_path() {
        for path in ["", ".", "a..b", "a.", "a[", "a[b=", r#"a["b]"#, "a[b=c,d]"] {
            assert_eq!(PathPattern::parse(path), Err(SHAPE), "{path}");
        }
    }
}
