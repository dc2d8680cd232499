//! The units of a run, read and ready to render.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::config::Config;
use super::inputs::Inputs;
use super::reads::Reads;
use super::sources::Sources;
use super::store::Stored;
use super::unit::{Ancestry, Kind, Spec};
use super::unused_settings;
use super::walk::{self, Visit};
use super::{
    Depth, Input, Outcome, Reason, Rendering, Request, Role, Unit, UnitKey, UnitOutcome, blame, discovery, kinds,
    overrides, pipe,
};
use crate::base::diag::{Code, Diagnostic, Files, Result, Str, counted, listed};
use crate::base::threads::prelude::*;
use crate::controllers::Features;
use crate::controllers::helm_release::LoadedChart;
use crate::controllers::units::{self, UnitsFile};
use crate::data::kube::{Cluster, External, Id, Identity, KubeVersion, ServedKind};
use crate::data::yaml::Node;
use crate::engines::flux::{self, Setting};
use crate::files::environment::Environment;
use crate::files::vfs::{Tree, paths};

const NO_UNITS: &str = "the input holds no units and no Flux Kustomization";

/// A request, and all that its inputs hold.
pub struct Project {
    pub request: Request,
    pub environment: Arc<Environment>,
    /// The objects of the inputs, Flux Kustomizations included. They are read as configuration, and not passed through
    /// `yaml::settle`.
    pub objects: Vec<Node>,
    pub config: Config,
    /// All units files of the run, merged.
    pub units_file: Option<UnitsFile>,
    /// The names of the clusters. A run on named inputs has one, whose name is empty.
    pub clusters: Vec<Str>,
    pub(super) given: Vec<Arc<Unit>>,
    /// The given units that are entries of the units file.
    entries: HashMap<UnitKey, Arc<Unit>>,
    /// The given objects that units can read.
    pub(super) stored: Vec<Arc<Stored>>,
    pub(super) sources: Sources,
    pub(super) shared: kinds::Shared,
    /// The namespace of the input objects that name none.
    pub(super) release_namespace: Str,
    settings: HashMap<Str, ClusterSettings>,
    /// An error for each cluster that is named and not found.
    unmatched: Vec<Diagnostic>,
    /// The errors that may have kept a cluster from being found.
    search_errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// What the settings file and the flags say of one cluster, weakest first.
struct ClusterSettings {
    overrides: Vec<Setting>,
    externals: Vec<External>,
    features: Features,
    kube_version: KubeVersion,
    built_in_kinds: OnceLock<Arc<[ServedKind]>>,
}

impl Project {
    /// Reads the inputs. Spans, also those of an error, belong to `environment`.
    pub fn load(mut request: Request, environment: Arc<Environment>) -> Result<Self, Vec<Diagnostic>> {
        let (files, disk) = (&environment.files, environment.disk.clone());
        let Inputs { root, units_documents, mut objects, overlay, mut warnings } =
            Inputs::read(&request, &disk, files)?;
        request.log.note(|| format!("root: {}", root.display()));
        let config = request.input.config.as_ref().map(|read| Config::parse(&read.path, read.bytes.clone(), files));
        let config = config.transpose()?.unwrap_or_default();
        for (cluster, settings) in config.all_settings() {
            let skipped = settings.skip.iter().map(|name| (cluster.map(String::from), name.to_string()));
            request.selection.usually_skipped.extend(skipped);
        }
        let has_unit =
            !units_documents.is_empty() || objects.iter().any(|object| kind_in_folder(object, &request).is_some());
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
            shared: kinds::Shared::default(),
            clusters: Vec::new(),
            units_file: file,
            given: Vec::new(),
            entries: HashMap::default(),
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
        let scanned = Tree::confined(environment.disk_for_scanning(), root.clone());
        if project.request.input.clusters.is_some() {
            project.add_found_clusters(&scanned, &root, &flags)?;
        } else {
            project.warnings.extend(discovery::overlooked_by_units_file(&project.request, &scanned, &root, files));
            let features = project.objects.iter().map(Features::in_object).fold(Features::default(), Features::and);
            project.add_cluster(&Cluster::default(), &project.objects.clone(), &flags, features)?;
            project.given = project.given_units()?;
            let entries = project.given.iter().filter(|unit| unit.object.is_none());
            project.entries = entries.map(|unit| (unit.key.clone(), unit.clone())).collect();
        }
        Ok(project)
    }

    fn add_found_clusters(&mut self, tree: &Tree, root: &Path, flags: &[Setting]) -> Result<()> {
        let wanted = self.request.input.clusters.clone().unwrap_or_default();
        let discovery::Found { clusters: found, errors, warnings } = discovery::find(tree, root, self)?;
        if wanted.is_empty() {
            self.search_errors = errors;
            self.warnings.extend(warnings);
        }
        // A command that talks to a cluster leaves Applications out, and must not then seem to have done its job.
        let mut roots = found.iter().flat_map(|(_, start)| &start.objects).filter_map(Kind::of).peekable();
        if let Some(kind) = roots.peek().copied()
            && !roots.any(|kind| self.request.renders(kind))
        {
            let message = format!(
                "{} applies and removes the objects of this repository",
                kind.description().applier.controller()
            );
            return Err(Diagnostic::general(message).with_help("to see them, use `unitize render`"));
        }
        let names: Vec<_> = found.iter().map(|(name, _)| name.as_str()).collect();
        self.unmatched = discovery::unknown_names(&wanted, &self.config, &names);
        for (name, mut start) in found
            .into_iter()
            .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| name == wanted.as_str()))
        {
            let cluster = Cluster { name, ..Cluster::default() };
            start.fill_namespaces();
            self.add_cluster(&cluster, &start.objects, flags, start.features)?;
            let ancestry = Ancestry { repository: Some(start.repository.clone()), ..Ancestry::default() };
            let define = |object| {
                let kind = kind_in_folder(object, &self.request)?;
                Some(Arc::new(kinds::define(self, kind, object, &cluster, ancestry.clone())))
            };
            let units = without_repeats(start.objects.iter().filter_map(define).collect())?;
            self.given.extend(units);
        }
        Ok(())
    }

    fn add_cluster(
        &mut self,
        cluster: &Cluster,
        objects: &[Node],
        flags: &[Setting],
        features: Features,
    ) -> Result<()> {
        let stand_ins = self.request.input.config.as_ref().map(|read| read.stand_ins(&cluster.name, self.files()));
        let stand_ins = stand_ins.transpose()?.unwrap_or_default();
        let stored: Vec<_> =
            stand_ins.iter().chain(objects).flat_map(|object| self.store_given(object, cluster)).collect();
        self.stored.extend(stored);
        if self.request.may_render_charts() {
            self.stored.extend(super::crds::given(self, cluster));
        }
        let overrides = [self.config.variables(&cluster.name)?, flags.to_vec()].concat();
        let mut externals = [self.config.externals(&cluster.name)?, self.request.input.external.clone()].concat();
        // An object that has a stand-in is taken to exist in the cluster.
        externals.extend(
            stand_ins.iter().filter_map(|object| External::parse(&Id::of(object).to_string(), object.span).ok()),
        );
        let kube_version = self.request.kube_version.unwrap_or(self.config.kube_version(&cluster.name)?);
        let settings =
            ClusterSettings { overrides, externals, features, kube_version, built_in_kinds: OnceLock::new() };
        self.settings.insert(cluster.name.clone(), settings);
        self.clusters.push(cluster.name.clone());
        Ok(())
    }

    /// The variables that win over a unit's own, weakest first.
    pub(super) fn overrides(&self, cluster: &str) -> &[Setting] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.overrides)
    }

    /// How the Flux of this cluster is set up.
    pub(super) fn features(&self, cluster: &str) -> Features {
        self.settings.get(cluster).map(|settings| settings.features).unwrap_or_default()
    }

    pub fn externals(&self, cluster: &str) -> &[External] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.externals)
    }

    fn store_given(&self, object: &Node, cluster: &Cluster) -> Vec<Arc<Stored>> {
        let identity = Identity::of(cluster, &Id::of(object)).in_namespace(&self.namespace_of(object));
        let crd = if self.request.may_render_charts() { Stored::of_crd(cluster, object, None) } else { Vec::new() };
        Stored::all_for(identity, object).into_iter().chain(crd).map(Arc::new).collect()
    }

    /// The files and folders of this repository that `unit` names by the repository's URL, whether it is rendered or not.
    pub fn paths_named_by(&self, unit: &Unit) -> Vec<PathBuf> {
        kinds::named_paths(self, unit)
    }

    /// The objects that the run starts with, and that units or rules may read.
    pub fn given_objects(&self) -> impl Iterator<Item = (&Identity, &Node)> {
        self.stored.iter().map(|stored| (&stored.identity, &stored.node))
    }

    /// The kind of unit that `object` defines in this run, if any.
    pub(super) fn kind_of(&self, object: &Node) -> Option<Kind> {
        Kind::of(object).filter(|kind| self.request.renders(*kind))
    }

    /// Whether `object` was found by searching a folder, and not in a file that the user named.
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

    pub(super) fn entry_named(&self, key: &UnitKey) -> Option<&Arc<Unit>> {
        self.entries.get(key)
    }

    fn given_units(&self) -> Result<Vec<Arc<Unit>>> {
        let file = self.units_file.as_ref();
        let mut objects: Vec<_> =
            self.objects.iter().filter_map(|object| Some((self.kind_of(object)?, object))).collect();
        if objects.iter().any(|(kind, _)| !kind.is_chart()) {
            objects.retain(|(kind, object)| !kind.is_chart() || !self.is_from_folder(object));
        }
        if objects.is_empty() {
            let no_units = || {
                Diagnostic::general(NO_UNITS).with_code(Code::NothingToRender).with_help(
                    match self.objects.iter().find_map(Kind::of) {
                        Some(kind) if kind.is_chart() => "to render its HelmReleases, use --helm",
                        Some(_) => "to render its Applications and ApplicationSets, use --argocd",
                        None => "to build a plain kustomization, use `unitize build DIR`",
                    },
                )
            };
            if let Some(error) = file.map_or_else(|| Some(no_units()), UnitsFile::missing_units) {
                return Err(error);
            }
        }
        let mut units = file.map(|file| self.entries_of(file)).unwrap_or_default();
        self.environment.budget.check()?;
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
            entropy: self.request.purpose.entropy(),
        };
        let mut units = Vec::new();
        for (name, entry) in units::lower(file, &context) {
            let (cluster, namespace) = (Cluster::default(), self.release_namespace.clone());
            let key = UnitKey { cluster, kind: Kind::Kustomization, namespace, name: name.value };
            units.push(Arc::new(Unit::new(key, name.span, None, entry.map(|entry| Spec::UnitsFile(Box::new(entry))))));
        }
        units
    }

    /// The namespace of `object`, or else the release's namespace, which `helm template` does not write into objects.
    pub fn namespace_of(&self, object: &Node) -> Str {
        match object.text_at(&["metadata", "namespace"]) {
            "" => self.release_namespace.clone(),
            namespace => namespace.into(),
        }
    }

    /// Fails if the run has several clusters. Output that is applied as a whole must never mix the objects of two
    /// clusters.
    pub fn require_one_cluster(&self) -> Result<()> {
        if self.clusters.len() <= 1 {
            return Ok(());
        }
        let error = Diagnostic::general(format!("there are several clusters: {}", listed(&self.clusters)));
        Err(error.with_help(format!("choose one, as with --cluster {}", self.clusters[0])))
    }

    /// What `spec.path` is relative to.
    pub fn root(&self) -> &Path {
        &self.sources.plain.root
    }

    /// The chart of a unit that has been rendered, or has failed after it got its chart.
    pub fn chart_of(&self, unit: &UnitKey) -> Option<Arc<LoadedChart>> {
        self.sources.chart_of(unit)
    }

    pub fn files(&self) -> &Files {
        &self.environment.files
    }

    pub fn render(&self) -> Rendering {
        self.render_with(&|_| {})
    }

    pub fn render_with(&self, visit: Visit) -> Rendering {
        let mut rendering = match walk::run(self, visit) {
            Ok((plan, attempts)) => {
                let reads = Reads::of(&plan, &attempts);
                Rendering { reads, ..blame::gather(self, &plan, attempts) }
            }
            Err(error) => Rendering::failed_with(vec![error]),
        };
        rendering.place_errors(&self.environment);
        self.refuse_undefined_sources(&mut rendering);
        rendering.warnings.extend(unused_settings::find(self, &rendering));
        rendering.unmatched.splice(..0, self.unmatched.iter().cloned());
        rendering.run_errors.extend(self.search_errors.iter().cloned());
        rendering.warnings.splice(..0, self.warnings.iter().cloned().chain(self.environment.take_warnings()));
        rendering.warnings.extend(pipe::warnings(self, &rendering));
        for unit in &rendering.units {
            self.request.log.note(|| decision(unit));
        }
        rendering
    }
}

/// A HelmRelease in a folder is a raw form or a patch. It becomes a unit when another unit produces it.
fn kind_in_folder(object: &Node, request: &Request) -> Option<Kind> {
    Kind::of(object).filter(|kind| !kind.is_chart() && request.renders(*kind))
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

/// Warns of an object that is nearly a Flux Kustomization. Other objects of the input are ignored, so a typo in the
/// type would silently drop a unit.
fn near_kustomization(object: &Node) -> Option<Diagnostic> {
    let group = object.text_at(&["apiVersion"]).split('/').next().unwrap_or_default();
    let is_near = group == flux::API_GROUP
        || object.text_at(&["kind"]) == "Kustomization" && object.at(&["spec", "path"]).is_some();
    (is_near && Kind::of(object).is_none()).then(|| {
        let warning = Diagnostic::warning(object.span, "this is left out: it is no Flux Kustomization");
        warning.with_help(format!("one has `apiVersion: {}/v1` and `kind: Kustomization`", flux::API_GROUP))
    })
}

/// Drops a Kustomization that is given twice, or that is only a patch of another one. Two different Kustomizations with
/// one name are an error.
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
