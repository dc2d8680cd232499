//! Prints documents as go-yaml v3 prints the nodes that sops builds: always in block style, and never folded.

use crate::base::diag::Span;
use crate::data::yaml::{self, Node, Quote, Scalar, Tag};
use crate::engines::sops::tree::{Branch, Comment, Entry, Item, Placement, Unsupported, Value, members, utf8};

pub const DEFAULT_INDENT: usize = 4;
const LONGEST_SIMPLE_KEY: usize = 128;
/// go-yaml moves or loses such comments.
const STRAY_COMMENT: Unsupported = Unsupported("a YAML comment that belongs to no key or plain item");

pub fn print(documents: &[Branch], indent: usize) -> Result<String, Unsupported> {
    let mut printer = Printer { out: String::new(), indent };
    for (index, document) in documents.iter().enumerate() {
        if index > 0 {
            printer.out.push_str("---\n");
        }
        printer.map(document, 0)?;
    }
    Ok(printer.out)
}

/// Each method leaves the cursor at the start of a line.
struct Printer {
    out: String,
    indent: usize,
}

impl Printer {
    /// Moves to `column`, unless a dash has already led there.
    fn start(&mut self, column: usize) {
        if self.out.is_empty() || self.out.ends_with('\n') {
            self.out.extend(std::iter::repeat_n(' ', column));
        }
    }

    fn comment(&mut self, comment: &Comment, column: usize) -> Result<(), Unsupported> {
        if comment.text.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            return Err(Unsupported("a line break in a YAML comment"));
        }
        self.start(column);
        self.out.extend(["#", &comment.text, "\n"]);
        Ok(())
    }

    fn map(&mut self, branch: &[Item<Entry>], column: usize) -> Result<(), Unsupported> {
        if members(branch).next().is_none() {
            return self.empty(branch, "{}\n");
        }
        let mut inline = None;
        for item in branch {
            match item {
                Item::Comment(comment) => self.print_or_hold(comment, column, &mut inline)?,
                Item::Member(Entry { key, value }) => {
                    if key.len() > LONGEST_SIMPLE_KEY || key.contains('\n') {
                        return Err(Unsupported("a YAML key that is very long or has several lines"));
                    }
                    self.start(column);
                    self.out.extend([&quoted(key)?, ":"]);
                    self.out.push(if has_members(value) { '\n' } else { ' ' });
                    // go-yaml goes on to the next multiple, also from the odd column after a dash.
                    self.value(value, (column / self.indent + 1) * self.indent, inline.take())?;
                }
            }
        }
        if inline.is_some() { Err(STRAY_COMMENT) } else { Ok(()) }
    }

    fn list(&mut self, items: &[Item<Value>], column: usize) -> Result<(), Unsupported> {
        let Some(last) = members(items).last() else { return self.empty(items, "[]\n") };
        if matches!(items.last(), Some(Item::Comment(_))) && matches!(last, Value::Map(_) | Value::List(_)) {
            return Err(STRAY_COMMENT);
        }
        let mut inline = None;
        for item in items {
            match item {
                Item::Comment(comment) => self.print_or_hold(comment, column, &mut inline)?,
                Item::Member(value) if starts_with_comment(value) => return Err(STRAY_COMMENT),
                Item::Member(value) => {
                    self.start(column);
                    self.out.push_str("- ");
                    self.value(value, column + 2, inline.take())?;
                }
            }
        }
        if inline.is_some() { Err(STRAY_COMMENT) } else { Ok(()) }
    }

    fn empty<T>(&mut self, comments: &[Item<T>], brackets: &str) -> Result<(), Unsupported> {
        self.out.push_str(brackets);
        if comments.is_empty() { Ok(()) } else { Err(STRAY_COMMENT) }
    }

    /// An inline comment waits in `held` for the next value.
    fn print_or_hold<'a>(
        &mut self,
        comment: &'a Comment,
        column: usize,
        held: &mut Option<&'a Comment>,
    ) -> Result<(), Unsupported> {
        match comment.placement {
            Placement::OwnLine => self.comment(comment, column),
            Placement::Inline => held.replace(comment).map_or(Ok(()), |_| Err(STRAY_COMMENT)),
        }
    }

    /// `column` is where the value's further lines start.
    fn value(&mut self, value: &Value, column: usize, inline: Option<&Comment>) -> Result<(), Unsupported> {
        let line = match value {
            Value::Map(_) | Value::List(_) if inline.is_some() => return Err(STRAY_COMMENT),
            Value::Map(branch) => return self.map(branch, column),
            Value::List(items) => return self.list(items, column),
            Value::Text(bytes) => return self.string(utf8(bytes)?, column, inline),
            Value::Null => "null".into(),
            Value::Bool(boolean) => boolean.to_string(),
            Value::Int(integer) => integer.to_string(),
            Value::Float(float) if float.is_nan() => ".nan".into(),
            Value::Float(float) if float.is_infinite() => if *float > 0.0 { ".inf" } else { "-.inf" }.into(),
            Value::Float(float) => yaml::format_float(*float),
            Value::Time(time) => time.clone(),
        };
        self.end_line(&line, inline)
    }

    fn end_line(&mut self, text: &str, inline: Option<&Comment>) -> Result<(), Unsupported> {
        self.out.push_str(text);
        self.out.push(if inline.is_some() { ' ' } else { '\n' });
        inline.map_or(Ok(()), |comment| self.comment(comment, 0))
    }

    fn string(&mut self, text: &str, column: usize, inline: Option<&Comment>) -> Result<(), Unsupported> {
        let printed = quoted(text)?;
        let Some((header, _)) = printed.split_once('\n') else { return self.end_line(&printed, inline) };
        // sops prints each string and parses it again, which these do not survive.
        if text.starts_with(['\n', '\t']) {
            return Err(Unsupported("a YAML block that starts with a tab or an empty line"));
        }
        self.end_line(&header.replace('2', &self.indent.to_string()), inline)?;
        for line in text.split_terminator('\n') {
            if !line.is_empty() {
                self.start(column);
            }
            self.out.extend([line, "\n"]);
        }
        Ok(())
    }
}

/// A string as a document of its own. Only a block has more than one line.
fn quoted(text: &str) -> Result<String, Unsupported> {
    if text == "<<" || text.contains(['\u{2028}', '\u{2029}']) {
        return Err(Unsupported("`<<` or a Unicode line separator in YAML"));
    }
    let quote = if yaml::looks_typed(text) { Quote::Double } else { Quote::Plain };
    let mut printed = yaml::emit_styled(&Node::scalar(Scalar::new(text, Tag::Str, quote), Span::NONE), "");
    printed.pop();
    Ok(printed)
}

fn has_members(value: &Value) -> bool {
    match value {
        Value::Map(branch) => members(branch).next().is_some(),
        Value::List(items) => members(items).next().is_some(),
        _ => false,
    }
}

fn starts_with_comment(value: &Value) -> bool {
    let is_own_line = |comment: &Comment| comment.placement == Placement::OwnLine;
    match value {
        Value::Map(branch) => matches!(branch.first(), Some(Item::Comment(comment)) if is_own_line(comment)),
        Value::List(items) => matches!(items.first(), Some(Item::Comment(comment)) if is_own_line(comment)),
        _ => false,
    }
}
