//! Builds trees from parser events: types, anchors and merge keys.

use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};

use super::libyaml::{Event, Parser, SyntaxError};
use super::scalar::{self, Quote, Scalar, Tag, Value};
use super::{CollectionStyle, Entry, Node, Size};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};

/// kustomize and Flux read YAML with two libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// go-yaml v3, for manifests and strategic merge patches. Styles and duplicate keys are kept.
    Resource,
    /// YAML 1.1 on its way to JSON, for everything else: `yes` is true, dates are strings, keys become
    /// strings and the last duplicate wins. Scalars keep their text as written.
    Config,
}

impl Dialect {
    /// Configuration goes straight to JSON, so its styles have no effect.
    pub(super) fn kept_style(self, written: CollectionStyle) -> CollectionStyle {
        if self == Self::Resource { written } else { CollectionStyle::Block }
    }
}

/// What the documents of one file have grown to, across threads.
#[derive(Default)]
pub struct Budget {
    nodes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Budget {
    pub fn spend(&self, size: Size, span: Span) -> Result<()> {
        let nodes = self.nodes.fetch_add(size.nodes, Ordering::Relaxed) + size.nodes;
        let bytes = self.bytes.fetch_add(size.bytes, Ordering::Relaxed) + size.bytes;
        Size { nodes, bytes, depth: size.depth }.check(span)
    }
}

/// Nodes are counted locally, and charged to the shared budget this many at a time.
const BATCH: usize = 4096;

/// Reads the documents of one text through libyaml, for whatever the fast path gives up on.
pub struct Composer<'a> {
    parser: Parser<'a>,
    text: &'a str,
    start: Span,
    dialect: Dialect,
    budget: &'a Budget,
    uncharged: usize,
    /// The style of the innermost open collection.
    context: CollectionStyle,
    anchors: HashMap<Str, (Node, Size)>,
    /// The children of all open collections, so that each is allocated once, at its final size.
    items: Vec<Node>,
    entries: Vec<Entry>,
}

impl<'a> Composer<'a> {
    pub fn new(text: &'a str, start: Span, dialect: Dialect, budget: &'a Budget) -> Self {
        let unmarked = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        let start = start.plus(text.len() - unmarked.len());
        let (anchors, items, entries) = Default::default();
        Self {
            parser: Parser::new(unmarked),
            text: unmarked,
            start,
            dialect,
            budget,
            uncharged: 0,
            context: CollectionStyle::Block,
            anchors,
            items,
            entries,
        }
    }

    /// The next document, or `None` at the end of the stream.
    pub fn document(&mut self) -> Result<Option<Node>> {
        let Some(node) = self.node(0)? else { return Ok(None) };
        self.node(0)?;
        self.charge(node.span)?;
        Ok(Some(node))
    }

    fn charge(&mut self, span: Span) -> Result<()> {
        self.budget.spend(Size { nodes: std::mem::take(&mut self.uncharged), ..Size::default() }, span)
    }

    /// The next node, or `None` at the end of a collection, document or stream.
    fn node(&mut self, depth: usize) -> Result<Option<Node>> {
        let (event, offset) = match self.parser.next() {
            Ok(next) => next,
            Err(error) => return Err(syntax_error(error, self.text, self.start)),
        };
        let span = self.start.plus(offset);
        let (anchor, node) = match event {
            Event::Other => return self.node(depth),
            Event::CollectionEnd | Event::DocumentEnd | Event::StreamEnd => return Ok(None),
            Event::Scalar { text, quote, anchor, tag } => {
                check_as_go_yaml(text, quote, self.context, &self.text[offset..], span)?;
                (anchor.map(Str::from), Node::scalar(typed(text, quote, tag, self.dialect), span))
            }
            Event::ListStart { style, anchor } => (anchor.map(Str::from), self.list(style, span, depth + 1)?),
            Event::MapStart { style, anchor } => (anchor.map(Str::from), self.map(style, span, depth + 1)?),
            Event::Alias(name) => {
                // The alias's name is not shown, because the "alias" may be an unquoted password that starts with `*`.
                let Some((node, size)) = self.anchors.get(name) else {
                    let error = Diagnostic::error(span, "invalid YAML: an alias names no earlier anchor");
                    return Err(error.with_help("quote a value that starts with `*`"));
                };
                self.budget.spend(Size::default().with(*size, depth), span)?;
                (None, node.clone())
            }
        };
        if let Some(name) = anchor {
            self.anchors.insert(name, (node.clone(), node.size()));
        }
        self.uncharged += 1;
        if self.uncharged >= BATCH {
            self.charge(span)?;
        }
        Ok(Some(node))
    }

    fn list(&mut self, style: CollectionStyle, span: Span, depth: usize) -> Result<Node> {
        Size { depth, ..Size::default() }.check(span)?;
        let (first, outer) = (self.items.len(), std::mem::replace(&mut self.context, style));
        while let Some(item) = self.node(depth)? {
            self.items.push(item);
        }
        self.context = outer;
        let mut list = Node::list(self.items.drain(first..), span);
        list.set_collection_style(self.dialect.kept_style(style));
        Ok(list)
    }

    fn map(&mut self, style: CollectionStyle, span: Span, depth: usize) -> Result<Node> {
        Size { depth, ..Size::default() }.check(span)?;
        let (first, outer) = (self.entries.len(), std::mem::replace(&mut self.context, style));
        while let Some(key) = self.node(depth)? {
            let value = self.node(depth)?.unwrap_or_else(|| Node::null(key.span));
            self.entries.push(entry(key, value, self.dialect)?);
        }
        self.context = outer;
        finish_entries(&mut self.entries, first, self.dialect)?;
        let mut map = Node::map(self.entries.drain(first..), span);
        map.set_collection_style(self.dialect.kept_style(style));
        Ok(map)
    }
}

/// Refuses the two things that libyaml reads and go-yaml does not. `source` starts with the scalar.
fn check_as_go_yaml(text: &str, quote: Quote, context: CollectionStyle, source: &str, span: Span) -> Result<()> {
    if quote == Quote::Plain && context == CollectionStyle::Flow && text.contains('?') {
        let error = Diagnostic::error(span, "invalid YAML: inside `[...]` or `{...}`, a `?` ends a value");
        return Err(error.with_help("put the value in quotes"));
    }
    if quote == Quote::Double && text.contains('/') {
        let mut inside = source.char_indices().skip_while(|(_, c)| *c != '"').skip(1);
        while let Some((at, c)) = inside.next().filter(|(_, c)| *c != '"') {
            if c == '\\' && inside.next().is_some_and(|(_, escaped)| escaped == '/') {
                return Err(Diagnostic::error(span.plus(at), "invalid YAML: `\\/` is no escape").with_help("write `/`"));
            }
        }
    }
    Ok(())
}

/// The scalar that `dialect` makes of a text, its quoting and the tag written before it.
#[inline]
pub fn typed(text: &str, quote: Quote, tag: Option<&str>, dialect: Dialect) -> Scalar {
    let explicit = tag.filter(|tag| *tag != "!").map(|tag| match tag.strip_prefix("tag:yaml.org,2002:") {
        Some("str") => Tag::Str,
        Some("int") => Tag::Int,
        Some("float") => Tag::Float,
        Some("bool") => Tag::Bool,
        Some("null") => Tag::Null,
        Some("timestamp") => Tag::Timestamp,
        Some("binary") => Tag::Binary,
        _ => Tag::Custom,
    });
    let implicit = || if quote == Quote::Plain { Value::of(text).tag() } else { Tag::Str };
    // `Str::from` copies a long text byte by byte, which took a thirtieth of a large build. `push_str` copies it at once.
    let mut copy = Str::with_capacity(text.len());
    copy.push_str(text);
    let mut scalar = Scalar::new(copy, explicit.unwrap_or_else(implicit), quote);
    scalar.style.is_tagged = explicit.is_some();
    if dialect == Dialect::Config {
        let may_be_bool = explicit.map_or(quote == Quote::Plain, |tag| tag == Tag::Bool);
        if may_be_bool && scalar::old_bool(text).is_some() {
            scalar.tag = Tag::OldBool;
        } else if scalar.tag == Tag::Timestamp {
            scalar.tag = Tag::Str;
        } else if quote == Quote::Folded {
            scalar.style.quote = Quote::Literal;
        }
    }
    scalar
}

#[inline]
pub fn entry(key: Node, value: Node, dialect: Dialect) -> Result<Entry> {
    let key_span = key.span;
    let super::Data::Scalar(key) = key.data else {
        // In a resource, kustomize refuses such a key only when it prints the key.
        let unprintable = Entry { key: Str::new(), key_span, key_is_string: false, value };
        return if dialect == Dialect::Resource { Ok(unprintable) } else { Err(unusable_key(key_span)) };
    };
    let is_plain = key.style.quote == Quote::Plain && !key.style.is_tagged;
    if key.tag == Tag::Str {
        return Ok(Entry { key_is_string: !(is_plain && key.text == "<<"), key: key.text, key_span, value });
    }
    match dialect {
        Dialect::Resource => Ok(Entry { key: key.text, key_span, key_is_string: false, value }),
        Dialect::Config if key.tag == Tag::Null => bail!(key_span, "a key is empty or null"),
        Dialect::Config => Ok(Entry { key: scalar::coerced_text(&key), key_span, key_is_string: true, value }),
    }
}

pub fn unusable_key(span: Span) -> Diagnostic {
    Diagnostic::error(span, "a key is empty, a map or a list").with_help("quote a value that starts with `{{`")
}

/// Applies merge keys, and the dialect's rule for duplicates, to the entries from `first` on.
#[inline]
pub fn finish_entries(entries: &mut Vec<Entry>, first: usize, dialect: Dialect) -> Result<()> {
    let is_merge = |entry: &Entry| !entry.key_is_string && entry.key == "<<";
    // kyaml's `DeAnchor` (yaml/alias.go) also drops a quoted `<<`, without merging it.
    let is_dropped = |entry: &Entry| dialect == Dialect::Resource && entry.key == "<<";
    let written = &entries[first..];
    if !written.iter().any(|entry| is_merge(entry) || is_dropped(entry))
        && (dialect == Dialect::Resource || !has_duplicate(written))
    {
        return Ok(());
    }
    let mut written = entries.split_off(first);
    if dialect == Dialect::Resource {
        if let Some(second) = written.iter().filter(|entry| is_merge(entry)).nth(1) {
            return Err(
                Diagnostic::error(second.key_span, "a map has two merge keys").with_help("write `<<: [*a, *b]`")
            );
        }
        // A map's own keys win over merged keys wherever they stand, so the merge keys are handled first.
        written.sort_by_key(|entry| !is_merge(entry));
    }
    let mut places = HashMap::default();
    let mut put = |entry: &Entry| match *places.entry(entry.key.clone()).or_insert(entries.len()) {
        at if at < entries.len() => entries[at] = entry.clone(),
        _ => entries.push(entry.clone()),
    };
    for entry in &written {
        if is_merge(entry) {
            let maps = entry.value.as_list().map_or(std::slice::from_ref(&entry.value), |list| list);
            for map in maps.iter().rev() {
                map.as_map().ok_or_else(|| map.expected("a map to merge"))?.iter().for_each(&mut put);
            }
        } else if !is_dropped(entry) {
            put(entry);
        }
    }
    Ok(())
}

fn has_duplicate(entries: &[Entry]) -> bool {
    if entries.len() <= 16 {
        return (1..entries.len()).any(|at| entries[..at].iter().any(|earlier| earlier.key == entries[at].key));
    }
    let mut seen = HashSet::default();
    !entries.iter().all(|entry| seen.insert(&entry.key))
}

#[cold]
fn syntax_error(error: SyntaxError, text: &str, start: Span) -> Diagnostic {
    let here = text.get(error.offset..).and_then(|rest| rest.chars().next());
    let before = text.get(..error.offset).unwrap_or_default();
    let help = match here {
        // The parser takes a key that ends in a no-break space for text, and fails only at the next key.
        _ if before.lines().rev().take(2).any(|line| line.contains(":\u{A0}")) => {
            Some("a no-break space follows a `:` on this line or the one above; use a plain space")
        }
        Some('`') if text[error.offset..].starts_with("```") => Some("remove the Markdown fence"),
        Some('\0') => Some("save the file as UTF-8; UTF-16 needs a byte order mark"),
        Some('\t') => Some("indent with spaces, not tabs"),
        Some(':') => Some("quote a value that holds `: `, or check the indentation"),
        Some('@' | '`' | '%') => Some("quote a value that starts with this character"),
        _ => None,
    };
    let mut diagnostic = Diagnostic::error(start.plus(error.offset), format!("invalid YAML: {}", error.problem));
    // `with_related` is not used, because it would make the context the error's main place if the text is in no file.
    if let Some((context, offset)) = error.context.filter(|(_, offset)| *offset != error.offset) {
        diagnostic.related.push((start.plus(offset), context));
    }
    diagnostic.with_optional_help(help.map(Into::into))
}
