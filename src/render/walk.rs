//! Renders units until nothing changes.
//!
//! A unit's output can define other units and the objects that they read, in any order. So each round renders, in
//! parallel, every unit whose definition or reads differ from its last attempt.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::kinds::{self, Context, RenderResult, Stop};
use super::plan::Plan;
use super::store::{Read, Reader, Store, Stored};
use super::unit::{Ancestry, Repository};
use super::{CommonUnits, Depth, Others, Project, Rendered, Role, Turn, Unit, UnitKey};
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, bail};
use crate::base::limits;
use crate::data::kube::Cluster;
use crate::engines::flux::{sops, unknown};

/// A callback for each unit, called right after rendering on the thread that rendered the unit.
pub type Visit<'a> = &'a (dyn Fn(&mut Rendered) + Sync);
pub type Attempts = HashMap<UnitKey, Attempt>;

/// The last time that a unit was rendered.
pub struct Attempt {
    pub unit: Arc<Unit>,
    pub reads: Vec<Read>,
    pub folder: Option<PathBuf>,
    pub result: Result<Rendered, Stop>,
    /// Whether `children` and `stored` are from this attempt. The unit's objects may still be unfit to print.
    pub has_output: bool,
    /// After a failure, `children` and `stored` keep the values last produced. Otherwise a failure could undo its own
    /// cause.
    pub children: Vec<Arc<Unit>>,
    stored: Vec<Arc<Stored>>,
}

impl Attempt {
    pub fn missed_a_read(&self) -> bool {
        self.reads.iter().any(Read::missed_data)
    }
}

struct Walk<'a> {
    project: &'a Project,
    common: Option<(&'a CommonUnits, Turn)>,
    visit: Visit<'a>,
    attempts: Attempts,
    /// The clusters that the budget has made room for.
    targets: HashSet<Cluster>,
}

pub fn run(project: &Project, common: Option<(&CommonUnits, Turn)>, visit: Visit) -> Result<(Plan, Attempts)> {
    let mut walk = Walk { project, common, visit, attempts: Attempts::default(), targets: HashSet::default() };
    let budget = &project.environment.budget;
    let mut plan = Plan::new(project, &walk.attempts)?;
    for round in 1..=limits::ROUNDS {
        let known = walk.targets.len();
        walk.targets.extend(plan.units.iter().map(|unit| unit.target.clone()));
        budget.add_clusters(walk.targets.len() - known);
        let fresh = walk.round(&plan);
        project.request.stop.check()?;
        budget.check()?;
        if fresh.is_empty() {
            return Ok((plan, walk.attempts));
        }
        project.request.log.note(|| format!("round {round}: tried {} of {} units", fresh.len(), plan.units.len()));
        walk.attempts.extend(fresh.into_iter().map(|attempt| (attempt.unit.key.clone(), attempt)));
        if project.request.depth == Depth::Recursive {
            plan = Plan::new(project, &walk.attempts)?;
        }
    }
    let rounds = limits::ROUNDS;
    bail!(
        Span::NONE,
        "the units still change each other after {rounds} rounds; do their variables depend on their own output?"
    )
}

impl Walk<'_> {
    /// A new attempt for each unit whose last attempt is out of date.
    fn round(&self, plan: &Plan) -> Vec<Attempt> {
        let last_attempts = || plan.units.iter().filter_map(|unit| self.attempts.get(&unit.key));
        // Indexing the outputs takes time, and most runs have no unit that reads any.
        let has_readers =
            self.project.request.depth == Depth::Recursive || last_attempts().any(|last| !last.reads.is_empty());
        let produced = last_attempts().flat_map(|attempt| if has_readers { &attempt.stored[..] } else { &[] });
        let store = Store::new(&self.project.stored, produced, self.project.request.depth);
        let is_stale = |unit: &&Arc<Unit>| {
            let last = self.attempts.get(&unit.key);
            !last.is_some_and(|last| last.unit.renders_like(unit) && store.still_answers(&last.reads))
        };
        let mut stale: Vec<_> = self.wanted(plan).into_iter().filter(is_stale).collect();
        // A chart is slow to render, and may have to be fetched. So it waits for the units that give it its source and
        // values.
        if stale.iter().any(|unit| !unit.key.kind.is_chart()) {
            stale.retain(|unit| !unit.key.kind.is_chart());
        }
        if stale.is_empty() {
            return Vec::new();
        }
        let environment = &self.project.environment;
        let open = |unit: &Unit| environment.budget.open(unit.span, Some(&unit.label), limits::FREE_WORK_OF_UNIT);
        let stale: Vec<_> = stale.into_iter().map(|unit| (unit, open(unit))).collect();
        environment.remotes.map_fetching(&stale, |(unit, account)| self.attempt(unit, &store, account))
    }

    /// The units to render: the selected units, and the others too if they may produce more units or an object that a
    /// unit looked for in vain.
    fn wanted<'p>(&self, plan: &'p Plan) -> Vec<&'p Arc<Unit>> {
        let request = &self.project.request;
        let roles = request.selection.roles(plan);
        let with_roles = || plan.units.iter().zip(&roles);
        let selected: Vec<_> =
            with_roles().filter(|(_, role)| **role == Role::Selected).map(|(unit, _)| unit).collect();
        let has_begun_others = self.attempts.len() > selected.len();
        let needs_others = request.depth == Depth::Recursive
            || request.others == Others::Always
            || has_begun_others
            || self.attempts.values().any(Attempt::missed_a_read);
        if !needs_others {
            return selected;
        }
        let needs_other_charts = selected.len() == plan.units.len() || self.needs_other_charts(plan, &selected);
        let is_wanted = |(unit, role): &(&Arc<Unit>, &Role)| match role {
            _ if !unit.key.kind.is_chart() => true,
            Role::Background => needs_other_charts || self.attempts.contains_key(&unit.key),
            role => **role != Role::Skipped,
        };
        with_roles().filter(is_wanted).map(|(unit, _)| unit).collect()
    }

    /// Whether the releases that are not selected may produce a selected unit, or something that a selected unit lacks.
    fn needs_other_charts(&self, plan: &Plan, selected: &[&Arc<Unit>]) -> bool {
        let request = &self.project.request;
        let lacks =
            |last: &Attempt| !last.has_output || last.missed_a_read() || last.reads.iter().any(Read::missed_crds);
        request.others == Others::Always
            || !request.selection.labels.is_empty()
            || !request.selection.unmatched(plan).is_empty()
            || selected.iter().filter_map(|unit| self.attempts.get(&unit.key)).any(lacks)
    }

    fn attempt(&self, unit: &Arc<Unit>, store: &Store, account: &Account) -> Attempt {
        let project = self.project;
        let on_own_files = || {
            let context = Context { project, store: Reader::new(store), account };
            (kinds::render(&context, unit), context.store.into_reads())
        };
        let on_common_files = self.common.and_then(|(common, turn)| common.render(turn, unit, store, account));
        let (RenderResult { mut result, folder }, reads) = on_common_files.unwrap_or_else(on_own_files);
        let has_output = result.is_ok();
        let (children, stored) = match (&result, self.attempts.get(&unit.key)) {
            (Ok(rendered), _) => (
                self.children_of(rendered),
                Stored::produced_by(rendered, &project.release_namespace, &project.request),
            ),
            // The last attempt used the wrong files, so its output is dropped, unless that output holds this unit's
            // current definition.
            (Err(Stop::Lacks(_)), Some(last)) if !last.children.iter().any(|child| child.key == unit.key) => {
                Default::default()
            }
            (Err(_), Some(last)) => (last.children.clone(), last.stored.clone()),
            (Err(_), None) => Default::default(),
        };
        if let Ok(rendered) = &mut result {
            rendered.mark_secret_lines(project.files());
            match sops::apply(project.request.sops, &mut rendered.manifests) {
                Ok(()) => (self.visit)(rendered),
                Err(errors) => result = Err(Stop::Failed(errors)),
            }
        }
        Attempt { unit: unit.clone(), reads, folder, result, has_output, children, stored }
    }

    fn children_of(&self, rendered: &Rendered) -> Vec<Arc<Unit>> {
        let (parent, mut children) = (&rendered.unit, Vec::new());
        for manifest in &rendered.manifests {
            let Some(kind) = self.project.kind_of(&manifest.node) else { continue };
            let view = rendered.view(manifest);
            let ancestry = Ancestry {
                parent: Some(parent.key.clone()),
                repository: parent.repository(),
                secrets: view.inherited(),
                has_unknown_values: unknown::is_in(&manifest.text),
            };
            children
                .push(kinds::define(self.project, kind, &manifest.node, &parent.target, ancestry).shown_as(view.id()));
        }
        // A unit that produces itself is not its own parent. Its produced definition gives the real name of the source
        // that the unit was read from.
        if let Some(itself) = children.iter_mut().find(|child| child.key == parent.key) {
            itself.ancestry.parent = parent.ancestry.parent.clone();
            if let Some((source, known)) = itself.source().zip(parent.repository())
                && parent.source().as_ref() == Some(&known.source)
            {
                let repository = Repository { source, ..known };
                children.iter_mut().for_each(|child| child.ancestry.repository = Some(repository.clone()));
            }
        }
        children.into_iter().map(Arc::new).collect()
    }
}
