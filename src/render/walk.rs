//! Decides which units to render, and renders until nothing changes.
//!
//! A unit's output can define other units and the sources of their variables, in any order. So each
//! round renders, in parallel, every unit whose definition or sources differ from its last attempt.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::project::{Root, is_kustomization};
use super::{Project, Rendered, Rendering, handover, one_unit, order};
use crate::diag::{Diagnostic, Result, Span, Str, bail, did_you_mean};
use crate::flux::{SourceRef, sops};
use crate::kube::OutputBudget;
use crate::limits;
use crate::source::paths;
use crate::units::Unit;
use crate::yaml::decode::Text;
use crate::yaml::{Node, json};

/// Namespace and name.
pub type Key = (Str, Str);

pub struct Definition {
    pub name: Text,
    pub namespace: Str,
    /// The Flux Kustomization, unless it comes from a units file.
    object: Option<Node>,
    pub unit: Result<Arc<Unit>>,
}

impl Definition {
    pub fn new(name: Text, namespace: Str, object: Option<Node>, unit: Result<Unit>) -> Self {
        Self { name, namespace, object, unit: unit.map(Arc::new) }
    }

    pub fn key(&self) -> Key {
        (self.namespace.clone(), self.name.value.clone())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.object
            .as_ref()
            .zip(other.object.as_ref())
            .is_some_and(|(a, b)| a == b || json::to_json(a) == json::to_json(b))
    }

    fn is_named(&self, wanted: &str) -> bool {
        self.name.value == wanted || wanted.split_once('/') == Some((&self.namespace, &self.name))
    }

    fn source(&self) -> Option<SourceRef> {
        let source = self.unit.as_ref().ok()?.spec.source.value.clone();
        Some(if source.namespace.is_empty() {
            SourceRef { namespace: self.namespace.clone(), ..source }
        } else {
            source
        })
    }
}

/// A unit of this round.
struct Planned {
    definition: Arc<Definition>,
    /// `None` for a child whose source is not on disk.
    root: Option<Arc<Root>>,
    parent: Option<usize>,
    depth: usize,
}

struct Attempt {
    definition: Arc<Definition>,
    sources: Vec<Option<Node>>,
    result: Result<Rendered, Vec<Diagnostic>>,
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
        Ok(plan) => walk.finish(&plan, names),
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
            let wanted = plan.par_iter().with_max_len(8).filter(|planned| needs_outputs || is_selected(planned));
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
        let mut plan: Vec<_> = project.given.iter().map(given).collect();
        if !project.request.is_recursive {
            return Ok(plan);
        }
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
        Some(Attempt { definition, sources, result, children, offers })
    }

    /// Whether `planned` failed, and its folder has the raw definition or a variable source of a selected unit.
    /// That unit would otherwise be printed without the patches and variables that a cluster gives it.
    fn failed_to_shape(&self, planned: &Planned, selected: &[&Planned]) -> bool {
        let attempt = |planned: &Planned| self.attempts.get(&planned.definition.key());
        let has_failed = self.project.request.is_recursive && attempt(planned).is_some_and(|own| own.result.is_err());
        let (true, Some(root), Ok(unit)) = (has_failed, &planned.root, &planned.definition.unit) else { return false };
        let folder = paths::join_clamped(&root.path, &unit.spec.path);
        let is_inside = |node: &Node| self.project.files().path(node.span).is_some_and(|own| own.starts_with(&folder));
        selected.iter().any(|other| {
            let raw = other.definition.object.iter().filter(|_| other.depth == 0);
            raw.chain(attempt(other).into_iter().flat_map(|own| own.sources.iter().flatten())).any(is_inside)
        })
    }

    fn finish(mut self, plan: &[Planned], names: &[String]) -> Rendering {
        let mut rendering = Rendering::default();
        let is_selected = select(plan, names, &mut rendering);
        // A unit that was not found may be the child of one that failed.
        let reports_all = !rendering.unknown.is_empty() && self.project.request.is_recursive;
        let selected: Vec<_> = plan.iter().zip(&is_selected).filter_map(|(own, is_on)| is_on.then_some(own)).collect();
        let matters = |(at, planned)| is_selected[at] || reports_all || self.failed_to_shape(planned, &selected);
        let is_reported: Vec<bool> = plan.iter().enumerate().map(matters).collect();
        let mut places = vec![None; plan.len()];
        for (at, planned) in plan.iter().enumerate().filter(|(at, _)| is_reported[*at]) {
            let name = &planned.definition.name.value;
            match self
                .attempts
                .remove(&planned.definition.key())
                .filter(|_| planned.root.is_some())
                .map(|attempt| attempt.result)
            {
                None => rendering.warnings.push(not_rendered(&planned.definition).in_unit(name)),
                Some(Err(errors)) => {
                    rendering.errors.extend(errors.into_iter().map(|error| error.in_unit(name)));
                    rendering.failed.push(planned.definition.key());
                }
                Some(Ok(mut rendered)) if is_selected[at] => {
                    rendering.warnings.extend(rendered.warnings.drain(..).map(|warning| warning.in_unit(name)));
                    rendered.parent = planned.parent.map(|parent| plan[parent].definition.key());
                    places[at] = Some(rendering.units.len());
                    rendering.units.push(rendered);
                }
                Some(Ok(_)) => {}
            }
        }
        let definitions: Vec<_> = plan.iter().map(|planned| planned.definition.as_ref()).collect();
        let order =
            order::by_dependencies(&definitions).map(|order| order.into_iter().filter_map(|at| places[at]).collect());
        match order {
            // Flux would wait for ever on a cycle, but could still build each unit.
            Err(cycle) if definitions.iter().any(|definition| definition.object.is_none()) => {
                rendering.errors.push(cycle)
            }
            order => rendering.dependency_order = Some(order),
        }
        rendering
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

/// The named units and all below them.
fn select(plan: &[Planned], names: &[String], Rendering { unknown, errors, .. }: &mut Rendering) -> Vec<bool> {
    let mut is_named = vec![names.is_empty(); plan.len()];
    for name in names {
        let named: Vec<_> = (0..plan.len()).filter(|at| plan[*at].definition.is_named(name)).collect();
        match named[..] {
            [at] => is_named[at] = true,
            [] => {
                let help = did_you_mean(name, plan.iter().map(|planned| planned.definition.name.as_str()));
                let help = help.unwrap_or("`unitize list` shows the enabled units".into());
                unknown.push((name.clone(), Diagnostic::general(format!("there is no unit `{name}`")).with_help(help)));
            }
            _ => {
                let full: Vec<_> =
                    named.iter().map(|at| format!("{}/{name}", plan[*at].definition.namespace)).collect();
                errors.push(
                    Diagnostic::general(format!("several units are called `{name}`"))
                        .with_help(format!("name one of {}", full.join(", "))),
                );
            }
        }
    }
    let ancestry = |at: usize| std::iter::successors(Some(at), |at| plan[*at].parent).take(limits::RECURSION_DEPTH + 1);
    (0..plan.len()).map(|at| ancestry(at).any(|at| is_named[at])).collect()
}

fn not_rendered(definition: &Definition) -> Diagnostic {
    let source = definition.source().unwrap_or_default();
    let warning = Diagnostic::warning(
        definition.name.span,
        format!("`{}` is not rendered: its source is {source}, which is not its parent's", definition.name),
    );
    warning.with_help(format!("say where that is on disk: --source {source}=DIR"))
}
