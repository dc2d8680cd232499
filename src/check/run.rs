//! The rules on one cluster, in their order, and what they share.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::collisions::Blame;
use super::dependencies::{Graph, key_identity};
use super::inventory::Inventory;
use super::references::{Namespaces, Neighbours};
use super::schema::Schemas;
use super::subject::{Role, Subject};
use super::{Extent, Policy, Report, collisions, leftovers, names, patches, references, render_errors};
use super::{schema, scripts, size, under_flux, values, variables};
use crate::diag::{Diagnostic, Str};
use crate::environment::Environment;
use crate::kube::{Id, Manifest};
use crate::render::{Depth, Outcome, Project, Rendered, UnitKey, UnitOutcome};
use crate::threads::prelude::*;

pub fn check_cluster(project: &Project, units: &[&UnitOutcome], policy: &Policy) -> Report {
    let all: Vec<_> = units.iter().filter_map(|unit| unit.rendered()).collect();
    let selected: Vec<_> = units.iter().filter(|unit| unit.is_selected()).filter_map(|unit| unit.rendered()).collect();
    let (environment, files) = (&*project.environment, project.files());
    let json_schemas;
    let mut schemas = Schemas::new(project, &all, policy);
    let mut findings;
    (json_schemas, findings) = match policy.schemas.json_schemas(&selected, &schemas, environment) {
        Ok(found) => (found, Vec::new()),
        Err(error) => (Vec::new(), render_errors(vec![error])),
    };
    json_schemas.iter().for_each(|schema| schemas.add_json_schema(schema));
    let graph = Graph::new(units);
    let inventory = Inventory::new(project, &all, &schemas, extent(project, units, &graph), graph.unseen_charts());
    let inputs: Vec<_> = selected.iter().filter_map(|unit| Some((*unit, input_of(unit, &inventory)?))).collect();
    // A unit that did not render may be the one that reads a variable.
    let knows_all_readers = units.iter().all(|unit| unit.rendered().is_some() || unit.unit.helm_spec().is_some());
    let run = Run {
        environment,
        policy,
        all: &all,
        selected: selected.iter().map(|unit| &unit.unit.key).collect(),
        inventory,
        namespaces: Namespaces::new(&all),
        shared: knows_all_readers.then(|| variables::Shared::new(&all, files)),
        variable_names: OnceLock::new(),
        matched: patches::Matched::new(&all, files),
        blame: if selected.len() < all.len() { Blame::Both } else { Blame::Later },
    };
    findings.extend(graph.check(&run));
    findings.par_extend(spread(&inputs).flat_map_iter(|(unit, manifest)| run.check_input(unit, manifest)));
    findings.par_extend(spread(&selected).flat_map_iter(|unit| run.check_unit(unit)));
    if project.request.log.is_on() {
        let outputs = selected.iter().flat_map(|unit| unit.manifests.iter().map(move |manifest| (*unit, manifest)));
        for (unit, manifest) in inputs.iter().map(|(unit, manifest)| (*unit, manifest)).chain(outputs) {
            let notes = references::absent_optional_sources(&run.subject(unit, manifest), &run.inventory);
            notes.into_iter().for_each(|note| project.request.log.note(|| note));
        }
    }
    let unchecked = |unit: &&Rendered| {
        let objects = unit.manifests.iter().filter(|manifest| schemas.version(&manifest.id).is_none());
        objects.map(|manifest| unit.view(manifest).id().kind).collect::<Vec<_>>()
    };
    Report { findings, without_schema: selected.iter().flat_map(unchecked).collect() }
}

fn extent(project: &Project, units: &[&UnitOutcome], graph: &Graph) -> Extent {
    // Whatever a unit that failed would have produced is not missing, and its error says enough.
    if units.iter().any(|unit| matches!(unit.outcome, Outcome::Failed(_)) && unit.unit.helm_spec().is_none()) {
        return Extent::Part;
    }
    let is_from_root = project.request.input.clusters.is_some()
        || project.request.depth == Depth::Recursive && !graph.input_waits_for_a_stranger();
    match (is_from_root, graph.has_gaps()) {
        (false, _) => Extent::Part,
        (true, true) => Extent::WithGaps,
        (true, false) if project.request.input.clusters.is_none() => Extent::BelowInputs,
        (true, false) => Extent::Whole,
    }
}

/// The object that defines `rendered`, if no unit produces it and it is ready to be applied.
fn input_of(rendered: &Rendered, inventory: &Inventory) -> Option<Manifest> {
    let unit = &rendered.unit;
    let is_given =
        !unit.span.is_none() && unit.ancestry.parent.is_none() && inventory.get(&key_identity(&unit.key)).is_none();
    let mut node = unit.object.clone().filter(|_| is_given)?;
    let namespace = crate::yaml::Node::string(unit.key.namespace.clone(), unit.span);
    node.ensure_map(&["metadata"]).get_or_insert("namespace", || namespace);
    let (id, original_name) = (Id::of(&node), unit.key.name.clone());
    let (text, unsubstituted, is_hashed, is_generated, history) = Default::default();
    Some(Manifest { id, original_name, node, text, unsubstituted, is_hashed, is_generated, history })
}

/// What the checks of all units of a cluster share.
pub struct Run<'a> {
    environment: &'a Environment,
    pub policy: &'a Policy,
    all: &'a [&'a Rendered],
    selected: HashSet<&'a UnitKey>,
    pub inventory: Inventory<'a>,
    namespaces: Namespaces<'a>,
    shared: Option<variables::Shared<'a>>,
    variable_names: OnceLock<HashSet<Str>>,
    matched: patches::Matched<'a>,
    blame: Blame,
}

impl<'a> Run<'a> {
    pub fn subject(&self, unit: &'a Rendered, manifest: &'a Manifest) -> Subject<'a> {
        Subject::new(unit, manifest, self.environment, self.policy)
    }

    pub fn is_selected(&self, unit: &Rendered) -> bool {
        self.selected.contains(&unit.unit.key)
    }

    fn check_input(&self, unit: &'a Rendered, manifest: &'a Manifest) -> Vec<Diagnostic> {
        let mut subject = self.subject(unit, manifest);
        subject.role = Role::Input;
        schema::check(&subject, self.inventory.schemas);
        references::check(&subject, &self.inventory, &Neighbours::new(unit));
        subject.into_findings()
    }

    fn check_unit(&self, unit: &'a Rendered) -> Vec<Diagnostic> {
        let (environment, policy, schemas) = (self.environment, self.policy, self.inventory.schemas);
        let mut findings = variables::unused_in_unit(unit, &environment.files, policy);
        findings.extend(self.shared.iter().flat_map(|shared| shared.unused(unit, policy)));
        findings.extend(variables::unused_values(unit, policy));
        findings.extend(patches::check(unit, environment, policy, &|target| self.matched.contains(target)));
        let (neighbours, environments) = (Neighbours::new(unit), scripts::Environments::new(unit));
        let may_damage = values::may_damage(unit);
        let check_object = |manifest| {
            let subject = self.subject(unit, manifest);
            references::check(&subject, &self.inventory, &neighbours);
            self.namespaces.check(&subject, &self.inventory);
            under_flux::check(&subject, &self.inventory);
            names::check(&subject, schemas);
            let retyped = schema::check(&subject, schemas);
            values::check_types(&subject, &retyped);
            if may_damage {
                values::check_damage(&subject);
            }
            leftovers::check(&subject);
            leftovers::check_values(&subject, &|name| self.is_variable(name));
            scripts::check(&subject, &environments);
            collisions::check(&subject, &self.inventory, self.blame);
            size::check(&subject);
            subject.into_findings()
        };
        findings.par_extend(spread(&unit.manifests).with_min_len(16).flat_map_iter(check_object));
        findings
    }

    /// Whether any unit of the cluster has a variable of this name.
    fn is_variable(&self, name: &str) -> bool {
        let variables = || self.all.iter().flat_map(|unit| unit.substituted.variables.iter());
        self.variable_names
            .get_or_init(|| variables().map(|variable| variable.setting.name.clone()).collect())
            .contains(name)
    }
}
