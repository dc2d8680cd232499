//! Findings: what a cluster would refuse, or accept and then not run.

mod change;
mod exemptions;
mod formats;
mod inventory;
mod junit;
mod outcomes;
mod policy;
mod repeats;
mod rules;
mod run;
mod schema;
mod selectable;
mod selectors;
mod sources;
mod subject;
mod unseen_sets;

use foldhash::{HashMap, HashSet};

pub use crate::base::diag::Rule;
pub use change::{Version, run_on_change};
pub use exemptions::Exemption;
pub use formats::{to_github, to_gitlab, to_json, to_sarif};
pub use junit::to_junit;
pub use outcomes::{from_rendering, render_errors};
pub use policy::{Policies, Policy, rule_to_allow};
pub use rules::explanation;
pub use rules::policy::given::read as read_policies;
pub use rules::unused_variable::unreached;
pub use schema::GivenSchemas;

use crate::base::diag::Code;
use crate::base::diag::{Diagnostic, Files, Str};
use crate::base::threads::prelude::*;
use crate::files::environment::Environment;
use crate::render::{Project, Rendered, Rendering};
use exemptions::Exemptions;
use rules::dangling_reference::image_policies;
use rules::unused_allow;
use rules::{
    leftover_placeholder, patch_adds_key, patch_no_match, stale_hash, unlisted_file, unused_variable, value_damaged,
};
use sources::SourceFile;
use subject::Subject;

/// What all rules found.
#[derive(Default)]
pub struct Report {
    pub findings: Vec<Diagnostic>,
    /// The kind of each object that has no schema, and so was checked only by the rules that apply to every kind.
    pub without_schema: Vec<Str>,
}

/// How much of a cluster a run has seen. A missing object is certainly a fault only if the run has seen the whole
/// cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Part,
    /// The cluster was rendered from its root, but some Kustomization or ResourceSet has no output.
    WithGaps,
    /// Everything that the named files lead to was rendered, which may or may not be the whole cluster.
    BelowInputs,
    Whole,
}

/// The warnings that need one unit only, and no walk over its trees unless there is something to find.
pub fn cheap_warnings(unit: &Rendered, environment: &Environment, policy: &Policy) -> Vec<Diagnostic> {
    let mut findings = unused_variable::unused_in_unit(unit, &environment.files, policy);
    findings.extend(patch_no_match::check(unit, environment, policy, &|_| true));
    findings.extend(patch_adds_key::check(unit, environment, policy));
    let may_damage = value_damaged::may_damage(unit);
    for manifest in &unit.manifests {
        let subject = Subject::new(unit, manifest, environment, policy);
        leftover_placeholder::check(&subject);
        stale_hash::check(&subject);
        if may_damage {
            value_damaged::check(&subject);
        }
        findings.extend(subject.into_findings());
    }
    findings
}

/// Runs every rule on the selected units, in their order. References are looked up in all units that rendered.
pub fn run(project: &Project, rendering: &Rendering, policies: &Policies) -> Report {
    let sources = sources::of(rendering, project.files());
    let mut exemptions = Exemptions::new(&sources, policies, project.files());
    let mut report = find_all(project, rendering, policies, &sources, &mut exemptions);
    report.findings = repeats::without_repeats(report.findings, project.files());
    report
}

/// The findings that are not silenced, before repeats are taken out.
fn find_all(
    project: &Project,
    rendering: &Rendering,
    policies: &Policies,
    sources: &[SourceFile],
    exemptions: &mut Exemptions,
) -> Report {
    let selected: Vec<_> = rendering.selected().collect();
    let mut errors = rendering.errors();
    errors.par_extend(spread(&selected).copied().flat_map_iter(policy::mistakes));
    let mut report = Report::default();
    let mut by_cluster = HashMap::<_, Vec<_>>::default();
    for outcome in &rendering.units {
        by_cluster.entry(&outcome.unit.key.cluster.name).or_default().push(outcome);
    }
    // Clusters have nothing in common, not even their CRDs.
    for cluster in &project.clusters {
        if let Some(units) = by_cluster.get(cluster) {
            let Report { findings, without_schema } =
                run::check_cluster(project, cluster, units, policies.of_cluster(cluster));
            report.findings.extend(findings);
            report.without_schema.extend(without_schema);
        }
    }
    if let Err(refusal) = project.environment.budget.check() {
        // Thread timing has decided which objects were checked, so no finding of a rule is kept.
        if errors.iter().all(|error| error.code != Code::RunLimit) {
            errors.push(rendering.place(refusal, &project.environment));
        }
        return Report { findings: render_errors(errors), ..Report::default() };
    }
    report.findings.extend(image_policies::check(sources, rendering, policies));
    report.findings.extend(unlisted_file::check(project, rendering, policies));
    // Rendering also reports a missing source of values, but suggests no similar name. So its finding is dropped if the
    // rule has one on the same line.
    let line_of = |finding: &Diagnostic| {
        let place =
            (finding.rule() == Some(Rule::DanglingReference)).then(|| project.files().locate(finding.span))??;
        Some((place.file, place.line, finding.unit.as_ref()?.cluster.clone()))
    };
    let dangling: HashSet<_> = report.findings.iter().filter_map(line_of).collect();
    let mut of_rendering = from_rendering(rendering, policies);
    of_rendering.retain(|finding| line_of(finding).is_none_or(|line| !dangling.contains(&line)));
    let all = [render_errors(errors), of_rendering, report.findings].into_iter().flatten();
    report.findings = all.map(|finding| rendering.place(finding, &project.environment)).collect();
    exemptions.apply(&mut report.findings);
    report.findings.extend(unused_allow::check(project, rendering, policies, sources, exemptions));
    report
}

/// For the findings of a run that does not use every rule.
pub fn remove_silenced(findings: &mut Vec<Diagnostic>, policies: &Policies, files: &Files) {
    Exemptions::new(&[], policies, files).apply(findings);
}
