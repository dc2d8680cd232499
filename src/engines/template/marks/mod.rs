//! Marks say where a value came from: a Secret, a random function, the clock, or only the cluster.
//!
//! A function's result has the marks of its arguments. A text keeps its marks by range, so one password in a long
//! document marks only its own bytes. Map keys have marks too. Booleans have none, and neither has template text that a
//! marked value only chose by an `if`.
//!
//! `values` puts marks on values, `calls` carries them through functions, and `nodes` carries them into and out of YAML.

mod calls;
mod nodes;
mod placeholders;
mod recipes;
mod values;

use std::ops::Range;
use std::sync::Arc;

pub(super) use calls::call;
pub use nodes::{NodeMarks, marks_of_encoded};
pub use placeholders::{Gap, fill_gaps};
use sha2::{Digest, Sha256};
pub use values::Marked;

use super::value::{Text, text_of};
use crate::base::diag::{Diagnostic, MASK, Str};
use crate::base::redactor::{Redactor, is_short};

/// One thing that a value was made from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Secret,
    /// The stand-in for a value that only the cluster has.
    Unknown,
    /// `.Release.Revision`, which grows with each upgrade.
    Revision,
    /// A plain value with this text, which the caller wants to follow.
    Input(Str),
    /// One use of randomness or the clock. Two values that share a draw belong together, as a key and its certificate do.
    Draw {
        number: usize,
        function: Str,
    },
}

/// How a generated value was made.
#[derive(PartialEq)]
pub struct Recipe {
    /// Covers the functions and their arguments, and leaves out what was drawn. So it is the same in every run.
    pub digest: [u8; 32],
    pub form: Form,
}

/// What the text of a generated value reveals of its arguments.
#[derive(PartialEq)]
pub enum Form {
    Opaque,
    /// Random characters, as many as were asked for.
    FixedLength,
    /// It ends with the bcrypt hash of this password.
    Bcrypt(Text),
    /// It is the base64 of this text.
    Base64(Text, Marks),
}

/// Where a value, or one range of a text, came from. Clones share it.
#[derive(Clone, PartialEq)]
pub struct Mark(Arc<Facts>);

#[derive(PartialEq)]
struct Facts {
    /// Sorted, without repeats.
    sources: Vec<Source>,
    /// Present if one of the sources is a draw.
    recipe: Option<Arc<Recipe>>,
}

impl Mark {
    pub fn new(source: Source) -> Self {
        Self::of(vec![source], None)
    }

    fn of(mut sources: Vec<Source>, recipe: Option<Arc<Recipe>>) -> Self {
        sources.sort_unstable();
        sources.dedup();
        Self(Arc::new(Facts { sources, recipe }))
    }

    pub fn sources(&self) -> &[Source] {
        &self.0.sources
    }

    /// `None` unless the value is generated.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.0.recipe.as_deref()
    }

    pub fn has(&self, source: &Source) -> bool {
        self.0.sources.binary_search(source).is_ok()
    }

    pub fn is_secret(&self) -> bool {
        self.has(&Source::Secret)
    }

    /// The number and the function of each draw that went into the value.
    pub fn draws(&self) -> impl Iterator<Item = (usize, &Str)> {
        self.sources().iter().filter_map(|source| match source {
            Source::Draw { number, function } => Some((*number, function)),
            _ => None,
        })
    }

    fn with(&self, source: Source) -> Self {
        Self::of([self.sources(), &[source]].concat(), self.0.recipe.clone())
    }
}

/// The sources of all of `marks`, with repeats.
fn sources_of<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> Vec<Source> {
    let mut seen = foldhash::HashSet::default();
    let distinct = marks.into_iter().filter(|mark| seen.insert(Arc::as_ptr(&mark.0)));
    distinct.flat_map(Mark::sources).cloned().collect()
}

/// The marked ranges of one text. They are in order, and do not overlap.
#[derive(Clone, Default, PartialEq)]
pub struct Marks(Vec<(Range<usize>, Mark)>);

impl Marks {
    pub const NONE: &Self = &Self(Vec::new());

    /// One mark on all of a text of this length.
    pub fn whole(length: usize, mark: Mark) -> Self {
        let mut marks = Self::default();
        marks.push(0..length, mark);
        marks
    }

    /// Marks each place in `text` that holds one of the `sought` texts.
    pub fn search<'a>(text: &str, sought: impl IntoIterator<Item = (&'a str, Source)>) -> Self {
        let mut found = Vec::new();
        for (value, source) in sought.into_iter().filter(|(value, _)| !value.is_empty()) {
            for (start, _) in text.match_indices(value) {
                let mut range = start..start + value.len();
                // The rest of a familiar word would give a short value away.
                if is_short(value) {
                    range.start = text[..range.start].trim_end_matches(char::is_alphanumeric).len();
                    range.end = text.len() - text[range.end..].trim_start_matches(char::is_alphanumeric).len();
                }
                found.push((range, source.clone()));
            }
        }
        found.sort_by_key(|(range, _)| range.start);
        let mut marks = Self::default();
        for (range, source) in found {
            match marks.0.last_mut() {
                Some((last, mark)) if range.start < last.end => {
                    last.end = last.end.max(range.end);
                    *mark = mark.with(source);
                }
                _ => marks.push(range, Mark::new(source)),
            }
        }
        marks
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<usize>, &Mark)> {
        self.0.iter().map(|(range, mark)| (range.clone(), mark))
    }

    pub fn has(&self, source: &Source) -> bool {
        self.0.iter().any(|(_, mark)| mark.has(source))
    }

    pub fn has_generated(&self) -> bool {
        self.0.iter().any(|(_, mark)| mark.recipe().is_some())
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Range<usize>, &Mark) -> bool) {
        self.0.retain(|(range, mark)| keeps(range.clone(), mark));
    }

    /// `range` must not start before the last range ends.
    fn push(&mut self, range: Range<usize>, mark: Mark) {
        if !range.is_empty() {
            self.0.push((range, mark));
        }
    }

    /// Adds the marks of a text that is appended at `offset`.
    pub(super) fn append(&mut self, offset: usize, other: &Self) {
        self.0.extend(other.iter().map(|(range, mark)| (range.start + offset..range.end + offset, mark.clone())));
    }

    /// Takes off the marks from `offset` on, and returns them counted from there.
    #[inline]
    pub(super) fn split_off(&mut self, offset: usize) -> Self {
        if self.0.last().is_none_or(|(range, _)| range.end <= offset) {
            return Self::default();
        }
        let tail = self.slice(offset..usize::MAX);
        self.0.truncate(self.0.len() - tail.0.len());
        tail
    }

    /// The marks of a part of the text, counted from the start of that part.
    pub fn slice(&self, part: Range<usize>) -> Self {
        let first = self.0.partition_point(|(range, _)| range.end <= part.start);
        let mut marks = Self::default();
        for (range, mark) in self.0[first..].iter().take_while(|(range, _)| range.start < part.end) {
            marks.push(range.start.max(part.start) - part.start..range.end.min(part.end) - part.start, mark.clone());
        }
        marks
    }

    /// The marks after an edit that keeps the order of the text. `moved` gives the new place of an offset.
    pub(super) fn moved(&self, moved: impl Fn(usize) -> usize) -> Self {
        let mut marks = Self::default();
        self.iter().for_each(|(range, mark)| marks.push(moved(range.start)..moved(range.end), mark.clone()));
        marks
    }

    /// These marks of a text of `length` bytes, if all of that text is secret. Generated ranges keep their recipes.
    pub fn all_secret(&self, length: usize) -> Self {
        let (mut marks, mut done) = (Self::default(), 0);
        for (range, mark) in self.iter().filter(|(_, mark)| mark.recipe().is_some()) {
            marks.push(done..range.start, Mark::new(Source::Secret));
            done = range.end;
            marks.push(range, mark.with(Source::Secret));
        }
        marks.push(done..length, Mark::new(Source::Secret));
        marks
    }

    /// One mark that stands for all these marks of `text`. `None` if there are none.
    pub fn joined(&self, text: &[u8]) -> Option<Mark> {
        let recipe = self.has_generated().then(|| {
            let digest = Sha256::digest(self.with_recipes(text)).into();
            Arc::new(Recipe { digest, form: Form::Opaque })
        });
        (!self.is_empty()).then(|| Mark::of(sources_of(self.iter().map(|(_, mark)| mark)), recipe))
    }

    /// `text` with each marked range replaced by what `replacement` gives for it, if anything.
    pub fn replace<T: AsRef<[u8]>>(
        &self,
        text: &[u8],
        mut replacement: impl FnMut(&[u8], &Mark) -> Option<T>,
    ) -> Vec<u8> {
        let (mut result, mut copied) = (Vec::new(), 0);
        for (range, mark) in self.iter() {
            if let Some(new) = replacement(&text[range.clone()], mark) {
                result.extend_from_slice(&text[copied..range.start]);
                result.extend_from_slice(new.as_ref());
                copied = range.end;
            }
        }
        result.extend_from_slice(&text[copied..]);
        result
    }

    /// `text` with the digest of its recipe in the place of each generated range, so that it is alike in every run.
    pub fn with_recipes(&self, text: &[u8]) -> Vec<u8> {
        self.replace(text, |_, mark| Some(mark.recipe()?.digest))
    }

    /// `text` as a message may quote it.
    pub(super) fn masked(&self, text: &[u8]) -> Text {
        text_of(&self.replace(text, |_, mark| mark.is_secret().then_some(MASK)))
    }

    /// The secret ranges of `text`.
    pub fn secret_parts<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Str> {
        let secret = self.iter().filter(|(_, mark)| mark.is_secret());
        secret.map(|(range, _)| String::from_utf8_lossy(&text[range]).as_ref().into())
    }

    /// Masks an error of a parser that has read `text`. Such an error may quote any piece of what was read.
    pub fn redact(&self, text: &[u8], mut error: Diagnostic) -> Diagnostic {
        Redactor::from_iter(self.secret_parts(text)).parser_error(&mut error);
        error
    }
}
