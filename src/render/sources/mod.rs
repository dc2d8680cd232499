//! From a unit's `sourceRef` to the tree that holds its files.
//!
//! `resolver` follows the reference. A source is a folder that `--source` names, this repository (`own`), fetched
//! (`fetch`), or made by one of the `generators`. `recipe` then filters and composes its files, once for all units.
//! `charts` finds a HelmRelease's chart, and `packaging` completes it.

mod artifact;
mod charts;
mod copy;
mod fetch;
mod generators;
mod merge;
mod own;
mod packaging;
mod recipe;
mod resolver;
mod spec;
mod staging;
mod urls;
mod view;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};

use super::inputs::resolve_folder;
use super::kinds::{Context, Stop};
use super::{History, Purpose, Request, SourceMapping, Unit, UnitKey};
use crate::base::cache::Cache;
use crate::base::diag::{Code, Diagnostic, Result, Rule};
use crate::controllers::Applier;
use crate::controllers::helm_release::{self, LoadedChart};
use crate::engines::flux::SourceRef;
use crate::engines::kustomize::{self, Builder};
use crate::engines::sops::Keyring;
use crate::files::environment::Environment;
use crate::files::remote::Mirrors;
use crate::files::vfs::{Source, Tree, Unfetched};
pub use artifact::Artifact;
use generators::Generators;
use recipe::{Checkout, Recipe};
use resolver::{Fault, Resolver, Wanted};
pub use spec::GROUP as SOURCE_GROUP;
pub use urls::{THIS_REPOSITORY, Urls};
pub use view::{FluxView, Pin};

/// The sources of a run.
pub struct Sources {
    /// The root without Flux's filters, which is what a units file sees.
    pub plain: Arc<Artifact>,
    /// `Some` if the run decrypts.
    pub keyring: Option<Arc<Keyring>>,
    disk: Arc<dyn Source>,
    /// From `--source`, weakest first.
    mapped: Vec<SourceMapping>,
    artifacts: Cache<Recipe, Arc<Artifact>>,
    /// The layers of OCI artifacts, by their labels.
    unpacked: Cache<String, Checkout>,
    generators: Generators,
    charts: Cache<charts::ChartKey, Arc<LoadedChart>>,
    /// The chart that each unit got last, also if its templates then failed.
    charts_of_units: Mutex<HashMap<UnitKey, Arc<LoadedChart>>>,
    by_url: urls::ByUrl,
    /// The sources and artifacts that `--verbose` has already reported.
    noted: Mutex<HashSet<(SourceRef, usize)>>,
}

impl Sources {
    pub fn new(
        root: PathBuf,
        request: &Request,
        disk: &Arc<dyn Source>,
        environment: &Arc<Environment>,
    ) -> Result<Self> {
        let options = kustomize::Options {
            keeps_builtin_schema: true,
            records: request.history == History::Kept,
            explained_field: request.explained_field.clone(),
            // Flux refuses `helmCharts`, but a repository that has them can still be checked and compared.
            helm: (request.purpose == Purpose::Inspected).then(|| kustomize::HelmOptions {
                kube_version: request.kube_version.map(|version| format!("{version}.0")),
                ..Default::default()
            }),
            ..Default::default()
        };
        let (anywhere, mut mapped) = (Tree::unconfined(disk.clone()), Vec::new());
        for mapping in &request.input.sources {
            let folder = resolve_folder(&anywhere, request, &mapping.folder, &environment.files)?;
            mapped.push(SourceMapping { folder, ..mapping.clone() });
        }
        // A mapping that names a namespace is more specific, so it sorts last and wins.
        mapped.sort_by_key(|mapping| !mapping.source.namespace.is_empty());
        let builder = Builder::new(environment.clone(), Tree::confined(disk.clone(), root.clone()), options);
        let plain = Artifact::new(root, builder, 0);
        let prefixes = request.input.mirrors.iter().map(|mirror| (mirror.prefix.clone(), mirror.to.clone())).collect();
        if request.input.clusters.is_some() {
            environment.allow_only_servers();
        }
        environment.set_mirrors(Mirrors { prefixes, files: disk.clone() });
        let (artifacts, unpacked, generators, charts, by_url, noted) = Default::default();
        Ok(Self {
            plain,
            keyring: request.keyring(),
            disk: disk.clone(),
            mapped,
            artifacts,
            unpacked,
            generators,
            charts,
            charts_of_units: Mutex::default(),
            by_url,
            noted,
        })
    }

    pub fn resolve(&self, context: &Context, unit: &Unit, source: &SourceRef) -> Result<Arc<Artifact>, Stop> {
        if unit.description().applier == Applier::Kubectl && self.mapped_folder(unit, source).is_none() {
            return Ok(self.plain.clone());
        }
        let resolver = Resolver { sources: self, context, unit, open: Default::default() };
        let path = unit.links().folder.map_or("", |folder| folder.as_str());
        resolver.artifact(source, Wanted::Built(path)).map_err(|fault| match Self::stop_at(fault, unit, source) {
            Stop::Lacks(warning) if resolver.is_undefined(source) => {
                Stop::Lacks(warning.with_code(Code::UndefinedSource))
            }
            stop => stop,
        })
    }

    pub fn chart(&self, context: &Context, unit: &Unit, spec: &helm_release::Spec) -> Result<Arc<LoadedChart>, Stop> {
        let resolver = Resolver { sources: self, context, unit, open: Default::default() };
        let chart = resolver.chart(spec).map_err(|(source, fault)| Self::stop_at(fault, unit, &source))?;
        self.charts_of_units.lock().unwrap_or_else(PoisonError::into_inner).insert(unit.key.clone(), chart.clone());
        Ok(chart)
    }

    pub fn chart_of(&self, unit: &UnitKey) -> Option<Arc<LoadedChart>> {
        self.charts_of_units.lock().unwrap_or_else(PoisonError::into_inner).get(unit).cloned()
    }

    fn stop_at(fault: Fault, unit: &Unit, source: &SourceRef) -> Stop {
        match fault {
            Fault::Error(error) => error.with_related(unit.span, "the unit that needs it").into(),
            Fault::Lacks(_) if source.name.is_empty() => {
                let warning =
                    Diagnostic::warning(unit.span, format!("`{}` is not rendered: it names no source", unit.label));
                Stop::Lacks(warning.with_help("give it a `sourceRef` with a `kind` and a `name`"))
            }
            Fault::Lacks(Unfetched { reason, help }) => {
                let (name, namespace) = (&unit.label, &source.namespace);
                let message = format!("`{name}` is not rendered: its source {source} in `{namespace}` {reason}");
                Stop::Lacks(Diagnostic::warning(unit.span, message).with_optional_help(help))
            }
        }
    }

    /// Why the unit stopped. A build that only lacks files, such as an uncached remote base, is not rendered but has
    /// not failed.
    pub fn stop_for(unit: &Unit, errors: Vec<Diagnostic>) -> Stop {
        match &errors[..] {
            [lack] if lack.rule() == Some(Rule::NotRendered) => {
                let message = format!("`{}` is not rendered: {}", unit.label, lack.message);
                Stop::Lacks(Diagnostic::warning(lack.span.or(unit.span), message).with_optional_help(lack.help.clone()))
            }
            _ => Stop::Failed(errors),
        }
    }

    pub fn is_repository(&self, artifact: &Artifact) -> bool {
        artifact.root == self.plain.root
    }

    fn mapped_folder(&self, unit: &Unit, source: &SourceRef) -> Option<&PathBuf> {
        let is_named = |mapped: &SourceRef| {
            mapped.kind.eq_ignore_ascii_case(&source.kind)
                && mapped.name == source.name
                && (mapped.namespace.is_empty() || mapped.namespace == source.namespace)
        };
        let is_here =
            |mapping: &&SourceMapping| mapping.cluster.as_ref().is_none_or(|name| *name == unit.key.cluster.name);
        self.mapped.iter().filter(is_here).rfind(|mapping| is_named(&mapping.source)).map(|mapping| &mapping.folder)
    }

    fn artifact(&self, root: PathBuf, tree: Tree, size: usize) -> Arc<Artifact> {
        Artifact::new(root, self.plain.builder.on_tree(tree), size)
    }

    /// Whether `--verbose` has yet to report that `source` has this artifact. Many units share one source.
    fn is_unreported(&self, source: &SourceRef, artifact: &Arc<Artifact>) -> bool {
        self.noted.lock().unwrap_or_else(PoisonError::into_inner).insert((source.clone(), artifact.id()))
    }
}
