//! The texts that spans point into.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::{Str, embedded, range};

/// Ids depend on thread timing, so nothing may be ordered by them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId(u32);

/// Where something starts. Lines and columns are worked out only when a message needs them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub offset: u32,
}

impl Span {
    pub const NONE: Self = Self { file: FileId(0), offset: 0 };

    pub fn is_none(self) -> bool {
        self.file == Self::NONE.file
    }

    pub fn or(self, fallback: Self) -> Self {
        if self.is_none() { fallback } else { self }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { file: self.file, offset: self.offset.saturating_add(bytes as u32) }
    }
}

/// A value, and where it is written.
#[derive(Clone, Debug, Default)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: impl Into<T>, span: Span) -> Self {
        Self { value: value.into(), span }
    }
}

impl<T> std::ops::Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Display> fmt::Display for Spanned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// A place as people read it. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A span's place in the text of its real file. The text may hold secrets: only `secrecy` shows it.
pub struct Excerpt {
    pub file: FileId,
    pub text: Arc<String>,
    pub line_start: usize,
    pub offset: usize,
    /// The file or the line was marked as secret.
    pub is_marked: bool,
}

enum Home {
    Path(PathBuf),
    /// The text is the value of the YAML scalar at this span, as an inline patch is.
    Scalar(Span),
    /// The text was printed from parts of other files.
    Merged(Origins),
}

/// Offsets into a printed text, in order from 0, each with the place of what starts there.
pub type Origins = Arc<[(u32, Span)]>;

fn origin_at(origins: &Origins, offset: u32) -> Span {
    let before = &origins[..origins.partition_point(|(start, _)| *start <= offset)];
    before.last().map_or(Span::NONE, |(_, origin)| *origin)
}

const BLOCK: usize = 1024;

struct File {
    home: Home,
    text: Arc<String>,
    line_starts: OnceLock<Vec<u32>>,
    /// How many characters start before each block of [`BLOCK`] bytes. A file of JSON may be one line.
    block_characters: OnceLock<Vec<u32>>,
}

impl File {
    /// The zero-based line of `offset`, and where that line starts.
    fn line_of(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        });
        let line = starts.partition_point(|start| *start as usize <= offset) - 1;
        (line, starts[line] as usize)
    }

    fn characters_between(&self, start: usize, end: usize) -> usize {
        let bytes = self.text.as_bytes();
        // In UTF-8, each character has exactly one byte that is not 10xxxxxx.
        let count = |bytes: &[u8]| bytes.iter().filter(|byte| **byte >> 6 != 0b10).count();
        if end - start < BLOCK {
            return count(&bytes[start..end]);
        }
        let blocks = self.block_characters.get_or_init(|| {
            let sums = bytes.chunks(BLOCK).scan(0, |sum, block| {
                *sum += count(block) as u32;
                Some(*sum)
            });
            std::iter::once(0).chain(sums).collect()
        });
        let before = |at: usize| blocks[at / BLOCK] as usize + count(&bytes[at - at % BLOCK..at]);
        before(end) - before(start)
    }
}

#[derive(Default)]
struct Marks {
    files: HashSet<FileId>,
    /// The secret lines, by file name and line number, since one file may be read under more than one id.
    lines: HashSet<(String, usize)>,
}

/// Every text that a run has read.
pub struct Files {
    files: Arc<RwLock<Vec<Arc<File>>>>,
    marks: Arc<Mutex<Marks>>,
    merged: RwLock<HashMap<PathBuf, Origins>>,
    current_folder: PathBuf,
}

impl Files {
    /// Paths below `current_folder` are shown relative to it.
    pub fn new(current_folder: PathBuf) -> Self {
        Self { files: Arc::default(), marks: Arc::default(), merged: RwLock::default(), current_folder }
    }

    /// The texts of another version of the repository. A span of either is valid in both.
    pub fn sharing_spans(&self) -> Self {
        Self { files: self.files.clone(), marks: self.marks.clone(), ..Self::new(self.current_folder.clone()) }
    }

    /// Registers a text and returns the span of its start. A relative `path` is a label, such as `<stdin>`.
    pub fn add(&self, path: &Path, text: Arc<String>) -> Span {
        let origins = self.merged.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned();
        self.push(origins.map_or_else(|| Home::Path(path.to_owned()), Home::Merged), text)
    }

    /// Spans into a text that is later added under `label` will resolve to the files that it was merged from.
    pub fn note_merged(&self, label: &Path, origins: Origins) {
        self.merged.write().unwrap_or_else(PoisonError::into_inner).insert(label.to_owned(), origins);
    }

    /// Registers the value of a scalar, so that spans into it resolve to the scalar's own file.
    pub fn add_embedded(&self, scalar: Span, text: Arc<String>) -> Span {
        if scalar.is_none() { Span::NONE } else { self.push(Home::Scalar(scalar), text) }
    }

    fn push(&self, home: Home, text: Arc<String>) -> Span {
        let file = Arc::new(File { home, text, line_starts: OnceLock::new(), block_characters: OnceLock::new() });
        let mut files = self.files.write().unwrap_or_else(PoisonError::into_inner);
        files.push(file);
        Span { file: FileId(files.len() as u32), offset: 0 }
    }

    /// No snippet of this span's file will show a value.
    pub fn mark_secret(&self, span: Span) {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner).files.insert(span.file);
    }

    /// No snippet of this span's line will show a value.
    pub fn mark_secret_line(&self, span: Span) {
        let line = self.locate(span).map(|place| (place.file, place.line));
        self.marks.lock().unwrap_or_else(PoisonError::into_inner).lines.extend(line);
    }

    fn get(&self, id: FileId) -> Option<Arc<File>> {
        let files = self.files.read().unwrap_or_else(PoisonError::into_inner);
        files.get((id.0 as usize).checked_sub(1)?).cloned()
    }

    /// The real file and offset behind a span.
    fn resolve(&self, span: Span) -> Option<(FileId, Arc<File>, usize)> {
        let file = self.get(span.file)?;
        let offset = char_start(&file.text, span.offset as usize);
        let scalar = match &file.home {
            Home::Path(_) => return Some((span.file, file, offset)),
            Home::Merged(origins) => return self.resolve(origin_at(origins, span.offset)),
            Home::Scalar(scalar) => *scalar,
        };
        let host = self.get(scalar.file)?;
        let source = &host.text[char_start(&host.text, scalar.offset as usize)..];
        self.resolve(scalar.plus(embedded::source_offset(source, &file.text, offset)))
    }

    /// The span of byte `offset` of `value`, which is the value of the scalar (or whole file) at `scalar`.
    /// A value that was changed since it was read gives the nearest place that can be found.
    pub fn inside(&self, scalar: Span, value: &str, offset: usize) -> Span {
        let Some(host) = self.get(scalar.file) else { return scalar };
        let source = &host.text[char_start(&host.text, scalar.offset as usize)..];
        scalar.plus(embedded::source_offset(source, value, char_start(value, offset)))
    }

    /// For a span that points into the value of a scalar, returns the span of that scalar and its value.
    pub fn host_of(&self, span: Span) -> Option<(Span, Arc<String>)> {
        let file = self.get(span.file)?;
        let Home::Scalar(scalar) = file.home else { return None };
        Some((scalar, file.text.clone()))
    }

    /// Whether the scalar at `span` is written in quotes.
    pub fn is_quoted(&self, span: Span) -> bool {
        let first = self.get(span.file).and_then(|file| file.text.as_bytes().get(span.offset as usize).copied());
        matches!(first, Some(b'"' | b'\''))
    }

    pub fn path(&self, span: Span) -> Option<PathBuf> {
        let file = self.get(span.file)?;
        match &file.home {
            Home::Path(path) => Some(path.clone()),
            Home::Scalar(scalar) => self.path(*scalar),
            Home::Merged(origins) => self.path(origin_at(origins, span.offset)),
        }
    }

    pub fn display(&self, path: &Path) -> Str {
        match path.strip_prefix(&self.current_folder) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => relative.to_string_lossy().as_ref().into(),
            Err(_) => path.to_string_lossy().as_ref().into(),
        }
    }

    pub fn locate(&self, span: Span) -> Option<Location> {
        let (_, file, offset) = self.resolve(span)?;
        let (line, start) = file.line_of(offset);
        let column = file.characters_between(start, offset) + 1;
        Some(Location { file: self.display(&self.path(span)?).to_string(), line: line + 1, column })
    }

    /// How many characters the text at `span` has. A span holds only a start, so that nodes stay small, and the end of
    /// its range is found here, when a message is shown.
    pub fn width(&self, span: Span) -> usize {
        let Some((_, file, offset)) = self.resolve(span) else { return 0 };
        let rest = &file.text[offset..];
        rest[..range::token_length(rest)].chars().count()
    }

    pub fn excerpt(&self, span: Span) -> Option<Excerpt> {
        let ((id, file, offset), place) = (self.resolve(span)?, self.locate(span)?);
        let marks = self.marks.lock().unwrap_or_else(PoisonError::into_inner);
        let is_marked = marks.files.contains(&id)
            || marks.files.contains(&span.file)
            || marks.lines.contains(&(place.file, place.line));
        Some(Excerpt { file: id, text: file.text.clone(), line_start: file.line_of(offset).1, offset, is_marked })
    }
}

/// The start of the character that holds `offset`, or the end of the text.
pub fn char_start(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rev().find(|at| text.is_char_boundary(*at)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_a_long_line_counts_characters() {
        let files = Files::new(PathBuf::new());
        let start = files.add(Path::new("a"), Arc::new(format!("é\n{}", "日".repeat(2047))));
        for characters in [0, 341, 342, 1000, 2047] {
            let place = files.locate(start.plus(3 + 3 * characters)).unwrap();
            assert_eq!((place.line, place.column), (2, characters + 1));
        }
    }
}
