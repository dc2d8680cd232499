//! One entry of an ArtifactGenerator's `copy`, by the rules of source-watcher's builder.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::Artifact;
use super::spec::{CopyOperation, Strategy};
use super::staging::Staging;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::base::go::path::{self, Glob};
use crate::files::vfs::{Composed, Kind, PathError, Source, paths};

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

/// The two parts of `@ALIAS/PATH`.
pub fn split_alias(text: &str, span: Span) -> Result<(&str, &str)> {
    let parts = text.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    parts.ok_or_else(|| Diagnostic::error(span, format!("`{text}` is not of the form `@ALIAS/PATH`")))
}

/// The components of `pattern` before the first component with a wildcard or a capture.
pub fn fixed_prefix(pattern: &str) -> String {
    pattern.split('/').take_while(|name| !name.contains(WILDCARDS) && !name.contains('{')).collect::<Vec<_>>().join("/")
}

pub fn apply(operation: &Spanned<CopyOperation>, from: &Artifact, into: &mut Composed) -> Result<()> {
    let span = operation.span;
    let (_, pattern) = split_alias(&operation.from, span)?;
    let to = match operation.to.strip_prefix("@artifact/") {
        Some(to) if !to.starts_with('/') && !to.split('/').any(|name| name == "..") => paths::join(&into.root, to),
        _ => bail!(span, "`to` must be `@artifact/PATH`, with no `..` in it"),
    };
    let exclusions = Exclusions::new(operation, &from.root, paths::join(&from.root, fixed_prefix(pattern)))?;
    let mut staging = Staging { from, into, span, is_excluded: &|path| exclusions.cover(path) };
    if pattern.contains(WILDCARDS) {
        copy_matches(&mut staging, operation, pattern, &to)
    } else {
        copy_one(&mut staging, operation, pattern, &to)
    }
}

/// As with `cp -r`, a folder lands inside `to`, with or without a slash after either.
fn copy_one(staging: &mut Staging, operation: &CopyOperation, written: &str, to: &Path) -> Result<()> {
    let path = paths::join(&staging.from.root, written);
    let found = match staging.from.tree().resolve(&path) {
        Err(error) if error.is_absent() && operation.is_optional => return Ok(()),
        found => found.map_err(|error| staging.unreadable(&error, &path))?,
    };
    if !found.is_folder && (staging.is_excluded)(&path) {
        return Ok(());
    }
    if operation.strategy == Strategy::Extract {
        if found.is_folder || !is_archive(&path) {
            bail!(staging.span, "`Extract` needs a .tar.gz or .tgz file, which `{written}` is not");
        }
        return staging.extract(&path, to);
    }
    let goes_inside =
        found.is_folder || operation.to.ends_with('/') || staging.into.kind(to).ok() == Some(Kind::Folder);
    let to = if goes_inside { paths::join(to, path::base(&path::clean(written))) } else { to.to_owned() };
    place(staging, operation.strategy, &path, &to)
}

fn copy_matches(staging: &mut Staging, operation: &CopyOperation, pattern: &str, to: &Path) -> Result<()> {
    let (root, span) = (&staging.from.root, staging.span);
    let mut matches = match operation.strategy {
        Strategy::Extract => matches_at_any_depth(staging, pattern)?,
        _ => matches_by_level(staging.from, pattern, span)?,
    };
    let problem = if matches.is_empty() { "nothing matches" } else { "`exclude` leaves out all that matches" };
    matches.retain(|path| !(staging.is_excluded)(path));
    if matches.is_empty() && !operation.is_optional {
        bail!(span, "{problem} `{}`", operation.from);
    }
    // Only `FOLDER/**` drops the folder from the copy's path.
    let emptied = pattern.strip_suffix("/**").filter(|folder| !folder.contains(WILDCARDS));
    let base = paths::join(root, emptied.unwrap_or_default());
    if operation.strategy != Strategy::Extract && (emptied.is_some() || pattern == "**") && !matches.is_empty() {
        let added = staging.into.add_folder(to, Some(staging.from.tree().shown(&base)));
        added.map_err(|error| Diagnostic::error(span, format!("cannot copy `{}`: {error}", operation.from)))?;
    }
    for path in matches {
        match operation.strategy {
            Strategy::Extract if is_archive(&path) => staging.extract(&path, to)?,
            Strategy::Extract => {}
            strategy => place(staging, strategy, &path, &paths::join(to, paths::relative(&base, &path)))?,
        }
    }
    Ok(())
}

/// Copies or merges one path. Only a file that `from` names is merged, and not a file inside a folder that it names.
fn place(staging: &mut Staging, strategy: Strategy, path: &Path, to: &Path) -> Result<()> {
    if strategy == Strategy::Merge && staging.into.kind(to).ok() == Some(Kind::File) {
        staging.merge(path, to)
    } else {
        staging.copy(path, to)
    }
}

fn is_archive(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".tgz") || name.ends_with(".tar.gz")
}

/// Matches as Go's `fs.Glob` does, where `**` means the same as `*`.
pub fn matches_by_level(artifact: &Artifact, pattern: &str, span: Span) -> Result<Vec<PathBuf>> {
    let (tree, mut matches) = (artifact.tree(), vec![artifact.root.clone()]);
    let unfetched = |error: PathError, path: &Path| match error.unfetched() {
        Some(_) => Err(error.at(span, &tree.shown(path), &artifact.builder.environment.files)),
        None => Ok(()),
    };
    for part in pattern.split('/') {
        let Some(glob) = Glob::parse(part) else { bail!(span, "`{pattern}` is a malformed pattern") };
        for folder in std::mem::take(&mut matches) {
            let mut candidates = Vec::new();
            if part.contains(WILDCARDS) || part.contains('\\') {
                match tree.resolve(&folder).and_then(|found| tree.list(&found.path)) {
                    Ok(entries) => candidates
                        .extend(entries.iter().filter_map(|(path, _)| path.file_name().map(ToOwned::to_owned))),
                    Err(error) => unfetched(error, &folder)?,
                }
                candidates.retain(|name| glob.matches(&name.to_string_lossy()));
            } else if !matches!(part, "" | "." | "..") {
                candidates.push(part.into());
            }
            for path in candidates.into_iter().map(|name| folder.join(name)) {
                match tree.resolve(&path) {
                    Ok(_) => matches.push(path),
                    Err(error) => unfetched(error, &path)?,
                }
            }
        }
    }
    Ok(matches)
}

fn matches_at_any_depth(staging: &Staging, pattern: &str) -> Result<Vec<PathBuf>> {
    let (glob, root, tree) = (deep_glob(pattern, staging.span)?, &staging.from.root, staging.from.tree());
    let (mut matches, mut pending) = (Vec::new(), vec![paths::join(root, fixed_prefix(pattern))]);
    while let Some(folder) = pending.pop() {
        let entries = match tree.resolve(&folder).and_then(|found| tree.list(&found.path)) {
            Err(error) if error.is_absent() => continue,
            entries => entries.map_err(|error| staging.unreadable(&error, &folder))?,
        };
        pending.extend(entries.iter().filter(|(_, kind)| *kind == Kind::Folder).map(|(path, _)| path.clone()));
        matches.extend(
            entries.into_iter().map(|(path, _)| path).filter(|path| glob.is_match(paths::relative(root, path))),
        );
    }
    matches.sort();
    Ok(matches)
}

/// A pattern in which `**` is any number of folders, and `{a,b}` a choice.
fn deep_glob(pattern: &str, span: Span) -> Result<GlobMatcher> {
    match GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).empty_alternates(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => bail!(span, "`{pattern}` is a malformed pattern: {}", error.kind()),
    }
}

/// The patterns of `exclude`. Each is tried on the path relative to the source's root, and on the path relative to the
/// fixed part of `from`.
struct Exclusions<'a> {
    root: &'a Path,
    base: PathBuf,
    for_paths: Vec<GlobMatcher>,
    /// The patterns with no slash, which are also tried on the last component of a path.
    for_names: Vec<GlobMatcher>,
}

impl<'a> Exclusions<'a> {
    fn new(operation: &Spanned<CopyOperation>, root: &'a Path, base: PathBuf) -> Result<Self> {
        let (mut for_paths, mut for_names) = (Vec::new(), Vec::new());
        for pattern in &operation.exclude {
            let glob = deep_glob(pattern, operation.span)?;
            if !pattern.contains('/') {
                for_names.push(glob.clone());
            }
            for_paths.push(glob);
            // In the doublestar library, `a/**` also matches `a` itself.
            if let Some(folder) = pattern.strip_suffix("/**") {
                for_paths.push(deep_glob(folder, operation.span)?);
            }
        }
        Ok(Self { root, base, for_paths, for_names })
    }

    fn cover(&self, path: &Path) -> bool {
        let ways = [self.root, &self.base].into_iter().filter_map(|start| path.strip_prefix(start).ok());
        ways.filter(|way| !way.as_os_str().is_empty()).any(|way| self.for_paths.iter().any(|glob| glob.is_match(way)))
            || path.file_name().is_some_and(|name| self.for_names.iter().any(|glob| glob.is_match(name)))
    }
}
