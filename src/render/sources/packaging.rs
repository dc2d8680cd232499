//! What source-controller does to a chart: it adds the missing dependencies, and puts `valuesFiles` in place of the
//! chart's values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::resolver::{Fault, Resolver};
use crate::base::diag::{Diagnostic, Files, Result, Span, Spanned, bail};
use crate::base::go::{path, semver};
use crate::controllers::helm_release::{Author, ChartInfo, ChartSpec, LoadedChart, Update};
use crate::data::yaml::decode::{Decode, Rules, Text};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::helm::{self, Chart, Dependency, MissingDependencies};
use crate::files::remote::{ChartClient, ChartRequest, Security};
use crate::files::vfs::{SourceText, Tree, paths};

/// Where a chart is.
pub enum ChartFiles {
    /// An archive in memory, with its label.
    Archive(PathBuf, Arc<[u8]>),
    /// A folder, or an archive file inside a folder.
    Folder {
        author: Author,
        tree: Arc<Tree>,
        /// The root of the source, or of the chart if the chart has no source around it.
        root: PathBuf,
        path: PathBuf,
        /// The id of the artifact, which tells trees apart. It is 0 for the disk.
        artifact: usize,
    },
}

/// What becomes of a chart on its way from a source to helm-controller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Packaging {
    pub update: Update,
    pub dependencies: Dependencies,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dependencies {
    /// A chart folder gets the dependencies that it lacks.
    Completed,
    AsTheyAre,
}

impl Packaging {
    pub const IN_REPOSITORY: Self = Self { update: Update::OnRevision, dependencies: Dependencies::Completed };
    /// An archive in a registry is complete. A mirror's folder that stands for it may not be.
    pub const PUBLISHED: Self = Self { update: Update::Packaged, dependencies: Dependencies::Completed };
}

/// The state of packaging one chart.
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
        packaging: Packaging,
        span: Span,
    ) -> Result<LoadedChart, Fault> {
        let files = resolver.context.project.files();
        let mut package = Self { resolver, files, digest: Sha256::new(), foreign_roots: Vec::new() };
        let mut chart = package.load(place, span)?;
        chart.missing_dependencies = MissingDependencies::LeftOut;
        if packaging.dependencies == Dependencies::Completed {
            package.add_dependencies(&mut chart.root, place)?;
        }
        let declared_values = chart.root.values.clone();
        let mut values_files = Vec::new();
        if let Some(first) = spec.values_files().first() {
            chart.root.values = package.read_values_files(&chart.root, place, spec)?;
            if chart.root.text_of("values.yaml", files).is_none() {
                let message =
                    "Flux puts `valuesFiles` in place of the chart's `values.yaml`, and fails since it has none";
                return Err(Diagnostic::error(first.span, message)
                    .with_help("add an empty `values.yaml` to the chart")
                    .into());
            }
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
            update: packaging.update,
            suffix: None,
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

    /// Adds the files at `path` to the digest. `name` is the path inside the chart. A folder counts only by its files,
    /// since git keeps no empty folder. Read errors are ignored: the chart has already been loaded, so an unreadable
    /// file is one that the chart leaves out.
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

    /// Adds the missing dependencies of a chart that is a folder. Archives and subcharts do not get theirs.
    fn add_dependencies(&mut self, chart: &mut helm::Package, place: &ChartFiles) -> Result<(), Fault> {
        let ChartFiles::Folder { tree, path, .. } = place else { return Ok(()) };
        let listed = match self.locked_dependencies(tree, path)? {
            Some(locked) => locked,
            None => chart.metadata.dependencies.clone().unwrap_or_default(),
        };
        let is_archive = tree.resolve(path).is_ok_and(|found| !found.is_folder);
        // source-controller takes equal counts to mean that no dependency is missing.
        if is_archive || listed.len() == chart.subcharts.len() {
            return Ok(());
        }
        // source-controller keys dependencies by alias, or else by name. A lock file has no aliases, so the last of its
        // entries for one chart wins.
        let by_key: BTreeMap<_, _> = listed.iter().map(|dependency| (dependency.key(), dependency)).collect();
        let (plain, aliased): (Vec<_>, Vec<_>) =
            by_key.into_values().partition(|dependency| dependency.alias.is_empty());
        for dependency in plain.into_iter().chain(aliased) {
            if !chart.subcharts.iter().any(|present| serves_for(present, dependency)) {
                chart.subcharts.push(self.load_dependency(dependency, place)?);
            }
        }
        Ok(())
    }

    /// `parent` is where the chart that has the dependency is.
    fn load_dependency(
        &mut self,
        dependency: &Spanned<Dependency>,
        parent: &ChartFiles,
    ) -> Result<helm::Package, Fault> {
        let (Dependency { name, version, repository, .. }, span) = (&dependency.value, dependency.span);
        let local_path = match repository.strip_prefix("file://") {
            Some(relative) => Some(relative.to_owned()),
            None => repository.is_empty().then(|| format!("charts/{name}")),
        };
        let place = match (&local_path, parent) {
            (Some(relative), ChartFiles::Folder { author, tree, root, path, artifact }) => {
                let path = paths::join(path, relative);
                // A mirrored chart has no source around it.
                let root = if *artifact == 0 { &path } else { root }.clone();
                ChartFiles::Folder { author: *author, tree: tree.clone(), root, path, artifact: *artifact }
            }
            _ => {
                let request =
                    ChartRequest { repository, name, version, security: Security::Tls, client: ChartClient::Flux };
                self.resolver.fetched_files(&request, span)?
            }
        };
        let mut subchart = self.load(&place, span)?.root;
        let found = &subchart.metadata.version;
        if local_path.is_some() && version.is_empty() {
            let error = Diagnostic::error(
                span,
                format!("Flux refuses the local dependency `{name}`, since it has no `version`"),
            );
            return Err(error.with_help(format!("add `version: {found}`, or `version: \"*\"`")).into());
        }
        if local_path.is_some() && !semver::is_in_range(version, found) {
            bail!(span, "the dependency `{name}` has version {found}, which is not in the range `{version}`");
        }
        if !dependency.alias.is_empty() {
            subchart.metadata.name.value = dependency.alias.value.clone();
        }
        Ok(subchart)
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

    /// The documents of a values file, or `None` if the file is absent.
    fn values_file(&mut self, chart: &helm::Package, place: &ChartFiles, name: &Text) -> Result<Option<Vec<Node>>> {
        let source = match (place, path::clean(name)) {
            (ChartFiles::Archive(..), name) if name == "values.yaml" => return Ok(Some(chart.values.clone())),
            (ChartFiles::Archive(label, _), name) => {
                let Some((_, file)) = chart.files.iter().find(|(own, _)| *own == name) else { return Ok(None) };
                SourceText::decode(self.files, &label.join(name), file.bytes()?.to_vec())?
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

/// Whether `subchart` satisfies `dependency`. If an aliased dependency is present under its name, source-controller
/// would add a second copy under the alias. But Helm then gives the alias to the first copy, whose templates replace
/// those of the second.
fn serves_for(subchart: &helm::Package, dependency: &Dependency) -> bool {
    let (name, version) = (&subchart.metadata.name.value, &subchart.metadata.version);
    name == dependency.key() || *name == dependency.name && semver::is_in_range(&dependency.version, version)
}
