//! What source-controller does to a chart: it adds the missing dependencies, and puts `valuesFiles` in place of the
//! chart's values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::resolver::{Fault, Resolver};
use crate::diag::{Diagnostic, Files, Result, Span, Spanned, bail};
use crate::go::{path, semver};
use crate::helm::{self, Chart, Dependency};
use crate::helm_release::{Author, ChartInfo, ChartSpec, LoadedChart, Update};
use crate::remote::{ChartRequest, Security};
use crate::source::{SourceText, Tree, paths};
use crate::yaml::decode::{Decode, Rules, Text};
use crate::yaml::{self, Dialect, Node};

/// Where a chart is.
pub enum ChartFiles {
    /// With its label.
    Archive(PathBuf, Arc<[u8]>),
    /// A folder, or an archive in one.
    Folder {
        author: Author,
        tree: Arc<Tree>,
        /// Of the source, or of the chart if it has no other.
        root: PathBuf,
        path: PathBuf,
        /// Tells trees apart. 0 for the disk.
        artifact: usize,
    },
}

/// The making of one chart.
pub struct Package<'a> {
    resolver: &'a Resolver<'a>,
    files: &'a Files,
    digest: Sha256,
    foreign_roots: Vec<PathBuf>,
}

impl<'a> Package<'a> {
    /// `span` is where the chart is named.
    pub fn build(
        resolver: &'a Resolver<'a>,
        place: &ChartFiles,
        spec: &ChartSpec,
        update: Update,
        span: Span,
    ) -> Result<LoadedChart, Fault> {
        let files = resolver.context.project.files();
        let mut package = Self { resolver, files, digest: Sha256::new(), foreign_roots: Vec::new() };
        let mut chart = package.load(place, span)?;
        package.add_dependencies(&mut chart.root, place)?;
        let declared_values = chart.root.values.clone();
        let mut values_files = Vec::new();
        if !spec.values_files().is_empty() {
            chart.root.values = package.read_values_files(&chart.root, place, spec)?;
            let is_users = |document: &&Node| {
                let path = files.path(document.span).unwrap_or_default();
                path != chart.root.path.join("values.yaml")
                    && package.foreign_roots.iter().all(|root| !path.starts_with(root))
            };
            values_files.extend(chart.root.values.iter().filter(is_users).cloned());
        }
        let metadata = &chart.root.metadata;
        let info = ChartInfo {
            name: metadata.name.value.clone(),
            version: metadata.version.value.clone(),
            origin: files.display(&chart.root.path).trim_matches(['<', '>']).to_owned(),
            digest: package.digest.finalize().into(),
            update,
        };
        Ok(LoadedChart { chart, info, declared_values, values_files, foreign_roots: package.foreign_roots })
    }

    fn load(&mut self, place: &ChartFiles, span: Span) -> Result<Chart> {
        let (chart, author) = match place {
            ChartFiles::Archive(label, bytes) => {
                self.digest.update(bytes);
                (Chart::from_archive(bytes, label, self.files), Author::ThirdParty)
            }
            ChartFiles::Folder { author, tree, root, path, .. } => {
                let chart = Chart::load(tree, path, Some(root), span, self.files);
                (chart.inspect(|_| self.hash(tree, path, Path::new(""))), *author)
            }
        };
        let chart = chart.map_err(|error| error.with_related(span, "the chart is named here"))?;
        self.foreign_roots.extend((author == Author::ThirdParty).then(|| chart.root.path.clone()));
        Ok(chart)
    }

    /// `name` is the path inside the chart. A folder counts only by its files, since git keeps no empty one.
    /// What cannot be read is what the chart leaves out, since it has been loaded.
    fn hash(&mut self, tree: &Tree, path: &Path, name: &Path) {
        const DEEPEST_FOLDER: usize = 16;
        let Some(found) = tree.resolve(path).ok().filter(|_| name.iter().count() <= DEEPEST_FOLDER) else { return };
        if !found.is_folder {
            self.digest.update(format!("{}\0", name.display()));
            return self.digest.update(Sha256::digest(tree.read(&found).unwrap_or_default()));
        }
        for (inner, _) in
            tree.list(&found.path).unwrap_or_default().iter().filter(|(inner, _)| !inner.ends_with(".git"))
        {
            self.hash(tree, inner, &name.join(inner.file_name().unwrap_or_default()));
        }
    }

    /// Only a folder gets them, and only its own.
    fn add_dependencies(&mut self, chart: &mut helm::Package, place: &ChartFiles) -> Result<(), Fault> {
        let ChartFiles::Folder { author, tree, root, path, artifact } = place else { return Ok(()) };
        let listed = match self.locked_dependencies(tree, path)? {
            Some(locked) => locked,
            None => chart.metadata.dependencies.clone().unwrap_or_default(),
        };
        let is_archive = tree.resolve(path).is_ok_and(|found| !found.is_folder);
        // source-controller takes equal counts to mean that none is missing.
        if is_archive || listed.len() == chart.subcharts.len() {
            return Ok(());
        }
        for dependency in &listed {
            if chart.subcharts.iter().any(|present| present.metadata.name.value == dependency.name) {
                continue;
            }
            let Dependency { name, version, repository, .. } = &dependency.value;
            let local = repository.strip_prefix("file://").map(String::from);
            let place = match local.or_else(|| repository.is_empty().then(|| format!("charts/{name}"))) {
                Some(relative) => {
                    let path = paths::join(path, relative);
                    // A mirrored chart has no source around it.
                    let root = if *artifact == 0 { &path } else { root }.clone();
                    ChartFiles::Folder { author: *author, tree: tree.clone(), root, path, artifact: *artifact }
                }
                None => {
                    let request = ChartRequest { repository, name, version, security: Security::Tls };
                    self.resolver.fetched_files(&request, dependency.span)?
                }
            };
            let subchart = self.load(&place, dependency.span)?.root;
            let found = &subchart.metadata.version;
            if repository.starts_with("file://") && !version.is_empty() && !semver::is_in_range(version, found) {
                bail!(
                    dependency.span,
                    "the dependency `{name}` has version {found}, which is not in the range `{version}`"
                );
            }
            chart.subcharts.push(subchart);
        }
        Ok(())
    }

    fn locked_dependencies(&self, tree: &Tree, folder: &Path) -> Result<Option<Vec<Spanned<Dependency>>>> {
        let mut locks = ["Chart.lock", "requirements.lock"].into_iter().map(|name| folder.join(name));
        let Some(lock) = locks.find(|lock| tree.resolve(lock).is_ok()) else { return Ok(None) };
        let source = tree.read_text(&lock, Span::NONE, self.files)?;
        let lock = yaml::parse_first(&source.text, source.start, Dialect::Config)?;
        lock.get("dependencies").map(|listed| Vec::from_node(listed, Rules::LENIENT)).transpose()
    }

    fn read_values_files(&mut self, chart: &helm::Package, place: &ChartFiles, spec: &ChartSpec) -> Result<Vec<Node>> {
        let mut documents = Vec::new();
        for name in spec.values_files() {
            match self.values_file(chart, place, name)? {
                Some(found) => documents.extend(found),
                None if spec.ignores_missing_values_files => continue,
                None => {
                    let start =
                        if matches!(place, ChartFiles::Archive(..)) { "the chart" } else { "the root of the source" };
                    let error = Diagnostic::error(name.span, format!("there is no values file `{name}`"));
                    return Err(error.with_help(format!("its path starts at {start}")));
                }
            }
            self.digest.update(format!("{name}\0"));
        }
        Ok(documents)
    }

    /// `None` if it is absent.
    fn values_file(&mut self, chart: &helm::Package, place: &ChartFiles, name: &Text) -> Result<Option<Vec<Node>>> {
        let source = match (place, path::clean(name)) {
            (ChartFiles::Archive(..), name) if name == "values.yaml" => return Ok(Some(chart.values.clone())),
            (ChartFiles::Archive(label, _), name) => {
                let Some((_, bytes)) = chart.files.iter().find(|(own, _)| *own == name) else { return Ok(None) };
                SourceText::decode(self.files, &label.join(name), bytes.to_vec())?
            }
            (ChartFiles::Folder { tree, root, .. }, _) => {
                let path = paths::join_clamped(root, name);
                if tree.resolve(&path).is_err_and(|error| error.is_absent()) {
                    return Ok(None);
                }
                tree.read_text(&path, name.span, self.files)?
            }
        };
        self.digest.update(source.text.as_bytes());
        helm::read_documents(&source).map(Some)
    }
}
