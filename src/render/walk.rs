//! Decides which units to render, and renders until nothing changes.
//!
//! A unit's output can define other units and the sources of their variables, in any order. So each
//! round renders, in parallel, every unit whose definition or sources differ from its last attempt.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::definition::{Definition, Key};
use super::project::{Root, is_kustomization};
use super::{Project, Rendered, Rendering, handover, one_unit, selection};
use crate::diag::{Diagnostic, Result, Span, Str, bail};
use crate::flux::sops;
use crate::kube::OutputBudget;
use crate::limits;
use crate::threads::prelude::*;
use crate::yaml::Node;

/// A unit of this round.
pub struct Planned {
    pub definition: Arc<Definition>,
    /// `None` for a child whose source is not on disk.
    pub root: Option<Arc<Root>>,
    pub parent: Option<usize>,
    /// 0 for a given unit that no output replaces.
    pub depth: usize,
}

pub struct Attempt {
    definition: Arc<Definition>,
    pub sources: Vec<Option<Node>>,
    pub result: Result<Rendered, Vec<Diagnostic>>,
    /// It rendered, although it may not be fit to print.
    pub has_output: bool,
    /// From the last attempt that succeeded, so that a failure cannot undo what led to it.
    children: Vec<Arc<Definition>>,
    offers: Vec<Node>,
}

/// ConfigMaps and Secrets by kind, namespace and name.
type Sources<'a> = HashMap<(&'a str, Str, &'a str), &'a Node>;

struct Walk<'a> {
    project: &'a Project,
    visit: &'a (dyn Fn(&mut Rendered) + Sync),
    attempts: HashMap<Key, Attempt>,
    budget: OutputBudget,
}

pub fn render(project: &Project, names: &[String], visit: &(dyn Fn(&mut Rendered) + Sync)) -> Rendering {
    let mut walk = Walk { project, visit, attempts: HashMap::default(), budget: OutputBudget::default() };
    match walk.run(names) {
        Ok(plan) => selection::gather(project, &plan, walk.attempts, names),
        Err(error) => Rendering { errors: vec![error], ..Rendering::default() },
    }
}

impl Walk<'_> {
    fn run(&mut self, names: &[String]) -> Result<Vec<Planned>> {
        let (project, is_recursive) = (self.project, self.project.request.is_recursive);
        let given_sources = self.index(project.objects.iter());
        let mut plan = self.plan()?;
        let is_selected =
            |planned: &Planned| names.is_empty() || names.iter().any(|name| planned.definition.is_named(name));
        let lacks_source =
            |planned: &Planned| find_sources(&planned.definition, &given_sources).iter().any(Option::is_none);
        // Other units matter only if they may produce units or missing sources.
        let needs_outputs = is_recursive || plan.iter().filter(|planned| is_selected(planned)).any(lacks_source);
        let renders_all = needs_outputs || project.request.keeps_unselected;
        for _ in 0..limits::ROUNDS {
            let offers = plan
                .iter()
                .filter_map(|planned| self.attempts.get(&planned.definition.key()))
                .flat_map(|attempt| &attempt.offers);
            let (offered, given) = (self.index(offers), given_sources.clone());
            // In a whole repository the given files are the raw forms of the outputs.
            let sources: Sources = if is_recursive {
                given.into_iter().chain(offered).collect()
            } else {
                offered.into_iter().chain(given).collect()
            };
            let wanted = spread(&plan).with_max_len(8).filter(|planned| renders_all || is_selected(planned));
            let fresh: Vec<_> = wanted.filter_map(|planned| self.attempt(planned, &sources, needs_outputs)).collect();
            // Which units are refused for it depends on the threads.
            self.budget.check()?;
            let is_stable = fresh.is_empty() || !needs_outputs;
            self.attempts.extend(fresh.into_iter().map(|attempt| (attempt.definition.key(), attempt)));
            if is_stable {
                return Ok(plan);
            }
            plan = self.plan()?;
        }
        bail!(
            Span::NONE,
            "the units still change each other after {} rounds; do their variables depend on their own output?",
            limits::ROUNDS
        )
    }

    fn index<'n>(&self, objects: impl Iterator<Item = &'n Node>) -> Sources<'n> {
        let sources = objects.filter(|object| is_variable_source(object));
        sources
            .map(|object| {
                (
                    (
                        object.text_at(&["kind"]),
                        self.project.namespace_of(object),
                        object.text_at(&["metadata", "name"]),
                    ),
                    object,
                )
            })
            .collect()
    }

    /// The given units, then their children breadth first. A unit in an output replaces the given one.
    fn plan(&self) -> Result<Vec<Planned>> {
        let project = self.project;
        let root_of =
            |definition: &Definition| project.mapped_root(&definition.unit.as_ref().ok()?.spec.source).cloned();
        let given = |definition: &Arc<Definition>| Planned {
            root: root_of(definition).or(Some(project.main_root.clone())),
            definition: definition.clone(),
            parent: None,
            depth: 0,
        };
        if !project.request.is_recursive {
            return Ok(project.given.iter().map(given).collect());
        }
        let mut plan: Vec<_> = self.given_but_not_moved().map(given).collect();
        let mut places: HashMap<Key, usize> =
            plan.iter().enumerate().map(|(at, planned)| (planned.definition.key(), at)).collect();
        let (mut produced, mut at) = (HashSet::default(), 0);
        while let Some(parent) = plan.get(at) {
            let (source, parent_root, depth) = (parent.definition.source(), parent.root.clone(), parent.depth + 1);
            let children = self
                .attempts
                .get(&parent.definition.key())
                .filter(|_| parent_root.is_some())
                .map_or(&[][..], |attempt| &attempt.children);
            for child in children.iter().filter(|child| produced.insert(child.key())) {
                if depth > limits::RECURSION_DEPTH || plan.len() >= limits::UNITS {
                    bail!(
                        child.name.span,
                        "units produce units past the limit of {} levels or {} units",
                        limits::RECURSION_DEPTH,
                        limits::UNITS
                    );
                }
                let shares_source = child.source().is_none_or(|own| Some(own) == source);
                let root = root_of(child).or(parent_root.clone().filter(|_| shares_source));
                let place = *places.entry(child.key()).or_insert(plan.len());
                let planned =
                    Planned { definition: child.clone(), root, parent: Some(at).filter(|_| place != at), depth };
                match plan.get_mut(place) {
                    Some(given) => *given = planned,
                    None => plan.push(planned),
                }
            }
            at += 1;
        }
        Ok(plan)
    }

    /// Leaves out the raw form of a unit that another produces under a new namespace or name.
    fn given_but_not_moved(&self) -> impl Iterator<Item = &Arc<Definition>> {
        let place = |definition: &Definition| self.project.files().locate(definition.name.span);
        let mut keys = HashMap::<_, HashSet<Key>>::default();
        for Attempt { definition, children, .. } in self.attempts.values().filter(|own| !own.children.is_empty()) {
            for child in children.iter().filter(|child| place(child) != place(definition)) {
                keys.entry(place(child)).or_default().insert(child.key());
            }
        }
        self.project.given.iter().filter(move |own| keys.get(&place(own)).is_none_or(|keys| keys.contains(&own.key())))
    }

    /// `None` if the last attempt still stands.
    fn attempt(&self, planned: &Planned, sources: &Sources, keeps_outputs: bool) -> Option<Attempt> {
        let (definition, root) = (planned.definition.clone(), planned.root.as_ref()?);
        let sources = find_sources(&definition, sources);
        let last = self.attempts.get(&definition.key());
        if last.is_some_and(|last| {
            last.sources == sources
                && (Arc::ptr_eq(&last.definition, &definition) || last.definition.is_same_as(&definition))
        }) {
            return None;
        }
        let mut result = definition
            .unit
            .clone()
            .map_err(Vec::from)
            .and_then(|unit| one_unit::render(self.project, root, unit, &sources, &self.budget));
        let (mut children, mut offers) =
            last.map(|last| (last.children.clone(), last.offers.clone())).unwrap_or_default();
        let has_output = result.is_ok();
        if let Ok(rendered) = &mut result {
            let outputs = || rendered.manifests.iter().filter(|_| keeps_outputs);
            let sources = outputs().filter(|output| is_variable_source(&output.node));
            offers = sources.map(|source| handover::offer(rendered, source)).collect();
            let units = outputs().filter(|output| self.project.request.is_recursive && is_kustomization(&output.node));
            let defined = units.map(|unit| handover::child(rendered, unit, self.project.definition_of(&unit.node)));
            children = defined.map(Arc::new).collect();
            match sops::apply(self.project.request.sops, &mut rendered.manifests) {
                Ok(()) => (self.visit)(rendered),
                Err(errors) => result = Err(errors),
            }
        }
        Some(Attempt { definition, sources, result, has_output, children, offers })
    }
}

fn is_variable_source(object: &Node) -> bool {
    matches!(object.text_at(&["kind"]), "ConfigMap" | "Secret") && object.text_at(&["apiVersion"]) == "v1"
}

/// One for each entry of `substituteFrom`, which sees only the unit's own namespace.
fn find_sources(definition: &Definition, sources: &Sources) -> Vec<Option<Node>> {
    let wanted = definition.unit.as_ref().map_or(&[][..], |unit| unit.spec.variable_sources());
    wanted
        .iter()
        .map(|source| {
            sources.get(&(source.kind.as_str(), definition.namespace.clone(), source.name.as_str())).copied().cloned()
        })
        .collect()
}
