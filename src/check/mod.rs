//! Findings: what a cluster would refuse, or accept and then not run.

mod collisions;
mod dependencies;
mod formats;
mod inventory;
mod junit;
mod leftovers;
mod names;
mod outcomes;
mod patches;
mod policy;
mod references;
mod rule;
mod run;
mod schema;
mod scripts;
mod size;
mod slips;
mod subject;
mod under_flux;
mod unlisted;
mod values;
mod variables;

use foldhash::{HashMap, HashSet};

pub use formats::{to_github, to_gitlab, to_json, to_sarif};
pub use junit::to_junit;
pub use outcomes::{from_rendering, render_errors};
pub use policy::{Policies, Policy};
pub use rule::Rule;
pub use schema::GivenSchemas;
pub use variables::unreached;

use crate::diag::{Diagnostic, Files, Span, Str};
use crate::environment::Environment;
use crate::render::{Project, Rendered, Rendering};
use crate::threads::prelude::*;
use subject::Subject;

/// What all rules found.
#[derive(Default)]
pub struct Report {
    pub findings: Vec<Diagnostic>,
    /// The kind of each object that only the rules for all kinds could check.
    pub without_schema: Vec<Str>,
}

/// How much of a cluster a run has seen. An absence is a fault only in a whole one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Part,
    /// From its root, but some Kustomization or ResourceSet has no output.
    WithGaps,
    /// All that the named files lead to, which may or may not be all.
    BelowInputs,
    Whole,
}

/// The warnings that need one unit only, and no walk over its trees unless there is something to find.
pub fn cheap_warnings(unit: &Rendered, environment: &Environment, policy: &Policy) -> Vec<Diagnostic> {
    let mut findings = variables::unused_in_unit(unit, &environment.files, policy);
    findings.extend(patches::check(unit, environment, policy, &|_| true));
    let may_damage = values::may_damage(unit);
    for manifest in &unit.manifests {
        let subject = Subject::new(unit, manifest, environment, policy);
        leftovers::check(&subject);
        if may_damage {
            values::check_damage(&subject);
        }
        findings.extend(subject.into_findings());
    }
    findings
}

/// Runs every rule on the selected units, in their order. References are looked up in all that rendered.
pub fn run(project: &Project, rendering: &Rendering, policies: &Policies) -> Report {
    let selected: Vec<_> = rendering.selected().collect();
    let mut errors = rendering.errors();
    errors.par_extend(spread(&selected).copied().flat_map_iter(policy::mistakes));
    let mut report = Report::default();
    // Clusters have nothing in common, not even their CRDs.
    for cluster in &project.clusters {
        let units: Vec<_> =
            rendering.units.iter().filter(|outcome| outcome.unit.key.cluster.name == *cluster).collect();
        if let Some(first) = units.first() {
            let Report { findings, without_schema } = run::check_cluster(project, &units, policies.of(&first.unit));
            report.findings.extend(findings);
            report.without_schema.extend(without_schema);
        }
    }
    report.findings.extend(unlisted::check(project, rendering, policies));
    // Rendering misses a source of values too, but does not look for the one that was meant.
    let line_of = |finding: &Diagnostic| {
        let place =
            (finding.rule == Some(Rule::DanglingReference.id())).then(|| project.files().locate(finding.span))??;
        Some((place.file, place.line, finding.unit.as_ref()?.cluster.clone()))
    };
    let dangling: HashSet<_> = report.findings.iter().filter_map(line_of).collect();
    let mut of_rendering = from_rendering(rendering, policies);
    of_rendering.retain(|finding| line_of(finding).is_none_or(|line| !dangling.contains(&line)));
    let all = [render_errors(errors), of_rendering, report.findings].into_iter().flatten();
    let placed = all.map(|finding| rendering.place(finding, &project.environment));
    report.findings = without_repeats(placed.collect(), project.files());
    report
}

/// One mistake is one finding, however many units or objects inherit it: a variable of a template, an absent object,
/// an old API.
fn without_repeats(findings: Vec<Diagnostic>, files: &Files) -> Vec<Diagnostic> {
    const MOST_RELATED: usize = 5;
    let (mut kept, mut places) = (Vec::<Diagnostic>::new(), HashMap::default());
    for finding in findings {
        let cluster = finding.unit.as_ref().map(|unit| unit.cluster.clone());
        let key = match finding.rule {
            Some(id) if id == Rule::UnusedVariable.id() => {
                Some((None, files.locate(finding.span), finding.message.clone()))
            }
            Some(id)
                if id == Rule::DeprecatedApi.id()
                    || id == Rule::DanglingReference.id() && finding.related.is_empty() =>
            {
                Some((cluster, None, finding.message.clone()))
            }
            _ => None,
        };
        match key.map(|key| *places.entry(key).or_insert(kept.len())).and_then(|at| kept.get_mut(at)) {
            Some(first) if first.severity >= finding.severity => {
                let is_new = |span: Span| files.locate(span) != files.locate(finding.span);
                if first.related.len() < MOST_RELATED
                    && is_new(first.span)
                    && first.related.iter().all(|(span, _)| is_new(*span))
                {
                    first.related.push((finding.span, "also here".into()));
                }
            }
            _ => kept.push(finding),
        }
    }
    kept
}
