//! The units of a run, read and ready to render. The library's front door.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::definition::Definition;
use super::inputs::{Inputs, resolve_folder};
use super::{Rendered, Request, overrides, walk};
use crate::diag::{Diagnostic, Files, Result, Span, Spanned, Str};
use crate::environment::Environment;
use crate::flux::{self, Setting, SourceRef};
use crate::kustomize::{self, Builder};
use crate::source::{Source, Tree, paths};
use crate::subst::Syntax;
use crate::threads::prelude::*;
use crate::units::{self, UnitsFile};
use crate::yaml::{Node, json};

pub const NO_UNITS: &str = "the input holds no units and no Flux Kustomization";

/// A folder that units are built in.
pub struct Root {
    pub path: PathBuf,
    /// Sees the folder as a Flux source, without what `.sourceignore` hides.
    pub for_flux: Builder,
    pub for_units_file: Builder,
}

pub struct Project {
    pub request: Request,
    pub environment: Arc<Environment>,
    /// The objects of the inputs, Flux Kustomizations included. Read as configuration, not settled.
    pub objects: Vec<Node>,
    pub(super) main_root: Arc<Root>,
    /// One for each of the request's `sources`.
    mapped_roots: Vec<Arc<Root>>,
    pub(super) given: Vec<Arc<Definition>>,
    pub(super) overrides: Vec<Setting>,
    /// That of the input objects that have none.
    release_namespace: Str,
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct Rendering {
    /// The units that rendered, in the order given; children follow the given ones. Only the selected ones,
    /// unless the request keeps the others.
    pub units: Vec<Rendered>,
    /// The namespace and name of each selected unit that did not.
    pub failed: Vec<(Str, Str)>,
    /// Those of the other units that were tried and did not render, which is no error.
    pub failed_unselected: Vec<(Str, Str)>,
    /// Each name that no unit has, with the error that it would be.
    pub unknown: Vec<(String, Diagnostic)>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Indexes into `units` in dependency order, or the cycle that prevents one.
    pub(super) dependency_order: Option<Result<Vec<usize>>>,
}

impl Rendering {
    pub fn selected(&self) -> impl Iterator<Item = &Rendered> {
        self.units.iter().filter(|unit| unit.is_selected)
    }
}

impl Project {
    /// Reads the inputs from `source`. Spans, also those of an error, belong to `environment`.
    pub fn load(
        request: Request,
        source: Arc<dyn Source>,
        environment: Arc<Environment>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let (files, anywhere) = (&environment.files, Tree::unconfined(source.clone()));
        let Inputs { root, units_documents, mut objects, overlay, warnings } = Inputs::read(&request, &source, files)?;
        let has_no_unit = units_documents.is_empty() && !objects.iter().any(is_kustomization);
        objects.extend(
            overlay.filter(|_| has_no_unit && request.is_recursive).map(|folder| bootstrap_unit(&root, &folder)),
        );
        let new_root = |path: PathBuf| {
            let options =
                kustomize::Options { keeps_builtin_schema: true, records: request.records, ..Default::default() };
            let tree = || Tree::confined(source.clone(), path.clone());
            let builder = |tree| Builder::new(environment.clone(), tree, options.clone());
            Arc::new(Root { for_flux: builder(tree().with_source_ignore()), for_units_file: builder(tree()), path })
        };
        let mapped_roots = request
            .sources
            .iter()
            .map(|mapping| resolve_folder(&anywhere, &request, &mapping.folder, files).map(new_root));
        let file =
            (!units_documents.is_empty()).then(|| UnitsFile::new(&units_documents, &request.release)).transpose()?;
        let namespace = file.as_ref().map(|file| &file.release.namespace).or(request.release.namespace.as_ref());
        let mut project = Self {
            release_namespace: namespace.map_or("default", String::as_str).into(),
            main_root: new_root(root),
            mapped_roots: mapped_roots.collect::<Result<_>>()?,
            overrides: overrides::read(&request.overrides, &request.current_folder, &anywhere, files)?,
            given: Vec::new(),
            environment: environment.clone(),
            request,
            objects,
            warnings,
        };
        project.warnings.extend(project.objects.iter().filter_map(near_kustomization));
        project.given = project.definitions(file)?;
        Ok(project)
    }

    fn definitions(&self, file: Option<UnitsFile>) -> Result<Vec<Arc<Definition>>> {
        let kustomizations: Vec<_> = self.objects.iter().filter(|object| is_kustomization(object)).collect();
        let mut definitions = Vec::new();
        if let Some(file) = file {
            file.missing_units().filter(|_| kustomizations.is_empty()).map_or(Ok(()), Err)?;
            let context = units::Context {
                environment: self.environment.clone(),
                tree: self.main_root.for_units_file.tree.clone(),
                root: self.main_root.path.clone(),
                is_root_given: self.request.root.is_some(),
                fallback_folder: self.request.current_folder.clone(),
                syntax: self.request.syntax.or(file.syntax).unwrap_or_default(),
            };
            let namespace = &self.release_namespace;
            let lowered = units::lower(&file, &context).into_iter();
            definitions
                .extend(lowered.map(|(name, unit)| Arc::new(Definition::new(name, namespace.clone(), None, unit))));
        } else if kustomizations.is_empty() {
            let error = Diagnostic::general(NO_UNITS);
            return Err(error.with_help("to build a plain kustomization, use `unitize build DIR`"));
        }
        definitions
            .par_extend(spread(kustomizations).with_min_len(16).map(|object| Arc::new(self.definition_of(object))));
        without_repeats(definitions)
    }

    pub(super) fn definition_of(&self, object: &Node) -> Definition {
        let namespace = self.namespace_of(object);
        let name = object.at(&["metadata", "name"]).unwrap_or(object);
        let unit = units::Unit::from_flux(object, namespace.clone(), self.request.syntax.unwrap_or(Syntax::Both));
        Definition::new(Spanned::new(name.value_text(), name.span), namespace, Some(object.clone()), unit)
    }

    /// `helm template` leaves the release's namespace out.
    pub fn namespace_of(&self, object: &Node) -> Str {
        match object.text_at(&["metadata", "namespace"]) {
            "" => self.release_namespace.clone(),
            namespace => namespace.into(),
        }
    }

    pub(super) fn mapped_root(&self, source: &SourceRef) -> Option<&Arc<Root>> {
        let is_named = |mapping: &super::SourceMapping| {
            source.kind.eq_ignore_ascii_case(&mapping.kind) && source.name == mapping.name.as_str()
        };
        self.request.sources.iter().rposition(is_named).map(|at| &self.mapped_roots[at])
    }

    pub fn files(&self) -> &Files {
        &self.environment.files
    }

    /// Renders the units that `names` gives as `NAME` or `NAMESPACE/NAME`, or all of them.
    pub fn render(&self, names: &[String]) -> Rendering {
        self.render_with(names, &|_| {})
    }

    /// Calls `visit` on each unit while it is fresh, on the thread that rendered it.
    pub fn render_with(&self, names: &[String], visit: &(dyn Fn(&mut Rendered) + Sync)) -> Rendering {
        let mut rendering = walk::render(self, names, visit);
        if !self.request.allows_unknown_units {
            rendering.errors.splice(..0, rendering.unknown.drain(..).map(|(_, error)| error));
        }
        rendering.warnings.splice(..0, self.warnings.iter().cloned().chain(self.environment.take_warnings()));
        rendering
    }
}

pub(super) fn is_kustomization(object: &Node) -> bool {
    object.text_at(&["kind"]) == "Kustomization"
        && object.text_at(&["apiVersion"]).split('/').next() == Some(flux::API_GROUP)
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
    (is_near && !is_kustomization(object)).then(|| {
        let warning = Diagnostic::warning(object.span, "this is left out: it is no Flux Kustomization");
        warning.with_help(format!("one has `apiVersion: {}/v1` and `kind: Kustomization`", flux::API_GROUP))
    })
}

/// The same Kustomization may be given twice, and a folder may hold a patch of it, but not two of one name.
fn without_repeats(mut definitions: Vec<Arc<Definition>>) -> Result<Vec<Arc<Definition>>> {
    let lacks_source =
        |own: &Definition| own.object.as_ref().is_some_and(|own| own.at(&["spec", "sourceRef"]).is_none());
    let whole: HashSet<_> =
        definitions.iter().filter(|own| own.object.is_some() && !lacks_source(own)).map(|own| own.key()).collect();
    definitions.retain(|own| !(lacks_source(own) && whole.contains(&own.key())));
    let (mut kept, mut seen) = (Vec::with_capacity(definitions.len()), HashMap::default());
    for definition in definitions {
        match seen.insert(definition.key(), definition.clone()) {
            None => kept.push(definition),
            Some(first) if first.is_same_as(&definition) => {}
            Some(first) => {
                let error = Diagnostic::error(
                    definition.name.span,
                    format!("there are two units `{}/{}`", definition.namespace, definition.name),
                );
                return Err(error
                    .with_related(first.name.span, "the other one")
                    .with_help("name one cluster's folder or file with -f"));
            }
        }
    }
    Ok(kept)
}
