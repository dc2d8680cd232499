//! The `spec` of an Application.

use super::typed;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail, did_you_mean};
use crate::base::go::semver::Version;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::engines::kustomize::resources::Selector;
use crate::files::vfs::repository_key;

pub const API_GROUP: &str = "argoproj.io";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";
/// The address of the cluster that Argo CD itself runs in.
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

/// The API server drops a field that the CRD lacks, so Argo CD never sees one. The rule `schema` reports it.
pub(super) const RULES: Rules = Rules { ignores_unknown: true, ..Rules::EXACT };

/// The fields of an Application that bear on its objects.
pub struct Spec {
    pub project: Text,
    pub destination: Spanned<Destination>,
    /// Never empty.
    pub sources: Vec<Source>,
}

record! {
    struct WrittenSpec {
        "project" project: Text,
        "destination" destination: Spanned<Destination>,
        "source" source: Raw,
        "sources" sources: Vec<Raw>,
        "sourceHydrator" hydrator: Hydrator,
    }

    struct Hydrator {
        "drySource" dry_source: Raw,
    }

    /// Where an Application's objects go.
    pub struct Destination {
        "server" server: Text,
        "name" name: Text,
        "namespace" namespace: Text,
    }

    /// `source`, or an entry of `sources`.
    pub struct Source {
        "repoURL" url: Text,
        "targetRevision" revision: Text,
        "path" path: Text,
        "chart" chart: Text,
        /// The name by which the value files of other sources refer to this one.
        "ref" reference: Text,
        "helm" helm: Option<Spanned<HelmOptions>>,
        "kustomize" kustomize: Option<Spanned<KustomizeOptions>>,
        "directory" directory: Option<Spanned<DirectoryOptions>>,
        "plugin" plugin: Option<Spanned<Plugin>>,
        extra {
            span: Span,
            /// The tree that the fields were read from, which `.argocd-source.yaml` patches.
            written: Option<Node>,
        }
    }

    pub struct HelmOptions {
        "releaseName" release_name: Text,
        "namespace" namespace: Text,
        "valueFiles" value_files: Vec<Text>,
        "ignoreMissingValueFiles" ignores_missing_value_files: bool,
        "values" values_text: Text,
        "valuesObject" values_object: Raw,
        "parameters" parameters: Vec<Parameter>,
        "fileParameters" file_parameters: Vec<FileParameter>,
        "skipCrds" skips_crds: bool,
        "skipTests" skips_tests: bool,
        "skipSchemaValidation" skips_schema_validation: bool,
        "kubeVersion" kube_version: Text,
        "apiVersions" api_versions: Vec<Str>,
    }

    pub struct Parameter {
        "name" name: Text,
        "value" value: Text,
        "forceString" is_string: bool,
    }

    pub struct FileParameter {
        "name" name: Text,
        "path" path: Text,
    }

    pub struct KustomizeOptions {
        "namePrefix" name_prefix: Text,
        "nameSuffix" name_suffix: Text,
        "namespace" namespace: Text,
        "images" images: Vec<Text>,
        "replicas" replicas: Vec<Spanned<ReplicaCount>>,
        "commonLabels" labels: Spanned<Pairs>,
        "forceCommonLabels" forces_labels: bool,
        "labelWithoutSelector" spares_selectors: bool,
        "labelIncludeTemplates" labels_templates: bool,
        "commonAnnotations" annotations: Spanned<Pairs>,
        "forceCommonAnnotations" forces_annotations: bool,
        "commonAnnotationsEnvsubst" expands_annotations: bool,
        "patches" patches: Vec<Spanned<Patch>>,
        "components" components: Vec<Text>,
        "ignoreMissingComponents" ignores_missing_components: bool,
        "kubeVersion" kube_version: Text,
        "apiVersions" api_versions: Vec<Str>,
        "version" version: Text,
    }

    pub struct ReplicaCount {
        "name" name: Str,
        /// A number, or a string that holds one.
        "count" count: Raw,
    }

    pub struct Patch {
        "path" path: Text,
        "patch" patch: Text,
        "target" target: Option<Spanned<Selector>>,
        "options" options: Pairs<bool>,
    }

    pub struct DirectoryOptions {
        "recurse" recurses: bool,
        "include" include: Text,
        "exclude" exclude: Text,
    }

    pub struct Plugin {
        "name" name: Str,
    }
}

impl Spec {
    pub fn read(node: &Node) -> Result<Self> {
        let WrittenSpec { project, destination, source, sources, hydrator } = WrittenSpec::from_node(node, RULES)?;
        let mut written: Vec<_> = sources.into_iter().filter_map(|source| source.0).collect();
        let has_several = !written.is_empty();
        if !has_several {
            written.extend(hydrator.dry_source.0.or(source.0));
        }
        let sources = written.iter().map(|node| Source::read(typed::without_blanks(node)));
        let spec = Self { project, destination, sources: sources.collect::<Result<_>>()? };
        if spec.sources.is_empty() {
            bail!(node.span, "the Application needs a `source` or `sources`");
        }
        for source in &spec.sources {
            source.check(has_several)?;
        }
        spec.check_destination(node.span)?;
        spec.check_references()?;
        Ok(spec)
    }

    pub fn project_name(&self) -> &str {
        if self.project.is_empty() { "default" } else { &self.project }
    }

    fn check_destination(&self, spec_span: Span) -> Result<()> {
        let Destination { server, name, .. } = &self.destination.value;
        match (server.is_empty(), name.is_empty()) {
            (true, true) => {
                bail!(self.destination.span.or(spec_span), "the `destination` needs a `server` or a `name`")
            }
            (false, false) => bail!(name.span, "the `destination` may have a `server` or a `name`, but not both"),
            _ => Ok(()),
        }
    }

    fn check_references(&self) -> Result<()> {
        let mut earlier: Vec<&Text> = Vec::new();
        for name in self.sources.iter().map(|source| &source.reference).filter(|name| !name.is_empty()) {
            if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
                bail!(name.span, "a `ref` has only letters, digits, `-` and `_`");
            }
            if let Some(first) = earlier.iter().find(|other| other.value == name.value) {
                let error = Diagnostic::error(name.span, format!("two sources have the ref `{name}`"));
                return Err(error.with_related(first.span, "the other one"));
            }
            earlier.push(name);
        }
        Ok(())
    }

    /// The source that a path such as `$values/prod.yaml` starts with, and the rest of that path.
    pub fn referenced_by<'a>(&self, path: &'a Text) -> Result<Option<(&Source, &'a str)>> {
        let Some(reference) = path.strip_prefix('$') else { return Ok(None) };
        let (name, rest) = reference.split_once('/').unwrap_or((reference, ""));
        let names = || self.sources.iter().map(|source| source.reference.as_str()).filter(|name| !name.is_empty());
        match self.sources.iter().find(|source| !name.is_empty() && source.reference.value == name) {
            Some(source) if !source.chart.is_empty() => {
                let error =
                    Diagnostic::error(path.span, format!("`${name}` is a chart, and a `ref` must be a git source"));
                Err(error.with_related(source.chart.span, "the chart"))
            }
            Some(source) => Ok(Some((source, rest))),
            // With one source, Argo CD looks for no ref, and `$name` is a variable.
            None if self.sources.len() == 1 => Ok(None),
            None => {
                let error = Diagnostic::error(path.span, format!("no source has the ref `{name}`"));
                Err(error.with_optional_help(did_you_mean(name, names())))
            }
        }
    }
}

/// A `kubeVersion` as Argo CD hands it to Helm, which is without a suffix such as `-gke.1`. `None` if it is not set.
pub fn numbers_of_version(written: &Text) -> Result<Option<Str>> {
    let numbers = written.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next();
    match numbers.unwrap_or_default() {
        _ if written.is_empty() => Ok(None),
        numbers if numbers.split('.').filter(|number| !number.is_empty()).count() >= 2 => Ok(Some(numbers.into())),
        _ => bail!(written.span, "`{written}` is not a version of Kubernetes, such as 1.34"),
    }
}

impl Source {
    pub(super) fn read(node: Node) -> Result<Self> {
        let source = Self::from_node(&node, RULES)?;
        Ok(Self { span: node.span, written: Some(node), ..source })
    }

    pub fn is_oci(&self) -> bool {
        self.url.starts_with("oci://")
    }

    /// Whether the source is there only for others to take value files from.
    pub fn is_only_referenced(&self) -> bool {
        self.path.is_empty() && self.chart.is_empty() && !self.reference.is_empty()
    }

    /// The repo-server has one checkout of a repository at a time.
    pub fn check_same_revision(&self, referenced: &Self) -> Result<()> {
        let (own, other) = (&self.revision, &referenced.revision);
        // The default branch has two names, and two branches may be at one commit.
        let is_version = |revision: &str| Version::parse(revision).is_some();
        let differs = own.value != other.value && is_version(own) && is_version(other);
        if differs && self.chart.is_empty() && repository_key(&self.url) == repository_key(&referenced.url) {
            let error =
                Diagnostic::error(other.span, "a `ref` cannot be another revision of the chart's own repository");
            return Err(error.with_related(own.span, "the revision of the chart"));
        }
        Ok(())
    }

    fn check(&self, is_one_of_several: bool) -> Result<()> {
        if self.url.is_empty() {
            bail!(self.url.span.or(self.span), "the source has no `repoURL`");
        }
        let has_content = !self.path.is_empty() || !self.chart.is_empty() || self.is_oci();
        let has_use = has_content || is_one_of_several && self.is_only_referenced();
        if !has_use {
            let error = Diagnostic::error(self.span, "the source needs a `path` or a `chart`");
            return Err(error.with_help("write `path: .` for the top of the repository"));
        }
        if !self.chart.is_empty() && self.revision.is_empty() {
            bail!(self.chart.span, "a chart needs a `targetRevision`");
        }
        Ok(())
    }
}
