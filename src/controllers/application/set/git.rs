//! The git generator: a row for each folder, or for each map in some files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::generators::Generation;
use super::parameters::{flattened, normalized, put};
use super::spec::{GitGenerator, PathRule};
use crate::base::diag::{Result, Span, bail};
use crate::base::go::path;
use crate::controllers::application::{Glob, Repository, Slashes};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Node};
use crate::files::vfs::{Kind, paths};

impl Generation<'_> {
    pub fn git(&mut self, generator: &GitGenerator, span: Span) -> Result<Vec<Node>> {
        if generator.url.is_empty() || generator.directories.is_empty() && generator.files.is_empty() {
            bail!(span, "a git generator needs a `repoURL`, and `directories` or `files`");
        }
        let repository = self.surroundings.repository(&generator.url, &generator.revision)?;
        let mut rows = Vec::new();
        if generator.directories.is_empty() {
            for (file, span) in chosen(&repository, &generator.files, files_matching)? {
                for mut row in self.rows_in(&repository, &file, span)? {
                    self.add_path(&mut row, &generator.prefix, &path::dir(&file), Some(path::base(&file)), span);
                    rows.push(row);
                }
            }
        } else {
            for (folder, span) in chosen(&repository, &generator.directories, folders_matching)? {
                let mut row = Node::map([], span);
                self.add_path(&mut row, &generator.prefix, &folder, None, span);
                rows.push(row);
            }
        }
        for row in &mut rows {
            self.add_values(row, &generator.values)?;
        }
        Ok(rows)
    }

    /// A file holds a map, or a list of maps.
    fn rows_in(&self, repository: &Repository, file: &str, span: Span) -> Result<Vec<Node>> {
        let file = repository.read_text(&repository.root.join(file), span)?;
        let document = yaml::parse_first(&file.text, file.start, Dialect::Config)?;
        let maps = if document.as_list().is_some() { document.items() } else { std::slice::from_ref(&document) };
        let row = |map: &Node| match map.as_map() {
            None if map.is_null() => Ok(Node::map([], map.span)),
            None => Err(map.expected("a map of parameters").with_related(span, "the generator reads this file")),
            Some(_) if self.expander.uses_go_templates() => Ok(map.clone()),
            Some(_) => Ok(flattened(map)),
        };
        maps.iter().map(row).collect()
    }

    /// Adds the parameters about the place of a row in the repository.
    fn add_path(&self, row: &mut Node, prefix: &str, folder: &str, file_name: Option<&str>, span: Span) {
        let text = |text: &str| Node::string(text, span);
        let base_name = path::base(folder);
        let mut fields = vec![("basename", text(base_name)), ("basenameNormalized", text(&normalized(base_name)))];
        if let Some(name) = file_name {
            fields.extend([("filename", text(name)), ("filenameNormalized", text(&normalized(name)))]);
        }
        if self.expander.uses_go_templates() {
            fields.extend([("path", text(folder)), ("segments", Node::list(folder.split('/').map(text), span))]);
            match prefix {
                "" => put(row, "path", Node::record(fields, span)),
                _ => put(row, prefix, Node::record([("path", Node::record(fields, span))], span)),
            }
            return;
        }
        let key = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        put(row, &key, text(folder));
        for (name, value) in fields {
            put(row, &format!("{key}.{name}"), value);
        }
        for (index, segment) in folder.split('/').enumerate() {
            put(row, &format!("{key}[{index}]"), text(segment));
        }
    }
}

/// The paths that some rule includes and none excludes, each with the place of that rule.
fn chosen(
    repository: &Repository,
    rules: &[PathRule],
    matching: fn(&Repository, &Text) -> Result<Vec<PathBuf>>,
) -> Result<BTreeMap<String, Span>> {
    let mut found = BTreeMap::new();
    let name = |path: &Path| paths::relative(&repository.root, path);
    for PathRule { pattern, .. } in rules.iter().filter(|rule| !rule.excludes) {
        found.extend(matching(repository, pattern)?.iter().map(|path| (name(path), pattern.span)));
    }
    for PathRule { pattern, .. } in rules.iter().filter(|rule| rule.excludes) {
        for path in matching(repository, pattern)? {
            found.remove(&name(&path));
        }
    }
    Ok(found)
}

/// By Go's `path.Match`, so a wildcard stays within one name. Hidden folders are never listed.
fn folders_matching(repository: &Repository, pattern: &Text) -> Result<Vec<PathBuf>> {
    let mut folders = vec![repository.root.clone()];
    for step in pattern.split('/') {
        let Some(glob) = path::Glob::parse(step) else { return Ok(Vec::new()) };
        let fits = |name: &str| !name.starts_with('.') && glob.matches(name);
        for parent in std::mem::take(&mut folders) {
            for (path, kind) in repository.list(&parent, pattern.span)? {
                if kind == Kind::Folder && fits(&path.file_name().unwrap_or_default().to_string_lossy()) {
                    folders.push(path);
                }
            }
        }
    }
    folders.retain(|folder| holds_a_file(repository, folder));
    Ok(folders)
}

/// Git has no empty folders, but a working tree keeps one when its files are moved.
fn holds_a_file(repository: &Repository, folder: &Path) -> bool {
    let entries = repository.tree.list(folder).unwrap_or_default();
    entries.iter().any(|(_, kind)| *kind != Kind::Folder)
        || entries.iter().any(|(path, _)| holds_a_file(repository, path))
}

/// As `git ls-files PATTERN`: a wildcard crosses slashes, and the name of a folder stands for all that is in it.
fn files_matching(repository: &Repository, pattern: &Text) -> Result<Vec<PathBuf>> {
    let (cleaned, root) = (path::clean(pattern), &repository.root);
    if !Glob::has_wildcard(&cleaned) {
        let path = paths::join(root, &cleaned);
        let is_file = repository.tree.resolve(&path).is_ok_and(|found| !found.is_folder);
        return if is_file { Ok(vec![path]) } else { repository.files_below(&path, pattern.span) };
    }
    // A pathspec has no braces.
    let glob = Glob::new(&cleaned.replace('{', "\\{"), Slashes::Crossed);
    let mut files = repository.files_below(&paths::join(root, Glob::fixed_folder(&cleaned)), pattern.span)?;
    files.retain(|file| glob.matches(&paths::relative(root, file)));
    Ok(files)
}
