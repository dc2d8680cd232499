//! The changed lines of a text, with some of the lines around them.

use std::ops::Range;

use crate::commands::diff::align::{self, Edit};

const CONTEXT: usize = 3;

/// Changed lines that are near each other, with their context.
pub struct Hunk<'a> {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub parts: Vec<Part<'a>>,
}

/// A stretch of a hunk.
pub enum Part<'a> {
    Same(&'a [&'a str]),
    /// The old lines, then the new lines.
    Replaced(&'a [&'a str], &'a [&'a str]),
}

pub fn between<'a>(old: &'a [&'a str], new: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let hunk = |edits: &[Edit]| {
        let (first, last) = (&edits[0], &edits[edits.len() - 1]);
        let (before, after) = (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let (mut parts, mut at) = (Vec::new(), first.old.start - before);
        for edit in edits {
            parts.push(Part::Same(&old[at..edit.old.start]));
            parts.push(Part::Replaced(&old[edit.old.clone()], &new[edit.new.clone()]));
            at = edit.old.end;
        }
        parts.push(Part::Same(&old[at..at + after]));
        Hunk { old: first.old.start - before..at + after, new: first.new.start - before..last.new.end + after, parts }
    };
    align::edits(old, new).chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT).map(hunk).collect()
}
