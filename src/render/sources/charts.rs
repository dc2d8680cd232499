//! From a HelmRelease's `chart` or `chartRef` to the chart that helm-controller gets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Artifact;
use super::packaging::{ChartFiles, Dependencies, Package, Packaging};
use super::resolver::{Fault, Resolver, Wanted};
use super::spec::{self, EXTERNAL, GIT, OCI, SourceSpec};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail, did_you_mean};
use crate::base::go::semver::Version;
use crate::controllers::helm_release::{
    self, Author, ChartSpec, LoadedChart, ReconcileStrategy, Update, VersionSuffix,
};
use crate::engines::flux::{SourceRef, unknown};
use crate::files::remote::{self, ChartClient, ChartRequest, FetchedChart, Route, Security};
use crate::files::vfs::{Kind, Tree, Unfetched, paths};

const HELM_REPOSITORY: &str = "HelmRepository";
const HELM_CHART: &str = "HelmChart";
/// Replaces the commit that `reconcileStrategy: Revision` puts into the version. What is rendered is often not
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
    packaging: Packaging,
}

/// The build metadata that Flux gives the chart's version.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Suffix {
    None,
    Given(VersionSuffix, String),
    /// The suffix for an artifact whose digest only the cluster knows. The digest of the chart's content is used
    /// instead, since it changes whenever the artifact's digest would.
    OfContent,
}

impl Resolver<'_> {
    /// The chart of a release. A fault comes with the chart's source, which the message names.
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
                let stored = self.context.store.get(self.identity_of(source)).ok_or_else(|| self.undefined(source))?;
                let spec: ChartSpec = spec::read(&stored.node)?;
                // A HelmChart cannot reach into another namespace.
                let inner = SourceRef { namespace: source.namespace.clone(), ..spec.source.value.clone() };
                self.built_chart(&spec, &inner).map_err(|fault| match fault {
                    Fault::Lacks(Unfetched { reason, help }) => {
                        Fault::Lacks(Unfetched { reason: format!("is made from {inner}, which {reason}"), help })
                    }
                    error => error,
                })
            }
            OCI if !is_mapped => self.chart_in_layer(&self.defined_source(source)?, span),
            OCI | HELM_CHART | EXTERNAL => {
                let artifact = self.artifact(source, Wanted::Included)?;
                // A folder that the user names stands for the finished chart. A generated artifact goes to Helm
                // unchanged.
                let (folder, dependencies) = if is_mapped {
                    (only_chart_in(artifact.tree(), &artifact.root), Dependencies::Completed)
                } else {
                    (top_folder_of(&artifact, source, span)?, Dependencies::AsTheyAre)
                };
                let packaging = Packaging { update: Update::OnRevision, dependencies };
                self.load(self.files_in(&artifact, folder), &ChartSpec::default(), Suffix::OfContent, packaging, span)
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
                let request = ChartRequest {
                    repository,
                    name,
                    version: &version,
                    security: spec.security(),
                    client: ChartClient::Flux,
                };
                let files = self.fetched_files(&request, spec.url.span)?;
                return self.load(files, &plain, Suffix::OfContent, Packaging::PUBLISHED, span);
            }
            Some(Route::Url(url)) => url,
            None => spec.url.to_string(),
        };
        let (layer, reference) = self.with_secrets_masked(spec, || self.fetch_layer(&url, spec))?;
        let label = format!("<{} {reference}>", self.shown_url(spec));
        let suffix = Suffix::Given(VersionSuffix::Digest, layer.revision[..DIGEST_DIGITS].to_owned());
        let chart =
            self.load(ChartFiles::Archive(label.into(), layer.bytes), &plain, suffix, Packaging::PUBLISHED, span)?;
        let differs = |tag: &Version| Version::parse(&chart.info.version).is_some_and(|own| own.compare(tag).is_ne());
        // helm-controller reads a tag as a version whenever it can, even `1` or `20240101`.
        if Version::parse(&reference.replace('_', "+")).as_ref().is_some_and(differs) {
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
        let kind = if commit.is_some() { VersionSuffix::Commit } else { VersionSuffix::Generation };
        let suffix = if metadata.is_empty() { Suffix::None } else { Suffix::Given(kind, metadata) };
        self.load(files, spec, suffix, Packaging { update, dependencies: Dependencies::Completed }, spec.chart.span)
    }

    fn files_in_repository(&self, chart: &ChartSpec, source: &SourceRef) -> Result<ChartFiles, Fault> {
        if let Some(folder) = self.sources.mapped_folder(self.unit, source) {
            let tree = Arc::new(Tree::confined(self.sources.disk.clone(), folder.clone()));
            let path = paths::join_clamped(folder, &chart.chart);
            return Ok(ChartFiles::Folder { author: Author::ThirdParty, tree, root: path.clone(), path, artifact: 0 });
        }
        let spec = self.defined_source(source)?;
        spec.check_repository_type()?;
        let request = ChartRequest {
            repository: &spec.url,
            name: &chart.chart,
            version: &chart.version,
            security: spec.security(),
            client: ChartClient::Flux,
        };
        let mut files =
            self.with_secrets_masked(&spec, || self.fetched_files(&request, chart.version.span.or(chart.chart.span)))?;
        if let ChartFiles::Archive(label, _) = &mut files {
            *label = spec.redactor().text(&label.to_string_lossy()).into();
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

    fn defined_source(&self, source: &SourceRef) -> Result<SourceSpec, Fault> {
        self.spec_of(source)?.ok_or_else(|| self.undefined(source))
    }

    fn undefined(&self, source: &SourceRef) -> Fault {
        let others = self.context.store.list(&self.identity_of(source));
        let help = did_you_mean(&source.name, others.iter().map(|stored| stored.identity.name.as_str()))
            .unwrap_or_else(|| {
                format!("give it with another -f, or say where the chart is on disk: --source {source}=DIR")
            });
        Fault::Lacks(Unfetched { reason: "is defined by no unit or input".into(), help: Some(help) })
    }

    /// A chart with its own values and its own version.
    pub(super) fn load_as_it_is(
        &self,
        files: ChartFiles,
        packaging: Packaging,
        span: Span,
    ) -> Result<Arc<LoadedChart>, Fault> {
        self.load(files, &ChartSpec::default(), Suffix::None, packaging, span)
    }

    fn load(
        &self,
        files: ChartFiles,
        spec: &ChartSpec,
        suffix: Suffix,
        packaging: Packaging,
        span: Span,
    ) -> Result<Arc<LoadedChart>, Fault> {
        let tracks_digests = self.unit.helm_spec().is_none_or(|release| release.features.tracks_chart_digests());
        let suffix = match suffix {
            Suffix::Given(VersionSuffix::Digest, _) | Suffix::OfContent if !tracks_digests => Suffix::None,
            suffix => suffix,
        };
        let key = ChartKey {
            files: match &files {
                // A label may have masks in it, and so may not be unique. The last bytes of a gzip file are its
                // checksum and length.
                ChartFiles::Archive(label, bytes) => {
                    (bytes.last_chunk().map_or(0, |end| usize::from_le_bytes(*end)), label.clone())
                }
                ChartFiles::Folder { artifact, path, .. } => (*artifact, path.clone()),
            },
            values_files: spec.values_files().into_iter().map(|file| file.value.clone()).collect(),
            ignores_missing_values_files: spec.ignores_missing_values_files,
            suffix: suffix.clone(),
            packaging,
        };
        self.sources.charts.get_or_try(key, || {
            let mut chart = Package::build(self, &files, spec, packaging, span)?;
            match suffix {
                Suffix::None => {}
                Suffix::Given(kind, metadata) => chart.set_version_suffix(kind, metadata),
                Suffix::OfContent => chart.set_version_suffix(
                    VersionSuffix::Digest,
                    data_encoding::HEXLOWER.encode(&chart.info.digest[..DIGEST_DIGITS / 2]),
                ),
            }
            Ok(Arc::new(chart))
        })
    }
}

impl SourceSpec {
    pub(super) fn security(&self) -> Security {
        if self.is_insecure { Security::Insecure } else { Security::Tls }
    }

    /// source-controller goes by a HelmRepository's `type`, and stalls if the URL is of the other sort.
    fn check_repository_type(&self) -> Result<()> {
        match (self.kind.as_str() == "oci", self.url.starts_with("oci://")) {
            _ if unknown::is_in(&self.url) || unknown::is_in(&self.kind) => Ok(()),
            (false, true) => Err(Diagnostic::error(
                self.url.span,
                "Flux refuses an oci:// URL in a HelmRepository of the default type",
            )
            .with_help("add `type: oci`")),
            (true, false) => {
                Err(Diagnostic::error(self.kind.span, "Flux refuses `type: oci` with a URL that is not oci://")
                    .with_help("remove `type` if the URL is that of an index"))
            }
            _ => Ok(()),
        }
    }
}

/// Helm drops the first part of every path in an archive, and refuses a file that has only one part.
fn top_folder_of(artifact: &Artifact, source: &SourceRef, span: Span) -> Result<PathBuf> {
    let entries = artifact.tree().list(&artifact.root).unwrap_or_default();
    let message = match (entries.iter().find(|(_, kind)| *kind != Kind::Folder), &entries[..]) {
        (Some((file, _)), _) => {
            let name = file.file_name().unwrap_or_default().display();
            format!("{source} has `{name}` at its top, so Helm cannot load it")
        }
        (None, [(only, _)]) => return Ok(only.clone()),
        (None, _) => format!("{source} must have its chart in one folder, but it has {}", entries.len()),
    };
    Err(Diagnostic::error(span, message).with_help("copy the chart into a folder, as with `to: \"@artifact/chart/\"`"))
}

/// Finds the chart in a folder that stands for an artifact. The folder is the chart, or has the chart as its only
/// entry.
fn only_chart_in(tree: &Tree, root: &Path) -> PathBuf {
    match &tree.list(root).unwrap_or_default()[..] {
        [(only, _)] if !only.ends_with("Chart.yaml") => only.clone(),
        _ => root.to_owned(),
    }
}
