//! Prints a tree in its own order and styles, as go-yaml v3 does. kustomize uses that for YAML that
//! it keeps inside a string, so comments are carried over too.

use super::CollectionStyle::{self, Block, Flow};
use super::emit::{Printer, Wrap};
use super::folded;
use super::node::{Data, Node};
use super::quoting::{Analysis, looks_typed};
use super::scalar::{Quote, Scalar, Tag, Value};
use crate::base::diag::Span;

/// `source` is the text that `node` was parsed from, with `Span::NONE` as its start. It is empty if there is no such
/// text.
pub fn emit_styled(node: &Node, source: &str) -> String {
    let mut styled = Styled { printer: Printer::new(usize::MAX), source, printed_to: 0, list_indent: 0 };
    styled.comments_before(node.span, 0);
    styled.item(node, if node.as_scalar().is_some() { 2 } else { 0 });
    styled.closing_comments();
    styled.printer.finish()
}

/// Prints data as go-yaml v3 prints Go's own values: keys sorted, lists indented, and strings quoted by need.
pub fn emit_pretty(node: &mut Node) -> String {
    node.for_each_mut(&mut |node| match &mut node.data {
        Data::Map(map) => super::order::sort_as_v3(map.items_mut()),
        Data::Scalar(scalar) if scalar.tag == Tag::Str && !looks_typed(&scalar.text) => {
            scalar.style.quote = Quote::Plain
        }
        _ => {}
    });
    let mut styled = Styled { printer: Printer::new(usize::MAX), source: "", printed_to: 0, list_indent: 2 };
    styled.item(node, if node.as_scalar().is_some() { 2 } else { 0 });
    styled.printer.finish()
}

/// Whether `source` has no anchor, custom tag or complex key, none of which the tree keeps.
pub fn can_emit_styled(node: &Node, source: &str) -> bool {
    let written = source.get(node.span.offset as usize..).unwrap_or_default();
    (written.starts_with("!!") || !written.starts_with(['&', '!']))
        && node.entries().iter().all(|entry| entry.key_is_string || !entry.key.is_empty())
        && node.children().all(|child| can_emit_styled(child, source))
}

struct Styled<'a> {
    printer: Printer,
    source: &'a str,
    /// Comments before this offset are printed already, or are part of a scalar.
    printed_to: usize,
    /// How many columns a list is indented from its key.
    list_indent: usize,
}

impl<'a> Styled<'a> {
    fn offset(&self, span: Span) -> Option<usize> {
        Some(span.offset as usize)
            .filter(|at| span.is_none() && *at >= self.printed_to && self.source.is_char_boundary(*at))
    }

    /// The comment and blank lines that end the source between the last node and `end`.
    fn gap(&mut self, end: usize) -> Vec<&'a str> {
        let start = std::mem::replace(&mut self.printed_to, end);
        let lines = self.source[start..end].lines().skip(usize::from(start > 0)).map(str::trim).collect::<Vec<_>>();
        let kept = lines.iter().rev().take_while(|line| line.is_empty() || line.starts_with('#')).count();
        lines[lines.len() - kept..].iter().copied().skip_while(|line| line.is_empty()).collect()
    }

    /// Leaves the cursor at `indent`, on the line after the comments.
    fn comments_before(&mut self, span: Span, indent: usize) {
        let line_start = self.offset(span).and_then(|at| self.source[self.printed_to..at].rfind('\n'));
        let mut lines = line_start.map(|at| self.gap(self.printed_to + at + 1)).unwrap_or_default();
        lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
        for line in lines {
            self.printer.start_line(if line.is_empty() { 0 } else { indent });
            self.printer.out.push_str(line);
            self.printer.line_break('\n');
        }
        self.printer.start_line(indent);
    }

    fn closing_comments(&mut self) {
        for line in self.gap(self.source.len()).into_iter().filter(|line| !line.is_empty()) {
            self.printer.start_line(0);
            self.printer.out.push_str(line);
        }
    }

    /// The comment that ends the line on which the node at `span` starts.
    fn comment_after(&mut self, span: Span) {
        let Some(at) = self.offset(span).filter(|at| *at > 0) else { return };
        self.printed_to = at;
        let line = self.source[at..].lines().next().unwrap_or_default();
        let unquoted = line.chars().next().filter(|c| "\"'".contains(*c)).and_then(|quote| line[1..].find(quote));
        let rest = &line[unquoted.map_or(0, |end| end + 1)..];
        if let Some(start) = rest.find(" #") {
            self.printer.out.push_str(rest[start..].trim_end());
        }
    }

    fn item(&mut self, node: &Node, indent: usize) {
        match &node.data {
            Data::List(list) if !list.is_empty() && list.style == Block => {
                for (index, item) in list.iter().enumerate() {
                    if index > 0 {
                        self.comments_before(item.span, indent);
                    }
                    self.printer.out.push_str("- ");
                    self.item(item, indent + 2);
                }
            }
            Data::Map(map) if !map.is_empty() && map.style == Block => {
                for (index, entry) in map.iter().enumerate() {
                    if index > 0 {
                        self.comments_before(entry.key_span, indent);
                    }
                    self.key(entry, Block);
                    self.value(&entry.value, entry.key_span, indent);
                }
            }
            Data::Scalar(scalar) => self.scalar(scalar, node.span, indent, Block),
            _ => {
                self.flow(node, indent);
                self.comment_after(node.span);
            }
        }
    }

    fn key(&mut self, entry: &super::Entry, context: CollectionStyle) {
        let written = self.offset(entry.key_span).and_then(|at| self.source.as_bytes().get(at));
        let quote = match written {
            Some(b'"') => Quote::Double,
            Some(b'\'') => Quote::Single,
            // A key that was not read from a text is quoted as a value would be.
            None if self.source.is_empty() && self.list_indent > 0 && looks_typed(&entry.key) => Quote::Double,
            _ => Quote::Plain,
        };
        let tag = if entry.key_is_string { Tag::Str } else { Tag::None };
        let quote = match quote_for(&Scalar::new(entry.key.clone(), tag, quote), context) {
            Quote::Literal | Quote::Folded => Quote::Double,
            on_one_line => on_one_line,
        };
        self.printer.scalar(&entry.key, quote, 0, Wrap::Never);
        self.printer.out.push(':');
    }

    fn value(&mut self, value: &Node, key_span: Span, indent: usize) {
        if value.as_scalar().is_none() && !value.is_empty() && value.collection_style() == Block {
            let indent = if value.as_list().is_some() { indent + self.list_indent } else { indent + 2 };
            self.comment_after(key_span);
            self.comments_before(value.span, indent);
            return self.item(value, indent);
        }
        if !(value.is_null() && value.text().is_empty()) {
            self.printer.out.push(' ');
        }
        self.item(value, indent + 2);
    }

    fn flow(&mut self, node: &Node, indent: usize) {
        let (open, close) = match &node.data {
            Data::Scalar(scalar) => return self.scalar(scalar, node.span, indent, Flow),
            Data::List(_) => ('[', ']'),
            Data::Map(_) => ('{', '}'),
        };
        self.printer.out.push(open);
        for (index, child) in node.children().enumerate() {
            self.printer.out.push_str(if index > 0 { ", " } else { "" });
            if let Some(entry) = node.entries().get(index) {
                self.key(entry, Flow);
                self.printer.out.push(' ');
            }
            self.flow(child, indent + 2);
        }
        self.printer.out.push(close);
    }

    fn scalar(&mut self, scalar: &Scalar, span: Span, indent: usize, context: CollectionStyle) {
        let text = scalar.text.as_str();
        if scalar.style.is_tagged || (!scalar.is_string() && scalar.tag != Value::of(text).tag()) {
            self.printer.out.push_str(match scalar.tag {
                Tag::Str => "!!str ",
                Tag::Int => "!!int ",
                Tag::Float => "!!float ",
                Tag::Bool => "!!bool ",
                Tag::Null => "!!null ",
                Tag::Timestamp => "!!timestamp ",
                Tag::Binary => "!!binary ",
                Tag::None | Tag::OldBool | Tag::Custom => "",
            });
        }
        match quote_for(scalar, context) {
            quote @ (Quote::Literal | Quote::Folded) => {
                let is_folded = quote == Quote::Folded;
                self.printer.block_header(if is_folded { '>' } else { '|' }, text);
                self.comment_after(span);
                self.skip_block(span);
                self.printer.block_lines(&if is_folded { folded::printed(text) } else { text.to_owned() }, indent);
            }
            quote => {
                self.printer.scalar(text, quote, indent, Wrap::AtWidth);
                if context == Block {
                    self.comment_after(span);
                }
            }
        }
    }

    /// Lines of a block scalar that start with `#` are not comments.
    fn skip_block(&mut self, span: Span) {
        let Some(at) = self.offset(span).filter(|at| self.source[*at..].starts_with(['|', '>'])) else { return };
        let indent_of = |line: &str| line.find(|c| c != ' ' && c != '\n');
        let mut lines = self.source[at..].split_inclusive('\n');
        let header = lines.next().unwrap_or_default();
        let indent = lines.clone().find_map(indent_of).unwrap_or(0);
        let body: usize =
            lines.take_while(|line| indent_of(line).is_none_or(|column| column >= indent)).map(str::len).sum();
        let end = at + header.len() + body;
        self.printed_to = self.source[..end].strip_suffix('\n').map_or(end, str::len);
    }
}

fn quote_for(scalar: &Scalar, context: CollectionStyle) -> Quote {
    let text = scalar.text.as_str();
    let analysis = Analysis::of(text);
    let wanted = match scalar.style.quote {
        Quote::Plain if analysis.has_newline => Quote::Literal,
        Quote::Plain if scalar.tag == Tag::Str && !scalar.style.is_tagged && Value::of(text) != Value::Str => {
            Quote::Double
        }
        quote => quote,
    };
    let breaks_flow = context == Flow && (text.is_empty() || text.contains([',', '?', '[', ']', '{', '}', ':']));
    match wanted {
        Quote::Plain if analysis.allows_plain(text) && !breaks_flow => Quote::Plain,
        Quote::Plain | Quote::Single if analysis.allows_single() => Quote::Single,
        Quote::Literal | Quote::Folded if analysis.allows_block(text) && context == Block => wanted,
        _ => Quote::Double,
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::node;
    use super::*;

    #[test]
    fn keeps_order_styles_and_comments_but_not_layout() {
        let source = "# top\nz: 'a'  # why\n\nlist:\n    # first\n    - {k: [1,2]}\nb: |\n  # text\n\"q\":\n";
        let expected = "# top\nz: 'a' # why\nlist:\n# first\n- {k: [1, 2]}\nb: |\n  # text\n\"q\":\n";
        assert_eq!(emit_styled(&node(source), source), expected);
    }
}
