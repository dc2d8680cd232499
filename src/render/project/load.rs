//! Reads the inputs of a run into clusters, given units and given objects.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::{ClusterSettings, Project};
use crate::base::diag::{Code, Diagnostic, Result};
use crate::base::threads::prelude::*;
use crate::controllers::Features;
use crate::controllers::units::{self, UnitsFile};
use crate::data::kube::{Cluster, External, Id, Identity};
use crate::data::yaml::Node;
use crate::engines::flux::{self, Setting};
use crate::files::environment::Environment;
use crate::files::vfs::{Tree, paths};
use crate::render::config::Config;
use crate::render::inputs::Inputs;
use crate::render::sources::Sources;
use crate::render::store::Stored;
use crate::render::unit::{Ancestry, Kind, Spec};
use crate::render::{Depth, Input, Request, Unit, UnitKey, discovery, kinds, overrides};

const NO_UNITS: &str = "the input holds no units and no Flux Kustomization";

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
            self.stored.extend(crate::render::crds::given(self, cluster));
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

    fn store_given(&self, object: &Node, cluster: &Cluster) -> Vec<Arc<Stored>> {
        let identity = Identity::of(cluster, &Id::of(object)).in_namespace(&self.namespace_of(object));
        let crd = if self.request.may_render_charts() { Stored::of_crd(cluster, object, None) } else { Vec::new() };
        Stored::all_for(identity, object).into_iter().chain(crd).map(Arc::new).collect()
    }

    /// Whether `object` was found by searching a folder, and not in a file that the user named.
    fn is_from_folder(&self, object: &Node) -> bool {
        let Some(file) = self.files().path(object.span).filter(|file| file.is_absolute()) else { return false };
        let is_named = |input: &Input| matches!(input, Input::Path(path) if paths::join(&self.request.current_folder, path) == file);
        !self.request.input.files.iter().any(is_named)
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
}

/// A HelmRelease in a folder is a raw form or a patch. It becomes a unit when another unit produces it.
fn kind_in_folder(object: &Node, request: &Request) -> Option<Kind> {
    Kind::of(object).filter(|kind| !kind.is_chart() && request.renders(*kind))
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
