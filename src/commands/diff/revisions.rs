//! A cluster that gets this repository at another revision than before. Flux then sees that revision, whatever the
//! work tree holds.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diag::{Str, listed};
use crate::data::yaml::{Node, json};
use crate::files::vfs::{Commit, Kind, Network, Repository, Source, paths};
use crate::render::{OwnSource, Pin, Rendering};

/// A change of the `ref` of the source that is this repository.
#[derive(Clone)]
pub struct Move {
    pub cluster: Str,
    pub source: String,
    /// Each `ref` as it is written, the old one first.
    pub references: [String; 2],
    /// Whether the cluster's units are compared at the two revisions. They are not if this checkout lacks one of the
    /// revisions.
    pub is_compared: bool,
}

/// The moves between two renderings, and what each side must read in place of its own files.
#[derive(Default)]
pub struct Moves {
    pub moves: Vec<Move>,
    /// The pins for the base, then the pins for the work tree.
    pub pins: [Vec<Pin>; 2],
}

/// Which files a `ref` stands for.
enum Revision {
    /// The side's own files, since the side is on that branch.
    OfSide,
    Other(Arc<dyn Source>),
}

/// `work_tree` is `None` outside git.
pub fn find(old: &Rendering, new: &Rendering, work_tree: Option<&Path>, network: Network) -> Moves {
    let mut found = Moves::default();
    for after in &new.reads.own_sources {
        let is_same_source = |before: &&OwnSource| before.cluster == after.cluster && before.source == after.source;
        let Some(before) = old.reads.own_sources.iter().find(is_same_source) else { continue };
        if before.reference.as_ref().map(json::to_json) == after.reference.as_ref().map(json::to_json) {
            continue;
        }
        let work_tree = work_tree.filter(|_| after.source.kind == "GitRepository");
        let revisions = [before, after].map(|own| revision(own.reference.as_ref(), work_tree?, network));
        let is_compared = revisions.iter().all(Option::is_some);
        for (pins, revision) in found.pins.iter_mut().zip(revisions) {
            if let (true, Some(Revision::Other(files))) = (is_compared, revision) {
                pins.push(Pin { cluster: after.cluster.clone(), source: after.source.clone(), files });
            }
        }
        let references = [before, after].map(|own| written(own.reference.as_ref()));
        found.moves.push(Move {
            cluster: after.cluster.clone(),
            source: after.source.to_string(),
            references,
            is_compared,
        });
    }
    found
}

fn written(reference: Option<&Node>) -> String {
    match reference.map_or(&[][..], Node::entries) {
        [] => "the default branch".into(),
        entries => listed(entries.iter().map(|entry| format!("{} {}", entry.key, entry.value.text()))),
    }
}

/// The files that a `ref` stands for, with its fields read in source-controller's order. `None` if this checkout cannot
/// tell.
fn revision(reference: Option<&Node>, work_tree: &Path, network: Network) -> Option<Revision> {
    let field = |key| reference.map(|reference| reference.text_at(&[key])).filter(|text| !text.is_empty());
    let name = match (field("commit").or(field("name")), field("tag"), field("semver")) {
        (Some(name), ..) => name.to_owned(),
        (None, Some(tag), _) => format!("refs/tags/{tag}"),
        (None, None, Some(_)) => return None,
        (None, None, None) => format!("refs/heads/{}", field("branch").unwrap_or("master")),
    };
    let repository = Repository::open(work_tree, network).ok()?;
    let commit = |name: &str| repository.commit(name).ok().flatten();
    let id = match name.strip_prefix("refs/heads/") {
        None => commit(&name)?,
        Some(branch) => {
            let id = commit(&format!("refs/remotes/origin/{branch}")).or_else(|| commit(&name))?;
            // If HEAD is built on this branch, the change under review is taken to be going into that branch.
            if repository.merge_base(&id, &commit("HEAD")?).ok()?.as_ref() == Some(&id) {
                return Some(Revision::OfSide);
            }
            id
        }
    };
    let label = format!("<this repository at {id:.12}>");
    Some(Revision::Other(Arc::new(Labelled { commit: Commit::new(repository, id), root: work_tree.to_owned(), label })))
}

/// A commit whose files are shown under a label. The paths of the work tree would mislead, since the files there have
/// other text.
struct Labelled {
    commit: Commit,
    root: PathBuf,
    label: String,
}

impl Source for Labelled {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        if self.root.starts_with(path) { Ok(Kind::Folder) } else { self.commit.kind(path) }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.commit.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.commit.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.commit.list(path)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        paths::labelled(&self.label, &self.root, path)
    }
}
