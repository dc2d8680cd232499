//! The documents that the editor has open, and the URIs by which it knows files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use lsp_types::{DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Location, Url};

use super::positions::Lines;
use crate::commands::editor::{Buffer, Place};
use crate::session::Workspace;

pub struct Document {
    pub buffer: Buffer,
    pub version: i32,
}

/// A document that is no file, such as an untitled one, is left out.
pub struct Documents {
    open: HashMap<Url, Document>,
    /// The top folder as the editor spells it, which may be through a symlink.
    root: PathBuf,
    real_root: PathBuf,
}

impl Documents {
    pub fn new(root: PathBuf) -> Self {
        Self { open: HashMap::default(), real_root: Workspace::real_path(&root), root }
    }

    pub fn open(&mut self, params: DidOpenTextDocumentParams) -> Option<Buffer> {
        let item = params.text_document;
        let buffer = Buffer { path: path_of(&item.uri)?, text: Arc::new(item.text) };
        self.open.insert(item.uri, Document { buffer: buffer.clone(), version: item.version });
        Some(buffer)
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) -> Option<Buffer> {
        let document = self.open.get_mut(&params.text_document.uri)?;
        for change in params.content_changes {
            let Some(range) = change.range else {
                document.buffer.text = Arc::new(change.text);
                continue;
            };
            let lines = Lines::new(&document.buffer.text);
            let (start, end) = (lines.offset(range.start), lines.offset(range.end));
            Arc::make_mut(&mut document.buffer.text).replace_range(start..end.max(start), &change.text);
        }
        document.version = params.text_document.version;
        Some(document.buffer.clone())
    }

    pub fn close(&mut self, params: DidCloseTextDocumentParams) -> Option<Buffer> {
        self.open.remove(&params.text_document.uri).map(|document| document.buffer)
    }

    pub fn get(&self, uri: &Url) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn uris(&self) -> impl Iterator<Item = &Url> {
        self.open.keys()
    }

    /// The editor takes two spellings of a path for two files, so this is the spelling that it has used or would use.
    pub fn uri_of(&self, path: &Path) -> Option<Url> {
        if let Some((uri, _)) = self.open.iter().find(|(_, document)| document.buffer.path == path) {
            return Some(uri.clone());
        }
        Url::from_file_path(path.strip_prefix(&self.real_root).map_or(path.to_owned(), |inside| self.root.join(inside)))
            .ok()
    }

    pub fn location_of(&self, place: &Place) -> Option<Location> {
        Some(Location::new(self.uri_of(&place.path)?, Lines::new(&place.text).range(&place.range)))
    }
}

pub fn path_of(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    uri.to_file_path().ok().map(|path| Workspace::real_path(&path))
}
