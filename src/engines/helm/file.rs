//! One file of a chart's folder or archive, before the loader has sorted it by what it is for.

use std::path::PathBuf;

use crate::base::diag::{Diagnostic, Result};
use crate::engines::template::{FileContent, text_of};
use crate::files::vfs::{Deferred, describe};

pub struct File {
    /// Inside the chart, with forward slashes.
    pub name: String,
    /// The path that messages show.
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    Read(Vec<u8>),
    Deferred(Deferred),
}

impl File {
    pub fn new(name: String, path: PathBuf, bytes: Vec<u8>) -> Self {
        Self { name, path, content: Content::Read(without_byte_order_mark(bytes)) }
    }

    pub fn deferred(name: String, path: PathBuf, file: Deferred) -> Self {
        Self { name, path, content: Content::Deferred(file) }
    }

    /// The file's bytes, for a caller that does not use its content again.
    pub fn take_bytes(&mut self) -> Result<Vec<u8>> {
        match &mut self.content {
            Content::Read(bytes) => Ok(std::mem::take(bytes)),
            Content::Deferred(file) => read(file, &self.name),
        }
    }

    pub fn copy(&self) -> Result<Self> {
        let bytes = match &self.content {
            Content::Read(bytes) => bytes.clone(),
            Content::Deferred(file) => read(file, &self.name)?,
        };
        Ok(Self { name: self.name.clone(), path: self.path.clone(), content: Content::Read(bytes) })
    }

    pub fn for_templates(self) -> FileContent {
        match self.content {
            Content::Read(bytes) => FileContent::known(text_of(&bytes)),
            Content::Deferred(file) => {
                FileContent::on_demand(file.size(), move || read(&file, &self.name).map(|bytes| text_of(&bytes)))
            }
        }
    }
}

fn read(file: &Deferred, name: &str) -> Result<Vec<u8>> {
    let failure = |error| Diagnostic::general(format!("cannot read the chart's file `{name}`: {}", describe(&error)));
    file.read().map(without_byte_order_mark).map_err(failure)
}

fn without_byte_order_mark(mut bytes: Vec<u8>) -> Vec<u8> {
    const MARK: &[u8] = "\u{FEFF}".as_bytes();
    if bytes.starts_with(MARK) {
        bytes.drain(..MARK.len());
    }
    bytes
}
