//! The units of a run, read and ready to render. The library's front door.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::config::Config;
use super::inputs::Inputs;
use super::sources::Sources;
use super::store::Stored;
use super::unit::{Ancestry, Kind, Spec};
use super::walk::{self, Visit};
use super::{
    Charts, Depth, Input, Outcome, Purpose, Reason, Rendering, Request, Role, Unit, UnitKey, UnitOutcome, blame,
    discovery, kinds, overrides,
};
use crate::diag::{Diagnostic, Files, Result, Str, counted, listed};
use crate::environment::Environment;
use crate::flux::{self, Setting, Unset};
use crate::kube::{Cluster, External, Id, Identity, KubeVersion, ServedKind};
use crate::source::{Source, Tree, paths};
use crate::template::Entropy;
use crate::threads::prelude::*;
use crate::units::{self, UnitsFile};
use crate::yaml::Node;

pub const NO_UNITS: &str = "the input holds no units and no Flux Kustomization";

/// A request, and all that its inputs hold.
pub struct Project {
    pub request: Request,
    pub environment: Arc<Environment>,
    /// The objects of the inputs, Flux Kustomizations included. Read as configuration, not settled.
    pub objects: Vec<Node>,
    pub config: Config,
    /// The names of the clusters. A run on named inputs has one, whose name is empty.
    pub clusters: Vec<Str>,
    pub(super) given: Vec<Arc<Unit>>,
    /// The given objects that units can read.
    pub(super) stored: Vec<Arc<Stored>>,
    pub(super) sources: Sources,
    /// That of the objects that have none.
    pub(super) release_namespace: Str,
    settings: HashMap<Str, ClusterSettings>,
    /// An error for each cluster that is named and not found.
    unmatched: Vec<Diagnostic>,
    /// What may have kept a cluster from being found.
    search_errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// What the settings file and the flags say of one cluster, weakest first.
struct ClusterSettings {
    overrides: Vec<Setting>,
    externals: Vec<External>,
    unset: Unset,
    kube_version: KubeVersion,
    built_in_kinds: OnceLock<Arc<[ServedKind]>>,
}

impl Project {
    /// Reads the inputs from `disk`. Spans, also those of an error, belong to `environment`.
    pub fn load(
        mut request: Request,
        disk: Arc<dyn Source>,
        environment: Arc<Environment>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let files = &environment.files;
        let Inputs { root, units_documents, mut objects, overlay, mut warnings } =
            Inputs::read(&request, &disk, files)?;
        request.log.note(|| format!("root: {}", root.display()));
        let config = request.input.config.as_ref().map(|read| Config::parse(&read.path, read.bytes.clone(), files));
        let config = config.transpose()?.unwrap_or_default();
        for (cluster, settings) in config.all_settings() {
            let skipped = settings.skip.iter().map(|name| (cluster.map(String::from), name.to_string()));
            request.selection.usually_skipped.extend(skipped);
        }
        let has_unit = !units_documents.is_empty() || objects.iter().any(|object| kind_in_folder(object).is_some());
        if let Some(folder) = overlay
            && !has_unit
            && request.depth == Depth::Recursive
        {
            request.log.note(|| format!("{} has no unit, so it is built as flux-system", files.display(&folder)));
            objects.push(discovery::bootstrap_unit(&paths::relative(&root, &folder), &discovery::bootstrap_source()));
        }
        warnings.extend(objects.iter().filter_map(near_kustomization));
        let release = &request.input.release;
        let file = if units_documents.is_empty() { None } else { Some(UnitsFile::new(&units_documents, release)?) };
        let namespace = file.as_ref().map(|file| &file.release.namespace).or(release.namespace.as_ref());
        let flags = overrides::read(&request, &Tree::unconfined(disk.clone()), files)?;
        let mut project = Self {
            release_namespace: namespace.map_or("default", String::as_str).into(),
            sources: Sources::new(root.clone(), &request, &disk, &environment)?,
            clusters: Vec::new(),
            given: Vec::new(),
            stored: Vec::new(),
            settings: HashMap::default(),
            unmatched: Vec::new(),
            search_errors: Vec::new(),
            environment: environment.clone(),
            request,
            config,
            objects,
            warnings,
        };
        if project.request.input.clusters.is_some() {
            project.add_found_clusters(&Tree::confined(disk, root.clone()), &root, &flags)?;
        } else {
            project.given = project.given_units(file)?;
            project.add_cluster(&Cluster::default(), &project.objects.clone(), &flags, Unset::Refused)?;
        }
        Ok(project)
    }

    fn add_found_clusters(&mut self, tree: &Tree, root: &Path, flags: &[Setting]) -> Result<()> {
        let wanted = self.request.input.clusters.clone().unwrap_or_default();
        let discovery::Found { clusters: found, errors } =
            discovery::find(tree, root, &self.config, self.files(), self.request.log)?;
        if wanted.is_empty() {
            self.search_errors = errors;
        }
        let names: Vec<_> = found.iter().map(|(name, _)| name.as_str()).collect();
        self.unmatched = discovery::unknown_names(&wanted, &self.config, &names);
        for (name, mut start) in found
            .into_iter()
            .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| name == wanted.as_str()))
        {
            let cluster = Cluster { name, ..Cluster::default() };
            start.fill_namespaces();
            let ancestry = Ancestry { repository: Some(start.repository.clone()), ..Ancestry::default() };
            let define = |object| {
                Some(Arc::new(kinds::define(self, kind_in_folder(object)?, object, &cluster, ancestry.clone())))
            };
            let units = without_repeats(start.objects.iter().filter_map(define).collect())?;
            self.given.extend(units);
            self.add_cluster(&cluster, &start.objects, flags, start.unset())?;
        }
        Ok(())
    }

    fn add_cluster(&mut self, cluster: &Cluster, objects: &[Node], flags: &[Setting], unset: Unset) -> Result<()> {
        let stand_ins = self.request.input.config.as_ref().map(|read| read.stand_ins(&cluster.name, self.files()));
        let stand_ins = stand_ins.transpose()?.unwrap_or_default();
        let stored: Vec<_> =
            stand_ins.iter().chain(objects).flat_map(|object| self.store_given(object, cluster)).collect();
        self.stored.extend(stored);
        let overrides = [self.config.variables(&cluster.name)?, flags.to_vec()].concat();
        let mut externals = [self.config.externals(&cluster.name)?, self.request.input.external.clone()].concat();
        // What has a stand-in exists.
        externals.extend(
            stand_ins.iter().filter_map(|object| External::parse(&Id::of(object).to_string(), object.span).ok()),
        );
        let kube_version = self.request.kube_version.unwrap_or(self.config.kube_version(&cluster.name)?);
        let settings = ClusterSettings { overrides, externals, unset, kube_version, built_in_kinds: OnceLock::new() };
        self.settings.insert(cluster.name.clone(), settings);
        self.clusters.push(cluster.name.clone());
        Ok(())
    }

    /// The variables that win over a unit's own, weakest first.
    pub(super) fn overrides(&self, cluster: &str) -> &[Setting] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.overrides)
    }

    /// What the Flux of this cluster does with a variable that is not set.
    pub(super) fn unset_in(&self, cluster: &str) -> Unset {
        self.settings.get(cluster).map_or(Unset::Refused, |settings| settings.unset)
    }

    pub fn externals(&self, cluster: &str) -> &[External] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.externals)
    }

    fn store_given(&self, object: &Node, cluster: &Cluster) -> Vec<Arc<Stored>> {
        let identity = Identity::of(cluster, &Id::of(object)).in_namespace(&self.namespace_of(object));
        let crd = if self.request.charts == Charts::Rendered { Stored::of_crd(cluster, object, None) } else { None };
        Stored::all_for(identity, object).into_iter().chain(crd).map(Arc::new).collect()
    }

    /// The kind of unit that `object` defines in this run, if any.
    pub(super) fn kind_of(&self, object: &Node) -> Option<Kind> {
        Kind::of(object).filter(|kind| *kind != Kind::HelmRelease || self.request.charts == Charts::Rendered)
    }

    /// Whether `object` was found in a folder, and its file not named.
    fn is_from_folder(&self, object: &Node) -> bool {
        let Some(file) = self.files().path(object.span).filter(|file| file.is_absolute()) else { return false };
        let is_named = |input: &Input| matches!(input, Input::Path(path) if paths::join(&self.request.current_folder, path) == file);
        !self.request.input.files.iter().any(is_named)
    }

    pub fn kube_version(&self, cluster: &str) -> KubeVersion {
        self.settings.get(cluster).map(|settings| settings.kube_version).unwrap_or_default()
    }

    pub(super) fn built_in_kinds(&self, cluster: &str) -> Arc<[ServedKind]> {
        let kinds = || self.kube_version(cluster).kinds().collect();
        self.settings.get(cluster).map_or_else(kinds, |settings| settings.built_in_kinds.get_or_init(kinds).clone())
    }

    fn given_units(&self, file: Option<UnitsFile>) -> Result<Vec<Arc<Unit>>> {
        let mut objects: Vec<_> =
            self.objects.iter().filter_map(|object| Some((self.kind_of(object)?, object))).collect();
        if objects.iter().any(|(kind, _)| *kind != Kind::HelmRelease) {
            objects.retain(|(kind, object)| *kind != Kind::HelmRelease || !self.is_from_folder(object));
        }
        if objects.is_empty() {
            let no_units = || {
                Diagnostic::general(NO_UNITS).with_help(
                    if self.objects.iter().any(|object| Kind::of(object).is_some()) {
                        "to render its HelmReleases, use --helm"
                    } else {
                        "to build a plain kustomization, use `unitize build DIR`"
                    },
                )
            };
            if let Some(error) = file.as_ref().map_or_else(|| Some(no_units()), UnitsFile::missing_units) {
                return Err(error);
            }
        }
        let mut units = file.map(|file| self.entries_of(&file)).unwrap_or_default();
        let define =
            |(kind, object)| Arc::new(kinds::define(self, kind, object, &Cluster::default(), Ancestry::default()));
        units.par_extend(spread(objects).with_min_len(16).map(define));
        without_repeats(units)
    }

    fn entries_of(&self, file: &UnitsFile) -> Vec<Arc<Unit>> {
        let context = units::Context {
            environment: self.environment.clone(),
            tree: self.sources.plain.builder.tree.clone(),
            root: self.sources.plain.root.clone(),
            is_root_given: self.request.input.root.is_some(),
            fallback_folder: self.request.current_folder.clone(),
            syntax: self.request.variables.syntax.or(file.syntax).unwrap_or_default(),
            entropy: match self.request.purpose {
                Purpose::Inspected => Entropy::FIXED,
                Purpose::Applied(entropy) | Purpose::Stored(entropy) => entropy,
            },
        };
        let mut units = Vec::new();
        for (name, entry) in units::lower(file, &context) {
            let (cluster, namespace) = (Cluster::default(), self.release_namespace.clone());
            let key = UnitKey { cluster, kind: Kind::Kustomization, namespace, name: name.value };
            units.push(Arc::new(Unit::new(key, name.span, None, entry.map(|entry| Spec::UnitsFile(Box::new(entry))))));
        }
        units
    }

    /// `helm template` leaves the release's namespace out.
    pub fn namespace_of(&self, object: &Node) -> Str {
        match object.text_at(&["metadata", "namespace"]) {
            "" => self.release_namespace.clone(),
            namespace => namespace.into(),
        }
    }

    /// For output that is applied as one: the objects of two clusters must never be mixed.
    pub fn require_one_cluster(&self) -> Result<()> {
        if self.clusters.len() <= 1 {
            return Ok(());
        }
        let error = Diagnostic::general(format!("there are several clusters: {}", listed(&self.clusters)));
        Err(error.with_help(format!("choose one, as with --cluster {}", self.clusters[0])))
    }

    pub fn files(&self) -> &Files {
        &self.environment.files
    }

    pub fn render(&self) -> Rendering {
        self.render_with(&|_| {})
    }

    pub fn render_with(&self, visit: Visit) -> Rendering {
        let mut rendering = match walk::run(self, visit) {
            Ok((plan, attempts)) => blame::gather(self, &plan, attempts),
            Err(error) => Rendering::failed_with(vec![error]),
        };
        rendering.place_errors(&self.environment);
        rendering.unmatched.splice(..0, self.unmatched.iter().cloned());
        rendering.run_errors.extend(self.search_errors.iter().cloned());
        rendering.warnings.splice(..0, self.warnings.iter().cloned().chain(self.environment.take_warnings()));
        for unit in &rendering.units {
            self.request.log.note(|| decision(unit));
        }
        rendering
    }
}

/// A HelmRelease in a folder is a raw form or a patch. It becomes a unit when another unit produces it.
fn kind_in_folder(object: &Node) -> Option<Kind> {
    Kind::of(object).filter(|kind| *kind != Kind::HelmRelease)
}

/// What `--verbose` says of a unit.
fn decision(UnitOutcome { unit, role, outcome }: &UnitOutcome) -> String {
    let outcome = match outcome {
        Outcome::Rendered(rendered) => {
            let source = unit.source().filter(|source| !source.name.is_empty());
            let of_source = source.map(|source| format!(" of {source}")).unwrap_or_default();
            let from = rendered.secrets.screen(&format!("{}{of_source}", rendered.flux_path()));
            format!("{} from {from}", counted(rendered.manifests.len(), "object"))
        }
        Outcome::Failed(_) => "failed".into(),
        Outcome::NotRendered(Reason::Lacks(warning)) => warning.message.clone(),
        Outcome::NotRendered(Reason::WaitsFor(other)) => format!("waits for `{other}`, which has no output"),
        Outcome::NotRendered(Reason::NotNeeded) => "not needed".into(),
    };
    let role = match role {
        Role::Selected => "",
        Role::Blocking => " (not selected, but a selected unit needs it)",
        Role::Background => " (not selected)",
        Role::Skipped => " (left out by --skip)",
    };
    let label = &unit.label;
    let cluster = label.cluster().map(|cluster| format!(" in {cluster}")).unwrap_or_default();
    format!("{}/{}/{label}{cluster}: {outcome}{role}", label.kind, label.namespace)
}

/// Other objects of the input are ignored, so a slip in the type would drop a unit without a word.
fn near_kustomization(object: &Node) -> Option<Diagnostic> {
    let group = object.text_at(&["apiVersion"]).split('/').next().unwrap_or_default();
    let is_near = group == flux::API_GROUP
        || object.text_at(&["kind"]) == "Kustomization" && object.at(&["spec", "path"]).is_some();
    (is_near && Kind::of(object).is_none()).then(|| {
        let warning = Diagnostic::warning(object.span, "this is left out: it is no Flux Kustomization");
        warning.with_help(format!("one has `apiVersion: {}/v1` and `kind: Kustomization`", flux::API_GROUP))
    })
}

/// The same Kustomization may be given twice, and a folder may hold a patch of it, but not two of one name.
fn without_repeats(mut units: Vec<Arc<Unit>>) -> Result<Vec<Arc<Unit>>> {
    let has_source = |unit: &Unit| unit.object.as_ref().map(|object| object.at(&["spec", "sourceRef"]).is_some());
    let whole: HashSet<_> =
        units.iter().filter(|unit| has_source(unit) == Some(true)).map(|unit| unit.key.clone()).collect();
    units.retain(|unit| !(has_source(unit) == Some(false) && whole.contains(&unit.key)));
    let (mut kept, mut seen) = (Vec::with_capacity(units.len()), HashMap::default());
    for unit in units {
        match seen.insert(unit.key.clone(), unit.clone()) {
            None => kept.push(unit),
            Some(first) if first.has_same_object(&unit) => {}
            Some(first) => {
                let message = format!("there are two units `{}/{}`", unit.key.namespace, unit.key.name);
                let error = Diagnostic::error(unit.span, message).with_related(first.span, "the other one");
                return Err(error.with_help("name one cluster's folder or file with -f"));
            }
        }
    }
    Ok(kept)
}
