//! From a HelmRelease's `chart` or `chartRef` to the chart that helm-controller gets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Artifact;
use super::packaging::{ChartFiles, Package};
use super::resolver::{Fault, Resolver, Wanted};
use super::spec::{self, EXTERNAL, GIT, OCI, SourceSpec};
use crate::diag::{Result, Span, Str, bail, did_you_mean};
use crate::flux::{SourceRef, unknown};
use crate::go::semver::Version;
use crate::helm_release::{self, Author, ChartSpec, LoadedChart, ReconcileStrategy, Update};
use crate::kube::Identity;
use crate::remote::{self, ChartRequest, FetchedChart, Route, Security};
use crate::source::{Tree, Unfetched, paths};

const HELM_REPOSITORY: &str = "HelmRepository";
const HELM_CHART: &str = "HelmChart";
/// In place of the commit that `reconcileStrategy: Revision` puts into the version. What is rendered is often not
/// committed yet, and output that held its own commit could never be up to date.
const ANY_COMMIT: &str = "000000000000";
const DIGEST_DIGITS: usize = 12;

/// Equal for two releases that get the same chart.
#[derive(PartialEq, Eq, Hash)]
pub struct ChartKey {
    files: (usize, PathBuf),
    values_files: Vec<Str>,
    ignores_missing_values_files: bool,
    suffix: Suffix,
    update: Update,
}

/// The build metadata that Flux gives the chart's version.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Suffix {
    None,
    Given(String),
    /// That of an artifact which only the cluster makes. The chart's own digest changes when that one would.
    OfContent,
}

impl Resolver<'_> {
    /// The source that the chart is from comes with a fault, for its message.
    pub(super) fn chart(&self, spec: &helm_release::Spec) -> Result<Arc<LoadedChart>, (SourceRef, Fault)> {
        let namespace = &self.unit.key.namespace;
        let (source, chart) = match (&spec.chart, &spec.chart_ref) {
            (Some(template), _) => {
                let source = template.spec.source.seen_from(namespace);
                (source.clone(), self.built_chart(&template.spec, &source))
            }
            (None, reference) => {
                let source = reference.as_ref().map(|it| it.seen_from(namespace)).unwrap_or_default();
                (source.clone(), self.referenced_chart(&source, spec.chart_span()))
            }
        };
        chart.map_err(|fault| (source, fault))
    }

    fn referenced_chart(&self, source: &SourceRef, span: Span) -> Result<Arc<LoadedChart>, Fault> {
        let is_mapped = self.sources.mapped_folder(self.unit, source).is_some();
        match source.kind.as_str() {
            HELM_CHART if !is_mapped => {
                let spec: ChartSpec = self.defined(source)?;
                // A HelmChart cannot reach into another namespace.
                let inner = SourceRef { namespace: source.namespace.clone(), ..spec.source.value.clone() };
                self.built_chart(&spec, &inner).map_err(|fault| match fault {
                    Fault::Lacks(Unfetched { reason, help }) => {
                        Fault::Lacks(Unfetched { reason: format!("is made from {inner}, which {reason}"), help })
                    }
                    error => error,
                })
            }
            OCI if !is_mapped => self.chart_in_layer(&self.defined(source)?, span),
            OCI | HELM_CHART | EXTERNAL => {
                let artifact = self.artifact(source, Wanted::Included)?;
                let files = self.files_in(&artifact, only_chart_in(artifact.tree(), &artifact.root));
                self.load(files, &ChartSpec::default(), Suffix::OfContent, Update::OnRevision, span)
            }
            _ => bail!(span, "the `kind` of a `chartRef` must be {OCI}, {HELM_CHART} or {EXTERNAL}"),
        }
    }

    fn chart_in_layer(&self, spec: &SourceSpec, span: Span) -> Result<Arc<LoadedChart>, Fault> {
        let plain = ChartSpec::default();
        let url = match self.mirror(spec) {
            Some(Route::Local(_)) => {
                let (repository, name) = spec.url.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
                let version =
                    if spec.reference.semver.is_empty() { &spec.reference.tag } else { &spec.reference.semver };
                let version = if version == "latest" { Str::new() } else { version.replace("_", "+") };
                let request = ChartRequest { repository, name, version: &version, security: spec.security() };
                let files = self.fetched_files(&request, spec.url.span)?;
                return self.load(files, &plain, Suffix::OfContent, Update::Packaged, span);
            }
            Some(Route::Url(url)) => url,
            None => spec.url.to_string(),
        };
        let (layer, reference) = self.discreetly(spec, || self.fetch_layer(&url, spec))?;
        let label = format!("<{} {reference}>", self.shown_url(spec));
        let suffix = Suffix::Given(layer.revision[..DIGEST_DIGITS].to_owned());
        let chart =
            self.load(ChartFiles::Archive(label.into(), layer.bytes), &plain, suffix, Update::Packaged, span)?;
        let differs = |tag: &Version| Version::parse(&chart.info.version).is_some_and(|own| own.compare(tag).is_ne());
        if remote::whole_version(&reference).as_ref().is_some_and(differs) {
            bail!(
                spec.reference.span,
                "the tag `{reference}` holds version {} of the chart, so Flux refuses it",
                chart.info.version
            );
        }
        Ok(chart)
    }

    /// What source-controller makes of a HelmChart.
    fn built_chart(&self, spec: &ChartSpec, source: &SourceRef) -> Result<Arc<LoadedChart>, Fault> {
        if unknown::is_in(&spec.chart) || unknown::is_in(&spec.version) {
            return Err(Fault::unknown());
        }
        // The HelmChart's generation, which is 1 until it is edited.
        let generation = (!spec.values_files().is_empty()).then_some("1");
        let (files, commit, update) = match (source.kind.as_str(), spec.strategy) {
            (HELM_REPOSITORY, _) => (self.files_in_repository(spec, source)?, None, Update::Packaged),
            (GIT | "Bucket", strategy) => {
                let artifact = self.artifact(source, Wanted::Built(&spec.chart))?;
                let files = self.files_in(&artifact, paths::join_clamped(&artifact.root, &spec.chart));
                match strategy {
                    ReconcileStrategy::ChartVersion => (files, None, Update::OnVersion),
                    ReconcileStrategy::Revision => (files, Some(ANY_COMMIT), Update::OnRevision),
                }
            }
            _ => bail!(
                spec.source.span.or(spec.chart.span),
                "a chart's source must be a {HELM_REPOSITORY}, a {GIT} or a Bucket"
            ),
        };
        let metadata = Vec::from_iter(commit.into_iter().chain(generation)).join(".");
        let suffix = if metadata.is_empty() { Suffix::None } else { Suffix::Given(metadata) };
        self.load(files, spec, suffix, update, spec.chart.span)
    }

    fn files_in_repository(&self, chart: &ChartSpec, source: &SourceRef) -> Result<ChartFiles, Fault> {
        if let Some(folder) = self.sources.mapped_folder(self.unit, source) {
            let tree = Arc::new(Tree::unconfined(self.sources.disk.clone()));
            let path = paths::join_clamped(folder, &chart.chart);
            return Ok(ChartFiles::Folder { author: Author::ThirdParty, tree, root: path.clone(), path, artifact: 0 });
        }
        let spec: SourceSpec = self.defined(source)?;
        let request = ChartRequest {
            repository: &spec.url,
            name: &chart.chart,
            version: &chart.version,
            security: spec.security(),
        };
        let mut files =
            self.discreetly(&spec, || self.fetched_files(&request, chart.version.span.or(chart.chart.span)))?;
        if let ChartFiles::Archive(label, _) = &mut files {
            *label = self.without_substituted(&label.to_string_lossy(), &spec).into();
        }
        Ok(files)
    }

    /// `span` is where the chart is asked for.
    pub(super) fn fetched_files(&self, request: &ChartRequest, span: Span) -> Result<ChartFiles, Fault> {
        let environment = &self.context.project.environment;
        match remote::fetch_chart(request, &environment.remotes, &|url| environment.mirror(url)) {
            Ok(FetchedChart::Archive { label, bytes }) => Ok(ChartFiles::Archive(label.into(), bytes)),
            Ok(FetchedChart::Folder(local)) => {
                let (files, found) = local.open().map_err(|error| error.at(span, &local.path, &environment.files))?;
                let (tree, path) = (Arc::new(Tree::unconfined(files)), found.path);
                Ok(ChartFiles::Folder { author: Author::ThirdParty, tree, root: path.clone(), path, artifact: 0 })
            }
            Err(error) => Err(Fault::of_remote(error, span)),
        }
    }

    fn files_in(&self, artifact: &Arc<Artifact>, path: PathBuf) -> ChartFiles {
        let tree = artifact.tree().clone();
        let shown = tree.shown(&path.join("Chart.yaml"));
        let author = if shown.starts_with(&self.sources.plain.root) { Author::User } else { Author::ThirdParty };
        ChartFiles::Folder { author, tree, root: artifact.root.clone(), path, artifact: artifact.id() }
    }

    /// The spec of the object that `source` names.
    fn defined<T: crate::yaml::decode::Decode>(&self, source: &SourceRef) -> Result<T, Fault> {
        let identity =
            Identity::new(&self.unit.key.cluster, spec::GROUP, &source.kind, &source.namespace, &source.name);
        if let Some(stored) = self.context.store.get(identity.clone()) {
            return Ok(spec::read(&stored.node)?);
        }
        let others = self.context.store.list(&identity);
        let help = did_you_mean(&source.name, others.iter().map(|stored| stored.identity.name.as_str()))
            .unwrap_or_else(|| {
                format!("give it with another -f, or say where the chart is on disk: --source {source}=DIR")
            });
        Err(Fault::Lacks(Unfetched { reason: "is defined by no unit or input".into(), help: Some(help) }))
    }

    fn load(
        &self,
        files: ChartFiles,
        spec: &ChartSpec,
        suffix: Suffix,
        update: Update,
        span: Span,
    ) -> Result<Arc<LoadedChart>, Fault> {
        let key = ChartKey {
            files: match &files {
                // A label may have masks in it. The end of a gzip file is its checksum and length.
                ChartFiles::Archive(label, bytes) => {
                    (bytes.last_chunk().map_or(0, |end| usize::from_le_bytes(*end)), label.clone())
                }
                ChartFiles::Folder { artifact, path, .. } => (*artifact, path.clone()),
            },
            values_files: spec.values_files().into_iter().map(|file| file.value.clone()).collect(),
            ignores_missing_values_files: spec.ignores_missing_values_files,
            suffix: suffix.clone(),
            update,
        };
        self.sources.charts.get_or_try(key, || {
            let mut chart = Package::build(self, &files, spec, update, span)?;
            match suffix {
                Suffix::None => {}
                Suffix::Given(metadata) => chart.set_version_suffix(metadata),
                Suffix::OfContent => {
                    chart.set_version_suffix(data_encoding::HEXLOWER.encode(&chart.info.digest[..DIGEST_DIGITS / 2]))
                }
            }
            Ok(Arc::new(chart))
        })
    }
}

impl SourceSpec {
    pub(super) fn security(&self) -> Security {
        if self.is_insecure { Security::Insecure } else { Security::Tls }
    }
}

/// Helm drops the top folder of an archive, so an artifact usually has its chart in one.
fn only_chart_in(tree: &Tree, root: &Path) -> PathBuf {
    match &tree.list(root).unwrap_or_default()[..] {
        [(only, _)] if !only.ends_with("Chart.yaml") => only.clone(),
        _ => root.to_owned(),
    }
}
