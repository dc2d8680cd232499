//! The units of a run, read and ready to render. The library's front door.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::inputs::Inputs;
use super::sources::Sources;
use super::store::Stored;
use super::unit::{Ancestry, Kind, Spec};
use super::walk::{self, Visit};
use super::{Depth, Outcome, Reason, Rendering, Request, Role, Unit, UnitKey, UnitOutcome, blame, kinds, overrides};
use crate::diag::{Diagnostic, Files, Result, Span, Str, counted};
use crate::environment::Environment;
use crate::flux::{self, Setting};
use crate::kube::{Cluster, Id, Identity};
use crate::source::{Source, Tree, paths};
use crate::threads::prelude::*;
use crate::units::{self, UnitsFile};
use crate::yaml::{Node, json};

pub const NO_UNITS: &str = "the input holds no units and no Flux Kustomization";

/// A request, and all that its inputs hold.
pub struct Project {
    pub request: Request,
    pub environment: Arc<Environment>,
    /// The objects of the inputs, Flux Kustomizations included. Read as configuration, not settled.
    pub objects: Vec<Node>,
    pub(super) given: Vec<Arc<Unit>>,
    /// Those of `objects` that units can read.
    pub(super) stored: Vec<Arc<Stored>>,
    pub(super) sources: Sources,
    pub(super) overrides: Vec<Setting>,
    /// That of the objects that have none.
    pub(super) release_namespace: Str,
    warnings: Vec<Diagnostic>,
}

impl Project {
    /// Reads the inputs from `disk`. Spans, also those of an error, belong to `environment`.
    pub fn load(
        request: Request,
        disk: Arc<dyn Source>,
        environment: Arc<Environment>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let files = &environment.files;
        let Inputs { root, units_documents, mut objects, overlay, mut warnings } =
            Inputs::read(&request, &disk, files)?;
        request.log.note(|| format!("root: {}", root.display()));
        let has_unit = !units_documents.is_empty() || objects.iter().any(|object| Kind::of(object).is_some());
        if let Some(folder) = overlay
            && !has_unit
            && request.depth == Depth::Recursive
        {
            request.log.note(|| format!("{} has no unit, so it is built as flux-system", files.display(&folder)));
            objects.push(bootstrap_unit(&root, &folder));
        }
        warnings.extend(objects.iter().filter_map(near_kustomization));
        let release = &request.input.release;
        let file = if units_documents.is_empty() { None } else { Some(UnitsFile::new(&units_documents, release)?) };
        let namespace = file.as_ref().map(|file| &file.release.namespace).or(release.namespace.as_ref());
        let mut project = Self {
            release_namespace: namespace.map_or("default", String::as_str).into(),
            sources: Sources::new(root, &request, &disk, &environment)?,
            overrides: overrides::read(&request.variables, &request.current_folder, &Tree::unconfined(disk), files)?,
            given: Vec::new(),
            stored: Vec::new(),
            environment: environment.clone(),
            request,
            objects,
            warnings,
        };
        project.stored =
            project.objects.iter().flat_map(|object| project.store_given(object, &Cluster::default())).collect();
        project.given = project.given_units(file)?;
        Ok(project)
    }

    fn store_given(&self, object: &Node, cluster: &Cluster) -> Vec<Arc<Stored>> {
        let identity = Identity::of(cluster, &Id::of(object)).in_namespace(&self.namespace_of(object));
        Stored::all_for(identity, object).into_iter().map(Arc::new).collect()
    }

    fn given_units(&self, file: Option<UnitsFile>) -> Result<Vec<Arc<Unit>>> {
        let objects: Vec<_> = self.objects.iter().filter_map(|object| Some((Kind::of(object)?, object))).collect();
        if objects.is_empty() {
            let no_units =
                || Diagnostic::general(NO_UNITS).with_help("to build a plain kustomization, use `unitize build DIR`");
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
        rendering.warnings.splice(..0, self.warnings.iter().cloned().chain(self.environment.take_warnings()));
        for unit in &rendering.units {
            self.request.log.note(|| decision(unit));
        }
        rendering
    }
}

/// What `--verbose` says of a unit.
fn decision(UnitOutcome { unit, role, outcome }: &UnitOutcome) -> String {
    let outcome = match outcome {
        Outcome::Rendered(rendered) => {
            let source = unit.source().filter(|source| !source.name.is_empty());
            let of_source = source.map(|source| format!(" of {source}")).unwrap_or_default();
            format!("{} from {}{of_source}", counted(rendered.manifests.len(), "object"), rendered.flux_path())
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

/// What `flux bootstrap` starts a cluster with, for a cluster's folder that only lists bases.
fn bootstrap_unit(root: &Path, folder: &Path) -> Node {
    let unit = serde_json::json!({
        "apiVersion": format!("{}/v1", flux::API_GROUP),
        "kind": "Kustomization",
        "metadata": {"name": "flux-system", "namespace": "flux-system"},
        "spec": {"path": paths::relative(root, folder), "sourceRef": {"kind": "GitRepository", "name": "flux-system"}},
    });
    json::from_json(&unit, Span::NONE)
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
