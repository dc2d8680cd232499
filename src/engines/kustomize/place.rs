//! The folder of a kustomization, and what the kustomization may load from there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Builder;
use super::budget::BuildBudget;
use super::file::{FILE_NAMES, Kustomization};
use super::origin::Origin;
use crate::base::diag::{Code, Diagnostic, Files, Result, Span, Str, bail};
use crate::base::limits;
use crate::data::kube::Growth;
use crate::data::yaml::decode::{Rules, Text};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::kustomize::resources::{self, Object};
use crate::files::environment::Environment;
use crate::files::remote::{self, GitCheckout, Local, RepoUrl, Route};
use crate::files::vfs::{Labelled, PathError, Resolved, SourceText, Tree, paths};

/// One kustomization's folder within one build, linked to the kustomizations that led to it. kustomize calls this a
/// loader.
pub struct Place<'a> {
    pub builder: &'a Builder,
    pub budget: &'a BuildBudget,
    parent: Option<&'a Place<'a>>,
    pub depth: usize,
    /// The builder's tree, or the checkout of a remote base.
    pub tree: Arc<Tree>,
    pub folder: PathBuf,
    pub file_name: &'static str,
    pub is_restricted: bool,
    /// Tracked only if the top kustomization has `buildMetadata`.
    pub origin: Option<Origin>,
    /// The nearest outer kustomization's namespace, which charts default to.
    pub helm_namespace: Str,
}

/// What an entry of `resources` turned out to be.
pub enum Resource<'a> {
    Objects(Arc<[Object]>),
    Folder(Box<Place<'a>>),
}

impl<'a> Place<'a> {
    pub fn top(builder: &'a Builder, budget: &'a BuildBudget, folder: PathBuf, file_name: &'static str) -> Self {
        let (tree, is_restricted) = (builder.tree.clone(), builder.options.restricts_loading);
        Self {
            builder,
            budget,
            parent: None,
            depth: 0,
            tree,
            folder,
            file_name,
            is_restricted,
            origin: None,
            helm_namespace: Str::new(),
        }
    }

    pub fn environment(&self) -> &'a Environment {
        &self.builder.environment
    }

    pub fn growth(&self) -> &'a Growth {
        &self.budget.growth
    }

    pub fn files(&self) -> &'a Files {
        &self.environment().files
    }

    /// The place of the build's top kustomization.
    pub fn outermost(&self) -> &Place<'a> {
        self.parent.map_or(self, Place::outermost)
    }

    pub fn is_remote(&self) -> bool {
        !Arc::ptr_eq(&self.tree, &self.builder.tree)
    }

    pub fn resolve(&self, path: &Path) -> Result<Arc<Resolved>, PathError> {
        if self.is_remote() { self.tree.resolve(path).map(Arc::new) } else { self.builder.resolve(path) }
    }

    fn resolve_entry(&self, entry: &Text) -> Result<Arc<Resolved>> {
        if entry.contains("://") {
            let error =
                Diagnostic::error(entry.span, format!("`{}` is no URL that can be used here", remote::redact(entry)));
            return Err(error
                .with_help("a repository is https://HOST/OWNER/NAME//FOLDER?ref=REF, or the same with ssh or file"));
        }
        let path = paths::join(&self.folder, entry.as_str());
        let resolved = self.resolve(&path).map_err(|error| {
            let error = error.at(entry.span, &self.tree.shown(&path), self.files());
            let help = "two entries are joined, since the second is indented deeper; line them up";
            if entry.contains(" - ") { error.with_help(help) } else { error }
        })?;
        self.note_symlink(entry.span, &path);
        Ok(resolved)
    }

    fn note_symlink(&self, span: Span, path: &Path) {
        if let Some(symlinks) = self.tree.symlinks() {
            symlinks.note_path(&self.folder, span, path);
        }
    }

    fn display(&self, path: &Path) -> Str {
        self.files().display(&self.tree.shown(path))
    }

    fn check_restriction(&self, file: &Resolved, entry: &Text) -> Result<()> {
        if self.is_restricted && !file.path.starts_with(&self.folder) {
            let error = Diagnostic::error(entry.span, format!("`{entry}` is outside the folder of its kustomization"))
                .with_code(Code::LoadRestricted);
            return Err(
                error.with_help("make its folder a base, or build with `--load-restrictor LoadRestrictionsNone`")
            );
        }
        Ok(())
    }

    pub fn resolve_file(&self, entry: &Text) -> Result<Arc<Resolved>> {
        let file = self.resolve_entry(entry)?;
        self.check_restriction(&file, entry).map(|()| file)
    }

    fn read_resolved(&self, file: &Resolved, span: Span) -> Result<Vec<u8>> {
        self.tree.read(file).map_err(|error| error.at(span, &self.tree.shown(&file.path), self.files()))
    }

    fn decode_resolved(&self, file: &Resolved, span: Span) -> Result<SourceText> {
        SourceText::decode(self.files(), &self.tree.shown(&file.path), self.read_resolved(file, span)?)
    }

    /// A file's bytes as they are, and its path or URL.
    pub fn read_bytes(&self, entry: &Text) -> Result<(Vec<u8>, PathBuf)> {
        if remote::is_http(entry) {
            return self.download(entry);
        }
        let file = self.resolve_file(entry)?;
        Ok((self.read_resolved(&file, entry.span)?, self.tree.shown(&file.path)))
    }

    fn download(&self, entry: &Text) -> Result<(Vec<u8>, PathBuf)> {
        let url = match self.environment().mirror(entry) {
            Some(Route::Local(local)) => {
                let bytes = local.open().and_then(|(files, found)| Tree::unconfined(files).read(&found));
                return Ok((bytes.map_err(|error| self.mirror_error(&error, &local, entry.span))?, local.path));
            }
            Some(Route::Url(url)) => url,
            None => entry.to_string(),
        };
        let bytes = self.environment().remotes.download(&url).map_err(|error| error.at(entry.span))?;
        Ok((bytes.to_vec(), remote::redact(entry).into()))
    }

    /// The tree of a remote base, and its root.
    fn check_out(&self, url: &RepoUrl, span: Span) -> Result<(Tree, PathBuf)> {
        let url = match self.environment().mirror(url.clone_url()) {
            Some(Route::Local(local)) => {
                let (files, found) = local.open().map_err(|error| self.mirror_error(&error, &local, span))?;
                return Ok((Tree::confined(files, found.path.clone()), found.path));
            }
            Some(Route::Url(mirrored)) => &url.served_from(&mirrored),
            None => self.environment().check_repository_url(url.clone_url(), span).map(|()| url)?,
        };
        let GitCheckout { files, root, .. } =
            self.environment().remotes.checkout(url).map_err(|error| error.at(span))?;
        let files = Labelled { files, root: root.clone(), label: format!("<{}>", url.label()) };
        Ok((Tree::confined(Arc::new(files), root.clone()), root))
    }

    fn mirror_error(&self, error: &PathError, local: &Local, span: Span) -> Diagnostic {
        error.at(span, &local.path, self.files()).with_help("--mirror leads there")
    }

    pub fn read_text(&self, entry: &Text) -> Result<SourceText> {
        let read = || self.read_bytes(entry).and_then(|(bytes, path)| SourceText::decode(self.files(), &path, bytes));
        if remote::is_http(entry) {
            read()
        } else {
            self.builder.texts.get_or_try(self.resolve_file(entry)?.path.clone().into(), read)
        }
    }

    pub fn read_config(&self, entry: &Text) -> Result<Node> {
        let source = self.read_text(entry)?;
        let parsed = yaml::parse_first(&source.text, source.start, Dialect::Config);
        parsed.or_else(|error| yaml::json::parse(&source.text, source.start).ok_or(error))
    }

    pub fn read_kustomization(&mut self, span: Span) -> Result<Arc<Kustomization>> {
        let (kustomization, file_name) = self.builder.kustomizations.get_or_try(self.folder.clone().into(), || {
            let mut found = FILE_NAMES.into_iter().filter_map(|name| {
                Some((name, self.resolve(&self.folder.join(name)).ok().filter(|file| !file.is_folder)?))
            });
            let folder = || self.display(&self.folder);
            let Some((name, file)) = found.next() else {
                let usual = self.folder.join(FILE_NAMES[0]);
                return Err(match self.resolve(&usual) {
                    Err(error) if error.unfetched().is_some() || matches!(error, PathError::Ignored) => {
                        error.at(span, &self.tree.shown(&usual), self.files())
                    }
                    _ => Diagnostic::error(span, format!("`{}` has no kustomization.yaml", folder())),
                });
            };
            if let Some((other, _)) = found.next() {
                bail!(span, "`{}` has both {name} and {other}", folder());
            }
            self.check_restriction(&file, &Text::new(name, span))?;
            self.note_symlink(Span::NONE, &self.folder.join(name));
            let source = self.decode_resolved(&file, span)?;
            match self.builder.parse_kustomization(&source, Rules::ANY_CASE)? {
                (_, true) => {
                    Err(Diagnostic::error(source.start, "the kustomization is empty").with_help("add `resources: []`"))
                }
                (kustomization, false) => Ok((Arc::new(kustomization), name)),
            }
        })?;
        self.file_name = file_name;
        Ok(kustomization)
    }

    pub fn open(&'a self, entry: &Text) -> Result<Resource<'a>> {
        if remote::is_http(entry) {
            return self.open_url(entry);
        }
        let file = match self.resolve_entry(entry) {
            Ok(file) if !file.is_folder => file,
            Err(error) if RepoUrl::parse(entry).is_none() => return Err(error),
            _ => return self.enter(entry).map(Box::new).map(Resource::Folder),
        };
        self.check_restriction(&file, entry)?;
        let parse = || {
            let source = self.decode_resolved(&file, entry.span)?;
            resources::read_objects(&source.text, source.start).map(Arc::from)
        };
        let objects = if self.tree.is_artifact() {
            self.builder.artifact_manifests.get_or_try(self.tree.shown(&file.path), parse)
        } else {
            self.builder.manifests.get_or_try(file.path.clone().into(), parse)
        };
        objects.map(Resource::Objects)
    }

    /// An HTTP URL may name a file or a repository. The likelier kind is tried first, and its error is shown if both
    /// fail.
    fn open_url(&'a self, entry: &Text) -> Result<Resource<'a>> {
        let as_file = || {
            let source = self.read_text(entry)?;
            Ok(Resource::Objects(resources::read_objects(&source.text, source.start)?.into()))
        };
        let as_repository = || self.enter(entry).map(Box::new).map(Resource::Folder);
        let address = entry.split('?').next().unwrap_or_default();
        let has_git_mark = ["?ref=", "&ref=", "?version=", ".git/", "/_git/"].iter().any(|mark| entry.contains(mark))
            || address.ends_with(".git")
            || address.matches("//").count() > 1;
        match RepoUrl::parse(entry) {
            Some(_) if [".yaml", ".yml", ".json"].iter().any(|ending| address.ends_with(ending)) => as_file(),
            Some(_) if has_git_mark => as_repository().or_else(|error| as_file().map_err(|_: Diagnostic| error)),
            Some(_) => as_file().or_else(|error| as_repository().map_err(|_| error)),
            None => as_file(),
        }
    }

    /// The place of a base or component.
    pub fn enter(&'a self, entry: &Text) -> Result<Place<'a>> {
        if entry.is_empty() || Path::new(entry.as_str()).is_absolute() {
            bail!(entry.span, "a base or component needs a relative path");
        }
        let inner = Place { parent: Some(self), depth: self.depth + 1, ..self.enter_target(entry)? };
        self.check_nesting([inner.folder.as_path()], 1, entry.span)?;
        if let Some(symlinks) = self.tree.symlinks() {
            symlinks.note_base(&self.folder, entry.span, &inner.folder);
        }
        Ok(inner)
    }

    /// The place of a folder or repository, without `self` as its parent.
    pub fn enter_target(&self, entry: &Text) -> Result<Place<'a>> {
        let repository = RepoUrl::parse(entry);
        let (tree, target) = match &repository {
            None => (self.tree.clone(), self.resolve_entry(entry)?),
            Some(url) => {
                let (tree, root) = self.check_out(url, entry.span)?;
                let path = paths::join(&root, url.subpath());
                let target = tree
                    .resolve(&path)
                    .map_err(|error| error.at(entry.span, Path::new(url.subpath()), self.files()))?;
                (Arc::new(tree), Arc::new(target))
            }
        };
        if !target.is_folder {
            bail!(entry.span, "`{}` is a file, where a folder with a kustomization is needed", remote::redact(entry));
        }
        Ok(Place {
            tree,
            is_restricted: self.is_restricted || repository.is_some(),
            origin: self.origin.as_ref().map(|origin| origin.descend(entry, repository.as_ref())),
            helm_namespace: self.helm_namespace.clone(),
            ..Place::top(self.builder, self.budget, target.path.clone(), FILE_NAMES[0])
        })
    }

    /// Checks that `folders`, which reach `height` levels down, may be used from here.
    pub fn check_nesting<'p>(
        &self,
        folders: impl IntoIterator<Item = &'p Path>,
        height: usize,
        span: Span,
    ) -> Result<()> {
        if self.depth + height > limits::BASE_DEPTH {
            bail!(span, "bases are nested past the limit of {} levels", limits::BASE_DEPTH);
        }
        for folder in folders {
            let length = folder.as_os_str().len();
            let mut outer = std::iter::successors(Some(self), |place| place.parent).map(|place| &place.folder);
            if let Some(outer) = outer.find(|outer| outer.as_os_str().len() >= length && outer.starts_with(folder)) {
                let (folder, outer) = (self.display(folder), self.display(outer));
                let error = Diagnostic::error(
                    span,
                    format!("a cycle: `{folder}` is, or contains, `{outer}`, which is being built"),
                );
                return Err(error.with_help("a base must not lie above a kustomization that uses it"));
            }
        }
        Ok(())
    }
}
