//! `check --base`: the findings that a change brings, and the rules on the change itself.

mod changed_object;

use std::cell::RefCell;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

pub use changed_object::ChangedObject;

use super::exemptions::{self, Exemptions, Ruling};
use super::rules::{data_loss, refused, risky_change};
use super::{Policies, Report, Rule, find_all, repeats, sources};
use crate::base::diag::{Diagnostic, Severity, Span, Str, UnitLabel};
use crate::commands::diff;
use crate::commands::report::merge;
use crate::files::environment::Environment;
use crate::files::vfs::Tree;
use crate::render::{Project, Rendering};

/// One side of the comparison.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub project: &'a Project,
    pub rendering: &'a Rendering,
    pub policies: &'a Policies,
}

/// The report holds what is new in `new`. `old` is `None` if the base has no units. The count is of the findings that
/// the base has too.
pub fn run_on_change(old: Option<Version>, new: Version, difference: &diff::Report) -> (Report, usize) {
    let files = new.project.files();
    let sources = sources::of(new.rendering, files);
    let mut exemptions = Exemptions::new(&sources, new.policies, files);
    let mut report = find_all(new.project, new.rendering, new.policies, &sources, &mut exemptions);
    let budget = &new.project.environment.budget;
    let Some(old) = old.filter(|_| budget.check().is_ok()) else {
        report.findings = repeats::without_repeats(report.findings, files);
        return (report, 0);
    };
    let mut standing = Standing::of(old);
    if let Err(refusal) = budget.check() {
        return (
            Report { findings: super::render_errors(vec![diff::refusal_with_base(&refusal)]), ..Report::default() },
            0,
        );
    }
    // A unit that is not rendered hides what a change does to it, even if it was not rendered before either.
    let with_changed_files = difference.coverage.unexamined.iter().flat_map(|files| &files.units);
    let unexamined: HashSet<_> = difference.unseen.iter().chain(with_changed_files).map(|unit| &unit.label).collect();
    let hides_change = |finding: &Diagnostic| {
        matches!(finding.rule(), Some(Rule::RenderError | Rule::NotRendered))
            && finding.unit.as_ref().is_none_or(|unit| unexamined.contains(unit))
    };
    let (known, fresh): (Vec<_>, Vec<_>) =
        report.findings.into_iter().partition(|finding| !hides_change(finding) && standing.take(finding));
    let mut findings = Vec::new();
    let novelty = Novelty { sides: [old, new].map(|side| &*side.project.environment), counts: RefCell::default() };
    for finding in judge(old, new, difference) {
        match exemptions.rule_on(&finding, &|span, wording| novelty.is_new(span, wording)) {
            Ruling::Silenced => {}
            Ruling::Stands => findings.push(finding),
            Ruling::Expired(span) => {
                findings.push(
                    finding
                        .with_related(span, "this allowed an earlier change; give it a new reason to allow this one"),
                );
            }
        }
    }
    findings.extend(fresh);
    report.findings = repeats::without_repeats(findings, files);
    (report, merge(&repeats::without_repeats(known, files), files).len())
}

/// The findings of the rules on a change, those that fail the check first.
fn judge(old: Version, new: Version, difference: &diff::Report) -> Vec<Diagnostic> {
    let charts = risky_change::chart_sources(new.rendering);
    let mut findings = Vec::new();
    for object in ChangedObject::all(old, new, difference) {
        refused::check(&object);
        data_loss::check(&object);
        risky_change::check(&object, &charts);
        findings.extend(object.into_findings());
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

/// What makes two findings the same, whatever their lines.
#[derive(PartialEq, Eq, Hash)]
enum Fingerprint {
    /// With the cluster. The unit is no part of it, since an object may move to another.
    InObject(Option<Rule>, Str, String),
    /// With the object and the message.
    InUnit(Option<Rule>, Option<UnitLabel>, Option<String>, String),
}

impl Fingerprint {
    fn of(finding: &Diagnostic) -> Self {
        match (&finding.field, &finding.unit) {
            (Some(field), Some(unit)) => Self::InObject(finding.rule(), unit.cluster.clone(), field.clone()),
            _ => Self::InUnit(finding.rule(), finding.unit.clone(), finding.object.clone(), finding.message.clone()),
        }
    }
}

/// The severities of the base's findings that no finding of the work tree has been matched with yet.
struct Standing(HashMap<Fingerprint, Vec<Severity>>);

impl Standing {
    fn of(Version { project, rendering, policies }: Version) -> Self {
        let sources = sources::of(rendering, project.files());
        let mut exemptions = Exemptions::new(&sources, policies, project.files());
        let mut standing = HashMap::<_, Vec<_>>::default();
        for finding in find_all(project, rendering, policies, &sources, &mut exemptions).findings {
            standing.entry(Fingerprint::of(&finding)).or_default().push(finding.severity);
        }
        Self(standing)
    }

    /// Whether the base has `finding`. A warning that has become an error is new.
    fn take(&mut self, finding: &Diagnostic) -> bool {
        let Some(severities) = self.0.get_mut(&Fingerprint::of(finding)) else { return false };
        let exact = severities.iter().position(|severity| *severity == finding.severity);
        let at = exact.or_else(|| severities.iter().position(|severity| *severity > finding.severity));
        at.map(|at| severities.swap_remove(at)).is_some()
    }
}

/// An exemption from a rule on changes holds only in the change that adds it. Left in place, it would let the next loss
/// of the same claim through.
struct Novelty<'a> {
    /// The base, then the work tree.
    sides: [&'a Environment; 2],
    /// For each file that has been asked about, how often each side has each wording.
    counts: RefCell<HashMap<PathBuf, [HashMap<String, usize>; 2]>>,
}

impl Novelty<'_> {
    fn is_new(&self, span: Span, wording: &str) -> bool {
        let Some(path) = self.sides[1].files.path(span) else { return false };
        let count_in = |environment: &Environment| {
            let file = Tree::unconfined(environment.disk.clone()).read_text(&path, Span::NONE, &environment.files);
            file.map(|file| exemptions::wordings_in(&file)).unwrap_or_default()
        };
        let mut counts = self.counts.borrow_mut();
        let [old, new] = counts.entry(path.clone()).or_insert_with(|| self.sides.map(count_in));
        new.get(wording) > old.get(wording)
    }
}
