//! Findings: what a cluster would refuse, or accept and then not run.

mod collisions;
mod formats;
mod inventory;
mod leftovers;
mod names;
mod near_miss;
mod outcomes;
mod patches;
mod policy;
mod references;
mod rule;
mod schema;
mod scripts;
mod size;
mod subject;
mod values;
mod variables;

use foldhash::HashSet;

pub use formats::{to_github, to_json, to_sarif};
pub use outcomes::{from_rendering, render_errors};
pub use policy::{Policies, Policy};
pub use rule::Rule;
pub use schema::is_crd;

use crate::diag::{Diagnostic, Files};
use crate::render::{Project, Rendered, Rendering, UnitOutcome};
use crate::threads::prelude::*;
use collisions::Blame;
use inventory::Inventory;
use schema::Schemas;
use subject::Subject;

/// The warnings that need one unit only, and no walk over its trees unless there is something to find.
pub fn cheap_warnings(unit: &Rendered, files: &Files, policy: &Policy) -> Vec<Diagnostic> {
    let mut findings = variables::unused_in_unit(unit, policy);
    findings.extend(patches::check(unit, files, policy, &|_| true));
    let may_damage = values::may_damage(unit);
    for manifest in &unit.manifests {
        let subject = Subject::new(unit, manifest, files, policy);
        leftovers::check(&subject);
        if may_damage {
            values::check_damage(&subject);
        }
        findings.extend(subject.into_findings());
    }
    findings
}

/// Runs every rule on the selected units, in their order. References are looked up in all that rendered.
pub fn run(project: &Project, rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    let selected: Vec<_> = rendering.selected().collect();
    let mut errors = rendering.errors();
    errors.par_extend(spread(&selected).copied().flat_map_iter(policy::mistakes));
    let mut findings = render_errors(errors);
    findings.extend(from_rendering(rendering, policies));
    // Clusters have nothing in common, not even their CRDs.
    for cluster in &project.clusters {
        let units: Vec<_> =
            rendering.units.iter().filter(|outcome| outcome.unit.key.cluster.name == *cluster).collect();
        if let Some(first) = units.first() {
            findings.extend(check_cluster(project, &units, policies.of(&first.unit)));
        }
    }
    // A variable of a file or template is one mistake, however many units inherit it.
    let mut seen = HashSet::default();
    findings.retain(|finding| {
        finding.rule != Some(Rule::UnusedVariable.id()) || seen.insert((finding.span, finding.message.clone()))
    });
    findings
}

fn check_cluster(project: &Project, units: &[&UnitOutcome], policy: &Policy) -> Vec<Diagnostic> {
    let all: Vec<_> = units.iter().filter_map(|unit| unit.rendered()).collect();
    let selected: Vec<_> = units.iter().filter(|unit| unit.is_selected()).filter_map(|unit| unit.rendered()).collect();
    let files = project.files();
    let schemas = Schemas::new(project, &all, policy);
    let run = Run {
        files,
        policy,
        schemas: &schemas,
        inventory: Inventory::new(project, &all, &schemas),
        // A unit that did not render may be the one that reads a variable.
        shared: (all.len() == units.len()).then(|| variables::Shared::new(&all)),
        matched: patches::Matched::new(&all, files),
        blame: if selected.len() < all.len() { Blame::Both } else { Blame::Later },
    };
    spread(&selected).flat_map_iter(|unit| run.check_unit(unit)).collect()
}

/// What the checks of all units of a cluster share.
struct Run<'a> {
    files: &'a Files,
    policy: &'a Policy,
    schemas: &'a Schemas<'a>,
    inventory: Inventory<'a>,
    shared: Option<variables::Shared>,
    matched: patches::Matched<'a>,
    blame: Blame,
}

impl<'a> Run<'a> {
    fn check_unit(&self, unit: &'a Rendered) -> Vec<Diagnostic> {
        let Self { files, policy, schemas, .. } = *self;
        let mut findings = variables::unused_in_unit(unit, policy);
        findings.extend(self.shared.iter().flat_map(|shared| shared.unused(unit, policy)));
        findings.extend(patches::check(unit, files, policy, &|target| self.matched.contains(target)));
        let (neighbours, environments) = (near_miss::Neighbours::new(unit), scripts::Environments::new(unit));
        let may_damage = values::may_damage(unit);
        let check_object = |manifest| {
            let subject = Subject::new(unit, manifest, files, policy);
            references::check(&subject, &self.inventory, &neighbours);
            names::check(&subject, schemas);
            let retyped = schema::check(&subject, schemas);
            values::check_types(&subject, &retyped);
            if may_damage {
                values::check_damage(&subject);
            }
            leftovers::check(&subject);
            scripts::check(&subject, &environments);
            collisions::check(&subject, &self.inventory, self.blame);
            size::check(&subject);
            subject.into_findings()
        };
        findings.par_extend(spread(&unit.manifests).with_min_len(16).flat_map_iter(check_object));
        findings
    }
}
