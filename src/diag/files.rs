//! The texts that spans point into.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::masking::{self, Secrecy};
use super::{Str, embedded};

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

/// The source line of a span, with secret values masked.
pub struct Snippet {
    pub line: String,
    pub highlight: std::ops::Range<usize>,
}

enum Home {
    Path(PathBuf),
    /// The text is the value of the YAML scalar at this span, as an inline patch is.
    Scalar(Span),
}

struct File {
    home: Home,
    text: Arc<String>,
    line_starts: OnceLock<Vec<u32>>,
    documents: OnceLock<masking::Documents>,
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
}

pub struct Files {
    files: RwLock<Vec<Arc<File>>>,
    secret: Mutex<HashSet<FileId>>,
    current_folder: PathBuf,
}

impl Files {
    /// Paths below `current_folder` are shown relative to it.
    pub fn new(current_folder: PathBuf) -> Self {
        Self { files: RwLock::default(), secret: Mutex::default(), current_folder }
    }

    /// Registers a text and returns the span of its start. A relative `path` is a label, such as `<stdin>`.
    pub fn add(&self, path: &Path, text: Arc<String>) -> Span {
        self.push(Home::Path(path.to_owned()), text)
    }

    /// Registers the value of a scalar, so that spans into it resolve to the scalar's own file.
    pub fn add_embedded(&self, scalar: Span, text: Arc<String>) -> Span {
        if scalar.is_none() { Span::NONE } else { self.push(Home::Scalar(scalar), text) }
    }

    fn push(&self, home: Home, text: Arc<String>) -> Span {
        let file = Arc::new(File { home, text, line_starts: OnceLock::new(), documents: OnceLock::new() });
        let mut files = self.files.write().unwrap_or_else(PoisonError::into_inner);
        files.push(file);
        Span { file: FileId(files.len() as u32), offset: 0 }
    }

    /// No snippet of this span's file will show a value.
    pub fn mark_secret(&self, span: Span) {
        self.secret.lock().unwrap_or_else(PoisonError::into_inner).insert(span.file);
    }

    fn get(&self, id: FileId) -> Option<Arc<File>> {
        let files = self.files.read().unwrap_or_else(PoisonError::into_inner);
        files.get((id.0 as usize).checked_sub(1)?).cloned()
    }

    /// The real file and offset behind a span.
    fn resolve(&self, span: Span) -> Option<(FileId, Arc<File>, usize)> {
        let file = self.get(span.file)?;
        let offset = char_start(&file.text, span.offset as usize);
        let Home::Scalar(scalar) = file.home else { return Some((span.file, file, offset)) };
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
        let column = file.text[start..offset].chars().count() + 1;
        Some(Location { file: self.display(&self.path(span)?).to_string(), line: line + 1, column })
    }

    pub fn snippet(&self, span: Span) -> Option<Snippet> {
        let (id, file, offset) = self.resolve(span)?;
        let (_, start) = file.line_of(offset);
        let line = file.text[start..].lines().next().unwrap_or_default();
        let marked = self.secret.lock().unwrap_or_else(PoisonError::into_inner);
        let secrecy = if marked.contains(&id) || marked.contains(&span.file) {
            Secrecy::Everything
        } else {
            file.documents.get_or_init(|| masking::Documents::new(&file.text)).secrecy_at(&file.text, offset)
        };
        Some(masking::snippet(line, char_start(line, offset - start), secrecy))
    }
}

/// The start of the character that holds `offset`, or the end of the text.
pub(super) fn char_start(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rev().find(|at| text.is_char_boundary(*at)).unwrap_or(0)
}
