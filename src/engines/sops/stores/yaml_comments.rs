//! Finds the comments of a YAML text, which the parser does not report.

use std::collections::VecDeque;
use std::ops::Range;

use crate::data::yaml::Node;
use crate::engines::sops::tree::{Comment, Placement};

/// A comment and where its `#` is.
pub struct Found {
    pub offset: usize,
    pub comment: Comment,
}

/// The spans of `documents` are offsets into `text`.
pub fn find(text: &str, documents: &[Node]) -> VecDeque<Found> {
    let mut scalars = Vec::new();
    documents.iter().for_each(|document| quoted_and_block_scalars(text, document, &mut scalars));
    scalars.sort_by_key(|range| range.start);
    let is_in_scalar =
        |at| scalars[..scalars.partition_point(|it| it.start <= at)].last().is_some_and(|it| at < it.end);
    let (mut found, mut line_start) = (VecDeque::new(), 0);
    for line in text.split('\n') {
        let starts_comment =
            |at: &usize| (*at == 0 || line[..*at].ends_with([' ', '\t', '\u{FEFF}'])) && !is_in_scalar(line_start + at);
        if let Some(at) = memchr::memchr_iter(b'#', line.as_bytes()).find(starts_comment) {
            let placement = if line[..at].trim().is_empty() { Placement::OwnLine } else { Placement::Inline };
            let comment = Comment { text: line[at + 1..].into(), placement };
            found.push_back(Found { offset: line_start + at, comment });
        }
        line_start += line.len() + 1;
    }
    found
}

/// Collects the ranges of quoted and block scalars. Only in those does a `#` after a space start no comment.
fn quoted_and_block_scalars(text: &str, node: &Node, found: &mut Vec<Range<usize>>) {
    found.extend(node.entries().iter().filter_map(|entry| quoted(text, entry.key_span.offset as usize)));
    node.children().for_each(|child| quoted_and_block_scalars(text, child, found));
    if let Some(scalar) = node.as_scalar() {
        let start = node.span.offset as usize;
        found.extend(quoted(text, start).or_else(|| block(text, start, &scalar.text)));
    }
}

fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let quote = *bytes.get(start).filter(|byte| matches!(byte, b'"' | b'\''))?;
    let mut at = start + 1;
    loop {
        match (quote, bytes.get(at..)?) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (_, [byte, ..]) if *byte == quote => return Some(start..at),
            _ => at += 1,
        }
    }
}

/// The lines after the header, as far as they are indented like the first line of `value`.
fn block(text: &str, start: usize, value: &str) -> Option<Range<usize>> {
    let (header, body) = text.get(start..).filter(|rest| rest.starts_with(['|', '>']))?.split_once('\n')?;
    let indent_of = |line: &str| line.find(|c| !matches!(c, ' ' | '\r' | '\n'));
    let indent = body.lines().find_map(indent_of)?.checked_sub(value.lines().find_map(indent_of)?)?;
    let lines = body.split_inclusive('\n').take_while(|line| indent_of(line).is_none_or(|found| found >= indent));
    let body_start = start + header.len() + 1;
    Some(body_start..body_start + lines.map(str::len).sum::<usize>())
}
