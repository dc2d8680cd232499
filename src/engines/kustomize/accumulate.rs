//! One kustomization's work, in kustomize's order. The result is what a base hands to its overlay:
//! the state before hashes, name references and vars, which is why it can be cached.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::file::Kustomization;
use super::place::{Place, Resource};
use super::tables::Tables;
use super::vars::{self, Var};
use super::{Event, crds, generate, origin, plugins, transform};
use crate::base::diag::{Result, Span, Str, bail};
use crate::base::threads::prelude::*;
use crate::data::kube::{CustomSchema, Schemas, Step};
use crate::data::yaml::decode::{Decode, Rules, Text};
use crate::engines::kustomize::resources::{Object, ObjectSet};
use crate::files::remote;

const MOST_CACHED_OBJECTS: usize = 5000;

/// kustomize's `ResAccumulator`: the objects gathered so far, and what the last steps of the build will need.
#[derive(Clone, Default)]
pub struct Accumulation {
    pub objects: ObjectSet,
    pub vars: Vec<Var>,
    pub events: Vec<Event>,
    /// The events that came from bases, kept so that a base that is used twice reports each event once.
    known_events: HashSet<(std::mem::Discriminant<Event>, Span)>,
    pub schemas: Schemas,
    /// A strategic merge patch has been applied.
    pub has_merged: bool,
    tables: Option<Arc<Tables>>,
    /// The folders that this kustomization entered. Whether a base forms a cycle depends on which kustomization uses
    /// it, so a cached base is checked against these folders on each use.
    folders: BTreeSet<OsString>,
    /// How many levels of bases and components lie below, counting this kustomization as one.
    height: usize,
    /// What a base counts for in the budget of each build that uses it.
    work: usize,
}

/// The cache key of a base: everything that its accumulation depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct BaseKey {
    folder: OsString,
    is_restricted: bool,
    helm_namespace: Str,
}

/// The field of a kustomization that names a folder.
enum ListedUnder {
    Resources,
    Components,
}

enum Loaded {
    Objects(Arc<[Object]>),
    Base(Arc<Accumulation>),
}

impl Accumulation {
    pub fn new(schemas: Schemas) -> Self {
        Self { schemas, ..Self::default() }
    }

    pub fn tables(&self) -> Arc<Tables> {
        self.tables.clone().unwrap_or_else(Tables::defaults)
    }

    pub fn apply(&mut self, place: &Place, kustomization: &Kustomization) -> Result<()> {
        let namespace = Some(&kustomization.namespace.value).filter(|namespace| !namespace.is_empty());
        let helm_namespace = namespace.unwrap_or(&place.helm_namespace);
        place.note_kustomization(kustomization);
        self.read_schema(place, kustomization)?;
        let Kustomization { resources, bases, components, .. } = kustomization;
        let listed: Arc<[Text]> = resources.iter().chain(bases).chain(components).cloned().collect();
        if !listed.is_empty() {
            self.events.push(Event::Listed(listed));
        }
        self.add_resources(place, resources, helm_namespace)?;
        self.add_resources(place, bases, helm_namespace)?;
        self.add_tables(place, kustomization)?;
        generate::run_builtin(place, kustomization, helm_namespace, &mut self.objects, &mut self.events)?;
        plugins::run_generators(place, &kustomization.generators, self)?;
        for entry in components {
            self.add_component(place, entry, helm_namespace)
                .map_err(|error| error.with_related(entry.span, "in the component listed here"))?;
        }
        transform::run_builtin(place, kustomization, self)?;
        plugins::run_transformers(place, &kustomization.transformers, self)?;
        plugins::run_validators(place, &kustomization.validators, self)?;
        vars::declare(&kustomization.vars, &mut self.objects, &mut self.vars)
    }

    /// Reads the `openapi` field. The first custom schema that a build meets stays in force for the rest of the build.
    fn read_schema(&mut self, place: &Place, kustomization: &Kustomization) -> Result<()> {
        match (kustomization.openapi.get("path"), kustomization.openapi.get("version")) {
            _ if self.schemas.is_chosen => {}
            (Some(path), Some(_)) => bail!(path.span, "`openapi` takes `path` or `version`, not both"),
            (Some(path), None) => {
                let custom = Some(Arc::new(CustomSchema::new(&place.read_config(path)?)));
                self.schemas = Schemas { custom, keeps_builtin: self.needs_builtin_schema(), is_chosen: true };
            }
            (None, Some(version)) if version.value == "v1.21.2" => self.schemas.is_chosen = true,
            (None, Some(version)) if !version.is_empty() => {
                bail!(version.span, "the only built-in OpenAPI version is v1.21.2")
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the built-in schema stays in force beside a custom one. It does if kustomize has merged a patch or seen
    /// an unknown kind before it meets the custom schema, since either loads the built-in schema into the global of
    /// kyaml/openapi/openapi.go.
    fn needs_builtin_schema(&self) -> bool {
        let is_unknown = |object: &Object| self.schemas.of_object(object.node()).is_none();
        self.schemas.keeps_builtin || self.has_merged || self.objects.iter().any(is_unknown)
    }

    pub fn add_resources(&mut self, place: &Place, entries: &[Text], helm_namespace: &Str) -> Result<()> {
        let is_small_file = |entry: &Text| crate::files::vfs::paths::is_yaml(Path::new(entry.as_str()));
        // A few files are not worth waking a thread for; a large one is parsed in parallel by itself.
        let loads_ahead = entries.len() > 1 && (entries.len() > 8 || !entries.iter().all(is_small_file));
        let schemas = self.schemas.clone();
        let load_ahead = |entry: &Text| load(place, entry, &schemas, helm_namespace);
        let is_remote = |entry: &&Text| remote::is_http(entry) || remote::RepoUrl::parse(entry).is_some();
        let ahead: Vec<_> = if entries.iter().filter(is_remote).count() > 1 {
            place.environment().remotes.map_fetching(entries, load_ahead)
        } else if loads_ahead {
            spread(entries).map(load_ahead).collect()
        } else {
            Vec::new()
        };
        let mut ahead = ahead.into_iter();
        for entry in entries {
            // An earlier entry may have chosen a schema after this entry was loaded ahead. Then this entry is loaded
            // again.
            let is_still_valid = schemas.is_chosen == self.schemas.is_chosen;
            let loaded = match ahead.next() {
                Some(loaded) if is_still_valid => loaded,
                _ => load(place, entry, &self.schemas, helm_namespace),
            };
            // A base that chose a schema was built without knowing that the built-in schema was already in use, so it
            // is built again.
            let loaded = match loaded {
                Ok(Loaded::Base(base))
                    if base.schemas.is_chosen
                        && !self.schemas.is_chosen
                        && !base.schemas.keeps_builtin
                        && self.needs_builtin_schema() =>
                {
                    load(place, entry, &Schemas { keeps_builtin: true, ..Schemas::default() }, helm_namespace)
                }
                loaded => loaded,
            };
            let added = loaded.and_then(|loaded| match loaded {
                Loaded::Objects(objects) => self.add_file(place, entry, &objects),
                Loaded::Base(base) => self.add_base(place, Arc::unwrap_or_clone(base)),
            });
            added.map_err(|error| error.with_related(entry.span, "loaded from here"))?;
        }
        Ok(())
    }

    fn add_file(&mut self, place: &Place, entry: &Text, objects: &[Object]) -> Result<()> {
        place.budget.count_file(objects)?;
        for object in objects {
            let mut object = object.clone();
            if self.schemas.custom.as_ref().is_some_and(|schema| schema.is_cluster_scoped(object.id())) {
                object.mark_cluster_scoped();
            }
            if let Some(origin) = &place.origin {
                origin::set_on_load(
                    &mut object,
                    &origin.descend(entry, remote::RepoUrl::parse(entry).as_ref()),
                    entry.span,
                )?;
            }
            if place.builder.options.records {
                object.record(Step { name: "resource", span: entry.span });
            }
            self.objects.push(object)?;
        }
        Ok(())
    }

    fn add_base(&mut self, place: &Place, base: Accumulation) -> Result<()> {
        if !self.folders.is_disjoint(&base.folders) {
            place.budget.count_repeats(base.objects.iter())?;
        }
        Tables::absorb(&mut self.tables, &base.tables())?;
        if base.schemas.is_chosen {
            self.schemas = base.schemas.clone();
        }
        self.has_merged |= base.has_merged;
        base.objects.into_vec().into_iter().try_for_each(|object| self.objects.push(object))?;
        vars::add(&mut self.vars, &base.vars)?;
        if !base.events.is_empty() {
            // A base that is used twice reports its events only once.
            let identity = |event: &Event| (std::mem::discriminant(event), event.span());
            self.events.extend(base.events.into_iter().filter(|event| self.known_events.insert(identity(event))));
        }
        self.folders.extend(base.folders);
        self.height = self.height.max(base.height);
        Ok(())
    }

    fn add_component(&mut self, place: &Place, entry: &Text, helm_namespace: &Str) -> Result<()> {
        let mut inner = place.enter(entry)?;
        inner.helm_namespace = helm_namespace.clone();
        let outer_height = std::mem::take(&mut self.height);
        let earlier_events = self.events.len();
        self.apply_folder(inner, entry.span, ListedUnder::Components)?;
        for event in &mut self.events[earlier_events..] {
            if let Event::PatchMatchedNothing { is_in_component, .. } = event {
                *is_in_component = true;
            }
        }
        self.height = self.height.max(outer_height);
        self.objects.check_unique()
    }

    fn apply_folder(&mut self, mut place: Place, span: Span, listed_under: ListedUnder) -> Result<()> {
        place.budget.count_kustomization(span)?;
        let kustomization = place.read_kustomization(span)?;
        match (listed_under, kustomization.is_component()) {
            (ListedUnder::Components, false) => {
                bail!(span, "this is a Kustomization; list it under `resources`, or give it `kind: Component`")
            }
            (ListedUnder::Resources, true) => bail!(span, "this is a Component; list it under `components`"),
            _ => self.apply(&place, &kustomization)?,
        }
        self.folders.insert(place.folder.into());
        self.height += 1;
        Ok(())
    }

    fn add_tables(&mut self, place: &Place, kustomization: &Kustomization) -> Result<()> {
        let mut configured = Tables::defaults();
        if !kustomization.configurations.is_empty() {
            let added = kustomization.configurations.iter().try_fold(Tables::default(), |added, entry| {
                added.merged(Tables::from_node(&place.read_config(entry)?, Rules::ANY_CASE)?.sorted())
            })?;
            configured = Arc::new(Tables::clone(&configured).merged(added)?);
        }
        Tables::absorb(&mut self.tables, &configured)?;
        for entry in &kustomization.crds {
            Tables::absorb(&mut self.tables, &Arc::new(crds::tables_from(&place.read_config(entry)?)?))?;
        }
        Ok(())
    }
}

fn load(place: &Place, entry: &Text, schemas: &Schemas, helm_namespace: &Str) -> Result<Loaded> {
    let mut inner = match place.open(entry)? {
        Resource::Objects(objects) => return Ok(Loaded::Objects(objects)),
        Resource::Folder(inner) => *inner,
    };
    let builder = place.builder;
    if builder.options.helm.is_some() {
        inner.helm_namespace = helm_namespace.clone();
    }
    // A base is not cached if it has origins, which hold the path that reached it, or if a schema changes how it is
    // patched.
    let is_cacheable =
        inner.origin.is_none() && !schemas.is_chosen && schemas.keeps_builtin == builder.options.keeps_builtin_schema;
    let key = BaseKey {
        folder: inner.folder.clone().into(),
        is_restricted: inner.is_restricted,
        helm_namespace: inner.helm_namespace.clone(),
    };
    if is_cacheable
        && let Some(base) = builder.bases.get(&key)
        && place.check_nesting(base.folders.iter().map(Path::new), base.height, entry.span).is_ok()
    {
        place.budget.count_base(base.work);
        return Ok(Loaded::Base(base));
    }
    let mut base = Accumulation::new(schemas.clone());
    let budget = place.budget.for_base();
    inner.budget = &budget;
    let applied = base.apply_folder(inner, entry.span, ListedUnder::Resources);
    base.work = budget.work();
    place.budget.count_base(base.work);
    applied?;
    let base = Arc::new(base);
    // Large bases are not cached: keeping every level of a diamond of bases would take several times the result's
    // memory.
    let is_small = base.objects.iter().nth(MOST_CACHED_OBJECTS).is_none();
    let is_cacheable = is_cacheable && !place.budget.decrypted_files().is_consulted();
    Ok(Loaded::Base(if is_cacheable && is_small { builder.bases.insert(key, base) } else { base }))
}
