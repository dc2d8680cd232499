//! Turns spans into places in the files that an editor can open.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::diag::{FileId, Files, Span};
use crate::data::yaml::Node;
use crate::files::environment::Environment;
use crate::files::vfs::Tree;

/// A range of a file. It outlives the run that it is from.
#[derive(Clone)]
pub struct Place {
    /// Absolute, with no symlink in it.
    pub path: PathBuf,
    /// The text that `range` is in. It may hold secrets, and serves only to count lines and columns.
    pub text: Arc<String>,
    pub range: Range<usize>,
}

impl Place {
    pub(super) fn start_of(path: PathBuf) -> Self {
        Self { path, text: Arc::default(), range: 0..0 }
    }
}

/// The places of one run's spans.
pub struct Places<'a> {
    pub files: &'a Files,
    pub tree: Tree,
    paths: RefCell<HashMap<FileId, Option<PathBuf>>>,
}

impl<'a> Places<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { files: &environment.files, tree: Tree::unconfined(environment.disk.clone()), paths: RefCell::default() }
    }

    /// `None` for a span in what was fetched or printed, which has a label in place of a path.
    fn real_path(&self, span: Span) -> Option<PathBuf> {
        let path = self.files.path(span).filter(|path| path.is_absolute())?;
        Some(self.tree.resolve(&path).map_or(path, |found| found.path))
    }

    /// The place of the word, placeholder or quoted text at `span`.
    pub fn of(&self, span: Span) -> Option<Place> {
        let (path, excerpt) = (self.real_path(span)?, self.files.excerpt(span)?);
        let length: usize =
            excerpt.text[excerpt.offset..].chars().take(self.files.width(span)).map(char::len_utf8).sum();
        Some(Place { path, range: excerpt.offset..excerpt.offset + length, text: excerpt.text })
    }

    /// Whether `span` is in the file `path`, or in a file below the folder `path`.
    pub fn is_in(&self, span: Span, path: &Path) -> bool {
        let mut paths = self.paths.borrow_mut();
        let own = paths.entry(span.file).or_insert_with(|| self.real_path(span));
        own.as_ref().is_some_and(|own| own.starts_with(path))
    }

    /// Whether `span` starts in this part of the file `path`.
    pub fn is_in_range(&self, span: Span, path: &Path, range: &Range<usize>) -> bool {
        self.is_in(span, path) && self.files.excerpt(span).is_some_and(|excerpt| range.contains(&excerpt.offset))
    }
}

/// Whether a key or a scalar of `node` has a span that `fits`.
pub fn has_span(node: &Node, fits: impl Fn(Span) -> bool) -> bool {
    let mut is_found = false;
    node.for_each_text(&mut |span, _| is_found = is_found || fits(span));
    is_found
}

/// The line that holds `offset`, without its line break.
pub fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1);
    let end = text[offset..].find(['\n', '\r']).map_or(text.len(), |at| offset + at);
    start..end
}
