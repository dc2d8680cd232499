//! Notes which action printed each part of the output, and which values it read. A run has a recorder only on request.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::map::{Entry, Map};
use super::value::{Text, Value};
use crate::base::diag::{Files, Span, Str};

/// Includes that are nested deeper than this count as one piece. Otherwise a chart that recurses over its values would
/// fill the memory.
const DEEPEST_INCLUDE: usize = 6;

/// A value from a file that a template read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    /// Such as `.Values.image.tag`. Just the key if the template took it from a map that it had made itself.
    pub path: Str,
    /// Where it is set.
    pub span: Span,
}

/// How one template's output came about.
#[derive(Default)]
pub struct Recording {
    pieces: Vec<Piece>,
    /// The values that the action read, in order. A value that it read twice is listed twice.
    pub reads: Vec<Read>,
}

/// What one action or stretch of text printed.
struct Piece {
    start: usize,
    span: Span,
    is_verbatim: bool,
    reads: Range<usize>,
    /// What the action's includes printed, before any function changed that text.
    included: Vec<(Text, Vec<Piece>)>,
}

/// Where a byte of output came from.
#[derive(Default)]
pub struct Origin {
    /// The place that printed it, then the includes that led there.
    pub chain: Vec<Span>,
    /// Whether that place is a template's text, and not an action.
    pub is_verbatim: bool,
    pub reads: Vec<Read>,
}

impl Recording {
    pub fn origin(&self, output: &[u8], offset: usize) -> Origin {
        let mut origin = Origin::default();
        self.trace(&self.pieces, output, offset, &mut origin);
        origin.chain.reverse();
        origin
    }

    fn trace(&self, pieces: &[Piece], output: &[u8], offset: usize, origin: &mut Origin) {
        let next = pieces.partition_point(|piece| piece.start <= offset);
        let Some(piece) = pieces[..next].last() else { return };
        let text = &output[piece.start..pieces.get(next).map_or(output.len(), |piece| piece.start)];
        let inside = (offset - piece.start).min(text.len());
        origin.chain.push(if piece.is_verbatim { piece.span.plus(inside) } else { piece.span });
        origin.is_verbatim = piece.is_verbatim;
        origin.reads = self.reads[piece.reads.clone()].to_vec();
        // Indentation changes an include's lines, but not what they say.
        let line_start = text[..inside].rfind_byte(b'\n').map_or(0, |at| at + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let column = (inside - line_start).saturating_sub(line.len() - line.trim_ascii_start().len());
        let words = line.trim_ascii();
        for (output, pieces) in piece.included.iter().rev() {
            if let Some(at) = output.find(words)
                && !words.is_empty()
            {
                return self.trace(pieces, output, at + column.min(words.len() - 1), origin);
            }
        }
    }
}

/// The output that one template or include is writing.
#[derive(Default)]
struct Level {
    pieces: Vec<Piece>,
    included: Vec<(Text, Vec<Piece>)>,
}

pub struct Recorder<'a> {
    files: &'a Files,
    levels: Vec<Level>,
    depth: usize,
    reads: Vec<Read>,
    /// The path of each map, by the map's address. The maps are held, so that no other map gets that address.
    paths: HashMap<usize, (Map, Str)>,
    /// Where the strings that could be templates are written.
    templates: HashMap<Text, Span>,
}

impl<'a> Recorder<'a> {
    pub fn new(files: &'a Files, values: &Map) -> Self {
        let paths = HashMap::from_iter([(values.identity(), (values.clone(), ".Values".into()))]);
        Self {
            files,
            levels: vec![Level::default()],
            depth: 0,
            reads: Vec::new(),
            paths,
            templates: HashMap::default(),
        }
    }

    pub fn note_read(&mut self, map: &Map, Entry { key, marked_key, value, span }: &Entry) {
        if span.is_none() && value.as_map().is_none() {
            return;
        }
        let key = marked_key.as_ref().map_or_else(|| key.clone(), |marked| marked.marks.masked(key));
        let key = key.to_str_lossy();
        let parent = self.paths.get(&map.identity()).map(|(_, path)| path);
        let path = parent.map_or_else(|| key.as_ref().into(), |parent| ecow::eco_format!("{parent}.{key}"));
        match value.plain() {
            Value::Map(inner, _) if parent.is_some() => {
                self.paths.entry(inner.identity()).or_insert_with(|| (inner.clone(), path.clone()));
            }
            Value::Text(text) if text.contains(&b'{') => drop(self.templates.entry(text.clone()).or_insert(*span)),
            _ => {}
        }
        if !span.is_none() {
            self.reads.push(Read { path, span: *span });
        }
    }

    /// The number of reads so far. Taken at the start of an action, it tells `reads_since` which are that action's.
    pub fn read_count(&self) -> usize {
        self.reads.len()
    }

    pub fn reads_since(&self, count: usize) -> &[Read] {
        &self.reads[count..]
    }

    /// Forgets a read that only led to the next one, as `.Values.image` does to `.Values.image.tag`.
    pub fn rewind(&mut self, count: usize) {
        self.reads.truncate(count);
    }

    pub fn note_text(&mut self, start: usize, span: Span) {
        self.push(Piece { start, span, is_verbatim: true, reads: 0..0, included: Vec::new() });
    }

    pub fn note_action(&mut self, start: usize, span: Span, count: usize) {
        self.push(Piece { start, span, is_verbatim: false, reads: count..self.reads.len(), included: Vec::new() });
    }

    fn push(&mut self, piece: Piece) {
        if let Some(level) = self.levels.get_mut(self.depth) {
            level.pieces.push(Piece { included: std::mem::take(&mut level.included), ..piece });
        }
    }

    pub fn enter_include(&mut self) {
        self.depth += 1;
        if self.depth <= DEEPEST_INCLUDE {
            self.levels.push(Level::default());
        }
    }

    pub fn leave_include(&mut self, output: &Text) {
        if self.depth <= DEEPEST_INCLUDE
            && let Some(inner) = self.levels.pop()
        {
            self.levels[self.depth - 1].included.push((output.clone(), inner.pieces));
        }
        self.depth -= 1;
    }

    /// The start of a `tpl` text, if it is a string that was read from a file.
    pub fn start_of(&self, text: &Text) -> Option<Span> {
        let scalar = *self.templates.get(text)?;
        Some(self.files.add_embedded(scalar, Arc::new(text.to_str_lossy().into_owned())))
    }

    pub fn take(&mut self) -> Recording {
        let top = std::mem::replace(&mut self.levels, vec![Level::default()]).swap_remove(0);
        self.depth = 0;
        Recording { pieces: top.pieces, reads: std::mem::take(&mut self.reads) }
    }
}
