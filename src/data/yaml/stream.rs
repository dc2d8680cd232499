//! Reads the documents of a text. `start` is always the span of the text's first byte.

use std::ops::Range;

use super::compose::{Budget, Composer, Dialect};
use super::{Node, Size, json, quick};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::limits;
use crate::base::threads::prelude::*;

/// For fewer bytes than this, handing documents to other threads costs more time than it saves.
const PARALLEL_BYTES: usize = 32 << 10;

/// The first document, or null. Later ones are not read, as in Go's `Unmarshal`.
pub fn parse_first(text: &str, start: Span, dialect: Dialect) -> Result<Node> {
    Ok(first_document(text, start, dialect, &Budget::default())?.unwrap_or_else(|| Node::null(start)))
}

/// Every document that is not null, as configuration.
pub fn parse_all(text: &str, start: Span) -> Result<Vec<Node>> {
    let budget = Budget::default();
    let documents = |range: Range<usize>| {
        let (text, start) = (&text[range.clone()], start.plus(range.start));
        if let Some(document) = quickly(text, start, Dialect::Config, &budget) {
            return Ok(vec![document?]);
        }
        let mut composer = Composer::new(text, start, Dialect::Config, &budget);
        std::iter::from_fn(|| composer.document().transpose()).try_fold(Vec::new(), |mut documents, document| {
            documents.push(document?);
            Ok(documents)
        })
    };
    check_document_count(text, start)?;
    let parts = match split(text) {
        Ok(parts) if !text.starts_with('%') && !text.contains("\n%") => parts,
        _ => std::iter::once(0..text.len()).collect(),
    };
    let parsed = parse_parts(text, parts, documents)
        .or_else(|error| json::parse(text, start).map(|node| vec![vec![node]]).ok_or(error))?;
    Ok(parsed.into_iter().flatten().filter(|node| !node.is_null()).collect())
}

/// A manifest file, cut at its `---` lines as kustomize cuts it: one entry for each part, empty or not.
pub fn parse_resources(text: &str, start: Span) -> Result<Vec<Option<Node>>> {
    check_document_count(text, start)?;
    let parts = split(text).map_err(|offset| {
        Diagnostic::error(start.plus(offset), "only a comment may follow `---` on its line")
            .with_help("start a new line")
    })?;
    let budget = Budget::default();
    parse_parts(text, parts, |range| {
        first_document(&text[range.clone()], start.plus(range.start), Dialect::Resource, &budget)
    })
}

fn check_document_count(text: &str, start: Span) -> Result<()> {
    let could_exceed = text.len() > limits::DOCUMENTS * "\n---".len();
    match could_exceed.then(|| memchr::memmem::find_iter(text.as_bytes(), "\n---").nth(limits::DOCUMENTS)).flatten() {
        Some(at) => bail!(start.plus(at + 1), "the file is past the limit of {} documents", limits::DOCUMENTS),
        None => Ok(()),
    }
}

fn first_document(text: &str, start: Span, dialect: Dialect, budget: &Budget) -> Result<Option<Node>> {
    match quickly(text, start, dialect, budget) {
        Some(document) => document.map(Some),
        None => Composer::new(text, start, dialect, budget).document(),
    }
}

fn quickly(text: &str, start: Span, dialect: Dialect, budget: &Budget) -> Option<Result<Node>> {
    // Once one document of a file is over the limit, the others are not worth reading.
    let spent = budget.spend(Size::default(), start).err();
    spent.map(Err).or_else(|| {
        let (node, nodes) = quick::document(text, start, dialect)?;
        Some(budget.spend(Size { nodes, ..Size::default() }, node.span).map(|()| node))
    })
}

fn parse_parts<T: Send>(
    text: &str,
    parts: Vec<Range<usize>>,
    parse: impl Fn(Range<usize>) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    if text.len() < PARALLEL_BYTES || parts.len() == 1 {
        return parts.into_iter().map(parse).collect();
    }
    // All results are collected first, so that the error reported is the first in the file, not the first that a thread
    // finds.
    spread(parts).map(parse).collect::<Vec<_>>().into_iter().collect()
}

/// Splits `text` at its `---` lines. If content follows a separator on its line, the error is the offset of that
/// content.
fn split(text: &str) -> Result<Vec<Range<usize>>, usize> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text.as_bytes(), "\n---") {
        let after = at + "\n---".len();
        // The line break that ends one separator does not also start the next, as in kyaml's `splitDocuments`.
        if at < start {
            continue;
        }
        let Some(length) = text[after..].find('\n') else { continue };
        let rest = text[after..after + length].trim();
        if !rest.is_empty() && !rest.starts_with('#') {
            return Err(after);
        }
        parts.push(start..at + 1);
        start = after + length + 1;
    }
    parts.push(start..text.len());
    Ok(parts)
}
