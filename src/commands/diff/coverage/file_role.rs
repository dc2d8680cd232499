//! What a changed file is to a cluster, judged by its name, its text and its neighbours.

use std::path::Path;

use bstr::ByteSlice;

use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{Kind, Source, paths};
use crate::render::OUTPUT_INDEX;

/// Why a file may matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileRole {
    /// Text for people, or a file that `--output-dir` wrote. It matters only if a unit reads it.
    Inert,
    /// Nothing shows what the file is for.
    Other,
    /// Kubernetes objects, a kustomization, or a file that a kustomization names.
    Manifest,
    ChartPart,
}

pub fn may_hold_objects(path: &Path) -> bool {
    paths::is_yaml(path) || path.extension().is_some_and(|extension| extension == "json")
}

impl FileRole {
    /// The role of `file` on one side. `root` is where the search for its neighbours ends.
    pub fn of(file: &Path, root: &Path, side: &dyn Source) -> Self {
        let folders = || file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let is_above = |name: &str| folders().any(|folder| side.kind(&folder.join(name)).is_ok());
        let is_hidden = file.strip_prefix(root).unwrap_or(file).iter().any(|name| name.as_encoded_bytes()[0] == b'.');
        if is_prose(file) || is_above(OUTPUT_INDEX) {
            Self::Inert
        } else if is_hidden {
            Self::Other
        } else if is_above("Chart.yaml") {
            Self::ChartPart
        } else if holds_objects(file, side) || folders().any(|folder| is_listed_in(folder, file, side)) {
            Self::Manifest
        } else {
            Self::Other
        }
    }
}

fn is_prose(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    ["readme", "license", "changelog", "codeowners", "owners"].contains(&name.split('.').next().unwrap_or_default())
        && !paths::is_yaml(file)
        || [".md", ".rst", ".adoc"].iter().any(|ending| name.ends_with(ending))
}

/// Judges by searching for words and not by parsing, since a manifest that does not parse matters all the more.
fn holds_objects(file: &Path, side: &dyn Source) -> bool {
    let has_words = |text: Vec<u8>| {
        // Zero bytes are dropped, since UTF-16 has one beside each of these letters.
        let text = text.replace([0], []);
        text.contains_str("apiVersion") && text.contains_str("kind")
    };
    FILE_NAMES.iter().any(|name| file.ends_with(name))
        || may_hold_objects(file)
            && match side.kind(file) {
                Ok(Kind::File) => side.read(file).is_ok_and(has_words),
                kind => kind.is_ok(),
            }
}

fn is_listed_in(folder: &Path, file: &Path, side: &dyn Source) -> bool {
    let entry = paths::relative(folder, file);
    let kustomizations = FILE_NAMES.iter().map(|name| folder.join(name));
    let mut regular = kustomizations.filter(|path| side.kind(path).is_ok_and(|kind| kind == Kind::File));
    regular.any(|path| side.read(&path).is_ok_and(|text| text.contains_str(&entry)))
}
