//! Finds the files of a chart's folder, less what `.helmignore` hides.

use std::path::{Path, PathBuf};

use super::chart::Allowance;
use super::file::File;
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
use crate::base::go::path::{self, Glob};
use crate::files::vfs::{Kind, PathError, Resolved, SourceText, Tree};

const DEEPEST_FOLDER: usize = 64;

/// `folder` is resolved. The files come in the order in which Helm walks them.
pub fn read(tree: &Tree, folder: &Path, root: &Path, files: &Files, allowance: &mut Allowance) -> Result<Vec<File>> {
    let rules = Rules::read(tree, folder, root, files)?;
    let mut walk = Walk { tree, root, files, rules, allowance, found: Vec::new() };
    walk.folder(folder, "", 0).map(|()| walk.found)
}

/// Helm follows a symlink wherever it leads, which would let a chart print any file of the user's.
fn resolve_below(root: &Path, tree: &Tree, path: &Path) -> Result<Resolved, PathError> {
    let resolved = tree.resolve(path)?;
    if resolved.path.starts_with(root) { Ok(resolved) } else { Err(PathError::OutsideRoot(root.to_owned())) }
}

struct Walk<'a> {
    tree: &'a Tree,
    root: &'a Path,
    files: &'a Files,
    rules: Rules,
    allowance: &'a mut Allowance,
    found: Vec<File>,
}

impl Walk<'_> {
    /// `prefix` is the folder's name inside the chart, with its slash.
    fn folder(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        if depth > DEEPEST_FOLDER {
            bail!(Span::NONE, "`{}` is nested too deeply, or its symlinks form a loop", self.files.display(folder));
        }
        for (path, kind) in self.tree.list(folder).map_err(|error| error.at(Span::NONE, folder, self.files))? {
            let name = [prefix, &path.file_name().unwrap_or_default().to_string_lossy()].concat();
            self.allowance.take(0, &name)?;
            self.entry(path, kind, name, depth)?;
        }
        Ok(())
    }

    fn entry(&mut self, path: PathBuf, kind: Kind, name: String, depth: usize) -> Result<()> {
        let resolved = match kind {
            Kind::File | Kind::Folder => Resolved { path, is_folder: kind == Kind::Folder },
            _ if self.rules.hide(&name, Kind::File) && self.rules.hide(&name, Kind::Folder) => return Ok(()),
            _ => resolve_below(self.root, self.tree, &path).map_err(|error| error.at(Span::NONE, &path, self.files))?,
        };
        if self.rules.hide(&name, if resolved.is_folder { Kind::Folder } else { Kind::File }) {
            return Ok(());
        }
        if resolved.is_folder {
            return self.folder(&resolved.path, &(name + "/"), depth + 1);
        }
        if !is_always_read(&name)
            && let Some(file) = self.tree.defer(&resolved)
        {
            self.allowance.take(file.size(), &name)?;
            self.found.push(File::deferred(name, self.tree.shown(&resolved.path), file));
            return Ok(());
        }
        let bytes = self.tree.read(&resolved).map_err(|error| error.at(Span::NONE, &resolved.path, self.files))?;
        self.allowance.take(bytes.len(), &name)?;
        self.found.push(File::new(name, self.tree.shown(&resolved.path), bytes));
        Ok(())
    }
}

/// Deferring a file that every chart needs would only cost more system calls.
fn is_always_read(name: &str) -> bool {
    matches!(path::base(name), "Chart.yaml" | "values.yaml" | "values.schema.json")
        || name.starts_with("templates/")
        || name.contains("/templates/")
}

struct Rules(Vec<Rule>);

struct Rule {
    glob: Glob,
    is_negated: bool,
    wants_folder: bool,
    /// Whether it matches the whole path, and not just the last name.
    is_anchored: bool,
}

impl Rules {
    fn read(tree: &Tree, folder: &Path, root: &Path, files: &Files) -> Result<Self> {
        const MOST_RULES: usize = 1000;
        let path = folder.join(".helmignore");
        let mut rules = Vec::from_iter(Rule::parse("templates/.?*"));
        let source = match resolve_below(root, tree, &path).and_then(|file| tree.read(&file)) {
            Ok(bytes) => SourceText::decode(files, &tree.shown(&path), bytes)?,
            Err(error) if error.is_absent() => return Ok(Self(rules)),
            Err(error) => return Err(error.at(Span::NONE, &path, files)),
        };
        let mut span = source.start;
        for line in source.text.split_inclusive('\n') {
            let rule = line.trim();
            if rule.contains("**") {
                return Err(Diagnostic::error(span, "Helm has no `**` in `.helmignore`").with_help("write `*`"));
            } else if rules.len() > MOST_RULES {
                bail!(span, "the file is past the limit of {MOST_RULES} rules");
            } else if !rule.is_empty() && !rule.starts_with('#') {
                rules.push(Rule::parse(rule).ok_or_else(|| Diagnostic::error(span, "this is not a valid pattern"))?);
            }
            span = span.plus(line.len());
        }
        Ok(Self(rules))
    }

    /// Unlike in git, a negated rule does not include anything again: it hides everything that it does not match.
    fn hide(&self, name: &str, kind: Kind) -> bool {
        let base = path::base(name);
        self.0.iter().any(|rule| {
            let fits_kind = !rule.wants_folder || kind == Kind::Folder;
            (fits_kind && rule.glob.matches(if rule.is_anchored { name } else { base })) != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(text: &str) -> Option<Self> {
        let positive = text.strip_prefix('!').unwrap_or(text);
        let pattern = positive.strip_suffix('/').unwrap_or(positive);
        Some(Self {
            glob: Glob::parse(pattern.strip_prefix('/').unwrap_or(pattern))?,
            is_negated: text.starts_with('!'),
            wants_folder: text.ends_with('/'),
            is_anchored: pattern.contains('/'),
        })
    }
}
