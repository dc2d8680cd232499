//! What git does to a file between a commit and the work tree: line ends and filters (gitattributes(5)).

use std::io::{self, BufRead};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use crate::files::vfs::git_objects::{Dialogue, Repository};

const ATTRIBUTES: [&str; 5] = ["text", "eol", "filter", "ident", "working-tree-encoding"];

/// The conversions of one repository.
pub struct Checkout {
    attributes: Mutex<Dialogue>,
    /// The line ending that `core.autocrlf` makes a checkout write. `None` if that setting is off.
    line_end: Option<&'static str>,
}

enum Conversion {
    None,
    /// Line endings are converted. This holds the ending that a checkout writes.
    LineEnds(&'static str),
    Filter,
}

impl Checkout {
    pub fn open(repository: &Repository) -> io::Result<Self> {
        let attributes = Dialogue::start(repository.git().args(["check-attr", "--stdin", "-z"]).args(ATTRIBUTES))?;
        let setting = repository.run(&["config", "--default=false", "core.autocrlf"], None)?;
        let line_end = match &setting.trim_ascii().to_ascii_lowercase()[..] {
            b"false" | b"no" | b"off" | b"0" => None,
            b"input" => Some("\n"),
            _ => Some("\r\n"),
        };
        Ok(Self { attributes: Mutex::new(attributes), line_end })
    }

    fn conversion(&self, path: &Path) -> io::Result<Conversion> {
        let mut dialogue = self.attributes.lock().unwrap_or_else(PoisonError::into_inner);
        let question = [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let answers = dialogue.ask(&question)?;
        // For each attribute, git prints the path, the attribute's name and its value.
        let words = answers.split(0).take(3 * ATTRIBUTES.len()).collect::<io::Result<Vec<_>>>()?;
        let values: Vec<_> = words.iter().skip(2).step_by(3).map(|value| value.to_str().unwrap_or_default()).collect();
        let is_given = |value: &&str| !matches!(*value, "unspecified" | "unset");
        Ok(match (&values[..], self.line_end) {
            ([_, _, filters @ ..], _) if filters.iter().any(is_given) => Conversion::Filter,
            (["unset", ..], _) | (["unspecified", "unspecified", ..], None) => Conversion::None,
            ([_, "crlf", ..], _) => Conversion::LineEnds("\r\n"),
            ([_, "unspecified", ..], Some(line_end)) => Conversion::LineEnds(line_end),
            _ => Conversion::LineEnds("\n"),
        })
    }

    /// The blob `id` as the work tree would have it at `path`, so that only what git calls a change differs.
    pub fn convert(
        &self,
        repository: &Repository,
        path: &Path,
        id: &str,
        on_disk: Option<Vec<u8>>,
    ) -> io::Result<Vec<u8>> {
        match self.conversion(path)? {
            Conversion::None => repository.blob(id),
            Conversion::LineEnds(line_end) => Ok(with_line_ends(repository.blob(id)?, on_disk, line_end)),
            Conversion::Filter => {
                let is_clean = || {
                    repository
                        .run(&["hash-object", "--"], Some(path))
                        .is_ok_and(|own| own.trim_ascii() == id.as_bytes())
                };
                match on_disk {
                    Some(content) if is_clean() => Ok(content),
                    _ => repository.run(&["cat-file", "--filters", id, "--path"], Some(path)),
                }
            }
        }
    }
}

/// Git treats both line endings on disk as the same content, so the blob takes the endings of the file on disk.
fn with_line_ends(blob: Vec<u8>, on_disk: Option<Vec<u8>>, of_checkout: &str) -> Vec<u8> {
    // Git converts neither binary data nor a blob that has carriage returns.
    if blob.find_byteset(b"\0\r").is_some() {
        return blob;
    }
    match on_disk {
        Some(content) if content.replace("\r\n", "\n") == blob => content,
        Some(content) if content.contains_str("\r\n") => blob.replace("\n", "\r\n"),
        Some(_) => blob,
        None => blob.replace("\n", of_checkout),
    }
}
