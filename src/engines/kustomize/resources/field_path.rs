//! Dotted paths, such as `spec.containers.[name=app].image`, as replacements and vars write them.

use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::base::limits;
use crate::data::kube::{Growth, Pattern};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Data, Entry, Node};

/// Splits at each `separator` that has no backslash before it. A leading one is dropped.
pub fn split_escaped(path: &str, separator: char) -> Vec<Str> {
    let mut parts: Vec<Str> = Vec::new();
    for piece in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(piece);
            }
            None => parts.push(piece.into()),
        }
    }
    parts
}

pub(super) fn check_length(parts: usize, span: Span) -> Result<()> {
    if parts > limits::NESTING {
        bail!(span, "the path is past the limit of {} levels of nesting", limits::NESTING);
    }
    Ok(())
}

/// A `fieldPath`, split into its parts, and where it was written.
#[derive(Clone, Debug)]
pub struct FieldPath {
    pub parts: Vec<Str>,
    pub span: Span,
}

enum Part<'a> {
    Key(&'a str),
    Index(usize),
    /// `[key=value]`. With an empty key, it selects a scalar item of a list.
    Filter(&'a str, &'a str),
    Every,
}

impl FieldPath {
    /// Dots inside brackets do not split, and `[a.b]` is the key `a.b`.
    pub fn parse(path: &Text) -> Result<Self> {
        let mut pieces = split_escaped(path, '.').into_iter();
        let mut parts = Vec::new();
        while let Some(mut part) = pieces.next() {
            if part.starts_with('[') && !part.ends_with(']') {
                while !part.ends_with(']')
                    && let Some(piece) = pieces.next()
                {
                    part.push('.');
                    part.push_str(&piece);
                }
                if !part.contains('=') {
                    part = part.trim_matches(['[', ']']).into();
                }
            }
            parts.push(part);
        }
        Self::new(parts, path.span)
    }

    pub fn new(parts: Vec<Str>, span: Span) -> Result<Self> {
        check_length(parts.len(), span).map(|()| Self { parts, span })
    }

    pub fn slice(&self, range: impl std::slice::SliceIndex<[Str], Output = [Str]>) -> Self {
        Self { parts: self.parts[range].to_vec(), span: self.span }
    }

    fn part<'a>(&self, text: &'a str) -> Result<Part<'a>> {
        if let Ok(index) = text.parse() {
            return Ok(Part::Index(index));
        }
        match text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).map(|inner| inner.split_once('=')) {
            Some(Some((key, value))) => Ok(Part::Filter(key, value)),
            Some(None) => bail!(self.span, "`{text}` must have the form `[key=value]`"),
            None if text == "*" => Ok(Part::Every),
            None => Ok(Part::Key(text)),
        }
    }

    fn mismatch(&self, node: &Node, wanted: &str, part: &str) -> Diagnostic {
        let error = Diagnostic::error(
            self.span,
            format!("`{part}` needs {wanted}, but the field before it is {}", node.describe()),
        );
        error.with_related(node.span, "that field")
    }

    /// The child indexes that lead to the one field this path names. A filter compares for equality.
    pub fn locate(&self, root: &Node) -> Result<Option<Vec<usize>>> {
        let (mut node, mut route) = (root, Vec::new());
        for text in self.parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()) {
            if node.is_null() {
                return Ok(None);
            }
            let items = || node.as_list().ok_or_else(|| self.mismatch(node, "a list", text));
            let index = match self.part(text)? {
                Part::Every => bail!(self.span, "`*` cannot be used where one field is read"),
                Part::Key("-") => items()?.len().checked_sub(1),
                Part::Key(key) => node.as_map().ok_or_else(|| self.mismatch(node, "a map", text))?.position(key),
                Part::Index(index) => (index < node.items().len()).then_some(index),
                Part::Filter("", value) => items()?.iter().position(|item| item.text() == value),
                Part::Filter(key, value) => {
                    items()?.iter().position(|item| item.get(key).is_some_and(|field| field.text() == value))
                }
            };
            let Some((index, child)) = index.and_then(|index| Some((index, node.children().nth(index)?))) else {
                return Ok(None);
            };
            route.push(index);
            node = child;
        }
        Ok(Some(route))
    }

    pub fn lookup<'a>(&self, root: &'a Node) -> Result<Option<&'a Node>> {
        Ok(self
            .locate(root)?
            .and_then(|route| route.into_iter().try_fold(root, |node, index| node.children().nth(index))))
    }

    /// Calls `visit` on every field that the path matches, and counts the fields. Here a filter is an unanchored regex.
    /// With a `seed`, missing fields are created, and the path's last field starts as a copy of the seed.
    pub fn for_each(
        &self,
        root: &mut Node,
        seed: Option<&Node>,
        growth: &Growth,
        visit: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<usize> {
        Search { path: self, seed, growth, visit }.from(root, &self.parts)
    }
}

struct Search<'a> {
    path: &'a FieldPath,
    seed: Option<&'a Node>,
    growth: &'a Growth,
    visit: &'a mut dyn FnMut(&mut Node) -> Result<()>,
}

impl Search<'_> {
    fn from(&mut self, node: &mut Node, parts: &[Str]) -> Result<usize> {
        let Some((text, rest)) = parts.split_first() else {
            let old = node.size();
            (self.visit)(node)?;
            return self.growth.add_change(old, node.size()).map(|()| 1);
        };
        let part = self.path.part(text)?;
        if node.is_null() {
            // kyaml's `PathMatcher` "creates" the field inside the null, where it is never printed.
            return Ok(usize::from(self.seed.is_some() && !matches!(part, Part::Every)));
        }
        let list = match (&part, &mut node.data) {
            (Part::Key(key), Data::Map(map)) => return self.below_key(map, key, rest),
            (Part::Key(_), _) => return Err(self.path.mismatch(node, "a map", text)),
            (_, Data::List(list)) => list,
            _ => return Err(self.path.mismatch(node, "a list", text)),
        };
        match part {
            Part::Index(index) => {
                if index == list.len() {
                    list.vec_mut().extend(self.made(rest)?);
                }
                let length = list.len();
                let Some(item) = list.items_mut().get_mut(index) else {
                    bail!(self.path.span, "index {index} is past the end of a list of {length}")
                };
                self.from(item, rest)
            }
            Part::Filter(key, value) => self.below_filter(list, key, value, rest),
            _ => list.items_mut().iter_mut().map(|item| self.from(item, rest)).sum(),
        }
    }

    fn made(&self, rest: &[Str]) -> Result<Option<Node>> {
        let Some(seed) = self.seed else { return Ok(None) };
        self.growth.add(seed.size())?;
        Ok(Some(match rest.first().map(|next| self.path.part(next)) {
            None => seed.clone(),
            Some(Ok(Part::Key(_) | Part::Every)) => Node::map([], self.path.span),
            Some(_) => Node::list([], self.path.span),
        }))
    }

    fn below_key(&mut self, map: &mut yaml::Map, key: &str, rest: &[Str]) -> Result<usize> {
        if map.position(key).is_none() {
            map.vec_mut().extend(self.made(rest)?.map(|made| Entry::new(key, made)));
        }
        match map.get_mut(key) {
            None => Ok(0),
            Some(field) if field.as_scalar().is_none() || rest.is_empty() => self.from(field, rest),
            Some(field) if field.text().is_empty() => Err(self.path.mismatch(field, "a map or list", &rest[0])),
            // `PathMatcher` searches YAML inside a string, but in a copy that it never writes back.
            Some(field) => self.from(&mut yaml::parse_first(field.text(), Span::NONE, yaml::Dialect::Resource)?, rest),
        }
    }

    fn below_filter(&mut self, list: &mut yaml::List, key: &str, value: &str, rest: &[Str]) -> Result<usize> {
        let span = self.path.span;
        let pattern = Pattern::new(&value.into(), span, str::to_owned)?;
        // The regex sees the value as printed, quotes included.
        let fits = |field: &Node| pattern.matches_anywhere(yaml::emit_styled(field, "").trim());
        let matches = |item: &Node| if key.is_empty() { fits(item) } else { item.get(key).is_some_and(fits) };
        let rest = if key.is_empty() { &[] } else { rest };
        if self.seed.is_some() && !list.iter().any(matches) {
            let value = Node::untyped(value, span);
            list.vec_mut().push(if key.is_empty() { value } else { Node::map([Entry::new(key, value)], span) });
        }
        list.items_mut().iter_mut().filter(|item| matches(item)).map(|item| self.from(item, rest)).sum()
    }
}
